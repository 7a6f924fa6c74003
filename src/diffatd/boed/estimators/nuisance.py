"""Bounds on the information about phi alone, E log p(y | phi) / p(y), where both are integrals.

An average that includes the outcome's own draw is too high, in the logarithm's expectation, and one
that leaves it out is too low. So an upper bound has it above the line, and a lower one below.
"""

import math
from typing import NamedTuple

import torch
from torch import Tensor
from torch.distributions import Distribution

from diffatd.base.errors import InputError
from diffatd.boed.estimate import Mean, mean_of
from diffatd.boed.estimators import even, variational
from diffatd.boed.estimators.interest import Split
from diffatd.boed.estimators.log_likelihoods import grouped_table, log_sum_, log_total, table
from diffatd.boed.guides.base import Guide
from diffatd.boed.guides.fit import GuideLike, fit_guide, new_guide
from diffatd.boed.model.checks import draw_size
from diffatd.boed.model.distributions import log_prob, support_of
from diffatd.boed.model.model import Model, no_nan
from diffatd.boed.tensors import BLOCK, rows, seeded, sizes

SETS = 8  # Of even draws. The standard error is from the spread between them.
SHARED = 16  # Outcomes that share a phi, and so its draws of the nuisance.
FEWER = 8  # `inner` over the draws of the nuisance for each phi.


class Bounded(NamedTuple):
    means: list[Mean]
    slack: list[float]
    """A generous guess at how far from the truth each is, for want of inner draws."""


def nested(
    model: Model, split: Split, designs: Tensor, samples: int, inner: int, lower: bool
) -> Bounded:
    """With inner draws from the prior, which all the designs share."""
    count = max(SHARED, even.power_of_two(inner / FEWER))
    size = draw_size(model, designs[0])
    groups = even.power_of_two(min(samples / (SETS * SHARED), 4 * BLOCK / (count * size)))
    sets = max(SETS, round(samples / (groups * SHARED)))
    blocks = []
    for some in sizes(sets, BLOCK // (groups * count * size)):
        own, theta = grouped(split, some, groups, count, fresh=lower)
        # Draws that are spread evenly could not be exchanged with an outcome's own.
        others = model.draw(inner) if lower else _even(split, 1, even.power_of_two(inner))
        noise, figures = int(torch.randint(2**31, ())), []
        for design in designs:
            with seeded(noise):
                outcome, y = even_outcomes(model, own, design, some)
            fit = no_nan(log_prob(outcome, y))
            fits = grouped_table(model.outcome(theta.flatten(0, 1), design), y, len(theta))
            given, overall = no_nan(log_sum_(fits)).flatten(), torch.full_like(fit, -math.inf)
            for part in others.split(max(1, min(BLOCK // size, 4096))):
                overall = overall.logaddexp(log_total(model.outcome(part, design), y))
            terms, slack = nested_terms(fit, given, count, overall, len(others), lower)
            figures.append(torch.stack([terms, slack]).view(2, some, -1).mean(2))
        blocks.append(torch.stack(figures, 1))
    terms, slack = torch.cat(blocks, 2)
    return Bounded([mean_of([each]) for each in terms], slack.mean(1).tolist())


def nested_terms(
    own: Tensor, given: Tensor, count: int, overall: Tensor, inner: int, lower: bool
) -> tuple[Tensor, Tensor]:
    """`given` and `overall` are the logs of sums of `count` and `inner` likelihoods.

    The slack is the share of each sum that is, or would be, the outcome's own likelihood.
    """
    contrasted, overall = overall.logaddexp(own), overall - math.log(inner)
    slack = (own - (given.logaddexp(own) if lower else given)).exp() + (own - contrasted).exp()
    if not lower:
        return given - math.log(count) - overall, slack
    # A share of p(y) keeps an outcome that no draw fits from costing without limit.
    terms = given.logaddexp(overall) - contrasted + math.log((inner + 1) / (count + 1))
    return terms.where(terms != -math.inf, -math.log(count + 1)), slack


def grouped(
    split: Split, sets: int, groups: int, count: int, fresh: bool = False
) -> tuple[Tensor, Tensor]:
    """Draws to make outcomes from, `SHARED` for each phi, and (sets x groups, count, ...) others.

    Unless those are `fresh`, a group's own draws are the first of its others.
    """
    phi = _even(split, sets, groups).unflatten(0, (sets, groups))
    # In their order, phi's points would be tied to those of the nuisance.
    phi = phi[:, torch.randperm(groups)].flatten(0, 1)
    # Each group's points start at its own stretch of one net, so the own draws are even as a whole.
    starts = even.shifted(sets, groups * SHARED, split.size)[:, ::SHARED, None]
    points = starts ^ even.net(count, split.size)
    theta = split.redrawn(phi, points[:, :, :SHARED] if fresh else points)
    own = theta[:, :SHARED].flatten(0, 1)
    if fresh:
        points = even.shifted(sets * groups, count, split.size).unflatten(0, (sets, groups))
        theta = split.redrawn(phi, points)
    return own, theta


def climbed_terms(
    model: Model, split: Split, design: Tensor, samples: int, inner: int
) -> tuple[Tensor, Distribution, Tensor]:
    """Terms with gradients, and the outcomes' distribution and values.

    Both averages have the outcome's own draw, and as many others. So their biases mostly cancel,
    and no one outcome can swamp the gradient.
    """
    count = max(SHARED, even.power_of_two(inner))
    own, theta = grouped(split, 1, even.power_of_two(max(2, samples / SHARED)), count)
    outcome, y = even_outcomes(model, own, design, 1)
    given = grouped_table(model.outcome(theta.flatten(0, 1), design), y, len(theta))
    others = torch.cat(
        [part.logsumexp(1) for part in table(model.outcome(model.draw(count - 1), design), y)]
    )
    return given.logsumexp(2).flatten() - others.logaddexp(log_prob(outcome, y)), outcome, y


def even_outcomes(
    model: Model, theta: Tensor, design: Tensor, sets: int
) -> tuple[Distribution, Tensor]:
    """Their noise takes the dimensions of the net that follow theta's."""
    outcome = model.outcome(theta, design)
    points = even.shifted(sets, len(theta) // sets, outcome.event_shape.numel(), theta[0].numel())
    return outcome, even.outcomes_at_levels(
        outcome, even.uniform(points, theta.device).flatten(0, 1)
    )


def weighted(
    model: Model,
    split: Split,
    designs: Tensor,
    samples: int,
    inner: int,
    guide: GuideLike,
    steps: int,
    lower: bool,
) -> Bounded:
    """With inner draws from q(theta | y) and q(nuisance | phi, y), weighted by importance."""
    if callable(guide):
        raise InputError(
            "With interest, 'vnmc' and 'ace' fit two guides, so guide must be 'auto', 'gaussian' "
            "or 'flow'. A guide of your own works with 'posterior'."
        )

    def run(design: Tensor) -> tuple[Mean, float]:
        theta, y = variational.examples(model, design, samples)
        whole = fit_guide(
            new_guide(guide, theta, y, support_of(model.prior), design), theta, y, steps
        )
        rest, given = rows(theta)[:, split.rest], _both(split, theta, y)
        part = new_guide(guide, rest, given, split.support_at(split.rest), design)
        held = _Held(fit_guide(part, rest, given, steps), split)
        most = min(variational.NETWORK_ROWS, BLOCK // draw_size(model, design))
        count = even.power_of_two(min(samples / SETS, most))
        figures = []
        for sets in sizes(max(SETS, round(samples / count)), most // count):
            theta = _even(split, sets, count)
            y = even_outcomes(model, theta, design, sets)[1]
            above = variational.evidence(
                model, design, held, theta, y, _both(split, theta, y), inner
            )
            below = variational.evidence(model, design, whole, theta, y, y, inner)
            alone = split.log_density(model, theta)
            low, high = (
                above.fresh - alone - below.contrasted,
                above.contrasted - alone - below.fresh,
            )
            terms = torch.stack([low if lower else high, high - low])
            figures.append(terms.view(2, sets, -1).mean(2))
        terms, gap = torch.cat(figures, 1)
        return mean_of([terms]), float(gap.mean())

    seed, results = int(torch.randint(2**31, ())), []
    for design in designs:
        with seeded(seed):
            results.append(run(design))
    return Bounded([mean for mean, _ in results], [gap for _, gap in results])


class _Held(Guide):
    """A guide for the nuisance, as one for theta. `given` starts with phi, which it keeps."""

    def __init__(self, guide: Guide, split: Split) -> None:
        super().__init__()
        self.guide, self.split = guide, split

    def log_prob(self, values: Tensor, given: Tensor) -> Tensor:
        return self.guide.log_prob(rows(values)[:, self.split.rest], given)

    def sample(self, given: Tensor) -> tuple[Tensor, Tensor]:
        nuisance, density = self.guide.sample(given)
        return self.split.joined(given[:, : len(self.split.kept)].to(nuisance), nuisance), density


def _both(split: Split, theta: Tensor, y: Tensor) -> Tensor:
    return torch.cat([split.of(theta), rows(y)], 1)


def _even(split: Split, sets: int, count: int) -> Tensor:
    return split.drawn(even.shifted(sets, count, split.size))
