"""Mathematics is set as TeX would set it."""

from xml.etree.ElementTree import fromstring

import pytest

from bmacollin.compendium.prose import FormulaError, to_html


def as_set(markdown):
    """Return the formula's text, with a blank for each added space."""
    nodes = fromstring(to_html(markdown)).iter()
    return "".join(" " if node.tag == "mspace" else node.text or "" for node in nodes)


@pytest.mark.parametrize(
    ("latex", "text"),
    [
        (r"k\log n", "k log n"),
        (r"1+\log(n)", "1+log(n)"),
        (r"(k+1)\log_2 n", "(k+1) log2 n"),
        (r"n\exp\left(x\right)", "n exp(x)"),
        (r"\det R=\operatorname{Var}(x)", "det R=Var(x)"),
        (r"\frac{\log n}{2}", "log n2"),
        (r"a=1\tag{3.4}", "a=1 (3.4)"),
        (r"\{a<b\}", "{a<b}"),
        (r"\text{<b>&}", "<b>&"),
    ],
)
def test_functions_are_spaced_and_text_stays_text(latex, text):
    assert as_set(f"${latex}$") == text


@pytest.mark.parametrize("fence", ["$$", ""])
@pytest.mark.parametrize("name", ["aligned", "align", "align*"])
def test_aligned_equations_become_rows_and_columns(name, fence):
    source = f"{fence}\\begin{{{name}}}\na &= b \\\\\n&= c\n\\end{{{name}}}{fence}"
    rows = fromstring(to_html(source)).iter("mtr")
    cells = [["".join(cell.itertext()) for cell in row] for row in rows]
    assert cells == [["a", "=b"], ["", "=c"]]


def test_gathered_equations_keep_their_lines():
    rows = fromstring(to_html(r"$$\begin{gathered} a=b \\ c=d \end{gathered}$$")).iter("mtr")
    assert ["".join(row.itertext()) for row in rows] == ["a=b", "c=d"]


def test_a_heading_can_hold_mathematics():
    assert "<math " in to_html("## The range of $r_{23}$")


@pytest.mark.parametrize("latex", ["x^", r"\left( a", "a_b_c", r"\frac{a"])
def test_a_mistake_is_quoted(latex):
    with pytest.raises(FormulaError) as caught:
        to_html(f"${latex}$")
    assert latex in str(caught.value)
