"""The best of some candidate designs, or a static batch of them."""

from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor

from diffatd.boed.checks import checked_model
from diffatd.boed.estimate import Estimate
from diffatd.boed.gain import checked_designs, eig
from diffatd.boed.model import Model
from diffatd.boed.tensors import subseed
from diffatd.errors import whole_number


@dataclass(frozen=True, eq=False)
class Choice:
    """The best design that was found."""

    design: Tensor
    gain: Estimate
    """Of this design, from fresh draws, as the draws that chose it flatter it."""
    index: int | list[int] | None = None
    """Its place among the candidates, or the places of a batch."""


def best_design(
    model: Model,
    candidates: Any,
    method: str | None = None,
    *,
    size: int | None = None,
    seed: int = 0,
    **options: Any,
) -> Choice:
    """The candidate with the most expected information. `options` are those of `eig`.

    With `size`, that many are chosen to run as one experiment. Each adds the most to those before
    it, and a candidate may be chosen again.
    """
    candidates = checked_designs(checked_model(model), "candidates", candidates)
    if size is None:
        best = int(eig(model, candidates, method, seed=seed, **options).value.argmax())
        return judged(model, candidates[best], best, method, seed, options)
    model, picks = model.batched(), list[int]()
    for _ in range(whole_number("size", size)):
        batches = torch.stack([candidates[[*picks, last]] for last in range(len(candidates))])
        picks.append(int(eig(model, batches, method, seed=seed, **options).value.argmax()))
    return judged(model, candidates[picks], picks, method, seed, options)


def judged(
    model: Model,
    design: Tensor,
    index: int | list[int] | None,
    method: str | None,
    seed: int,
    options: dict[str, Any],
) -> Choice:
    gain = eig(model, design[None], method, seed=subseed(seed, 1), **options)
    return Choice(design, Estimate(gain.value[0], gain.stderr[0], gain.bound, gain.method), index)
