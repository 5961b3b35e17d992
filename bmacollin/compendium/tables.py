"""Tables as CSV and LaTeX, in which text stays text."""

import csv
import re
from io import StringIO
from numbers import Number

import pandas as pd

LATEX = str.maketrans(
    {
        "\\": r"\textbackslash ",
        "~": r"\textasciitilde ",
        "^": r"\textasciicircum ",
        "<": r"\textless ",
        ">": r"\textgreater ",
        "|": r"\textbar ",
        "`": r"\textasciigrave ",
        **{character: f"\\{character}" for character in "&%$#_{}"},
    }
)


def to_csv(frame: pd.DataFrame) -> str:
    """Return a table as CSV, with an apostrophe before text that a spreadsheet would run."""
    # Going through the written fields covers cells, labels and names of every type at once.
    quoted = frame.to_csv(float_format="%.6g", lineterminator="\n", quoting=csv.QUOTE_ALL)
    text = StringIO()
    writer = csv.writer(text, lineterminator="\n")
    for row in csv.reader(StringIO(quoted, newline=None)):
        writer.writerow(f"'{field}" if _is_formula(field) else field for field in row)
    return text.getvalue()


def _is_formula(field: str) -> bool:
    field = field.strip()
    try:
        float(field)
    except ValueError:
        return len(field) > 1 and field.startswith(("=", "+", "-", "@"))
    return False


def escaped(frame: pd.DataFrame) -> pd.DataFrame:
    """Return a table whose cells, labels and names LaTeX will print as they are."""
    frame = pd.DataFrame(frame).copy()
    for position, dtype in enumerate(frame.dtypes):
        if dtype.kind == "O":  # text, categories and Python objects
            cells = [_escape(cell) for cell in frame.iloc[:, position]]
            frame.isetitem(position, pd.Series(cells, index=frame.index, dtype=object))
    frame.index = _escape_labels(frame.index)
    frame.columns = _escape_labels(frame.columns)
    return frame


def _escape_labels(labels: pd.Index) -> pd.Index:
    levels = [
        pd.Index([_escape(label) for label in labels.get_level_values(level)], dtype=object)
        for level in range(labels.nlevels)
    ]
    names = [_escape(name) for name in labels.names]
    return (
        pd.MultiIndex.from_arrays(levels, names=names) if levels[1:] else levels[0].rename(*names)
    )


def _escape(value: object) -> object:
    if isinstance(value, Number) or pd.isna(value) is True:
        return value
    text = re.sub(r"[\r\n]+", " ", str(value)).translate(LATEX)
    text = re.sub(r"(\\text[a-z]+)  ", r"\1\\ ", text)  # a command swallows the spaces after it
    text = re.sub(r"-(?=-)", "-{}", text)  # two hyphens would join into a dash
    # At the start of a row, these would be read as options of the line break before it.
    return re.sub(r"^\s*([\[*])", r"{\1}", text)
