"""Turn columns of text into numbers, without ever guessing the decimal mark."""

import re

import numpy as np
import pandas as pd

MISSING = r"(?i:|na|n/a|#n/a|nan|null|\.)"
EXPONENT = r"(?:[eE][-+]?\d+)?"
SPACES = " \u00a0\u202f'’"
THOUSANDS = {".": f",{SPACES}", ",": f".{SPACES}"}


def _number(mark: str) -> str:
    grouped = rf"[1-9]\d{{0,2}}(?:[{THOUSANDS[mark]}]\d{{3}})+(?:[{mark}]\d*)?"
    return rf"[-+−]?(?:(?:\d+(?:[{mark}]\d*)?|[{mark}]\d+){EXPONENT}|{grouped}|(?i:inf))"


NUMBER = re.compile(f"{_number('.')}|{_number(',')}")
VALUE = re.compile(rf"{NUMBER.pattern}|(?=.){MISSING}")
DECORATED = re.compile(rf"[-+<>(]?\s?[$€£]?\s?(?:{NUMBER.pattern})\s?[-%$€£)]?")
# These search a whole column at once, written with one cell on each line.
NOT_A_NUMBER = {mark: re.compile(rf"^(?!(?:{_number(mark)}|{MISSING})$).*", re.M) for mark in ".,"}
TWO_READINGS = re.compile(r"^[-+−]?[1-9]\d{0,2}[.,]\d{3}$", re.M)  # 1.234 may mean 1234
PLAINLY_GROUPED = re.compile(r"\d[.,]\d{3}[.,]\d")


def convert(
    columns: dict[str, list[str]], lines: list[int], decimal: str | None, likely_dot: bool
) -> dict[str, pd.Series]:
    """Return each column as numbers, booleans or text. `lines` are the rows' places in the file."""
    joined = {name: "\n".join(cells) for name, cells in columns.items()}
    for name, cells in columns.items():
        if joined[name].count("\n") >= len(cells):
            joined[name] = "\n".join(cell.replace("\n", " ") for cell in cells)

    def where(name: str, found: re.Match[str]) -> str:
        line = lines[joined[name].count("\n", 0, found.start())]
        return f"{found[0]!r} in column {name!r}, line {line}"

    numeric = []
    needs: dict[str, str] = {}  # for each decimal mark, a cell that only it can explain
    for name, text in joined.items():
        if "," not in text and not NOT_A_NUMBER["."].search(text):
            wrong = {".": None, ",": NOT_A_NUMBER[","].search(text)}
        else:
            wrong = {mark: pattern.search(text) for mark, pattern in NOT_A_NUMBER.items()}
        if not all(wrong.values()):
            numeric.append(name)
            for mark, found in zip(",.", wrong.values(), strict=True):
                if found:
                    needs.setdefault(mark, where(name, found))
        elif _mostly_numbers(columns[name]):
            rarer = min(NOT_A_NUMBER.values(), key=lambda pattern: len(pattern.findall(text)))
            raise ValueError(
                f"{where(name, next(rarer.finditer(text)))} is not a number like the rest of its "
                "column. Correct it, or use text= if the column holds labels."
            )
    if len(set(needs) | set(decimal or "")) > 1:
        problem = f"not {decimal!r}" if decimal else "not consistent"
        raise ValueError(f"the decimal mark is {problem}: see {' and '.join(needs.values())}")

    mark = decimal or next(iter(needs), ".")
    if not decimal and not any(PLAINLY_GROUPED.search(joined[name]) for name in numeric):
        for name in numeric:
            for found in TWO_READINGS.finditer(joined[name]):
                if mark not in found[0] or not (needs or likely_dot):
                    raise ValueError(
                        f"{where(name, found)} could have a decimal mark or a thousands separator. "
                        "Say which the file uses: decimal='.' or decimal=','."
                    )
    return {
        name: _numbers(joined[name], mark) if name in numeric else labels(cells)
        for name, cells in columns.items()
    }


def _mostly_numbers(cells: list[str]) -> bool:
    present = [cell for cell in cells if not re.fullmatch(MISSING, cell)]
    kinds = {cell: bool(DECORATED.fullmatch(cell)) for cell in set(present)}
    return 2 * sum(map(kinds.__getitem__, present)) >= len(present) or (
        sum(kinds.values()) > max(2, len(kinds) / 2)
    )


def _numbers(text: str, mark: str) -> pd.Series:
    text = re.sub(rf"(?m)^{MISSING}$", "nan", text)
    text = text.translate(str.maketrans(f"{mark}−", ".-", THOUSANDS[mark]))
    values = np.array(text.split("\n"), float)
    whole = not re.search("[.eEnN]", text) and abs(values).max() < 2**53
    return pd.Series(values.astype(np.int64) if whole else values)


def labels(cells: list[str]) -> pd.Series:
    """Return a column as text, or as booleans if it holds only TRUE and FALSE."""
    column = pd.Series(cells)
    if set(map(str.lower, set(cells))) <= {"true", "false"}:
        return column.str.lower() == "true"
    return column.mask(column.isin(["", "NA", "N/A", "n/a", "#N/A", "NaN", "NULL"]))
