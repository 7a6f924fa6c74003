"""Training the predictor on its own searches."""

from collections.abc import Callable

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor
from torch.nn import functional as F

from diffatd.base.packing import Arrays
from diffatd.models.priors.predictor import WINDOW
from diffatd.nets.group import rank
from diffatd.nets.loop import Run, Trainer
from diffatd.nets.networks import generator, load_network, new_network, place, weights_of
from diffatd.training.examples import Example
from diffatd.training.network import Network
from diffatd.training.searches import TrainingSearch

BATCH, POOL = 24, 384


def train_predictor(
    draw: Callable[[Generator], Example], run: Run, *, start: Arrays | None, identity: str
) -> Arrays:
    """Train from the weights `start`, or from nothing, on the examples that `draw` makes.

    Each step takes a few searches from a pool. The forecasts that give its loss also choose those
    searches' next cells, so the predictor meets the states that it leads to, at no extra cost.
    """
    seed, device = run.seed, run.device
    if start is None:
        net = place(new_network(Network, generator(seed)), device)
    else:
        net = load_network(Network, start, device).requires_grad_()
    rng = np.random.default_rng([seed, rank()])
    pool: dict[int, TrainingSearch] = {}

    def practice(slot: int) -> TrainingSearch:
        if slot not in pool:
            pool[slot] = first = TrainingSearch(draw(rng), rng)
            # The first searches start part-way, so that each batch holds every stage.
            first.advance(np.full((WINDOW, WINDOW), 0.1), int(rng.integers(first.budget)), rng)
        elif pool[slot].done:
            pool[slot] = TrainingSearch(draw(rng), rng)
        return pool[slot]

    def loss(step: int) -> Tensor:
        batch = [practice(int(slot)) for slot in rng.choice(POOL, BATCH, replace=False)]
        lessons = zip(*(search.training_example() for search in batch), strict=True)
        features, answers = (torch.from_numpy(np.stack(part)).to(device) for part in lessons)
        logits = net(features)
        forecast = logits.detach().sigmoid()
        worth = (forecast[..., 0] + 2 * forecast[..., 2]).cpu().numpy()
        for search, scores in zip(batch, worth, strict=True):
            search.advance(scores, min(2 + int(search.measured.sum()) // 8, 16), rng)
        errors = F.binary_cross_entropy_with_logits(logits, answers[..., :3], reduction="none")
        # Cells that might be chosen matter most. A weight that ignores the answer adds no bias.
        weight = answers[..., 3] * (0.2 + forecast[..., 0])
        return (errors @ errors.new_tensor([1, 0.3, 0.5]) * weight).mean() * 4

    trainer = Trainer(net, rate=3e-3 if start is None else 1e-3, decay=0.03, muon=True)
    return weights_of(trainer.train(loss, run, identity), np.float16)
