"""Dropout whose masks are shared by all items, so that one draw is one model."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from torch.overrides import TorchFunctionMode

from diffatd.base.errors import InputError
from diffatd.boed.tensors import seeded

DROPOUTS = {
    F.dropout,
    F.dropout1d,
    F.dropout2d,
    F.dropout3d,
    F.alpha_dropout,
    F.feature_alpha_dropout,
}
RECURRENT = {torch.lstm, torch.gru, torch.rnn_tanh, torch.rnn_relu}


def item_axes(module: nn.Module, item: Tensor) -> list[list[int]]:
    """For each call of dropout, the axes that grow with the number of items.

    A size alone would not tell, as there may be as many steps or channels as items.
    """
    shapes = []
    for count in (2, 3):
        with _Shapes() as seen:
            module(torch.stack([item] * count))
        shapes.append(seen.shapes)
    if not shapes[0] and not seen.recurrent:
        raise InputError(
            "draws asks for MC dropout, but the classifier has no dropout. Add some, or leave "
            "draws out and give a list of classifiers as an ensemble."
        )
    sides = [list(zip(*pair, strict=False)) for pair in zip(*shapes, strict=False)]
    if len(shapes[0]) != len(shapes[1]) or any(
        a != b and (a, b) != (2, 3) for call in sides for a, b in call
    ):
        raise InputError("The classifier's dropout must see the items along an axis of their own.")
    return [[axis for axis, (a, b) in enumerate(call) if a != b] for call in sides]


class _Shapes(TorchFunctionMode):
    def __init__(self) -> None:
        super().__init__()
        self.shapes, self.recurrent = list[torch.Size](), False

    def __torch_function__(
        self, func: Callable[..., Any], types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        if func in DROPOUTS and kwargs["p"]:
            self.shapes.append(args[0].shape)
        self.recurrent |= func in RECURRENT and _drops(args)
        return func(*args, **(kwargs or {}))


class SharedDropout(TorchFunctionMode):
    """One draw: each call of dropout, by a module or by function, has one mask for all items."""

    def __init__(self, axes: list[list[int]]) -> None:
        super().__init__()
        self._axes, self._seeds = axes, dict[tuple[int, int], int]()
        self._masks: dict[int, tuple[Tensor, Tensor | None]] = {}

    def start(self) -> "SharedDropout":
        self._calls = self._recurrent_calls = 0
        return self

    def __torch_function__(
        self, func: Callable[..., Any], types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        if func in RECURRENT and _drops(args):
            return self._by_layer(func, args)
        if func not in DROPOUTS or not kwargs["p"]:
            return func(*args, **(kwargs or {}))
        values, call, self._calls = args[0], self._calls, self._calls + 1
        if call not in self._masks:
            shape = [1 if n in self._axes[call] else side for n, side in enumerate(values.shape)]
            # Given its mask, every dropout is affine, so two probes give its slope and shift.
            seed, probes, one = int(torch.randint(2**31, ())), [], values.new_ones(shape)
            for probe in (one, one * 0):
                with seeded(seed):
                    probes.append(func(probe, kwargs["p"], True))
            self._masks[call] = probes[0] - probes[1], probes[1] if probes[1].any() else None
        slope, shift = self._masks[call]
        return values * slope if shift is None else values * slope + shift

    def _by_layer(self, func: Callable[..., Any], args: tuple[Any, ...]) -> tuple[Tensor, ...]:
        """A recurrent module drops between its layers, inside one call. So make a call of each."""
        packed, self._recurrent_calls = _is_packed(args), self._recurrent_calls + 1
        values, *counts = args[: 1 + packed]
        state, weights, bias, layers, p, _, both_ways, *batch_first = args[1 + packed :]
        each, ends = len(weights) // layers, []
        for layer in range(layers):
            if layer:
                key = self._recurrent_calls, layer
                seed = self._seeds.setdefault(key, int(torch.randint(2**31, ())))
                steps = len(counts[0]) if packed else values.shape[batch_first[0]]
                chances = torch.rand(
                    steps, values.shape[-1], generator=torch.Generator().manual_seed(seed)
                )
                mask = (chances >= p) / (1 - p or 1)
                mask = (
                    mask.repeat_interleave(counts[0], 0)
                    if packed
                    else mask.unsqueeze(1 - batch_first[0])
                )
                values = values * mask.to(values)
            parts = [
                part.chunk(layers)[layer] for part in (state if func is torch.lstm else [state])
            ]
            own = parts if func is torch.lstm else parts[0], weights[layer * each :][:each]
            values, *end = func(values, *counts, *own, bias, 1, 0.0, False, both_ways, *batch_first)
            ends.append(end)
        return values, *map(torch.cat, zip(*ends, strict=True))


def _is_packed(args: tuple[Any, ...]) -> bool:
    """Packed sequences come with the number of items at each step."""
    return isinstance(args[1], Tensor) and not args[1].is_floating_point()


def _drops(args: tuple[Any, ...]) -> bool:
    layers, p = args[4 + _is_packed(args) :][:2]
    return layers > 1 and p > 0
