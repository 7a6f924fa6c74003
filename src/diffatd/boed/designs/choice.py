"""The best of some candidate designs, or a static batch of them."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from operator import itemgetter
from typing import Any

import torch
from torch import Tensor

from diffatd.base.checks import positive, whole_number
from diffatd.base.errors import InputError
from diffatd.boed.designs.costs import Constraint, Cost, allows, costs_of
from diffatd.boed.estimate import Estimate
from diffatd.boed.estimators.gain import checked_designs, eig
from diffatd.boed.estimators.interest import split_of
from diffatd.boed.model.checks import checked_model
from diffatd.boed.model.model import Model
from diffatd.boed.tensors import subseed

MAX_BATCH, SWEEPS = 1000, 3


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
    cost: Cost = None,
    budget: float | None = None,
    constraint: Constraint | None = None,
    seed: int = 0,
    **options: Any,
) -> Choice:
    """The candidate with the most expected information. `options` are those of `eig`.

    Args:
        size: Choose this many, to run as one experiment. Each adds the most to those before it, and
            a candidate may be chosen again.
        cost: A number for each candidate, or a function of one. Choice is then by gain over cost.
        budget: Choose the batch that tells most for this total cost, of at most `size`.
        constraint: A function of the design, or of a batch as it grows from one, in the order of
            the candidates. It gives booleans that must all be true, or numbers that must all be at
            least 0.
    """
    candidates = checked_designs(checked_model(model), "candidates", candidates)
    costs = costs_of(cost, candidates)
    if size is None and budget is None:
        free = [n for n, design in enumerate(candidates) if allows(constraint, design)]
        if not free:
            raise InputError("constraint allows none of the candidates.")
        gains = eig(model, candidates[free], method, seed=seed, **options).value.cpu()
        best = free[int((gains / costs[free]).argmax())]
        return judged(model, candidates[best], best, method, seed, options)
    model, most = model.batched(), None if size is None else whole_number("size", size)
    limit = math.inf if budget is None else positive("budget", budget)
    if most is None and limit / costs.min() > MAX_BATCH:
        raise InputError(f"budget would buy over {MAX_BATCH:,} designs; give size as well.")
    score = partial(eig, model, method=method, seed=seed, **options)
    batches = _Batches(score, candidates, costs, limit, constraint)
    picks, gain = batches.grown(most, costs)
    if budget is None and most and len(picks) < most:
        picks = batches.packed(most)  # The best few may have left no room for the rest.
        if len(picks) < most:
            raise InputError(f"constraint allows no candidate after {len(picks)} of the {size}.")
    if not picks:
        raise InputError("budget and constraint allow none of the candidates.")
    if budget is not None and costs.min() < costs.max():
        # Cheap designs can leave no room for a dear one that is worth more than all of them.
        picks = max((picks, gain), batches.grown(most, costs**0), key=itemgetter(1))[0]
    # Designs may then be worth more together than apart, or block a better pair.
    if (split_of(model) or constraint) and (cost is None or budget is not None):
        picks = batches.exchanged(picks)
    if constraint:
        picks.sort()
    return judged(model, candidates[picks], picks, method, seed, options)


@dataclass(frozen=True)
class _Batches:
    """A batch is a list of places among the candidates."""

    score: Callable[[Tensor], Estimate]
    candidates: Tensor
    costs: Tensor
    budget: float
    constraint: Constraint | None

    def grown(self, size: int | None, prices: Tensor) -> tuple[list[int], float]:
        """By the most added gain for its price, until nothing more is allowed. With its gain."""
        picks, gain = list[int](), 0.0
        while len(picks) != size and (found := self._between(picks, [])):
            best = max(found, key=lambda n: (found[n] - gain) / prices[n])
            picks, gain = [*picks, best], found[best]
        return picks, gain

    def packed(self, size: int) -> list[int]:
        """The earliest candidates that are allowed together, whatever they tell."""
        picks = list[int]()
        for n in range(len(self.candidates)):
            while len(picks) < size and self._allows([*picks, n]):
                picks.append(n)
        return picks

    def exchanged(self, picks: list[int]) -> list[int]:
        """Each in turn gives way to the best in its place, until none does."""
        picks, unchanged = list(picks), 1
        for turn in range(SWEEPS * len(picks)):
            if unchanged == len(picks):
                break
            found = self._between(picks[: (slot := turn % len(picks))], picks[slot + 1 :])
            best = max(found, key=found.__getitem__)
            if found[best] > found[picks[slot]] + 1e-9:
                picks[slot], unchanged = best, 0
            unchanged += 1
        return picks

    def _between(self, before: list[int], after: list[int]) -> dict[int, float]:
        """The gain of the batch, with each candidate that is allowed there."""
        left = self.budget * (1 + 1e-6) - float(self.costs[before + after].sum())
        cheap = (self.costs <= left).nonzero()[:, 0].tolist()
        free = [n for n in cheap if self._allows([*before, n, *after])]
        batches = [self.candidates[[*before, n, *after]] for n in free]
        gains = self.score(torch.stack(batches)).value.tolist() if free else []
        return dict(zip(free, gains, strict=True))

    def _allows(self, picks: list[int]) -> bool:
        """A batch has no order of its own, so `times.diff() >= 2` can mean a least gap."""
        return allows(self.constraint, self.candidates[sorted(picks)])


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
