"""A pretrained network that turns a picture into numbers, and what it has said before."""

import hashlib
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from diffatd.base.errors import FileError
from diffatd.base.extras import need

DEFAULT, SIDE = "facebook/dinov2-small", 224
IMAGENET = {"image_mean": [0.485, 0.456, 0.406], "image_std": [0.229, 0.224, 0.225]}


class Encoder:
    """`name` is a vision model on the hub, or a folder that transformers saved one in."""

    def __init__(self, name: str) -> None:
        need("transformers")
        folder = Path(name)
        self.name = str(folder.resolve()) if folder.is_dir() else name
        files = sorted(folder.glob("*.safetensors")) if folder.is_dir() else []
        self._key = repr([self.name, *(file.stat().st_mtime_ns for file in files)]).encode()

    def __call__(self, pictures: list[NDArray[np.uint8]]) -> list[NDArray[np.float16]]:
        """Of (SIDE, SIDE, 3) each. Results are kept by the pixels, so no work is done twice."""
        keys = [hashlib.sha256(self._key + one.tobytes()).digest() for one in pictures]
        known: dict[bytes, bytes] = {}
        with _cache() as cache, suppress(sqlite3.Error):
            query = f"SELECT key, value FROM features WHERE key IN ({','.join('?' * len(keys))})"
            known |= cache.execute(query, keys).fetchall()
        if new := {key: one for key, one in zip(keys, pictures, strict=True) if key not in known}:
            made = dict(zip(new, map(bytes, self._features(list(new.values()))), strict=True))
            with _cache() as cache, suppress(sqlite3.Error), cache:
                cache.executemany("INSERT OR REPLACE INTO features VALUES (?, ?)", made.items())
            known |= made
        return [np.frombuffer(known[key], np.float16) for key in keys]

    def _features(self, pictures: list[NDArray[np.uint8]]) -> NDArray[np.float16]:
        torch = need("torch")
        model, about = _model(self.name, self._key)
        shares = (np.array(pictures) / 255 - about["image_mean"]) / about["image_std"]
        with torch.inference_mode():
            pixels = torch.tensor(shares, dtype=torch.float32).permute(0, 3, 1, 2)
            states = model(pixel_values=pixels.to(model.device)).last_hidden_state
        # A transformer's first token stands for the whole picture. A convolution gives maps.
        features = states[:, 0] if states.ndim == 3 else states.mean((2, 3))
        return np.ascontiguousarray(features.cpu().numpy(), np.float16)


@lru_cache(1)
def _model(name: str, key: bytes) -> tuple[Any, dict[str, Any]]:
    """`key` changes with the weights."""
    library, torch = need("transformers"), need("torch")
    try:
        model = library.AutoModel.from_pretrained(
            name, use_safetensors=True, dtype=torch.float32, trust_remote_code=False
        )
    except Exception as error:  # The hub's errors and its HTTP client's share no base.
        raise FileError(
            f"Cannot load the encoder {name} ({type(error).__name__}); check its name and "
            "the connection, or give a folder that holds it as the encoder."
        ) from error
    about = dict(IMAGENET)
    # Only the settings of its image processor, which needs torchvision and would crop a tile.
    with suppress(OSError):
        about |= library.ImageProcessingMixin.get_image_processor_dict(name)[0]
    model = getattr(model, "vision_model", model)
    if model.main_input_name != "pixel_values":
        raise FileError(f"The encoder {name} takes no pictures; give a vision model.")
    return model.to("cuda" if torch.cuda.is_available() else "cpu").eval(), about


@contextmanager
def _cache() -> Iterator[sqlite3.Connection]:
    """Beside the hub's own. Where nothing can be kept, the work is just not saved."""
    try:
        file = need("huggingface_hub").cached_assets_path("diffatd") / "pictures.sqlite"
        connection = sqlite3.connect(file)
    except (OSError, ValueError, sqlite3.Error):
        connection = sqlite3.connect(":memory:")
    with closing(connection):
        with suppress(sqlite3.Error):
            connection.execute("CREATE TABLE IF NOT EXISTS features (key BLOB PRIMARY KEY, value)")
        yield connection
