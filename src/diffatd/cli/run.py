"""`run`: a search of a scene whose target is known."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option, echo

import diffatd
from diffatd.cli import aims, parsing
from diffatd.cli import options as o

if TYPE_CHECKING:
    from numpy.typing import NDArray

    from diffatd.base.outputs import Outputs
    from diffatd.formats.scene import Pixels
    from diffatd.views.trace import Trace


def run(
    image: Annotated[Path, Argument(help="The scene, which the search sees a cell at a time.")],
    mask: Annotated[
        Path,
        Option(
            help="A mask, a folder of them, DOTA, YOLO, COCO or GeoJSON; "
            "or a map of counts or values."
        ),
    ],
    budget: o.Budget,
    cell: o.CellSize = "1",
    classes: Annotated[
        list[str] | None, Option("--class", help="Keep this class of outline. Repeatable.")
    ] = None,
    slice: o.Slice = None,
    nodata: o.Nodata = None,
    layer: o.Layers = None,
    categorical: o.Categorical = None,
    outcomes: o.Outcomes = "share",
    goal: o.Goal = None,
    threshold: o.Threshold = None,
    policy: o.PolicyName = "auto",
    prior: o.PriorName = None,
    out: o.Out = Path("out/run"),
    overwrite: o.OverwriteOthers = False,
    seed: o.Seed = 0,
    device: o.Device = "cpu",
) -> None:
    """Simulate a search of an image whose target is known.

    \b
    Examples:
      diffatd run slide.png --mask nuclei.png --cell 4 --budget 200
      diffatd run stem.tif --layer stem.tif --mask copper.tif --outcomes value --budget 80
    """
    from diffatd.base.outputs import Outputs
    from diffatd.formats.layers import layers_in
    from diffatd.formats.targets import read_truth
    from diffatd.views.animation import gif, search_frames
    from diffatd.views.figure import search_figure
    from diffatd.views.style import png

    outputs = Outputs(out, overwrite)
    outputs.check(["measurements.csv", "search.png", "search.gif"])
    scene = diffatd.read_scene(image, slice=slice, nodata=nodata)
    grid = diffatd.scene_grid(scene, parsing.cell_size(cell))
    target, unknown = read_truth([mask], scene, grid, outcomes, classes or [], slice, nodata)
    layers, paletted = layers_in(layer or [], grid, nodata, categorical or [])
    search = diffatd.Search(
        grid=grid,
        exclude=parsing.cells_without_data(scene, grid) | unknown,
        budget=budget,
        prior=diffatd.load_prior(prior) if prior else None,
        policy=parsing.policy(policy),
        layers=layers,
        categorical=[*(categorical or []), *paletted],
        outcomes=outcomes,
        goal=aims.goal(goal) or "high",
        threshold=aims.threshold(threshold),
        seed=seed,
        device=device,
    )
    if search.done:
        raise diffatd.InputError(f"{image} has no data in any cell; check the image.")
    trace = play(policy, search, scene, target, outputs, "measurements.csv")
    outputs.write("search.png", png(search_figure(trace)))
    outputs.write("search.gif", gif(search_frames(trace)))
    echo(f"Wrote measurements.csv, search.png and search.gif in {out}.")


def play(
    name: str,
    search: "diffatd.Search",
    scene: "Pixels",
    target: "NDArray[Any]",
    outputs: "Outputs",
    table: str,
) -> "Trace":
    """Run the search to its end, write its measurements to `table`, and print how it did."""
    from diffatd.base.progress import counted
    from diffatd.search.access import reading
    from diffatd.search.exports import csv_bytes, table_text
    from diffatd.search.reports import trace_of
    from diffatd.search.simulation import episode, evaluate

    steps = counted(episode(search, scene, target), search.budget, name)
    trace = trace_of(name, search, steps, scene, target)
    with reading(search) as now:
        outputs.write(table, csv_bytes(table_text(now.settings, "measurements", search.table())))
    result = evaluate(search, target)
    if result.attainable:
        echo(
            f"{name:>15}: success rate {result.success_rate:.3f} (random: {result.random_rate:.3f} "
            f"on average), found {result.found:.1f} of {result.attainable:.1f} attainable, "
            f"eq. 10 gives {result.paper_rate:.3f}"
        )
    else:
        echo("The scene holds no target, so there is no success rate.")
    return trace
