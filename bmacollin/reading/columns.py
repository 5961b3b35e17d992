"""Turn a file into named columns, keeping each column's problems apart from the others'."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pandas as pd

from bmacollin._common import DataError, suggest
from bmacollin.reading.cells import NO_NUMBER, NUMBER, Cells, without_codes
from bmacollin.reading.decimal_mark import DecimalMark, find_mark
from bmacollin.reading.delimited import Delimited
from bmacollin.reading.grid import Grid
from bmacollin.reading.options import Options, add_options
from bmacollin.reading.outline import Outline, find_outline
from bmacollin.reading.packages import PACKAGES, read_saved
from bmacollin.reading.workbook import WORKBOOKS, Sheet

Choice = Callable[[list[str]], Iterable[str]]  # picks, from the names, the columns that matter
COUNTER = re.compile(r"0|[1-9][0-9]{0,17}")


@dataclass
class Table:
    """A file's data. A column that has a problem is left as text.

    Attributes
    ----------
    data : DataFrame
    rows : Index
        What the file calls each row: its name or, failing that, its line.
    problems : list of (str, DataError)
        The name of each used column that has a problem, with the problem.
    """

    data: pd.DataFrame
    rows: pd.Index
    problems: list[tuple[str, DataError]] = field(default_factory=list)

    def error(self) -> DataError:
        """Return all the problems as one error."""
        options: dict[str, Any] = {}
        for _, error in self.problems:
            options = add_options(options, error.options)
        sentences = [sentence for _, error in self.problems for sentence in error.problems]
        return DataError(list(dict.fromkeys(sentences)), options=options)


def read_columns(path: Path, options: Options, choice: Choice = list) -> Table:
    """Read a file of any kind. What spoils the whole table is raised."""
    if not path.is_file():
        near = [other.name for other in path.parent.glob(f"*{path.suffix}")]
        raise FileNotFoundError(
            f"there is no file {path}. {suggest(path.name, near) if near else ''}".strip()
        )
    try:
        path.open("rb").close()
    except PermissionError as error:
        raise PermissionError(
            f"{path} cannot be read. If it is open in Excel or another program, close it and run "
            "again."
        ) from error
    if path.suffix.lower() in PACKAGES:
        return _from_frame(read_saved(path, options), options, choice)
    grid = Sheet(path, options) if path.suffix.lower() in WORKBOOKS else Delimited(path, options)
    return _from_grid(grid, options, choice)


def _used(names: list[str], options: Options, choice: Choice) -> set[str]:
    for name in options.text:
        if name not in names:
            raise ValueError(f"text= names no column {name!r}. {suggest(name, names)}")
    return set(choice(names))


def _convert(cells: Cells, mark: DecimalMark, options: Options) -> pd.Series:
    if cells.name in options.text:
        return cells.labels(as_written=True)
    if not cells.numeric:
        cells.refuse_odd_cells()
        return cells.labels()
    mark.check(cells)
    return without_codes(pd.Series(cells.numbers(mark.mark)), options.missing, mark.mark)


def _from_frame(frame: pd.DataFrame, options: Options, choice: Choice) -> Table:
    rows = frame.index
    if rows.equals(pd.RangeIndex(len(frame))):
        rows = pd.RangeIndex(1, len(frame) + 1)
    table = Table(frame, rows)
    used = _used(list(frame), options, choice)
    for name, column in frame.items():
        if name in options.text or column.dtype.kind == "O":
            written = column.astype(object).where(column.notna(), "")
            # Labels for only some values, such as 99 = refused, must not make ages a factor.
            mixed = pd.api.types.infer_dtype(column.dropna().to_numpy(object)).startswith("mixed")
            if not mixed and name not in options.text:
                frame[name] = column.mask(written.isin(["", *map(str, options.missing)]))
                continue
            cells = Cells(written.map(str).set_axis(rows), options.missing)
            try:
                frame[name] = _convert(cells, DecimalMark("."), options).array
            except DataError as error:
                table.problems += [(name, error)] if name in used else []
        elif column.dtype.kind in "iuf":
            column = column.astype(float if column.hasnans else column.to_numpy().dtype)
            frame[name] = without_codes(column, options.missing, ".")
    return table


def _from_grid(grid: Grid, options: Options, choice: Choice) -> Table:
    outline = find_outline(grid, options.header)
    first = int(outline.lines[0])
    names, row_names, faults = _name_columns(grid, outline)
    for i, line in grid.uncalculated(first).items():
        if i in names:
            faults[names[i]] = (
                f"column {names[i]!r} has a formula on line {line} that was never calculated. "
                "Open the workbook in a spreadsheet program, recalculate it and save it."
            )
    used = _used(list(names.values()), options, choice)
    rows = pd.Index(outline.lines, name="line")

    def as_cells(frame: pd.DataFrame) -> dict[int, Cells]:
        frame = frame.set_axis(rows[: len(frame)])
        return {i: Cells(frame[i].rename(names[i]), options.missing) for i in frame if i in names}

    def mark_of(columns: dict[int, Cells]) -> DecimalMark:
        if options.decimal:
            return DecimalMark(options.decimal)
        free = [cells for cells in columns.values() if cells.name not in options.text]
        return find_mark(
            [cells for cells in free if cells.name in used],
            [cells for cells in free if cells.name not in used],
            grid.likely_dot,
        )

    # pandas parses the columns that begin with numbers. What it cannot parse is looked at closely.
    top = pd.DataFrame(list(outline.sample.values()), dtype=object).fillna("")
    sample = as_cells(top)
    early = mark_of(sample)
    likely = [i for i, cells in sample.items() if cells.plain and names[i] not in options.text]
    if row_names is not None and all(map(COUNTER.fullmatch, top[row_names])):
        likely.append(row_names)
    codes = [code for code in map(str, options.missing) if not NUMBER.fullmatch(code)]
    whole = grid.parse(first, likely, early.mark if early.known else None, [*NO_NUMBER, *codes])
    if row_names is not None:
        rows = _as_index(whole[row_names], row_names in likely)
        sample = as_cells(top)  # so that errors name these rows
    parsed = {i: whole[i].to_numpy() for i in names if whole[i].dtype.kind in "if"}
    columns = as_cells(whole[[i for i in names if i not in parsed]])
    mark = mark_of({i: sample[i] for i in parsed} | columns)
    if parsed and early.known and mark.mark != early.mark:  # later rows overruled the first ones
        parsed = {}
        columns = as_cells(grid.cells(first, list(names)))
        mark = mark_of(columns)

    data = {}
    problems = []
    for i, name in names.items():
        if name in faults and name in used:
            problems.append((name, DataError([faults[name]])))
        try:
            if i in parsed:
                data[name] = without_codes(pd.Series(parsed[i]), options.missing, mark.mark)
            else:
                data[name] = _convert(columns[i], mark, options)
        except DataError as error:
            data[name] = columns[i].labels()
            problems += [(name, error)] if name in used else []
    frame = pd.DataFrame(data, copy=False)
    return Table(frame if row_names is None else frame.set_axis(rows), rows, problems)


def _name_columns(
    grid: Grid, outline: Outline
) -> tuple[dict[int, str], int | None, dict[str, str]]:
    """Return the names by position, the position of any row names, and the names' faults."""
    headings = (outline.names + [""] * outline.width)[: outline.width]
    row_names = _find_row_names(outline)
    nameless = [i for i, name in enumerate(headings) if not name and i != row_names]
    contents = grid.cells(int(outline.lines[0]), nameless) if nameless else pd.DataFrame()
    names: dict[int, str] = {}
    faults = {}
    taken = set()
    for i, name in enumerate(headings):
        if i == row_names:
            continue
        if not name:
            filled = contents[i].to_numpy() != ""
            if not filled.any():
                continue
            if i >= len(outline.names):
                raise ValueError(
                    f"line {outline.lines[filled.argmax()]} has {i + 1} cells, and the header has "
                    f"{len(outline.names)}"
                )
        own = name or f"V{i + 1}"
        while own in taken or (own != name and own in outline.names):
            own += "_"
        if not name:
            faults[own] = f"column {i + 1} has no name in the header. Give it one."
        elif own != name:
            faults[name] = faults[own] = f"two columns are named {name!r}. Rename one."
        names[i] = own
        taken.add(own)
    if not names:
        raise ValueError("its header has no names")
    return names, row_names, faults


def _find_row_names(outline: Outline) -> int | None:
    """Return the position of an unnamed first column whose first cells all differ."""
    for i, (name, *cells) in enumerate(zip(outline.names, *outline.sample.values(), strict=False)):
        if name or any(cells):
            return i if not name and len(set(cells)) == len(cells) else None
    return None


def _as_index(column: pd.Series, counted: bool) -> pd.Index:
    if column.dtype.kind in "if" or counted:
        return pd.Index(column.tolist() if column.dtype == object else column.to_numpy())
    return pd.Index([str(name).strip() for name in column.tolist()])
