"""Find the table in a file: its separator, header and row names."""

import csv
import io
import unicodedata
from collections import Counter
from collections.abc import Iterable
from itertools import islice, zip_longest
from os import PathLike
from pathlib import Path
from zipfile import BadZipFile

import pandas as pd
from charset_normalizer import from_bytes

from bmacollin._common import check_choice, check_whole, suggest
from bmacollin.reading.cells import NUMBER, VALUE, convert, labels

Rows = dict[int, list[str]]  # by line number, without the empty ones


def read_table(
    path: str | PathLike[str],
    decimal: str | None = None,
    header: int | None = None,
    sheet: str | None = None,
    text: Iterable[str] = (),
) -> pd.DataFrame:
    """Read a CSV, TSV or xlsx file as people save them.

    The separator, encoding, decimal mark and header row are found from the file. Titles above the
    header and empty rows are skipped, and an unnamed first column becomes the index. What is
    ambiguous is refused, and the error names the option that settles it.

    Parameters
    ----------
    path : str or Path
    decimal : {".", ","}, optional
        The decimal mark. The other one then separates thousands.
    header : int, optional
        The line that holds the column names, counting from 1.
    sheet : str, optional
        The sheet to read, if a workbook has several.
    text : list of str
        Columns to keep as text.

    Returns
    -------
    DataFrame
    """
    path, text = Path(path), [text] if isinstance(text, str) else list(text)
    if not path.is_file():
        near = [other.name for other in path.parent.glob(f"*{path.suffix}")]
        raise FileNotFoundError(
            f"there is no file {path}. {suggest(path.name, near) if near else ''}".strip()
        )
    if decimal is not None:
        check_choice("decimal", decimal, (".", ","))
    if header is not None:
        check_whole("header", header, 1)
    try:
        rows, separator = (
            _workbook(path, sheet) if path.suffix.lower() in (".xlsx", ".xlsm") else _text(path)
        )
        columns, lines = _columns(rows, header)
        for name in text:
            if name not in columns:
                raise ValueError(f"text= names no column {name!r}. {suggest(name, columns)}")
        row_names = columns.pop("", None)
        rest = {name: cells for name, cells in columns.items() if name not in text}
        converted = convert(rest, lines, decimal, likely_dot=separator == ",")
    except (ValueError, csv.Error, BadZipFile) as error:
        raise ValueError(f"{path.name}: {error}") from error
    frame = pd.DataFrame({n: converted[n] if n in rest else labels(c) for n, c in columns.items()})
    counters = [list(map(str, range(first, first + len(lines)))) for first in (0, 1)]
    return frame if row_names in (None, *counters) else frame.set_axis(row_names)


def _tidy(numbered: Iterable[tuple[int, Iterable[str]]]) -> Rows:
    stripped = ((line, list(map(str.strip, cells))) for line, cells in numbered)
    return {line: cells for line, cells in stripped if any(cells)}


def _workbook(path: Path, sheet: str | None) -> tuple[Rows, str]:
    book = pd.read_excel(path, None, header=None, dtype=object, na_filter=False, engine="openpyxl")
    used = [name for name, cells in book.items() if not cells.empty] or list(book)
    if sheet is None and len(used) > 1:
        raise ValueError(
            f"it has the sheets {', '.join(map(repr, used))}. Use sheet= to choose one."
        )
    check_choice("sheet", sheet := sheet or used[0], book)
    return _tidy(enumerate((map(str, row) for row in book[sheet].to_numpy()), 1)), ","


def _text(path: Path) -> tuple[Rows, str]:
    decoded = from_bytes(
        path.read_bytes(), cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=1
    ).best()
    if decoded is None or "\0" in (content := unicodedata.normalize("NFC", str(decoded))):
        raise ValueError("it is not text in UTF-8, UTF-16 or Windows-1252. Save it as CSV or xlsx.")

    def split(separator: str, strict: bool) -> Iterable[tuple[int, list[str]]]:
        source = io.StringIO(content, newline=None)
        reader = csv.reader(source, delimiter=separator, skipinitialspace=True, strict=strict)
        try:
            yield from ((reader.line_num, cells) for cells in reader)
        except csv.Error as error:
            raise ValueError(
                f"a quotation mark is out of place by line {reader.line_num}"
            ) from error

    def merit(separator: str) -> tuple[int, int]:
        """The right separator leaves the most numbers."""
        rows = _tidy(islice(split(separator, False), 200)).values()
        numbers = sum(
            bool(NUMBER.fullmatch(cell)) for cells in rows if len(cells) > 1 for cell in cells
        )
        return numbers, 2 * sum(len(cells) > 1 for cells in rows) > len(rows)

    separator = max("\t;|,", key=merit)  # a comma may be a decimal mark, so it loses ties
    return _tidy(split(separator, True)), separator


def _columns(rows: Rows, header: int | None) -> tuple[dict[str, list[str]], list[int]]:
    """Return the columns by name, and the line of each row. Row names have the name ''."""
    if len(rows) < 2:
        raise ValueError("it has no data below a header")
    header = header or _find_header(rows)
    body = {line: cells for line, cells in rows.items() if line > header}
    if header not in rows or not body:
        raise ValueError(f"line {header} is not a header with data below it")
    names, width = rows[header], Counter(map(len, body.values())).most_common(1)[0][0]
    first = [cells[0] for cells in body.values()]
    counted = first == list(map(str, range(1, len(first) + 1))) or not any(
        map(NUMBER.fullmatch, first)
    )
    if width == len(names) + 1 and counted and any(cells[-1] for cells in body.values()):
        names = ["", *names]  # R's write.table gives its row names no heading at all
    named = max(i for i, name in enumerate(names) if name) + 1
    for line, cells in body.items():
        if (
            len(cells) < named
            or (len(cells) != width and len(cells) > named)
            or (len(cells) > len(names) and cells[-1])
        ):
            raise ValueError(
                f"line {line} has {len(cells)} cells, and the header on line {header} has "
                f"{len(names)}"
            )
    total = cells[0].lower().rstrip("s:") in ("total", "grand total", "sum", "mean", "average")
    if (total and first.count(cells[0]) == 1) or (
        named > 2 and not any(cells[1:]) and not NUMBER.fullmatch(cells[0])
    ):
        raise ValueError(f"line {line} ({cells[0]!r}) looks like a note or a total. Remove it.")

    columns: dict[str, list[str]] = {}
    for i, (name, *column) in enumerate(zip_longest(names, *body.values(), fillvalue="")):
        name = "" if name == "Unnamed: 0" else unicodedata.normalize("NFC", name)
        if not name and not any(column):
            continue
        if not name and (columns or len(set(column)) < len(column)):
            raise ValueError(f"column {i + 1} has no name on line {header}")
        if name in columns:
            raise ValueError(f"two columns are named {name!r}")
        columns[name] = column
    if len(columns) == 1 and not NUMBER.fullmatch(first[0]) and " " in first[0]:
        raise ValueError("it has one column. Separate columns with commas, semicolons or tabs.")
    return columns, list(body)


def _find_header(rows: Rows) -> int:
    """Return the first line that is about as full as the rows of the table are."""
    filled = {line: sum(map(bool, cells)) for line, cells in islice(rows.items(), 200)}
    usual = Counter(reversed(filled.values())).most_common(1)[0][0]
    only_names = [not any(map(VALUE.fullmatch, rows[line])) for line in filled]
    for i, (line, count) in enumerate(filled.items()):
        cells = rows[line]
        numbers = [cell for cell in cells if NUMBER.fullmatch(cell)]
        # A line one name short heads R's row names, unless the real header comes next.
        short = count == usual - 1 and (count > 1 or not cells[0])
        full = count >= usual or (short and only_names[i + 1 : i + 3] != [True, False])
        if (full and numbers) or len(numbers) > 1:
            raise ValueError(
                f"line {line} should be the header, but it holds the number {numbers[0]}. Add a "
                "row of names, or use header= to give the line that has them."
            )
        if full:
            return line
    raise ValueError("no line looks like a header. Use header= to give it.")
