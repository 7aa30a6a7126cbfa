"""The operations, in this process."""
from __future__ import annotations

import ctypes
import json
import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np

from radond import sharing
from radond.library import (ALLOCATE, WATCH, Array, CArray, Progress, RadondError, as_text, check,
                            device, load, warn_of)

FILES = ("data", "flat", "dark", "geometry", "parameters", "angles", "vectors", "shifts",
         "weights", "start", "mask", "min", "max", "resume", "filter_gains")
ARRAYS = ("data", "flat", "dark", "weights", "start", "mask", "min", "max")


def parameters(operation: str = "reconstruct") -> dict[str, Any]:
    """The schema of each parameter, with its help and default."""
    text = load().radond_parameters(operation.encode())
    if not text:
        raise RadondError(f"there is no operation '{operation}'")
    return json.loads(text)


def files_in(name: str, value: object) -> list[str]:
    """The paths that a value stands for; none if it is a plain value."""
    items = value if isinstance(value, (list, tuple)) else [value]
    paths = [os.fspath(item) for item in items if isinstance(item, (str, os.PathLike))]
    must_be_files = name in ("data", "flat", "dark") or isinstance(value, os.PathLike)
    exist = all(os.path.exists(path.split("::")[0]) for path in paths)
    return paths if name in FILES and (must_be_files or exist) else []


def array_in(name: str, value: object) -> Array | None:
    """A value that is an array, as dense samples in the machine's byte order."""
    if name not in ARRAYS or np.ndim(value) == 0:  # type: ignore[arg-type]
        return None
    array = np.asarray(value)
    if array.dtype.kind not in "fiub":
        raise RadondError(f"{name} must be real numbers, not {array.dtype}", name)
    return np.ascontiguousarray(array, "u1" if array.dtype == bool else array.dtype.name)


class Call:
    """One computation of radond.h."""

    def __init__(self, operation: str, progress: Progress | None, data: Any) -> None:
        self.handle = ctypes.c_void_p()
        self.progress, self.data = progress, data
        self.blocks = sharing.own_blocks()
        self.arrays: list[Array] = []
        self.result: Any = None
        self.failure: BaseException | None = None
        where = sharing.device_on(data.queue) if sharing.is_opencl(data) else device()
        check(load().radond_call_new(where, operation.encode(), ctypes.byref(self.handle)))

    def give(self, name: str, value: Any) -> None:
        if sharing.is_other_cuda_array(value):
            return sharing.through_torch(value, lambda tensor: self.give(name, tensor))
        if sharing.is_opencl(value) or sharing.is_shared_tensor(value):
            described = (sharing.describe_opencl(value) if sharing.is_opencl(value)
                         else sharing.describe_tensor(self.blocks, name, value))
            return check(load().radond_call_set_array(self.handle, name.encode(), described))
        if getattr(value, "is_cuda", False):
            value = value.cpu()
        paths = files_in(name, value)
        array = None if paths else array_in(name, value)
        for path in paths:
            check(load().radond_call_add_file(self.handle, name.encode(), os.fsencode(path)))
        if array is not None:
            self.arrays.append(array)
            described = CArray(array.dtype.name.encode(), array.ndim, array.shape[:8],
                               array.ctypes.data)
            check(load().radond_call_set_array(self.handle, name.encode(), described))
        elif not paths and value is not None:
            check(load().radond_call_set(self.handle, name.encode(), as_text(value).encode()))

    def guarded(self, action: Callable[[], object]) -> bool:
        """An exception cannot pass through C, so it ends the run, and is raised afterwards."""
        try:
            action()
        except Exception as failure:
            self.failure = failure
        return self.failure is not None

    def allocate(self, wanted: CArray) -> None:
        shape, dtype = tuple(wanted.shape[:wanted.rank]), wanted.dtype.decode()
        if sharing.is_opencl(self.data):
            self.result = sharing.new_opencl(self.data, shape, dtype)
            room = sharing.describe_opencl(self.result)
        elif sharing.is_shared_tensor(self.data):
            self.result, room = sharing.tensor_in(self.blocks, "result", self.data, shape, dtype)
        else:
            self.result = np.empty(shape, dtype)
            room = CArray(samples=self.result.ctypes.data)
        wanted.samples, wanted.buffer = room.samples, room.buffer
        wanted.fortran_order = room.fortran_order

    def compute(self, output: str | os.PathLike[str] | None) -> None:
        progress = self.progress or float
        watch = WATCH(lambda _, fraction: self.guarded(lambda: progress(fraction)))
        allocate = ALLOCATE(lambda _, wanted: self.guarded(lambda: self.allocate(wanted[0])))
        load().radond_call_watch(self.handle, watch, None)
        status = (load().radond_call_save(self.handle, os.fsencode(output)) if output
                  else load().radond_call_run(self.handle, allocate, None))
        if self.failure:
            raise self.failure
        check(status)

    def run(self, output: str | os.PathLike[str] | None) -> dict[str, Any]:
        """Computes on a second thread, so that this one hears Ctrl-C."""
        with ThreadPoolExecutor(1) as pool:
            try:
                pool.submit(self.compute, output).result()
            except KeyboardInterrupt:
                load().radond_call_cancel(self.handle)
                raise
        return json.loads(load().radond_call_record(self.handle))


def run(operation: str, data: object, output: str | os.PathLike[str] | None = None,
        progress: Progress | None = None, **given: object) -> Any:
    """Gives the array; or the record, when the answer is a document or went to `output`."""
    if sharing.is_other_cuda_array(data):
        return sharing.through_torch(
            data, lambda tensor: run(operation, tensor, output, progress, **given))
    call = Call(operation, progress, data)
    try:
        for name, value in {"data": data, **given}.items():
            call.give(name, value)
        record = call.run(output)
    finally:
        load().radond_call_free(call.handle)
    warn_of(record)
    if sharing.is_shared_tensor(call.result):
        return sharing.settled(call.result.clone())
    return record if call.result is None else call.result


def forward(image: object, **given: Any) -> Any:
    """The line integrals of an image or a volume."""
    return run("forward", image, **given)


def adjoint(projections: object, **given: Any) -> Any:
    """The exact transpose of `forward`."""
    return run("adjoint", projections, **given)


def reconstruct(scan: object, **given: Any) -> Any:
    """A slice or a volume from an array, a file or a folder. See `parameters()`."""
    return run("reconstruct", scan, **given)


def prepare(scan: object, **given: Any) -> Any:
    """The line integrals that a method would get."""
    return run("prepare", scan, **given)


def calibrate(scan: object, **given: Any) -> Any:
    """A dictionary with the scan's "geometry", its "confidence" and the "findings"."""
    return run("calibrate", scan, **given)
