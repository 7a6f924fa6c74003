"""`train`: fit a prior to unlabelled images."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option, echo

import diffatd
from diffatd.cli.options import Device, OverwriteOthers, Seed, Slice
from diffatd.cli.parsing import cell_size


def train(
    images: Annotated[Path, Argument(help="A folder of images, or a .npy stack of them.")],
    out: Annotated[Path, Option(help="The prior file to write.")],
    kind: Annotated[str, Option(help="auto, gaussian or unet.")] = "auto",
    minutes: Annotated[float | None, Option(help="Time limit; 5 unless --steps is given.")] = None,
    steps: Annotated[int | None, Option(help="Step limit, for a reproducible result.")] = None,
    cell: Annotated[str | None, Option(metavar="PIXELS", help="Cell size to tune for.")] = None,
    preset: Annotated[str, Option(help="U-Net: small, paper-digits, paper, paper-xray.")] = "small",
    slice: Slice = None,
    overwrite: OverwriteOthers = False,
    seed: Seed = 0,
    device: Device = "cpu",
) -> None:
    """Fit a prior to unlabelled images. If it is interrupted, the same command resumes it.

    Example: diffatd train old-scans/ --kind unet --minutes 10 --out scans.prior
    """
    from diffatd.base.files import check_writable
    from diffatd.base.progress import bar
    from diffatd.base.steps import Progress
    from diffatd.models.diffusion.denoisers import draw_scenes
    from diffatd.models.priors.prior import is_prior
    from diffatd.nets.group import launched_group, rank
    from diffatd.nets.loop import is_checkpoint
    from diffatd.views.samples import sample_sheet
    from diffatd.views.style import is_own_png, save

    if out.is_file() and images.is_file() and out.samefile(images):
        raise diffatd.InputError(f"{out} holds the images themselves; give --out another name.")
    check_writable(out, overwrite or is_prior)
    checkpoint, sheet = Path(f"{out}.checkpoint"), Path(f"{out}.samples.png")
    replaces_sheet = overwrite or is_prior(out) or is_own_png
    check_writable(sheet, replaces_sheet)
    display = bar(keep=True)
    task = display.add_task("", total=1)

    def report(progress: Progress) -> None:
        text = f"step {progress.step}, loss {progress.loss:.4f}"
        if progress.validation_loss is not None:
            text += f", validation loss {progress.validation_loss:.4f}"
        display.update(task, completed=progress.done, description=text)
        display.start()

    with launched_group(device) as device:
        first = not rank()
        if first and is_checkpoint(checkpoint):
            echo(f"Resuming from {checkpoint}.")
        try:
            prior = diffatd.fit_prior(
                images,
                slice=slice,
                kind=kind,
                minutes=minutes,
                steps=steps,
                cell=cell_size(cell) if cell else None,
                seed=seed,
                preset=preset,
                device=device,
                checkpoint=checkpoint,
                progress=report if first else None,
            )
        finally:
            if display.live.is_started:
                display.stop()
    if not first:
        return
    prior.save(out, overwrite=overwrite)
    if is_checkpoint(checkpoint):
        checkpoint.unlink()
    height, width, channels = prior.shape
    drawn = draw_scenes(prior, 32 if height * width <= 4096 else 8, seed, device)
    save(sample_sheet(drawn), sheet, replaces_sheet)
    sizes = "any size" if prior.any_size else f"{height}x{width} pixels"
    echo(f"Wrote {out}, for scenes of {sizes} with {channels} channel(s) of {prior.dtype}.")
    echo(f"Its samples are in {sheet}.")
