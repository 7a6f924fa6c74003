"""`run`: a search of a scene whose target is known."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option, echo

import diffatd
from diffatd.cli.options import (
    Budget,
    CellSize,
    Device,
    Out,
    PolicyName,
    PriorName,
    Seed,
    cell_size,
)

if TYPE_CHECKING:
    from numpy.typing import NDArray

    from diffatd.views.trace import Trace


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
    from diffatd.views.animation import save_animation, search_frames
    from diffatd.views.figure import search_figure
    from diffatd.views.style import save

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
    trace = play(policy, search, scene, target, out / "measurements.csv")
    save(search_figure(trace), out / "search.png")
    save_animation(search_frames(trace), out / "search.gif")
    echo(f"Wrote measurements.csv, search.png and search.gif in {out}.")


def play(
    name: str, search: "diffatd.Search", scene: "NDArray[Any]", target: "NDArray[Any]", table: Path
) -> "Trace":
    """Run the search to its end, write its measurements to `table`, and print how it did."""
    from diffatd.bench.episode import judge, simulate
    from diffatd.cli.progress import counted
    from diffatd.formats.files import check_writable
    from diffatd.formats.tables import write_measurements
    from diffatd.views.trace import Trace

    check_writable(table)
    steps = counted(simulate(search, scene, target), search.budget, name)
    trace = Trace(name, search, steps, scene, target)
    write_measurements(table, search.measurements)
    result = judge(search, target)
    if result.attainable:
        echo(
            f"{name:>8}: success rate {result.success_rate:.3f} (random: {result.random_rate:.3f} "
            f"on average), found {result.found:.1f} of {result.attainable:.1f} attainable, "
            f"eq. 10 gives {result.paper_rate:.3f}"
        )
    else:
        echo("The scene holds no target, so there is no success rate.")
    return trace
