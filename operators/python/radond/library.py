"""radond.h through ctypes, and its errors and warnings as Python's."""
from __future__ import annotations

import ctypes
import functools
import json
import os
import threading
import warnings
from collections.abc import Callable, Mapping
from ctypes import POINTER, c_char_p, c_double, c_int, c_size_t, c_void_p
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Progress = Callable[[float], object]


class RadondError(Exception):
    """Names the cause and the cure. `parameter` is the one at fault, or empty."""

    def __init__(self, detail: str, parameter: str = "") -> None:
        super().__init__(detail)
        self.parameter = parameter


class RadondWarning(UserWarning):
    """Something is doubtful."""


class Finding(RadondWarning):
    """The scan showed something that was acted on."""


class CArray(ctypes.Structure):
    _fields_ = [("dtype", c_char_p), ("rank", c_int), ("shape", c_size_t * 8),
                ("samples", c_void_p), ("buffer", c_void_p), ("fortran_order", c_int)]


class CShared(ctypes.Structure):
    _fields_ = [("buffer", c_void_p), ("cuda_pointer", ctypes.c_ulonglong), ("bytes", c_size_t),
                ("cuda_device", c_int)]


class CShape(ctypes.Structure):
    _fields_ = [("size", c_size_t * 3), ("bytes", c_size_t)]


ALLOCATE = ctypes.CFUNCTYPE(None, c_void_p, POINTER(CArray))
WATCH = ctypes.CFUNCTYPE(c_int, c_void_p, c_double)
PROJECT = [c_void_p, c_void_p, c_size_t, c_void_p, c_size_t]
SIGNATURES: dict[str, tuple[Any, list[Any]]] = {
    "error": (c_char_p, []),
    "error_parameter": (c_char_p, []),
    "parameters": (c_char_p, [c_char_p]),
    "device_open_with": (c_int, [c_char_p, c_void_p]),
    "device_open_on": (c_int, [c_void_p, c_char_p, c_void_p]),
    "shared_new": (c_int, [c_void_p, c_size_t, POINTER(CShared)]),
    "shared_free": (None, [POINTER(CShared)]),
    "forward_buffers": (c_int, [c_void_p] * 3),
    "adjoint_buffers": (c_int, [c_void_p] * 3),
    "scan_new": (c_int, [c_void_p, c_char_p, c_void_p]),
    "scan_free": (None, [c_void_p]),
    "image_shape": (CShape, [c_void_p]),
    "projection_shape": (CShape, [c_void_p]),
    "warning": (c_char_p, [c_void_p, c_size_t]),
    "forward": (c_int, PROJECT),
    "adjoint": (c_int, PROJECT),
    "call_new": (c_int, [c_void_p, c_char_p, c_void_p]),
    "call_free": (None, [c_void_p]),
    "call_set": (c_int, [c_void_p, c_char_p, c_char_p]),
    "call_add_file": (c_int, [c_void_p, c_char_p, c_char_p]),
    "call_set_array": (c_int, [c_void_p, c_char_p, POINTER(CArray)]),
    "call_watch": (None, [c_void_p, WATCH, c_void_p]),
    "call_cancel": (None, [c_void_p]),
    "call_run": (c_int, [c_void_p, ALLOCATE, c_void_p]),
    "call_save": (c_int, [c_void_p, c_char_p]),
    "call_record": (c_char_p, [c_void_p]),
}


@functools.cache
def load() -> ctypes.CDLL:
    path = os.environ.get("RADOND_LIBRARY") or Path(__file__).with_name("libradond.so")
    library = ctypes.CDLL(str(path))
    for name, (result, arguments) in SIGNATURES.items():
        function = getattr(library, "radond_" + name)
        function.restype, function.argtypes = result, arguments
    return library


def check(status: int) -> None:
    """Call it on the thread that got the status."""
    if status:
        raise RadondError(load().radond_error().decode(errors="replace"),
                          load().radond_error_parameter().decode(errors="replace"))


def as_text(value: object) -> str:
    """A parameter's value, as the command line takes it."""
    if isinstance(value, (str, os.PathLike)):
        return os.fspath(value)
    if isinstance(value, slice):
        return ":".join("" if part is None else str(part) for part in (
            value.start, value.stop, *([value.step] if value.step else [])))
    return json.dumps(value, separators=(",", ":"), default=lambda item: np.asarray(item).tolist())


def as_words(parameters: Mapping[str, object]) -> bytes:
    return " ".join(f"{name}={as_text(value)}" for name, value in parameters.items()
                    if value is not None).encode()


def warn_of(record: Mapping[str, Any]) -> None:
    for finding in record.get("findings", ()):
        warnings.warn(finding["message"], Finding, stacklevel=4)
    for text in record.get("info", {}).get("warnings", ()):
        warnings.warn(text, RadondWarning, stacklevel=4)


_lock = threading.Lock()
_device = c_void_p()
_opened_by = 0


def configure(**options: object) -> None:
    """Opens the device for later calls, with the command line's options, such as device=1."""
    global _device, _opened_by
    handle = c_void_p()
    refuse_fork()
    check(load().radond_device_open_with(as_words(options), ctypes.byref(handle)))
    _device, _opened_by = handle, os.getpid()


def refuse_fork() -> None:
    if _opened_by not in (0, os.getpid()):
        raise RadondError("an OpenCL driver does not survive a fork; start the workers with "
                          "multiprocessing.get_context('spawn'), or before radond's first use")


def device() -> c_void_p:
    refuse_fork()
    with _lock:
        if not _device:
            configure()
    return _device
