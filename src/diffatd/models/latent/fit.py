"""The model as it was last fitted, with the results since then added one by one."""

from collections.abc import Sequence

import numpy as np

from diffatd.base.arrays import Floats, Ints, Mask
from diffatd.campaign.events import Measurement
from diffatd.models.known.features import Features
from diffatd.models.known.guides import Guides
from diffatd.models.latent.fitting import fit
from diffatd.models.latent.kernel import Points
from diffatd.models.latent.posterior import Posterior
from diffatd.models.results.likelihood import LEAST_GAIN, stand_ins
from diffatd.models.results.links import link_for
from diffatd.models.results.visits import Visits

MAX_POINTS = 768  # Beyond so many places, it keeps the best, the latest and a spread of the rest.


class Fit:
    def __init__(self, features: Features, guides: Guides, told: Sequence[Measurement]) -> None:
        self.features, self.guides, self.visits = features, guides, Visits(guides.problem, told)
        self.told, self.misses, index = self.visits.told, self.visits.misses, self.visits.places()
        self._link_to(outcomes := self.visits.outcomes(index), self.visits.unasked(index))
        self.visits.learn_scatter(self.link)
        kept = _kept(self.link.latent(outcomes), index)
        if self.misses and guides.problem.detection is None:
            self.misses.learn(index, self.link.level / 2)
        terms, results = self._past_terms(kept), self.visits.results(kept, self.link)
        self.kernel, sites = fit(features, kept, results, terms, guides.networked, guides.tuning)
        self.posterior = Posterior(self.kernel, self.points(kept), sites, terms)
        own = np.array([sites[0], 1 + 0 * sites[0]]) / (sites[1] + self.kernel.noise)
        # In order, and ending in one beyond all places, so that every search of them lands.
        self._places = np.append(kept[order := np.argsort(kept)], features.space.size)
        self._own = np.column_stack([own[:, order], np.zeros(2)])

    def points(self, index: Ints) -> Points:
        return self.kernel.points(*self.features.rows(index))

    def terms(self, index: Ints) -> Floats:
        return self.guides.terms(index, self.link)

    def stand_in(self, measurement: Measurement) -> tuple[Points, float, float, Floats]:
        """What `Posterior.add` needs, to take in one more."""
        self.visits.add(measurement)
        place, noise = np.array([measurement.cell.index]), self.kernel.noise
        point, terms = self.points(place), self._past_terms(place)
        mean, variance = (part.astype(float) for part in self.posterior.at(point, terms))
        centre, doubt = self.from_others(place, mean, variance)
        value, added, _ = stand_ins(self.visits.results(place, self.link), centre, doubt + noise)
        share = doubt / (doubt + added + noise)
        # A point can only narrow the posterior, so the mean is matched, and the variance if it can.
        gain = (1 - doubt * (1 - share) / variance).clip(LEAST_GAIN**2, 1 - 1e-9)
        value = mean + (centre + share * (value - centre) - mean) / gain
        noise = variance * (1 / gain - 1)
        if self._places[at := np.searchsorted(self._places, place)] != place:
            self._places = np.insert(self._places, at, place)
            self._own = np.insert(self._own, at, 0, axis=1)
        self._own[:, at] += np.array([value, [1]]) / noise
        return point, float(value[0]), float(noise[0]), terms[:, 0]

    def own(self, index: Ints) -> Floats:
        """(2, places): each stand-in's value over its noise, and one over its noise, or zeros."""
        at = np.searchsorted(self._places, index)
        return self._own[:, at] * (self._places[at] == index)

    def from_others(self, index: Ints, mean: Floats, variance: Floats) -> tuple[Floats, Floats]:
        """The latent value's mean and variance without a place's own visits."""
        pull, precision = self.own(index)
        shrink = 1 / (1 - variance * precision).clip(1e-3)
        return (mean - variance * pull) * shrink, variance * shrink

    def _link_to(self, outcomes: Floats, unasked: Mask) -> None:
        """Results that were not asked for may have been picked for being finds, as old sightings
        are. Then they say where target is, but neither how common nor how rich."""
        kind, tuning = self.visits.kind, self.guides.tuning
        self.link = link_for(kind, outcomes, tuning, self.told)
        finds = self.link.finds(outcomes) > 0
        self.picked = float((finds[unasked].sum() / (unasked.sum() + 0.25)) ** 8)
        """From 0 to 1, how far they look picked: it takes several, with hardly a blank."""
        if self.picked > 0.5 and finds[~unasked].any():
            self.link = link_for(kind, outcomes[~unasked], tuning, self.told)
        usual = self.link.interval(outcomes[unasked])[0].clip(0).sum() / max(unasked.sum(), 1)
        self._lift = max(usual - self.link.level - tuning.picked, 0)

    def _past_terms(self, index: Ints) -> Floats:
        terms = self.guides.terms(index, self.link, self.visits.firsts(index))
        picked = self.picked * self.visits.unasked(index)
        terms[0] += picked * self._lift
        terms[1] *= 1 - picked
        return terms


def _kept(latent: Floats, index: Ints) -> Ints:
    if len(index) <= MAX_POINTS:
        return index
    third, every = MAX_POINTS // 3, np.arange(len(index))
    best, spread = np.argsort(latent, kind="stable")[-third:], every[:: len(index) // third + 1]
    return index[np.unique(np.concatenate([best, spread, every[-third:]]))]
