"""What docs/reference.md lists, read from the code: names, members, arguments and commands."""

import inspect
from functools import cache
from importlib import import_module
from pathlib import Path

import griffe
import typer

from diffatd.cli import application
from diffatd.policies.registry import POLICIES

ROOT = Path(__file__).parents[1]
MODULES = (
    "diffatd",
    "diffatd.policies",
    "diffatd.samples",
    "diffatd.gym",
    "diffatd.bluesky",
    "diffatd.boed",
)
# Users are given instances of any other class, so its constructor is not public.
BUILT_BY_USERS = {
    "Search",
    "Grid",
    "Sites",
    "Stage",
    "Motion",
    "Scores",
    "Model",
    "Experiment",
    "Labeller",
    "Maximiser",
}
BUILT_BY_USERS |= {"SearchEnv", "Optimizer", *(policy.__name__ for policy in POLICIES.values())}
# The package's own modules share these, so they have no underscore.
OF_SPACES = {"from_index", "distances", "spacing", "describe", "noun", "layer_noun", "has_ground"}
OF_SPACES |= {"key", "extent", "own_features", "check_on_earth"}
INTERNAL = {
    "Prior": {"scaling", "parts"},
    "Scene": {"place", "nodata", "bands", "values", "channels_moved_last"},
    "Grid": OF_SPACES | {"within", "sums"},
    "Sites": OF_SPACES
    | {"given_features", "pictures", "encoded", "details", "molecules", "ids", "positions"}
    | {"resized"},
    "Stage": {"pixel_at", "pixels", "position"},
    "Costs": {"axes", "lengths", "space"},
    "SearchState": {"problem"},
    "Model": {"dtype", "device"},
    "DesignPolicy": {"box", "centre", "design", "high", "layout", "low", "network", "propose"}
    | {"scale", "scatter", "size", "steps"},
}


def names():
    """Each as its module, name and object, and whether an earlier module gave it too."""
    seen = []
    for module in map(import_module, MODULES):
        for name in sorted(module.__all__, key=str.lower):
            value = getattr(module, name)
            if not inspect.ismodule(value):
                yield module.__name__, name, value, value in seen
                seen.append(value)


@cache
def _package():
    return griffe.load("diffatd", search_paths=[ROOT / "src"])


def members(cls):
    """griffe's record of each, which unlike `dir` has instance attributes and their docstrings."""
    described = _package()[f"{cls.__module__.removeprefix('diffatd.')}.{cls.__name__}"]
    hidden = INTERNAL.get(cls.__name__, ())
    return {
        name: member
        for name, member in described.all_members.items()
        if name not in hidden and (not name.startswith("_") or name in ("__getitem__", "__iter__"))
    }


def parameters(function):
    """None for a class that users do not build."""
    if inspect.isclass(function) and function.__name__ not in BUILT_BY_USERS:
        return None
    return [p for p in inspect.signature(function).parameters.values() if p.name != "self"]


def commands():
    group = typer.main.get_command(application([]))
    return {"": group} | dict(group.commands)
