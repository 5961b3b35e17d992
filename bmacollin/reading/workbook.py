"""Spreadsheets: Excel's and OpenDocument's."""

import re
from contextlib import closing
from itertools import chain
from pathlib import Path
from zipfile import ZipFile, is_zipfile

import numpy as np
import pandas as pd
from python_calamine import CalamineError

from bmacollin._common import DataError, check_choice
from bmacollin.reading.grid import SAMPLE, Grid, Rows, check_skip
from bmacollin.reading.options import Options

WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods")


class Sheet(Grid):
    """One sheet of a workbook. A numeric cell keeps its value, and an error cell is empty."""

    likely_dot = True

    def __init__(self, path: Path, options: Options) -> None:
        options.refuse("a workbook", "encoding")
        try:
            book = pd.read_excel(
                path, None, header=None, dtype=object, na_filter=False, engine="calamine"
            )
        except CalamineError as error:
            kind = "a zip archive, but not" if is_zipfile(path) else "not"
            raise ValueError(
                f"it is {kind} a workbook that can be opened ({error}). Save it again as xlsx "
                "or CSV."
            ) from error
        sizes = {name: cells.size for name, cells in book.items()}
        self.path = path
        self.name = choose(sizes, options.sheet, "sheets")
        cells = pd.DataFrame(np.frompyfunc(_cell, 1, 1)(book[self.name].to_numpy()), dtype=object)
        check_skip(options.skip, len(cells))
        cells.index += 1
        self.table = cells[(cells != "").any(axis=1) & ~cells.index.isin(options.skip)]
        self.lines = self.table.index.to_numpy()
        self.widths = np.full(len(self.table), self.table.shape[1])

    def rows(self, first: int, count: int = SAMPLE) -> Rows:
        some = self.table.loc[first:].head(count)
        return {line: list(map(str, cells)) for line, *cells in some.itertuples(name=None)}

    def cells(self, first: int, columns: list[int]) -> pd.DataFrame:
        return self.table.loc[first:, columns]

    def parse(
        self, first: int, numeric: list[int], mark: str | None, missing: list[str]
    ) -> pd.DataFrame:
        return self.table.loc[first:]

    def uncalculated(self, first: int) -> dict[int, int]:
        if self.path.suffix.lower() not in (".xlsx", ".xlsm") or not _has_formulas(self.path):
            return {}
        from openpyxl import load_workbook  # slow to import

        with (
            closing(load_workbook(self.path, read_only=True)) as formulas,
            closing(load_workbook(self.path, read_only=True, data_only=True)) as values,
        ):
            pairs = zip(chain(*formulas[self.name]), chain(*values[self.name]), strict=True)
            results = [result for cell, result in pairs if cell.data_type == "f"]
        # Programs that write formulas store either nothing for them, or 0 for them all.
        zeros = len(results) > 1 and all(str(cell.value) == "0" for cell in results)
        lines = set(self.lines[self.lines >= first].tolist())
        return {
            cell.column - 1: cell.row
            for cell in reversed(results)
            if cell.row in lines and (zeros or (cell.value is None and cell.data_type == "n"))
        }


def choose(sizes: dict[str, int], name: str | None, kind: str) -> str:
    """Return the named one of a file's tables, or its only one."""
    if name is not None:
        check_choice("sheet", name, sizes)
        return name
    filled = [name for name, size in sizes.items() if size]
    if len(filled) > 1:
        problem = f"it has the {kind} {', '.join(map(repr, filled))}. Use sheet= to choose one."
        raise DataError([problem], options={"sheet": max(filled, key=sizes.__getitem__)})
    return (filled or list(sizes))[0]


def _cell(value: object) -> str | float:
    if isinstance(value, int | float) and not isinstance(value, bool):
        return "" if np.isnan(float(value)) else value
    return str(value).strip()


def _has_formulas(path: Path) -> bool:
    with ZipFile(path) as archive:
        sheets = [name for name in archive.namelist() if "worksheets/" in name]
        return any(re.search(rb"[<:]f[ >]", archive.read(name)) for name in sheets)
