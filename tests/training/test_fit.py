import numpy as np
import pytest
import torch
from devices import DEVICE

from diffatd import FileError, InputError, fit_prior
from diffatd.models.diffusion.unet import UNet
from diffatd.nets import loop
from diffatd.nets.muon import orthogonalise
from diffatd.training.scenes import Scenes
from diffatd.training.unet import PRESETS


def test_many_aligned_scenes_get_components_and_others_a_spectrum(clouds):
    scenes = clouds(200, 8, 8)
    aligned = scenes // 2 + np.arange(8, dtype=np.uint8) * 15
    assert "components" in fit_prior(aligned, kind="gaussian").parts
    assert "spectrum" in fit_prior(aligned[:20], kind="gaussian").parts
    assert "spectrum" in fit_prior(scenes, kind="gaussian").parts


def test_the_unet_learns(clouds):
    def loss(steps):
        prior = fit_prior(clouds(64, 8, 8), kind="unet", steps=steps, device=DEVICE.type)
        return prior.parts["unet"].settings["validation_loss"]

    assert loss(60) < 0.5 * loss(1)


def test_the_time_limit_ends_training(clouds):
    prior = fit_prior(clouds(8, 8, 8), kind="unet", minutes=1e-9, steps=10**6, device=DEVICE.type)
    assert prior.parts["unet"].settings["steps"] == 1


def test_resumed_training_ends_as_if_it_had_never_stopped(clouds, tmp_path, monkeypatch):
    monkeypatch.setattr(loop, "CHECKPOINT_SECONDS", 0)
    scenes, settings, seen = clouds(8, 7, 9, 3), {"kind": "unet", "steps": 5}, []

    def interrupt(progress):
        seen.append(progress.step)
        if len(seen) == 3:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        fit_prior(scenes, **settings, checkpoint=tmp_path / "c", progress=interrupt)
    with pytest.raises(FileError, match="other data"):
        fit_prior(scenes[::-1], **settings, checkpoint=tmp_path / "c")
    resumed = fit_prior(scenes, **settings, checkpoint=tmp_path / "c", progress=interrupt)
    assert seen == [1, 2, 3, 4, 5]
    whole = fit_prior(scenes, **settings).parts["unet"].arrays
    assert all(np.array_equal(whole[k], v) for k, v in resumed.parts["unet"].arrays.items())


@pytest.mark.parametrize("preset", PRESETS.values(), ids=PRESETS)
def test_every_preset_takes_an_odd_size(preset):
    with torch.device("meta"):
        net = UNet(3, preset.widths, preset.blocks, preset.embedding, preset.patch)
        assert net(torch.empty(2, 3, 37, 50), torch.empty(2)).shape == (2, 3, 37, 50)


def test_orthogonalise_evens_out_singular_values(rng):
    matrix = torch.tensor(rng.normal(size=(40, 8)) * np.logspace(0, 1.5, 8), device=DEVICE)
    assert torch.linalg.svdvals(orthogonalise(matrix)).cpu().numpy() == pytest.approx(1, abs=0.35)


def test_images_of_mixed_sizes_are_tiled_and_lose_no_pixel():
    images = [np.arange(35).reshape(5, 7), np.arange(100, 148).reshape(12, 4)]
    scenes = Scenes(images)
    assert scenes.shape == (5, 4, 1)
    assert set(scenes.pixels.ravel()) == set(range(35)) | set(range(100, 148))


@pytest.mark.parametrize(
    ("images", "settings", "cause"),
    [
        (np.zeros((0, 8, 8)), {}, "no images"),
        (np.zeros((8, 8)), {}, r"\(n, height, width\)"),
        (np.full((2, 8, 8), np.nan), {}, "NaN"),
        ([np.zeros((8, 8)), np.zeros((8, 8, 3))], {}, "image 1 has 3 channel"),
        (np.zeros((2, 8, 8)), {"kind": "gan"}, "kind"),
        (np.zeros((2, 8, 8)), {"minutes": 0}, "minutes"),
    ],
)
def test_bad_input_is_refused(images, settings, cause):
    with pytest.raises(InputError, match=cause):
        fit_prior(images, **settings)


@pytest.mark.parametrize(("side", "patch"), [(32, 2), (128, 4)])
def test_the_small_network_suits_the_size_of_the_scenes(clouds, side, patch):
    prior = fit_prior(clouds(2, side, side), kind="unet", steps=1, device=DEVICE.type)
    assert prior.parts["unet"].settings["architecture"]["patch"] == patch
