"""radond beside the fastest GPU programs: ToMoBAR, Nabu and LEAP, each where it is installed.

They orient their images in their own ways, so theirs are compared by their sorted values.
"""
import importlib.util
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

import scans
from figures import Check, Figure, Peer, best_seconds, compare
from product import Bench, method_seconds, projector_seconds
from scans import Scan


def is_installed(name: str) -> bool:
    if not (found := importlib.util.find_spec(name)):
        print(f"| not compared: {name} is not installed |")
    return bool(found)


def synchronised_seconds(work: Callable[[], object], wait: Callable[[], object],
                         runs: int = 3) -> float:
    return best_seconds(lambda: (work(), wait()), runs)


def check_values(theirs: np.ndarray, ours: np.ndarray) -> Check:
    theirs, ours = (np.sort(scans.in_circle(image), None) for image in (theirs, ours))
    return compare(ours, theirs * (ours.sum() / theirs.sum()), "the peer", 0.05)


def one_slice(bench: Bench, scan: Scan, method: str) -> tuple[np.ndarray, np.ndarray]:
    single = Scan(scan.type, scan.size, scan.views)
    data = scans.projections(single)
    return data[:, 0], bench.compute("reconstruct", single, data, method=method)


def tomobar(bench: Bench) -> Iterator[Figure]:
    if not is_installed("tomobar"):
        return
    import cupy
    from tomobar.methodsDIR_CuPy import RecToolsDIRCuPy
    scan = bench.scan("parallel", 2048, 2048, 64)
    sinogram, ours = one_slice(bench, scan, "fourier")
    data = cupy.repeat(cupy.asarray(sinogram)[None], scan.slices, 0)
    tool = RecToolsDIRCuPy(scan.size, 0, scan.slices, 0.0, scan.angles, scan.size, "fourier")
    time = synchronised_seconds(lambda: tool.FOURIER_INV(data), cupy.cuda.Device().synchronize)
    check = check_values(tool.FOURIER_INV(data)[0].get(), ours)
    cupy.get_default_memory_pool().free_all_blocks()
    yield Figure(f"`fourier`, {scan}", 1e3 * method_seconds(scan, "fourier") / scan.slices,
                 "ms a slice", Peer("ToMoBAR", 1e3 * time / scan.slices), check, factor=1)


def nabu(bench: Bench) -> Iterator[Figure]:
    if not is_installed("nabu"):
        return
    import cupy
    from nabu.reconstruction.hbp import HierarchicalBackprojector
    scan = bench.scan("parallel", 2048, 2048, 64)
    sinogram, ours = one_slice(bench, scan, "fbp")
    data, image = cupy.asarray(sinogram), cupy.zeros((scan.size, scan.size), "f4")
    tool = HierarchicalBackprojector(sinogram.shape, angles=scan.angles)
    time = synchronised_seconds(lambda: [tool.fbp(data, output=image) for _ in range(scan.slices)],
                                cupy.cuda.Device().synchronize)
    yield Figure(f"`fbp`, {scan}", 1e3 * method_seconds(scan, "fbp") / scan.slices, "ms a slice",
                 Peer("Nabu, hierarchical", 1e3 * time / scan.slices),
                 check_values(image.get(), ours), factor=1)


def set_up_leap(tool: Any, scan: Scan) -> None:
    detector = (scan.views, scan.slices, scan.size, scan.magnification, scan.magnification,
                (scan.slices - 1) / 2, (scan.size - 1) / 2, np.degrees(scan.angles).astype("f4"))
    if scan.type == "cone":
        tool.set_conebeam(*detector, scan.source_origin, scan.source_detector)
    else:
        tool.set_parallelbeam(*detector)
    tool.set_volume(scan.size, scan.size, scan.slices, 1.0, 1.0)


def leap(bench: Bench) -> Iterator[Figure]:
    if not is_installed("leapctype"):
        return
    import torch
    from leapctype import tomographicModels
    small, scan = Scan("cone", 128, 128, 128), bench.scan("cone", 1024, 1024)
    tool = tomographicModels()
    tool.set_gpu(0)
    set_up_leap(tool, small)
    data = scans.projections(small).astype("f4")
    check = check_values(tool.FBP(data), bench.compute("reconstruct", small, data))
    set_up_leap(tool, scan)
    tool.set_projector("VD")
    rays, volume = (torch.rand((scan.size,) * 3, device="cuda") for _ in range(2))
    for name, theirs, ours in (
            ("FDK", tool.FBP, method_seconds(scan, "fbp", 1)),
            ("cone forward", tool.project, projector_seconds(scan, "forward", 1)),
            ("cone adjoint", tool.backproject, projector_seconds(scan, "adjoint", 1))):
        time = synchronised_seconds(lambda: theirs(rays, volume), torch.cuda.synchronize)
        yield Figure(f"{name}, {scan}", ours, "s", Peer("LEAP, voxel-driven", time),
                     check if name == "FDK" else None, factor=1)


def pytorch(bench: Bench) -> Iterator[Figure]:
    if not is_installed("torch"):
        return
    import torch
    from radond.torch import Projector
    scan = bench.scan("parallel", 512, 512, 32)
    images = torch.rand(scan.slices, scan.size, scan.size, device="cuda", requires_grad=True)

    def both_ways(module: Any, batch: Any) -> float:
        gradient = module(batch).detach().clone()
        return 1e3 * synchronised_seconds(
            lambda: torch.autograd.grad(module(batch), images, gradient),
            torch.cuda.synchronize, 50)

    ours = both_ways(Projector(size=scan.size, angles=scan.views, bins=scan.size), images)
    kernels = 1e3 * (projector_seconds(scan, "forward") + projector_seconds(scan, "adjoint"))
    work = f"`radond.torch.Projector`, forward and backward, {scan}"
    yield Figure(work, ours, "ms", Peer("its kernels", kernels), factor=1 / 1.3)
    if is_installed("leaptorch"):
        import leaptorch
        module = leaptorch.Projector(use_gpu=True, gpu_device=torch.device("cuda:0"))
        set_up_leap(module.leapct, scan)
        module.allocate_batch_data()
        yield Figure(work, ours, "ms", Peer("LEAP", both_ways(module, images[None])), factor=1)
