"""What plots with one row for each term have in common."""

from collections.abc import Sequence

import matplotlib.pyplot as plt
import pandas as pd
from matplotlib.axes import Axes

from bmacollin._common import Bools

MAX_TERMS = 45  # with more, a plot shows the most probable and says so


def as_text(label: object) -> str:
    """Keep a user's name from being read as mathematics, or from crowding out the plot."""
    text = str(label)
    return (text if len(text) <= 40 else f"{text[:39]}…").replace("$", r"\$")


def axes_for(ax: Axes | None, rows: int) -> Axes:
    """Return the axes given, or new ones that are tall enough."""
    return ax or plt.subplots(figsize=(6.5, 1.3 + 0.2 * rows), layout="constrained")[1]


def leading(values: pd.Series) -> tuple[Bools, str]:
    """Mark the largest values, and word what that leaves out."""
    keep = values.rank(method="first", ascending=False).to_numpy() <= MAX_TERMS
    return keep, "" if keep.all() else f" (top {keep.sum()} of {len(keep):,} terms)"


def name_rows(ax: Axes, names: Sequence[str]) -> None:
    """Label the rows, from the top down."""
    ax.set_yticks(range(len(names)), list(map(as_text, names)))
    ax.set_ylim(len(names) - 0.5, -0.5)
