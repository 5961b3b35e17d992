"""Choose the rows to fit, or say at once everything that is wrong with the data."""

from contextlib import suppress
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from bmacollin._common import Bools, DataError, Floats, listing, suggest
from bmacollin.design import columns
from bmacollin.formula.formula import Formula
from bmacollin.formula.functions import evaluate
from bmacollin.formula.syntax import Column, columns_in
from bmacollin.formula.values import is_numeric, numbers, row_name

MIN_ROWS = 4  # the posterior variance needs them

Weights = str | ArrayLike | None


def as_frame(data: object, what: str) -> pd.DataFrame:
    """Return a data frame whose columns have distinct names that are text."""
    if not isinstance(data, pd.DataFrame):
        raise ValueError(f"{what} must be a pandas DataFrame, not {type(data).__name__}")
    frame = data.set_axis(data.columns.map(str), axis=1)
    if frame.columns.has_duplicates:
        repeated = frame.columns[frame.columns.duplicated()][0]
        raise ValueError(f"{what} has two columns named {repeated!r}")
    return frame


def weight_column(weights: Weights, data: pd.DataFrame) -> pd.Series:
    """Return weights given as a column's name, a Series, one number per row, or one for all."""
    if isinstance(weights, str):
        if weights not in data:
            raise ValueError(f"weights: there is no column {weights!r}. {suggest(weights, data)}")
        return data[weights]
    if isinstance(weights, pd.Series) and not weights.index.equals(data.index):
        if weights.index.has_duplicates or not data.index.isin(weights.index).all():
            raise ValueError("weights is a Series whose index does not match the data's")
        weights = weights[data.index]
    values = np.asarray(1.0 if weights is None else weights)
    if values.ndim and values.shape != (len(data),):
        raise ValueError(f"weights has shape {values.shape}, but there are {len(data)} rows")
    return pd.Series(np.broadcast_to(values, len(data)), data.index, name="weights")


def check_weights(column: pd.Series) -> Floats:
    """Return the weights as an array, refusing any that is not positive."""
    values = numbers(column)
    good = np.isfinite(values) & (values > 0)
    if not good.all():
        row = int(good.argmin())
        raise ValueError(
            f"weights must be positive and finite: {row_name(column.index, row)} has {values[row]}"
        )
    return values


class Rows(NamedTuple):
    """The rows to fit, and a note on those that are left out."""

    keep: Bools
    notes: list[str]


def choose_rows(formula: Formula, data: pd.DataFrame, weight: pd.Series, drop: bool) -> Rows:
    """Return the complete rows. Raise one `DataError` for all that stands in the way of a fit."""
    if len(data) < MIN_ROWS:
        raise ValueError(f"at least {MIN_ROWS} rows are needed, and there are {len(data)}")
    review = _Review(formula, data, weight)
    review.check_columns()
    review.check_what_dropping_leaves(drop)
    problems = list(review.problems.values())
    options = {}
    if review.gaps and not drop:
        problems += [
            columns.incomplete(review.used[name], gap) for name, gap in review.gaps.items()
        ]
        options["missing"] = "drop"
    if problems:
        cured = formula.without(review.problems) if review.problems else None
        if review.needed & set(review.problems) or (review.problems and not cured):
            raise DataError(problems)  # no change of formula would help
        raise DataError(problems, cured, options)
    keep = review.complete()
    return Rows(keep, [] if keep.all() else [review.describe_dropping(keep)])


class _Review:
    """The columns that a formula uses. Those with a problem are set aside as they are found."""

    def __init__(self, formula: Formula, data: pd.DataFrame, weight: pd.Series) -> None:
        self.formula = formula
        self.n = len(data)
        names = [*formula.response_variables, *formula.predictor_variables]
        self.used = {name: data[name] for name in names}
        self.used.setdefault(str(weight.name), weight)
        self.needed = {*formula.response_variables, *columns_in(*formula.offsets), str(weight.name)}
        self.needed -= {str(weight.name)} & set(formula.predictor_variables)
        self.predictors = columns_in(*formula.variables)
        self.bare = formula.bare_columns()
        gaps = {name: columns.is_missing(column) for name, column in self.used.items()}
        self.gaps = {name: gap for name, gap in gaps.items() if gap.any()}
        self.problems: dict[str, str] = {}

    def set_aside(self, name: str, problem: str) -> None:
        self.problems[name] = problem
        self.gaps.pop(name, None)

    def complete(self) -> Bools:
        keep = np.ones(self.n, bool)
        for gap in self.gaps.values():
            keep &= ~gap
        return keep

    def check_columns(self) -> None:
        """Look at each column by itself, and for copies of the response."""
        for name, column in self.used.items():
            present = column[~self.gaps[name]] if name in self.gaps else column
            problem = columns.infinite(present)
            if not len(present):
                problem = f"column {name!r} has no values"
            elif name in self.bare and columns.is_constant(present):
                problem = f"the predictor {name!r} is constant"
            elif name in self.bare and not is_numeric(present):
                problem = columns.not_a_factor(present)
            if problem:
                self.set_aside(name, problem)
        with suppress(ValueError):  # whatever is wrong with the response is named later
            self._find_copies()

    def _find_copies(self) -> None:
        keep = self.complete()
        rows = self.used if keep.all() else {n: column[keep] for n, column in self.used.items()}
        forms = [self.formula.left]
        if len(names := self.formula.response_variables) == 1:
            forms.append(Column(names[0]))
        for form in dict.fromkeys(forms):
            response = numbers(evaluate(form, rows, {}))
            if response.shape != (keep.sum(),) or keep.sum() < MIN_ROWS:
                continue
            for name in self.predictors:
                candidate = name in self.bare and name not in self.problems
                if (
                    candidate
                    and np.isfinite(response).all()
                    and columns.is_copy(rows[name], response)
                ):
                    self.set_aside(name, f"column {name!r} is a copy of the response")

    def check_what_dropping_leaves(self, drop: bool) -> None:
        """Set aside the most incomplete columns, until the remaining rows can be fitted."""
        while self.gaps:
            keep = self.complete()
            harm = self._harm(keep)
            if not harm and not drop and keep.sum() < self.n / 2:
                harm = f"leaves only {keep.sum():,} of the {self.n:,} rows"
            optional = [name for name in self.gaps if name not in self.needed]
            if not harm or not (optional or self._harm(keep)):
                return
            worst = max(optional or self.gaps, key=lambda name: self.gaps[name].sum())
            problem = columns.incomplete(self.used[worst], self.gaps[worst])
            self.set_aside(
                worst, f"{problem}. Dropping the incomplete rows ({self._costs()}) {harm}"
            )

    def _harm(self, keep: Bools) -> str | None:
        """Say why these rows cannot be fitted, if so."""
        if keep.sum() < MIN_ROWS:
            return f"leaves {keep.sum()} of the {self.n:,} rows, and at least {MIN_ROWS} are needed"
        for name in self.predictors:
            if name not in self.problems and columns.is_constant(self.used[name][keep]):
                lost = self._lost_levels(name, keep)
                if lost:
                    return f"leaves one value of {name!r}, and no row with {lost}"
        return None

    def _costs(self) -> str:
        counts = pd.Series({name: gap.sum() for name, gap in self.gaps.items()})
        counts = counts.sort_values(ascending=False, kind="stable")
        return listing([f"{count:,} lack {name!r}" for name, count in counts.items()])

    def _lost_levels(self, name: str, keep: Bools) -> str | None:
        column = self.used[name]
        lost = column[~keep & ~column.isin(column[keep]) & ~columns.is_missing(column)].unique()
        return listing([f"{name} = {level}" for level in lost], "or") if len(lost) else None

    def describe_dropping(self, keep: Bools) -> str:
        note = (
            f"{np.sum(~keep):,} of the {self.n:,} rows were dropped for missing values, from every "
            f"model alike: {self._costs()}."
        )
        for name in self.predictors:
            is_factor = name not in self.bare or not is_numeric(self.used[name])
            few = self.used[name].nunique() <= self.n / 2
            if is_factor and few and (lost := self._lost_levels(name, keep)):
                note += f" No row is left with {lost}."
        return note
