"""Text in a saved table stays text."""

import csv

import pandas as pd
import pytest

from bmacollin.compendium import book


@pytest.fixture
def saved(tmp_path, monkeypatch):
    def save(frame, suffix):
        book.table(frame, "t")
        return (tmp_path / f"data/tables/t.{suffix}").read_text("utf-8")

    monkeypatch.chdir(tmp_path)
    return save


def everywhere(text):
    """A table with the text in a cell, a category, both kinds of label and both names."""
    index = pd.MultiIndex.from_tuples([(text, 1)], names=[text, "k"])
    frame = pd.DataFrame({text: [text], "category": pd.Categorical([text])}, index=index)
    return frame.rename_axis(columns=text)


@pytest.mark.parametrize("text", ["=1+1", "+A1", "-2+3", "@SUM(A1)", "\t=1", ' =T("a,b")'])
def test_a_spreadsheet_finds_no_formula(saved, text):
    rows = list(csv.reader(saved(everywhere(text), "csv").splitlines()))
    safe = f"'{text}"
    assert rows == [[safe, "k", safe, "category"], [safe, "1", safe, safe]]


def test_numbers_are_left_alone(saved):
    frame = pd.DataFrame({"x": [-1.5, None], "printed": ["-0.20", "-"]}, index=[-1, 2])
    assert saved(frame, "csv") == ",x,printed\n-1,-1.5,-0.20\n2,,-\n"
    assert "-1 & -1.5 & -0.20 \\\\\n2 &  & - \\\\" in saved(frame, "tex")


@pytest.mark.parametrize(
    ("text", "latex"),
    [
        ("a&%$#_{}", r"a\&\%\$\#\_\{\}"),
        (r"\input", r"\textbackslash input"),
        ("y ~ x^2", r"y \textasciitilde\ x\textasciicircum 2"),
        ("<a|b>c", r"\textless a\textbar b\textgreater c"),
        ("[0, 1)", "{[}0, 1)"),
        ("*a--b\n\nc", "{*}a-{}-b c"),
    ],
)
def test_latex_prints_every_special_character(saved, text, latex):
    assert saved(everywhere(text), "tex").count(latex) == 6


def test_text_inside_other_objects_is_escaped(saved):
    labels = pd.Index([("pct_%", "b")], tupleize_cols=False)
    frame = pd.DataFrame({"tuple": [("pct_%",)], "list": [["pct_%"]]}, index=labels)
    assert saved(frame, "tex").count(r"pct\_\%") == 3
