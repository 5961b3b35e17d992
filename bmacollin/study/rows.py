"""What the Wishart shortcut cannot draw: errors that are not normal, and whole rows."""

from collections.abc import Callable
from typing import TYPE_CHECKING, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from bmacollin._common import Floats
from bmacollin.study.scenarios import MAX_SIGNAL, Scenarios

if TYPE_CHECKING:
    from scipy.stats.distributions import rv_frozen

Errors: TypeAlias = "rv_frozen | None"
Function = Callable[[Floats, Floats], ArrayLike]

ERRORS_AT_ONCE = 2**18  # this bounds the memory
MAX_ENTRIES = 2**24  # of one data set


class Rows:
    """Draws that cost more as n grows. See `simulate` for the parameters."""

    def __init__(
        self, scenarios: Scenarios, intercept: bool, fixed: bool, errors: Errors, seed: int
    ) -> None:
        self.n = scenarios.n
        self.p = scenarios.p
        if self.n * (self.p + 1) > MAX_ENTRIES:
            raise ValueError(
                f"n = {self.n:,} is too large: with errors= or a function as the method, "
                f"a data set holds at most {MAX_ENTRIES:,} numbers"
            )
        if errors is not None:
            _check_errors(errors)
        self.errors = errors
        self.sigma = scenarios.sigma
        self.intercept = intercept
        self.least_spread = abs(scenarios.beta).max() / self.sigma / MAX_SIGNAL
        self.basis = None  # orthonormal columns Q, for the fixed design sqrt(n) Q L'
        if fixed:
            normal = np.random.default_rng(seed).standard_normal((self.p, self.n))
            self.basis = np.linalg.qr(self._centred(normal).T).Q

    def _centred(self, values: Floats) -> Floats:
        return values - values.mean(axis=-1, keepdims=True) if self.intercept else values

    def draw_errors(self, rng: np.random.Generator, count: int) -> Floats:
        """Return the errors of some data sets, in units of sigma, shaped (count, n)."""
        if self.errors is None:
            return self._centred(rng.standard_normal((count, self.n)))
        drawn = np.asarray(self.errors.rvs(size=(count, self.n), random_state=rng), float)
        if not abs(drawn).max() < 1e100:
            raise ValueError("errors gave a value that is infinite, or too large to square")
        return self._centred(drawn)

    def replace_errors(self, rng: np.random.Generator, t: Floats) -> None:
        """Change the last row of Bartlett's T, which stands for normal errors, to these errors.

        That row holds the errors' projections on the predictors, then the length of the rest.
        A random normal X favours no direction, so then only the row's length need change.
        """
        last_row = t[-1].reshape(self.p + 1, -1)
        step = max(1, ERRORS_AT_ONCE // self.n)
        for first in range(0, last_row.shape[1], step):
            part = last_row[:, first : first + step]
            errors = self.draw_errors(rng, part.shape[1])
            if self.basis is None:
                part *= np.linalg.norm(errors, axis=1) / np.linalg.norm(part, axis=0)
            else:
                projections = np.einsum("bn,nj->jb", errors, self.basis)
                part[:-1] = projections
                rest = errors - np.einsum("jb,nj->bn", projections, self.basis)
                part[-1] = np.linalg.norm(rest, axis=1)
            if np.linalg.norm(part, axis=0).min() <= self.least_spread * np.sqrt(self.n) / 100:
                raise ValueError(
                    "errors gave a data set with next to no noise, which a model would fit "
                    "exactly. Use a distribution with more spread."
                )

    def apply(
        self, method: Function, rng: np.random.Generator, beta: Floats, corr: Floats, count: int
    ) -> Floats:
        """Return a function's coefficients on data sets from one case, shaped (p, count)."""
        root = np.linalg.cholesky(corr)
        coef = np.empty((self.p, count))
        for i in range(count):
            if self.basis is None:
                X = self._centred(rng.standard_normal((self.p, self.n))).T @ root.T
            else:
                X = np.sqrt(self.n) * self.basis @ root.T
            y = X @ beta + self.sigma * self.draw_errors(rng, 1)[0]
            coef[:, i] = _checked_coef(method(X, y), self.p)
        return coef


def _check_errors(errors: "rv_frozen") -> None:
    from scipy.stats.distributions import rv_frozen  # slow to import, so only when it is needed

    if not isinstance(errors, rv_frozen):
        raise ValueError(
            "errors must be a frozen scipy.stats distribution of one variable, such as "
            f"scipy.stats.t(3) or scipy.stats.laplace(), not {errors!r}"
        )
    lowest, _ = errors.support()
    if np.ndim(lowest) or np.isnan(lowest):
        raise ValueError(
            f"errors must have one valid value for each of {errors.dist.name}'s parameters"
        )


def _checked_coef(returned: ArrayLike, p: int) -> Floats:
    wanted = f"method must return {p} finite coefficients, with 0 for a predictor left out"
    try:
        coef = np.asarray(returned)
    except ValueError:
        raise ValueError(f"{wanted}, but it returned parts of unequal length") from None
    if coef.dtype.kind not in "fiu":
        raise ValueError(f"{wanted}, but it returned {returned!r:.80}")
    if np.atleast_1d(coef).shape != (p,):
        hint = ". Leave the intercept out." if coef.shape == (p + 1,) else ""
        raise ValueError(f"{wanted}, but it returned shape {coef.shape}{hint}")
    if not np.isfinite(coef).all():
        raise ValueError(f"{wanted}, but it returned {coef}")
    return coef
