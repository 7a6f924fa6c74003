"""Several models as one, each weighed by how well it has predicted this search."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
from scipy.special import expit

from diffatd.base.arrays import Floats, Index, Ints
from diffatd.base.packing import Arrays, nest, unnest
from diffatd.models.model import Forecast, Model, Saving, due
from diffatd.models.scaling import Scaled
from diffatd.models.weights import HintedWeights, StackWeights


class Stack:
    """Its logit is a weighted sum of the models' logits, plus a level."""

    def __init__(
        self, size: int, models: Sequence[tuple[str, Model]], learner: StackWeights | HintedWeights
    ) -> None:
        """`learner` has a weight for each model, and then the level. Names may repeat."""
        self.size, self.learner, self.tuning = size, learner, learner.tuning
        self.names, self.models = [name for name, _ in models], [model for _, model in models]
        self.n_measurements = 0
        self.past_logits: list[Floats] = []
        """What the models said before each measurement that tested them."""
        self.missed = 0.0
        """The sum of what it had expected of the tests since the last hit."""
        self.found = 0.0
        self._tested_outcomes: list[float] = []
        self._weights = learner.weights.astype(np.float32)

    @property
    def weights(self) -> dict[str, float]:
        totals = Counter[str]()
        for name, weight in zip(self.names, self._weights.tolist(), strict=False):
            totals[name] += weight
        return dict(totals)

    @property
    def tested(self) -> bool:
        """Whether its forecasts are set against the outcomes. One model alone needs no weight."""
        return len(self.models) > 1

    def record(self) -> tuple[Floats, Floats]:
        """Its logit at each test, by the present weights, and the outcome."""
        said = np.reshape(self.past_logits, (-1, len(self._weights)))
        return said[: len(self._tested_outcomes)] @ self._weights, np.array(self._tested_outcomes)

    def update(self, measurement: Scaled) -> Ints | None:
        if self.tested and self.n_measurements % self._stride() == 0:
            self._test(measurement)
        changed = [model.update(measurement) for model in self.models]
        self.n_measurements += 1
        self.found += measurement.outcome
        if self.tested and due(self.n_measurements, self.size):
            self._weights = self.learner.weights.astype(np.float32)
            return None
        places = [index for index in changed if index is not None]
        return np.concatenate(places) if len(places) == len(changed) else None

    def predict(self, index: Index) -> Forecast:
        forecasts = [model.predict(index) for model in self.models]
        logit = _weighted(self._weights[:-1], [one.logit for one in forecasts]) + self._weights[-1]
        lifts = {n: one.lift for n, one in enumerate(forecasts) if one.lift is not None}
        lift = _weighted(self._weights[list(lifts)], list(lifts.values())) if lifts else None
        details = {n: one.detail for n, one in enumerate(forecasts) if one.detail is not None}
        if not details:
            return Forecast(logit, lift=lift)
        trust = self._weights[list(details)] + self.tuning.least_detail_weight
        detail = _weighted(trust / trust.sum(), list(details.values()))
        return Forecast(logit, detail, float(trust.sum()), lift)

    def save(self) -> Arrays:
        arrays = {"past_logits": np.array(self.past_logits)}
        for number, model in enumerate(self.models):
            if isinstance(model, Saving):
                arrays |= nest(str(number), model.save())
        return arrays

    def load(self, arrays: Arrays) -> None:
        self.past_logits = list(arrays["past_logits"])
        for number, model in enumerate(self.models):
            if isinstance(model, Saving):
                model.load(unnest(str(number), arrays))

    def _stride(self) -> int:
        """Between tests. Once the weights have settled, fewer will do."""
        count, tuning = self.n_measurements, self.tuning
        if count < tuning.long_search:
            return 1 if count < tuning.settled else tuning.settled_stride
        return 2 ** (count.bit_length() - 1) // tuning.tests_a_doubling

    def _test(self, measurement: Scaled) -> None:
        if len(self._tested_outcomes) == len(self.past_logits):
            place = np.array([measurement.cell.index])
            said = [model.predict(place).logit[0] for model in self.models]
            self.past_logits.append(np.array([*said, 1], np.float32))
        logits = self.past_logits[len(self._tested_outcomes)]
        missed = self.missed + float(expit(logits @ self.learner.weights))
        self.missed = 0.0 if measurement.outcome else missed
        self.learner.update(logits, measurement.outcome)
        self._tested_outcomes.append(measurement.outcome)


def _weighted(weights: Floats, terms: Sequence[Floats]) -> Floats:
    """Term by term, so that a place's rounding does not depend on which others are asked for."""
    total = weights[0] * terms[0]
    for weight, term in zip(weights[1:], terms[1:], strict=True):
        total += weight * term
    return total
