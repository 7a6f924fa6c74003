"""Where priors come from."""

import re
from importlib import resources
from pathlib import Path

from diffatd.base.errors import FileError
from diffatd.base.files import PathLike, read_whole
from diffatd.formats.kinds import check_not_search
from diffatd.models.priors.prior import Prior, from_bytes

BUNDLED = ("mnist",)
MAX_BYTES = 2**30


def load_prior(source: PathLike) -> Prior:
    """A bundled prior by its name (`"mnist"`), a prior file, or a diffusers folder or hub id."""
    if source in BUNDLED:
        return from_bytes((resources.files("diffatd") / f"data/{source}.prior").read_bytes())
    path = Path(source)
    if path.is_file():
        check_not_search(path, "a prior")
        return from_bytes(read_whole(source, MAX_BYTES), str(source))
    # A mistyped path should not go to the network.
    on_hub = isinstance(source, str) and re.fullmatch(r"\w[\w.-]*/\w[\w.-]*", source)
    if path.is_dir() or (on_hub and path.suffix != ".prior" and not path.parent.exists()):
        from diffatd.models.diffusion.hub import diffusers_prior

        return diffusers_prior(str(source))
    raise FileError(
        f"There is no prior {str(source)!r}; give a file that `diffatd train` wrote, a bundled "
        f"name ({', '.join(BUNDLED)}), or a diffusers folder or hub id."
    )
