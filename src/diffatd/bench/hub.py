"""Pretrained transformers models, by hub name or folder."""

from typing import Any

from diffatd.base.errors import FileError
from diffatd.base.extras import need


def pretrained(kind: str, source: str, device: str | None = None) -> Any:
    """A model if it is given a device, and else a processor. None may bring code or pickles."""
    transformers = need("transformers")
    transformers.logging.disable_progress_bar()
    options = {"use_safetensors": True, "dtype": "float32"} if device else {}
    try:
        loaded = getattr(transformers, kind).from_pretrained(
            source, trust_remote_code=False, **options
        )
    except (OSError, ValueError) as error:
        cause = str(error).strip().partition("\n")[0]
        raise FileError(f"Cannot load {source} ({cause}); give a hub name or a folder.") from error
    if device is None:
        return loaded
    from diffatd.nets.networks import find_device

    return loaded.to(find_device(device)).eval()
