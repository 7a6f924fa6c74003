"""Without a Mac, what `mps` would run is checked against torch's own list of kernels."""

from importlib.resources import files

import numpy as np
import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

import diffatd
from diffatd.models.diffusion import denoisers
from diffatd.policies import DiffATD


class Recorder(TorchDispatchMode):
    def __init__(self):
        super().__init__()
        self.operators, self.doubles = set(), set()

    def __torch_dispatch__(self, func, types, args=(), kwargs=None):
        result = func(*args, **(kwargs or {}))
        name = func.name().removeprefix("aten::")
        if func.namespace == "aten":
            self.operators.add(name)
        if any(getattr(one, "dtype", None) == torch.float64 for one in tree_leaves(result)):
            self.doubles.add(name)
        return result


@pytest.fixture(scope="module")
def on_mps():
    yaml = pytest.importorskip("yaml")
    listing = files("torchgen") / "packaged/ATen/native/native_functions.yaml"
    entries = yaml.load(listing.read_text("utf-8"), getattr(yaml, "CSafeLoader", yaml.SafeLoader))
    by_name = {entry["func"].partition("(")[0]: entry for entry in entries}

    def has_kernel(name):
        entry = by_name[name]
        if delegate := entry.get("structured_delegate"):
            return has_kernel(delegate)
        keys = " ".join(entry.get("dispatch", ["Composite" * ("ufunc_inner_loop" not in entry)]))
        if "Explicit" in keys and "MPS" not in keys and (out := f"{name}.out") in by_name:
            return has_kernel(out)  # Such an operator only makes a tensor for that one to fill.
        return "MPS" in keys or "Composite" in keys

    return has_kernel


def test_training_and_searching_use_only_what_mps_has(on_mps, play, clouds, monkeypatch):
    monkeypatch.setattr(denoisers, "has_vnni", lambda: False)
    monkeypatch.setattr("diffatd.models.diffusion.reward.SMALL_PATCH", 0)
    scenes = clouds(20, 9, 9)
    aligned = clouds(20, 4, 4) // 4 + 128 * np.eye(4, dtype=np.uint8)
    priors = [diffatd.fit_prior(some, kind="gaussian") for some in (scenes, aligned)]
    with Recorder() as seen:
        diffatd.fit_prior(scenes, kind="auto", steps=1)
        priors.append(diffatd.fit_prior(scenes, kind="unet", steps=1))
        for prior, cell in zip(priors, (2, 1, 2), strict=True):
            scene = scenes[0, : prior.shape[0], : prior.shape[1]]
            policy = DiffATD(particles=2, steps=2, exploration=("entropy", "variance")[cell - 1])
            play(scene, scene > 128, cell=cell, budget=2, prior=prior, policy=policy)
            denoisers.draw_scenes(prior, 1, 0, "cpu")
    assert not on_mps("_empty_affine_quantized")
    assert "components" in priors[1].parts
    assert {"convolution_backward", "_fused_adam_"} <= seen.operators
    assert sorted(name for name in seen.operators if not on_mps(name)) == []
    assert seen.doubles == set()
