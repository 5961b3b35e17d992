"""A notebook's Markdown as HTML, with its LaTeX as MathML, which browsers draw unaided."""

import re
from html import unescape
from itertools import pairwise
from xml.etree.ElementTree import Element, tostring

from latex2mathml.converter import convert_to_element
from nbconvert.filters.markdown_mistune import IPythonRenderer, MarkdownWithMath

# What latex2mathml lacks, or sets otherwise than Jupyter does, and what to give it instead.
REWRITES = {
    r"\\(begin|end)\{align(ed)?\}": r"\\\1{align*}",
    r"\\(begin|end)\{gather(ed|\*)?\}": r"\\\1{matrix}",
    r"\\tag\{([^{}]*)\}": r"\\qquad\\text{(\1)}",
}


class FormulaError(ValueError):
    """LaTeX that cannot be read."""


def _is_function(node: Element) -> bool:
    """Return whether this is a name such as log or Var, perhaps with a subscript or a power."""
    if node.tag in ("msub", "msup", "msubsup", "munder"):
        node = node[0]
    return node.tag == "mi" and bool(re.fullmatch("[A-Za-z]{2,}", node.text or ""))


def _needs_space(left: Element, right: Element) -> bool:
    """Follow TeX, which sets ``k log n`` with thin spaces but ``log(n)`` with none."""
    if _is_function(left):
        return right.tag != "mo" and not "".join(right.itertext()).startswith(("(", "["))
    return _is_function(right) and (left.tag != "mo" or left.text in (")", "]"))


def _space_functions(math: Element) -> None:
    for operator in math.iter("mo"):
        if re.fullmatch("[A-Za-z]{2,}", operator.text or ""):
            operator.tag = "mi"  # latex2mathml makes log an identifier, but det an operator
    for row in [*math.iter("mrow"), *math.iter("mtd")]:
        for left, right in pairwise(list(row)):
            if _needs_space(left, right):
                row.insert(list(row).index(right), Element("mspace", width="0.167em"))


def _mathml(latex: str, display: str) -> str:
    mistake = FormulaError(f"cannot read the formula ${latex.strip()}$. Check its LaTeX.")
    unescaped = re.sub(r"\\.", "", latex)
    if unescaped.count("{") != unescaped.count("}"):  # latex2mathml would draw part of it
        raise mistake
    for pattern, replacement in REWRITES.items():
        latex = re.sub(pattern, replacement, latex)
    try:
        math = convert_to_element(latex, display=display)
    except Exception as error:  # its errors have no common base, and no message
        raise mistake from error
    del math.attrib["xmlns"]  # in a heading, nbconvert would turn it into a prefix on every tag
    for node in math.iter():
        node.text = unescape(node.text or "")  # it writes symbols as entities
    _space_functions(math)
    return tostring(math, encoding="unicode")


class _Renderer(IPythonRenderer):
    def inline_math(self, body: str) -> str:
        return _mathml(body, "inline")

    def block_math(self, body: str) -> str:
        return _mathml(body, "block")

    def latex_environment(self, name: str, body: str) -> str:
        return _mathml(rf"\begin{{{name}}}{body}\end{{{name}}}", "block")

    def link(self, text: str, url: str, title: str | None = None) -> str:
        return super().link(text, re.sub(r"^([^/:#]+)\.ipynb", r"\1.html", url), title)


def to_html(markdown: str) -> str:
    """Render Markdown. A link to a neighbouring notebook becomes a link to its page."""
    return MarkdownWithMath(renderer=_Renderer(escape=True)).render(markdown)
