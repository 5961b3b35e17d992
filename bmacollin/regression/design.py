"""From a formula and data to the standardised cross-products that the search needs."""

from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.linalg import lapack, solve_triangular

from bmacollin._common import Array, check_choice, suggest
from bmacollin.regression.columns import as_numbers
from bmacollin.regression.formula import Formula
from bmacollin.search.space import SINGULAR

MAX_COLUMNS = 5000  # their cross-products take 200 MB


def as_frame(data: Any, what: str) -> pd.DataFrame:
    """Return a data frame whose columns have distinct names that are text."""
    if not isinstance(data, pd.DataFrame):
        raise ValueError(f"{what} must be a pandas DataFrame, not {type(data).__name__}")
    frame = data.set_axis(data.columns.map(str), axis=1)
    if frame.columns.has_duplicates:
        raise ValueError(
            f"{what} has two columns named {frame.columns[frame.columns.duplicated()][0]!r}"
        )
    return frame


def weight_column(weights: Any, data: pd.DataFrame) -> pd.Series:
    """Return weights given as a column's name, a Series, one number per row, or one for all."""
    if isinstance(weights, str):
        if weights not in data:
            raise ValueError(f"weights: there is no column {weights!r}. {suggest(weights, data)}")
        return data[weights]
    if isinstance(weights, pd.Series) and not weights.index.equals(data.index):
        if weights.index.has_duplicates or not data.index.isin(weights.index).all():
            raise ValueError("weights is a Series whose index does not match the data's")
        weights = weights[data.index]
    if np.ndim(weights) and np.shape(weights) != (len(data),):
        raise ValueError(f"weights has shape {np.shape(weights)}, but there are {len(data)} rows")
    return pd.Series(np.broadcast_to(weights, len(data)), data.index, name="weights")


def check_weights(column: pd.Series) -> Array:
    """Return the weights as an array, refusing any that is not positive."""
    values = as_numbers(column).to_numpy()
    if not (good := np.isfinite(values) & (values > 0)).all():
        bad = column[~good]
        raise ValueError(
            f"weights must be positive and finite: row {bad.index[0]} has {bad.iloc[0]}"
        )
    return values


class Design:
    """The columns of a regression, centred, and orthonormalised within each term.

    The standardised predictors are ``(x - centre) @ basis``, and the standardised response is
    ``(y - y_centre) / y_scale``. Weights are scaled to have mean 1.
    """

    def __init__(self, formula: str, data: Any, weights: Any, missing: str) -> None:
        check_choice("missing", missing, ("raise", "drop"))
        data = as_frame(data, "data")
        self.weight_name = weights if isinstance(weights, str) else None
        self.formula = Formula(formula, list(data), {self.weight_name or ""})
        weight = weight_column(1.0 if weights is None else weights, data)
        complete = np.ones(len(data), bool)
        if missing == "drop":
            used = self.formula.response_variables + self.formula.predictor_variables
            complete = data[used].notna().all(axis=1).to_numpy() & weight.notna().to_numpy()
            data, weight = data[complete], weight[complete]
        self.n, self.dropped, self.index = len(data), int(np.sum(~complete)), data.index
        if self.n < 4:
            raise ValueError(f"at least 4 complete rows are needed, and there are {self.n}")
        self.terms = self.formula.terms
        _check_width(len(self.terms))
        self.weighted, w = weights is not None, check_weights(weight)
        self.mean_weight = w.mean()
        self.y, self.x = self.formula.outcome(data).copy(), self.formula.predictors(data)
        self.columns, self.widths = self.formula.structure()
        _check_width(len(self.columns))
        self._standardise(w / self.mean_weight)

    def _standardise(self, w: Array) -> None:
        self.centre, self.y_centre = w @ self.x / self.n, w @ self.y / self.n
        gram = np.zeros((len(self.columns) + 1,) * 2)
        for rows in (slice(i, i + 2**14) for i in range(0, self.n, 2**14)):  # to stay in cache
            z = np.column_stack([self.x[rows] - self.centre, self.y[rows] - self.y_centre])
            z *= np.sqrt(w[rows, None])
            gram += z.T @ z
        length = np.sqrt(gram.diagonal())
        flat = length <= 1e-13 * np.sqrt(self.n) * abs(np.append(self.centre, self.y_centre))
        if flat[-1]:
            raise ValueError(f"the response {self.formula.response!r} is constant")
        if flat.any():
            raise ValueError(f"the predictor {self.columns[flat.argmax()]!r} is constant")
        self.y_scale, blocks = length[-1], []
        for term, end, width in zip(self.terms, self.widths.cumsum(), self.widths, strict=True):
            own = slice(end - width, end)
            root, failed = lapack.dpotrf(gram[own, own] / np.outer(length[own], length[own]))
            if not width or failed or root.diagonal().min() ** 2 < SINGULAR:
                raise ValueError(f"the columns of the term {term!r} are constant or dependent")
            blocks.append(lapack.dtrtri(root)[0] / length[own, None])
        both = sparse.csr_array(sparse.block_diag([*blocks, 1 / length[-1:, None]]))
        self.basis = both[:-1, :-1]
        cross = both.T @ gram @ both
        self.cross = np.ascontiguousarray((cross + cross.T) / 2)
        np.fill_diagonal(self.cross, 1)

    def standardise(self, x: Array) -> Array:
        """Return rows of predictors in the units of `cross`."""
        return (x - self.centre) @ self.basis

    def find(self, names: Any) -> list[int]:
        """Return the numbers of the named terms. Spacing and backticks do not matter."""

        def plain(name: str) -> str:
            return ":".join(
                sorted("".join(name.replace("^", "**").replace("`", "").split()).split(":"))
            )

        number = {plain(term): i for i, term in enumerate(self.terms)}
        found = []
        for name in [names] if isinstance(names, str) else map(str, names):
            if name not in self.terms and plain(name) not in number:
                raise ValueError(f"the formula has no term {name!r}. {suggest(name, self.terms)}")
            found.append(self.terms.index(name) if name in self.terms else number[plain(name)])
        return found

    @cached_property
    def _pivoted(self) -> tuple[Array, Array, int]:
        """A Cholesky factor of a largest independent set of columns, their order, and its size."""
        root, order, rank, _ = lapack.dpstrf(self.cross[:-1, :-1], tol=SINGULAR)
        return root, order - 1, rank

    @cached_property
    def coordinates(self) -> Array:
        """The standardised columns in an orthonormal basis of their span: (rank, columns)."""
        root, order, rank = self._pivoted
        return np.triu(root[:rank])[:, np.argsort(order)]

    @cached_property
    def full_fit(self) -> tuple[float, int]:
        """The RSS of the model with every column, in the units of `cross`, and its rank."""
        root, order, rank = self._pivoted
        explained = solve_triangular(root[:rank, :rank], self.cross[order[:rank], -1], trans="T")
        return 1 - explained @ explained, rank

    def dependent_sets(self) -> list[tuple[str, ...]]:
        """Return sets of terms that are exactly collinear, leaving out what p > n forces."""
        r, owner = self.cross[:-1, :-1], np.repeat(self.terms, self.widths)
        sets = [list(pair) for pair in np.argwhere(np.triu(1 - r**2 < SINGULAR, 1))]
        root, order, rank = self._pivoted
        slopes = solve_triangular(root[:rank, :rank], root[:rank, rank:])
        for column, slope in zip(order[rank:], slopes.T, strict=True):
            if len(used := order[:rank][abs(slope) > 1e-5]) < self.n - 2:
                sets.append(sorted([column, *used]))
        return list(
            dict.fromkeys(tuple(dict.fromkeys(owner[columns].tolist())) for columns in sets)
        )


def _check_width(columns: int) -> None:
    if columns > MAX_COLUMNS:
        raise ValueError(f"the formula makes {columns:,} columns, and the limit is {MAX_COLUMNS:,}")
