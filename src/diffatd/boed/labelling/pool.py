"""Which items of a pool to label. Every rule takes `probs` (items, draws, classes).

Draws are equally likely, and draw k is the same model for every item. Information is in nats.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor

from diffatd.base.checks import whole_number
from diffatd.base.errors import InputError
from diffatd.boed.tensors import BLOCK, real, subseed

MAX_JOINT_VALUES = 2**26
ROUNDING = 2e-5  # More than single precision can put a gain out by.


@dataclass(frozen=True, eq=False)
class Batch:
    """What `batch_bald` picked."""

    indices: Tensor
    """The items, in the order picked."""
    scores: Tensor
    """Entry i is the information in the labels of picks 0 to i together."""
    exact: int
    """How many of the scores enumerate every combination of labels. The rest sample them."""


def predictive_entropy(probs: Any) -> Tensor:
    """H[E p], the entropy of each item's label."""
    return _entropy(_checked(probs).mean(1))


def bald(probs: Any, *, given: Sequence[int] = (), seed: int = 0) -> Tensor:
    """H[E p] - E H[p], the information that each item's label gives about the model.

    With items whose labels are awaited as `given`, it is what each would add to theirs.
    """
    probs = _checked(probs)
    if not len(given):
        return (_entropy(probs.mean(1)) - _entropy(probs).mean(1)).clamp_min(0)
    labels = _awaited(probs, given, 1000, seed)
    entropy = torch.cat([labels.entropy(part) for part in probs.split(labels.block(probs))])
    return (entropy - _entropy(probs).mean(1)).clamp_min(0)


def mean_std(probs: Any) -> Tensor:
    """The standard deviation of p over the draws, averaged over the classes."""
    return _checked(probs).std(1, correction=0).mean(1)


def uncertainty_reduction(probs: Any) -> Tensor:
    """SUR: minus the entropy expected to remain over the draws. It is BALD less log(draws)."""
    probs = _checked(probs)
    return bald(probs) - math.log(probs.shape[1])


def entropy_search(probs: Any, base: Any = None) -> Tensor:
    """E KL[posterior over the draws, base], which is BALD + KL[uniform, base].

    `base` (draws,) is uniform by default.
    """
    probs = _checked(probs)
    draws = probs.shape[1]
    base = probs.new_ones(draws) if base is None else real("base", base, probs.dtype)
    if base.shape != (draws,) or (base <= 0).any():
        raise InputError(f"base must hold a positive weight for each of the {draws} draws.")
    return bald(probs) - (base / base.mean()).log().mean()


def batch_bald(
    probs: Any, size: int, *, given: Sequence[int] = (), samples: int = 10_000, seed: int = 0
) -> Batch:
    """Greedily maximise H[y_1..y_b] - sum_i E H[y_i | draw] (Kirsch et al. 2019).

    The labels of the earlier picks are enumerated while they have at most `samples` combinations,
    and sampled after that. No batch can tell more than log(draws), so large ones need many draws.
    The items `given`, whose labels are awaited, count as earlier picks.
    """
    probs = _checked(probs).detach()
    items, draws, _ = probs.shape
    if whole_number("size", size) > (free := items - len(set(map(int, given)))):
        raise InputError(f"size is {size}, but the pool has only {free} items.")
    if whole_number("samples", samples) * draws > MAX_JOINT_VALUES:
        raise InputError(f"samples x draws must be at most {MAX_JOINT_VALUES:,}; use fewer.")
    labels = _awaited(probs, given, samples, seed)
    noise = _entropy(probs).mean(1)
    gains = _entropy(probs.mean(1)) - noise
    picks, scores, exact = list[int](), list[Tensor](), 0
    gains[list(map(int, given))] = -math.inf
    while len(picks) < size:
        if picks:
            labels.add(probs[picks[-1]])
        if picks or len(given):
            _refresh(gains, probs, noise, labels)
        picks.append(int(gains.argmax()))
        scores.append(labels.information + gains[picks[-1]].clamp_min(0))
        gains[picks[-1]] = -math.inf
        exact += labels.exact
    return Batch(torch.tensor(picks, device=probs.device), torch.stack(scores), exact)


class _Labels:
    """Combinations of the picked items' labels: the chance of each, and the posterior it leaves."""

    def __init__(self, probs: Tensor, samples: int, seed: int) -> None:
        draws, self.samples, self.exact = probs.shape[1], samples, True
        self.chances, self.posteriors = probs.new_ones(1), probs.new_full((1, draws), 1 / draws)
        self.rng = torch.Generator(probs.device).manual_seed(subseed(seed))

    def add(self, item: Tensor) -> None:
        """`item` is (draws, classes)."""
        predicted = self.posteriors @ item
        joint = (self.chances[:, None] * predicted).flatten()
        self.exact = self.exact and int(joint.count_nonzero()) <= self.samples
        if self.exact:
            kept = joint.nonzero()[:, 0]
            self.chances = joint[kept]
        else:  # Systematic sampling, with repeats merged.
            steps = torch.arange(self.samples, device=joint.device, dtype=torch.float64)
            steps += torch.rand((), generator=self.rng, device=joint.device)
            ends = joint.double().cumsum(0)
            drawn = torch.searchsorted(ends, steps * (ends[-1] / self.samples), right=True)
            kept, counts = drawn.clamp_max(len(ends) - 1).unique_consecutive(return_counts=True)
            self.chances = counts.to(joint.dtype) / self.samples
        classes = item.shape[1]
        posteriors = self.posteriors[kept // classes] * item.T[kept % classes]
        self.posteriors = posteriors / predicted.flatten()[kept, None]

    @property
    def information(self) -> Tensor:
        """What the labels tell about the draw."""
        return math.log(self.posteriors.shape[1]) - self.chances @ _entropy(self.posteriors)

    def block(self, probs: Tensor) -> int:
        """How many items to score at once."""
        return max(1, BLOCK // (probs.shape[2] * len(self.chances)))

    def entropy(self, probs: Tensor) -> Tensor:
        """H[label | the picked labels] for each item."""
        predicted = _floored(probs.mT) @ _floored(self.posteriors.to(probs)).T
        return -(predicted.log().mul_(predicted).sum(1) * self.chances.to(probs)).sum(1)


def _awaited(probs: Tensor, given: Sequence[int], samples: int, seed: int) -> _Labels:
    labels = _Labels(probs, samples, seed)
    for item in given:
        if whole_number("Each of given", item, least=0) >= len(probs):
            raise InputError(f"given has item {item}, but the pool has only {len(probs)}.")
        labels.add(probs[item])
    return labels


def _refresh(gains: Tensor, probs: Tensor, noise: Tensor, labels: _Labels) -> None:
    """Gains only fall as the batch grows, so skip items whose old gain is below the best new.

    Single precision, which is twice as quick, finds the few contenders that need the full one.
    """
    order, best, block = gains.argsort(descending=True), -math.inf, labels.block(probs)
    for items in order[: int(gains.isfinite().sum())].split(block):
        if gains[items[0]] < best - ROUNDING:
            break
        gains[items] = labels.entropy(probs[items].float()) - noise[items]
        best = max(best, float(gains[items].max()))
    if probs.dtype != torch.float32:
        for items in (gains > best - ROUNDING).nonzero()[:, 0].split(block):
            gains[items] = labels.entropy(probs[items]) - noise[items]


def _floored(probs: Tensor) -> Tensor:
    """Keeps 0 log 0 at 0, and products clear of the subnormal numbers that are slow to compute."""
    return probs.clamp_min(torch.finfo(probs.dtype).tiny ** 0.45)


def _entropy(probs: Tensor) -> Tensor:
    return -(probs * _floored(probs).log()).sum(-1)


def _checked(probs: Any) -> Tensor:
    probs = real("probs", probs)
    if probs.ndim != 3:
        raise InputError(f"probs must be (items, draws, classes), not {tuple(probs.shape)}.")
    if not probs.numel():
        raise InputError(f"probs has shape {tuple(probs.shape)}: the pool is empty.")
    tolerance = max(1e-3, 4 * torch.finfo(probs.dtype).eps)
    probs = probs.to(torch.promote_types(probs.dtype, torch.float32))
    if probs.min() < 0 or (probs.sum(2) - 1).abs().max() > tolerance:
        raise InputError(
            "probs must hold probabilities that sum to 1 over the last axis, the classes. If these "
            "are logits or log-probabilities, pass probs.softmax(-1)."
        )
    return probs
