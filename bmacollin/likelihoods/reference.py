"""One good fit of a generalised linear model, about which all the others are approximated.

Near it, the deviance is that of a weighted least-squares problem. That gives each model its
starting point, and gives the sampler its guide.
"""

from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack

from bmacollin._common import Floats, Ints
from bmacollin.likelihoods.newton import Newton

ROWS_PER_COLUMN = 8  # with fewer informative rows, the full model is a poor reference
MOST_ADDED = 40


class Reference(NamedTuple):
    """The null model, and the quadratic approximation.

    Attributes
    ----------
    null : array
        Finite coefficients for the null model, followed by zeros. They have `safe_deviance`.
    columns : array
        Those of the reference fit: all that are independent, if there are rows enough.
    system : array of shape (columns, columns + 1)
        The weighted cross-products of all the columns, and with the working response.
    cross : array
        The same for the free columns, scaled to length 1, after regressing out the others.
    dispersion : float
        Pearson's statistic for the reference fit, over its `df`.
    """

    null: Floats
    null_deviance: float
    safe_deviance: float
    columns: Ints
    system: Floats
    cross: Floats
    dispersion: float
    df: int


class _Expansion(NamedTuple):
    cross: Floats  # of all the columns and the working response
    dispersion: float


def finite_fit(newton: Newton, columns: Ints, safe: Floats) -> tuple[Floats, float]:
    """Return one model's estimate, stabilised if need be, and its least deviance."""
    start = safe[: len(columns), None]
    solution = newton.solve(columns[:, None], start, start)
    stable = newton.stabilised(columns[:, None], start) if solution.separated[0] else solution
    return stable.estimate[:, 0], float(solution.deviance[0])


def _expand(newton: Newton, columns: Ints, estimate: Floats) -> _Expansion:
    linear = estimate @ newton.z[columns]
    with np.errstate(over="ignore"):
        _, mean, variance = newton.family.curve(linear + newton.offset)
    root = np.sqrt(np.maximum(variance, 1e-100))
    residual = (newton.y - mean) / root
    weighted = np.vstack([newton.z * root, linear * root + residual])
    return _Expansion(
        weighted @ weighted.T, float(residual @ residual) / max(len(root) - len(columns), 1)
    )


def _given(cross: Floats, columns: Ints) -> Floats:
    """Return cross-products after regressing out some of the columns."""
    return cross - cross[columns].T @ np.linalg.solve(
        cross[np.ix_(columns, columns)], cross[columns]
    )


def find_reference(newton: Newton, fixed: int) -> Reference:
    """Fit the null model and the reference. The first `fixed` columns are in every model."""
    count, n = newton.z.shape
    family = newton.family
    null = np.zeros(count)
    typical = np.log(np.mean(np.exp(newton.offset - newton.offset.max()))) + newton.offset.max()
    null[0] = (family.link(newton.y.mean()) - typical) * np.sqrt(n)
    columns = np.arange(fixed)
    null[:fixed], null_deviance = finite_fit(newton, columns, null)
    safe_deviance = newton.local(columns[:, None], null[:fixed, None], None).deviance[0]

    if family.trials:
        informative = 2 * min(newton.y.sum(), n - newton.y.sum()) - fixed
        roomy = (count - fixed) * ROWS_PER_COLUMN <= informative or count <= min(12, n / 2)
    else:  # an honest dispersion needs every real effect
        roomy = count <= min(0.8 * n, n - 2)
    if roomy and count > fixed:
        _, order, rank, _ = lapack.dpstrf(newton.gram[fixed:, fixed:], tol=1e-10)
        columns = np.append(columns, np.sort(order[:rank]) - 1 + fixed)
        expansion = _expand(newton, columns, finite_fit(newton, columns, null)[0])
    else:  # forward selection, by the score statistic
        expansion = _expand(newton, columns, null[:fixed])
        for _ in range(min(MOST_ADDED, (n - fixed) // 3, count - fixed)):
            rest = _given(expansion.cross, columns)
            left = np.diagonal(rest)[:-1]
            usable = left > 1e-8 * np.diagonal(expansion.cross)[:-1]
            score = rest[-1, :-1] ** 2 * usable / np.maximum(left, 1e-300)
            if score.max() < max(expansion.dispersion, 1) * (2 * np.log(count) + 2):
                break
            columns = np.sort(np.append(columns, score.argmax()))
            expansion = _expand(newton, columns, finite_fit(newton, columns, null)[0])

    free = _given(expansion.cross, np.arange(fixed))[fixed:, fixed:]
    length = np.append(np.sqrt(np.diagonal(free)[:-1]), 1)
    return Reference(
        null=null,
        null_deviance=null_deviance,
        safe_deviance=safe_deviance,
        columns=columns,
        system=expansion.cross[:-1],
        cross=free / np.outer(length, length),
        dispersion=expansion.dispersion,
        df=max(n - len(columns), 1),
    )


def separating_columns(newton: Newton, reference: Reference, group: Ints) -> list[int]:
    """Return the columns of terms that separate the rows, alone or else only together.

    `group` gives each column's term, and -1 for the intercept.
    """

    def separated(columns: Ints) -> np.ndarray:
        start = np.zeros(columns.shape)
        start[0] = reference.null[0]
        return newton.solve(columns, start, start).separated

    found = []
    spans = [np.flatnonzero(group == term) for term in np.unique(group[1:])]
    for width in {len(span) for span in spans}:
        alone = np.array([[0, *span] for span in spans if len(span) == width]).T
        found += alone[1:, separated(alone)].ravel().tolist()
    columns = reference.columns[~np.isin(reference.columns, found)]
    if separated(columns[:, None])[0]:
        for term in np.unique(group[columns[1:]])[::-1]:  # leave out whatever is not needed
            fewer = columns[group[columns] != term]
            columns = fewer if separated(fewer[:, None])[0] else columns
        found += columns[1:].tolist()
    return found
