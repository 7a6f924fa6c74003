"""A prior, and a likelihood or a simulator."""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor
from torch.distributions import Distribution

from diffatd.base.errors import DiffATDError, InputError, NumericalError
from diffatd.boed.model.distributions import Several, Stack, joined, log_prob, support_of
from diffatd.boed.model.positions import each_support, positions_of
from diffatd.boed.model.simulators import Simulator, forms
from diffatd.boed.tensors import seeded, tensor

Likelihood = Callable[[Tensor, Tensor], Distribution]


class Model:
    """What is believed before an experiment, and what the experiment would show.

    Args:
        prior: Over the parameters `theta`. Its batch dimensions are independent parameters. So
            are a list of scalar distributions. If it mixes discrete and continuous ones, as a
            choice between models does, the whole numbers come as floats.
        likelihood: `likelihood(theta, design)` gives the outcome's distribution, for draws of
            `theta` along the leading axis and one design. Further batch dimensions are independent
            parts of one outcome. It must draw nothing itself: what is unknown belongs in `theta`.
        simulator: In place of a likelihood: `simulator(theta, design)` gives an outcome for each
            draw. It is seeded if it draws from torch's or NumPy's global generator.
        interest: The positions in `theta` that matter, such as `[0]`. Information is then about
            these alone. The rest are nuisance, which all the observations of an experiment share.
    """

    prior: Distribution
    likelihood: Likelihood | None
    simulator: Simulator | None
    interest: list[Any] | None

    def __init__(
        self,
        prior: Distribution | Sequence[Distribution],
        likelihood: Likelihood | None = None,
        *,
        simulator: Simulator | None = None,
        interest: Sequence[Any] | None = None,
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
        _check_interest(self.prior, interest)
        self.interest = None if interest is None else list(interest)
        self._form: Simulator | None = None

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
        outcomes = tensor("The simulator's outcome", self._simulated(theta, design))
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
                interest=self.interest,
            )
        return Model(
            self.prior,
            lambda theta, designs: Stack([self.outcome(theta, design) for design in designs]),
            interest=self.interest,
        )

    def _simulated(self, theta: Tensor, design: Tensor) -> Any:
        assert self.simulator
        if self._form is None:
            with seeded(0):  # Apart, so that a failed try leaves the caller's random numbers alone.
                self._form = _first_to_work(forms(self.simulator), theta[:5], design)[0]
        # Another design may take a branch that needs another form.
        ways = [self._form, *forms(self.simulator)[self._form is self.simulator :]]
        return _first_to_work(ways, theta, design)[1]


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
    if not scalars or not parts:
        raise InputError("A list as prior must hold scalar distributions, one for each parameter.")
    return Several([joined(part, 0) for part in parts])


def _check_interest(prior: Distribution, interest: Any) -> None:
    if interest is None:
        return
    shape, support = prior.event_shape, support_of(prior)
    if len(positions_of(interest, shape)) < shape.numel() and not each_support(support, shape):
        raise InputError(
            f"interest needs each parameter to have a range of its own, but the prior's support is "
            f"{support}. State it in other parameters, such as independent Gammas for a Dirichlet."
        )


def _first_to_work(ways: list[Simulator], theta: Tensor, design: Tensor) -> tuple[Simulator, Any]:
    errors = []
    for way in ways:
        try:
            return way, _call("simulator", way, theta, design)
        except InputError as error:
            if not isinstance(error.__cause__, TypeError | AttributeError | RuntimeError):
                raise
            errors.append(error)
    raise errors[0]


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
    except (RuntimeError, TypeError, ValueError, IndexError, AttributeError) as error:
        cause = str(error).partition("\n")[0]
        if "invalid values" in cause:
            nan = "NaN" if "nan" in str(error) else "values out of range, such as logits for probs"
            raise InputError(f"{name} made a distribution with {nan}. {cause[:-1]}.") from error
        if "as indices" in cause:
            cause = f"{cause.rstrip('.')}, so index with theta[..., i].long()"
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
