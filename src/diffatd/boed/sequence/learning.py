"""Deep Adaptive Design: train a network once, and it picks each next design at once."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn
from torch.quasirandom import SobolEngine

from diffatd.base.checks import amount, one_of, whole_number
from diffatd.base.errors import InputError
from diffatd.base.files import PathLike, check_writable
from diffatd.base.steps import Progress
from diffatd.boed.designs.limits import Box, Ends
from diffatd.boed.estimators.interest import interest_of
from diffatd.boed.model.checks import check_not_random, checked_model, example, need_likelihood
from diffatd.boed.model.distributions import unconstraining
from diffatd.boed.model.model import Model
from diffatd.boed.sequence.networks import NETWORKS
from diffatd.boed.sequence.objectives import Greedy, PosteriorBound, spce
from diffatd.boed.sequence.parallel import is_parallel, outcomes_at
from diffatd.boed.sequence.policy import DesignPolicy, Layout
from diffatd.boed.tensors import real, rows, seeded
from diffatd.nets.group import rank
from diffatd.nets.loop import Limit, Run, Trainer

MAX_TABLE = 2**27  # Likelihoods that training holds at once.
INNER = {"spce": 256, "greedy": 1024}


def train_design_policy(
    model: Model,
    horizon: int,
    start: Any,
    *,
    within: Ends | None = None,
    objective: str = "spce",
    network: str = "sum",
    minutes: float | None = None,
    steps: int | None = None,
    samples: int = 128,
    inner: int | None = None,
    rate: float = 3e-3,
    seed: int = 0,
    initial: DesignPolicy | None = None,
    checkpoint: PathLike | None = None,
    progress: Callable[[Progress], None] | None = None,
) -> DesignPolicy:
    """A policy for `horizon` experiments with continuous designs. It trains on the model's device.

    Args:
        start: A typical design, which gives the shape and where training begins.
        within: `(low, high)` for each coordinate of a design. Either may be infinite.
        objective: `spce`, as in DAD. Far quicker on long sequences are `posterior`, for continuous
            outcomes, and `greedy`, for an outcome of a few values and gains under log(`inner`).
        network: `sum`, as in DAD. Where the parameters are places like the designs, `places`, or
            `chain`, which seeks them one after another and suits signals that mix. `scout` is a
            chain that also learns a map of where each place may be, and so loses fewer.
        minutes: The time limit, 5 if neither it nor `steps` is given.
        samples: Sequences in each step.
        inner: The draws of theta that they are compared with: 256, or 1,024 for `greedy`.
        initial: A policy whose weights training starts from. A `scout` may start from a `chain`.
        checkpoint: A file that is written every half minute, and resumed if it exists.
        progress: Called after each step. Its `loss` is minus the objective.
    """
    need_likelihood(checked_model(model, double=False), "A design policy", "use Experiment")
    one_of("objective", objective, ("spce", "posterior", "greedy"))
    run = Run(
        Limit.of(minutes, steps),
        seed,
        model.device,
        Path(checkpoint) if checkpoint else None,
        progress,
    )
    start = real("start", start).detach().to(model.device, torch.float32)
    horizon, samples = whole_number("horizon", horizon), whole_number("samples", samples, least=2)
    inner = _check_objective(model, objective, start, inner, samples, horizon)
    check_not_random(model, [start])
    if checkpoint:
        check_writable(checkpoint, True)  # The trainer refuses one that is not its own.
    with seeded(seed), torch.no_grad():
        policy = _new_policy(model, horizon, start, within, one_of("network", network, NETWORKS))
        if initial is not None:
            _take_weights(policy, initial)
        kind = PosteriorBound if objective == "posterior" else Greedy
        cohorts = None if objective == "spce" else kind(model, policy, samples, inner)
        if objective == "posterior":
            _scatter_evenly(policy, seed)
    remedy = "lower rate, or use within to keep the designs where the likelihood is finite"
    if checkpoint:
        remedy += f". The last good weights are in {checkpoint}, if half a minute had passed"
    trainer = Trainer(policy, rate=amount("rate", rate), decay=0.01, muon=True, remedy=remedy)

    def loss(step: int) -> Tensor:
        with seeded(seed, step, rank()):
            if cohorts:
                return -cohorts.bound(run.limit.share(step, trainer.seconds))
            return -spce(model, policy, samples, inner)

    identity = f"{policy.layout} {objective} {policy.centre.tolist()} {policy.scale.tolist()}"
    with torch.enable_grad():
        return trainer.train(loss, run, identity)


def _take_weights(policy: DesignPolicy, initial: DesignPolicy) -> None:
    """With their scaling, which they depend on, but not their limits or horizon."""
    if not isinstance(initial, DesignPolicy):
        raise InputError(f"initial must be a design policy, not {initial!r}; load it first.")
    same = replace(initial.layout, network=policy.layout.network, horizon=policy.horizon)
    if same != policy.layout or not isinstance(policy.network, type(initial.network)):
        raise InputError(
            f"initial has {initial.layout}, which does not fit {policy.layout}; give a policy "
            "with the same network and shapes."
        )
    policy.network.load_state_dict(initial.network.state_dict(), strict=False)
    policy.centre.copy_(initial.centre)
    policy.scale.copy_(initial.scale)


def _scatter_evenly(policy: DesignPolicy, seed: int) -> None:
    """Cover the jitter's normal evenly, so that a sequence needs no luck.

    Each slot has its own Sobol points, as every second point of one set lies to the same side.
    """
    slots = policy.network.slots
    for slot in range(slots):
        turns = policy.scatter[slot::slots]
        if len(turns):
            evenly = SobolEngine(policy.size, scramble=True, seed=seed + slot).draw(len(turns))
            turns.copy_(torch.special.ndtri(evenly.clamp(0.01, 0.99)))


def _check_objective(
    model: Model, objective: str, start: Tensor, inner: int | None, samples: int, horizon: int
) -> int:
    """Gives `inner`, with its default."""
    outcome, size = model.outcome(model.draw(2), start), example(model, start).numel()
    if objective != "spce" and interest_of(model).support.is_discrete:
        raise InputError(f"The objective {objective!r} needs continuous parameters; use 'spce'.")
    if objective == "posterior":
        if inner is not None or not outcome.has_rsample:
            raise InputError("The objective 'posterior' needs continuous outcomes, and no inner.")
        return 0
    if objective == "greedy":
        if not outcome.has_enumerate_support:
            raise InputError("The objective 'greedy' needs one outcome of a few possible values.")
        size = len(outcome.enumerate_support(expand=False))
    inner = whole_number(
        "inner",
        INNER[objective] if inner is None else inner,
        least=samples if objective == "greedy" else 1,
    )
    if samples * inner * horizon * size > MAX_TABLE:
        raise InputError(
            f"samples x inner x horizon must be at most {MAX_TABLE // size:,} here; use fewer."
        )
    return inner


def _new_policy(
    model: Model, horizon: int, start: Tensor, within: Ends | None, network: str
) -> DesignPolicy:
    """Scaled to the outcomes of designs around `start`."""
    box = Box(within, start)
    if not box.codomain.check(start).all():
        raise InputError(f"start must lie inside within, but is {start.tolist()}.")
    if not is_parallel(model, start):
        raise InputError(
            "To train a policy, likelihood must work under torch.vmap over designs: use torch "
            "operations, with torch.where in place of `if`, `int` or `.item()` on the design."
        )
    theta, support = model.draw(2048), interest_of(model).support
    phi = interest_of(model).of(theta)
    free = rows(phi if support.is_discrete else unconstraining(support).inv(phi)).float()
    size = start.numel()
    shapes = tuple(start.shape), tuple(example(model, start).shape)
    layout = Layout(network, horizon, *shapes, free.shape[1])
    if layout.places and (free.shape[1] % size or not torch.equal(free, rows(phi).float())):
        raise InputError(
            f"The network {network!r} needs theta to be unbounded points of size {size}."
        )
    policy = DesignPolicy(layout).to(start.device)
    policy.low.copy_(box.low.flatten())
    policy.high.copy_(box.high.flatten())
    policy.centre[:size] = (start if layout.places else box.inv(start)).flatten()
    if layout.places:
        policy.scale[:size] = free.reshape(-1, size).std(0).mean()
    designs = policy.design(torch.randn(len(theta), size, device=start.device))
    seen = rows(outcomes_at(model, theta[:, None], designs).sample()).float()
    policy.centre[size:], policy.scale[size:] = seen.mean(0), 1.5 * seen.std(0).clamp_min(1e-6)
    for part in policy.network.modules():
        if isinstance(emit := getattr(part, "emit", None), nn.Sequential):
            next(emit[-1].parameters()).mul_(0.1)
    return policy
