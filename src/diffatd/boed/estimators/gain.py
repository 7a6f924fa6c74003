"""Expected information gain, by any method, through one call."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import torch
from torch import Tensor

from diffatd.base.checks import one_of, whole_number
from diffatd.base.errors import InputError
from diffatd.boed.estimate import Bound, Estimate, Mean, warn
from diffatd.boed.estimators import exact, nested, nuisance, ratio, variational
from diffatd.boed.estimators.interest import interest_of, split_of
from diffatd.boed.guides.fit import GuideLike
from diffatd.boed.model.checks import (
    check_not_random,
    checked,
    checked_model,
    default_method,
    need_likelihood,
)
from diffatd.boed.model.model import Model
from diffatd.boed.posteriors import rejection
from diffatd.boed.tensors import seeded


@dataclass(frozen=True)
class Method:
    run: Callable[..., Mean]
    bound: Bound
    options: dict[str, Any]
    """Those it takes, with their defaults."""
    simulators: bool = False
    with_nuisance: Callable[..., nuisance.Bounded] | None = None
    """Takes the place of `run` when there is nuisance, for all the designs at once."""


SAMPLED = {"samples": 10_000}
GUIDED = SAMPLED | {"guide": "auto", "steps": 300}


def _nested(run: Callable[..., Mean], bound: Bound) -> Method:
    split = partial(nuisance.nested, lower=bound == "lower")
    return Method(run, bound, SAMPLED | {"inner": 2000}, with_nuisance=split)


def _weighted(bound: Bound) -> Method:
    run = partial(variational.weighted, contrast=bound == "lower")
    split = partial(nuisance.weighted, lower=bound == "lower")
    return Method(run, bound, GUIDED | {"inner": 20}, with_nuisance=split)


METHODS = {
    "closed-form": Method(exact.closed_form, "neither", {}),
    "exact": Method(exact.exact, "neither", SAMPLED),
    "nmc": _nested(nested.nmc, "upper"),
    "pce": _nested(nested.pce, "lower"),
    "posterior": Method(variational.posterior, "lower", GUIDED, True),
    "marginal": Method(variational.marginal, "upper", GUIDED),
    "vnmc": _weighted("upper"),
    "ace": _weighted("lower"),
    "abc": Method(rejection.abc_gain, "lower", SAMPLED, True),
    "lfire": Method(ratio.lfire, "neither", SAMPLED | {"steps": 400}, True),
    "marginal-likelihood": Method(variational.marginal_likelihood, "neither", GUIDED, True),
}
SECOND_TRY, DOUBTFUL = 0.03, 0.15  # Slack, with nuisance, that is worth more work, and a warning.
LEAST = {"samples": 2, "inner": 1, "steps": 0}


@torch.no_grad()
def eig(
    model: Model,
    designs: Any,
    method: str | None = None,
    *,
    samples: int | None = None,
    inner: int | None = None,
    guide: GuideLike | None = None,
    steps: int | None = None,
    seed: int = 0,
) -> Estimate:
    """The mutual information between the parameters of interest and the outcome, for each design.

    Every design gets the same random numbers, so differences are surer than the errors suggest.

    Args:
        designs: Along the first axis. They may be scalars.
        method: `closed-form`, `exact`, `nmc`, `pce`, `posterior`, `marginal`, `vnmc`, `ace`, `abc`,
            `lfire` or `marginal-likelihood`. By default `nmc`, or `posterior` for a simulator.
            With nuisance, the default also tries `vnmc` if `nmc` has too few draws that fit, and
            gives the tighter. `marginal` cannot leave nuisance out.
        samples: N, the outcomes averaged over. A guide is fitted on as many others.
        inner: M or L, the draws of theta that each outcome is compared with.
        guide: `auto`, `gaussian`, `flow`, or your own `guide(given, design)`, which returns a
            distribution. If it is a module, a copy is trained for each design.
        steps: Of gradient descent on the guide or the classifier.
    """
    designs = checked_designs(checked_model(model), "designs", designs)
    given = {"samples": samples, "inner": inner, "guide": guide, "steps": steps}
    name = method or default_method(model)
    chosen, options = method_options(model, name, given)
    if not chosen.simulators:
        check_not_random(model, designs)
    gain, slack = _estimate(model, designs, name, options, seed)
    if slack is None:
        return doubted(gain, options.get("inner"))
    if max(slack) > SECOND_TRY and not method and inner is None:
        quick = {"samples": options["samples"], "inner": 16, "guide": "gaussian", "steps": 0}
        worst = slack.index(max(slack))
        other, gaps = _estimate(model, designs[worst][None], "vnmc", quick, seed)
        if other.value < gain.value[worst]:  # Of two upper bounds, the lower is the better.
            gain, gaps = (
                _estimate(model, designs, "vnmc", quick, seed)
                if len(designs) > 1
                else (other, gaps)
            )
            slack = [min(pair) for pair in zip(slack, gaps or slack, strict=True)]
    if max(slack) > DOUBTFUL and gain.value.isfinite().all():
        warn(
            f"Few of the inner draws fit an outcome, so {gain.method} is probably too "
            f"{'high' if chosen.bound == 'upper' else 'low'}. Raise inner, or use boed.bracket."
        )
    return doubted(gain, None)


def _estimate(
    model: Model, designs: Tensor, name: str, options: dict[str, Any], seed: int
) -> tuple[Estimate, list[float] | None]:
    """And the slack, if the method tells it."""
    method, split, means, slack = METHODS[name], split_of(model), list[Mean](), None
    if split and method.with_nuisance:
        with seeded(seed):
            means, slack = method.with_nuisance(model, split, designs, **options)
    else:
        for design in designs:
            with seeded(seed):
                means.append(method.run(model, design, **options))
    dtype = torch.promote_types(model.dtype, designs.dtype)
    value, stderr = torch.tensor(means, dtype=dtype, device=designs.device).unbind(1)
    if not split and name in ("posterior", "vnmc", "ace", "abc"):  # These use the prior's density.
        stderr = stderr.hypot(stderr.new_tensor(getattr(model.prior, "density_error", 0.0)))
    return Estimate(
        value, stderr, method.bound if interest_of(model).exact else "neither", name
    ), slack


def bracket(
    model: Model, designs: Any, *, methods: Sequence[str] = ("ace", "vnmc"), **options: Any
) -> tuple[Estimate, Estimate]:
    """A lower and an upper bound, between which the truth lies. `options` are those of `eig`."""
    need_likelihood(checked_model(model), "An upper bound", "eig gives a lower one")
    names = [methods] if isinstance(methods, str) else methods
    if [METHODS[one_of("method", name, METHODS)].bound for name in names] != ["lower", "upper"]:
        raise InputError("methods must be a lower and then an upper bound, such as ('pce', 'nmc').")
    for name in methods:
        method_options(model, name, options)
    return eig(model, designs, methods[0], **options), eig(model, designs, methods[1], **options)


def checked_designs(model: Model, name: str, designs: Any) -> Tensor:
    designs = checked(model, name, designs).detach()
    if not designs.ndim or not len(designs):
        raise InputError(f"{name} must list at least one design along its first axis, as [design].")
    return designs


def method_options(model: Model, name: str, given: dict[str, Any]) -> tuple[Method, dict[str, Any]]:
    method = METHODS[one_of("method", name, METHODS)]
    if not method.simulators:
        usable = ", ".join(name for name, other in METHODS.items() if other.simulators)
        need_likelihood(model, f"The method {name!r}", f"choose one of {usable}")
    if name == "marginal" and split_of(model):
        raise InputError(
            "The method 'marginal' does not support interest, as it needs the likelihood of those "
            "parameters alone. For an upper bound, use 'nmc' or 'vnmc'."
        )
    given = {key: value for key, value in given.items() if value is not None and key != "seed"}
    for key, value in given.items():
        if key not in method.options:
            takes = ", ".join(method.options) or "no options"
            raise InputError(f"The method {name!r} has no use for {key}; it takes {takes}.")
        if key in LEAST:
            given[key] = whole_number(key, value, LEAST[key])
    return method, method.options | given


def doubted(gain: Estimate, inner: int | None) -> Estimate:
    """Warn of what the standard error does not show."""
    name, highest = gain.method, float(gain.value.max())
    if not gain.value.isfinite().all():
        warn(
            f"{name} is infinite, as an outcome had no probability under the inner draws or the "
            "guide. Raise inner, or use a lower bound such as 'pce'."
        )
    # Within two nats of the ceiling, few of the inner draws fit an outcome, and the bias is plain.
    elif name in ("nmc", "pce", "spce") and inner and highest > math.log(inner + 1) - 2:
        side, more = (
            "high" if name == "nmc" else "low",
            ", or use 'ace' and 'vnmc'" * (name != "spce"),
        )
        warn(
            f"{name} gives {highest:.2f} nats, near or past its ceiling of log(inner + 1) = "
            f"{math.log(inner + 1):.2f}, so it is probably too {side}. Raise inner{more}."
        )
    elif gain.bound == "upper" and (gain.value + 5 * gain.stderr < -1e-3).any():
        warn(
            f"{name} is an upper bound, yet below 0. A distribution of your own needs a normalised "
            "log_prob, and a `support` that says where its draws lie."
        )
    return gain
