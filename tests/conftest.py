import gc
import os

# Tests run in parallel, and more threads than cores slow torch badly.
os.environ.setdefault("OMP_NUM_THREADS", "1")

import pickle
import shutil
from concurrent.futures import Executor, Future
from pathlib import Path

import numpy as np
import pytest
from scipy.ndimage import gaussian_filter

import diffatd
from diffatd.cli import main
from diffatd.search.simulation import episode


@pytest.hookimpl(wrapper=True)
def pytest_collection():
    """The modules that are imported now all stay, so the garbage collector need not visit them."""
    gc.disable()
    try:
        return (yield)
    finally:
        gc.freeze()
        gc.set_threshold(50_000)
        gc.enable()


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def full_precision(monkeypatch):
    """A GPU's networks keep to float32, where they would round to bfloat16 or TF32."""
    monkeypatch.setattr("torch.cuda.is_bf16_supported", lambda **_: False)
    monkeypatch.setattr("torch.backends.cudnn.allow_tf32", False)


@pytest.fixture(scope="session")
def clouds():
    """Smooth random scenes as uint8: clouds(n, height, width[, channels])."""

    def make(*shape, seed=0):
        blur = (0, 2, 2, 0)[: len(shape)]
        field = gaussian_filter(np.random.default_rng(seed).normal(size=shape), blur, mode="wrap")
        return np.clip(128 + 40 * field / field.std(), 0, 255).astype(np.uint8)

    return make


@pytest.fixture(scope="session")
def grey_prior(clouds):
    return diffatd.fit_prior(clouds(40, 16, 16), kind="gaussian")


@pytest.fixture(scope="session")
def play():
    """Run a whole search of a scene, and return it."""

    def run(scene, target, *, content=True, **settings):
        search = diffatd.Search(shape=scene.shape, **settings)
        for _ in episode(search, scene if content else None, target):
            pass
        return search

    return run


@pytest.fixture
def cli(capsys):
    """Run the command in this process. Returns its output, or its error if it `fails`."""

    def run(*args, fails=False):
        with pytest.raises(SystemExit) as stop:
            main([str(arg) for arg in args])
        captured = capsys.readouterr()
        assert bool(stop.value.code) == fails, captured.err
        return captured.err if fails else captured.out

    return run


@pytest.fixture
def no_workers(monkeypatch):
    """`bench` pickles each search as if for a worker, but starts none and runs it here."""

    class Here(Executor):
        def submit(self, *call):
            function, *arguments = pickle.loads(pickle.dumps(call))
            (future := Future()).set_result(function(*arguments))
            return future

    monkeypatch.setattr("diffatd.bench.workers._pool", lambda count: Here())


@pytest.fixture(scope="session")
def data():
    """The benchmark's data folder, which cannot ship with the project."""
    folder = os.environ.get("DIFFATD_DATA")
    if not folder or not Path(folder).is_dir():
        pytest.skip("set DIFFATD_DATA to the benchmark's data folder")
    return Path(folder).resolve()


@pytest.fixture(scope="session")
def browser_program():
    """The headless shell is preferred, as it opens a page much more quickly."""
    pytest.importorskip("playwright.sync_api")
    for name in ("chromium-headless-shell", "chromium", "chromium-browser"):
        if program := shutil.which(name):
            return program
    (pytest.fail if os.environ.get("DIFFATD_BROWSER") else pytest.skip)(
        "needs Chromium on the PATH"
    )


@pytest.fixture(scope="session")
def hub():
    """For tests that download pretrained models, about a gigabyte in all."""
    if not os.environ.get("DIFFATD_HUB"):
        pytest.skip("set DIFFATD_HUB=1 to download pretrained models")


@pytest.fixture(scope="session")
def tiny_encoder(tmp_path_factory):
    """A folder with a small untrained network, of the default encoder's kind."""
    import torch
    from transformers import Dinov2Config, Dinov2Model

    torch.manual_seed(0)
    sizes = {"hidden_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2, "patch_size": 56}
    folder = tmp_path_factory.mktemp("encoder")
    Dinov2Model(Dinov2Config(**sizes, initializer_range=0.2)).save_pretrained(folder)
    return folder


@pytest.fixture
def tiles(tmp_path, monkeypatch):
    """A folder of 30 pictures, of which every fifth has a red square. No features are cached."""
    from huggingface_hub.utils import _cache_assets
    from PIL import Image

    monkeypatch.setattr(_cache_assets, "HF_ASSETS_CACHE", tmp_path / "cache")
    (folder := tmp_path / "tiles").mkdir()
    for n, pixels in enumerate(
        np.random.default_rng(0).integers(60, 120, (30, 32, 32, 3), np.uint8)
    ):
        if n % 5 == 0:
            pixels[6:26, 6:26] = 250, 0, 0
        Image.fromarray(pixels).save(folder / f"{n:02}.png")
    return folder
