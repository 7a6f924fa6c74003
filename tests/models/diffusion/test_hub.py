import copy
import json
import shutil

import numpy as np
import pytest
import safetensors.numpy
import torch
from devices import DEVICE, placed

import diffatd
from diffatd.models.diffusion.denoisers import denoiser_of
from diffatd.models.diffusion.process import Denoiser
from diffatd.models.diffusion.tiling import Tiled
from diffatd.policies import DiffATD

diffusers = pytest.importorskip("diffusers")


def saved(folder, nested=True, **timing):
    torch.manual_seed(0)
    net = diffusers.UNet2DModel(
        sample_size=8,
        block_out_channels=(8, 8),
        down_block_types=["DownBlock2D"] * 2,
        up_block_types=["UpBlock2D"] * 2,
        layers_per_block=1,
        norm_num_groups=4,
    )
    scheduler = diffusers.DDPMScheduler(clip_sample=False, **timing)
    net.save_pretrained(folder / "unet" if nested else folder)
    scheduler.save_pretrained(folder / "scheduler" if nested else folder)
    return net, scheduler


@pytest.mark.parametrize(
    ("prediction", "nested", "betas"),
    [
        ("epsilon", False, "linear"),
        ("sample", True, "linear"),
        ("v_prediction", True, "squaredcos_cap_v2"),
    ],
)
@pytest.mark.usefixtures("full_precision")
def test_the_clean_scene_is_the_one_that_diffusers_computes(tmp_path, prediction, nested, betas):
    net, scheduler = saved(tmp_path, nested, prediction_type=prediction, beta_schedule=betas)
    denoiser, noisy = (
        denoiser_of(diffatd.load_prior(tmp_path), (8, 8), DEVICE),
        torch.randn(2, 3, 8, 8),
    )
    for step in (20, 500):
        t = float(scheduler.alphas_cumprod[step].double().sqrt().acos() * 2 / torch.pi)
        expected = scheduler.step(net(noisy, step).sample, step, noisy).pred_original_sample
        torch.testing.assert_close(denoiser(placed(noisy), t).cpu(), expected, atol=1e-3, rtol=1e-3)


def test_a_larger_scene_is_searched_and_its_file_stands_alone(tmp_path, play, clouds):
    saved(tmp_path / "model")
    scene, prior = clouds(1, 20, 6, 3)[0], diffatd.load_prior(tmp_path / "model")
    settings = {"cell": 2, "budget": 3, "policy": DiffATD(particles=2, steps=3)}
    settings |= {"device": DEVICE.type}
    play(scene, scene[..., 0] > 128, prior=prior, path=tmp_path / "a.atd", **settings)
    (tmp_path / "model").rename(tmp_path / "gone")
    search = diffatd.Search.open(tmp_path / "a.atd")
    search.extend(1)
    search.ask()
    assert np.isfinite(search.scores.scene).all()


@pytest.mark.parametrize("size", [(8, 8), (21, 9), (3, 30)])
def test_tiles_of_a_pointwise_denoiser_change_neither_it_nor_its_gradient(size, monkeypatch):
    class Cube(Denoiser):
        def __call__(self, noisy, t):
            assert noisy.shape[2:] == (8, 8)
            return noisy**3

    monkeypatch.setitem(diffatd.models.diffusion.tiling.PIXELS, DEVICE.type, 128)
    noisy = torch.randn(3, 2, *size, device=DEVICE, requires_grad=True)
    clean = Tiled(Cube(), (8, 8))(noisy, 0.5)
    torch.testing.assert_close(clean, noisy**3)
    torch.testing.assert_close(torch.autograd.grad(clean.sum(), noisy)[0], 3 * noisy**2)


@pytest.mark.parametrize(
    ("file", "change", "reason"),
    [
        ("unet/config.json", {"num_class_embeds": 10}, "conditioned on a class"),
        ("unet/config.json", {"_class_name": "UNet2DConditionModel"}, "not a UNet2DModel"),
        ("unet/config.json", {"out_channels": 6}, "3 channels to 6"),
        ("scheduler/scheduler_config.json", {"prediction_type": "flow"}, "predicts 'flow'"),
        ("scheduler/scheduler_config.json", {"_class_name": "ScoreSdeVeScheduler"}, "scheduler"),
    ],
)
def test_what_is_not_handled_is_refused(tmp_path, file, change, reason):
    saved(tmp_path)
    (tmp_path / file).write_text(json.dumps(json.loads((tmp_path / file).read_text()) | change))
    with pytest.raises(diffatd.InputError, match=reason):
        diffatd.load_prior(tmp_path)


def test_the_cifar_model_removes_noise_from_a_photograph(hub):
    from matplotlib import cbook
    from PIL import Image

    photograph = Image.open(cbook.get_sample_data("grace_hopper.jpg")).resize((56, 32))
    clean = torch.tensor(np.array(photograph), device=DEVICE).permute(2, 0, 1)[None] / 127.5 - 1
    denoiser = denoiser_of(diffatd.load_prior("google/ddpm-cifar10-32"), (32, 56), DEVICE)
    alpha, sigma = np.cos(np.pi / 6), np.sin(np.pi / 6)
    errors = denoiser(alpha * clean + sigma * torch.randn_like(clean), 1 / 3) - clean
    assert errors.square().mean() < 0.15 * (sigma / alpha) ** 2


def test_a_checkpoint_that_lacks_weights_is_refused(tmp_path):
    saved(tmp_path)
    path = tmp_path / "unet" / "diffusion_pytorch_model.safetensors"
    weights = safetensors.numpy.load(path.read_bytes())
    kept = {name: array for name, array in weights.items() if not name.startswith("conv_out")}
    safetensors.numpy.save_file(kept, path, {"format": "pt"})
    with pytest.raises(diffatd.FileError, match="lacks weights, such as conv_out"):
        diffatd.load_prior(tmp_path)


@pytest.mark.parametrize("shard", ["10GB", "20KB"])
@pytest.mark.parametrize("variants", [[None], ["fp16"], ["bf16"], [None, "fp16"]])
def test_shards_and_half_precision_are_fetched_and_loaded(tmp_path, monkeypatch, shard, variants):
    hub = pytest.importorskip("huggingface_hub")
    remote, local = tmp_path / "remote", tmp_path / "local"
    net, _ = saved(remote)
    (remote / "unet" / "diffusion_pytorch_model.safetensors").unlink()
    types = {None: torch.float32, "fp16": torch.float16, "bf16": torch.bfloat16}
    expected = {k: v.to(types[variants[0]]).float().numpy() for k, v in net.state_dict().items()}
    for variant in variants:
        narrow = copy.deepcopy(net).type(types[variant])
        narrow.save_pretrained(remote / "unet", variant=variant, max_shard_size=shard)
    names = [path.relative_to(remote).as_posix() for path in remote.rglob("*.*")]
    assert any("-of-" in name for name in names) == (shard == "20KB")

    def download(source, allow_patterns):
        for name in hub.utils.filter_repo_objects(names, allow_patterns=allow_patterns):
            (local / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(remote / name, local / name)
        return local

    monkeypatch.setattr(hub, "snapshot_download", download)
    arrays = diffatd.load_prior("someone/model").parts["diffusers"].arrays
    np.testing.assert_equal({name: arrays[f"net/{name}"] for name in expected}, expected)
    assert any(local.rglob("*16*.safetensors")) == (None not in variants)
