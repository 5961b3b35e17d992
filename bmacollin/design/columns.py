"""What can be wrong with one column of a data set. Each check returns a sentence, or None."""

import re
import unicodedata

import numpy as np
import pandas as pd

from bmacollin._common import Bools, Floats
from bmacollin.formula.syntax import quote
from bmacollin.formula.values import is_numeric, numbers, row_name

# A number in some convention, such as 1,5 or 12% or $3. "<25" and "25-29" are labels.
NUMBER = r"\s*[-+−$€£(]*\s*\d[\d.,'\s]*(?:[eE][-+]?\d+)?\s*[%$€£)]?\s*|[-+]?[.,]\d+"
MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
TIME = r"\d{1,2}:\d\d(?::\d\d(?:\.\d+)?)?\s*(?:[ap]m)?\s*(?:z|utc|[-+]\d\d:?\d\d)?"
DAYS = [
    r"\d{1,4}[-/.] ?\d{1,2}[-/.] ?\d{2,4}",
    r"\d{4}[-/.]\d{1,2}[-/.]\d",
    r"\d{4}[-/](?:0[1-9]|1[0-2])",
    r"\d{1,2}/\d{4}",
    r"\d{4}年\d{1,2}月(?:\d{1,2}日)?",
    rf"\d{{1,4}}(?:st|nd|rd|th|\.)?[-/ ]?{MONTH}(?:[-/, ]*\d{{2,4}})?",
    rf"{MONTH}[-/ ]\d{{1,4}}(?:st|nd|rd|th)?(?:[-/, ]+\d{{2,4}})?",
]
DATE = re.compile(rf"\s*(?:(?:[a-z]+day,? )?(?:{'|'.join(DAYS)})(?:[ t,]+{TIME})?|{TIME})\s*", re.I)
DATE_TYPES = {"date", "datetime", "datetime64", "time", "timedelta", "timedelta64", "period"}


def is_missing(column: pd.Series) -> Bools:
    """Mark the cells that are missing, or that hold nothing but spaces."""
    missing = np.asarray(pd.isna(column.array))
    if column.dtype.kind == "O":
        blank = [cell for cell in column.unique() if isinstance(cell, str) and not cell.strip()]
        missing = missing | column.isin(blank).to_numpy()
    return missing


def incomplete(column: pd.Series, missing: Bools) -> str:
    """Say where a column lacks values."""
    where = row_name(column.index, int(missing.argmax()))
    if missing.sum() == 1:
        return f"column {column.name!r} has a missing value in {where}"
    return f"column {column.name!r} has {missing.sum():,} missing values, the first in {where}"


def infinite(column: pd.Series) -> str | None:
    """Find an infinite value."""
    if column.dtype.kind == "f" and (bad := np.isinf(numbers(column))).any():
        row = int(bad.argmax())
        return f"column {column.name!r} is {column.iloc[row]} in {row_name(column.index, row)}"
    return None


def is_constant(column: pd.Series) -> bool:
    """Whether every cell is the same."""
    values = np.asarray(column.array)
    return bool((values[:50] == values[:1]).all() and (values == values[:1]).all())


def not_a_factor(column: pd.Series) -> str | None:
    """Say why a column that is not numbers should not be taken for a factor unasked."""
    name = column.name
    declare = f"write C({quote(str(name))})"
    counts = column.value_counts(sort=False)
    counts = counts[counts > 0]
    text = [str(level) for level in counts.index]
    if not isinstance(column.dtype, pd.CategoricalDtype):
        dates = counts[[bool(DATE.fullmatch(level)) for level in text]].sum()
        if pd.api.types.infer_dtype(column) in DATE_TYPES or dates > len(column) / 2:
            return (
                f"column {name!r} holds dates or times: turn them into numbers first. If each is "
                f"a level of a factor, {declare}"
            )
        if counts[[bool(re.fullmatch(NUMBER, level)) for level in text]].sum() > len(column) / 2:
            try:
                numbers(column)
            except ValueError as error:
                return f"{error}. If it is a factor, {declare}"
    if len(counts) > max(len(column) / 2, 2):
        return (
            f"column {name!r} has {len(counts):,} different labels in {len(column):,} rows, so it "
            f"looks like row names. Leave it out or, if it is a factor, {declare}"
        )
    if not isinstance(column.dtype, pd.CategoricalDtype):
        first: dict[str, str] = {}
        for level in text:
            key = _spelling(level)
            if key in first:
                return (
                    f"column {name!r} has both {first[key]!r} and {level!r}. Spell them alike or, "
                    f"if they are different levels, {declare}"
                )
            first[key] = level
    return None


def _spelling(level: str) -> str:
    """Reduce a label to what a slip in typing would keep. "A+" and "A-" stay apart."""
    letters = unicodedata.normalize("NFKD", level.casefold())
    letters = re.sub(r"(?<=[a-z])[\u0300-\u036f]+", "", letters)  # accents
    letters = re.sub(r"(?<=[^\W\d])-(?=[^\W\d])", "", letters)
    return re.sub(r"(?<!\d)[\s.,;_'’\"]+|[\s.,;_'’\"]+(?!\d)", "", letters)


def is_copy(column: pd.Series, response: Floats) -> bool:
    """Whether a column is the response, perhaps in other units."""
    if not is_numeric(column):
        return False
    values = numbers(column)
    for rows in (slice(50), slice(None)):  # a few rows clear most columns
        x = values[rows] - values[rows].mean()
        y = response[rows] - response[rows].mean()
        if (x @ y) ** 2 < (1 - 1e-11) * (x @ x) * (y @ y):
            return False
    return bool(x.any() and y.any())
