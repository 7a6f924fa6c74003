"""Greedy sequential design: each experiment is the best one under the posterior so far."""

import math
from collections.abc import Callable, Iterable
from typing import Any

import torch
from torch import Tensor

from diffatd.base.checks import whole_number
from diffatd.base.errors import Exhausted, InputError
from diffatd.boed.designs.choice import judged
from diffatd.boed.designs.costs import Constraint, Cost, allows, costs_of
from diffatd.boed.estimate import Estimate, Mean
from diffatd.boed.estimators.gain import checked_designs, eig, method_options
from diffatd.boed.estimators.interest import split_of
from diffatd.boed.model.checks import (
    check_not_random,
    checked,
    checked_model,
    checked_outcome,
    default_method,
)
from diffatd.boed.model.model import Model
from diffatd.boed.posteriors.importance import Posterior, check_draws, gains_about
from diffatd.boed.sequence.particles import Particles
from diffatd.boed.tensors import seeded, subseed, tensor


class Experiment:
    """Ask for a design, run it, and tell the outcome. A `tell` that is refused changes nothing.

    Args:
        candidates: Designs along the first axis, or a function that makes some from 256 draws of
            the posterior.
        method, options: As for `eig`.
        cost: A number for each candidate, or a function of one. Choice is then by gain over cost.
        constraint: A function of the designs so far and then a candidate, along the first axis. It
            gives booleans that must all be true, or numbers that must all be at least 0.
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
        cost: Cost = None,
        constraint: Constraint | None = None,
        particles: int = 4000,
        history: Iterable[tuple[Any, Any]] = (),
        seed: int = 0,
        **options: Any,
    ) -> None:
        self._model, self._seed = checked_model(model), whole_number("seed", seed, least=0)
        self._method, self._cost, self._constraint = method, cost, constraint
        method_options(model, method or default_method(model), options)
        if method == "closed-form":
            raise InputError(
                "The posterior is held as particles, which have no closed form; use 'nmc'."
            )
        fixed = None if callable(candidates) else checked_designs(model, "candidates", candidates)
        self._candidates: Callable[[Tensor], Any] = candidates if fixed is None else lambda _: fixed
        self._double = fixed is not None and fixed.dtype == torch.float64
        if fixed is not None and not callable(cost):
            costs_of(cost, fixed)
        self._options, self._now = options, model
        self._asked: Tensor | None = None
        self._gained: list[Mean] | None = None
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
        return self._now

    @property
    def expected_gain(self) -> Estimate:
        """Of the design that `ask` gives, from fresh draws. Stop when it is not worth its cost."""
        design = self.ask() if self._asked is None else self._asked
        seed = subseed(self._seed, len(self._particles.history.designs), 0)
        return judged(self.model, design, None, self._method, seed, self._options).gain

    @property
    def posterior(self) -> Posterior:
        """Its `gain` is the information so far."""
        particles, model = self._particles, self._model
        kept = particles.weights > 0
        draws, weights = particles.draws[kept], particles.weights[kept]
        if self._gained is None:  # With nuisance, it takes a fit of about a second.
            split = split_of(model)
            self._gained = (
                gains_about(model, split, draws, weights) if split else self._gains(draws, weights)
            )
        values = torch.tensor(self._gained, dtype=model.dtype)
        estimates = [Estimate(value, error, "neither", "particles") for value, error in values]
        return Posterior(draws, weights.to(model.dtype), *estimates)

    @torch.no_grad()
    def ask(self) -> Tensor:
        """The most informative candidate for its cost. It stays the same until the next `tell`.

        Raises `Exhausted` when the constraint allows none.
        """
        told = self._particles.history.designs
        with seeded(seed := subseed(self._seed, len(told), 0)):
            offered = self._candidates(self._particles.sample([256]))
        designs = checked_designs(self._model, "candidates", offered)
        costs = costs_of(self._cost, designs)
        if self._constraint is not None:
            past = [design.reshape(designs.shape[1:]) for design in told]
            free = [allows(self._constraint, torch.stack([*past, design])) for design in designs]
            if not any(free):
                raise Exhausted(f"constraint allows no candidate after these {len(told)} designs.")
            designs, costs = designs[free], costs[free]
        gains = eig(self.model, designs, self._method, seed=seed, **self._options)
        self._asked = designs[int((gains.value.cpu() / costs).argmax())]
        return self._asked.clone()

    @torch.no_grad()
    def tell(self, design: Any, outcome: Any) -> None:
        """Record the outcome of any design, suggested or not."""
        design = tensor("design", design, torch.float64) if self._double else design
        design = checked(self._model, "design", design).detach().clone()
        outcome = checked_outcome(self._model, design, outcome).detach().clone()
        check_not_random(model := self._model, [design])
        with seeded(self._seed, len(self._particles.history.designs), 1):
            self._particles = self._particles.updated(design, outcome)
        self._now = Model(
            self._particles, model.likelihood, simulator=model.simulator, interest=model.interest
        )
        self._asked = self._gained = None

    def _gains(self, draws: Tensor, weights: Tensor) -> list[Mean]:
        """The gain and the divergence, for all of theta."""
        particles, model, figures = self._particles, self._model, []
        density, before = particles.log_prob(draws), model.log_prior(self._start.draws)
        for terms, prior_terms in (
            (density, before),
            (density - model.log_prior(draws), 0 * before),
        ):
            after, error = _weighted_mean(terms, weights, particles.listed)
            start, start_error = _weighted_mean(prior_terms, self._start.weights, particles.listed)
            figures.append((after - start, math.hypot(error, start_error, particles.density_error)))
        return figures


def reseeded(experiment: Experiment, seed: int) -> Experiment:
    """The same settings and history, with other random numbers."""
    return Experiment(
        experiment._model,
        experiment._candidates,
        experiment._method,
        cost=experiment._cost,
        constraint=experiment._constraint,
        particles=experiment._count,
        history=experiment.history,
        seed=seed,
        **experiment._options,
    )


def _weighted_mean(terms: Tensor, weights: Tensor, exact: bool) -> Mean:
    mean = float(weights @ terms.double())
    return mean, 0.0 if exact else float((weights * (terms - mean)).norm())
