"""What text files and sheets have in common: cells on numbered lines."""

from abc import ABC, abstractmethod
from collections.abc import Sequence

import pandas as pd

from bmacollin._common import Array

SAMPLE = 200  # this many rows are enough to show how a file is laid out
Rows = dict[int, list[str]]  # by line number, without the empty ones


class Grid(ABC):
    """The rows of a file that are not empty, before any is known to be the header."""

    lines: Array  # where each row starts, counting from 1
    widths: Array  # how many cells it has
    likely_dot: bool  # whether 1.234 is a decimal, if nothing says otherwise

    @abstractmethod
    def rows(self, first: int, count: int = SAMPLE) -> Rows:
        """Return some rows as text, from the line `first` on."""

    @abstractmethod
    def cells(self, first: int, columns: list[int]) -> pd.DataFrame:
        """Return whole columns as they are written, from the line `first` on."""

    @abstractmethod
    def parse(
        self, first: int, numeric: list[int], mark: str | None, missing: list[str]
    ) -> pd.DataFrame:
        """Return all columns, with those in `numeric` as numbers if that can be done at once.

        The others are as they are written. With no decimal mark, only whole numbers are parsed.
        """

    def starts_with_quote(self, line: int) -> bool:
        """Return whether the first cell on a line is in quotation marks."""
        return False

    def uncalculated(self, first: int) -> dict[int, int]:
        """Return, for each column with a formula that has no value, the line of one."""
        return {}


def check_skip(skip: Sequence[int], last: int) -> None:
    """Refuse to skip a line that is not there."""
    if max(skip, default=0) > last:
        raise ValueError(f"skip= names line {max(skip)}, but the last line is {last}")
