"""What users give with a model, checked against it."""

from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor

from diffatd.base.errors import InputError
from diffatd.boed.model.distributions import log_prob
from diffatd.boed.model.model import Model, sample
from diffatd.boed.tensors import lacks_double, precise, seeded, tensor

WOBBLE = 0.01  # Nats by which a log-likelihood may differ between calls, as a fine integral would.


def checked_model(model: Any, *, double: bool = True) -> Model:
    """`double` says that the work is summed in double precision."""
    if not isinstance(model, Model):
        raise InputError(f"model must be a boed.Model, not {type(model).__name__}.")
    if double and lacks_double(model.device):
        raise InputError(
            f"The prior is on {model.device}, which lacks the float64 that estimates are summed "
            "in; make it on the CPU. The likelihood may still move its own work there and back."
        )
    return model


def need_likelihood(model: Model, purpose: str, remedy: str) -> None:
    if model.likelihood is None:
        raise InputError(f"{purpose} needs a likelihood, but model has a simulator; {remedy}.")


def checked(model: Model, name: str, value: Any) -> Tensor:
    """A user's designs or outcomes, as a tensor on the model's device."""
    make = tensor if lacks_double(model.device) else precise
    return make(name, value, model.dtype).to(model.device)


def checked_outcome(model: Model, design: Tensor, outcome: Any) -> Tensor:
    outcome, like = checked(model, "outcome", outcome), example(model, design)
    if outcome.squeeze().shape != like.squeeze().shape:
        raise InputError(
            f"outcome must have shape {tuple(like.shape)}, not {tuple(outcome.shape)}."
        )
    typed = outcome.to(like.dtype)
    if not typed.is_floating_point() and not torch.equal(typed.to(outcome.dtype), outcome):
        raise InputError(
            f"outcome must be of the model's kind, {like.dtype}, not {outcome.tolist()}."
        )
    return typed.reshape(like.shape)


def example(model: Model, design: Tensor) -> Tensor:
    """One outcome. Two small batches are tried, which shows up draws that mix."""
    with seeded(0), torch.no_grad():
        few, more = (model.simulate(model.draw(n), design)[0] for n in (5, 7))
    if (small := few.shape) != (large := more.shape):
        raise InputError(
            f"An outcome has shape {tuple(small)} among 5 draws of theta, but {tuple(large)} "
            "among 7. The likelihood or simulator must keep the draws on its first axis alone."
        )
    return few


@torch.no_grad()
def check_not_random(model: Model, designs: Iterable[Tensor]) -> None:
    """A likelihood that draws noise of its own would have that counted as information."""

    def differs(design: Tensor) -> bool:
        first, second = (model.outcome(theta, design) for _ in range(2))
        seen = sample(first)
        return bool((log_prob(first, seen) - log_prob(second, seen)).abs().mean() > WOBBLE)

    if model.likelihood is None:
        return
    with seeded(0):
        theta = model.draw(61)
        random = any(map(differs, designs))
    if random:
        raise InputError(
            "likelihood is itself random: it gave two distributions for the same theta and design. "
            "Put what it draws into the prior, and name the parameters that matter with "
            "Model(..., interest=[...]). If the noise is new at each observation, use simulator=."
        )


def draw_size(model: Model, design: Tensor) -> int:
    """The values in one draw and its outcome."""
    return model.prior.event_shape.numel() + example(model, design).numel()


def default_method(model: Model) -> str:
    return "nmc" if model.likelihood else "posterior"
