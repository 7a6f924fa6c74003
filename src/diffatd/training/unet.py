"""Training a U-Net denoiser on unlabelled scenes."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import torch
from torch import Tensor

from diffatd.models.diffusion.process import noise
from diffatd.models.diffusion.unet import UNet
from diffatd.models.priors.prior import Part
from diffatd.nets.group import rank
from diffatd.nets.loop import Run, Trainer
from diffatd.nets.networks import generator, new_network, place, weights_of
from diffatd.training.scenes import Scenes
from diffatd.training.symmetries import symmetries


@dataclass(frozen=True)
class Preset:
    """The defaults are those of the paper's appendix J."""

    widths: tuple[int, ...]
    embedding: int
    blocks: int = 2
    patch: int = 1
    texture: float = field(default=1.0, repr=False)  # Checkpoints hold the repr.
    rate: float = 1e-4
    decay: float = 1e-4
    muon: bool = False

    def suited_to(self, shape: tuple[int, int, int]) -> "Preset":
        """A network on patches takes larger ones in a large scene, to see further for less work."""
        side = max(shape[:2])
        if self.patch == 1 or side <= 64:
            return self
        widths = (64, 64, 96) if side <= 256 else (64, 64, 96, 96)
        return replace(self, patch=4 if side <= 128 else 8, texture=0.1, widths=widths)


PRESETS = {
    "small": Preset((24, 48, 64), 32, blocks=1, patch=2, rate=4e-3, decay=0.01, muon=True),
    "paper-digits": Preset((32, 64, 128), 32),
    "paper": Preset((64, 128, 256, 256, 512), 128),
    "paper-xray": Preset((64, 128, 256, 256), 128),
}


def train_unet(scenes: Scenes, preset: Preset, run: Run) -> Part:
    seed, device = run.seed, run.device
    height, width, channels = scenes.shape
    preset = preset.suited_to(scenes.shape)
    architecture: dict[str, Any] = {
        "channels": channels,
        "widths": preset.widths,
        "blocks": preset.blocks,
        "embedding": preset.embedding,
        "patch": preset.patch,
        "texture": preset.texture,
    }
    net = place(new_network(lambda: UNet(**architecture), generator(seed)), device)
    training, held_out = scenes.split(seed)
    allowed = symmetries(scenes)
    batch = min(64, max(2, 2**16 // (height * width))) if device.type == "cpu" else 32

    def loss_on(model: UNet, pixels: np.ndarray, rng: torch.Generator) -> Tensor:
        clean = torch.from_numpy(pixels).permute(0, 3, 1, 2).to(device)
        # Times spread evenly over the batch lower the variance of the loss.
        t = (torch.arange(len(clean)) + torch.rand(1, generator=rng)) / len(clean)
        return model.loss(clean, t.to(device), noise(clean.shape, rng, device))

    def loss(step: int) -> Tensor:
        rng = np.random.default_rng([seed, step, rank()])
        chosen = scenes.scaled(rng.choice(training, batch))
        moves = rng.choice(len(allowed), batch)
        moved = [allowed[move](scene) for move, scene in zip(moves, chosen, strict=True)]
        return loss_on(net, np.stack(moved), generator(seed, 1, step, rank()))

    def validate(model: UNet) -> float:
        rng = generator(seed, 2)
        batches = scenes.scaled(np.resize(held_out, (4, batch)))
        return float(np.mean([loss_on(model, pixels, rng).item() for pixels in batches]))

    trainer = Trainer(net, rate=preset.rate, decay=preset.decay, muon=preset.muon)
    average = trainer.train(loss, run, f"{scenes.digest} {preset}", validate)
    record = {"steps": trainer.step, "validation_loss": trainer.validation_loss}
    return Part({"architecture": architecture} | record, weights_of(average, np.float16))
