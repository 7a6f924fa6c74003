"""How much target is left, from joint draws of a Gaussian process."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.special import expit, ndtr

from diffatd.base.arrays import EVERYWHERE, Floats, Ints, Mask
from diffatd.campaign.scales import LOG_RATE, CountScale, ThresholdScale, ValueScale
from diffatd.models.detectability import CHANCES
from diffatd.models.forecaster import Forecaster
from diffatd.models.hint import hint_level
from diffatd.models.occupancy import Occupancy, after_blanks
from diffatd.models.process import Process
from diffatd.models.recalibration import recalibrated
from diffatd.models.totals import DRAWS, Total, total_of
from diffatd.models.tuning import TUNING, ProcessTuning

SAMPLE = 400  # Places that stand for all in a draw.
MOST_LOG_RATE = 10


class Remainder(NamedTuple):
    expected: Floats
    sd: Floats
    """Of each place's outcome, flat and in the user's units."""
    total: Total
    """Of the target in the places that are still in doubt."""


def remainder(forecaster: Forecaster, doubtful: Mask) -> Remainder:
    """By whichever model suits the outcomes."""
    problem, scaler, tuning = forecaster.problem, forecaster.scaler, forecaster.tuning
    if isinstance(scaler.scale, ValueScale):
        return _of_values(forecaster, scaler.scale, doubtful)
    pictured = problem.prior or any(told.content is not None for told in scaler.measurements)
    if isinstance(scaler.scale, CountScale) and not (pictured and forecaster.models.stack.tested):
        return _of_counts(_census(forecaster, tuning.census_of_counts), scaler.scale, doubtful)
    if forecaster.models.stack.tested:
        return Remainder(*recalibrated(forecaster, doubtful))
    if set(scaler.outcomes) <= {0, 1}:
        return _of_chances(_census(forecaster, tuning.seen_at_sites), 0, doubtful)
    return _of_shares(forecaster, doubtful)


def unseen(model: Occupancy, doubtful: Mask) -> Remainder:
    """When visits can miss. The expected outcome is then the chance that a place holds target."""
    (presence,), rng = model.presence(0), np.random.default_rng(0)
    sd, learnt = model.posterior.noise**0.5, model.learnt

    def given(hidden: Floats, index: Ints) -> tuple[Floats, Floats]:
        missed = model.visits.missed[index]
        if learnt:  # The harder it is to see, the commoner it must be.
            which = rng.choice(len(CHANCES), (DRAWS, 1), p=learnt.weights)
            missed = missed * (1 - CHANCES[which]) ** model.visits.blanks[index]
            hidden = hidden + learnt.shifts[which] * np.sqrt(hidden.var(0).mean() + sd**2)
        chance = after_blanks(ndtr(hidden / sd), missed)
        return chance, chance * (1 - chance)

    total = _total(model, presence, doubtful, given, 1)
    return Remainder(presence, np.sqrt(presence * (1 - presence)), total)


def _census(forecaster: Forecaster, tuning: ProcessTuning) -> Process:
    """A process of its own. The policy's is hopeful of what it has not seen, to make it explore."""
    offset = hint_level(forecaster.problem, forecaster.tuning)
    process = Process(forecaster.places, forecaster.scaler.scale, tuning, offset)
    process.fit_to(forecaster.scaler.since(0))
    return process


def _of_counts(process: Process, scale: CountScale, doubtful: Mask) -> Remainder:
    unit, noise = scale.unit or scale.background or 1, process.posterior.noise

    def moments(hidden: Floats, variance: Floats | float) -> tuple[Floats, Floats]:
        """Of a Poisson count with a log-normal rate."""
        spread = np.minimum(LOG_RATE**2 * variance, MOST_LOG_RATE)
        rate = np.exp(np.minimum(LOG_RATE * hidden.astype(float) + spread / 2, MOST_LOG_RATE))
        return scale.background + unit * rate, unit**2 * (rate + rate**2 * np.expm1(spread))

    mean, doubt = process.hidden(EVERYWHERE)
    expected, variance = moments(mean, doubt**2 + noise)
    total = _total(
        process, expected, doubtful, lambda hidden, _: moments(hidden, noise), unit, counts=True
    )
    # The mean of log-normal draws is led by the few wildest, so the estimate leaves them out.
    if mean_total := float(expected[doubtful].sum()):
        expected *= total.estimate / mean_total
    return Remainder(expected, np.sqrt(variance), total)


def _of_chances(process: Process, bar: float, doubtful: Mask) -> Remainder:
    """That the hidden value, with its noise, is above `bar`."""

    def moments(hidden: Floats, variance: Floats | float) -> tuple[Floats, Floats]:
        chance = ndtr((hidden - bar) / np.sqrt(variance + process.posterior.noise))
        return chance, chance * (1 - chance)

    mean, doubt = process.hidden(EVERYWHERE)
    expected, variance = moments(mean, doubt**2)
    total = _total(process, expected, doubtful, lambda hidden, _: moments(hidden, 0), 1)
    return Remainder(expected, np.sqrt(variance), total)


def _of_values(forecaster: Forecaster, scale: ValueScale, doubtful: Mask) -> Remainder:
    """With no threshold, the target is what beats the best value so far."""
    process = forecaster.models.process
    assert process is not None
    best = float(scale.to_hidden(np.array(forecaster.scaler.outcomes)).max(initial=0))
    total = _of_chances(process, scale.bar if isinstance(scale, ThresholdScale) else best, doubtful)
    expected, sd = forecaster.outcome()
    return Remainder(expected.ravel(), sd.ravel(), total.total)


def _of_shares(forecaster: Forecaster, doubtful: Mask) -> Remainder:
    process, (expected, sd) = forecaster.models.process, forecaster.outcome()
    assert process is not None
    noise = process.posterior.noise

    def given(hidden: Floats, index: Ints) -> tuple[Floats, Floats]:
        share = expit(process.scale.logit(hidden, np.full_like(hidden, noise**0.5)))
        return share, np.minimum(share * (1 - share), noise)

    total = _total(process, expected.ravel(), doubtful, given, 1)
    return Remainder(expected.ravel(), sd.ravel(), total)


def _total(
    process: Process,
    expected: Floats,
    doubtful: Mask,
    given: Callable[[Floats, Ints], tuple[Floats, Floats]],
    unit: float,
    counts: bool = False,
) -> Total:
    """`given` has the mean and variance of some places' target, for draws of hidden values."""
    places, rng = np.flatnonzero(doubtful), np.random.default_rng(0)
    if not (whole := float(expected[places].sum(dtype=np.float64))):
        return Total(0, 0, 0)
    # The places that hold the most are taken for sure, and the others by an even comb.
    sizes = np.minimum(SAMPLE * (0.7 * expected[places] / whole + 0.3 / len(places)), 1)
    sizes = np.minimum(sizes * (SAMPLE / sizes.sum()), 1) if len(places) > SAMPLE else 1 + 0 * sizes
    taken = np.diff(np.floor(np.cumsum(sizes, dtype=np.float64) + 0.5), prepend=0) > 0
    index, weights = places[taken], 1 / sizes[taken]
    weights *= whole / (expected[index] @ weights)
    means, variances = given(process.draws(index, DRAWS, rng), index)
    sums = means @ weights
    if counts:
        return total_of(
            float(np.sort(sums)[DRAWS // 50 : -DRAWS // 50].mean()),
            sums,
            variances @ weights,
            unit,
            TUNING.widening_of_counts,
        )
    return total_of(whole, sums, variances @ weights, unit, TUNING.widening)
