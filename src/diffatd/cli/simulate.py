"""`demo` and `run`: searches of a scene whose target is known."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option, echo

import diffatd
from diffatd.cli.options import Budget, CellSize, Device, PolicyName, PriorName, Seed, cell_size

if TYPE_CHECKING:
    from numpy.typing import NDArray

Out = Annotated[Path, Option(help="Folder for the measurements and the pictures.")]


def demo(
    out: Out = Path("out/demo"),
    digit: Annotated[int, Option(help="Which bundled digit to hide.", min=0, max=47)] = 30,
    seed: Seed = 0,
    device: Device = "cpu",
) -> None:
    """Watch the paper's method find a hidden handwritten digit."""
    from diffatd.bench.samples import digits

    scene = digits()[digit]
    prior = diffatd.load_prior("mnist")
    search = diffatd.Search(
        shape=scene.shape, budget=150, prior=prior, policy="diffatd", seed=seed, device=device
    )
    _play("diffatd", search, scene, scene >= 128, out)


def run(
    image: Annotated[Path, Argument(help="The scene, which the search sees a cell at a time.")],
    mask: Annotated[Path, Option(help="An image of the same size, bright where the target is.")],
    budget: Budget,
    cell: CellSize = "1",
    policy: PolicyName = "auto",
    prior: PriorName = None,
    out: Out = Path("out/run"),
    seed: Seed = 0,
    device: Device = "cpu",
) -> None:
    """Simulate a search of an image whose target is known.

    Example: diffatd run slide.png --mask nuclei.png --cell 4 --budget 200
    """
    from diffatd.formats.images import read_image, read_mask

    scene = read_image(image)
    target = read_mask(mask, scene.shape)
    search = diffatd.Search(
        shape=scene.shape,
        cell=cell_size(cell),
        budget=budget,
        prior=diffatd.load_prior(prior) if prior else None,
        policy=policy,
        seed=seed,
        device=device,
    )
    _play(policy, search, scene, target, out)


def _play(
    name: str, search: "diffatd.Search", scene: "NDArray[Any]", target: "NDArray[Any]", out: Path
) -> None:
    from diffatd.bench.episode import judge, simulate
    from diffatd.cli.progress import counted
    from diffatd.formats.files import check_writable
    from diffatd.formats.tables import write_measurements
    from diffatd.views.animation import save_animation, search_frames
    from diffatd.views.figure import search_figure
    from diffatd.views.style import save
    from diffatd.views.trace import Trace

    table, figure, animation = out / "measurements.csv", out / "search.png", out / "search.gif"
    check_writable(table)
    steps = counted(simulate(search, scene, target), search.budget, name)
    trace = Trace(name, search, steps, scene, target)
    write_measurements(table, search.measurements)
    result = judge(search, target)
    if result.attainable:
        echo(
            f"{name}: success rate {result.success_rate:.3f} (random: {result.random_rate:.3f}). "
            f"Found {result.found:.1f} of an attainable {result.attainable:.1f} in "
            f"{search.budget} measurements; by the paper's eq. 10, {result.paper_rate:.3f}."
        )
    else:
        echo("The scene holds no target, so there is no success rate.")
    save(search_figure(trace), figure)
    save_animation(search_frames(trace), animation)
    echo(f"Wrote {table}, {figure} and {animation}.")
