"""Text files: find the separator and the rows, and leave the parsing to pandas."""

import csv
import io
import re
import unicodedata
import warnings
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from charset_normalizer import from_bytes

from bmacollin._common import Array
from bmacollin.reading.cells import NUMBER
from bmacollin.reading.grid import SAMPLE, Grid, Rows, check_skip
from bmacollin.reading.options import Options

SPACE = " "  # any run of spaces and tabs
GAP = "  "  # the same, except that a single space belongs to a label
SEVERAL_NUMBERS = re.compile(rf"{NUMBER.pattern}(?: +{NUMBER.pattern})+")


class Delimited(Grid):
    """A file whose cells are separated by commas, semicolons, tabs, bars or spaces."""

    def __init__(self, path: Path, options: Options) -> None:
        options.refuse("a text file", "sheet")
        text = _decode(path.read_bytes(), options.encoding)
        if options.skip:
            lines = text.removesuffix("\n").split("\n")
            check_skip(options.skip, len(lines))
            for line in options.skip:
                lines[line - 1] = ""
            text = "\n".join(lines)
        text, self.separator = _respace(text, _find_separator(text))
        self.likely_dot = self.separator == ","
        self.content = text.encode() if text.endswith("\n") else f"{text}\n".encode()
        self.offsets = np.append(0, _find(self.content, "\n") + 1)

        # pandas pads a short row without a word, so the cells are counted here.
        widths = _count_cells(self.content, self.separator, self.offsets)
        if widths is None:
            counts = {line: len(cells) * any(cells) for line, cells in self._numbered(1)}
            self.starts = np.fromiter(counts, int)
            widths = np.fromiter(counts.values(), int)
        else:
            self.starts = np.arange(1, len(widths) + 1)
        self.empty = widths == 0
        self.lines = self.starts[~self.empty]
        self.widths = widths[~self.empty]

    def _source(self, first: int) -> io.BytesIO:
        source = io.BytesIO(self.content)
        source.seek(self.offsets[first - 1])
        return source

    def _numbered(self, first: int) -> Iterator[tuple[int, list[str]]]:
        lines = io.TextIOWrapper(self._source(first), "utf-8", newline="\n")
        reader = csv.reader(lines, delimiter=self.separator, skipinitialspace=True, strict=True)
        line = first
        try:
            for cells in reader:
                yield line, cells
                line = first + reader.line_num
        except csv.Error as error:
            raise ValueError(f"a quotation mark is out of place in line {line}") from error

    def rows(self, first: int, count: int = SAMPLE) -> Rows:
        wanted = set(self.lines[self.lines >= first][:count].tolist())
        filled = ((line, cells) for line, cells in self._numbered(first) if line in wanted)
        return {line: list(map(str.strip, cells)) for line, cells in islice(filled, len(wanted))}

    def _read(self, first: int, **options: Any) -> pd.DataFrame:
        # pandas shares the work among the cores only if it is given a file on disk.
        # On Windows a virus scanner may still hold that file when we are done.
        with TemporaryDirectory(ignore_cleanup_errors=True) as folder, warnings.catch_warnings():
            warnings.simplefilter("ignore", pd.errors.DtypeWarning)  # such a column is read again
            body = Path(folder, "body.csv")
            body.write_bytes(memoryview(self.content)[self.offsets[first - 1] :])
            return pd.read_csv(
                body,
                sep=self.separator,
                names=list(self._positions(first)),
                index_col=False,
                skipinitialspace=True,
                skip_blank_lines=False,
                skiprows=np.flatnonzero(self.empty[self.starts >= first]).tolist() or None,
                **options,
            )

    def _positions(self, first: int) -> range:
        return range(self.widths[self.lines >= first].max())

    def cells(self, first: int, columns: list[int]) -> pd.DataFrame:
        return self._read(first, usecols=columns, dtype=object, na_filter=False, low_memory=False)

    def parse(
        self, first: int, numeric: list[int], mark: str | None, missing: list[str]
    ) -> pd.DataFrame:
        never = "\1"
        frame = self._read(
            first,
            dtype=dict.fromkeys(set(self._positions(first)) - set(numeric), object),
            decimal=mark or never,
            na_values=dict.fromkeys(numeric, missing),
            keep_default_na=False,
        )
        if failed := [i for i in numeric if frame[i].dtype.kind not in "if"]:
            frame[failed] = self.cells(first, failed)
        return frame

    def starts_with_quote(self, line: int) -> bool:
        return self._source(line).read(1) == b'"'


def _find(content: bytes, character: str) -> Array:
    return np.flatnonzero(np.frombuffer(content, np.uint8) == ord(character))


def _count_cells(content: bytes, separator: str, offsets: Array) -> Array | None:
    """Return how many cells each line has, or 0 if all are empty, without splitting the lines.

    Return None if it takes a parser to tell, as when a quotation mark is inside a cell.
    """
    characters = np.frombuffer(content, np.uint8)
    breaks = _find(content, separator)
    if separator == " ":
        breaks = breaks[characters[breaks - 1] != ord(" ")]
    if b'"' in content:
        quotes = _find(content, '"')
        quoted = np.logical_xor.accumulate(characters == ord('"'))
        if quoted[offsets[1:] - 1].any():
            return None
        outside = characters[np.append(quotes[::2] - 1, quotes[1::2] + 1)]
        if not np.isin(outside, list(f'{separator}"\n'.encode())).all():
            return None
        breaks = breaks[~quoted[breaks]]
    widths = np.diff(np.searchsorted(breaks, offsets)) + 1
    blank = f'{separator}" \n'.encode()
    starts_blank = np.isin(characters[offsets[:-1]], list(blank))
    goes_on_blank = np.isin(characters.take(offsets[:-1] + 1, mode="clip"), list(blank))
    for i in np.flatnonzero(starts_blank & (goes_on_blank | (np.diff(offsets) == 1))).tolist():
        if not content[offsets[i] : offsets[i + 1]].strip(blank):
            widths[i] = 0
    return widths


def _decode(raw: bytes, encoding: str | None) -> str:
    if raw.startswith(b"PK\3\4"):
        raise ValueError("it is a zip archive. Unpack it or, if it is a workbook, name it .xlsx.")
    if encoding is None:
        found = from_bytes(raw, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=1).best()
        text = "\0" if found is None else str(found)
    else:
        try:
            text = raw.decode(encoding).removeprefix("\ufeff")
        except LookupError:
            raise ValueError(f"there is no encoding {encoding!r}. One is 'cp1250'.") from None
        except UnicodeError as error:
            raise ValueError(f"it is not text in the encoding {encoding!r}: {error}") from None
    if "\0" in text:
        raise ValueError(
            f"it is not text in {encoding or 'UTF-8, UTF-16 or Windows-1252'}. Use encoding= for "
            "other text. Other formats are known by their endings: .xlsx, .xls, .ods, .dta, "
            ".sav, .rds and .rda."
        )
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    return unicodedata.normalize("NFC", text)


def _respace(text: str, separator: str) -> tuple[str, str]:
    """Return the text in a form that one character splits, and that character."""
    if separator not in (SPACE, GAP):
        return text, separator
    text = "\n".join(map(str.strip, text.split("\n")))
    if separator == SPACE:
        return text.replace("\t", " "), " "
    return re.sub("  +", "\t", text.replace("\t", GAP)), "\t"


class Split(NamedTuple):
    """How well a separator splits the first rows of a file."""

    separator: str
    numbers: int  # cells that are numbers
    regular: int  # rows with the usual number of cells, if that is more than one
    run_together: bool  # whether most rows have several numbers in one cell


def _split(sample: str, separator: str) -> Split:
    text, character = _respace(sample, separator)
    rows: list[list[str]] = []
    with suppress(csv.Error):  # a stray quotation mark is reported later, with its line
        reader = csv.reader(io.StringIO(text), delimiter=character, skipinitialspace=True)
        rows.extend(list(map(str.strip, cells)) for cells in reader if any(cells))
    width, count = Counter(map(len, rows or [[]])).most_common(1)[0]
    rows = [cells[:20] for cells in rows]
    numbers = sum(bool(NUMBER.fullmatch(cell)) for row in rows if len(row) > 1 for cell in row)
    run_together = 2 * sum(map(_run_together, rows)) >= len(rows)
    return Split(separator, numbers, count if width > 1 else 0, run_together)


def _run_together(cells: Iterable[str]) -> bool:
    spaced = (cell for cell in cells if " " in cell)
    return any(SEVERAL_NUMBERS.fullmatch(cell) and not NUMBER.fullmatch(cell) for cell in spaced)


def _find_separator(text: str) -> str:
    """Return the separator that leaves the most numbers. Spaces must also square the table."""
    first_lines = islice(re.finditer(r"[^\n]+", text), SAMPLE)
    sample = "\n".join(line[0] for line in first_lines)
    # A comma may be a decimal mark, so it comes last and loses ties.
    splits = [_split(sample, separator) for separator in "\t;|,"]
    best = max(splits, key=lambda split: (split.numbers, split.regular > 0))
    spaces = max(_split(sample, SPACE), _split(sample, GAP), key=lambda split: split.regular)
    squarer = spaces.regular > best.regular or (spaces.regular > 0 and best.run_together)
    unquoted = re.sub(r'"[^"]*"', '""', sample)
    if best.separator != "\t" and best.regular and f"{best.separator} " in unquoted:
        return best.separator  # the spaces only pad it
    return spaces.separator if squarer and spaces.numbers >= best.numbers else best.separator
