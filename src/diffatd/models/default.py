"""The models that the `auto` policy stacks, and the trust that each starts with."""

from collections.abc import Callable
from typing import NamedTuple

from diffatd.campaign.scales import Scale
from diffatd.models.background import BackgroundRate, NearHits
from diffatd.models.gaussian import ExactGaussian, local_gaussian
from diffatd.models.hint import hint_models
from diffatd.models.model import EXACT_CELLS, Model
from diffatd.models.places import WHOLE_GRID, Places
from diffatd.models.priors.predictor import general_weights
from diffatd.models.problem import Problem
from diffatd.models.process import Process
from diffatd.models.stack import Stack
from diffatd.models.tiles import WHOLE_SIDE, Tiled, Tiles, first_rate, network
from diffatd.models.tuning import ProcessTuning, Tuning
from diffatd.models.weights import initial_weights
from diffatd.space.grid import Grid

PROCESS = "process"
Member = tuple[str, Model, float]


class Models(NamedTuple):
    stack: Stack
    background: BackgroundRate | None
    """On a grid that the networks cannot see whole."""
    process: Process | None
    """If there are layers or a hint, or if outcomes are not the shares that the networks know."""

    @property
    def by_process(self) -> bool:
        """Whether the process is the only model that learns."""
        return set(self.stack.names) <= {PROCESS, "hint"}


def default_models(
    problem: Problem, scale: Scale, places: Callable[[], Places], particles: int, tuning: Tuning
) -> Models:
    hints = hint_models(problem.hint, tuning) if problem.hint is not None and problem.hinted else []
    own = process_tuning(problem, tuning)
    space, informed = problem.space, problem.layers or problem.earlier or hints
    process, background, members = None, None, list[Member]()
    # The networks were trained on shares. With other outcomes they add only what pixels show.
    shares, on_grid = problem.outcome.most == 1, isinstance(space, Grid)
    if informed or not (
        on_grid and problem.outcome.adds_up and (shares or space.size > WHOLE_GRID)
    ):
        members.append((PROCESS, process := Process(places(), scale, own), own.share))
    if isinstance(space, Grid) and (not process or shares or problem.prior or space.cell != (1, 1)):
        if max(space.map_shape) > WHOLE_SIDE:
            adapted = problem.prior and problem.prior.parts.get("predictor")
            rate = first_rate(space, adapted.arrays if adapted else general_weights())
            background = BackgroundRate(space, rate, tuning)
        members[:0] = _image_models(problem, background, particles, tuning)
    total = tuning.process_total if process and len(members) > 1 else 1
    weights = initial_weights([share for *_, share in members], total, bool(hints), tuning)
    models = [(name, model) for name, model, _ in members] + [("hint", hint) for hint in hints]
    return Models(Stack(space.size, models, weights), background, process)


def process_tuning(problem: Problem, tuning: Tuning) -> ProcessTuning:
    if not problem.outcome.adds_up:
        return tuning.values
    if problem.outcome.most > 1:
        return tuning.counts
    # At sites a share is mostly a presence, and on a grid it is mostly part of a shape.
    return tuning.shares if isinstance(problem.space, Grid) else tuning.presences


def _image_models(
    problem: Problem, background: BackgroundRate | None, particles: int, tuning: Tuning
) -> list[Member]:
    grid, prior, members = problem.grid, problem.prior, list[Member]()
    tiles = Tiles(grid, problem.outcome)

    def add(name: str, model: Model, share: float) -> None:
        near = NearHits(model, background) if background and isinstance(model, Tiled) else model
        members.append((name, near, share))

    add("general", network(tiles, general_weights()), tuning.general_share)
    if prior and (adapted := prior.parts.get("predictor")):
        add("adapted", network(tiles, adapted.arrays), tuning.adapted_share)
    if tiles.whole or (prior and grid.size <= EXACT_CELLS):  # Only it can use a prior's colours.
        add("gaussian", ExactGaussian(grid, prior, tuning), _gaussian_share(problem, tuning))
    else:
        add("gaussian", local_gaussian(tiles, tuning), tuning.gaussian_share)
    if particles:
        from diffatd.models.diffusion.model import DiffusionModel  # The only one that needs torch.

        add("particles", DiffusionModel(problem, particles), tuning.particles_share)
    return members


def _gaussian_share(problem: Problem, tuning: Tuning) -> float:
    prior = problem.prior
    parts = prior.parts if prior and prior.shape == problem.grid.shape else {}
    if "components" in parts:
        return tuning.components_share
    return tuning.layout_share if "layout" in parts else tuning.gaussian_share
