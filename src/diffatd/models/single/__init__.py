"""Exact Bayesian search for one target (Koopman, 1946; Stone, 1975)."""

from diffatd.models.single.target import SingleTarget

__all__ = ["SingleTarget"]
