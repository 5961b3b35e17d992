"""What plots with one row for each term have in common."""

from collections.abc import Sequence
from functools import cache

import matplotlib.pyplot as plt
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.font_manager import findfont, fontManager, get_font

from bmacollin._common import Bools

MAX_TERMS = 45  # with more, a plot shows the most probable and says so


@cache
def _font_with(character: str) -> str | None:
    """Return an installed font that has a character, trying the usual one first."""
    paths = [findfont("DejaVu Sans"), *sorted(font.fname for font in fontManager.ttflist)]
    for path in dict.fromkeys(paths):
        font = get_font(path)
        if font.get_char_index(ord(character)) and "Last Resort" not in font.family_name:
            return font.family_name
    return None


def as_text(label: object) -> str:
    """Keep a user's name from being read as mathematics, or from crowding out the plot.

    A character that no installed font has is written as its code.
    """
    text = " ".join(str(label).replace(" ** ", "^").split())
    text = "".join(c if c.isascii() or _font_with(c) else f"<{ord(c):X}>" for c in text)
    return (text if len(text) <= 40 else f"{text[:39]}…").replace("$", r"\$")


def fonts_for(*labels: object) -> list[str]:
    """Return the font families that some labels need, as for Chinese or Japanese names."""
    unusual = sorted({c for label in labels for c in str(label) if not c.isascii()})
    return list(
        dict.fromkeys([*plt.rcParams["font.family"], *filter(None, map(_font_with, unusual))])
    )


def axes_for(ax: Axes | None, rows: int) -> Axes:
    """Return the axes given, or new ones that are tall enough."""
    return ax or plt.subplots(figsize=(6.5, 1.3 + 0.2 * rows), layout="constrained")[1]


def leading(values: pd.Series) -> tuple[Bools, str]:
    """Mark the largest values, and word what that leaves out."""
    keep = values.rank(method="first", ascending=False).to_numpy() <= MAX_TERMS
    return keep, "" if keep.all() else f" (top {keep.sum()} of {len(keep):,} terms)"


def name_rows(ax: Axes, names: Sequence[str]) -> None:
    """Label the rows, from the top down."""
    ax.set_yticks(range(len(names)), list(map(as_text, names)), family=fonts_for(*names))
    ax.set_ylim(len(names) - 0.5, -0.5)
