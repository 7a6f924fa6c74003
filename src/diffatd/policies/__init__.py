"""Policies score cells. Each is a small record of options; what it learns lives in a belief."""

from diffatd.policies.base import Policy, Scores
from diffatd.policies.baselines import FloodFill, Random
from diffatd.policies.paper import DiffATD, Greedy, MaxEnt

__all__ = ["DiffATD", "FloodFill", "Greedy", "MaxEnt", "Policy", "Random", "Scores"]
