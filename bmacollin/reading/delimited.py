"""Text files: find the separator and the rows, and leave the parsing to pandas."""

import csv
import io
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path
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

    def _parse(self, first: int, columns: list[int], **options: Any) -> pd.DataFrame:
        return pd.read_csv(
            self._source(first),
            sep=self.separator,
            names=range(self.widths[self.lines >= first].max()),
            usecols=columns,
            index_col=False,
            skipinitialspace=True,
            skip_blank_lines=False,
            skiprows=np.flatnonzero(self.empty[self.starts >= first]).tolist() or None,
            low_memory=False,
            **options,
        )

    def cells(self, first: int, columns: list[int]) -> pd.DataFrame:
        return self._parse(first, columns, dtype=object, na_filter=False)

    def numbers(
        self, first: int, columns: list[int], mark: str | None, missing: list[str]
    ) -> dict[int, Array]:
        never = "\1"
        parsed = self._parse(
            first, columns, decimal=mark or never, na_values=missing, keep_default_na=False
        )
        return {i: parsed[i].to_numpy() for i in columns if parsed[i].dtype.kind in "if"}

    def starts_with_quote(self, line: int) -> bool:
        return self._source(line).read(1) == b'"'


def _find(content: bytes, character: str) -> Array:
    return np.flatnonzero(np.frombuffer(content, np.uint8) == ord(character))


def _count_cells(content: bytes, separator: str, offsets: Array) -> Array | None:
    """Return how many cells each line has, or 0 if all are empty, without splitting the lines.

    Return None if it takes a parser to tell, as when a quotation mark is inside a cell.
    """
    if separator == " ":
        return None
    characters = np.frombuffer(content, np.uint8)
    breaks = _find(content, separator)
    if b'"' in content:
        quotes = _find(content, '"')
        quoted = np.logical_xor.accumulate(characters == ord('"'))
        if quoted[offsets[1:] - 1].any():
            return None
        outside = characters[np.append(quotes[::2] - 1, quotes[1::2] + 1)]
        if not np.isin(outside, list(f'{separator}"\n'.encode())).all():
            return None
        breaks = breaks[~quoted[breaks]]
    bare = content.translate(None, f'{separator}" '.encode())
    filled = np.diff(_find(bare, "\n"), prepend=-1) > 1
    return filled * (np.diff(np.searchsorted(breaks, offsets)) + 1)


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
