"""What return visits to sightings show of an unknown detection, whatever any model believes."""

import numpy as np

from diffatd.campaign.ledger import Ledger

CHANCES = (np.arange(1000) + 0.5) / 1000


def _log_likelihoods(ledger: Ledger) -> np.ndarray:
    """For each of `CHANCES`. After a place's first sighting, every blank there is a miss."""
    fit = np.zeros(len(CHANCES))
    for visits in ledger.visits.values():
        first = next((number for number, told in enumerate(visits) if told.outcome), len(visits))
        for told in (told for told in visits[first + 1 :] if told.detection is None):
            missed = (told.effort or 1) * np.log1p(-CHANCES)
            fit += np.log(-np.expm1(missed)) if told.outcome else missed
    return fit


def least_detection(ledger: Ledger, risk: float) -> float:
    """The truth is lower with a chance of at most `risk`, however often this is read.

    A chance is ruled out once the higher ones, on average, explain the returns 1 / risk times
    better (Robbins, 1970).
    """
    likelihoods = np.exp((fit := _log_likelihoods(ledger)) - fit.max())
    higher = np.cumsum(likelihoods[::-1])[::-1] / np.arange(len(CHANCES), 0, -1)
    first = int(np.argmax(likelihoods > risk * higher))
    return float(CHANCES[max(first - 1, 0)]) if first else 1e-9


def likeliest_detection(ledger: Ledger) -> float:
    """Its mean, from an even prior."""
    return float(np.average(CHANCES, weights=np.exp((fit := _log_likelihoods(ledger)) - fit.max())))
