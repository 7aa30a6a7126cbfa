"""Projection and filtered backprojection as differentiable PyTorch modules."""
from __future__ import annotations

from collections.abc import Callable
from typing import Any

import torch

from radond.library import Array
from radond.local import run
from radond.operator import Linear, Operator
from radond.sharing import is_shared_tensor


class _Apply(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, tensor: Any, operator: Linear) -> Any:  # type: ignore[override]
        context.operator = operator
        if is_shared_tensor(tensor):
            return operator @ tensor.detach()
        return torch.from_numpy(operator @ tensor.detach().cpu().numpy()).to(tensor.device)

    @staticmethod
    def backward(context: Any, *gradients: Any) -> tuple[torch.Tensor, None]:
        return _Apply.apply(gradients[0], context.operator.T), None


class _Module(torch.nn.Module):
    """Computes in float64 for tensors of that type, and otherwise in float32."""

    def __init__(self, make: Callable[..., Linear], parameters: dict[str, Any]) -> None:
        super().__init__()
        self._make, self._parameters_given = make, parameters
        self._operators: dict[str, Linear] = {}

    def __getstate__(self) -> dict[str, Any]:
        return {**self.__dict__, "_operators": {}}

    def operator(self, tensor: torch.Tensor) -> Linear:
        dtype = "float64" if tensor.dtype == torch.float64 else "float32"
        if dtype not in self._operators:
            self._operators[dtype] = self._make(**{**self._parameters_given, "dtype": dtype})
        return self._operators[dtype]

    def forward(self, tensor: torch.Tensor) -> torch.Tensor:
        return _Apply.apply(tensor, self.operator(tensor))

    def adjoint(self, tensor: torch.Tensor) -> torch.Tensor:
        return _Apply.apply(tensor, self.operator(tensor).T)


class Projector(_Module):
    """From images to their projections, with any batch axes in front."""

    def __init__(self, **geometry: object) -> None:
        super().__init__(Operator, geometry)


def _fbp(filter: str = "ramp", **geometry: Any) -> Linear:
    projector = Operator(**geometry)
    (views, bins), size = projector.range, projector.domain
    fbp = {"fbp": {"filter": filter}}

    def apply(expression: object, stack: Array) -> Array:
        given: dict[str, Any] = {"angles": views, **geometry, "bins": bins, "size": size}
        return run("apply", stack, operator=expression, **given)

    def backproject(batch: Array) -> Array:
        stack = batch.reshape(-1, views, bins).swapaxes(0, 1)
        return apply(fbp, stack).reshape(batch.shape[:-2] + size)

    def transposed(batch: Array) -> Array:
        stack = apply({"adjoint": fbp}, batch.reshape(-1, *size)).reshape(views, -1, bins)
        return stack.swapaxes(0, 1).reshape(batch.shape[:-2] + (views, bins))

    return Linear(projector.range, size, projector.dtype, backproject, transposed)


class FBP(_Module):
    """From parallel- or fan-beam sinograms to images. It takes `filter` beside the geometry."""

    def __init__(self, **parameters: object) -> None:
        super().__init__(_fbp, parameters)
