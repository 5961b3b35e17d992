"""Decide whether a column is numbers or a factor, and refuse it if that is unclear."""

import pandas as pd

# Cells that look like a number in some convention, such as 1,5 or 12% or <0.1.
NUMBER_LIKE = r"\s*[-+−<>$€£(]*\s*\d[\d.,'\s]*(?:[eE][-+]?\d+)?\s*[%$€£)]?\s*|[-+]?[.,]\d+"


def complete(column: pd.Series) -> pd.Series:
    """Return a column, unless it has a missing value."""
    if (missing := pd.isna(column.array)).any():
        raise ValueError(
            f"column {column.name!r} has a missing value in row {column.index[missing.argmax()]}. "
            "Fill it in or drop the row; when fitting, missing='drop' does that."
        )
    return column.infer_objects() if column.dtype == object else column


def as_numbers(column: pd.Series) -> pd.Series:
    """Return a column as floats, or name a cell that is not a number."""
    column = complete(column)
    if column.dtype.kind in "fiub":
        return column if column.dtype == float else column.astype(float)
    wrong = column[pd.to_numeric(column.astype(str), errors="coerce").isna()]
    if len(wrong):
        raise ValueError(
            f"column {column.name!r} should hold numbers, but row {wrong.index[0]} has "
            f"{str(wrong.iloc[0])!r}"
        )
    raise ValueError(f"column {column.name!r} holds numbers stored as text: use pd.to_numeric")


def as_variable(column: pd.Series, declared_factor: bool) -> pd.Series:
    """Return a predictor as floats or as a categorical."""
    name, column = column.name, complete(column)
    if not (declared_factor or isinstance(column.dtype, pd.CategoricalDtype)):
        if column.dtype.kind in "fiubc":
            return as_numbers(column)
        if column.dtype.kind in "mM":
            raise ValueError(f"column {name!r} holds dates or times: turn them into numbers first")
        counts = column.astype(str).value_counts()
        if counts[counts.index.str.fullmatch(NUMBER_LIKE)].sum() > len(column) / 2:
            try:
                as_numbers(column)
            except ValueError as error:
                raise ValueError(f"{error}. If it is a factor, write C({name}).") from None
    factor = column.astype("category").cat.remove_unused_categories()
    levels = len(factor.cat.categories)
    if levels == 1:
        raise ValueError(f"the predictor {name!r} is constant")
    if levels > max(len(column) / 2, 2):
        raise ValueError(
            f"column {name!r} has {levels} different labels in {len(column)} rows, so it looks "
            f"like row names. Make it the index, or leave it out of the formula: '. - {name}'."
        )
    return factor
