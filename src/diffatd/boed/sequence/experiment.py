"""Greedy sequential design: each experiment is the best one under the posterior so far."""

import math
from collections.abc import Callable, Iterable
from typing import Any

import torch
from torch import Tensor

from diffatd.boed.checks import checked, checked_model, checked_outcome, default_method
from diffatd.boed.estimate import Estimate, Mean
from diffatd.boed.gain import checked_designs, eig, method_options
from diffatd.boed.model import Model
from diffatd.boed.posteriors import Posterior, check_draws
from diffatd.boed.sequence.particles import Particles
from diffatd.boed.tensors import seeded, subseed
from diffatd.errors import InputError, whole_number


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
        self._method = method or default_method(model)
        method_options(model, self._method, options)
        if method == "closed-form":
            raise InputError(
                "The posterior is held as particles, which have no closed form; use 'nmc'."
            )
        fixed = None if callable(candidates) else checked_designs(model, "candidates", candidates)
        self._candidates: Callable[[Tensor], Any] = candidates if fixed is None else lambda _: fixed
        self._options = options
        self._count = check_draws(
            model, "particles", whole_number("particles", particles, least=100)
        )
        with seeded(seed):
            self._particles = self._start = Particles.prior(model, self._count)
        for step in history:
            if not isinstance(step, list | tuple) or len(step) != 2:
                raise InputError(
                    f"history must hold pairs of design and outcome, not {step!r:.40}."
                )
            self.tell(*step)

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
        """Its `gain` is the information so far."""
        particles, model = self._particles, self._model
        kept = particles.weights > 0
        draws, weights = particles.draws[kept], particles.weights[kept]
        density, before = particles.log_prob(draws), model.log_prior(self._start.draws)
        estimates = []
        for terms, prior_terms in (
            (density, before),
            (density - model.log_prior(draws), 0 * before),
        ):
            after, error = _weighted_mean(terms, weights, particles.listed)
            start, start_error = _weighted_mean(prior_terms, self._start.weights, particles.listed)
            figures = after - start, math.hypot(error, start_error, particles.density_error)
            value, stderr = torch.tensor(figures, dtype=model.dtype)
            estimates.append(Estimate(value, stderr, "neither", "particles"))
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
        design = checked(self._model, "design", design).detach().clone()
        outcome = checked_outcome(self._model, design, outcome).detach().clone()
        with seeded(self._seed, len(self._particles.history.designs), 1):
            self._particles = self._particles.updated(design, outcome)


def reseeded(experiment: Experiment, seed: int) -> Experiment:
    """The same settings and history, with other random numbers."""
    return Experiment(
        experiment._model,
        experiment._candidates,
        experiment._method,
        particles=experiment._count,
        history=experiment.history,
        seed=seed,
        **experiment._options,
    )


def _weighted_mean(terms: Tensor, weights: Tensor, exact: bool) -> Mean:
    mean = float(weights @ terms.double())
    return mean, 0.0 if exact else float((weights * (terms - mean)).norm())
