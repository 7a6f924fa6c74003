"""`fit_prior`: from unlabelled images to a prior."""

from collections.abc import Callable, Sequence
from pathlib import Path

from diffatd.base.checks import one_of, whole_number
from diffatd.base.extras import check_installed
from diffatd.base.files import PathLike
from diffatd.base.steps import Progress
from diffatd.models.priors.predictor import WINDOW, general_weights
from diffatd.models.priors.prior import KINDS, Part, Prior
from diffatd.space.grid import Grid
from diffatd.training.examples import invented
from diffatd.training.gaussian import fit_gaussian
from diffatd.training.scenes import Images, Scenes


def fit_prior(
    images: Images,
    *,
    kind: str = "auto",
    minutes: float | None = None,
    steps: int | None = None,
    cell: int | Sequence[int] | None = None,
    slice: int | None = None,
    seed: int = 0,
    preset: str = "small",
    device: str = "cpu",
    checkpoint: PathLike | None = None,
    progress: Callable[[Progress], None] | None = None,
) -> Prior:
    """Learn a prior from unlabelled scenes.

    Args:
        images: A folder, a list of files or scenes, or an array (n, height, width[, channels]).
        kind: `"gaussian"` takes seconds. `"auto"` also adapts the learned predictor, and is the
            best for the `auto` policy. `"unet"` trains a diffusion model.
        minutes: The time limit, 5 if neither it nor `steps` is given.
        steps: A limit in training steps. Given alone, it makes the result reproducible.
        cell: The cell size that `"auto"` tunes for; by default a 32nd of the longer side.
        slice: Which slice to take from each file that is a stack or a volume.
        preset: The U-Net: `"small"`, `"paper-digits"`, `"paper"` or `"paper-xray"`.
        device: `"cpu"`, `"cuda"`, `"mps"` or `"auto"`.
        checkpoint: A file that is written every half minute, and resumed if it exists.
        progress: Called after each training step.
    """
    check_installed("torch", "Fitting a prior")
    from diffatd.nets.loop import Limit, Run
    from diffatd.nets.networks import find_device
    from diffatd.training.predictor import train_predictor
    from diffatd.training.unet import PRESETS, train_unet

    one_of("kind", kind, KINDS)
    one_of("preset", preset, PRESETS)
    limit, where = Limit.of(minutes, steps), find_device(device)
    seed = whole_number("seed", seed, least=0)
    run = Run(limit, seed, where, Path(checkpoint) if checkpoint else None, progress)
    scenes = Scenes(images, slice)
    sides = Grid(
        scenes.shape, max(1, round(max(scenes.shape[:2]) / WINDOW)) if cell is None else cell
    ).cell
    parts = {} if kind == "unet" else fit_gaussian(scenes, seed)
    if kind == "unet":
        parts["unet"] = train_unet(scenes, PRESETS[preset], run)
    elif kind == "auto":
        weights = train_predictor(
            lambda rng: invented(rng, scenes, sides),
            run,
            start=general_weights(),
            identity=f"{scenes.digest} {sides}",
        )
        parts["predictor"] = Part({"cell": sides}, weights)
    any_size = not scenes.aligned or "spectrum" in parts
    return Prior(kind, scenes.shape, scenes.pixels.dtype.name, any_size, scenes.scaling, parts)
