"""Scenes or sites whose targets are known, from folders, a table, or a small TOML file."""

import tomllib
from collections.abc import Sequence
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

import numpy as np

from diffatd.base.checks import one_of
from diffatd.base.errors import FileError, InputError, naming
from diffatd.base.files import PathLike
from diffatd.base.remarks import remark
from diffatd.base.text import read_text
from diffatd.bench.cases import ColumnEntry, Entry, SceneEntry
from diffatd.bench.pairs import pair_up, some, stem
from diffatd.campaign.outcomes import OUTCOMES
from diffatd.campaign.words import listed
from diffatd.formats.layers import layers_in
from diffatd.formats.tables.reading import read_columns
from diffatd.formats.tables.roles import Choice, headings, number_column, sites_from
from diffatd.models.priors.prior import KINDS

PATHS = ("images", "masks", "hints", "train", "sites")
LISTS = ("layers", "targets", "coordinates", "features", "categorical", "ignore")


@dataclass(frozen=True)
class Suite:
    """The keys of a suite file. Its paths are relative to it."""

    name: str
    images: Path | None = None
    masks: Path | None = None
    """For counts or values, maps of them."""
    cell: Any = 1
    budgets: tuple[int, ...] = ()
    hints: Path | None = None
    train: Path | None = None
    """Unlabelled scenes, to fit a prior on."""
    prior: str | None = None
    """A kind to fit on `train`, or whatever `load_prior` takes."""
    layers: Sequence[Path] = ()
    """Folders, whose files are named as the images are."""
    outcomes: str = "share"
    goal: Any = "high"
    threshold: float | None = None
    sites: Path | None = None
    """A table, in place of images and masks."""
    targets: Sequence[str] = ()
    """Its columns of outcomes. Each makes a search, and none is a feature."""
    id: str | None = None
    coordinates: Sequence[str] | None = None
    features: Sequence[str] = ()
    categorical: Sequence[str] = ()
    ignore: Sequence[str] = ()

    @classmethod
    def read(cls, path: PathLike) -> "Suite":
        """A suite file, or a folder that holds `suite.toml`."""
        path = Path(path) / "suite.toml" if Path(path).is_dir() else Path(path)
        try:
            given: dict[str, Any] = tomllib.loads(read_text(path, 2**20))
        except (ValueError, RecursionError) as error:
            raise FileError(f"{path} is not valid TOML: {error}.") from error
        known = [field.name for field in fields(cls)]
        needed = {"sites", "targets"} if "sites" in given else {"images", "masks"}
        if not needed <= given.keys() <= set(known):
            odd = ", ".join(sorted(given.keys() - set(known))) or "no others"
            raise InputError(
                f"{path} must give images and masks, or sites and targets, and only keys among "
                f"{', '.join(known)}; it has {odd}."
            )
        for key in given.keys() & {*PATHS, "name", "prior", "id"}:
            if not isinstance(given[key], str):
                raise InputError(f"{path}: {key} must be text in quotes, not {given[key]!r}.")
        for key in given.keys() & set(LISTS):
            given[key] = given[key] if isinstance(given[key], list) else [given[key]]
            if not all(isinstance(name, str) for name in given[key]):
                raise InputError(f"{path}: {key} must be texts in quotes, not {given[key]!r}.")
        given["layers"] = [path.parent / folder for folder in given.get("layers", ())]
        given |= {key: path.parent / given[key] for key in PATHS if key in given}
        if given.get("prior", "auto") not in KINDS and (path.parent / given["prior"]).exists():
            given["prior"] = str(path.parent / given["prior"])
        budgets = given.get("budgets", [])
        given["budgets"] = tuple(budgets) if isinstance(budgets, list) else (budgets,)
        given.setdefault("name", path.resolve().parent.name if path.stem == "suite" else path.stem)
        return cls(**given)

    def entries(self, count: int | None = None, draw: int | None = None) -> list[Entry]:
        """All scenes or columns, or `count` of them: evenly spaced, or random by seed `draw`."""
        aim: dict[str, Any] = {
            "outcomes": self.outcomes,
            "goal": self.goal,
            "threshold": self.threshold,
        }
        one_of("outcomes", self.outcomes, OUTCOMES)
        aim = {key: value for key, value in aim.items() if value != getattr(Suite, key)}
        entries = self._columns(self.sites, aim) if self.sites else self._scenes(aim)
        count = min(count or len(entries), len(entries))
        if draw is not None:  # A larger count then adds to a smaller one.
            order = np.random.default_rng(draw).permutation(len(entries))
            return [entries[index] for index in order[:count]]
        return [entries[index * len(entries) // count] for index in range(count)]

    def _columns(self, path: Path, aim: dict[str, Any]) -> list[Entry]:
        table = read_columns(path, self.id)
        targets = headings(table, self.targets)
        if both := set(targets) & set(headings(table, self.features)):
            raise InputError(f"{min(both)} is a target, so it cannot also be a feature.")
        ignored = [*self.ignore, *targets]
        choice = Choice(self.id, self.coordinates, self.features, self.categorical, ignored)
        (sites, roles), entries = sites_from(table, choice), list[Entry]()
        remark(f"The features in {path} are: {listed(roles.numbers + roles.categories) or 'none'}.")
        if self.layers:
            layers, paletted = layers_in(self.layers, sites)
            aim = aim | {"layers": layers, "categorical": paletted}
        for number, name in enumerate(targets):
            outcomes = number_column(table, name)
            for index in np.flatnonzero(~np.isnan(outcomes)).tolist():
                with naming(table.row_name(index)):
                    OUTCOMES[self.outcomes].check(outcomes[index], name)
            entries.append(ColumnEntry(name, number, sites, outcomes, aim))
        return entries

    def _scenes(self, aim: dict[str, Any]) -> list[Entry]:
        """Every image must have a mask, and every mask an image."""
        assert self.images and self.masks  # noqa: PT018
        pairs, strays = pair_up(self.images, self.masks)
        if bare := [pair.image for pair in pairs.values() if not pair.labels]:
            raise InputError(f"{self.masks} has no mask for {some(bare)}; name each as its image.")
        for pair in pairs.values():  # Beside a mask of the image's own name, `x_2` is not a part.
            if any(stem(label) == stem(pair.image) for label in pair.labels):
                strays += [label for label, part in pair.labels.items() if part]
        if strays:
            raise InputError(f"{self.images} has no image for the mask {some(strays)}; check both.")
        hints = _files_of(self.images, self.hints, "hint") if self.hints else {}
        layers = [_files_of(self.images, folder, "layer") for folder in self.layers]
        return [
            SceneEntry(
                name,
                number,
                pair,
                hints[name][0] if hints else None,
                [file for folder in layers for file in folder[name]],
                self.cell,
                aim,
            )
            for number, (name, pair) in enumerate(pairs.items())
        ]


def _files_of(images: Path, folder: Path, what: str) -> dict[str, list[Path]]:
    """By the image that they belong to. The images' own folder gives each image itself."""
    pairs = pair_up(images, folder)[0]
    if folder.resolve() == images.resolve():
        return {name: [pair.image] for name, pair in pairs.items()}
    if bare := [pair.image for pair in pairs.values() if not pair.labels]:
        raise InputError(f"{folder} has no {what} for {some(bare)}; name each as its image.")
    return {name: list(pair.labels) for name, pair in pairs.items()}
