"""What an expression can stand for, and how one kind becomes another."""

from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from bmacollin._common import Floats

# A column is a Series, which can name itself in an error. What is computed for each row is an
# array or a Categorical. A list is a vector of constants, such as c(1, 2).
Value: TypeAlias = pd.Series | pd.Categorical | np.ndarray | list[Any] | float | str | bool

# What a function such as scale() learns from the fitted rows, to treat new rows in the same way.
Memory = dict[str, Any]


def row_name(index: pd.Index, position: int) -> str:
    """Name a row as its owner would look it up."""
    return f"{'line' if index.name == 'line' else 'row'} {index[position]}"


def numbers(value: Value) -> Floats:
    """Return a value as floats, or say why it is not numbers."""
    if isinstance(value, pd.Series):
        return _column_of_numbers(value)
    if isinstance(value, list):
        raise ValueError("a vector such as c(1, 2) cannot be matched to the rows")
    if np.asarray(value).dtype.kind not in "fiub" or isinstance(value, pd.Categorical):
        raise ValueError("it does arithmetic on labels")
    return np.asarray(value, float)


def _column_of_numbers(column: pd.Series) -> Floats:
    if column.dtype == object:
        column = column.infer_objects()
    if column.dtype.kind in "fiub":
        return column.to_numpy(float)
    if column.dtype.kind in "mM":
        raise ValueError(f"column {column.name!r} holds dates or times: turn them into numbers")
    parsed = pd.to_numeric(column.astype(str), errors="coerce")
    wrong = np.flatnonzero(parsed.isna() & column.notna())
    if len(wrong):
        raise ValueError(
            f"column {column.name!r} should hold numbers, but {row_name(column.index, wrong[0])} "
            f"has {str(column.iloc[wrong[0]])!r}"
        )
    if len(column) and isinstance(column.iloc[0], str):
        raise ValueError(f"column {column.name!r} holds numbers stored as text: use pd.to_numeric")
    return parsed.to_numpy(float)


def is_numeric(value: Value) -> bool:
    """Whether a value holds numbers or booleans, rather than labels."""
    if isinstance(value, pd.Series) and value.dtype == object:
        return pd.api.types.infer_dtype(value) in NUMERIC_OBJECTS
    if isinstance(value, pd.Series | pd.Categorical):
        return value.dtype.kind in "fiub"
    return np.asarray(value).dtype.kind in "fiub"


def is_boolean(value: Value) -> bool:
    """Whether a value holds TRUE and FALSE."""
    return is_numeric(value) and pd.api.types.infer_dtype(value) == "boolean"


NUMERIC_OBJECTS = {"floating", "integer", "mixed-integer-float", "decimal", "boolean", "empty"}


def label(value: object) -> str:
    """Write one value as R would, so that 2, 2.0 and "2" are the same label."""
    return f"{value:.15g}" if isinstance(value, float | np.floating) else str(value)


def labels(value: Value) -> np.ndarray:
    """Return a value as an array of text."""
    values = np.asarray(value, object)
    codes, distinct = pd.factorize(values.ravel(), use_na_sentinel=False)
    return np.array([label(each) for each in distinct], object)[codes].reshape(values.shape)


def whole(name: str, value: Value, least: int) -> int:
    """Return an argument that must be a whole number."""
    if not isinstance(value, float | int) or value % 1 or value < least:
        raise ValueError(f"{name} must be one whole number of at least {least}")
    return int(value)
