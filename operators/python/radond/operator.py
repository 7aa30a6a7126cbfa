"""The projector as a linear operator, and the algebra of such operators."""
from __future__ import annotations

import ctypes
import itertools
import math
import sys
import threading
import warnings
import weakref
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from radond import sharing
from radond.library import Array, RadondError, RadondWarning, as_words, check, device, load

Shape = tuple[int, ...]
Map = Callable[[Array], Array]


class Linear:
    """A linear map from arrays of the shape `domain` to those of the shape `range`."""

    __array_ufunc__ = None  # so that NumPy leaves `2.0 * A` to this class

    def __init__(self, domain: Shape, range: Shape, dtype: np.dtype[Any], forward: Map,
                 adjoint: Map) -> None:
        self.domain, self.range, self.dtype = domain, range, dtype
        self._forward, self._adjoint = forward, adjoint

    @property
    def T(self) -> Linear:
        return Linear(self.range, self.domain, self.dtype, self._adjoint, self._forward)

    def __matmul__(self, other: Linear | ArrayLike) -> Any:
        """Applies the map to an array, which may have batch axes in front; or composes two."""
        if isinstance(other, Linear):
            inner = other
            _require(inner.range, self.domain)
            return Linear(inner.domain, self.range, self.dtype, lambda x: self @ (inner @ x),
                          lambda y: inner.T @ (self.T @ y))
        array: Any = other
        if sharing.is_other_cuda_array(array):
            return sharing.through_torch(array, self.__matmul__)
        if sharing.is_shared_tensor(array):
            array = array.to(getattr(sys.modules["torch"], self.dtype.name))
        else:
            array = np.asarray(array.cpu() if getattr(array, "is_cuda", False) else array).astype(
                self.dtype, casting="same_kind", copy=False)
        _require(tuple(array.shape[-len(self.domain):]), self.domain)
        return self._forward(array)

    def __add__(self, other: Linear) -> Linear:
        _require(other.domain + other.range, self.domain + self.range)
        return Linear(self.domain, self.range, self.dtype, lambda x: self @ x + other @ x,
                      lambda y: self.T @ y + other.T @ y)

    def __mul__(self, factor: float) -> Linear:
        scale = float(factor)
        return Linear(self.domain, self.range, self.dtype, lambda x: scale * (self @ x),
                      lambda y: scale * (self.T @ y))

    __rmul__ = __mul__

    def __neg__(self) -> Linear:
        return self * -1

    def __sub__(self, other: Linear) -> Linear:
        return self + -other

    def as_scipy(self) -> Any:
        """A SciPy LinearOperator, on flat vectors."""
        from scipy.sparse.linalg import LinearOperator
        return LinearOperator((math.prod(self.range), math.prod(self.domain)), dtype=self.dtype,
                              matvec=lambda x: (self @ x.reshape(self.domain)).ravel(),
                              rmatvec=lambda y: (self.T @ y.reshape(self.range)).ravel())


def _require(shape: Shape, wanted: Shape) -> None:
    if shape != wanted:
        raise RadondError(f"the operator takes the shape {wanted}, not {shape}")


class Scan:
    """A radond_scan, whose arrays always have three axes."""

    def __init__(self, geometry: dict[str, object]) -> None:
        self.handle, self.lock = ctypes.c_void_p(), threading.Lock()
        check(load().radond_scan_new(device(), as_words(geometry), ctypes.byref(self.handle)))
        weakref.finalize(self, load().radond_scan_free, self.handle).atexit = False
        self.image = tuple(load().radond_image_shape(self.handle).size)
        self.projections = tuple(load().radond_projection_shape(self.handle).size)

    def project_tensor(self, tensor: Any, transposed: bool) -> Any:
        blocks, shape = sharing.own_blocks(), self.image if transposed else self.projections
        given = sharing.describe_tensor(blocks, "data", tensor)
        result, room = sharing.tensor_in(blocks, "result", tensor, shape, given.dtype.decode())
        function = load().radond_adjoint_buffers if transposed else load().radond_forward_buffers
        with self.lock:
            check(function(self.handle, given.buffer, room.buffer))
        return sharing.settled(result.clone())

    def project(self, array: Array, transposed: bool) -> Array:
        device()
        if sharing.is_shared_tensor(array):
            return self.project_tensor(array, transposed)
        array = np.ascontiguousarray(array)
        result = np.empty(self.image if transposed else self.projections, array.dtype)
        function = load().radond_adjoint if transposed else load().radond_forward
        with self.lock:
            check(function(self.handle, array.ctypes.data, array.nbytes, result.ctypes.data,
                           result.nbytes))
        return result


class Operator(Linear):
    """The projector of a geometry, such as Operator(size=256, angles=180)."""

    def __init__(self, **geometry: object) -> None:
        self.geometry = geometry
        self._scans = {1: Scan(geometry)}
        scan = self._scans[1]
        for index in itertools.count():
            if not (text := load().radond_warning(scan.handle, index)):
                break
            warnings.warn(text.decode(), RadondWarning, stacklevel=2)
        self._is_flat = (scan.image[0] == scan.projections[1] == 1
                         and geometry.get("type", "parallel") in ("parallel", "fan"))
        super().__init__(scan.image[self._is_flat:], scan.projections[::1 + self._is_flat],
                         np.dtype(str(geometry.get("dtype", "float32"))),
                         lambda x: self._apply(x, False), lambda y: self._apply(y, True))

    def __reduce__(self) -> tuple[Any, ...]:
        return _make_operator, (self.geometry,)

    def _apply(self, array: Array, transposed: bool) -> Array:
        given, wanted = (self.range, self.domain) if transposed else (self.domain, self.range)
        batch = array.reshape(-1, *given)
        if not self._is_flat:
            stack = sys.modules["torch"].stack if sharing.is_shared_tensor(batch) else np.stack
            result = stack([self._scans[1].project(item, transposed) for item in batch])
        elif transposed:
            result = self._stack(len(batch)).project(batch.swapaxes(0, 1), True)
        else:
            result = self._stack(len(batch)).project(batch, False).swapaxes(0, 1)
        return result.reshape(array.shape[:-len(given)] + wanted)

    def _stack(self, count: int) -> Scan:
        """A batch of slices is projected as one stack. The latest such scan is kept."""
        scan = self._scans.get(count) or Scan(
            {**self.geometry, "size": (count, *self.domain), "rows": count})
        self._scans = {1: self._scans[1], count: scan}
        return scan


def _make_operator(geometry: dict[str, object]) -> Operator:
    return Operator(**geometry)
