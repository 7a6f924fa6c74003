"""A search as an animated GIF."""

import io
from collections.abc import Callable, Iterable, Iterator, Sequence

import numpy as np
from matplotlib.artist import Artist
from matplotlib.backends.backend_agg import FigureCanvasAgg
from PIL import Image

from diffatd.base.arrays import Floats
from diffatd.views.figure import race_figure
from diffatd.views.fonts import Figure
from diffatd.views.style import show
from diffatd.views.trace import FRAMES, Trace

SHOWN = ("Revealed", "Belief's mean", "Total")


def search_frames(trace: Trace) -> Iterator[Image.Image]:
    """The scene, what is revealed of it, and what the policy makes of that."""
    names = [name for name in trace.panels(0) if name in SHOWN]
    figure = Figure(figsize=(2.2 * (len(names) + 1), 2.75), dpi=100)
    figure.subplots_adjust(0.01, 0.11, 0.99, 0.89, wspace=0.05)
    truth, *others = figure.subplots(1, len(names) + 1)
    show(truth, trace.truth)
    truth.set_title("Hidden scene")
    caption = figure.text(0.5, 0.03, "", ha="center", fontsize=11)
    images = {}
    for axes, name in zip(others, names, strict=True):
        images[name] = show(axes, trace.panels(0)[name])
        axes.set_title("Score" if name == "Total" else name)
    render = _renderer(figure, [*images.values(), caption])
    for number in trace.frames:
        panels = trace.panels(number)
        for name, image in images.items():
            image.set_data(panels[name])
            image.autoscale()
        caption.set_text(
            f"{trace.name}: measurement {number + 1} of {trace.length}, "
            f"found {trace.found[number + 1]:.1f}"
        )
        yield render()


def race_frames(
    races: Sequence[Sequence[Trace]], overviews: Sequence[Floats]
) -> Iterator[Image.Image]:
    """A row for each scene, with what each policy has revealed of it."""
    figure = race_figure(races, overviews, curves=False)
    figure.set_dpi(80)
    table = np.array(figure.axes).reshape(len(races), -1)
    figure.draw_without_rendering()
    figure.set_layout_engine("none")  # Or the panels would jump as their captions change.
    changing = [part for axes in table[:, 2:].flat for part in (axes.images[0], axes.xaxis)]
    render = _renderer(figure, changing)
    for share in np.linspace(0, 1, FRAMES):
        for traces, (_, _, *line) in zip(races, table, strict=True):
            for trace, axes in zip(traces, line, strict=True):
                count = round(share * trace.length)
                axes.images[0].set_data(trace.revealed(count))
                axes.set_xlabel(trace.caption(count))
        yield render()


def gif(frames: Iterable[Image.Image]) -> bytes:
    first, *rest = frames
    data, durations = io.BytesIO(), [140] * len(rest) + [2500]
    first.save(data, "GIF", save_all=True, append_images=rest, duration=durations, loop=0)
    return data.getvalue()


def _renderer(figure: Figure, changing: Sequence[Artist]) -> Callable[[], Image.Image]:
    """All but what is `changing` is drawn only once."""
    canvas = FigureCanvasAgg(figure)
    for artist in changing:
        artist.set_visible(False)
    canvas.draw()
    background = canvas.copy_from_bbox(figure.bbox)
    for artist in changing:
        artist.set_visible(True)

    def render() -> Image.Image:
        canvas.restore_region(background)
        for artist in changing:
            figure.draw_artist(artist)
        return Image.fromarray(np.array(canvas.buffer_rgba())).convert("RGB")

    return render
