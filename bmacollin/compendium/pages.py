"""Notebooks as HTML that needs no network: pictures are embedded and mathematics is MathML."""

import re
from html import escape
from pathlib import Path
from typing import NamedTuple

from latex2mathml.converter import convert
from nbconvert import HTMLExporter
from nbconvert.filters.markdown_mistune import IPythonRenderer, MarkdownWithMath
from nbformat import NotebookNode
from pygments.formatters import HtmlFormatter

from bmacollin.compendium.execute import read
from bmacollin.compendium.layout import deliver

CSS = """
body { font: 17px/1.55 system-ui, sans-serif; color: #1a1a1a; background: white;
       max-width: 52rem; margin: 0 auto; padding: 1rem }
h1, h2, h3 { line-height: 1.2; margin-top: 1.8em } a { color: #0072B2 }
nav { display: flex; justify-content: space-between; gap: 1rem; margin: 1rem 0; font-size: 15px }
pre { font-size: 13px; line-height: 1.4; margin: 0; padding: .6rem }
code { font-size: .9em } img { max-width: 100% } .anchor-link, .prompt { display: none }
.input_area { background: #f6f7f8; margin: .6rem 0 }
.input_area, .output_subarea, math[display=block] { overflow-x: auto }
math { font-family: "Latin Modern Math", "DejaVu Math TeX Gyre", math }
math[display=block] { margin: .8em 0; padding: .3em 0 }
table { border-collapse: collapse; border: 0; font-size: 14px; margin: .6rem 0 }
th, td { border: 0; border-bottom: 1px solid #ddd; padding: .25rem .6rem }
.dataframe td { text-align: right }

/* A table that is too wide scrolls. White covers the shadow once there is no more to the right. */
.scroll { overflow-x: auto; margin: .6rem 0;
          background: linear-gradient(to left, white 50%, #fff0) right / 4rem 100% no-repeat local,
                      linear-gradient(to left, #0006, #0000) right / 1.2rem 100% no-repeat }
.scroll table { margin: 0 }
.scroll table:not(:has(tbody th + th)) tr > :first-child {
    position: sticky; left: 0; background: white; max-width: 40vw; overflow-wrap: break-word }

/* A click on a figure ticks its hidden box, which enlarges it. */
.zoom { display: block; overflow-x: auto; cursor: zoom-in }
.zoom input { position: absolute; opacity: 0 }
.zoom :focus-visible + img { outline: 2px solid #0072B2; outline-offset: -2px }
@media screen {
    .zoom :checked + img { max-width: none; width: max(130%, 48rem); cursor: zoom-out } }
@media screen and (max-width: 40rem) {
    .zoom::after { content: "Tap the figure to enlarge or shrink it."; display: block;
                   position: sticky; left: 0; font-size: 13px; color: #555 } }

@media print {
    body { font-size: 10.5pt; max-width: none; padding: 0 } nav { display: none }
    table { font-size: 8.5pt } th, td { padding: .15rem .35rem } pre { white-space: pre-wrap }
    .scroll, .zoom, .input_area, .output_subarea { overflow: visible; background: none }
    h1, h2, h3 { break-after: avoid } tr, img { break-inside: avoid } img { max-height: 22cm } }
"""


class _Renderer(IPythonRenderer):
    def inline_math(self, body: str) -> str:
        return convert(body)

    def block_math(self, body: str) -> str:
        return convert(body, display="block")

    def link(self, text: str, url: str, title: str | None = None) -> str:
        return super().link(text, re.sub(r"^(\w+)\.ipynb", r"\1.html", url), title)


def _markdown(source: str) -> str:
    return MarkdownWithMath(renderer=_Renderer(escape=True)).render(source)


def _for_small_screens(body: str) -> str:
    """Let tables scroll and figures be enlarged, with no script."""
    body = re.sub(r"(?s)<table\b.*?</table>", r'<div class="scroll">\g<0></div>', body)
    box = '<input type="checkbox" aria-label="Enlarge the figure">'
    return re.sub(r"<img\b[^>]*>", rf'<label class="zoom">{box}\g<0></label>', body)


def _page(title: str, body: str, css: str = "") -> bytes:
    style = CSS + HtmlFormatter().get_style_defs(".highlight") + css
    return (
        '<!DOCTYPE html><html lang="en"><meta charset="utf-8"><link rel="icon" href="data:,">'
        '<meta name="viewport" content="width=device-width, initial-scale=1">'
        f"<title>{escape(title)}</title><style>{style}</style><body>{body}</body></html>\n"
    ).encode()


def render(
    notebook: NotebookNode, title: str, navigation: str = "", code: bool = True, css: str = ""
) -> bytes:
    """Return an executed notebook as one self-contained page. `css` adds to the book's style."""
    for cell in notebook.cells:
        for output in cell.get("outputs", []):
            if "text/latex" in output.get("data", {}):
                output.data["text/markdown"] = output.data.pop("text/latex")
    exporter = HTMLExporter(template_name="basic", exclude_input=not code)
    exporter.filters = {"markdown2html": _markdown}
    exporter.markdown2html = _markdown
    exporter.log.setLevel("ERROR")
    body, _ = exporter.from_notebook_node(notebook)
    return _page(title, navigation + _for_small_screens(body) + navigation, css)


class Chapter(NamedTuple):
    """A notebook as a page of the book."""

    notebook: NotebookNode
    file: str
    title: str  # its first heading
    question: str  # its first question in bold, as Markdown

    @property
    def link(self) -> str:
        return f'<a href="{escape(self.file)}">{escape(self.title)}</a>'


def _chapter(path: Path) -> Chapter:
    notebook = read(path)
    prose = "\n".join(cell.source for cell in notebook.cells if cell.cell_type == "markdown")
    heading = re.search(r"^# (.*)", prose, re.MULTILINE)
    question = re.search(r"\*\*(.*?\?)\*\*", prose)
    return Chapter(
        notebook,
        file=f"{path.stem}.html",
        title=heading[1] if heading else path.stem,
        question=question[1] if question else "",
    )


def _navigation(chapters: list[Chapter], position: int) -> str:
    back = f"← {chapters[position - 1].link}" if position > 0 else ""
    onward = f"{chapters[position + 1].link} →" if position + 1 < len(chapters) else ""
    contents = '<a href="index.html">Contents</a>'
    return f"<nav><span>{back}</span><span>{contents}</span><span>{onward}</span></nav>"


def _contents(chapters: list[Chapter]) -> bytes:
    heading = "Bayesian model averaging under multicollinearity"
    entries = "".join(
        f"<dt><b>{chapter.link}</b></dt><dd>{_markdown(chapter.question)}</dd>"
        for chapter in chapters
    )
    return _page(heading, f"<h1>{heading}</h1><dl>{entries}</dl>")


def write_book(folder: Path, out: Path | None = None, force: bool = False) -> None:
    """Write the notebooks as linked pages with a contents page, by default in ``html/``."""
    paths = sorted(folder.glob("notebooks/*.ipynb"))
    chapters = [_chapter(path) for path in paths if "template" not in path.stem]
    if not chapters:
        raise ValueError(f"{folder} has no notebooks")
    files = {}
    for position, chapter in enumerate(chapters):
        navigation = _navigation(chapters, position)
        files[chapter.file] = render(chapter.notebook, chapter.title, navigation)
    files["index.html"] = _contents(chapters)
    out = out or folder / "html"
    deliver(files, out, force)
    print(f"Open {out / 'index.html'}")
