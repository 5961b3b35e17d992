"""A table of a mixture prior's evidence, with a checked error.

For each model size it holds piecewise cubics in ``u = log(1 + n R² / (1 - R²))``, in which the
integrals are smooth at every n. Sizes are tabulated in bands, when they are first asked for.
"""

from collections.abc import Callable
from math import factorial
from threading import Lock
from typing import NamedTuple

import numpy as np
from scipy.interpolate import make_interp_spline

from bmacollin._common import Floats, Ints
from bmacollin.priors.coefficients import Evidence

TOLERANCE = 2e-8  # absolute for the log Bayes factor, and relative for the moments of t
FIRST_BAND = 32  # sizes; most fits need no other
BAND = 8
MAX_BYTES = 2**27  # a table beyond this drops the bands that the present call does not need
_BUILDING = Lock()  # so that threads do not each build the same band


class Integrals(NamedTuple):
    """What integrating over g gives for each model."""

    log_integral: Floats
    t: Floats
    t2: Floats


Integrate = Callable[[Floats, range, int, int, int], Integrals]  # `MixtureOfG.integrate`


class EvidenceTable:
    """A mixture prior's evidence for one sample size, as a function of ``(rss, k)``."""

    def __init__(self, integrate: Integrate, n: int, df: int) -> None:
        self.integrate = integrate
        self.n = n
        self.df = df
        self.scale = max(n, df)  # it is df only for test-based Bayes factors
        self.by_reach: dict[int, Cubics] = {}

    def __call__(self, rss: Floats, k: Ints) -> Evidence:
        """Return the evidence for models with these fits and sizes, which broadcast together."""
        u = np.log(np.maximum(self.scale / rss - (self.scale - 1), 1))
        k = np.asarray(k, np.intp)
        if k.max(initial=0) >= self.df:  # such a model is saturated, and its value goes unused
            k = np.minimum(k, self.df - 1)
        # The reach depends on this call alone, and a band on nothing else, so earlier calls
        # never change a value.
        reach = max(8, 1 << int(u.max(initial=0)).bit_length())
        with _BUILDING:
            cubics = self._covering(k, reach)
        log_integral, t, t2 = cubics.at(u / reach, k)
        return Evidence(log_integral - self.df / 2 * np.log(rss), t, t2)

    def _covering(self, k: Ints, reach: int) -> "Cubics":
        """Return cubics for u up to `reach` that cover these sizes."""
        cubics = self.by_reach.get(reach)
        if cubics is not None and cubics.covers(k):
            return cubics
        needed = {self._band_of(size) for size in np.unique(k).tolist() or [0]}
        bands = {} if cubics is None else dict(cubics.bands)
        for sizes in needed - set(bands):
            bands[sizes] = self._build(sizes, reach)
        if sum(band.nbytes for band in bands.values()) > MAX_BYTES:
            bands = {sizes: bands[sizes] for sizes in needed}
        self.by_reach[reach] = Cubics(bands)
        return self.by_reach[reach]

    def _band_of(self, size: int) -> range:
        if size == 0:
            return range(1)
        if size <= FIRST_BAND:
            return range(1, min(FIRST_BAND + 1, self.df))
        first = size - (size - 1) % BAND
        return range(first, min(first + BAND, self.df))

    def _build(self, sizes: range, reach: int) -> Floats:
        """Refine a band until it matches a finer quadrature, halfway between its own nodes."""
        if sizes.start == 0:  # the null model has no g
            return np.zeros((3, 4, 1, 1))

        def exact(u: Floats, fineness: int) -> Integrals:
            return self.integrate(np.expm1(u) / self.scale, sizes, self.n, self.df, fineness)

        for doubling in range(5):
            nodes = np.linspace(0, reach, 8 * reach * 2**doubling + 1)
            band = _cubics_through(nodes, exact(nodes, doubling + 1))
            between = (nodes[1:] + nodes[:-1]) / 2
            found = Cubics({sizes: band}).at(between / reach, np.array(sizes)[:, None])
            if _agree(found, exact(between, doubling + 2)):
                return band
        raise ValueError("the prior on g is too narrow or too rough to integrate accurately")


class Cubics:
    """Some bands laid end to end, so that one lookup serves models of any of their sizes.

    A band is shaped (3 integrals, 4 powers, sizes, cells). The cells divide the reach equally.
    """

    def __init__(self, bands: dict[range, Floats]) -> None:
        self.coefficients = np.concatenate([band.reshape(3, 4, -1) for band in bands.values()], 2)
        self.bands = {}
        length = max(sizes.stop for sizes in bands) + 1  # the last entry stands for all beyond
        self.cells = np.zeros(length)  # of each size; zero if it is not here
        self.first_cell = np.zeros(length, np.intp)
        start = 0
        for sizes, band in bands.items():
            cells = band.shape[-1]
            stop = start + len(sizes) * cells
            self.cells[sizes] = cells
            self.first_cell[sizes] = np.arange(start, stop, cells)
            self.bands[sizes] = self.coefficients[..., start:stop].reshape(band.shape)
            start = stop

    def covers(self, k: Ints) -> bool:
        """Say whether all these sizes are here."""
        return bool(self.cells.take(k, mode="clip").min(initial=1))

    def at(self, share: Floats, k: Ints) -> Integrals:
        """Evaluate the cubics of sizes k, `share` of the way along, by Horner's rule."""
        x = share * self.cells.take(k, mode="clip")
        cell = x.astype(np.intp)
        x -= cell + 0.5
        cell += self.first_cell.take(k, mode="clip")
        values = []
        for coefficients in self.coefficients:
            value = coefficients[3].take(cell, mode="clip")
            for power in (2, 1, 0):
                value *= x
                value += coefficients[power].take(cell, mode="clip")
            values.append(value)
        return Integrals(*values)


def _cubics_through(nodes: Floats, values: Integrals) -> Floats:
    """Return a band: Taylor cubics of a smooth spline, in four cells between each two nodes."""
    spline = make_interp_spline(nodes, np.transpose(values), k=7)
    cells = 4 * (len(nodes) - 1)
    width = nodes[-1] / cells
    centres = (np.arange(cells) + 0.5) * width
    terms = [spline(centres, power).T * (width**power / factorial(power)) for power in range(4)]
    return np.stack(terms, axis=1)


def _agree(found: Integrals, truth: Integrals) -> bool:
    # Laplace's t can cross zero, where a relative error means nothing.
    crosses_zero = truth.t.min(axis=1, keepdims=True) < -1e-9
    rounding = 1e-12 + 1e-14 * abs(truth.log_integral)
    allowed = TOLERANCE * np.where(crosses_zero, 1, truth.t) + rounding
    return bool(
        np.all(abs(found.log_integral - truth.log_integral) < TOLERANCE)
        and np.all(abs(found.t - truth.t) < allowed)
        and np.all(abs(found.t2 - truth.t2) < allowed)
    )
