"""Active target discovery: where to measure next, to find the most target within a budget."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from diffatd.errors import DiffATDError, Exhausted, FileError, InputError, NumericalError
    from diffatd.events import Event, Measurement
    from diffatd.explanation import Explanation
    from diffatd.formats.grids import area_grid, scene_grid
    from diffatd.formats.images import read_map, read_scene
    from diffatd.formats.occurrences import read_occurrences
    from diffatd.formats.polygons import read_shapes
    from diffatd.formats.sheets import read_sheet
    from diffatd.formats.targets import read_target
    from diffatd.grid import Cell, Grid
    from diffatd.policies import Policy, Scores
    from diffatd.priors.prior import Prior, load_prior
    from diffatd.search import Search
    from diffatd.state import SearchState
    from diffatd.training.fit import fit_prior

__all__ = [
    "Cell",
    "DiffATDError",
    "Event",
    "Exhausted",
    "Explanation",
    "FileError",
    "Grid",
    "InputError",
    "Measurement",
    "NumericalError",
    "Policy",
    "Prior",
    "Scores",
    "Search",
    "SearchState",
    "area_grid",
    "fit_prior",
    "load_prior",
    "read_map",
    "read_occurrences",
    "read_scene",
    "read_shapes",
    "read_sheet",
    "read_target",
    "scene_grid",
]

# Names load on first use, so that a command which only records a measurement starts quickly.
_HOMES = {
    "errors": ["DiffATDError", "Exhausted", "FileError", "InputError", "NumericalError"],
    "events": ["Event", "Measurement"],
    "explanation": ["Explanation"],
    "formats.grids": ["area_grid", "scene_grid"],
    "formats.images": ["read_map", "read_scene"],
    "formats.occurrences": ["read_occurrences"],
    "formats.polygons": ["read_shapes"],
    "formats.sheets": ["read_sheet"],
    "formats.targets": ["read_target"],
    "grid": ["Cell", "Grid"],
    "policies": ["Policy", "Scores"],
    "priors.prior": ["Prior", "load_prior"],
    "search": ["Search"],
    "state": ["SearchState"],
    "training.fit": ["fit_prior"],
}


def __getattr__(name: str) -> Any:
    if name == "policies":
        return import_module("diffatd.policies")
    for home, names in _HOMES.items():
        if name in names:
            return getattr(import_module(f"diffatd.{home}"), name)
    raise AttributeError(f"module 'diffatd' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
