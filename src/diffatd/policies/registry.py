"""Policies by name."""

from collections.abc import Callable
from typing import Any

import numpy as np

from diffatd.base.checks import one_of
from diffatd.base.errors import InputError
from diffatd.policies.acquisition import RULES
from diffatd.policies.auto import Auto
from diffatd.policies.bandits import BanditUCB, EpsilonGreedy
from diffatd.policies.base import Policy
from diffatd.policies.baselines import CentreOut, FloodFill, Random, Raster, SpaceFilling
from diffatd.policies.paper import DiffATD, Greedy, MaxEnt

POLICIES: dict[str, Callable[..., Policy]] = {
    "auto": Auto,
    "diffatd": DiffATD,
    "max-ent": MaxEnt,
    "greedy": Greedy,
    **RULES,
    "flood-fill": FloodFill,
    "centre-out": CentreOut,
    "bandit-ucb": BanditUCB,
    "epsilon-greedy": EpsilonGreedy,
    "raster": Raster,
    "space-filling": SpaceFilling,
    "random": Random,
}


def policy_from(policy: str | Policy) -> Policy:
    if isinstance(policy, str):
        return POLICIES[one_of("policy", policy, POLICIES)]()
    if isinstance(policy, type) or not callable(getattr(policy, "score", None)):
        raise InputError(
            f"policy must be a name, or an object with a `score` method, not {policy!r}."
        )
    return policy


def goes_in_rounds(policy: Policy) -> bool:
    """Whether it is one of ours that knows nothing of missed detections, and so would never leave
    its favourite place."""
    return type(policy) in POLICIES.values() and not isinstance(policy, Auto)


def check_takes_several(policy: Policy) -> None:
    """The others of ours learn from one number."""
    if type(policy) in POLICIES.values() and not isinstance(
        policy, Auto | Random | Raster | SpaceFilling
    ):
        raise InputError(
            f"The policy {describe(policy)['name']} learns from one outcome, and this search names "
            "its outcomes; use auto."
        )


def describe(policy: Policy) -> dict[str, Any]:
    """Name and options, as JSON. A policy of the user's own is only named, for messages."""
    for name, build in POLICIES.items():
        if type(policy) is build:
            options = {key: np.asarray(value).item() for key, value in vars(policy).items()}
            return {"name": name, "options": options}
    return {"name": type(policy).__name__, "own": True}


def stored_policy(described: dict[str, Any]) -> Policy:
    name = described["name"]
    if described.get("own") or name not in POLICIES:
        raise InputError(
            f"This search was made with the policy {name}, which is not built in; give it again "
            "with Search.open(path, policy=...)."
        )
    return POLICIES[name](**described["options"])
