"""Libraries that only some users need."""

from importlib import import_module
from importlib.util import find_spec
from typing import Any

from diffatd.base.errors import DiffATDError

_EXTRAS = {
    "torch": ("torch", "zuko"),
    "routes": ("numba",),
    "geo": ("pyogrio", "pyproj", "rasterio", "shapely"),
    "medical": ("nibabel", "pydicom"),
    "hdf5": ("h5py", "hdf5plugin"),
    "parquet": ("pyarrow",),
    "hub": ("diffusers", "httpx", "huggingface_hub", "transformers"),
    "chem": ("rdkit",),
    "cluster": ("distributed",),
    "web": ("starlette", "uvicorn"),
    "gym": ("gymnasium",),
}


def need(module: str) -> Any:
    """Import a module, or name the extra that installs it."""
    try:
        return import_module(module)
    except ImportError as error:
        raise _missing(module.partition(".")[0], "This") from error


def check_installed(library: str, who: str) -> None:
    """As `need`, without the time that importing takes."""
    if not is_installed(library):
        raise _missing(library, who)


def is_installed(library: str) -> bool:
    return find_spec(library) is not None


def _missing(library: str, who: str) -> DiffATDError:
    extra = next(name for name, libraries in _EXTRAS.items() if library in libraries)
    return DiffATDError(
        f'{who} needs {library}; install the {extra} extra, with pip install "diffatd[{extra}]".'
    )
