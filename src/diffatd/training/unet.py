"""Training a U-Net denoiser on unlabelled scenes."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from diffatd.nets.group import rank
from diffatd.nets.loop import Run, Trainer
from diffatd.nets.networks import generator, new_network, place, weights_of
from diffatd.priors.diffusion import noise
from diffatd.priors.prior import Part
from diffatd.priors.unet import UNet
from diffatd.training.scenes import Scenes


@dataclass(frozen=True)
class Preset:
    """The defaults are those of the paper's appendix J."""

    widths: tuple[int, ...]
    embedding: int
    blocks: int = 2
    patch: int = 1
    rate: float = 1e-4
    decay: float = 1e-4
    muon: bool = False


PRESETS = {
    "small": Preset((24, 48, 64), 32, blocks=1, patch=2, rate=4e-3, decay=0.01, muon=True),
    "paper-digits": Preset((32, 64, 128), 32),
    "paper": Preset((64, 128, 256, 256, 512), 128),
    "paper-xray": Preset((64, 128, 256, 256), 128),
}


def train_unet(scenes: Scenes, preset: Preset, run: Run) -> Part:
    seed, device = run.seed, run.device
    height, width, channels = scenes.shape
    architecture = {
        "channels": channels,
        "widths": preset.widths,
        "blocks": preset.blocks,
        "embedding": preset.embedding,
        "patch": preset.patch,
    }
    net = place(new_network(lambda: UNet(**architecture), generator(seed)), device)  # type: ignore[arg-type]
    training, held_out = scenes.split(seed)
    batch = min(64, max(2, 2**16 // (height * width))) if device.type == "cpu" else 32

    def loss_on(model: UNet, indices: np.ndarray, rng: torch.Generator) -> Tensor:
        clean = torch.from_numpy(scenes.scaled(indices)).permute(0, 3, 1, 2).to(device)
        # Times spread evenly over the batch lower the variance of the loss.
        t = (torch.arange(len(clean)) + torch.rand(1, generator=rng)) / len(clean)
        return model.loss(clean, t.to(device), noise(clean.shape, rng, device))

    def loss(step: int) -> Tensor:
        chosen = np.random.default_rng([seed, step, rank()]).choice(training, batch)
        return loss_on(net, chosen, generator(seed, 1, step, rank()))

    def validate(model: UNet) -> float:
        rng = generator(seed, 2)
        batches = np.resize(held_out, (4, batch))
        return float(np.mean([loss_on(model, indices, rng).item() for indices in batches]))

    trainer = Trainer(net, rate=preset.rate, decay=preset.decay, muon=preset.muon)
    average = trainer.train(loss, run, f"{scenes.digest} {preset}", validate)
    record = {"steps": trainer.step, "validation_loss": trainer.validation_loss}
    return Part({"architecture": architecture} | record, weights_of(average, np.float16))
