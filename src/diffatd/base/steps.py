"""How far a training has come. It stands apart so that naming it needs no torch."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Progress:
    """What a `progress` callback is told after each step."""

    step: int
    done: float
    """Share of the limit used, from 0 to 1."""
    loss: float
    validation_loss: float | None
