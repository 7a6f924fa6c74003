"""`demo`: searches side by side, on real scenes that ship with the package."""

from pathlib import Path
from typing import Annotated

from typer import Option, echo

import diffatd
from diffatd.base.extras import is_installed, need
from diffatd.cli.options import Device, Out, OverwriteOthers, Seed
from diffatd.cli.run import play
from diffatd.cli.serve import Port, start

NOISE = 60  # Of an overview, in grey levels: a quick exposure.
KINDS = "overview", "auto", "diffatd", "random"


def demo(
    out: Out = Path("out/demo"),
    digit: Annotated[int, Option(help="Which bundled digit to hide.", min=0, max=47)] = 30,
    serve: Annotated[bool, Option("--serve", help="Play a search in the browser.")] = False,
    port: Port = 8765,
    overwrite: OverwriteOthers = False,
    seed: Seed = 0,
    device: Device = "cpu",
) -> None:
    """Watch the default policy, the paper's and chance search a digit and a field of galaxies.

    Example: diffatd demo --out demo
    """
    if serve:
        return _serve(out / "galaxies.atd", port, seed, device)
    import numpy as np

    from diffatd import samples
    from diffatd.base.outputs import Outputs
    from diffatd.views.animation import gif, race_frames
    from diffatd.views.figure import race_figure, search_figure
    from diffatd.views.style import png

    outputs = Outputs(out, overwrite)
    whole = is_installed("torch")
    kinds = [kind for kind in KINDS if whole or kind != "diffatd"]
    searches = [f"{name}-{kind}" for name in ("galaxies", "digit") for kind in kinds]
    outputs.check(
        ["demo.png", "demo.gif", *(n + end for n in searches for end in (".csv", ".png"))]
    )
    ink = samples.digits()[digit]
    sky, bright, rest = samples.galaxies()
    worlds = {
        "galaxies": (
            sky,
            bright,
            4,
            150,
            diffatd.fit_prior(rest, kind="gaussian") if whole else None,
        ),
        "digit": (ink, ink >= 128, 1, 100, diffatd.load_prior("mnist")),
    }
    races, overviews = [], []
    for name, (scene, target, cell, budget, prior) in worlds.items():
        echo(f"Searching the {name}, with {budget} measurements of 1,024 cells:")
        overview = np.random.default_rng(0).normal(np.atleast_3d(scene).mean(2), NOISE)
        traces = []
        for kind in kinds:
            guided = kind == "overview"
            search = diffatd.Search(
                shape=scene.shape,
                cell=cell,
                budget=budget,
                prior=prior,
                policy="auto" if guided else kind,
                layers={"overview": overview} if guided else None,
                seed=seed,
                device=device,
            )
            title = "auto + overview" if guided else kind
            traces.append(play(title, search, scene, target, outputs, f"{name}-{kind}.csv"))
            if kind != "random":
                outputs.write(f"{name}-{kind}.png", png(search_figure(traces[-1])))
        races.append(traces)
        overviews.append(overview)
    outputs.write("demo.png", png(race_figure(races, overviews)))
    outputs.write("demo.gif", gif(race_frames(races, overviews)))
    echo(f"Open demo.gif and demo.png in {out}. Each search's maps and cells are beside them.")
    if not whole:
        echo('To add the paper\'s diffusion method to the race: pip install "diffatd[torch]"')


def _serve(file: Path, port: int, seed: int, device: str) -> None:
    need("starlette")
    from diffatd.samples import galaxies
    from diffatd.web.play import Play

    sky, bright, _ = galaxies()
    start(file, device, host="127.0.0.1", port=port, play=Play(sky, bright, file, seed))
