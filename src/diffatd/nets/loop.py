"""The loop that trains every network: a limit, a moving average of weights, checkpoints."""

import copy
import math
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Generic

import torch
from torch import Tensor, nn

from diffatd.base.checks import positive, whole_number
from diffatd.base.errors import FileError, NumericalError
from diffatd.base.files import read_whole, write_atomically
from diffatd.base.packing import nest, pack, settings_in, unnest, unpack
from diffatd.base.steps import Progress
from diffatd.nets import group
from diffatd.nets.muon import Muon
from diffatd.nets.networks import Net, load_moments, moments_of, tensors, weights_of

CHECKPOINT_SECONDS, DEFAULT_MINUTES = 30, 5


@dataclass(frozen=True)
class Limit:
    """Training ends at whichever comes first. Only `steps` alone is reproducible."""

    seconds: float = math.inf
    steps: float = math.inf

    @classmethod
    def of(cls, minutes: float | None, steps: int | None) -> "Limit":
        """From a user's arguments."""
        if minutes is None:
            minutes = DEFAULT_MINUTES if steps is None else math.inf
        else:
            minutes = positive("minutes", minutes)
        return cls(60 * minutes, math.inf if steps is None else whole_number("steps", steps))

    def share(self, step: int, seconds: float) -> float:
        return max(step / self.steps, seconds / self.seconds)


@dataclass(frozen=True)
class Run:
    """How a training is to be carried out, whatever it trains."""

    limit: Limit
    seed: int
    device: torch.device
    checkpoint: Path | None = None
    progress: Callable[[Progress], None] | None = None
    started: float = field(default_factory=time.monotonic)
    """The time limit counts from here, so that it covers the preparations too."""


def is_checkpoint(path: Path) -> bool:
    return "identity" in settings_in(path)


class Trainer(Generic[Net]):
    """Trains `net`; `average` is the exponential moving average of its weights."""

    def __init__(
        self,
        net: Net,
        *,
        rate: float,
        decay: float,
        muon: bool,
        remedy: str = "look for extreme values in the images, such as a no-data marker",
    ) -> None:
        self.net, self.rate, self.remedy = net, rate, remedy
        self.average = copy.deepcopy(net).requires_grad_(False)
        self.step, self.seconds = 0, 0.0
        self.validation_loss: float | None = None
        # Thin matrices are the first and last layers, which do better under Adam.
        hidden = [p for p in net.parameters() if muon and p.ndim > 1 and min(p.shape[:2]) >= 16]
        rest = [p for p in net.parameters() if not any(p is h for h in hidden)]
        self.optimisers: list[torch.optim.Optimizer] = [
            torch.optim.AdamW(rest, rate, weight_decay=decay),
            *([Muon(hidden, rate, decay)] if hidden else []),
        ]

    def train(
        self,
        loss: Callable[[int], Tensor],
        run: Run,
        identity: str,
        validate: Callable[[Net], float] | None = None,
    ) -> Net:
        """Minimise `loss(step)`. A checkpoint is resumed if it has the same `identity` and seed."""
        limit, checkpoint, progress = run.limit, run.checkpoint, run.progress
        identity = f"{identity} {run.seed}"
        if checkpoint and checkpoint.exists():
            self._resume(checkpoint, identity)
        started, reviewed = run.started - self.seconds, self.seconds
        done = limit.share(self.step, self.seconds)
        while done < 1:
            value = self._advance(loss(self.step), done, started)
            done = limit.share(self.step, self.seconds)
            if done >= 1 or self.seconds - reviewed > CHECKPOINT_SECONDS:
                reviewed = self.seconds
                self.validation_loss = validate(self.average) if validate else None
                if checkpoint and not group.rank():
                    self._save(checkpoint, identity)
            if progress:
                progress(Progress(self.step, min(done, 1), value, self.validation_loss))
        return self.average

    def _advance(self, loss: Tensor, done: float, started: float) -> float:
        self.net.zero_grad()
        loss.backward()
        # Processes share their clocks with their gradients, so that all stop at the same step.
        figures = torch.stack(
            [loss.detach().float(), loss.new_tensor(time.monotonic() - started).float()]
        )
        group.average_([figures, *(p.grad for p in self.net.parameters() if p.grad is not None)])
        size = nn.utils.clip_grad_norm_(self.net.parameters(), 1.0)
        value, self.seconds, slope = torch.cat([figures, size[None]]).tolist()
        if not math.isfinite(value + slope):
            what = (
                f"loss became {value}" if not math.isfinite(value) else f"gradient became {slope}"
            )
            raise NumericalError(f"The training {what} at step {self.step}; {self.remedy}.")
        self.step += 1
        for optimiser in self.optimisers:
            optimiser.param_groups[0]["lr"] = self.rate * min(self.step / 20, 1, 1.5 * (1 - done))
            optimiser.step()
        with torch.no_grad():
            # The average looks back over a twentieth of the steps so far, and at most 1,000.
            pull = max(1 / (1 + self.step / 20), 1e-3)
            for mean, weight in zip(self.average.parameters(), self.net.parameters(), strict=True):
                mean.lerp_(weight, pull)
        return value

    def _save(self, path: Path, identity: str) -> None:
        arrays = nest("net", weights_of(self.net)) | nest("average", weights_of(self.average))
        for number, optimiser in enumerate(self.optimisers):
            arrays |= nest(str(number), moments_of(optimiser))
        settings = {"identity": identity, "step": self.step, "seconds": self.seconds}
        settings |= {"validation_loss": self.validation_loss}
        write_atomically(path, pack(settings, arrays), is_checkpoint)

    def _resume(self, path: Path, identity: str) -> None:
        remedy = "delete it to start afresh"
        settings, arrays = unpack(read_whole(path), f"The checkpoint {path}", remedy)
        if settings.get("identity") != identity:
            raise FileError(f"The checkpoint {path} is for other data or settings; {remedy}.")

        self.step, self.seconds = settings["step"], settings["seconds"]
        self.validation_loss = settings["validation_loss"]
        self.net.load_state_dict(tensors(unnest("net", arrays)))
        self.average.load_state_dict(tensors(unnest("average", arrays)))
        for number, optimiser in enumerate(self.optimisers):
            load_moments(optimiser, unnest(str(number), arrays))
