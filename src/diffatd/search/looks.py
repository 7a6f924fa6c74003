"""Finding the molecules, pictures or scene that a search's places can be drawn from."""

from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from diffatd.base.errors import DiffATDError, InputError
from diffatd.base.packing import pack, unpack
from diffatd.formats.images import read_scene
from diffatd.formats.scene import Scene
from diffatd.search.access import Recorded, keep_part, reading
from diffatd.space.described import Pictures
from diffatd.space.grid import Grid
from diffatd.space.sites import Sites
from diffatd.space.space import grid_of

if TYPE_CHECKING:
    from diffatd.views.looks import Looks


class SceneFile(NamedTuple):
    path: str
    slice: int | None = None
    nodata: float | None = None


def keep_scene(search: Recorded, scene: SceneFile) -> None:
    """For people to look at. No policy is given it."""
    keep_part(search, "scene", pack(scene._asdict(), {}))


def looks_of(search: Recorded, beside: Path, moved: Path | None = None) -> "Looks | None":
    """The pictures' folder or the scene has `moved`, or is in its place or `beside` the search."""
    from diffatd.search.backdrops import colour_scene
    from diffatd.views.looks import CellLooks, MoleculeLooks, PictureLooks

    with reading(search) as now:
        space, kept = now.ledger.space, now.part("scene")
    if isinstance(space, Sites):
        if space.pictures:
            return PictureLooks(space.pictures, _folder(space.pictures, beside, moved))
        if moved:
            raise InputError("The sites of this search are no pictures; leave out --pictures.")
        able = space.molecules and MoleculeLooks.possible()
        return MoleculeLooks(space.molecules) if able else None
    grid, file = (
        grid_of(space),
        SceneFile(**unpack(kept, "The scene's name", "")[0]) if kept else None,
    )
    if moved:
        return CellLooks(grid, _scene(grid, (file or SceneFile(""))._replace(path=str(moved))))
    for place in [file, file._replace(path=str(beside / Path(file.path).name))] if file else []:
        with suppress(DiffATDError):  # A search opens though its scene is gone.
            return CellLooks(grid, _scene(grid, place))
    return CellLooks(grid, scene) if (scene := colour_scene(search)) else None


def _scene(grid: Grid, file: SceneFile) -> Scene:
    scene = read_scene(file.path, slice=file.slice, nodata=file.nodata)
    if scene.shape[:2] != grid.shape[:2]:
        sizes = ("x".join(map(str, shape[:2])) for shape in (scene.shape, grid.shape))
        raise InputError("{} has {} pixels, and the search's scene {}.".format(file.path, *sizes))
    return scene


def _folder(pictures: Pictures, beside: Path, moved: Path | None) -> Path:
    old = Path(pictures.folder)
    name = pictures.folder.replace("\\", "/").rpartition("/")[2]
    some = pictures.files[:: len(pictures.files) // 20 + 1]
    for folder in [moved] if moved else [old, beside / name, beside]:
        if any((folder / file).is_file() for file in some):
            return folder
    if moved:
        raise InputError(f"{moved} does not hold this search's pictures, such as {some[0]}.")
    return old
