"""The all-subsets kernel: every regression on a set of columns, in constant time each.

Least squares sees the data only through the cross-products of ``[X y]``. Going *down*, the
first remaining column is either dropped or regressed out of the others, and when only ``y`` is
left its entry is that model's residual sum of squares. Going back *up*, each column's
coefficient is linear in the later ones, so a weighted sum of coefficients over all models needs
no single model's coefficients. Matrices are stacked as ``(m, m, batch)``, so that every
operation runs along the long last axis.
"""

from typing import NamedTuple

import numpy as np

from bmacollin._common import Bools, Floats


class Step(NamedTuple):
    """What regressing out one column leaves behind for the way up."""

    pivot: Floats  # (batch,): the column's own residual sum of squares
    slope: Floats  # (m - 1, batch): the slope of each later column on it


def eliminate(cross: Floats, out: Floats | None = None) -> tuple[Floats, Step]:
    """Regress the first column out of the others: ``A[1:, 1:] - A[1:, 0] A[0, 1:] / A[0, 0]``."""
    slope = cross[0, 1:] / cross[0, 0]
    rest = np.multiply(slope[:, None], cross[0, 1:], out=out)
    np.subtract(cross[1:, 1:], rest, out=rest)
    return rest, Step(cross[0, 0], slope)


def substitute(later: Floats, step: Step) -> Floats:
    """Return a column's coefficient, ``-slope . later``, where the response has coefficient -1."""
    return -np.einsum("i...b,ib->...b", later, step.slope)


class AllSubsets:
    """All ``2**p`` regressions, for each of a batch of cross-product matrices.

    Parameters
    ----------
    cross : array of shape (p + 1, p + 1, batch)
        Positive definite in its first p rows and columns. The response comes last.

    Attributes
    ----------
    rss : array of shape (2**p, batch)
        Residual sums of squares. Model ``i`` holds column ``j`` when bit ``j`` of ``i`` is set.

    References
    ----------
    Furnival (1971). All possible regressions with less computation. Technometrics 13, 403-408.

    Examples
    --------
    >>> from bmacollin.kernel import AllSubsets
    >>> rows = np.array([[1.0, 0, 1], [0, 1, 2], [0, 0, 3]])  # x1, x2 and y
    >>> AllSubsets((rows.T @ rows)[:, :, None]).rss.ravel()
    array([14., 13., 10.,  9.])
    """

    def __init__(self, cross: Floats) -> None:
        self.batch = cross.shape[-1]
        self.steps: list[Step] = []
        for m in range(len(cross) - 1, 0, -1):
            halves = np.empty((m, m, 2, cross.shape[-1]))  # without the column, then with it
            halves[:, :, 0] = cross[1:, 1:]
            _, step = eliminate(cross, out=halves[:, :, 1])
            self.steps.append(step)
            cross = halves.reshape(m, m, -1)
        self.rss = cross.reshape(-1, self.batch)

    def log_det(self) -> Floats:
        """Return ``log det(X'X)`` for each model: the sum of the logs of its pivots."""
        total = np.zeros(self.batch)
        for step in self.steps:
            total = np.concatenate([total, total + np.log(step.pivot)])
        return total.reshape(self.rss.shape)

    def average_coef(self, weight: Floats) -> Floats:
        """Return the sum over models of weight times least-squares coefficients, (p, batch)."""
        total = -weight.reshape(1, -1)  # the response has coefficient -1 in every model
        for step in reversed(self.steps):
            excluded, included = np.split(total, 2, axis=-1)
            total = np.empty((len(included) + 1, len(step.pivot)))
            total[0] = substitute(included, step)
            np.add(excluded, included, out=total[1:])
        return total[:-1]


def membership(p: int) -> Bools:
    """Return which columns each model of `AllSubsets` holds, as a (2**p, p) array of booleans."""
    models = np.arange(2**p)[:, None]
    bits = 2 ** np.arange(p)
    return (models & bits) != 0
