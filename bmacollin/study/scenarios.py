"""True models to study, and the thesis's grid of them."""

from math import prod

import numpy as np
from numpy.typing import ArrayLike

from bmacollin._common import Bools, Floats, Ints, check_between, check_whole

MAX_PREDICTORS = 20
MAX_CELLS = 2**26  # cases times models: one result array of this size takes 512 MiB
MAX_SIGNAL = 1e5  # beyond this many residual sds, rounding in the cross-products swamps the noise
LEAST_EIGENVALUE = 1e-10

BETAS = (-1, -0.8, -0.6, -0.4, -0.2, 0.2, 0.4, 0.6, 0.8, 1)
CORRELATIONS = (-0.9, -0.7, -0.5, -0.3, -0.1, 0, 0.1, 0.3, 0.5, 0.7, 0.9)


class Scenarios:
    """Cases of the true model ``y = X beta + e``, with ``x ~ N(0, corr)``, ``e ~ N(0, sigma²)``.

    Parameters
    ----------
    beta : array of shape (cases, p) or (p,)
        True coefficients. The true model holds the predictors whose coefficient is not zero.
    corr : array of shape (cases, p, p) or (p, p)
        Positive definite correlation matrices. A single `beta` or `corr` serves every case.
    n : int
        Rows in a data set, at least p + 2.
    sigma : float
        Standard deviation of the errors.

    Notes
    -----
    Index it like an array to keep some of the cases: ``scenarios[scenarios.determinant < 0.1]``.

    Examples
    --------
    >>> bc.study.Scenarios([[1, 0], [1, 1]], [[1, 0.9], [0.9, 1]], n=50)
    Scenarios(2 cases, p=2, n=50, sigma=1)
    """

    def __init__(self, beta: ArrayLike, corr: ArrayLike, n: int = 100, sigma: float = 1.0) -> None:
        beta = np.array(beta, float, ndmin=2)
        corr = np.array(corr, float, ndmin=3)
        cases = max(len(beta), len(corr))
        p = beta.shape[-1]
        counts_agree = len(beta) in (1, cases) and len(corr) in (1, cases)
        if beta.ndim > 2 or corr.shape[1:] != (p, p) or not counts_agree:
            raise ValueError(
                "beta must have shape (cases, p) and corr (cases, p, p), "
                f"not {beta.shape} and {corr.shape}"
            )
        if not beta.size or not corr.size:
            raise ValueError("there must be at least one case and one predictor")
        _check_size(cases, p)
        check_whole("n", n, p + 2)
        check_between("sigma", sigma, 0)
        _refuse(~np.isfinite(beta), "beta holds a missing or infinite value")
        _refuse(abs(beta) > MAX_SIGNAL * sigma, f"beta is over {MAX_SIGNAL:g} times sigma")
        _refuse(~np.isfinite(corr), "corr holds a missing or infinite value")
        _refuse(abs(corr - corr.mT) > 1e-10, "corr is not symmetric")
        _refuse(abs(np.diagonal(corr, 0, 1, 2) - 1) > 1e-10, "the diagonal of corr is not 1")
        _refuse(np.linalg.eigvalsh(corr) < LEAST_EIGENVALUE, "corr is not positive definite")
        self.beta = np.broadcast_to(beta, (cases, p))
        self.corr = np.broadcast_to(corr, (cases, p, p))
        self.n = int(n)
        self.p = p
        self.sigma = float(sigma)

    def __len__(self) -> int:
        return len(self.beta)

    def __getitem__(self, cases: int | slice | list[int] | Ints | Bools) -> "Scenarios":
        return Scenarios(self.beta[cases], self.corr[cases], self.n, self.sigma)

    def __repr__(self) -> str:
        return f"Scenarios({len(self):,} cases, p={self.p}, n={self.n}, sigma={self.sigma:g})"

    @property
    def determinant(self) -> Floats:
        """The determinant of each correlation matrix: 1 if orthogonal, 0 if singular."""
        return np.linalg.det(self.corr)


def _check_size(cases: int, p: int) -> None:
    if p > MAX_PREDICTORS or cases * 2**p > MAX_CELLS:
        raise ValueError(
            f"{cases:,} cases of 2**{p} models are too many. A study takes at most "
            f"{MAX_PREDICTORS} predictors and {MAX_CELLS:,} cases times models: split it up."
        )


def _refuse(bad: Bools, problem: str) -> None:
    if bad.any():
        raise ValueError(f"case {np.argwhere(bad)[0, 0]}: {problem}")


def r23_bounds(r12: ArrayLike, r13: ArrayLike) -> tuple[Floats, Floats]:
    """Return the ends of the range of r23: ``r12 r13 ± sqrt((1 - r12²)(1 - r13²))``.

    Parameters
    ----------
    r12, r13 : array_like
        The other two correlations. At either end the matrix is singular.

    Examples
    --------
    >>> np.round(bc.study.r23_bounds(0.9, 0.9), 2)
    array([0.62, 1.  ])
    """
    centre = np.multiply(r12, r13)
    half_width = np.sqrt((1 - np.square(r12)) * (1 - np.square(r13)))
    return centre - half_width, centre + half_width


def correlation(r12: ArrayLike, r13: ArrayLike, r23: ArrayLike) -> Floats:
    """Return correlation matrices for three predictors.

    Parameters
    ----------
    r12, r13, r23 : array_like
        They are broadcast together, and the result has that shape followed by (3, 3).

    Examples
    --------
    >>> bc.study.correlation(0.1, 0.2, 0.3).tolist()
    [[1.0, 0.1, 0.2], [0.1, 1.0, 0.3], [0.2, 0.3, 1.0]]
    """
    one, r12, r13, r23 = np.broadcast_arrays(1.0, r12, r13, r23)
    entries = [one, r12, r13, r12, one, r23, r13, r23, one]
    return np.stack(entries, axis=-1).reshape(*one.shape, 3, 3)


def grid(
    betas: ArrayLike,
    correlations: ArrayLike,
    positions: ArrayLike,
    n: int = 100,
    sigma: float = 1.0,
) -> Scenarios:
    """Return every combination of beta1, beta2, r12, r13 and r23, with beta3 = 0.

    Parameters
    ----------
    betas : array_like
        Values for each of beta1 and beta2.
    correlations : array_like
        Values for each of r12 and r13.
    positions : array_like
        Where r23 lies in its range: ``r23 = low + position * (high - low)``.
    n, sigma
        As in `Scenarios`.

    Examples
    --------
    >>> bc.study.grid(betas=[0.5, 1], correlations=[0, 0.9], positions=[0.5])
    Scenarios(16 cases, p=3, n=100, sigma=1)
    """
    betas = _checked_values("betas", betas, -np.inf, np.inf)
    correlations = _checked_values("correlations", correlations, -1, 1)
    positions = _checked_values("positions", positions, 0, 1)
    axes = [betas, betas, correlations, correlations, positions]
    _check_size(prod(map(len, axes)), 3)
    beta1, beta2, r12, r13, position = (a.ravel() for a in np.meshgrid(*axes, indexing="ij"))
    lowest, highest = r23_bounds(r12, r13)
    corr = correlation(r12, r13, lowest + position * (highest - lowest))
    return Scenarios(np.column_stack([beta1, beta2, np.zeros(len(corr))]), corr, n, sigma)


def _checked_values(name: str, values: ArrayLike, low: float, high: float) -> Floats:
    for value in np.ravel(values).tolist():
        check_between(f"each of {name}", value, low, high)
    return np.ravel(values)


def thesis_grid(
    n: int = 100,
    sigma: float = 1.0,
    betas: ArrayLike = BETAS,
    correlations: ArrayLike = CORRELATIONS,
    r23_points: int = 8,
) -> Scenarios:
    """Return the grid of the thesis's section 3.5: by default, its 96,800 cases.

    Parameters
    ----------
    n, sigma, betas, correlations
        As in `grid`.
    r23_points : int
        r23 takes the midpoints of this many equal parts of its range.

    Examples
    --------
    >>> bc.study.thesis_grid()
    Scenarios(96,800 cases, p=3, n=100, sigma=1)
    """
    check_whole("r23_points", r23_points, 1)
    return grid(betas, correlations, (np.arange(r23_points) + 0.5) / r23_points, n, sigma)
