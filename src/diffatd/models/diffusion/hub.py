"""Other people's diffusion models, in the layouts of the diffusers library."""

import json
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from diffatd.base.errors import FileError, InputError
from diffatd.base.extras import need
from diffatd.base.packing import nest, unnest
from diffatd.base.text import read_text
from diffatd.models.diffusion.process import Denoiser, level
from diffatd.models.priors.prior import Part, Prior, Scaling
from diffatd.nets.networks import mixed_precision, place, tensors, weights_of

PREDICTIONS = ("epsilon", "sample", "v_prediction")
SCHEDULERS = ("DDPMScheduler", "DDIMScheduler", "PNDMScheduler", "DPMSolverMultistepScheduler")
STEM = "diffusion_pytorch_model"
WEIGHTS: dict[str | None, tuple[str, ...]] = {
    None: (f"{STEM}.safetensors", f"{STEM}-*[0-9]-of-?????.safetensors"),
    "fp16": (f"{STEM}*.fp16*.safetensors",),
    "bf16": (f"{STEM}*.bf16*.safetensors",),
}
"""The files of each variant, whole or in shards, with the most precise first."""


def diffusers_prior(source: str) -> Prior:
    """An unconditional model of 8-bit pixels. Its weights are copied, so the prior stands alone."""
    diffusers, folder = need("diffusers"), _folder(source)
    home = _home(folder)
    config = _json(source, home / "config.json")
    timing = _json(source, *(folder / name / "scheduler_config.json" for name in ("scheduler", "")))
    _check(source, folder, config, timing)
    try:
        scheduler = getattr(diffusers, timing["_class_name"]).from_config(timing)
        net, loading = diffusers.UNet2DModel.from_pretrained(
            home,
            variant=next((variant for variant in WEIGHTS if _has(home, variant)), None),
            use_safetensors=True,
            low_cpu_mem_usage=False,
            output_loading_info=True,
        )
    except (OSError, ValueError, RuntimeError, NotImplementedError) as error:
        cause = str(error).strip().partition("\n")[0]
        raise FileError(f"Cannot load {source} ({cause}); it needs safetensors weights.") from error
    if missing := loading["missing_keys"]:  # diffusers would leave them random.
        raise FileError(f"{source} lacks weights, such as {min(missing)}; download it again.")
    height, width = np.broadcast_to(net.config.sample_size, 2).tolist()
    channels = net.config.in_channels
    settings = {
        "config": {key: value for key, value in net.config.items() if not key.startswith("_")},
        "prediction": timing.get("prediction_type", "epsilon"),
    }
    arrays = nest("net", weights_of(net.float())) | {
        "alphas_cumprod": scheduler.alphas_cumprod.numpy()
    }
    scaling = Scaling((0.0,) * channels, (255.0,) * channels)
    parts = {"diffusers": Part(json.loads(json.dumps(settings)), arrays)}
    return Prior("diffusers", (height, width, channels), "uint8", True, scaling, parts)


class HubDenoiser(Denoiser):
    """Our time becomes the model's timestep with the same ratio of signal to noise.

    Only its network and noise levels are used. Its scheduler's step would clip away the guidance.
    """

    def __init__(self, part: Part, device: torch.device) -> None:
        with torch.device("meta"):
            net = need("diffusers").UNet2DModel.from_config(part.settings["config"])
        net.load_state_dict(tensors(unnest("net", part.arrays)), assign=True)
        self.net = place(net, device).requires_grad_(False).eval()
        self.prediction = part.settings["prediction"]
        kept = part.arrays["alphas_cumprod"].astype(float).clip(1e-12, 1 - 1e-12)
        self.noisiness = np.log((1 - kept) / kept) / 2

    def __call__(self, noisy: Tensor, t: float) -> Tensor:
        alpha, sigma = level(t)
        step = np.interp(
            np.log(max(sigma, 1e-12) / alpha), self.noisiness, range(len(self.noisiness))
        )
        with mixed_precision(noisy.device):
            said = self.net(noisy, noisy.new_full((len(noisy),), float(step))).sample
        said = said[:, : noisy.shape[1]].float()  # Any further channels are a learned variance.
        if self.prediction == "epsilon":
            return (noisy - sigma * said) / alpha
        return said if self.prediction == "sample" else alpha * noisy - sigma * said


def _folder(source: str) -> Path:
    if Path(source).is_dir():
        return Path(source)
    hub = need("huggingface_hub")
    try:
        for patterns in WEIGHTS.values():
            wanted = ["*.json", *(home + name for home in ("", "unet/") for name in patterns)]
            folder = Path(hub.snapshot_download(source, allow_patterns=wanted))
            if any(_has(_home(folder), variant) for variant in WEIGHTS):
                break
    except Exception as error:  # The hub's errors and its HTTP client's share no base.
        raise FileError(
            f"There is no prior file {source}, and no such model could be fetched from the hub "
            f"({type(error).__name__}); check the name."
        ) from error
    return folder


def _home(folder: Path) -> Path:
    return folder / "unet" if (folder / "unet").is_dir() else folder


def _has(home: Path, variant: str | None) -> bool:
    return any(any(home.glob(pattern)) for pattern in WEIGHTS[variant])


def _json(source: str, *paths: Path) -> dict[str, Any]:
    path = next((path for path in paths if path.exists()), None)
    if path is None:
        raise FileError(f"{source} has no {paths[0].name}; give a folder that diffusers saved.")
    try:
        return dict(json.loads(read_text(path, 2**22)))
    except (ValueError, TypeError) as error:
        raise FileError(f"{path} is not a valid configuration; download it again.") from error


def _check(source: str, folder: Path, config: dict[str, Any], timing: dict[str, Any]) -> None:
    inputs, outputs = config.get("in_channels", 3), config.get("out_channels", 3)
    learned = str(timing.get("variance_type")).startswith("learned")
    prediction, scheduler = timing.get("prediction_type", "epsilon"), timing.get("_class_name")
    unhandled = {
        "it works on latents, and not on pixels": any(
            (folder / n).exists() for n in ("vae", "vqvae")
        ),
        f"its network is a {config.get('_class_name')}, and not a UNet2DModel": (
            config.get("_class_name") != "UNet2DModel"
        ),
        "it is conditioned on a class": config.get("num_class_embeds")
        or config.get("class_embed_type"),
        "its time embedding is not positional": (
            config.get("time_embedding_type", "positional") != "positional"
        ),
        "it states no sample_size": not config.get("sample_size"),
        f"it maps {inputs} channels to {outputs}": outputs != inputs * (2 if learned else 1),
        f"its scheduler is a {scheduler}, and not one of {', '.join(SCHEDULERS)}": (
            scheduler not in SCHEDULERS or timing.get("use_flow_sigmas")
        ),
        f"it predicts {prediction!r}, and not one of {', '.join(PREDICTIONS)}": (
            prediction not in PREDICTIONS
        ),
    }
    if reason := next((reason for reason, holds in unhandled.items() if holds), None):
        raise InputError(f"{source} cannot be a prior: {reason}.")
