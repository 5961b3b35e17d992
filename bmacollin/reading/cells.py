"""Decide whether a column holds numbers or labels, without ever guessing the decimal mark."""

import re
from collections.abc import Iterable, Sequence
from functools import cached_property
from io import BytesIO

import numpy as np
import pandas as pd

from bmacollin._common import Array, DataError

SPREADSHEET_ERRORS = "#N/A #DIV/0! #VALUE! #REF! #NAME? #NUM! #NULL!".split()
NO_LABEL = {"", "NA", "N/A", "n/a", "NaN", "NULL", *SPREADSHEET_ERRORS}
NO_NUMBER = NO_LABEL | set("na Na N/a #n/a nan Nan NAN null Null . ? : *".split())
MOST_CODES = 5  # more kinds of odd cell than this are not codes for a missing value

SPACES = " \u00a0\u202f'’"
THOUSANDS = {".": f",{SPACES}", ",": f".{SPACES}"}


def _number(mark: str) -> str:
    plain = rf"(?:\d+(?:[{mark}]\d*)?|[{mark}]\d+)(?:[eE][-+]?\d+)?"
    grouped = rf"[1-9]\d{{0,2}}(?:[{THOUSANDS[mark]}]\d{{3}})+(?:[{mark}]\d*)?"
    return rf"[-+−]?(?:{plain}|{grouped}|(?i:inf))"


NUMBER_WITH = {mark: re.compile(_number(mark), re.ASCII) for mark in ".,"}
NUMBER = re.compile(f"(?:{_number('.')}|{_number(',')})", re.ASCII)
UNGROUPED = re.compile(r"[-+\w]*[.,]?[-+\w]*")
AMOUNT = re.compile(rf"[-+(]?\s?[$€£]?\s?{NUMBER.pattern}\s?[-%$€£)]?")
BOUND = re.compile(rf"[<>≤≥]=?\s?{NUMBER.pattern}|{NUMBER.pattern}\s?\+")
RANGE = re.compile(rf"{NUMBER.pattern}\s?(?:-|–|to)\s?{NUMBER.pattern}")
TWO_READINGS = re.compile(r"[-+−]?[1-9]\d{0,2}[.,]\d{3}")  # 1.234 may mean 1234
PLAINLY_GROUPED = re.compile(r".*\d[.,]\d{3}[.,]\d.*")
SHAPE = bytes.maketrans(b"23456789", b"11111111")


class Cells:
    """A column as its file wrote it.

    Patterns are matched against the shapes of the cells, in which 73.05 becomes 11.01. A long
    column has few shapes, so this is quick.

    Parameters
    ----------
    column : Series
        Text, and any numbers that the file stored as such. Its index names the rows for errors.
    missing : list
        The user's codes for a missing value.
    """

    def __init__(self, column: pd.Series, missing: Sequence[str | float] = ()) -> None:
        self.name = column.name
        self.index = column.index
        self.missing = missing
        self.codes, distinct = pd.factorize(column.to_numpy(object))
        self.stored = np.full(len(distinct), np.nan)
        if pd.api.types.infer_dtype(distinct) != "string":
            self.stored[:] = [np.nan if isinstance(cell, str) else cell for cell in distinct]
            distinct = distinct.astype(str).tolist()
        self.texts = pd.Series(list(map(str.strip, distinct)), dtype=object)
        self.coded = self.texts.isin([str(code).strip() for code in missing]).to_numpy()
        self.present = ~(self.coded | self.texts.isin(NO_NUMBER).to_numpy())
        self.written = self.present & np.isnan(self.stored)

    @cached_property
    def _shapes(self) -> tuple[Array, list[str]]:
        """Each distinct cell's shape, as a position in a list of shapes."""
        texts = np.where(self.written, self.texts, "1")
        joined = "\0".join(texts.tolist()).encode().translate(SHAPE).decode()
        positions, shapes = pd.factorize(np.array(joined.split("\0"), object))
        return positions, shapes.tolist()

    def matching(self, pattern: re.Pattern[str]) -> Array:
        """Return which of the distinct cells match a pattern. Missing ones do not."""
        positions, shapes = self._shapes
        return np.array(list(map(pattern.fullmatch, shapes)), bool)[positions] & self.present

    def where(self, chosen: Array) -> str:
        """Name the first of the chosen cells."""
        row = chosen[self.codes].argmax()
        place = f"{self.index.name or 'row'} {self.index[row]}"
        return f"{self.texts[self.codes[row]]!r} in column {self.name!r}, {place}"

    @cached_property
    def odd(self) -> Array:
        """Which cells are not numbers, under the decimal mark that explains the most rows."""
        if not self.matching(NUMBER).any():
            return self.present
        odd = [self.present & ~self.matching(pattern) for pattern in NUMBER_WITH.values()]
        return min(odd, key=lambda chosen: chosen[self.codes].sum())

    @property
    def numeric(self) -> bool:
        """Whether every cell is a number or missing."""
        return not self.odd.any()

    @property
    def plain(self) -> bool:
        """Whether it is numeric, and has no separators that are plainly for thousands."""
        return self.numeric and not (self.present & ~self.matching(UNGROUPED)).any()

    def needs(self) -> dict[str, str]:
        """Return the decimal mark that alone can explain this column, with a cell that shows it."""
        for mark, other in (".,", ",."):
            if self.numeric and (wrong := self.present & ~self.matching(NUMBER_WITH[other])).any():
                return {mark: self.where(wrong)}
        return {}

    def refuse_odd_cells(self) -> None:
        """Stop if this is a column of numbers that some cells spoil."""
        numbers = self.matching(AMOUNT)
        if not numbers.any():
            return
        bounds = self.matching(BOUND)
        ranges = self.matching(RANGE)
        if ranges.any() and numbers.sum() <= (ranges | bounds).sum():
            return  # classes, such as 0, 1-4 and 5+
        like = numbers | bounds
        most_rows = 2 * like[self.codes].sum() >= self.present[self.codes].sum()
        if not most_rows and like.sum() <= max(2, self.present.sum() / 2):
            return
        odd = self.texts[self.odd].tolist()
        problem = f"{self.where(self.odd)} is not a number like the rest of its column."
        if not (self.present & ~self.odd).any():
            problem = f"{self.where(self.odd)} is a number with a symbol."
        if len(odd) > 1:
            more = ", ..." if len(odd) > MOST_CODES else "."
            problem += f" See also {', '.join(map(repr, odd[1:MOST_CODES]))}{more}"
        if (numbers & self.odd).any() or len(odd) > MOST_CODES:
            raise DataError([f"{problem} Correct it, or use text= if the column holds labels."])
        problem += " Correct it, or use missing= if it means no value, or text= for labels."
        if not bounds.any():
            raise DataError([problem], options={"missing": odd})
        # A bound such as <0.1 is not missing at random, so dropping it is no cure.
        few = self.present.sum() <= 2 * MOST_CODES
        raise DataError([problem], options={"text": [self.name]} if few else {})

    def numbers(self, mark: str) -> Array:
        """Return a numeric column's values."""
        values = np.where(self.coded, np.nan, self.stored)
        if self.written.any():
            parsed = parse(self.texts[self.written].tolist(), mark)
            if self.written.all():
                return parsed[self.codes]
            values[self.written] = parsed
        if (values == values.round()).all() and abs(values).max() < 2**53:
            values = values.astype(np.int64)
        return values[self.codes]

    def labels(self, as_written: bool = False) -> pd.Series:
        """Return the column as text, or as booleans if it holds only TRUE and FALSE."""
        absent = self.coded | self.texts.isin([""] if as_written else NO_LABEL).to_numpy()
        labels = self.texts.mask(absent)
        if not as_written and all(text.lower() in ("true", "false") for text in self.texts):
            labels = (self.texts.str.lower() == "true").mask(absent)
        return labels.infer_objects().take(self.codes).reset_index(drop=True)


def parse(numbers: Iterable[str], mark: str) -> Array:
    """Return the values of some text that is known to be numbers with this decimal mark."""
    text = "\n".join(numbers).replace("−", "-")
    for separator in THOUSANDS[mark]:
        text = text.replace(separator, "")
    source = BytesIO(text.replace(mark, ".").encode())
    values = pd.read_csv(source, header=None, low_memory=False)[0].to_numpy()
    return values if values.dtype.kind in "if" else values.astype(float)


def without_codes(values: pd.Series, missing: Sequence[str | float], mark: str) -> pd.Series:
    """Blank the numbers that are codes for a missing value, so that -99 also finds -99.0."""
    for code in missing:
        if isinstance(code, str):
            marks = [own for own in (mark, ".") if NUMBER_WITH[own].fullmatch(code.strip())]
            if not marks:
                continue
            code = parse([code.strip()], marks[0])[0]
        values = values.mask(values == code)
    return values
