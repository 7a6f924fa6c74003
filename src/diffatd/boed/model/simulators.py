"""A simulator may be written in torch, in NumPy, or in both at once."""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from torch import Tensor

Simulator = Callable[[Tensor, Tensor], Any]


class Mixable(Tensor):
    """A tensor that NumPy's operators accept on either side. Plain ones fail on the right."""

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
        tracked = any(isinstance(each, Tensor) and each.requires_grad for each in inputs)
        name = {"power": "pow"}.get(ufunc.__name__, ufunc.__name__)
        if tracked and method == "__call__" and not options and hasattr(torch, name):
            tensors = (torch.as_tensor(each, device=self.device) for each in inputs)
            return getattr(torch, name)(*tensors)
        if "out" in options:
            options["out"] = tuple(map(_array, options["out"]))
        result = getattr(ufunc, method)(*map(_array, inputs), **options)
        if "out" in options or isinstance(result, tuple):
            return result
        return torch.as_tensor(result, device=self.device).as_subclass(Mixable)


def forms(simulator: Simulator) -> list[Simulator]:
    """The ways to call it, in the order to try them."""

    def mixed(theta: Tensor, design: Tensor) -> Any:
        outcome = simulator(theta.as_subclass(Mixable), design.as_subclass(Mixable))
        return outcome.as_subclass(Tensor) if isinstance(outcome, Tensor) else outcome

    return [simulator, mixed, lambda theta, design: simulator(_array(theta), _array(design))]


def _array(value: Any) -> Any:
    return value.numpy(force=True) if isinstance(value, Tensor) else value
