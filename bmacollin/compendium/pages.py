"""Notebooks as HTML that needs no network: pictures are embedded and mathematics is MathML."""

import re
from html import escape
from pathlib import Path
from typing import Any

from latex2mathml.converter import convert
from nbconvert import HTMLExporter
from nbconvert.filters.markdown_mistune import IPythonRenderer, MarkdownWithMath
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


def _page(title: str, body: str) -> bytes:
    style = CSS + HtmlFormatter().get_style_defs(".highlight")
    return (
        '<!DOCTYPE html><html lang="en"><meta charset="utf-8"><link rel="icon" href="data:,">'
        '<meta name="viewport" content="width=device-width, initial-scale=1">'
        f"<title>{escape(title)}</title><style>{style}</style><body>{body}</body></html>\n"
    ).encode()


def render(notebook: Any, title: str, navigation: str = "", code: bool = True) -> bytes:
    """Return an executed notebook as one self-contained page."""
    for output in (output for cell in notebook.cells for output in cell.get("outputs", [])):
        if "text/latex" in output.get("data", {}):
            output.data["text/markdown"] = output.data.pop("text/latex")
    exporter = HTMLExporter(template_name="basic", exclude_input=not code)
    exporter.filters = {"markdown2html": _markdown}
    exporter.markdown2html = _markdown
    exporter.log.setLevel("ERROR")
    return _page(title, navigation + exporter.from_notebook_node(notebook)[0] + navigation)


def write_book(folder: Path, out: Path | None = None, force: bool = False) -> None:
    """Write the notebooks as linked pages with a contents page, by default in ``html/``."""
    paths = [p for p in sorted(folder.glob("notebooks/*.ipynb")) if "template" not in p.stem]
    if not paths:
        raise ValueError(f"{folder} has no notebooks")
    notebooks, files, links, contents = [read(path) for path in paths], {}, [], []
    for path, notebook in zip(paths, notebooks, strict=True):
        prose = "\n".join(cell.source for cell in notebook.cells if cell.cell_type == "markdown")
        title, question = (
            re.search(pattern, prose) for pattern in (r"(?m)^# (.*)", r"\*\*(.*?\?)\*\*")
        )
        notebook.metadata["title"] = title[1] if title else path.stem
        links.append(f'<a href="{escape(path.stem)}.html">{escape(notebook.metadata["title"])}</a>')
        contents.append(
            f"<dt><b>{links[-1]}</b></dt><dd>{_markdown(question[1] if question else '')}</dd>"
        )
    around = ["", *links, ""]
    for i, (path, notebook) in enumerate(zip(paths, notebooks, strict=True)):
        parts = (
            around[i] and f"← {around[i]}",
            '<a href="index.html">Contents</a>',
            around[i + 2] and f"{around[i + 2]} →",
        )
        navigation = f"<nav>{''.join(f'<span>{part}</span>' for part in parts)}</nav>"
        files[f"{path.stem}.html"] = render(notebook, notebook.metadata["title"], navigation)
    heading = "Bayesian model averaging under multicollinearity"
    files["index.html"] = _page(heading, f"<h1>{heading}</h1><dl>{''.join(contents)}</dl>")
    deliver(files, out := out or folder / "html", force)
    print(f"Open {out / 'index.html'}")
