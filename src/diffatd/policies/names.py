"""Policies by name."""

from collections.abc import Callable

from diffatd.errors import InputError, one_of
from diffatd.policies.auto import Auto
from diffatd.policies.base import Policy
from diffatd.policies.baselines import CentreOut, FloodFill, Random, Raster, SpaceFilling
from diffatd.policies.paper import DiffATD, Greedy, MaxEnt

POLICIES: dict[str, Callable[..., Policy]] = {
    "auto": Auto,
    "diffatd": DiffATD,
    "max-ent": MaxEnt,
    "greedy": Greedy,
    "flood-fill": FloodFill,
    "centre-out": CentreOut,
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
