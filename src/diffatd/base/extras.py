"""Libraries that only some users need."""

from importlib import import_module
from typing import Any

from diffatd.base.errors import DiffATDError

_EXTRAS = {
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
    library = module.partition(".")[0]
    try:
        return import_module(module)
    except ImportError as error:
        extra = next(name for name, libraries in _EXTRAS.items() if library in libraries)
        raise DiffATDError(
            f'This needs {library}; install the {extra} extra, with pip install "diffatd[{extra}]".'
        ) from error
