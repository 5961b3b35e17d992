"""The list of every table and figure, gathered from the captions in the notebooks' outputs."""

import re
from collections.abc import Iterator
from html import unescape
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote

from bmacollin.compendium.chapters import Chapter, read_chapters
from bmacollin.compendium.files import HOME, write
from bmacollin.compendium.prose import to_html

TITLE = "Tables and figures"
INTRODUCTION = """\
The numbered ones follow Ran Wang (2018), *Understanding Multicollinearity in Bayesian Model
Averaging with BIC Approximation*, MSc project, Department of Statistics and Actuarial Science,
Simon Fraser University. They are computed afresh here, and keep that thesis's numbering."""

# Where `book.figure` and `book.table` save each format.
FILES = {
    "figure": {"PNG": "figures/{}.png", "PDF": "figures/{}.pdf"},
    "table": {"CSV": "data/tables/{}.csv", "LaTeX": "data/tables/{}.tex"},
}


class Entry(NamedTuple):
    """A table or a figure."""

    kind: str
    caption: str  # Markdown
    chapter: Chapter
    anchor: str  # of the heading above it
    files: dict[str, str]  # each format's path within the working copy

    @property
    def number(self) -> tuple[str, int] | None:
        """Its chapter or appendix in the thesis, and its place there."""
        found = re.match(r"\*\*(?:Figure|Table) (\w)\.(\d+)", self.caption)
        return (found[1], int(found[2])) if found else None


def _entries(folder: Path, chapter: Chapter) -> Iterator[Entry]:
    anchor = ""
    for cell in chapter.notebook.cells:
        if cell.cell_type == "markdown":
            for heading in re.findall(r'<h\d id="(.*?)"', to_html(cell.source)):
                anchor = unescape(heading)
        for output in cell.get("outputs", []):
            if mark := output.get("metadata", {}).get("bmacollin"):
                paths = {label: path.format(mark.name) for label, path in FILES[mark.kind].items()}
                saved = {label: path for label, path in paths.items() if (folder / path).is_file()}
                caption = " ".join(output.data["text/markdown"].split())
                yield Entry(mark.kind, caption, chapter, anchor, saved)


def gather(folder: Path, chapters: list[Chapter]) -> list[Entry]:
    """Return everything that has a caption, in the book's order."""
    return [entry for chapter in chapters for entry in _entries(folder, chapter)]


def _item(entry: Entry, notebooks: str, files: str) -> str:
    caption = re.sub(r"(?<=\]\()(?=\w+\.ipynb)", notebooks, entry.caption)
    place = f"{notebooks}{quote(entry.chapter.path.name)}#{entry.anchor}"
    links = [f"Made in [{entry.chapter.title}](<{place}>)"]
    links += [f"[{label}]({files}{quote(path)})" for label, path in entry.files.items()]
    return f"- {caption}\\\n  {' · '.join(links)}"


def listing(entries: list[Entry], notebooks: str, files: str) -> str:
    """Return the list as Markdown. Links to notebooks and to files start with these prefixes."""
    numbered = sorted((each for each in entries if each.number), key=lambda each: each.number or ())
    others = [each for each in entries if not each.number]
    sections = {
        "The thesis's tables": [each for each in numbered if each.kind == "table"],
        "The thesis's figures": [each for each in numbered if each.kind == "figure"],
        "Other tables": [each for each in others if each.kind == "table"],
        "Other figures": [each for each in others if each.kind == "figure"],
    }
    blocks = [f"# {TITLE}", INTRODUCTION]
    for heading, members in sections.items():
        if members:
            blocks.append(f"## {heading}")
            blocks += [_item(entry, notebooks, files) for entry in members]
    return "\n\n".join(blocks) + "\n"


def for_docs(folder: Path) -> str:
    """Return the text of ``docs/figures.md``."""
    text = listing(gather(folder, read_chapters(folder)), notebooks="../notebooks/", files="../")
    return f"<!-- `make list` writes this page from the notebooks' captions. -->\n\n{text}"


if __name__ == "__main__":
    write(HOME / "docs/figures.md", for_docs(HOME).encode())
