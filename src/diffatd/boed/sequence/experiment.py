"""Greedy sequential design: each experiment is the best one under the posterior so far."""

from collections.abc import Callable, Iterable
from functools import cached_property
from typing import Any

import torch
from torch import Tensor

from diffatd.boed.estimate import Estimate, mean_of
from diffatd.boed.gain import checked_designs, eig, method_options
from diffatd.boed.model import Model, checked_model
from diffatd.boed.posteriors import Posterior, check_draws
from diffatd.boed.sequence.particles import Particles
from diffatd.boed.tensors import seeded, subseed
from diffatd.errors import whole_number


class Experiment:
    """Ask for a design, run it, and tell the outcome. A `tell` that is refused changes nothing.

    Args:
        candidates: Designs along the first axis, or a function that makes some from 256 draws of
            the posterior.
        method, options: As for `eig`.
        particles: Draws that stand for the posterior. Use more for more parameters.
        history: Earlier pairs of design and outcome. With the same seed, they rebuild the same
            posterior, and lead to the same next design.
    """

    def __init__(
        self,
        model: Model,
        candidates: Any | Callable[[Tensor], Any],
        method: str | None = None,
        *,
        particles: int = 4000,
        history: Iterable[tuple[Any, Any]] = (),
        seed: int = 0,
        **options: Any,
    ) -> None:
        self._model, self._seed = checked_model(model), whole_number("seed", seed, least=0)
        self._method = method or model.default_method
        method_options(model, self._method, options)
        fixed = None if callable(candidates) else checked_designs(model, "candidates", candidates)
        self._candidates: Callable[[Tensor], Any] = candidates if fixed is None else lambda _: fixed
        self._options = options
        count = check_draws(model, "particles", whole_number("particles", particles, least=100))
        with seeded(seed):
            self._particles = self._start = Particles.prior(model, count)
        for design, outcome in history:
            self.tell(design, outcome)

    @property
    def history(self) -> list[tuple[Any, Any]]:
        """Each design and its outcome, as plain numbers and lists that JSON can hold."""
        told = self._particles.history
        return [(x.tolist(), y.tolist()) for x, y in zip(told.designs, told.outcomes, strict=True)]

    @property
    def model(self) -> Model:
        """The model with the posterior as its prior, for `eig`, `optimise_design` and the rest."""
        if not self._particles.history.designs:
            return self._model
        return Model(self._particles, self._model.likelihood, simulator=self._model.simulator)

    @property
    def posterior(self) -> Posterior:
        """Its `gain` is the information so far. The errors leave out that of the evidence."""
        particles, model = self._particles, self._model
        kept = particles.weights > 0
        draws, weights = particles.draws[kept], particles.weights[kept]
        density = particles.log_prob(draws).double()
        estimates = []
        for terms, (offset, error) in (
            (density, self._prior_entropy),
            (density - model.log_prior(draws), (0.0, 0.0)),
        ):
            mean = weights @ terms
            stderr = ((weights * (terms - mean)).square().sum() + error**2).sqrt()
            value = (mean + offset).to(model.dtype)
            estimates.append(Estimate(value, stderr.to(value), "neither", "particles"))
        return Posterior(draws, weights.to(model.dtype), *estimates)

    @torch.no_grad()
    def ask(self) -> Tensor:
        """The most informative candidate. It stays the same until the next `tell`."""
        seed = subseed(self._seed, len(self._particles.history.designs), 0)
        with seeded(seed):
            offered = self._candidates(self._particles.sample([256]))
        designs = checked_designs(self._model, "candidates", offered)
        gains = eig(self.model, designs, self._method, seed=seed, **self._options)
        return designs[int(gains.value.argmax())].clone()

    @torch.no_grad()
    def tell(self, design: Any, outcome: Any) -> None:
        """Record the outcome of any design, suggested or not."""
        design = self._model.checked("design", design).detach().clone()
        outcome = self._model.checked_outcome(design, outcome).detach().clone()
        with seeded(self._seed, len(self._particles.history.designs), 1):
            self._particles = self._particles.updated(design, outcome)

    def reseeded(self, seed: int) -> "Experiment":
        """The same settings and history, with other random numbers."""
        return Experiment(
            self._model,
            self._candidates,
            self._method,
            particles=len(self._start.draws),
            history=self.history,
            seed=seed,
            **self._options,
        )

    @cached_property
    def _prior_entropy(self) -> tuple[float, float]:
        try:
            return float(self._model.prior.entropy()), 0.0
        except NotImplementedError:
            return mean_of([-self._model.log_prior(self._start.draws)])
