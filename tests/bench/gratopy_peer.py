"""gratopy, on the OpenCL device that radond uses."""
import contextlib
import functools
import importlib.metadata
import inspect
import io
import time
from unittest import mock

import gratopy
import numpy as np
import pyopencl as cl
import pyopencl.array

from figures import best_seconds
from scans import Scan

NAME = f"gratopy {importlib.metadata.version('gratopy')}"
ORDERS = ("C", "F")
TV_ITERATIONS = 4
# Its axes, as ours: images are [row][column][slice], and sinograms [bin][view][slice].
IMAGE_AXES, SINOGRAM_AXES = (1, 2, 0), (2, 0, 1)


@functools.cache
def queue_on(device: str) -> cl.CommandQueue:
    for platform in cl.get_platforms():
        for candidate in platform.get_devices():
            if candidate.name.strip() == device:
                return cl.CommandQueue(cl.Context([candidate]))
    raise SystemExit(f"pyopencl does not find {device}; set OCL_ICD_VENDORS to a folder that "
                     "holds its vendor file")


def settings_for(queue: cl.CommandQueue, scan: Scan) -> gratopy.ProjectionSettings:
    is_fan = scan.type == "fan"
    return gratopy.ProjectionSettings(
        queue, gratopy.FANBEAM if is_fan else gratopy.PARALLEL, (scan.size, scan.size),
        scan.angles + np.pi, n_detectors=scan.size, angle_weights=1.0, image_width=scan.size,
        detector_width=scan.size * scan.magnification,
        **({"RE": scan.source_origin, "R": scan.source_detector} if is_fan else {}))


def upload(queue: cl.CommandQueue, data: np.ndarray, order: str) -> pyopencl.array.Array:
    ordered = np.ascontiguousarray if order == "C" else np.asfortranarray
    return pyopencl.array.to_device(queue, ordered(data.squeeze().astype(np.float32)))


def project(device: str, scan: Scan, work: str, data: np.ndarray) -> tuple[float, np.ndarray]:
    """The time in the better memory order, and the result in radond's axes and units."""
    queue = queue_on(device)
    settings = settings_for(queue, scan)
    is_forward = work == "forward"
    apply = gratopy.forwardprojection if is_forward else gratopy.backprojection
    axes = (IMAGE_AXES, SINOGRAM_AXES) if is_forward else (SINOGRAM_AXES, IMAGE_AXES)
    shape = (scan.size, scan.views if is_forward else scan.size, scan.slices)
    arrays = {order: (upload(queue, data.transpose(axes[0]), order),
                      upload(queue, np.zeros(shape, np.float32), order)) for order in ORDERS}

    def run(order: str) -> None:
        apply(arrays[order][0], settings, arrays[order][1])
        queue.finish()

    best, better = min((best_seconds(functools.partial(run, order), 2), order) for order in ORDERS)
    result = arrays[better][1].get().reshape(shape).transpose(np.argsort(axes[1]))
    # Its backprojection is the adjoint under an inner product that carries the bins' width.
    return best, result if is_forward else result / scan.magnification


def tv_iteration_seconds(device: str, scan: Scan, data: np.ndarray) -> float:
    """From one forward projection to the next, as each call first builds a kernel."""
    queue = queue_on(device)
    settings = settings_for(queue, scan)
    module = inspect.getmodule(gratopy.total_variation)
    forward, stamps = gratopy.forwardprojection, []

    def stamped(*arguments: object, **options: object) -> object:
        queue.finish()
        stamps.append(time.perf_counter())
        return forward(*arguments, **options)

    # Its own estimate of the norm takes 50 pairs of projections, and is not what is timed.
    with (mock.patch.object(module, "normest", return_value=(scan.size * scan.views)**0.5),
          mock.patch.object(module, "forwardprojection", stamped),
          contextlib.redirect_stdout(io.StringIO())):
        for order in ORDERS:
            gratopy.total_variation(upload(queue, data.transpose(SINOGRAM_AXES), order), settings,
                                    1.0, TV_ITERATIONS).get()
    return float(np.diff(np.reshape(stamps, (len(ORDERS), TV_ITERATIONS))).min())
