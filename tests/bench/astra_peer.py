"""The ASTRA Toolbox: its CPU code, and its CUDA code."""
import contextlib
import ctypes
from collections.abc import Iterator
from typing import Any

import astra
import numpy as np

from figures import best_seconds, seconds
from scans import Scan

NAME = f"ASTRA {astra.__version__}"
CUDA_ALGORITHMS = {"forward": "FP3D_CUDA", "adjoint": "BP3D_CUDA", "backproject": "BP3D_CUDA",
                   "fdk": "FDK_CUDA"}


def has_cuda() -> bool:
    return bool(astra.use_cuda())


def reconstruct_slice(scan: Scan, algorithm: str, data: np.ndarray,
                      iterations: int = 1) -> tuple[float, np.ndarray]:
    """The time of a parallel-beam algorithm, and its image. The CPU ones use `linear`."""
    rays = astra.create_proj_geom("parallel", 1.0, scan.size, scan.angles)
    pixels = astra.create_vol_geom(scan.size, scan.size)
    image = astra.data2d.create("-vol", pixels, 0)
    job = astra.algorithm.create({
        "type": algorithm, "ReconstructionDataId": image,
        "ProjectionDataId": astra.data2d.create("-sino", rays, data[:, 0]),
        "ProjectorId": astra.create_projector("cuda" if "CUDA" in algorithm else "linear", rays,
                                              pixels)})
    outcome = seconds(lambda: astra.algorithm.run(job, iterations)), astra.data2d.get(image)
    astra.clear()
    return outcome


def shapes(scan: Scan) -> tuple[tuple[int, int, int], tuple[int, int, int]]:
    """Of the volume, and of the projections, which it keeps as [row][view][bin]."""
    return (scan.slices, scan.size, scan.size), (scan.slices, scan.views, scan.size)


@contextlib.contextmanager
def cuda_job(scan: Scan, work: str, volume: Any, projections: Any) -> Iterator[int]:
    detector = (scan.magnification, scan.magnification, scan.slices, scan.size, scan.angles)
    if scan.type == "cone":
        rays = astra.create_proj_geom("cone", *detector, scan.source_origin,
                                      scan.source_detector - scan.source_origin)
    else:
        rays = astra.create_proj_geom("parallel3d", *detector)
    voxels = astra.create_vol_geom(scan.size, scan.size, scan.slices)
    yield astra.algorithm.create({
        "type": CUDA_ALGORITHMS[work],
        "VolumeDataId" if work == "forward" else "ReconstructionDataId":
            astra.data3d.link("-vol", voxels, volume),
        "ProjectionDataId": astra.data3d.link("-sino", rays, projections)})
    astra.clear()


def cuda_result(scan: Scan, work: str, data: np.ndarray) -> np.ndarray:
    """In radond's axes: ASTRA's 3-D volumes have their rows the other way up."""
    volume, projections = (np.zeros(shape, np.float32) for shape in shapes(scan))
    volume_as_ours, projections_as_ours = volume[:, ::-1], projections.swapaxes(0, 1)
    (volume_as_ours if work == "forward" else projections_as_ours)[:] = data
    with cuda_job(scan, work, volume, projections) as job:
        astra.algorithm.run(job)
    return projections_as_ours if work == "forward" else volume_as_ours


def cuda_call(name: str, *arguments: Any) -> None:
    """Calls the CUDA runtime that ASTRA has loaded."""
    if code := ctypes.CDLL("libcudart.so.12")[name](*arguments):
        raise RuntimeError(f"{name} failed with CUDA error {code}")


@contextlib.contextmanager
def device_array(shape: tuple[int, int, int]) -> Iterator[Any]:
    address, size = ctypes.c_void_p(), ctypes.c_size_t(4 * int(np.prod(shape)))
    cuda_call("cudaMalloc", ctypes.byref(address), size)
    cuda_call("cudaMemset", address, 0x3f, size)  # about 0.75 in every sample
    yield astra.data3d.GPULink(address.value, *reversed(shape), 4 * shape[2])
    cuda_call("cudaFree", address)


def cuda_seconds(scan: Scan, work: str) -> float:
    """With the data on the device."""
    def run() -> None:
        astra.algorithm.run(job)
        cuda_call("cudaDeviceSynchronize")

    volume_shape, projections_shape = shapes(scan)
    with (device_array(volume_shape) as volume, device_array(projections_shape) as projections,
          cuda_job(scan, work, volume, projections) as job):
        return best_seconds(run, 2)
