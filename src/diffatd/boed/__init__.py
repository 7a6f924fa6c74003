"""Bayesian experimental design: which experiment will teach the most? It knows nothing of grids."""

from typing import Any

import lazy_loader

from diffatd.base.extras import check_installed

# The names in __init__.pyi load on first use, so that a search can use `kriging` without torch.
_load, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)


def __getattr__(name: str) -> Any:
    try:
        return _load(name)
    except ModuleNotFoundError as error:
        if error.name in ("torch", "zuko"):
            check_installed(error.name, f"boed.{name}")
        raise
