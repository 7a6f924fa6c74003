"""`prepare`: a suite for `bench`, from a download."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option, echo

from diffatd.base.errors import InputError
from diffatd.cli import options as o


def prepare(
    sources: Annotated[
        list[Path], Argument(help="A folder of images, MNIST as .npz, or species downloads.")
    ],
    out: Annotated[Path, Option(help="The suite folder to make.")],
    masks: Annotated[
        Path | None, Option(help="A folder of masks or of DOTA or YOLO files, or a COCO file.")
    ] = None,
    classes: Annotated[
        list[str] | None,
        Option("--class", help="Keep this class, named part or mask value. Repeatable."),
    ] = None,
    size: Annotated[int, Option(help="The side of a scene, in pixels.", min=2, max=4096)] = 128,
    window: Annotated[
        int | None, Option(help="Cut squares of this side, and not whole images.", min=2)
    ] = None,
    least: Annotated[
        float, Option(help="Leave out scenes with no more target than this.", min=0, max=1)
    ] = 0.0,
    train: Annotated[
        float, Option(help="The share of images kept, unlabelled, for priors.", min=0, max=1)
    ] = 0.5,
    species: o.Species = None,
    scenes: Annotated[
        int | None, Option(help="How many digits (100), or regions placed at random.", min=1)
    ] = None,
    hints: Annotated[bool, Option("--hints", help="Give the other species as a hint.")] = False,
    slice: o.Slice = None,
    seed: o.Seed = 0,
) -> None:
    """Make a suite for `bench` from your own download.

    \b
    Examples:
      diffatd prepare DOTA/images --masks DOTA/labelTxt --class plane --window 512 --out overhead
      diffatd prepare CelebA-HQ-img --masks CelebAMask-HQ-mask-anno --class hair --out faces
      diffatd prepare beetles.csv --species "Coccinella septempunctata" --out species
    """
    from diffatd.bench import preparation, regions

    first, settings = sources[0], dict[str, Any](budgets=[100, 200, 300])
    if species and not masks and not classes and not window:
        pieces = regions.region_pieces(sources, species, scenes, hints, seed)
        settings |= {"cell": regions.CELL, "prior": "gaussian"}
    elif species or hints or len(sources) > 1:
        raise InputError("Give species downloads with --species, or one folder with --masks.")
    elif masks and not scenes:
        pieces = preparation.labelled_pieces(
            first,
            masks,
            classes=classes or [],
            size=size,
            window=window,
            least=least,
            train=train,
            seed=seed,
            index=slice,
        )
        settings |= {"cell": max(1, size // 32)}
    elif first.suffix.lower() == ".npz" and not masks:
        pieces = preparation.digit_pieces(first, scenes or 100)
        settings |= {"cell": 1, "prior": "mnist"}
    else:
        raise InputError(
            "Give --masks for images, or --species for records. --scenes is for digits and records."
        )
    searched, unlabelled = preparation.write_suite(pieces, out, settings)
    echo(f"Wrote {out / 'suite.toml'}: {searched:,} scenes to search, {unlabelled:,} to train on.")
    if unlabelled and "prior" not in settings:
        echo("Give `bench` --prior auto to fit a prior on those.")
