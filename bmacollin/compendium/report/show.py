"""Show the report's parts in a notebook. All text is escaped, since it holds the user's names."""

from collections.abc import Iterable
from html import escape

import pandas as pd
from IPython.display import HTML, display

from bmacollin.compendium import book, tables
from bmacollin.compendium.report.words import Point, number, plain

MAX_SHOWN = 40  # rows of a table
MAX_LATEX = 5000  # more would take long, and fit in no paper


def _html(markup: str) -> None:
    display(HTML(f'<div class="mathjax_ignore tex2jax_ignore">{markup}</div>'))


def _point(point: Point) -> str:
    markup = f"<b>{escape(plain(point.lead))}</b> {escape(plain(point.text))}"
    if point.section:
        anchor = point.section.replace(" ", "-")
        markup += f' <a class="more" href="#{anchor}">See “{point.section}”.</a>'
    return markup


def title(heading: str, about: str) -> None:
    """Show the report's title, and a line beneath it."""
    _html(f'<h1>{escape(plain(heading))}</h1><p class="about">{escape(plain(about))}</p>')


def text(*paragraphs: str) -> None:
    """Show paragraphs."""
    _html("".join(f"<p>{escape(plain(each))}</p>" for each in paragraphs if each))


def heading(name: str) -> None:
    """Show the heading of a section that only some reports have."""
    _html(f'<h2 id="{escape(name.replace(" ", "-"))}">{escape(name)}</h2>')


def points(items: Iterable[Point], boxed: bool = False) -> None:
    """Show a list, or the paragraphs of a box."""
    if boxed:
        _html(f'<div class="box">{"".join(f"<p>{_point(each)}</p>" for each in items)}</div>')
    else:
        _html(f"<ul>{''.join(f'<li>{_point(each)}</li>' for each in items)}</ul>")


def _cell(value: object) -> str:
    if pd.isna(value) is True:
        return ""
    return number(value) if isinstance(value, float) else plain(str(value))


def table(frame: pd.DataFrame, name: str, worded: pd.DataFrame | None = None) -> None:
    """Save a table under ``tables/``, and show its first rows, or those of a `worded` version."""
    frame = frame.rename(index=lambda label: plain(label) if isinstance(label, str) else label)
    book.save_table(frame, f"tables/{name}", tables.escaped(frame.head(MAX_LATEX)))
    shown = (frame if worded is None else worded).head(MAX_SHOWN).astype(object).map(_cell)
    shown = shown.rename(index=lambda label: plain(str(label)))
    shown = shown.rename_axis(index=None, columns=shown.index.name)  # one row of headings
    caption = f"Saved as tables/{name}.csv and .tex."
    if len(frame) > MAX_SHOWN:
        caption = f"The first {MAX_SHOWN} of {len(frame):,} rows. All are in tables/{name}.csv"
        caption += " and .tex." if len(frame) <= MAX_LATEX else f", and {MAX_LATEX:,} in .tex."
    _html(f'{shown.to_html(border=0, classes=name)}<p class="caption">{escape(caption)}</p>')
