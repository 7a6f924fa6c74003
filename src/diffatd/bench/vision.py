"""A vision-language model as the policy (the paper's table 14).

It is offered only by `bench`: a search file must never be able to name a server to send pixels to.
"""

import re
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from PIL import Image, ImageDraw

from diffatd.base.checks import amount, whole_number
from diffatd.base.extras import need
from diffatd.bench.chat import ask_local, ask_server, check_url
from diffatd.campaign.events import Measurement
from diffatd.policies.base import Scores
from diffatd.policies.state import SearchState
from diffatd.views.maps import revealed

SIDE, LISTED = 512, 20
PAIR = re.compile(r"(?<![\d.-])(\d{1,8})\s*[,;]\s*(?:\"?col\w*\"?\s*[:=]?\s*)?(\d{1,8})", re.I)


@dataclass(frozen=True, kw_only=True)
class Vision:
    """Shows the model what has been revealed, and asks where to look next.

    A local model can name only free cells. A server's reply that names none is counted as
    `unusable`, and its turns go to random cells.

    Args:
        model: A transformers model, or with `url`, the server's name for one.
        url: An OpenAI-compatible endpoint, such as `http://localhost:8000/v1`. Its key is read from
            OPENAI_API_KEY.
        cells: How many to ask for in one reply.
        timeout, retries: For each request to `url`.
    """

    model: str = "HuggingFaceTB/SmolVLM-256M-Instruct"
    url: str | None = None
    cells: int = 1
    timeout: float = 60
    retries: int = 3

    needs_content: ClassVar[bool] = True

    def __post_init__(self) -> None:
        whole_number("cells", self.cells)
        whole_number("retries", self.retries, least=0)
        amount("timeout", self.timeout)
        if self.url is None:
            need("transformers")
        else:
            check_url(self.url)

    def score(self, state: SearchState, rng: np.random.Generator) -> Scores:
        seen, unusable = state.belief(_Seen), False
        if not seen.turns:
            seen.queue = self._ask(seen, state)
            seen.turns, unusable = len(seen.queue) or self.cells, not seen.queue
        seen.turns -= 1
        total = rng.random(state.free.shape)
        if seen.queue:
            total[seen.queue.pop(0)] = 2
        return Scores(total, figures={"unusable": float(unusable)})

    def _ask(self, seen: "_Seen", state: SearchState) -> list[tuple[int, int]]:
        count = max(1, min(self.cells, state.left))
        question = seen.picture(), seen.prompt(count), self.model
        if self.url is None:
            free = [(row, col) for row, col in np.argwhere(state.free).tolist()]
            return [free[n] for n in ask_local(*question, state.device, [*map(str, free)], count)]
        reply = ask_server(*question, self.url, self.timeout, self.retries)
        named = dict.fromkeys((int(row), int(col)) for row, col in PAIR.findall(reply))
        inside = [cell for cell in named if np.less(cell, state.free.shape).all()]
        return [cell for cell in inside if state.free[cell]][: self.cells]


class _Seen:
    def __init__(self, state: SearchState) -> None:
        self.state = state
        self.queue, self.turns = list[tuple[int, int]](), 0

    def update(self, measurement: Measurement) -> None:
        pass

    def picture(self) -> Image.Image:
        """Grey where nothing is measured, with the cells that held target outlined in red."""
        height, width, _ = self.state.grid.shape
        canvas = np.full((height, width, 3), 128, np.uint8)
        if (
            seen := revealed(self.state.grid, self.state.measurements, max(height, width))
        ) is not None:
            canvas = np.where(seen[..., 3:], seen[..., :3], canvas)
        zoom = SIDE / max(height, width)
        size = max(1, round(width * zoom)), max(1, round(height * zoom))
        picture = Image.fromarray(canvas).resize(size, Image.Resampling.NEAREST)
        for rows, cols in (each.cell.window for each in self.state.measurements if each.outcome):
            box = [zoom * end for end in (cols.start, rows.start, cols.stop, rows.stop)]
            ImageDraw.Draw(picture).rectangle(box, outline="red")
        return picture

    def prompt(self, count: int) -> str:
        def latest(hit: bool) -> str:
            cells = [
                tuple(each.cell) for each in self.state.measurements if bool(each.outcome) == hit
            ]
            return ", ".join(map(str, cells[-LISTED:])) or "none"

        rows, cols = self.state.free.shape
        return (
            f"The image is a grid of cells, with rows 0 to {rows - 1} from the top and "
            f"columns 0 to {cols - 1} from the left. Grey cells are not measured yet. "
            f"Cells outlined in red hold the target. Latest cells with target: {latest(True)}. "
            f"Latest cells without: {latest(False)}. Name the {count} grey cell(s) most likely to "
            "hold the target. Answer only with pairs of numbers, written as (row, column)."
        )
