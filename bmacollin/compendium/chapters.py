"""The notebooks that make up the book, in order."""

import re
from html import escape
from pathlib import Path
from typing import NamedTuple

from nbformat import NotebookNode

from bmacollin.compendium.execute import read


class Chapter(NamedTuple):
    """A notebook as a page of the book."""

    notebook: NotebookNode
    path: Path
    title: str  # its first heading
    question: str  # its first question in bold, as Markdown

    @property
    def file(self) -> str:
        return f"{self.path.stem}.html"

    @property
    def link(self) -> str:
        return f'<a href="{escape(self.file)}">{escape(self.title)}</a>'


def _chapter(path: Path) -> Chapter:
    notebook = read(path)
    prose = "\n".join(cell.source for cell in notebook.cells if cell.cell_type == "markdown")
    heading = re.search(r"^# (.*)", prose, re.MULTILINE)
    question = re.search(r"\*\*([^*\n]*\?)\*\*", prose)
    return Chapter(
        notebook,
        path,
        title=heading[1] if heading else path.stem,
        question=question[1] if question else "",
    )


def read_chapters(folder: Path) -> list[Chapter]:
    """Read a working copy's notebooks, except the templates."""
    paths = sorted(folder.glob("notebooks/*.ipynb"))
    chapters = [_chapter(path) for path in paths if "template" not in path.stem]
    if not chapters:
        raise ValueError(f"{folder} has no notebooks")
    return chapters
