"""A search's settings as JSON, in the newest format and from the older ones."""

import re
from collections.abc import Callable
from dataclasses import asdict, fields
from typing import Any

from diffatd.campaign.settings import Settings
from diffatd.space.grid import Grid
from diffatd.space.place import Place
from diffatd.space.space import Space
from diffatd.space.stage import Stage

FORMAT_VERSION = 3
Json = dict[str, Any]


def to_json(settings: Settings) -> Json:
    data = {field.name: getattr(settings, field.name) for field in fields(settings)}
    if isinstance(space := data.pop("space"), Grid):
        data["grid"] = asdict(space)
    # As lists, since the keys of an object are stored sorted.
    data["layers"], data["earlier"] = list(settings.layers.items()), list(settings.earlier.items())
    if isinstance(settings.outcomes, dict):
        data["outcomes"] = list(settings.outcomes.items())
    data["starts"] = [(team, at.index) for team, at in settings.starts.items()]
    return data


def from_json(data: Json, version: int, sites: Callable[[], Space]) -> Settings:
    """The `sites` are read only if there is no grid."""
    for migrate in MIGRATIONS[version - 1 :]:
        data = migrate(data)
    data = data | {name: dict(data[name]) for name in ("layers", "earlier")}
    if isinstance(data["outcomes"], list):
        data["outcomes"] = dict(data["outcomes"])
    space = _grid_from(data.pop("grid")) if "grid" in data else sites()
    starts = {team: space.from_index(index) for team, index in data.pop("starts")}
    return Settings(space=space, starts=starts, axes=tuple(data.pop("axes")), **data)


def _from_1(data: Json) -> Json:
    """Format 2 only added settings, and may itself leave out each that is not used."""
    return data


def _from_2(data: Json) -> Json:
    unused: Json = {"goal": "high", "audit": 0, "axes": [], "layers": {}, "earlier": {}}
    data = unused | dict.fromkeys(("threshold", "detection", "n_targets", "ground")) | data
    data["initial_events"] = data.pop("opening")
    policy = data["policy"]  # The paper's policies had no correction, and carry on without it.
    if policy["name"] in ("diffatd", "max-ent", "greedy") and not policy.get("own"):
        data["policy"] = policy | {"options": policy["options"] | {"correct": False}}
    if "grid" in data:
        data["grid"] = {"stage": None} | data["grid"]
        grid = _grid_from(data["grid"])
        data["starts"] = [(team, grid.at(at).index) for team, *at in data["starts"]]
    # It kept layers in the order of the alphabet, in which feature10 comes before feature2.
    data["layers"] = sorted(data["layers"].items(), key=lambda item: _with_numbers(item[0]))
    data["earlier"] = list(data["earlier"].items())
    return data


MIGRATIONS = _from_1, _from_2


def _with_numbers(name: str) -> list[Any]:
    return [int(part) if n % 2 else part for n, part in enumerate(re.split("([0-9]+)", name))]


def _grid_from(data: Json) -> Grid:
    if place := data["place"]:
        metres = place["metres"] and tuple(place["metres"])
        place = Place(tuple(place["transform"]), place["crs"], metres, place["middle"])
    return Grid(data["shape"], data["cell"], place, data["stage"] and Stage(**data["stage"]))
