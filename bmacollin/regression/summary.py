"""Lay out a heading, tables and notes as text and as HTML."""

from html import escape
from textwrap import fill

import numpy as np
import pandas as pd

from bmacollin.regression.evidence import significant

FORMATS = {"prior": ".3f", "inclusion": ".3f", "error": ".2g", "rhat": ".3f", "probability": ".3g"}


class Summary(str):
    """Text that shows as tables in Jupyter."""

    heading: list[str]
    tables: dict[str, pd.DataFrame]
    notes: list[str]

    def __repr__(self) -> str:
        return str(self)

    def _repr_html_(self) -> str:
        lines = "<br>".join(map(escape, self.heading[1:]))
        parts = [f"<p><b>{escape(self.heading[0])}</b><br>{lines}</p>"]
        with pd.option_context("display.max_colwidth", None):
            for title, table in self.tables.items():
                parts += [f"<p><b>{escape(title)}</b></p>", table.to_html(border=0)]
        if self.notes:
            items = "".join(f"<li>{escape(note)}</li>" for note in self.notes)
            parts.append(f"<p><b>Notes</b></p><ul>{items}</ul>")
        return f'<div class="mathjax_ignore tex2jax_ignore">{"".join(parts)}</div>'


def show_factor(row: pd.Series) -> str:
    """Write a Bayes factor, also if it is a bound, or too large for a float."""
    exponent = row["log Bayes factor"] / np.log(10)
    if np.isfinite(exponent) and abs(exponent) > 300:
        return f"{10 ** (exponent % 1):.2f}e{int(exponent // 1):+d}"
    return f"{row.get('bound', '')} {row['Bayes factor']:.4g}".strip()


def _shown(frame: pd.DataFrame) -> pd.DataFrame:
    """Turn numbers into text. Estimates from a sample keep only the digits that are known."""
    text = {}
    for name in frame.select_dtypes("number"):
        values = list(frame[name])
        form = FORMATS.get(name, ".4g")
        if "error" in frame and name in (
            "inclusion",
            "probability",
            "mean",
            "sd",
            "lower",
            "upper",
        ):
            values = list(map(significant, values, frame["error"]))
            form = ".4g" if name != "inclusion" else form
        text[name] = [format(value + 0.0, form) for value in values]
    if "error" in frame and "inclusion" in frame:
        text["inclusion"] = [
            value[:-1] if error >= 0.01 else value
            for value, error in zip(text["inclusion"], frame["error"], strict=True)
        ]
    return frame.assign(**text).replace("nan", "")


def lay_out(heading: list[str], tables: dict[str, pd.DataFrame], notes: list[str]) -> Summary:
    """Return a summary. The first line of the heading is its title."""
    text = [heading[0], *(fill(line, 100) for line in heading[1:])]
    shown = {title: _shown(table).rename_axis(None) for title, table in tables.items()}
    for title, table in shown.items():
        # Our own words are ASCII, so that the text prints in any encoding.
        text += ["", title, table.rename(columns={"R²": "R2"}).to_string()]
    if notes:
        text += ["", "Notes", *(fill(f"- {note}", 100, subsequent_indent="  ") for note in notes)]
    summary = Summary("\n".join(text))
    summary.heading = heading
    summary.tables = shown
    summary.notes = notes
    return summary
