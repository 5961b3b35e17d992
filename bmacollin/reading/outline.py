"""Find the table among a file's lines: its header, its row names and its last row."""

import unicodedata
from collections import Counter
from typing import NamedTuple

import numpy as np

from bmacollin._common import Array, DataError
from bmacollin.reading.cells import AMOUNT, NO_NUMBER, NUMBER
from bmacollin.reading.grid import Grid, Rows

TOTALS = ("total", "grand total", "sum", "mean", "average")
MOST_SKIPPED = 10  # to leave out more lines than this is no cure


class Outline(NamedTuple):
    """Where the table is."""

    names: list[str]  # empty for a column that has none
    width: int  # cells in a row, which may end in empty ones that the header lacks
    lines: Array  # of the rows of data
    sample: Rows  # the first of them


def find_outline(grid: Grid, header: int | None) -> Outline:
    """Return where the table is, or name the lines that are not clearly part of it."""
    if len(grid.lines) < (1 if header is False else 2):
        raise ValueError("it has no data below a header")
    if header is None:
        header = _find_header(grid.rows(1))
    below = grid.lines > header
    if header and (header not in grid.lines or not below.any()):
        raise ValueError(f"line {header} is not a header with data below it")
    lines = grid.lines[below]
    widths = grid.widths[below]
    width = int(np.bincount(widths).argmax())
    sample = grid.rows(int(lines[0]))

    if header:
        names = [unicodedata.normalize("NFC", name) for name in grid.rows(header, 1)[header]]
        names = ["" if name == "Unnamed: 0" else name for name in names]
        if width == len(names) + 1 and _has_row_names(grid, sample):
            names = ["", *names]  # R's write.table gives its row names no heading at all
    else:
        filled = [i for cells in sample.values() for i, cell in enumerate(cells[:width]) if cell]
        names = [f"V{i + 1}" for i in range(max(filled, default=0) + 1)]
        names += [""] * (width - len(names))

    named = max((i + 1 for i, name in enumerate(names) if name), default=0)
    ragged = (widths < named) | ((widths != width) & (widths > named))
    if ragged.any():
        _refuse_ragged(lines[ragged], widths[ragged], len(names), curable=width >= named)
    if header:
        _refuse_more_headers(names, sample)
    _refuse_footer(grid, lines, sample, named)
    return Outline(names, int(widths.max()), lines, sample)


def _is_word(cell: str) -> bool:
    return cell not in NO_NUMBER and not AMOUNT.fullmatch(cell)


def _find_header(rows: Rows) -> int:
    """Return the first line that is about as full as the rows of the table are."""
    filled = {line: sum(map(bool, cells)) for line, cells in rows.items()}
    usual = Counter(reversed(filled.values())).most_common(1)[0][0]
    only_names = [all(_is_word(cell) for cell in cells if cell) for cells in rows.values()]
    for i, (line, count) in enumerate(filled.items()):
        cells = rows[line]
        numbers = [cell for cell in cells if NUMBER.fullmatch(cell)]
        # A line one name short heads R's row names, unless the real header comes next.
        short = count == usual - 1 and (count > 1 or not cells[0])
        full = count >= usual or (short and only_names[i + 1 : i + 3] != [True, False])
        if (full and numbers) or len(numbers) > 1 or (full and _recurs(rows, line)):
            held = f"the number {numbers[0]}" if numbers else "labels that recur below it"
            problem = (
                f"line {line} should be the header, but it holds {held}. If the file has no "
                f"header, use header=False, which names the columns V1 to V{len(cells)}. "
                "Otherwise use header= to give the line that has the names."
            )
            raise DataError([problem], options={"header": _likely_header(rows, line, full)})
        if full:
            return line
    raise ValueError("no line looks like a header. Use header= to give it, or header=False.")


def _recurs(rows: Rows, line: int) -> bool:
    """Return whether most cells of a line turn up again in their own columns, as data would."""
    cells = rows[line]
    below = [row for later, row in rows.items() if later > line and row != cells]
    columns = zip(cells, *below, strict=False)
    return 2 * sum(bool(name) and name in column for name, *column in columns) > len(cells)


def _likely_header(rows: Rows, line: int, full: bool) -> int:
    """Return the header to suggest when the line that should be one holds numbers."""
    below = {later: cells for later, cells in rows.items() if later > line}
    for later, cells in below.items():
        if not full and all(map(_is_word, cells)) and len(cells) >= len(rows[line]):
            return later
    for name, *column in zip(rows[line], *below.values(), strict=False):
        if _is_word(name) and not any(map(_is_word, column)):
            return line
    counting = [int(cell) for cell in rows[line] if cell.isdecimal()]
    if len(counting) >= max(3, len(rows[line]) - 1) and (np.diff(counting) == 1).all():
        return line
    first_years, *other_years = (
        [cell for cell in cells if cell.isdecimal() and 1800 < int(cell) < 2200]
        for cells in [rows[line], *below.values()]
    )
    mostly_years = 2 * len(first_years) >= len(rows[line])
    return line if mostly_years and not all(other_years) else False


def _has_row_names(grid: Grid, sample: Rows) -> bool:
    first = [cells[0] for cells in sample.values()]
    if len(set(first)) < len(first) or not any(cells[-1] for cells in sample.values()):
        return False
    counted = first == [str(i + 1) for i in range(len(first))]
    quoted = all(map(grid.starts_with_quote, sample))
    return counted or quoted or not any(map(NUMBER.fullmatch, first))


def _refuse_ragged(lines: Array, widths: Array, expected: int, curable: bool) -> None:
    problem = f"line {lines[0]} has {widths[0]} cells, and the table has {expected} columns."
    if len(lines) > 1:
        more = f" and {len(lines) - MOST_SKIPPED} more" if len(lines) > MOST_SKIPPED else ""
        problem += f" See also line {', '.join(map(str, lines[1:MOST_SKIPPED]))}{more}."
    if curable and len(lines) <= MOST_SKIPPED:
        problem += " Correct the file, or leave lines out with skip=."
        raise DataError([problem], options={"skip": lines.tolist()})
    raise DataError([problem])


def _refuse_more_headers(names: list[str], sample: Rows) -> None:
    """Stop at units or questions between the names and the data."""
    lines = list(sample)
    rows = list(sample.values())
    for count in range(min(3, len(rows) - 1), 0, -1):
        above = rows[:count]
        numeric = [
            i
            for i, column in enumerate(zip(*rows[count:], strict=False))
            if 2 * sum(map(_is_word, column)) < sum(cell not in NO_NUMBER for cell in column)
        ]
        words = [[i for i in numeric if i < len(row) and _is_word(row[i])] for row in above]
        no_numbers = not any(NUMBER.fullmatch(cell) for row in above for cell in row)
        survey = above[-1][0].startswith('{"ImportId"')  # as Qualtrics ends its headers
        if survey or (no_numbers and min(map(len, words)) > 1):
            i = 0 if survey else words[0][0]
            which = f"lines {lines[0]} to {lines[count] - 1}" if count > 1 else "it"
            problem = (
                f"{above[0][i][:60]!r} in column {names[i]!r}, line {lines[0]} looks like part "
                f"of another header row, such as units or questions. Leave {which} out with skip=."
            )
            raise DataError([problem], options={"skip": list(range(lines[0], lines[count]))})


def _refuse_footer(grid: Grid, lines: Array, sample: Rows, named: int) -> None:
    last = grid.rows(int(lines[-MOST_SKIPPED:][0]))
    labels = Counter(cells[0] for cells in (sample | last).values())
    footer = {}
    for line, (label, *rest) in reversed(last.items()):
        total = label.lower().rstrip("s:") in TOTALS and labels[label] == 1
        note = named > 2 and not any(rest) and not NUMBER.fullmatch(label)
        if not (total or note):
            break
        footer[line] = label
    if footer:
        problems = [
            f"line {line} ({label!r}) looks like a note or a total. Leave it out with skip=."
            for line, label in sorted(footer.items())
        ]
        raise DataError(problems, options={"skip": sorted(footer)})
