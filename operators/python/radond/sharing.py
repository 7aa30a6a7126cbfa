"""Arrays that stay on the device: PyOpenCL's, and PyTorch's CUDA tensors."""
from __future__ import annotations

import ctypes
import functools
import importlib.util
import math
import sys
import threading
import warnings
import weakref
from collections.abc import Callable
from typing import Any

import numpy as np

from radond.library import CArray, CShared, RadondError, RadondWarning, check, device, load

DLPACK_CUDA = 2


def is_opencl(array: object) -> bool:
    return "pyopencl.array" in sys.modules and isinstance(array,
                                                          sys.modules["pyopencl.array"].Array)


_devices: dict[tuple[Any, Any], ctypes.c_void_p] = {}


def device_on(queue: Any) -> ctypes.c_void_p:
    key = queue.context, queue.device
    if key not in _devices:
        handle = ctypes.c_void_p()
        check(load().radond_device_open_on(queue.int_ptr, b"", ctypes.byref(handle)))
        _devices[key] = handle
    return _devices[key]


def describe_opencl(array: Any) -> CArray:
    if array.offset or not array.flags.forc:
        raise RadondError("a PyOpenCL array must be dense, and start its buffer; give a copy")
    array.finish()
    array.queue.finish()
    return CArray(array.dtype.name.encode(), array.ndim, array.shape, None,
                  array.base_data.int_ptr, not array.flags.c_contiguous)


def new_opencl(like: Any, shape: tuple[int, ...], dtype: str) -> Any:
    return type(like)(like.queue, shape, np.dtype(dtype), "C" if like.flags.c_contiguous else "F")


class Block:
    """Memory that CUDA and OpenCL both see."""

    def __init__(self, size: int) -> None:
        self.owner, self.shared = device(), CShared()
        check(load().radond_shared_new(self.owner, size, self.shared))
        weakref.finalize(self, load().radond_shared_free, self.shared).atexit = False
        self.__cuda_array_interface__ = {"shape": (self.shared.bytes,), "typestr": "|u1",
                                         "data": (self.shared.cuda_pointer, False), "version": 2}


@functools.cache
def shares_with(cuda_device: int, owner: int) -> bool:
    try:
        if Block(1).shared.cuda_device == cuda_device:
            return True
        reason = "radond computes on another GPU"
    except RadondError as error:
        reason = str(error)
    warnings.warn(f"tensors are copied through the host, as {reason}", RadondWarning)
    return False


def is_shared_tensor(array: Any) -> bool:
    return getattr(array, "is_cuda", False) and shares_with(array.device.index, device().value)


def through_torch(array: Any, compute: Callable[[Any], Any]) -> Any:
    """Another library's CUDA array goes in as a tensor, and the result comes out as its own."""
    library = (array.__array_namespace__() if hasattr(array, "__array_namespace__")
               else sys.modules[type(array).__module__.split(".")[0]])
    if importlib.util.find_spec("torch"):
        result = compute(importlib.import_module("torch").from_dlpack(array))
    else:
        warnings.warn("arrays are copied through the host, as PyTorch is missing", RadondWarning)
        result = compute(np.from_dlpack(array, device="cpu"))  # type: ignore[call-arg]
    if isinstance(result, np.ndarray):
        return library.asarray(result)
    return library.from_dlpack(result) if hasattr(result, "__dlpack__") else result


def is_other_cuda_array(array: Any) -> bool:
    return (hasattr(array, "__dlpack_device__") and not hasattr(array, "is_cuda")
            and array.__dlpack_device__()[0] == DLPACK_CUDA)


_thread = threading.local()


def own_blocks() -> dict[str, Any]:
    """This thread's, by their roles. They are kept for its next call."""
    return vars(_thread)


def tensor_in(blocks: dict[str, Any], role: str, like: Any, shape: tuple[int, ...],
              dtype: str) -> tuple[Any, CArray]:
    """A tensor in the block for the role, and the same as radond takes it."""
    torch, size = sys.modules["torch"], math.prod(shape) * np.dtype(dtype).itemsize
    block, memory = blocks.get(role, (None, None))
    if not block or block.shared.bytes < size or block.owner.value != device().value:
        block = Block(size)
        memory = torch.as_tensor(block, device=like.device)
        blocks[role] = block, memory
    return (memory[:size].view(getattr(torch, dtype)).view(shape),
            CArray(dtype.encode(), len(shape), shape, None, block.shared.buffer))


def settled(tensor: Any) -> Any:
    """OpenCL does not wait for CUDA's work."""
    sys.modules["torch"].cuda.current_stream(tensor.device).synchronize()
    return tensor


def describe_tensor(blocks: dict[str, Any], role: str, tensor: Any) -> CArray:
    dtype = str(tensor.dtype).removeprefix("torch.")
    copy, described = tensor_in(blocks, role, tensor, tuple(tensor.shape), dtype)
    settled(copy.copy_(tensor.detach()))
    return described
