"""The linear model with normal errors. A model's misfit is its share of the null model's RSS."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np
from scipy.linalg import block_diag, lstsq
from scipy.sparse import coo_array

from bmacollin._common import DataError, Floats, Ints, listing
from bmacollin.design.design import Design
from bmacollin.likelihoods.base import (
    Fits,
    Likelihood,
    Moments,
    Noise,
    Projection,
    Scores,
    Spread,
    Sums,
)
from bmacollin.models import Models
from bmacollin.priors.coefficients import Criterion, Prior
from bmacollin.regressions import Group, cross_products, solve


class Normal(Likelihood):
    """Normal errors. The forced columns are regressed out, and the null model holds just them.

    `fragile` numbers the free columns that need extended precision.
    """

    family = "normal"
    is_quadratic = True

    def __init__(self, design: Design, prior: Prior, fragile: Ints) -> None:
        super().__init__(design, prior)
        basis = design.basis
        forced, free = np.split(basis.coordinates, [design.fixed_columns], axis=1)
        slopes = forced.T @ basis.response
        residual = basis.response - forced @ slopes
        average = design.weight @ (design.y - design.offset) / design.n
        self.fixed = np.append(average * np.sqrt(design.n), slopes)
        self.scale = float(np.linalg.norm(residual))
        self.total = float(basis.response @ basis.response)
        if self.scale <= 1e-12 * np.linalg.norm(self.fixed):
            raise self._exact(np.flatnonzero(design.forced))
        self.uses_criterion = isinstance(prior, Criterion)
        if self.df < 3 and not self.uses_criterion:
            raise ValueError(f"the terms in `always` have more than n - 4 = {design.n - 4} columns")
        self.coordinates = np.column_stack([free, residual / self.scale])
        self.cross = cross_products(self.coordinates, fragile)
        self.evidence = prior.for_sample(design.n, self.df)
        self.least = max(1e-11, 1e-13 * design.n)  # the smallest misfit that rounding leaves intact
        if len(self.cross) <= self.df and self.full_model[0] < self.least:
            slopes = lstsq(self.coordinates[:, :-1], self.coordinates[:, -1], 1e-9)[0]
            owner = np.repeat(design.free, self.widths)
            raise self._exact(np.unique(owner[abs(slopes) > 1e-5]))

    def _exact(self, terms: Ints) -> ValueError:
        """Return the error for a response that these terms fit perfectly, if they are known."""
        names = [self.design.terms[term] for term in terms]
        problem = (
            f"the response is an exact function of {listing(names or ['the predictors'])}, so "
            "there is no noise to weigh models against"
        )
        if not names or self.design.forced[terms].any():
            return DataError([problem])
        return DataError([problem], self.design.formula.without(names))

    @cached_property
    def full_model(self) -> tuple[float, int]:
        """The misfit and the rank of the model with every column."""
        x = self.coordinates[:, :-1]
        y = self.coordinates[:, -1]
        slopes, _, rank, _ = lstsq(x, y, 1e-9, lapack_driver="gelsy")
        return float(np.sum((y - x @ slopes) ** 2)), int(rank)

    def score(self, residual: Floats, columns: Ints) -> Scores:
        misfit = residual[-1, -1].astype(float, copy=False)
        if misfit.min(initial=1) < self.least:
            # Among very many large models, some fit that well by chance.
            log_chance = (self.df - 3 - columns) / 2 * np.log(self.least)
            log_count = columns * np.log(len(self.cross))
            if np.any((misfit < self.least) & (log_count + log_chance < 0)):
                raise self._exact(columns[:0].ravel())
            misfit = np.maximum(misfit, self.least)
        return Scores(columns, misfit, self.evidence(misfit, columns))

    def fit(self, models: Models) -> Iterator[Fits]:
        for group in solve(self.cross, self.widths, models):
            yield NormalFits(self, group)

    def seconds(self, columns: Floats) -> Floats:
        slowness = 1 if self.cross.dtype == float else 10
        return slowness * (3e-7 + 3e-8 * columns**2 + 1e-10 * columns**3)

    def noise(self, scores: Scores) -> Noise:
        """Given t, sigma² is inverse gamma with mean ``(misfit + t R²) / (df - 2)``.

        Under BIC and AIC the convention is the least-squares estimate.
        """
        if self.uses_criterion:
            variance = scores.misfit / (self.df - scores.columns)
            return Noise(variance, variance)
        _, t, t2 = scores.evidence
        df = self.df - 2
        return Noise(
            variance=scores.misfit * ((1 - t) / df) + t / df,
            shrunk=scores.misfit * ((1 - 2 * t + t2) / df) + (t - t2) / df,
        )

    def coefficients(self, mean: Floats) -> Floats:
        fixed = np.repeat(self.fixed[:, None], mean.shape[1], axis=1)
        return np.vstack([fixed, self.scale * mean])

    def moments(self, sums: Sums) -> Moments:
        mean = sums.mean / sums.weight
        variance = float(sums.variance / sums.weight)
        covariance = sums.square / sums.weight - np.outer(mean, mean)
        return Moments(
            mean=self.coefficients(mean[:, None])[:, 0],
            covariance=self.scale**2 * block_diag(variance * np.eye(len(self.fixed)), covariance),
            variance=self.scale**2 * variance,
            inclusion=np.minimum(sums.inside / sums.weight, 1),
        )

    def shrinkage(self, misfit: Floats, columns: Ints) -> tuple[Floats, Floats]:
        evidence = self.evidence(misfit, columns)
        return self.prior.shrinkage(evidence, misfit, columns, self.design.n, self.df)

    def spread(self, misfit: Floats, columns: Ints, t: Floats) -> Spread:
        df = self.df - self.uses_criterion * columns.astype(float)
        inflation = 1.0 if self.uses_criterion else self.df / (self.df - 2)
        return Spread(self.scale**2 * (misfit + t * (1 - misfit)) / df, df, inflation)

    def criteria(self, misfit: Floats, columns: Ints) -> dict[str, Floats]:
        n = self.design.n
        rss = misfit * self.scale**2
        coefficients = columns + len(self.fixed)
        full_misfit, rank = self.full_model if len(self.cross) < 3 * n else (0, self.df)
        full_variance = full_misfit / (self.df - rank) if rank < self.df else np.nan
        return {
            "R²": 1 - rss / self.total,
            "adjusted R²": 1 - rss / self.total * (n - 1) / (n - coefficients),
            "Cp": misfit / full_variance + 2 * coefficients - n,
            "AIC": n * np.log(rss / n) + 2 * coefficients,
            "BIC": n * np.log(rss / n) + np.log(n) * coefficients,
        }


class Distance(Normal):
    """The same, but a model's misfit is its squared distance from z, the fit of some coefficients.

    A model fits ``s H y``, so that is ``s² y'Hy - 2 s z'Hy + z'z``. Carrying z through the search
    as a second response leaves ``z'y - z'Hy`` beside each RSS.
    """

    def __init__(self, design: Design, prior: Prior, fragile: Ints, coefficients: Floats) -> None:
        super().__init__(design, prior, fragile)
        z = self.coordinates[:, :-1] @ coefficients[len(self.fixed) :].astype(float) / self.scale
        self.cross = cross_products(np.insert(self.coordinates, -1, z, axis=1), fragile)

    def score(self, residual: Floats, columns: Ints) -> Scores:
        scores = super().score(residual, columns)
        s = 1 - scores.evidence.t
        overlap = self.cross[-2, -1] - residual[0, 1]
        distance = s**2 * (1 - scores.misfit) - 2 * s * overlap + self.cross[-2, -2]
        return scores._replace(misfit=distance.astype(float))


class NormalFits(Fits):
    """Least-squares fits. The work is done in the coordinates of `Shared`, and lifted after."""

    def __init__(self, likelihood: Normal, group: Group) -> None:
        self.likelihood = likelihood
        self.group = group
        self.rows = group.rows
        self.scores = likelihood.score(group.residual, group.columns)

    @cached_property
    def _estimates(self) -> coo_array:
        """The (columns, models) estimates, apart from the shared ones."""
        parts = self.group.parts
        values = np.concatenate([part.estimate.T.ravel() for part in parts])
        columns = np.concatenate([part.columns.ravel() for part in parts])
        models = np.concatenate([np.tile(part.rows, len(part.columns)) for part in parts])
        shape = len(self.likelihood.cross) - 1, len(self.rows)
        return coo_array((values, (columns, models)), shape)

    def _sum(self, weights: Floats) -> Floats:
        shared = self.group.shared
        total = self._estimates @ weights
        total[shared.columns] = np.outer(shared.loadings[:, -1], weights.sum(axis=0))
        return total

    def mean(self, weights: Floats) -> Floats:
        s = np.reshape(1 - self.scores.evidence.t, (-1, 1))
        return self.group.shared.lift(self._sum(weights * s))

    def square(self, weight: Floats) -> Floats:
        _, t, t2 = self.scores.evidence
        of_estimate = weight * np.maximum(1 - 2 * t + t2, 0)
        of_inverse = weight * np.maximum(self.likelihood.noise(self.scores).shrunk, 0)
        count = len(self.likelihood.cross) - 1
        square = np.zeros((count, count), self.likelihood.cross.dtype)
        for part in self.group.parts:
            products = part.square(of_estimate[part.rows], of_inverse[part.rows]).T
            places = part.columns[:, None] * count + part.columns
            np.add.at(square.reshape(-1), places.ravel(), products.ravel())
        shared = self.group.shared
        if len(shared.columns):
            edge = np.outer(shared.loadings[:, -1], self._sum(of_estimate[:, None]))
            square[shared.columns] = edge
            square[:, shared.columns] = edge.T
            square[shared.columns, shared.columns] += of_inverse.sum()
        return shared.lift(shared.lift(square).T)

    def project(self, targets: Floats) -> Projection:
        likelihood = self.likelihood
        shared = self.group.shared
        fixed, free = np.split(targets, [len(likelihood.fixed)])
        free = shared.lower(np.ascontiguousarray(free))
        slope = np.tile(shared.loadings[:, -1] @ free[shared.columns], (len(self.rows), 1))
        variance = np.tile(np.sum(free[shared.columns] ** 2, axis=0), (len(self.rows), 1))
        for part in self.group.parts:
            if len(part.columns):
                white = part.whiten(free)
                slope[part.rows] += np.einsum("kb,bkr->br", part.root[:, -1].astype(float), white)
                variance[part.rows] += np.einsum("bkr,bkr->br", white, white)
        fixed_variance = np.sum(fixed**2, axis=0)
        return Projection(
            likelihood.fixed @ fixed, likelihood.scale * slope, fixed_variance, variance
        )

    def draw(self, which: Ints, s: Floats, sigma: Floats, rng: np.random.Generator) -> Floats:
        likelihood = self.likelihood
        shared = self.group.shared

        def shaken(estimate: Floats, draws: Ints | slice) -> Floats:
            """Draw coefficients of orthonormal columns."""
            shape = len(s[draws]), estimate.shape[-1]
            noise = sigma[draws, None] * np.sqrt(s[draws, None]) * rng.standard_normal(shape)
            return likelihood.scale * s[draws, None] * estimate + noise

        free = np.zeros((len(which), len(likelihood.cross) - 1))
        free[:, shared.columns] = shaken(shared.loadings[:, -1], slice(None))
        for part in self.group.parts:
            draws = np.flatnonzero(np.isin(which, part.rows))
            at = np.searchsorted(part.rows, which[draws])
            white = shaken(part.root[:, -1, at].T, draws)
            free[draws[:, None], part.columns.T[at]] = (part.inverse_root[at] @ white[..., None])[
                ..., 0
            ]
        noise = sigma[:, None] * rng.standard_normal((len(which), len(likelihood.fixed)))
        return np.hstack([likelihood.fixed + noise, shared.lift(free.T).T])
