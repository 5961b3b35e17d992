"""The posterior of the coefficients as a finite mixture: for intervals, densities and draws.

Given a model and its shrinkage ``s = 1 - t``, any linear function of the coefficients has a
Student t distribution. Averaging over models, and over t, mixes those.
"""

from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from scipy.special import betaln, logsumexp, stdtr, stdtrit

from bmacollin._common import Array
from bmacollin.priors.coefficients import Criterion
from bmacollin.search.lists import solve
from bmacollin.search.posterior import Posterior
from bmacollin.search.resampling import thin

CELLS = 4096  # in the table of Student's distribution function


class Students(NamedTuple):
    """One mixture of t distributions for each row. Arrays are (rows, components)."""

    weight: Array  # each row sums to 1; it may be shared by all rows
    location: Array
    scale: Array
    df: Array  # (components,)
    inflation: float  # variance / scale²

    def moments(self) -> tuple[Array, Array]:
        """Return the mean and sd of each mixture."""
        mean = np.sum(self.weight * self.location, axis=1)
        square = (self.location - mean[:, None]) ** 2 + self.inflation * self.scale**2
        return mean, np.sqrt(np.sum(self.weight * square, axis=1))

    def diversity(self) -> Array:
        """Return how much the components' own interval ends vary, in sds of the mixture."""
        spread = [a - np.sum(self.weight * a, axis=1)[:, None] for a in (self.location, self.scale)]
        variance = np.sum(self.weight * (spread[0] ** 2 + 4 * spread[1] ** 2), axis=1)
        return np.sqrt(variance) / self.moments()[1]

    def matched(self, mean: Array, sd: Array) -> "Students":
        """Shift and stretch to the exact mean and sd, which removes most resampling error."""
        own_mean, own_sd = self.moments()
        stretch = np.where(sd > 0, sd / np.maximum(own_sd, 1e-300), 1)[:, None]
        location = mean[:, None] + (self.location - own_mean[:, None]) * stretch
        return self._replace(location=location, scale=self.scale * stretch)

    def log_density(self, x: Array) -> Array:
        """Return the log density of each row's mixture at that row's x."""
        z, df = (x[:, None] - self.location) / self.scale, self.df
        log_t = -(df + 1) / 2 * np.log1p(z**2 / df) - np.log(df) / 2 - betaln(df / 2, 0.5)
        with np.errstate(divide="ignore"):
            return logsumexp(log_t - np.log(self.scale) + np.log(self.weight), axis=1)

    def quantile(self, q: Array) -> Array:
        """Return each row's q-quantile, by Newton's method inside a shrinking bracket."""
        dfs, kind = np.unique(self.df, return_inverse=True)
        table, offset = np.concatenate([_student(df) for df in dfs]), kind * (CELLS + 2)
        weight = np.broadcast_to(self.weight, self.location.shape)
        each = self.location + self.scale * stdtrit(dfs, q[:, None])[:, kind]
        low = each.min(axis=1, where=weight > 0, initial=np.inf)
        high = each.max(axis=1, where=weight > 0, initial=-np.inf)
        x, sharpness = np.einsum("rc,rc->r", weight, each), 1 / self.scale
        tolerance = 1e-5 * np.einsum("rc,rc->r", weight, self.scale)
        rows = np.flatnonzero(high - low > tolerance)
        for attempt in range(100):
            if not len(rows):
                break
            at = rows if len(rows) < len(x) else slice(None)  # a slice copies nothing
            z = (x[at, None] - self.location[at]) * sharpness[at]
            squeeze = 1 / (1 + abs(z))
            place = (z * squeeze + 1) * (CELLS / 2)
            cell = place.astype(np.intp)
            left = table.take(cell + offset)
            rise = table.take(cell + (offset + 1)) - left
            excess = np.einsum("rc,rc->r", weight[at], left + rise * (place - cell)) - q[at]
            density = np.einsum("rc,rc->r", weight[at], rise * squeeze**2 * sharpness[at])
            low[at], high[at] = np.where(excess < 0, [x[at], high[at]], [low[at], x[at]])
            newton = x[at] - excess / np.maximum(density * CELLS / 2, 1e-300)
            good = (low[at] <= newton) & (newton <= high[at]) & (attempt < 12)
            step = np.where(good, newton, (low[at] + high[at]) / 2) - x[at]
            x[at] += step
            rows = rows[abs(step) > tolerance[at]]
        return x


@lru_cache(maxsize=256)
def _student(df: float) -> Array:
    """Tabulate Student's distribution function, evenly in ``z / (1 + |z|)``."""
    u = np.linspace(-1, 1, CELLS + 1)[1:-1]
    return np.concatenate([[0], stdtr(df, u / (1 - abs(u))), [1, 1]])


def _coarsen(weight: Array, size: int, rng: np.random.Generator) -> Array:
    """Resample the items lighter than 1 / size, so that a concentrated posterior costs less."""
    needed = np.minimum(weight * (size / weight.sum()), 1).sum()
    return thin(weight, max(int(needed), size // 8), rng)


class Mixture:
    """At most `size` components, each a model with one value of t.

    With `cover_rare`, rare terms get enough components for intervals conditional on inclusion.
    """

    def __init__(self, posterior: Posterior, size: int, cover_rare: bool) -> None:
        s, rng = posterior.space, np.random.default_rng(posterior.seed)
        batch, weight = posterior.reservoir
        # Sorting by the most doubtful terms makes each stratum a set of similar models.
        doubt = posterior.moments.inclusion * (1 - posterior.moments.inclusion)
        order = np.argsort(batch.members @ 0.5 ** np.argsort(np.argsort(-doubt)), kind="stable")
        boost = 1 + cover_rare * (batch.members @ posterior.emphasis())
        priority = _coarsen((weight * boost)[order], size, rng)
        rows, priority = order[priority > 0], priority[priority > 0]
        batch = batch.take(rows)
        t, chance = s.prior.shrinkage(batch.rss, batch.k, s.n, s.n - 1)
        priority = _coarsen((priority[:, None] * chance).ravel(), size, rng).reshape(t.shape)

        self.space, self.members = s, batch.members
        self.model, point = np.nonzero(priority)
        self.t, weight = t[self.model, point], priority[self.model, point] / boost[rows][self.model]
        self.weight = weight / weight.sum()
        rss, k = batch.rss[self.model], batch.k[self.model]
        criterion = isinstance(s.prior, Criterion)
        self.df = s.n - 1.0 - criterion * k
        self.inflation = 1.0 if criterion else (s.n - 1) / (s.n - 3)
        self.scale2 = s.noise(rss, k, self.t, self.t**2)[0] / self.inflation

    def _solutions(self, models: Array) -> Iterator[tuple[Array, Array, Array, Array]]:
        """Yield positions in `models`, with their columns, estimates and inverse of X'X."""
        for solved in solve(self.space, self.members[models], self.space.cross):
            estimate, inverse = solved.least_squares()
            yield solved.rows, solved.columns.T, estimate.T, np.ascontiguousarray(inverse.T)

    def project(self, targets: Array, extra: Array) -> Students:
        """Return the distribution of ``target . beta``, plus noise of variance ``extra sigma²``."""
        # The null model keeps its zeros: einsum over an empty axis can read stray memory.
        models = np.flatnonzero(self.members.sum(axis=1))
        centre, spread = np.zeros((2, self.members.shape[0], len(targets)))
        by_column = np.ascontiguousarray(targets.T)
        for rows, columns, estimate, inverse in self._solutions(models):
            x = by_column[columns]
            centre[models[rows]] = np.einsum("mk,mkr->mr", estimate, x)
            spread[models[rows]] = np.einsum("mkr,mkr->mr", inverse @ x, x)
        centre, spread = (a.T.take(self.model, axis=1) * (1 - self.t) for a in (centre, spread))
        # The floor turns a point mass into a component that is merely very narrow.
        scale = np.sqrt(np.maximum((spread + extra[:, None]) * self.scale2, 1e-200))
        return Students(self.weight[None], centre, scale, self.df, self.inflation)

    def given(self, students: Students, terms: Array) -> Students:
        """Condition each row on its term being in the model. A term of -1 sets no condition."""
        holds = self.members[:, np.maximum(terms, 0)].T.toarray()[:, self.model]
        weight = np.where(terms[:, None] < 0, 1, holds) * self.weight
        weight[~weight.any(axis=1)] = self.weight  # such a term has no probability to speak of
        return students._replace(weight=weight / weight.sum(axis=1, keepdims=True))

    def draw(self, count: int, rng: np.random.Generator) -> tuple[Array, Array]:
        """Return draws of the coefficients and of sigma."""
        pick = rng.choice(len(self.weight), count, p=self.weight)
        sigma = np.sqrt(self.scale2[pick] * self.df[pick] / rng.chisquare(self.df[pick]))
        shrink, beta = 1 - self.t[pick, None], np.zeros((count, len(self.space.owner)))
        for rows, columns, estimate, inverse in self._solutions(self.model[pick]):
            noise = np.linalg.cholesky(inverse) @ rng.standard_normal((*columns.shape, 1))
            noise = noise[..., 0] * sigma[rows, None] * np.sqrt(shrink[rows])
            beta[rows[:, None], columns] = shrink[rows] * estimate + noise
        return beta, sigma


def spike_quantile(slab: Students, inclusion: Array, q: float) -> Array:
    """Return the q-quantile of a mixture of each slab with a spike at zero.

    The quantile lies below zero, on it, or above it, and clipping zero picks the right case.
    """
    ends = []
    for mass in (q - (1 - inclusion), np.full(len(inclusion), q)):
        inside = (mass > 0) & (mass < inclusion)
        end = np.where(mass > 0, np.inf, -np.inf)
        part = slab._replace(
            **{f: getattr(slab, f)[inside] for f in ("weight", "location", "scale")}
        )
        end[inside] = part.quantile(mass[inside] / inclusion[inside])
        ends.append(end)
    return np.clip(0, *ends)
