"""Policies score cells. Each is a small record of options; what it learns lives in a belief."""

from diffatd.policies.acquisition import BALD, EI, PI, UCB, BatchBALD, Entropy, MeanSTD, Thompson
from diffatd.policies.auto import Auto
from diffatd.policies.bandits import BanditUCB, EpsilonGreedy
from diffatd.policies.base import Policy, Scores
from diffatd.policies.baselines import CentreOut, FloodFill, Random, Raster, SpaceFilling
from diffatd.policies.paper import DiffATD, Greedy, MaxEnt

__all__ = [
    "BALD",
    "EI",
    "PI",
    "UCB",
    "Auto",
    "BanditUCB",
    "BatchBALD",
    "CentreOut",
    "DiffATD",
    "Entropy",
    "EpsilonGreedy",
    "FloodFill",
    "Greedy",
    "MaxEnt",
    "MeanSTD",
    "Policy",
    "Random",
    "Raster",
    "Scores",
    "SpaceFilling",
    "Thompson",
]
