"""The public surface, read from the code: names, members, arguments, commands, flags and routes.

python scripts/surface.py   # Adds what is new to tests/released/surface.txt. It removes nothing.
"""

import inspect
import re
from functools import cache
from importlib import import_module
from pathlib import Path

import griffe
import typer

from diffatd.bench.experiments import EXPERIMENTS
from diffatd.bench.methods import METHODS
from diffatd.bench.outputs import RESULTS, SUMMARY
from diffatd.cli import application
from diffatd.policies.registry import POLICIES
from diffatd.web.app import ROUTES

ROOT = Path(__file__).parents[1]
RECORD = ROOT / "tests" / "released" / "surface.txt"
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
    "Scores",
    "Model",
    "Experiment",
    "Labeller",
    "Maximiser",
}
BUILT_BY_USERS |= {"SearchEnv", "Optimizer", *(policy.__name__ for policy in POLICIES.values())}
# The package's own modules share these, so they have no underscore.
INTERNAL = {
    "Prior": {"scaling", "parts"},
    "Scene": {"place", "nodata", "bands", "values", "channels_moved_last"},
    "Grid": {"from_index", "within", "distances", "sums", "spacing", "describe", "noun"},
    "Sites": {"from_index", "distances", "spacing", "describe", "noun", "given_features"}
    | {"ids", "positions"},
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


def routes():
    for home, method, listed in ROUTES:
        for route in listed if home == "api" else ():
            yield f"{method} /api/{route.__name__}", route


def _arguments(owner, listed):
    for place, p in enumerate(listed):
        where = f"at {place}" if p.kind is p.POSITIONAL_OR_KEYWORD else p.kind.description
        default = "" if p.default is p.empty else f" = {p.default!r}"
        yield f"{owner}({p.name}{default}) {where}"
    yield f"{owner} requires {', '.join(p.name for p in listed if p.default is p.empty) or '-'}"


def facts():
    """One line for each thing that a program may rely on."""
    for module, name, value, repeated in names():
        yield (owner := f"{module}.{name}")
        if not repeated and (listed := parameters(value)) is not None:
            yield from _arguments(owner, listed)
        if inspect.isclass(value) and not repeated:
            for member, record in members(value).items():
                yield f"{owner}.{member}"
                if record.is_function:
                    yield from _arguments(f"{owner}.{member}", parameters(getattr(value, member)))
            if issubclass(value, Exception):
                yield from (f"{owner} is a {base.__name__}" for base in value.__bases__)
    for name, command in commands().items():
        owner = f"$ diffatd {name}".strip()
        for place, p in enumerate(command.params):
            flag = p.opts[0] if p.param_type_name == "option" else f"argument {place}"
            default = p.default.as_posix() if isinstance(p.default, Path) else p.default
            yield f"{owner} {flag}" + ("" if default is None else f" = {default}")
        needed = [p.opts[0].lower() for p in command.params if p.required]
        yield f"{owner} requires {', '.join(needed) or '-'}"
    for owner, route in routes():
        yield from _arguments(owner, parameters(route)[1:])
    yield from (f"policy {name}" for name in METHODS)
    yield from (f"experiment {name}" for name in EXPERIMENTS)
    yield from (f"results.csv {column}" for column in RESULTS)
    yield from (f"summary.csv {column}" for column in SUMMARY)


def recorded():
    return RECORD.read_text("utf-8").splitlines() if RECORD.exists() else []


def broken(promised, present):
    """The promised lines that no longer hold. An argument may become optional, and no more."""
    present = set(present)
    given = {re.sub(r"\((\w+) = .*\)", r"(\1)", line) for line in present}
    required = dict(line.split(" requires ") for line in present if " requires " in line)

    def holds(line):
        owner, _, needed = line.partition(" requires ")
        if needed and owner in required:
            return set(required[owner].split(", ")) <= {"-", *needed.split(", ")}
        return line in present or line in given

    return sorted(line for line in promised if not holds(line))


if __name__ == "__main__":
    RECORD.write_text("\n".join(sorted({*recorded(), *facts()})) + "\n", "utf-8")
