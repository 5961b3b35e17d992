"""What a notebook calls to show and save its figures, tables and numbers."""

import json
from collections.abc import Mapping
from io import BytesIO

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from IPython.display import Image, Markdown, display
from matplotlib.figure import Figure
from PIL import Image as Pillow

from bmacollin.compendium import tables
from bmacollin.compendium.files import save
from bmacollin.style import STYLE


def start() -> None:
    """Give this notebook the book's look."""
    plt.style.use(["default", STYLE])
    np.set_printoptions(precision=4, suppress=True, legacy="1.25")
    pd.set_option("display.precision", 3, "display.max_colwidth", None, "display.max_rows", 200)


def say(text: str) -> None:
    """Show Markdown. Sentences that quote a result go through here, so they cannot go stale."""
    display(Markdown(text))


def _show_caption(caption: str | None, kind: str, name: str | None) -> None:
    """Show a caption, marked so that the list of figures and tables can find it."""
    if caption:
        display(Markdown(caption), metadata={"bmacollin": {"kind": kind, "name": name}})


def figure(
    fig: Figure, name: str | None = None, caption: str | None = None, alt: str | None = None
) -> None:
    """Show a figure and, if it has a name, save it under ``figures/`` as PNG and PDF.

    The caption is Markdown. `alt` describes the picture to a reader who cannot see it.
    """
    png = BytesIO()
    fig.savefig(png, format="png", dpi=220, metadata={"Software": None})
    if name:
        pdf = BytesIO()
        fig.set_layout_engine("none")  # the PDF reuses the layout
        fig.savefig(pdf, format="pdf", dpi=220, metadata={"CreationDate": None})
        save(f"figures/{name}.png", png.getvalue())
        save(f"figures/{name}.pdf", pdf.getvalue())
    plt.close(fig)
    small = BytesIO()
    Pillow.open(png).convert("RGB").reduce(2).save(small, format="png")
    display(Image(small.getvalue(), alt=alt))
    _show_caption(caption, "figure", name)


def save_table(frame: pd.DataFrame, stem: str, latex: pd.DataFrame | None = None) -> None:
    """Save a table as ``stem.csv`` and ``stem.tex``. `latex` is as in `table`."""
    source = tables.escaped(frame) if latex is None else latex
    tex = source.to_latex(escape=False, float_format="%.4g", na_rep="")
    save(f"{stem}.csv", tables.to_csv(frame).encode())
    save(f"{stem}.tex", tex.encode())


def table(
    frame: pd.DataFrame, name: str, latex: pd.DataFrame | None = None, caption: str | None = None
) -> pd.DataFrame:
    """Save a table under ``data/tables/`` as CSV and LaTeX, and return it for display.

    Text stays text in both. `latex` is a version of the table whose cells are already LaTeX.
    """
    save_table(frame, f"data/tables/{name}", latex)
    _show_caption(caption, "table", name)
    return frame


def record(
    notebook: str,
    settings: Mapping[str, object],
    exact: Mapping[str, float | str],
    simulated: Mapping[str, float | str] | None = None,
) -> None:
    """Save a notebook's numbers for the scorecard, with the settings that gave them."""
    numbers = {
        "settings": settings,
        "exact": _rounded(exact),
        "simulated": _rounded(simulated or {}),
    }
    text = json.dumps(numbers, indent=1, default=lambda array: array.tolist())
    save(f"data/tables/numbers/{notebook}.json", f"{text}\n".encode())


def _rounded(numbers: Mapping[str, float | str]) -> dict[str, float | str]:
    """Keep ten digits, so that another machine's last bits leave the file alone."""
    return {
        name: value if isinstance(value, str) else float(f"{value:.10g}")
        for name, value in numbers.items()
    }
