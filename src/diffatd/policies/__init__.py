"""Policies score cells. Each is a small record of options; what it learns lives in a belief."""

from diffatd.policies.auto import Auto
from diffatd.policies.base import Policy, Scores
from diffatd.policies.baselines import CentreOut, FloodFill, Random, Raster, SpaceFilling
from diffatd.policies.paper import DiffATD, Greedy, MaxEnt

__all__ = [
    "Auto",
    "CentreOut",
    "DiffATD",
    "FloodFill",
    "Greedy",
    "MaxEnt",
    "Policy",
    "Random",
    "Raster",
    "Scores",
    "SpaceFilling",
]
