"""A table of a mixture prior's evidence, with a checked error."""

from collections.abc import Callable
from threading import Lock

import numpy as np
from scipy.interpolate import make_interp_spline

from bmacollin._common import Array
from bmacollin.priors.coefficients import Evidence

TOLERANCE = 2e-8  # absolute for the log Bayes factor, and relative for the moments of t
_BUILDING = Lock()  # so that threads do not each build the same table


class EvidenceTable:
    """Piecewise cubics in ``u = log(1 + n R² / (1 - R²))``, one set for each model size.

    In u the integrals are smooth at every n. `integrate` is `MixtureOfG.integrate`.
    """

    def __init__(self, integrate: Callable[..., Array], n: int, df: int) -> None:
        self.integrate, self.n, self.df = integrate, n, df
        self.tables: dict[tuple[int, int], Array] = {}

    def __call__(self, rss: Array, k: Array) -> Evidence:
        """Return the evidence for models with these fits and sizes."""
        log_rss = np.log(rss)
        u = np.log(np.maximum(self.n / rss - (self.n - 1), 1))
        # Which table serves depends on this call alone, so results do not depend on earlier calls.
        sizes = min(max(32, 1 << int(k.max() - 1).bit_length()), self.df - 1)
        reach = max(8, 1 << int(u.max()).bit_length())
        with _BUILDING:
            if (sizes, reach) not in self.tables:
                self.tables[sizes, reach] = self._build(sizes, reach)
        log_integral, t, t2 = _look_up(self.tables[sizes, reach], u / reach, k)
        return Evidence(log_integral - self.df / 2 * log_rss, t, t2)

    def _build(self, sizes: int, reach: int) -> Array:
        """Refine until the table matches a finer quadrature, halfway between its own nodes."""

        def exact(u: Array, fineness: int) -> Array:
            return self.integrate(np.expm1(u) / self.n, sizes, self.n, self.df, fineness)

        for doubling in range(5):
            nodes = np.linspace(0, reach, (8 * reach << doubling) + 1)
            spline = make_interp_spline(nodes, exact(nodes, doubling + 1), k=7)
            cells = 4 * (len(nodes) - 1)
            width, centres = reach / cells, (np.arange(cells) + 0.5) * reach / cells
            table = np.zeros((3, 4, sizes + 1, cells))  # the null model keeps its zeros
            for order, factorial in enumerate([1, 1, 2, 6]):
                table[:, order, 1:] = spline(centres, order).T * (width**order / factorial)

            between = (nodes[1:] + nodes[:-1]) / 2
            truth = exact(between, doubling + 2).T
            error = abs(np.array(_look_up(table, between / reach, np.c_[1 : sizes + 1])) - truth)
            # Laplace's t can cross zero, where a relative error means nothing.
            scale = np.where(truth[1].min(axis=1, keepdims=True) < -1e-9, 1, truth[1])
            allowed = TOLERANCE * scale + 1e-12 + 1e-14 * abs(truth[0])  # the rest is rounding
            if np.all(error[0] < TOLERANCE) and np.all(error[1:] < allowed):
                return table
        raise ValueError("the prior on g is too narrow or too rough to integrate accurately")


def _look_up(table: Array, share: Array, k: Array) -> list[Array]:
    """Evaluate the three functions, `share` of the way along the table."""
    cells = table.shape[-1]
    x = share * cells
    cell = x.astype(np.intp)
    x -= cell + 0.5
    index = cell + k * cells
    values = []
    for coefficients in table.reshape(3, 4, -1):
        value = coefficients[3].take(index, mode="clip")
        for order in (2, 1, 0):
            value *= x
            value += coefficients[order].take(index, mode="clip")
        values.append(value)
    return values
