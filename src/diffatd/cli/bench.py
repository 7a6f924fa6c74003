"""`bench` and `experiment`: policies compared on scenes whose targets are known."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option, echo

from diffatd.base.checks import one_of
from diffatd.base.errors import DiffATDError, InputError
from diffatd.base.outputs import Outputs
from diffatd.cli import aims
from diffatd.cli import options as o
from diffatd.cli.parsing import cell_size, names, numbers

if TYPE_CHECKING:
    from diffatd.bench.plan import Comparison, Planned

Budgets = Annotated[list[int] | None, Option("--budget", help="Measurements. Repeatable.")]
Policies = Annotated[
    list[str] | None,
    Option("--policy", help="Such as auto, 'diffatd(alpha=5)' or my.module:Mine. Repeatable."),
]
Prior = Annotated[
    str | None, Option(help="A prior, a kind to fit (auto, gaussian, unet), or none.")
]
Scenes = Annotated[int | None, Option(help="Use only this many, evenly spaced.", min=1)]
Draw = Annotated[
    int | None, Option(metavar="SEED", help="Draw the --scenes at random, with this seed.", min=0)
]
Processes = Annotated[int | None, Option(help="Local processes; one a core by default.", min=1)]
Scheduler = Annotated[str | None, Option(help="A Dask scheduler to run on, as tcp://HOST:PORT.")]


def bench(
    suites: Annotated[list[Path] | None, Argument(help="Suite files or their folders.")] = None,
    images: Annotated[Path | None, Option(help="A folder of scenes, in place of a suite.")] = None,
    masks: Annotated[Path | None, Option(help="Their masks or outlines, named alike.")] = None,
    train: Annotated[Path | None, Option(help="Unlabelled scenes to fit a prior on.")] = None,
    layer: Annotated[
        list[Path] | None,
        Option(help="A folder of layers, named as the scenes; for sites, a raster. Repeatable."),
    ] = None,
    outcomes: Annotated[
        str | None, Option(help="share, or count or value if the masks are maps of those.")
    ] = None,
    goal: o.Goal = None,
    threshold: o.Threshold = None,
    sites: o.SitesFile = None,
    target: Annotated[
        list[str] | None,
        Option(metavar="COLUMN", help="The sites' outcomes; may hold *. Repeatable."),
    ] = None,
    id: o.IdColumn = None,
    coordinates: o.Coordinates = None,
    feature: o.Features = None,
    categorical: o.Categorical = None,
    ignore: o.Ignore = None,
    cell: Annotated[str | None, Option(metavar="PIXELS", help="Such as 4 or 4x8.")] = None,
    budget: Budgets = None,
    batch: Annotated[
        int, Option(help="Places that are asked for at once, as in a plate.", min=1, max=1000)
    ] = 1,
    policy: Policies = None,
    prior: Prior = None,
    seeds: Annotated[int, Option(help="Trials of each search.", min=1, max=10_000)] = 1,
    seed: Annotated[int, Option(help="The first trial's seed.", min=0)] = 0,
    noise: Annotated[
        list[str] | None, Option(metavar="MEAN,SD", help="Added to the pixels. Repeatable.")
    ] = None,
    scenes: Scenes = None,
    draw: Draw = None,
    out: Annotated[Path, Option(help="Folder for the results.")] = Path("out/bench"),
    overwrite: o.OverwriteOthers = False,
    workers: Processes = None,
    scheduler: Scheduler = None,
    device: o.Device = "cpu",
) -> None:
    """Compare policies on your scenes. If it is interrupted, the same command resumes it.

    \b
    Examples:
      diffatd bench --images scans/ --masks masks/ --layer overviews/ --cell 4 --budget 200
      diffatd bench --sites plots.csv --target 'sp_*' --budget 50 --policy auto --policy random
      diffatd bench --sites runs.csv --target yield --outcomes value --budget 50 --batch 5
    """
    from diffatd.bench.plan import Comparison
    from diffatd.bench.suite import Suite

    if suites and not (images or masks or sites):
        listed = [Suite.read(path) for path in suites]
    elif images and masks and not (suites or sites):
        listed = [Suite(images.resolve().name, images, masks)]
    elif sites and target and not (suites or images or masks):
        listed = [Suite(sites.stem, sites=sites)]
    else:
        raise InputError("Give --images and --masks, or --sites and --target, or suite files.")
    if len({suite.name for suite in listed}) < len(listed):
        raise InputError("Two suites have one name; set `name` in their files.")
    given: dict[str, Any] = {"cell": cell and cell_size(cell), "budgets": _unique(budget)}
    given |= {"prior": prior, "train": train, "layers": layer, "outcomes": outcomes}
    given |= {"goal": aims.goal(goal), "threshold": aims.threshold(threshold)}
    given |= {"targets": target, "id": id, "features": feature}
    given |= {"coordinates": names(coordinates), "categorical": categorical, "ignore": ignore}
    given = {key: value for key, value in given.items() if value not in (None, ())}
    noises = [(mean, sd) for mean, sd in (numbers(text, "MEAN,SD") for text in noise or ())]
    if not all(abs(mean) + sd < float("inf") and sd >= 0 for mean, sd in noises):
        raise InputError("--noise must be a finite mean, and a standard deviation of at least 0.")
    if train:
        given.setdefault("prior", "auto")
    # Sites need have no positions, which flood fill goes by.
    simple = (
        ("forest", "similar", "random")
        if any(suite.sites for suite in listed)
        else ("flood-fill", "random")
    )
    methods = _unique(policy) or ("auto", *simple)
    trials = range(seed, seed + seeds)
    comparisons = [
        Comparison(
            replace(suite, **given), methods, trials, noises or (None,), scenes, device, draw, batch
        )
        for suite in listed
    ]
    compare(comparisons, out, out, workers, scheduler, overwrite)


def experiment(
    name: Annotated[str, Argument(help="One of those listed above.")],
    suites: Annotated[Path, Option(help="A folder of suite folders, from `prepare`.")],
    only: Annotated[list[str] | None, Option(help="Only this suite. Repeatable.")] = None,
    budget: Budgets = None,
    policy: Policies = None,
    prior: Prior = None,
    scenes: Scenes = None,
    draw: Draw = None,
    out: Annotated[Path, Option(help="Folder that all experiments share.")] = Path("out/paper"),
    overwrite: o.OverwriteOthers = False,
    workers: Processes = None,
    scheduler: Scheduler = None,
    device: o.Device = "cpu",
) -> None:
    """Run one of the paper's experiments. Searches that two of them share are run once.

    They are quick, domains, alpha, noise, large, trials, cost, schedules, settings, bandits,
    fullseg, vlm and rules. --budget, --policy and --prior replace the experiment's own.

    Example: diffatd experiment alpha --suites suites/ --scenes 10
    """
    from diffatd.bench.experiments import EXPERIMENTS
    from diffatd.bench.plan import Comparison
    from diffatd.bench.suite import Suite

    chosen = EXPERIMENTS[one_of("experiment", name, EXPERIMENTS)]
    wanted = [one_of("suite", suite, chosen.suites) for suite in only or chosen.suites]
    if missing := [suite for suite in wanted if not (suites / suite / "suite.toml").exists()]:
        raise InputError(
            f"{suites} lacks {', '.join(missing)}; make each with `diffatd prepare --out "
            f"{suites / missing[0]}`, or choose the others with --only."
        )
    comparisons = []
    for each in wanted:
        suite = Suite.read(suites / each)
        budgets = _unique(budget) or chosen.suites[each]
        suite = replace(suite, name=each, budgets=budgets, prior=prior or suite.prior or "auto")
        settings = range(chosen.seeds), chosen.noises, scenes or chosen.scenes, device, draw
        comparisons.append(Comparison(suite, _unique(policy) or chosen.methods, *settings))
    planned = compare(comparisons, out, out / name, workers, scheduler, overwrite)
    if name == "noise":
        from diffatd.bench.outputs import write_reconstruction

        write_reconstruction(planned, Outputs(out / name, overwrite))


def compare(
    comparisons: Sequence["Comparison"],
    shared: Path,
    out: Path,
    count: int | None,
    scheduler: str | None,
    overwrite: bool = False,
) -> list["Planned"]:
    from diffatd.base.progress import bar
    from diffatd.bench import workers
    from diffatd.bench.journal import Journal
    from diffatd.bench.outputs import FILES, write_results
    from diffatd.bench.plan import plan
    from diffatd.bench.running import carry_out, rows_of, unfinished

    if scheduler and count:
        raise InputError("--workers sets local processes; a Dask cluster has its own.")
    (outputs := Outputs(out, overwrite)).check(FILES)
    pool = workers.cluster(scheduler) if scheduler else workers.local(count)
    planned = plan(comparisons, shared, lambda text: echo(text, err=True))
    journal = Journal(shared / "searches.jsonl")
    waiting = unfinished(planned, journal)
    echo(f"{len(planned):,} searches, of which {len(waiting):,} are still to run.", err=True)
    try:
        with bar(keep=True) as display:
            task = display.add_task("Searching", total=len(waiting))
            carry_out(waiting, journal, pool, lambda: display.advance(task))
    finally:
        if rows := rows_of(planned, journal):
            table = write_results(rows, outputs)
    echo(f"{table}\nThe results are in {out}.")
    if failed := [row for row in rows if "error" in row]:
        first = "{policy} on {scene}: {error}".format(**failed[0])
        raise DiffATDError(
            f"{len(failed)} of {len(rows)} searches failed, and results.csv gives each cause. The "
            f"same command tries them again. The first was {first}"
        )
    return planned


def _unique(values: Sequence[Any] | None) -> tuple[Any, ...]:
    return tuple(dict.fromkeys(values or ()))
