"""Guides: maps that forecast the outcome, each with a weight that the results then correct.

The hint, earlier searches and the forecasts from pixels all enter the model in this way.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import Generic, Protocol, TypeVar, runtime_checkable

import numpy as np
from scipy.special import expit, ndtri

from diffatd.base.arrays import Floats, Ints
from diffatd.base.packing import Arrays, nest, unnest
from diffatd.campaign.events import Measurement
from diffatd.models.known.colour import Colour
from diffatd.models.known.network import Network
from diffatd.models.priors.predictor import general_weights
from diffatd.models.problem import EXACT_CELLS, Problem
from diffatd.models.results.links import Link, link_for
from diffatd.models.tuning import Tuning
from diffatd.space.grid import Grid

S = TypeVar("S")
RELINK = 64  # Measurements between two links for the learners, once there are as many.


class Learner(Protocol):
    """A guide that learns from the measurements, whose outcomes it is given as finds."""

    def update(self, measurement: Measurement) -> None: ...

    def logit(self, index: Ints) -> Floats:
        """Of the expected outcome."""

    def past(self, number: int) -> float:
        """What it said of a measurement's place just before it. Only that is a fair test."""


@runtime_checkable
class Saving(Protocol):
    """A slow learner, which keeps what it needs to start again quickly."""

    def save(self) -> Arrays: ...

    def load(self, arrays: Arrays) -> None: ...


class Guide(Generic[S]):
    def __init__(self, name: str, weight: float, sd: float, source: S) -> None:
        """With its weight's mean and standard deviation before any result."""
        self.name, self.weight, self.sd, self.source = name, weight, sd, source


class Guides:
    def __init__(self, problem: Problem, particles: int, tuning: Tuning) -> None:
        self.problem, self.tuning, self._outcomes = problem, tuning, list[float]()
        self.maps, self.learners = _maps(problem, tuning), _learners(problem, particles, tuning)
        self.networked = bool(self.learners) and problem.outcome.name == "share"
        """Whether a U-Net forecasts the very kind of outcome that it was trained on."""
        self._all: list[Guide[Floats] | Guide[Learner]] = [*self.maps, *self.learners]
        self._weights = np.array([one.weight for one in self._all], np.float32)
        self._sds = np.array([one.sd for one in self._all], np.float32)

    def update(self, measurement: Measurement) -> None:
        if not self.learners:
            return
        self._outcomes.append(measurement.outcome)
        if (count := len(self._outcomes)) < RELINK or count % RELINK == 0:
            self._link = link_for(self.problem.outcome, np.array(self._outcomes), self.tuning)
        find = float(self._link.finds(np.array(measurement.outcome)))
        for guide in self.learners:
            guide.source.update(replace(measurement, outcome=find))

    def terms(self, index: Ints, link: Link, numbers: Sequence[int] | None = None) -> Floats:
        """(2 + guides, places): the latent mean before any result, and then what one standard
        deviation of the level, and of each guide's weight, adds to it.

        `numbers` are of the measurements there, if the guides are wanted as they were before those.
        """
        terms = np.empty((2 + len(self._all), len(index)), np.float32)
        said = terms[2:]
        for row, fixed in zip(said, self.maps, strict=False):
            row[:] = fixed.source[index]
        for row, guide in zip(said[len(self.maps) :], self.learners, strict=True):
            learner = guide.source
            row[:] = learner.logit(index) if numbers is None else [*map(learner.past, numbers)]
            row[:] = link.of_probit(ndtri(expit(row.clip(-12, 12)))) - link.level
        terms[0], terms[1] = link.level + self._weights @ said, self.tuning.level_sd
        said *= self._sds[:, None]
        return terms

    def map_terms(self, moved: Floats) -> Floats | int:
        """What the maps add to the mean at every place, for `Posterior.weights`."""
        pairs = zip(self.maps, moved[1:].tolist(), strict=False)
        return sum((one.weight + shift * one.sd) * one.source for one, shift in pairs)

    def leads(self, index: Ints) -> Floats | float:
        """The further target that each unit of target found at a place would lead to."""
        nets = [one.source for one in self.learners if isinstance(one.source, Network)]
        return sum(net.leads(index) for net in nets) / max(len(nets), 1)

    def weights(self, moved: Floats) -> dict[str, float]:
        """From `Posterior.weights`. A guide starts at 1."""
        pairs = zip(self._all, moved[1:].tolist(), strict=True)
        return {one.name: 1 + shift * one.sd / one.weight for one, shift in pairs}

    def save(self) -> Arrays:
        arrays: Arrays = {}
        for guide in self.learners:
            if isinstance(guide.source, Saving):
                arrays |= nest(guide.name, guide.source.save())
        return arrays

    def load(self, arrays: Arrays) -> None:
        for guide in self.learners:
            if isinstance(guide.source, Saving) and (saved := unnest(guide.name, arrays)):
                guide.source.load(saved)


def _maps(problem: Problem, tuning: Tuning) -> list[Guide[Floats]]:
    maps = []
    if problem.hint is not None and problem.hinted:
        ratio = np.nan_to_num(problem.hint / np.nanmean(problem.hint), nan=1).ravel()
        maps.append(("hint", tuning.hint_weight, 1, np.log(ratio + tuning.hint_floor)))
    for name, layer in problem.earlier.items():
        values = layer.values()
        maps.append(
            (name, tuning.earlier_weight, len(problem.earlier), values / (values.std() or 1))
        )
    return [
        Guide(name, weight / share, tuning.map_sd / share, _tamed(values - values.mean()))
        for name, weight, share, values in maps
    ]


def _tamed(values: Floats) -> Floats:
    """So that no map alone can make a place sure."""
    return (3 * np.arcsinh(values / 3)).astype(np.float32)


def _learners(problem: Problem, particles: int, tuning: Tuning) -> list[Guide[Learner]]:
    grid, prior = problem.space, problem.prior
    # The networks were trained on shares. With other outcomes they add only what a prior knows.
    wanted = tuning.network_weight and (prior or problem.outcome.name == "share")
    if not (wanted and isinstance(grid, Grid)):
        return []
    parts = prior.parts if prior else {}
    sources: dict[str, tuple[float, Learner]] = {
        "general": (1, Network(grid, general_weights(), tuning))
    }
    if "predictor" in parts:
        sources["adapted"] = 1, Network(grid, parts["predictor"].arrays, tuning)
    if prior and {"spectrum", "components"} & parts.keys() and grid.size <= EXACT_CELLS:
        aligned = prior.shape == grid.shape and "components" in parts
        share = tuning.aligned_colour if aligned else tuning.loose_colour
        sources["gaussian"] = share, Colour(prior, grid)
    if particles:
        from diffatd.models.diffusion.model import DiffusionModel  # The only one that needs torch.

        sources["particles"] = tuning.particles, DiffusionModel(problem, particles)
    alone = problem.outcome.name == "share" and not problem.all_layers()
    total = tuning.network_weight * (1 if alone else tuning.beside_layers)
    total /= sum(share for share, _ in sources.values())
    return [
        Guide(name, total * share, tuning.network_sd, source)
        for name, (share, source) in sources.items()
    ]
