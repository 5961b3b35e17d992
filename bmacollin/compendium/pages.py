"""Notebooks as HTML that needs no network: pictures are embedded and mathematics is MathML."""

import re
from html import escape
from pathlib import Path

from nbconvert import HTMLExporter
from nbformat import NotebookNode
from pygments.formatters import HtmlFormatter

from bmacollin.compendium import catalogue
from bmacollin.compendium.chapters import Chapter, read_chapters
from bmacollin.compendium.explorer import explorer
from bmacollin.compendium.layout import deliver
from bmacollin.compendium.prose import FormulaError, to_html

CONTENTS = '<a href="index.html">Contents</a>'

CSS = """
body { font: 17px/1.55 system-ui, sans-serif; color: #1a1a1a; background: white;
       max-width: 52rem; margin: 0 auto; padding: 1rem }
h1, h2, h3 { line-height: 1.2; margin-top: 1.8em } a { color: #0072B2 }
nav { display: flex; justify-content: space-between; gap: 1rem; margin: 1rem 0; font-size: 15px }
pre { font-size: 13px; line-height: 1.4; margin: 0; padding: .6rem }
code { font-size: .9em } img { max-width: 100% } .anchor-link, .prompt { display: none }
.input_area { background: #f6f7f8; margin: .6rem 0 }
.input_area, .output_subarea { overflow-x: auto }
math { font-family: "Latin Modern Math", "DejaVu Math TeX Gyre", math }
math[display=block] { padding: .5em 0 }
/* Chromium ignores these attributes of MathML. */
mtd[columnalign=left] { text-align: left; padding-left: 0 }
mtd[columnalign=right] { text-align: -webkit-right; padding-right: 0 }
mi[mathvariant^=bold] { font-weight: bold }
table { border-collapse: collapse; border: 0; font-size: 14px; margin: .6rem 0 }
th, td { border: 0; border-bottom: 1px solid #ddd; padding: .25rem .6rem }
.dataframe td { text-align: right }

/* What is too wide scrolls. White covers the shadow once there is no more to the right. */
.scroll, math[display=block] {
          overflow-x: auto; margin: .6rem 0;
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
    exporter.filters = {"markdown2html": to_html}
    exporter.markdown2html = to_html
    exporter.log.setLevel("ERROR")
    body, _ = exporter.from_notebook_node(notebook)
    return _page(title, navigation + _for_small_screens(body) + navigation, css)


def _navigation(chapters: list[Chapter], position: int) -> str:
    back = f"← {chapters[position - 1].link}" if position > 0 else ""
    onward = f"{chapters[position + 1].link} →" if position + 1 < len(chapters) else ""
    return f"<nav><span>{back}</span><span>{CONTENTS}</span><span>{onward}</span></nav>"


def _contents(chapters: list[Chapter]) -> bytes:
    heading = "Bayesian model averaging under multicollinearity"
    entries = "".join(
        f"<dt><b>{chapter.link}</b></dt><dd>{to_html(chapter.question)}</dd>"
        for chapter in chapters
    )
    extras = (
        '<p>Move the coefficients and correlations in the <a href="explorer.html">explorer</a>, '
        'or look up the <a href="figures.html">tables and figures</a> by their thesis numbers.</p>'
    )
    return _page(heading, f"<h1>{heading}</h1>{extras}<dl>{entries}</dl>")


def _catalogue(folder: Path, chapters: list[Chapter]) -> dict[str, bytes]:
    """Return the list of tables and figures, and copies of its files, so the book can be moved."""
    entries = catalogue.gather(folder, chapters)
    body = to_html(catalogue.listing(entries, notebooks="", files="files/"))
    paths = [path for entry in entries for path in entry.files.values()]
    files = {f"files/{path}": (folder / path).read_bytes() for path in paths}
    files["figures.html"] = _page(catalogue.TITLE, f"<nav>{CONTENTS}</nav>{body}")
    return files


def write_book(folder: Path, out: Path | None = None, force: bool = False) -> None:
    """Write the notebooks, their tables and figures and the explorer, by default in ``html/``."""
    chapters = read_chapters(folder)
    files = {}
    for position, chapter in enumerate(chapters):
        navigation = _navigation(chapters, position)
        try:
            files[chapter.file] = render(chapter.notebook, chapter.title, navigation)
        except FormulaError as error:
            raise FormulaError(f"{chapter.path}: {error}") from error
    extras = {"index.html": _contents(chapters), "explorer.html": explorer()}
    extras |= _catalogue(folder, chapters)
    for chapter in chapters:
        if chapter.file in extras:
            raise ValueError(f"rename {chapter.path}: the book has its own {chapter.file}")
    out = out or folder / "html"
    deliver(files | extras, out, force)
    print(f"Open {out / 'index.html'}")
