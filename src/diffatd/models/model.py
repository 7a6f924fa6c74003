"""What a model is. It sees measurements, with outcomes from 0 to 1, and never the search."""

from dataclasses import dataclass
from typing import Protocol, runtime_checkable

from diffatd.base.arrays import Floats, Index, Ints
from diffatd.base.packing import Arrays
from diffatd.models.scaling import Scaled

EXACT_CELLS = 4096  # On a larger grid, models look only near each cell.


@dataclass(frozen=True, eq=False)
class Forecast:
    """Of some places."""

    logit: Floats
    """Of the expected outcome."""
    detail: Floats | None = None
    """(3, places), from a model that can say more: the logits that `Predictor` defines."""
    detail_weight: float = 1
    """How far the models that gave `detail` are trusted."""
    lift: Floats | None = None
    """From a model that knows its own doubt: what the logit gains if that turns out well."""


class Model(Protocol):
    """Its forecasts depend only on the measurements and their order, and not on when it is read."""

    def update(self, measurement: Scaled) -> Ints | None:
        """Returns the places whose forecast may have changed. None is all of them."""

    def predict(self, index: Index) -> Forecast: ...


@runtime_checkable
class Saving(Protocol):
    """A slow model or belief. After `load` it is still updated with every measurement from the
    first, and skips the work that the arrays already hold."""

    def save(self) -> Arrays: ...

    def load(self, arrays: Arrays) -> None: ...


def due(n_measurements: int, size: int) -> bool:
    """Whether to make a change that touches every place. A large search does so rarely."""
    return (
        size <= EXACT_CELLS
        or n_measurements % min(1 << (n_measurements // 8).bit_length(), 128) == 0
    )
