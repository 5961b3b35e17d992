"""How far each row pulls the fit, and which rows look like gross errors.

Rows are judged in one generous model: the full one, or the plausible terms if rows are few. A bad
row can hide a real term from the best models, but not from that one.
"""

from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.linalg import lapack, solve_triangular
from scipy.special import stdtr, stdtrit, xlogy

from bmacollin._common import Bools, Floats, Ints
from bmacollin.design.design import Design
from bmacollin.likelihoods.glm import Generalised
from bmacollin.likelihoods.reference import finite_fit
from bmacollin.search.posterior import Posterior

FALSE_ALARM = 0.015  # the chance that clean data has a residual as large as one that is named
MOST_ROWS = 5
BIG_COOK = 1.0


def generous_columns(design: Design, posterior: Posterior) -> Ints:
    """Return the standardised columns of the model in which rows are judged."""
    space = posterior.space
    chosen = np.ones(space.terms, bool)
    room = space.max_columns + 1
    if len(space.owner) > 0.6 * room:
        merit = posterior.inclusion + posterior.best.models[:1].dense()[0]
        order = np.argsort(-merit, kind="stable")
        chosen[order] = (merit[order] > 0.25) & (space.widths[order].cumsum() <= 0.6 * room)
    fixed = 1 + design.fixed_columns
    return np.append(np.arange(fixed), fixed + np.flatnonzero(chosen[space.owner]))


def independent(z: Floats) -> tuple[Ints, Floats]:
    """Return a largest independent set of columns, and the inverse of their Cholesky factor."""
    gram = z.T @ z
    root, order, rank, _ = lapack.dpstrf(gram, tol=1e-13 * gram.diagonal().max())
    return order[:rank] - 1, solve_triangular(root[:rank, :rank], np.eye(rank))


class Suspects(NamedTuple):
    """Positions of rows."""

    gross: list[int]  # far out of line in the response or in a predictor
    heavy: list[int]  # not that, but with a Cook's distance above `BIG_COOK`


class Influence:
    """The generous model as weighted least squares.

    Attributes
    ----------
    basis : array of shape (rows, rank)
        Orthonormal columns that span the weighted model.
    residual, pearson : arrays
        The signed roots of each row's deviance, and Pearson's residuals. For the normal family
        both are the weighted residuals.
    """

    def __init__(self, design: Design, posterior: Posterior) -> None:
        self.design = design
        likelihood = posterior.likelihood
        columns = generous_columns(design, posterior)
        z = design.standardise(design.x)[:, columns]
        self.known_variance = likelihood.family in ("binomial", "poisson")
        self.is_binary = likelihood.family == "binomial"
        if isinstance(likelihood, Generalised):
            kept = np.union1d(independent(z)[0], np.arange(likelihood.fixed))
            z = z[:, kept]
            estimate, _ = finite_fit(likelihood.newton, columns[kept], likelihood.reference.null)
            eta = z @ estimate + design.offset
            cumulant, mean, weight = likelihood.distribution.curve(eta)
            weight = np.maximum(weight, 1e-100)
            deviance = 2 * (
                xlogy(design.y, design.y)
                - design.y * (not self.is_binary)
                - design.y * eta
                + cumulant
            )
            self.residual = np.sign(design.y - mean) * np.sqrt(np.maximum(deviance, 0))
            self.pearson = (design.y - mean) / np.sqrt(weight)
        else:
            weight = design.weight
        z *= np.sqrt(weight)[:, None]
        kept, inverse_root = independent(z)
        self.basis = z[:, kept] @ inverse_root
        if not isinstance(likelihood, Generalised):
            y = design.y - design.offset
            y = (y - y.mean()) * np.sqrt(weight)
            for _ in range(2):  # the second pass removes the rounding error of the first
                y = y - self.basis @ (self.basis.T @ y)
            self.residual = self.pearson = y
        self.leverage = np.minimum(np.einsum("nk,nk->n", self.basis, self.basis), 1)
        self.df = design.n - len(kept)

    @cached_property
    def table(self) -> pd.DataFrame:
        """`Fit.influence`."""
        spare = np.where(self.leverage < 1 - 1e-9, 1 - self.leverage, np.nan)
        variance = 1 if self.known_variance else self.pearson @ self.pearson / self.df
        cook = self.pearson**2 * self.leverage / (spare**2 * variance * self.basis.shape[1])
        gain = self.residual**2 + self.pearson**2 * self.leverage / spare  # from fitting it alone
        if not self.known_variance:
            variance = np.maximum(self.residual @ self.residual - gain, 1e-300) / max(
                self.df - 1, 1
            )
        residual = np.sign(self.residual) * np.sqrt(gain / variance)
        columns = {"leverage": self.leverage, "residual": residual, "cook": cook}
        return pd.DataFrame(columns, self.design.data.index)

    @cached_property
    def suspects(self) -> Suspects:
        """The rows that deserve a second look."""
        most = int(np.clip(self.design.n // 8, 1, MOST_ROWS))
        gross = list(dict.fromkeys([*self._large_residuals(most), *self._far_values()]))[:most]
        cook = np.nan_to_num(self.table["cook"].to_numpy())
        heavy = [int(cook.argmax())] if cook.max() > BIG_COOK and not gross else []
        return Suspects(gross, heavy)

    def _far_values(self) -> list[int]:
        # A row that is singled out by its predictors needs no allowance for testing many rows.
        size = np.nan_to_num(abs(self.table["residual"].to_numpy()))
        return far_values(self.design, size > -stdtrit(max(self.df - 1, 1), FALSE_ALARM / 2))

    def _large_residuals(self, most: int) -> list[int]:
        """Remove the worst row again and again, so that two bad rows cannot hide each other.

        All are named up to the last that is significant (Rosner 1983).
        """
        residual = self.residual.copy()
        spare = 1 - self.leverage
        updates: list[Floats] = []
        removed: list[int] = []
        significant = 0
        for df in range(self.df - 1, max(self.df - 1 - most, 1), -1):
            gain = residual**2 * (spare > 1e-9) / np.maximum(spare, 1e-9)
            row = int(gain.argmax())
            if not gain[row]:
                break
            variance = max(residual @ residual - gain[row], 1e-300) / df
            if self.known_variance:  # counts that vary too much are no single row's fault
                variance = 1 if self.is_binary else max(variance, 1)
            removed.append(row)
            # A later test must be stricter, as removing the largest rows shrinks the variance.
            level = FALSE_ALARM / 10 ** (len(removed) - 1)
            if 2 * stdtr(df, -np.sqrt(gain[row] / variance)) * len(residual) < level:
                significant = len(removed)
            # Removing a row is adding a column that marks it.
            mark = -self.basis @ self.basis[row] - sum(
                earlier * earlier[row] for earlier in updates
            )
            mark[row] += 1
            mark /= np.sqrt(spare[row])
            updates.append(mark)
            residual = residual - mark * (mark @ residual)
            spare = spare - mark**2
        return removed[:significant]


def far_values(design: Design, off_the_line: Bools) -> list[int]:
    """Return the rows that lie far beyond all the others in some numeric predictor.

    A skewed column has far values by nature, so it takes much more to name one of those, unless
    its response is `off_the_line` too.
    """
    formula = design.formula
    first = formula.widths.cumsum() - formula.widths
    plain = (formula.widths == 1) & [not parents for parents in formula.parents]
    rows = []
    for column in first[plain] if design.n >= 10 else []:
        values = design.x[:, column]
        row = int(abs(values - values.mean()).argmax())
        # Counting the row itself, a value d sds beyond the rest is about d / sqrt(1 + d² / n) out.
        if abs(values[row] - values.mean()) < 5 / np.sqrt(1 + 25 / design.n) * values.std():
            continue
        rest = np.delete(values, row)
        if len(np.unique(rest[:1000])) < 5:
            continue
        z = (rest - rest.mean()) / rest.std()
        far = (values[row] - rest.mean()) / rest.std()
        is_tidy = np.sign(far) * np.mean(z**3) < 0.6 and np.mean(z**4) < 4.5
        limit = 7.5 + 40 / design.n if is_tidy else 10 * np.ptp(z)
        if abs(far) > (6 if off_the_line[row] else limit):
            rows.append(row)
    return rows
