"""A learned design policy, and its file."""

import math
from dataclasses import asdict, dataclass
from importlib import resources
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from diffatd.base.errors import FileError, InputError
from diffatd.base.files import PathLike, read_whole, write_atomically
from diffatd.base.packing import of_format, pack, unpack
from diffatd.boed.designs.limits import Box
from diffatd.boed.sequence.networks import NETWORKS, Network, Proposal
from diffatd.boed.tensors import real, seeded
from diffatd.nets.networks import tensors, weights_of

FORMAT, VERSION = "diffatd-design-policy", 3
BUNDLED = ("location-finding",)


@dataclass(frozen=True)
class Layout:
    network: str
    horizon: int
    design_shape: tuple[int, ...]
    outcome_shape: tuple[int, ...]
    theta_size: int

    @property
    def places(self) -> bool:
        """Whether the parameters are places, like the designs."""
        return self.network != "sum"


class DesignPolicy(nn.Module):
    """`policy(designs, outcomes)`: histories (batch, t, ...) to next designs (batch, ...).

    t may be 0. The same history, in any order, always gives the same design.
    """

    horizon: int
    """The number of experiments that it was trained for."""
    design_shape: tuple[int, ...]
    low: Tensor
    high: Tensor
    centre: Tensor
    scale: Tensor
    scatter: Tensor

    def __init__(self, layout: Layout) -> None:
        super().__init__()
        self.layout, self.design_shape, self.horizon = layout, layout.design_shape, layout.horizon
        self.size, outcome = math.prod(layout.design_shape), math.prod(layout.outcome_shape)
        self.network: Network = NETWORKS[layout.network](self.size, outcome, layout.theta_size)
        for name, value in {
            "low": torch.full((self.size,), -math.inf),
            "high": torch.full((self.size,), math.inf),
            "centre": torch.zeros(
                self.size + outcome
            ),  # Of an unconstrained design and its outcome.
            "scale": torch.ones(self.size + outcome),
            "scatter": torch.zeros(layout.horizon, self.size),  # Stands for the jitter of training.
        }.items():
            self.register_buffer(name, value)
        self._box: Box | None = None
        self.float()

    def forward(self, designs: Any, outcomes: Any) -> Tensor:
        designs, outcomes = real("designs", designs), real("outcomes", outcomes)
        self._check(designs, outcomes)
        (batch, length), size = designs.shape[:2], self.size
        steps = self.steps(
            designs.reshape(batch, length, size).to(self.centre),
            outcomes.reshape(batch, length, len(self.centre) - size).to(self.centre),
        )
        proposal = self.propose(F.pad(steps, (0, 0, 1, 0)))
        scatter = self.scatter[length % self.horizon]
        return self.design(proposal.design + proposal.log_jitter.exp() * scatter).to(designs)

    def steps(self, designs: Tensor, outcomes: Tensor) -> Tensor:
        """Flat designs and outcomes as the network sees them."""
        free = designs if self.layout.places else self.box.inv(designs)
        return (torch.cat([free, outcomes], -1) - self.centre) / self.scale

    def propose(self, steps: Tensor, codes: Tensor | None = None) -> Proposal:
        progress = min((steps.shape[1] - 1) / self.horizon, 1)
        return self.network(steps, self.network.encode(steps) if codes is None else codes, progress)

    def design(self, standard: Tensor) -> Tensor:
        """From the network's numbers to the user's."""
        free = self.centre[: self.size] + self.scale[: self.size] * standard
        # Places must keep their geometry, so their limits cut and do not bend.
        design = free.clamp(self.low, self.high) if self.layout.places else self.box(free)
        return design.reshape(len(design), *self.design_shape)

    @property
    def box(self) -> Box:
        if self._box is None or self._box.low.device != self.low.device:
            self._box = Box((self.low, self.high), self.low)
        return self._box

    def save(self, path: PathLike, *, overwrite: bool = False) -> None:
        """It replaces a design policy, and any other file only with `overwrite`."""
        settings = {"format": FORMAT, "version": VERSION, "layout": asdict(self.layout)}
        write_atomically(path, pack(settings, weights_of(self)), overwrite or of_format(FORMAT))

    def _check(self, designs: Tensor, outcomes: Tensor) -> None:
        leading, empty = designs.shape[:2], designs.shape[1:2] == (0,) == outcomes.shape[1:2]
        shapes = (*leading, *self.design_shape), (*leading, *self.layout.outcome_shape)
        if designs.ndim < 2 or not (empty or (designs.shape, outcomes.shape) == shapes):
            wanted = (
                ", ".join(map(str, ("batch", "t", *shape[len(leading) :]))) for shape in shapes
            )
            raise InputError(
                "designs and outcomes must have shapes ({}) and ({}), ".format(*wanted)
                + f"not {tuple(designs.shape)} and {tuple(outcomes.shape)}."
            )


def load_design_policy(source: PathLike) -> DesignPolicy:
    """A bundled policy by its name (`"location-finding"`), or one that `save` wrote."""
    if source in BUNDLED:
        data = (resources.files("diffatd") / f"data/{source}.policy").read_bytes()
    elif Path(source).exists():
        data = read_whole(source)
    else:
        raise FileError(
            f"There is no design policy {str(source)!r}; give a file, or a bundled name "
            f"({', '.join(BUNDLED)})."
        )
    settings, arrays = unpack(data, str(source), "copy it again, or train it again")
    if settings.get("format") != FORMAT:
        raise FileError(f"{source} is not a design policy; give a file that its `save` wrote.")
    if settings["version"] > VERSION:
        raise FileError(f"{source} was written by a later release; upgrade diffatd.")
    # Versions 2 and 3 only added a kind of network each, so earlier ones are read as they are.
    layout = {k: tuple(v) if isinstance(v, list) else v for k, v in settings["layout"].items()}
    with seeded(0):
        policy = DesignPolicy(Layout(**layout))  # type: ignore[arg-type]
    policy.load_state_dict(tensors(arrays))
    return policy.requires_grad_(False)
