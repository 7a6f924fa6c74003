"""A prior, and a likelihood or a simulator."""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor
from torch.distributions import Distribution

from diffatd.boed.distributions import Several, Stack, joined, log_prob, support_of
from diffatd.boed.tensors import seeded, tensor
from diffatd.errors import DiffATDError, InputError, NumericalError

Likelihood = Callable[[Tensor, Tensor], Distribution]
Simulator = Callable[[Tensor, Tensor], Any]


class Model:
    """What is believed before an experiment, and what the experiment would show.

    Args:
        prior: Over the parameters `theta`. Its batch dimensions are independent parameters. So
            are a list of scalar distributions, all continuous or all discrete.
        likelihood: `likelihood(theta, design)` gives the outcome's distribution, for draws of
            `theta` along the leading axis and one design. Further batch dimensions are independent
            parts of one outcome.
        simulator: In place of a likelihood: `simulator(theta, design)` gives an outcome for each
            draw. It is seeded if it draws from torch's or NumPy's global generator.
    """

    prior: Distribution
    likelihood: Likelihood | None
    simulator: Simulator | None

    def __init__(
        self,
        prior: Distribution | Sequence[Distribution],
        likelihood: Likelihood | None = None,
        *,
        simulator: Simulator | None = None,
    ) -> None:
        if isinstance(prior, list | tuple):
            prior = _several(prior)
        if not isinstance(prior, Distribution):
            raise InputError(f"prior must be one of torch.distributions, not {prior!r}.")
        if (likelihood is None) == (simulator is None) or not callable(likelihood or simulator):
            raise InputError("Give either likelihood or simulator, a function of theta and design.")
        self.prior, self.likelihood, self.simulator = joined(prior, 0), likelihood, simulator
        with seeded(0):
            theta = self.prior.sample(torch.Size([1]))
        self._drawn_as, self.device = theta.dtype, theta.device
        try:
            self.dtype = self.log_prior(theta).dtype
        except NotImplementedError:
            raise InputError("prior must have a log_prob, as well as sample.") from None

    def draw(self, count: int) -> Tensor:
        """Draws of theta from the prior."""
        return self.prior.sample(torch.Size([count]))

    def log_prior(self, theta: Tensor) -> Tensor:
        """One value for each draw."""
        return log_prob(self.prior, theta.to(self._drawn_as))

    def outcome(self, theta: Tensor, design: Tensor) -> Distribution:
        """The outcome's distribution, with one batch dimension for the draws."""
        assert self.likelihood
        outcome = _call("likelihood", self.likelihood, theta, design)
        if not isinstance(outcome, Distribution):
            raise InputError(
                f"likelihood must return one of torch.distributions, not {type(outcome).__name__}. "
                "For a function that draws outcomes, use Model(prior, simulator=...)."
            )
        _check_draws("likelihood", outcome.batch_shape, theta)
        return joined(outcome, 1)

    def simulate(self, theta: Tensor, design: Tensor) -> Tensor:
        """An outcome for each draw."""
        if self.simulator is None:
            return sample(self.outcome(theta, design))
        outcomes = tensor(
            "The simulator's outcome", _call("simulator", self.simulator, theta, design)
        )
        _check_draws("simulator", outcomes.shape, theta)
        return outcomes.to(self.device)

    def log_likelihood(self, theta: Tensor, design: Tensor, outcomes: Tensor) -> Tensor:
        """One value for each draw."""
        return no_nan(log_prob(self.outcome(theta, design), outcomes))

    def batched(self) -> "Model":
        """Several designs as one experiment. A design gains a first axis, as does the outcome."""
        if self.simulator:
            return Model(
                self.prior,
                simulator=lambda theta, designs: torch.stack(
                    [self.simulate(theta, design) for design in designs], 1
                ),
            )
        return Model(
            self.prior,
            lambda theta, designs: Stack([self.outcome(theta, design) for design in designs]),
        )


def sample(outcome: Distribution) -> Tensor:
    """Reparameterised where that is possible and gradients are on."""
    differentiable = outcome.has_rsample and torch.is_grad_enabled()
    try:
        return outcome.rsample() if differentiable else outcome.sample()
    except RuntimeError as error:
        raise InputError(f"likelihood has parameters that are not valid ({error}).") from error


def no_nan(log_likelihood: Tensor) -> Tensor:
    if log_likelihood.amax().isnan():
        raise NumericalError(
            "likelihood gave NaN for some draws of theta; look for a logarithm, root or division "
            "that fails in the prior's tails or at this design."
        )
    return log_likelihood


def _several(parts: Sequence[Any]) -> Distribution:
    scalars = all(isinstance(p, Distribution) and not p.batch_shape + p.event_shape for p in parts)
    if not scalars or len({support_of(part).is_discrete for part in parts}) != 1:
        raise InputError(
            "A list as prior must hold scalar distributions, all continuous or all discrete."
        )
    return Several([joined(part, 0) for part in parts])


def _call(name: str, function: Simulator, theta: Tensor, design: Tensor) -> Any:
    floats = theta.is_floating_point() and design.is_floating_point()
    dtype = torch.promote_types(theta.dtype, design.dtype) if floats else None
    try:
        try:
            return function(theta.to(dtype), design.to(dtype))
        except (
            RuntimeError
        ):  # Such as a matrix product with whole numbers, or with float32 constants.
            if design.dtype == theta.dtype or not theta.is_floating_point():
                raise
            return function(theta, design.to(theta.dtype))
    except DiffATDError:
        raise
    except (RuntimeError, TypeError, ValueError, IndexError) as error:
        cause = str(error).partition("\n")[0]
        if "invalid values" in cause:
            nan = "NaN" if "nan" in str(error) else "values out of range, such as logits for probs"
            raise InputError(f"{name} made a distribution with {nan}. {cause[:-1]}.") from error
        raise InputError(
            f"{name} failed on theta of shape {tuple(theta.shape)} ({theta.dtype}) and a design of "
            f"shape {tuple(design.shape)} ({design.dtype}): {cause.rstrip('.')}. It gets two "
            "tensors, with the draws along theta's first axis, so a parameter is theta[..., i]."
        ) from error


def _check_draws(name: str, shape: torch.Size, theta: Tensor) -> None:
    if shape[:1] != theta.shape[:1]:
        raise InputError(
            f"For theta of shape {tuple(theta.shape)}, {name} must give {len(theta)} outcomes "
            f"along the first axis, but gave shape {tuple(shape)}. A parameter is theta[..., i]; "
            "where the outcome does not depend on one, add 0 times it."
        )
