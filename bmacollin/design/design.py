"""A formula applied to a data set: all that a fit knows of the data."""

from collections.abc import Iterable
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from bmacollin._common import Bools, Floats, Ints, check_choice, listing
from bmacollin.design.basis import ImpreciseError, make_basis
from bmacollin.design.columns import incomplete, is_missing
from bmacollin.design.response import Response
from bmacollin.design.rows import Weights, as_frame, check_weights, choose_rows, weight_column
from bmacollin.formula.formula import Formula
from bmacollin.formula.values import row_name


class NewRows(NamedTuple):
    """Rows to predict. All but `complete` leave out the rows that lack a value."""

    complete: Bools
    data: pd.DataFrame
    x: Floats
    z: Floats  # as `Design.standardise` returns them
    offset: Floats
    weight: Floats  # relative to the average fitted row


class Design:
    """The rows and columns of a regression. See `bmacollin.fit` for the parameters.

    Attributes
    ----------
    formula : Formula
    response : Response
    data : DataFrame
        The fitted rows.
    n, dropped : int
        The numbers of rows used and dropped.
    y, offset, weight : arrays of shape (n,)
        The weights have mean 1.
    terms, columns : list of str
        The names of the terms, and of the columns that can be estimated.
    owner : array
        The term of each of those columns.
    widths : array
        The number of them in each term.
    forced : array of bool
        Marks the terms that every model holds.
    free : array
        The numbers of the terms that models may hold or lack.
    free_number : array
        Each term's place among those, or -1.
    fixed_columns : int
        The number of columns in the forced terms.
    basis : Basis
    notes : list of str
    """

    def __init__(
        self,
        formula: str,
        data: pd.DataFrame,
        always: str | Iterable[str] = (),
        weights: Weights = None,
        missing: str = "raise",
        family: str = "normal",
    ) -> None:
        check_choice("missing", missing, ("raise", "drop"))
        data = as_frame(data, "data")
        self.missing = missing
        self.weighted = weights is not None
        self.weight_name = weights if isinstance(weights, str) else None
        self.formula = Formula(formula, list(data), {self.weight_name or ""})
        self.terms = self.formula.terms
        self.forced = np.zeros(len(self.terms), bool)
        for term in self.formula.find(always):
            self.forced[[term, *self.formula.parents[term]]] = True

        weight = weight_column(weights, data)
        keep, self.notes = choose_rows(self.formula, data, weight, missing == "drop")
        if not keep.all():
            data = data[keep]
            weight = weight[keep]
        self.data = data
        self.n = len(data)
        self.dropped = len(keep) - self.n
        given = check_weights(weight)
        self.mean_weight = float(given.mean())
        self.weight = given / self.mean_weight
        self.response = Response(self.formula, data, family)
        self.notes += self.response.notes
        self.y = self.response.y
        self.offset = self.formula.offset(data)
        self.x = self.formula.predictors(data)
        self._standardise()

    def _standardise(self) -> None:
        formula = self.formula
        owner = np.repeat(np.arange(len(self.terms)), formula.widths)
        y = self.y - self.offset if self.response.family == "normal" else self.y
        if np.ptp(y) <= 1e-13 * abs(y[0]):
            raise ValueError(f"the response {formula.response!r} is constant")
        try:
            self.basis = make_basis(
                self.x, y, self.weight, formula.widths, formula.parents, self.forced
            )
        except ImpreciseError as error:
            raise self.too_close(owner[list(error.columns)]) from None
        kept = self.basis.kept
        self.columns = [name for name, ok in zip(formula.columns, kept, strict=True) if ok]
        self.owner = owner[kept]
        self.widths = np.bincount(self.owner, minlength=len(self.terms))
        self.free = np.flatnonzero(~self.forced & (self.widths > 0))
        self.free_number = np.full(len(self.terms), -1)
        self.free_number[self.free] = np.arange(len(self.free))
        self.fixed_columns = int(self.widths[self.forced].sum())
        for term in np.unique(owner[~kept]):
            self._explain_aliases(term, np.flatnonzero(~kept & (owner == term)))

    def without(self, rows: list[int]) -> "Design":
        """Return the same design, less the rows at these positions."""
        keep = np.delete(np.arange(self.n), rows)
        weights = self.weight_name or (self.weight[keep] if self.weighted else None)
        always = [self.terms[term] for term in np.flatnonzero(self.forced)]
        data = self.data.iloc[keep]
        return Design(self.formula.text, data, always, weights, self.missing, self.response.family)

    def label(self, name: str) -> str:
        """Return a name for something of ours, in brackets if a predictor has taken it."""
        return self.label(f"({name})") if name in self.columns else name

    @property
    def coefficients(self) -> list[str]:
        """The names of the intercept and of the columns."""
        return [self.label("Intercept"), *self.columns]

    @cached_property
    def standardised_owner(self) -> Ints:
        """The term of each standardised column."""
        forced = self.owner[self.forced[self.owner]]
        depth = [len(self.formula.parents[term]) for term in forced]
        return np.append(
            forced[np.argsort(depth, kind="stable")], self.owner[~self.forced[self.owner]]
        )

    @cached_property
    def lengths(self) -> Floats:
        """The length of each centred, weighted column."""
        return np.sqrt(self.weight @ (self.x - self.basis.centre) ** 2)[self.basis.kept]

    def too_close(self, terms: Ints) -> ValueError:
        """Return the error for terms that are too nearly collinear to compute with."""
        names = [self.terms[term] for term in np.unique(terms)]
        if len(names) == 1:
            return ValueError(
                f"{names[0]} varies too little beside its size to be fitted precisely. Subtract a "
                "typical value first, as center() and poly() do"
            )
        return ValueError(
            f"{listing(names)} are so nearly collinear that rounding error would decide between "
            "them. If they differ only by rounding, drop one. If the difference matters, put it "
            "in the place of one of them, as I(b - a), or use poly() or center() for powers"
        )

    def _explain_aliases(self, term: int, lost: Ints) -> None:
        """Refuse a term that is no predictor at all, and note one that has lost columns."""
        name = self.terms[term]
        simple = not self.formula.parents[term] and self.formula.widths[term] == 1
        if simple and np.ptp(self.x[:, lost]) <= 1e-12 * abs(self.x[0, lost[0]]):
            raise ValueError(f"the predictor {name!r} is constant")
        if simple and self.forced[term]:
            raise ValueError(f"the terms in `always` are exactly collinear: drop {name}")
        if cells := self.formula.empty_cells(term, self.data):
            cause = f"No row has {listing([f'({cell})' for cell in cells], 'or')}"
        else:
            names = listing([self.formula.columns[column] for column in lost])
            cause = (
                f"The columns that every model holds with {name} are exactly collinear with {names}"
            )
        if self.widths[term]:
            self.notes.append(f"{cause}, so {name} is fitted with {self.widths[term]} column(s).")
        else:
            self.notes.append(f"{cause}, so {name} cannot be estimated and is in no model.")

    def standardise(self, x: Floats) -> Floats:
        """Return rows as standardised columns: the intercept, then the forced, then the free."""
        columns = (x - self.basis.centre) @ self.basis.transform
        return np.column_stack([np.full(len(x), self.n**-0.5), columns])

    def new_rows(self, new: pd.DataFrame, weights: Weights, with_response: bool) -> NewRows:
        """Prepare rows for prediction. After ``missing="drop"``, incomplete ones are skipped."""
        new = as_frame(new, "new")
        if weights is None:
            weights = self.weight_name if self.weight_name in new else self.mean_weight
        weight = weight_column(weights, new)
        names = self.formula.predictor_variables + with_response * self.formula.response_variables
        complete = np.ones(len(new), bool)
        for column in [*(new[name] for name in names if name in new), weight]:
            gap = is_missing(column)
            if gap.any() and self.missing == "raise":
                raise ValueError(incomplete(column, gap))
            complete &= ~gap
        new = new[complete]
        x = self.formula.predictors(new)
        self._check_estimable(x, new.index)
        relative = check_weights(weight[complete]) / self.mean_weight
        return NewRows(complete, new, x, self.standardise(x), self.formula.offset(new), relative)

    def _check_estimable(self, x: Floats, index: pd.Index) -> None:
        """Refuse a row whose prediction rests on a column that the data could not estimate."""
        aliases = self.basis.aliases
        size = (abs(x) + abs(self.basis.centre)) @ abs(aliases)
        broken = np.argwhere(abs((x - self.basis.centre) @ aliases) > 1e-6 * size + 1e-9)
        if len(broken):
            row, alias = broken[0]
            column = self.formula.columns[np.flatnonzero(~self.basis.kept)[alias]]
            raise ValueError(
                f"{row_name(index, row)} is a combination that the fitted data did not have, so "
                f"it cannot be predicted: {column} could not be estimated"
            )
