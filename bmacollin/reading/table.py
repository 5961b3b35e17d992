"""`read_table`: a file as a DataFrame."""

from collections.abc import Iterable
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd

from bmacollin._common import DataError
from bmacollin.reading.columns import read_columns
from bmacollin.reading.options import Options, try_cures


def read_table(
    path: str | PathLike[str],
    decimal: str | None = None,
    header: int | None = None,
    sheet: str | None = None,
    text: Iterable[str] = (),
    missing: Iterable[str | float] = (),
    encoding: str | None = None,
    skip: Iterable[int] = (),
) -> pd.DataFrame:
    """Read a text file, a workbook, or a file from Stata, SPSS or R, as people save them.

    The separator, decimal mark and header row are found from the file. Titles above the header
    and empty rows are skipped, and an unnamed first column becomes the index. What is ambiguous
    is refused, in one error that names the options that settle it.

    Parameters
    ----------
    path : str or Path
    decimal : {".", ","}, optional
        The decimal mark. The other one then separates thousands.
    header : int or False, optional
        The line that holds the column names, counting from 1. With False there is none, and the
        columns are named V1, V2 and so on.
    sheet : str, optional
        The sheet of a workbook, or the data frame of an R file, if there are several.
    text : list of str
        Columns to keep as they are written. In these, ``NA`` is a label.
    missing : list of str or float
        More codes for a missing value, such as ``"-999"``. They hold in every column.
    encoding : str, optional
        Such as ``"cp1250"``. UTF-8, UTF-16 and Windows-1252 need not be named.
    skip : list of int
        Lines to leave out, such as a row of units or of totals.

    Returns
    -------
    DataFrame
    """
    path = Path(path)

    def attempt(settings: dict[str, Any]) -> pd.DataFrame:
        table = read_columns(path, Options(**settings))
        if table.problems:
            raise table.error()
        return table.data

    settings = {
        "decimal": decimal,
        "header": header,
        "sheet": sheet,
        "text": _as_list(text),
        "missing": _as_list(missing),
        "encoding": encoding,
        "skip": _as_list(skip),
    }
    try:
        return try_cures(attempt, settings)
    except DataError as error:
        problems = [f"{path.name}: {problem}" for problem in error.problems]
        raise DataError(problems, options=error.options) from None
    except ValueError as error:
        raise ValueError(f"{path.name}: {error}") from error


def _as_list(values: object) -> list[Any]:
    if isinstance(values, Iterable) and not isinstance(values, str):
        return list(values)
    return [] if values is None else [values]
