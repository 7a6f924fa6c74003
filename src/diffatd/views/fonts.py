"""Figures that can show users' names in any script."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

from matplotlib import figure
from matplotlib.font_manager import findfont, fontManager, get_font
from matplotlib.text import Text


class Figure(figure.Figure):
    """It takes each letter that its font lacks from another that is installed, or draws a box."""

    def draw(self, *args: Any, **kwargs: Any) -> None:
        with self._lettered():
            super().draw(*args, **kwargs)

    def get_tightbbox(self, *args: Any, **kwargs: Any) -> Any:
        with self._lettered():
            return super().get_tightbbox(*args, **kwargs)

    @contextmanager
    def _lettered(self) -> Iterator[None]:
        for text in self.findobj(Text):
            if not text.get_text().isascii():
                own = findfont(text.get_fontproperties())
                lacking = (letter for letter in text.get_text() if not _has(own, letter))
                others = filter(None, map(_family_with, lacking))
                text.set_fontfamily(list(dict.fromkeys([*text.get_fontfamily(), *others])))
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Glyph .* missing from|Matplotlib currently does not")
            yield


def _has(file: str, letter: str) -> bool:
    try:
        return bool(get_font(file).get_char_index(ord(letter)))
    except (OSError, RuntimeError):  # It was removed after matplotlib listed it.
        return False


@cache
def _family_with(letter: str) -> str | None:
    upright = (font for font in fontManager.ttflist if font.style == "normal")
    # Last Resort has a box for every letter.
    fonts = (font for font in upright if "lastresort" not in font.name.replace(" ", "").lower())
    return next((font.name for font in fonts if _has(font.fname, letter)), None)
