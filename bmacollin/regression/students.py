"""Mixtures of Student's t distributions: their moments, densities and quantiles."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
from scipy.special import betaln, logsumexp, stdtr, stdtrit

from bmacollin._common import Bools, Floats

CELLS = 4096  # in the table of Student's distribution function


class Students(NamedTuple):
    """One mixture for each row. Arrays are (rows, components)."""

    weight: Floats  # each row sums to 1; one row may serve for all
    location: Floats
    scale: Floats
    df: Floats  # (components,)
    inflation: float  # variance / scale²

    def rows(self, chosen: Bools) -> "Students":
        """Return some of the mixtures."""
        weight = self.weight if len(self.weight) < len(chosen) else self.weight[chosen]
        return self._replace(
            weight=weight, location=self.location[chosen], scale=self.scale[chosen]
        )

    def average(self, values: Floats) -> Floats:
        """Return each row's weighted mean of some values."""
        return np.einsum("rc,rc->r", np.broadcast_to(self.weight, values.shape), values)

    def moments(self) -> tuple[Floats, Floats]:
        """Return the mean and sd of each mixture."""
        mean = self.average(self.location)
        square = (self.location - mean[:, None]) ** 2 + self.inflation * self.scale**2
        return mean, np.sqrt(self.average(square))

    def diversity(self) -> Floats:
        """Return how much the components' own interval ends vary, in sds of the mixture."""
        of_location = self.location - self.average(self.location)[:, None]
        of_scale = self.scale - self.average(self.scale)[:, None]
        return np.sqrt(self.average(of_location**2 + 4 * of_scale**2)) / self.moments()[1]

    def matched(self, mean: Floats, sd: Floats) -> "Students":
        """Shift and stretch to the exact mean and sd, which removes most resampling error."""
        own_mean, own_sd = self.moments()
        stretch = np.where(sd > 0, sd / np.maximum(own_sd, 1e-300), 1)[:, None]
        location = mean[:, None] + (self.location - own_mean[:, None]) * stretch
        return self._replace(location=location, scale=self.scale * stretch)

    def log_density(self, x: Floats) -> Floats:
        """Return the log density of each row's mixture at that row's x."""
        df = self.df
        z = (x[:, None] - self.location) / self.scale
        log_t = -(df + 1) / 2 * np.log1p(z**2 / df) - np.log(df) / 2 - betaln(df / 2, 0.5)
        with np.errstate(divide="ignore"):
            return logsumexp(log_t - np.log(self.scale) + np.log(self.weight), axis=1)

    def above(self, x: float) -> Floats:
        """Return each mixture's probability of exceeding x."""
        return 1 - self.distribution(np.full(len(self.location), x), _tables(self.df))[0]

    def distribution(self, x: Floats, tables: "Tables") -> tuple[Floats, Floats]:
        """Return each mixture's distribution function and density at its x."""
        z = (x[:, None] - self.location) / self.scale
        squeeze = 1 / (1 + abs(z))
        place = (z * squeeze + 1) * (CELLS / 2)
        cell = place.astype(np.intp)
        place -= cell
        cell += tables.start
        left = tables.values.take(cell)
        rise = tables.rises.take(cell)
        density = self.average(rise * squeeze**2 / self.scale) * (CELLS / 2)
        return self.average(left + rise * place), density

    def quantile(self, q: Floats) -> Floats:
        """Return each row's q-quantile, by Newton's method inside a shrinking bracket."""
        tables = _tables(self.df)
        dfs, kind = np.unique(self.df, return_inverse=True)
        each = self.location + self.scale * stdtrit(dfs, q[:, None])[:, kind]
        low = each.min(axis=1, where=self.weight > 0, initial=np.inf)
        high = each.max(axis=1, where=self.weight > 0, initial=-np.inf)
        x = self.average(each)
        tolerance = 1e-5 * self.average(self.scale)
        moving = high - low > tolerance
        for attempt in range(100):
            if not moving.any():
                break
            here = x[moving]
            mixtures = self if moving.all() else self.rows(moving)
            mass, density = mixtures.distribution(here, tables)
            excess = mass - q[moving]
            low[moving] = np.where(excess < 0, here, low[moving])
            high[moving] = np.where(excess < 0, high[moving], here)
            newton = here - excess / np.maximum(density, 1e-200)
            trusted = (low[moving] <= newton) & (newton <= high[moving]) & (attempt < 12)
            x[moving] = np.where(trusted, newton, (low[moving] + high[moving]) / 2)
            moving[moving] = abs(x[moving] - here) > tolerance[moving]
        return x

    def quantile_with_spike(self, inclusion: Floats, q: float) -> Floats:
        """Return the q-quantile if each mixture has this probability, and zero has the rest.

        The quantile lies below zero, on it, or above it, by how much mass lies below.
        """
        below = inclusion * (1 - self.above(0))
        mass = np.where(q < below, q, q - (1 - inclusion))
        off_the_spike = (q < below) | (mass > below)
        ends = np.zeros(len(inclusion))
        share = mass[off_the_spike] / inclusion[off_the_spike]
        ends[off_the_spike] = self.rows(off_the_spike).quantile(share)
        return ends


class Tables(NamedTuple):
    """The distribution functions of some components, end to end."""

    values: Floats
    rises: Floats
    start: np.ndarray  # of each component's table


def _tables(df: Floats) -> Tables:
    dfs, kind = np.unique(df, return_inverse=True)
    values = np.concatenate([_student(each) for each in dfs])
    return Tables(values, np.diff(values), kind * (CELLS + 2))


@lru_cache(maxsize=256)
def _student(df: float) -> Floats:
    """Tabulate Student's distribution function, evenly in ``z / (1 + |z|)``."""
    u = np.linspace(-1, 1, CELLS + 1)[1:-1]
    return np.concatenate([[0], stdtr(df, u / (1 - abs(u))), [1, 1]])
