"""Networks from a history to the next design. The order of the history makes no difference.

They work on unconstrained, standardised numbers: designs (batch, t, d) and outcomes (batch, t, o).
The first row of a history is a blank, so that an empty one needs no case of its own.
"""

import math
from collections.abc import Iterable
from itertools import pairwise
from typing import NamedTuple, cast

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from diffatd.boed.sequence.fields import BLUR, Field, log_chance

FREEDOM = 4  # Of the guide's Student t. Heavy tails keep a lost source from swamping the gradient.


class Proposal(NamedTuple):
    design: Tensor
    log_jitter: Tensor
    """How far around `design` it pays to scatter."""
    centres: Tensor
    """(batch, components, size). With the next two, a mixture that stands for the posterior."""
    log_scales: Tensor
    logits: Tensor
    fields: tuple[tuple[Tensor, Tensor, Tensor], ...] = ()
    """For each place: points, their log chances, and where they are in use."""

    def log_guide(self, theta: Tensor) -> Tensor:
        """At theta (batch, ...). If that holds several places, each is taken to be independent."""
        size = self.centres.shape[2]
        scaled = (theta.reshape(len(theta), -1, 1, size) - self.centres[:, None]) * (
            -self.log_scales[:, None]
        ).exp()
        tail = (FREEDOM + size) / 2
        constant = (
            math.lgamma(tail) - math.lgamma(FREEDOM / 2) - size / 2 * math.log(FREEDOM * math.pi)
        )
        weights = self.logits.log_softmax(1) - self.log_scales.expand_as(self.centres).sum(2)
        each = weights[:, None] - tail * (scaled.square().sum(3) / FREEDOM).log1p()
        return (each.logsumexp(2) + constant).sum(1) + self._log_fields(theta)

    def _log_fields(self, theta: Tensor) -> Tensor:
        """Each field is for the place nearest to its link, of those that earlier links leave."""
        places = theta.reshape(len(theta), -1, self.centres.shape[2])
        total, passed = theta.new_zeros(len(theta)), torch.zeros_like(places[..., 0])
        for link, (points, log_chances, used) in enumerate(self.fields):
            gaps = (places - self.centres[:, link, None].detach()).norm(dim=2) + passed
            own = gaps.argmin(1, keepdim=True)
            passed = passed.scatter(1, own, math.inf)
            total = total + used * log_chance(points, log_chances, places).gather(1, own)[:, 0]
        return total


def layers(*widths: int) -> nn.Sequential:
    parts = [part for a, b in pairwise(widths) for part in (nn.Linear(a, b), nn.ReLU())]
    return nn.Sequential(*parts[:-1])


class Sum(nn.Module):
    """DAD's network: encode each step, add the codes up, and emit a design."""

    CODE, WIDTH, COMPONENTS = 64, 128, 4
    slots = 1

    def __init__(self, design: int, outcome: int, theta: int) -> None:
        super().__init__()
        self.sizes = [design, design, *[self.COMPONENTS * theta] * 2, self.COMPONENTS]
        self.encode = layers(design + outcome, self.CODE, self.CODE, self.CODE)
        self.emit = layers(self.CODE + 1, self.WIDTH, self.WIDTH, sum(self.sizes))

    def forward(self, steps: Tensor, codes: Tensor, progress: float) -> Proposal:
        design, jitter, *guide, logits = (2 * self.emit(_pooled(codes, progress))).split(
            self.sizes, 1
        )
        centres, scales = (part.unflatten(1, (self.COMPONENTS, -1)) for part in guide)
        return Proposal(design, _bounded(jitter), centres, _bounded(scales), logits)


class Places(nn.Module):
    """For parameters that are places, such as sources, sought by measuring at places.

    Each slot attends to some past designs, and takes their mean as its anchor. It then sees the
    history relative to that, and answers in multiples of its own uncertainty. So what it learns
    about closing in at one scale holds at every other. The slots take turns at the design: given
    the choice, training settles on refining one place and neglects the rest.
    """

    CODE, WIDTH, NEAR = 64, 128, 32

    def __init__(self, design: int, outcome: int, theta: int) -> None:
        super().__init__()
        self.dims, self.slots = design, theta // design
        self.sizes = [design, design, 1, 1, 1]
        self.encode = layers(design + outcome, self.CODE, self.CODE).append(nn.ReLU())
        self.query = layers(self.CODE + 1, self.WIDTH, self.slots * self.CODE)
        self.relate = layers(design + outcome + 2, self.NEAR, self.NEAR).append(nn.ReLU())
        seen = self.CODE + 1 + self.slots * (design + self.NEAR)
        self.emit = layers(seen, self.WIDTH, self.WIDTH, self.slots * sum(self.sizes))

    def forward(self, steps: Tensor, codes: Tensor, progress: float) -> Proposal:
        pooled, (batch, length, _) = _pooled(codes, progress), codes.shape
        attention = (self.query(pooled).view(batch, self.slots, -1) @ codes.mT).softmax(2)
        anchors = attention @ steps[..., : self.dims]
        # Features come before the history's axis until the end, as torch is slow over a short last.
        columns = steps.mT.contiguous()[:, None]
        outcomes = columns[:, :, self.dims :].expand(-1, self.slots, -1, -1)
        weights = attention[:, :, None]
        around = _seen_from(anchors, columns[:, :, : self.dims])
        features = torch.cat([around, outcomes, 3 * weights], 2)
        near = (weights + 0.5 / length**0.5) @ self.relate(features.mT.contiguous())
        emitted = self.emit(torch.cat([pooled, anchors.flatten(1), near.flatten(1)], 1))
        shift, aim, scale, jitter, logits = emitted.view(batch, self.slots, -1).split(self.sizes, 2)
        centres, log_scales, designs, jitters = _around(anchors, shift, aim, scale, jitter)
        turn = length % self.slots
        return Proposal(designs[:, turn], jitters[:, turn], centres, log_scales, logits[..., 0])


class Chain(nn.Module):
    """For places whose signals mix, such as sources. It seeks them one after another.

    Each link works like a slot of `Places`, but also sees where every reading lies from the places
    that the links before it found. So it can learn to discount the signal that they explain. The
    first link that is still vague gives the design, and when none is, the vaguest.
    """

    FOUND = math.log(0.04)  # A scale, as a share of the prior's.
    slots = 1

    def __init__(self, design: int, outcome: int, theta: int) -> None:
        super().__init__()
        self.encode = nn.Identity()  # A reading's code changes with what has been found.
        self.links = nn.ModuleList(_Link(design, outcome, n) for n in range(theta // design))

    def forward(self, steps: Tensor, codes: Tensor, progress: float) -> Proposal:
        return self._in_turn(self._proposals(steps, progress))

    def _proposals(self, steps: Tensor, progress: float) -> list[Proposal]:
        columns, found = steps.mT.contiguous(), list[Proposal]()
        for link in self.links:
            found.append(link(columns, found, progress))
        return found

    def _in_turn(self, found: list[Proposal]) -> Proposal:
        designs, jitters, centres, log_scales, logits = (
            torch.stack(each, 1) for each in zip(*(one[:5] for one in found), strict=True)
        )
        widths = log_scales.detach()[..., 0]
        vague = widths > self.FOUND
        turn = (
            torch.arange(len(widths)),
            vague.int().argmax(1).where(vague.any(1), widths.argmax(1)),
        )
        return Proposal(designs[turn], jitters[turn], centres, log_scales, logits)


class Scout(Chain):
    """A chain whose links, while they are lost, measure at the peak of a `Field`.

    A link's guide has one peak, so a link that has found nothing hovers between the likely places.
    """

    LOST = math.log(0.45)

    def __init__(self, design: int, outcome: int, theta: int) -> None:
        super().__init__(design, outcome, theta)
        self.dims = design
        self.fields = nn.ModuleList(Field(design, outcome + 2 * n) for n in range(len(self.links)))

    def forward(self, steps: Tensor, codes: Tensor, progress: float) -> Proposal:
        found, fields = self._proposals(steps, progress), []
        places, features = steps[:, 1:].detach().tensor_split([self.dims], 2)
        for number, field in enumerate(cast(Iterable[Field], self.fields)):
            own = found[number]
            log_chances, lost = field(places, features), own.log_scales > self.LOST
            found[number] = own._replace(
                design=field.points[log_chances.argmax(1)].where(lost, own.design),
                log_jitter=own.log_jitter.masked_fill(lost, math.log(BLUR)),
            )
            fields.append((field.points, log_chances, lost[:, 0]))
            distances = _seen_from(own.centres.detach(), places.mT)[:, -1:].mT
            doubt = (own.log_scales.detach() / 2 + 1)[:, None].expand_as(distances)
            features = torch.cat([features, distances, doubt], 2)
        return self._in_turn(found)._replace(fields=tuple(fields))


class _Link(nn.Module):
    CODE, WIDTH = 48, 128

    def __init__(self, design: int, outcome: int, earlier: int) -> None:
        super().__init__()
        self.dims, self.sizes = design, [design, design, 1, 1, 1]
        reading = design + outcome + earlier * (design + 1)
        self.encode = layers(reading, self.CODE, self.CODE).append(nn.ReLU())
        self.query = layers(self.CODE + 1, self.WIDTH, self.CODE)
        self.relate = layers(reading + 2, self.CODE, self.CODE).append(nn.ReLU())
        seen = 3 * self.CODE + 1 + design + earlier * (design + 1)
        self.emit = layers(seen, self.WIDTH, self.WIDTH, sum(self.sizes))

    def forward(self, columns: Tensor, earlier: list[Proposal], progress: float) -> Proposal:
        """`columns` is (batch, features, t). The result is for one place, so has no components."""
        places, length = columns[:, : self.dims], columns.shape[2]
        others = [_seen_from(other.centres.detach(), places) for other in earlier]
        codes = self.encode(torch.cat([columns, *others], 1).mT.contiguous())
        pooled = _pooled(codes, progress)
        attention = (self.query(pooled)[:, None] * codes).sum(2).softmax(1)[:, None]
        anchor = (attention * places).sum(2)
        features = [_seen_from(anchor, places), columns[:, self.dims :], 3 * attention, *others]
        related = self.relate(torch.cat(features, 1).mT.contiguous())
        near = torch.cat([attention, torch.full_like(attention, length**-0.5)], 1) @ related
        known = [
            torch.cat([other.centres.detach() - anchor, other.log_scales.detach() / 3], 1)
            for other in earlier
        ]
        emitted = self.emit(torch.cat([pooled, anchor, near.flatten(1), *known], 1))
        shift, aim, scale, jitter, logit = emitted.split(self.sizes, 1)
        centre, log_scale, design, log_jitter = _around(anchor, shift, aim, scale, jitter)
        return Proposal(design, log_jitter, centre, log_scale, logit[:, 0])


def _seen_from(origin: Tensor, places: Tensor) -> Tensor:
    """The direction and log distance of `places` (..., dims, t), from `origin` (..., dims)."""
    offsets = places - origin[..., None]
    square = offsets.square().sum(-2, keepdim=True) + 4e-4
    return torch.cat([offsets * square.rsqrt(), square.log() / 2 + 1], -2)


def _around(
    anchor: Tensor, shift: Tensor, aim: Tensor, scale: Tensor, jitter: Tensor
) -> tuple[Tensor, Tensor, Tensor, Tensor]:
    """A place and its log scale, then a design and its log jitter, in multiples of that scale."""
    log_scale = _bounded(2 * scale)
    unit = 2 * log_scale.detach().exp()
    centre = anchor + unit * shift
    # The designs follow the guide, and must not pull it away from the truth.
    return centre, log_scale, centre.detach() + unit * aim, _bounded(log_scale.detach() + jitter)


def _bounded(log_scale: Tensor) -> Tensor:
    """Little wider than the prior. The ceiling is soft, so that a scale can come back from it."""
    return (0.3 - F.softplus(0.3 - log_scale, beta=2)).clamp_min(-6)


def _pooled(codes: Tensor, progress: float) -> Tensor:
    return F.pad(codes.sum(1) / codes.shape[1] ** 0.5, (0, 1), value=2 * progress - 1)


Network = Sum | Places | Chain
NETWORKS: dict[str, type[Network]] = {"sum": Sum, "places": Places, "chain": Chain, "scout": Scout}
