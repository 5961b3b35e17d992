"""The posterior of the coefficients as a finite mixture: for intervals, densities and draws.

Given a model and its shrinkage ``s = 1 - t``, any linear function of the coefficients has a
Student t distribution. Averaging over models, and over t, mixes those.
"""

from collections.abc import Callable

import numpy as np

from bmacollin._common import Floats, Ints
from bmacollin.parallel import run_blocks
from bmacollin.regression.students import Students
from bmacollin.search.posterior import Posterior
from bmacollin.search.resampling import coarsen

BLOCK = 2**18  # rows times components in hand at once


class Mixture:
    """At most `size` components, each a model with one value of t.

    With `cover_rare`, rare terms get enough components for intervals conditional on inclusion.
    """

    def __init__(self, posterior: Posterior, size: int, cover_rare: bool) -> None:
        likelihood = posterior.likelihood
        batch, weight, emphasis = posterior.resample(size, cover_rare)
        t, probability = likelihood.shrinkage(batch.misfit, batch.columns)
        wanted = (weight * emphasis)[:, None] * probability
        share = coarsen(wanted.ravel(), size, np.random.default_rng([posterior.seed, 1]))
        model, point = np.nonzero(share.reshape(t.shape))
        weight = share[share > 0] / emphasis[model]
        self.weight = weight / weight.sum()
        self.s = 1 - t[model, point]
        self.spread = likelihood.spread(batch.misfit[model], batch.columns[model], t[model, point])
        used, self.model = np.unique(model, return_inverse=True)
        self.models = batch.models[used]
        self.fits = list(likelihood.fit(self.models))
        self.jobs = posterior.jobs

    def project(self, targets: Floats, noise: Floats | float = 0.0) -> Students:
        """Return the distribution of ``target . coefficients`` for each row of `targets`.

        `noise` is the variance of a normal error to add, in units of sigma².
        """
        columns = np.ascontiguousarray(targets.T)
        parts = [(fits.rows, fits.project(columns)) for fits in self.fits]

        def by_component(field: str) -> Floats:
            first = getattr(parts[0][1], field)
            if first.ndim == 1:  # it is the same in every model
                return first[:, None]
            values = np.empty((len(self.models), len(targets)))
            for rows, projection in parts:
                values[rows] = getattr(projection, field)
            return values.T.take(self.model, axis=1)

        location = by_component("fixed") + self.s * by_component("slope")
        variance = by_component("fixed_variance") + np.reshape(noise, (-1, 1))
        variance = (variance + self.s * by_component("variance")) * self.spread.scale2
        # The floor turns a point mass into a component that is merely very narrow.
        scale = np.sqrt(np.maximum(variance, 1e-200))
        return Students(self.weight[None], location, scale, self.spread.df, self.spread.inflation)

    def given(self, students: Students, terms: Ints) -> Students:
        """Condition each row on its free term being in the model. -1 sets no condition."""
        weight = np.tile(self.weight, (len(terms), 1))
        for row, term in zip(weight, terms, strict=True):
            if term >= 0 and (holds := self.models.count([term])).any():
                row *= holds.take(self.model)
        return students._replace(weight=weight / weight.sum(axis=1, keepdims=True))

    def in_blocks(self, work: Callable[[slice], Floats], rows: int) -> Floats:
        """Return ``work`` for so many rows, done a few at a time."""
        step = 1 + BLOCK // len(self.weight)
        blocks = [slice(i, i + step) for i in range(0, max(rows, 1), step)]
        return np.concatenate(list(run_blocks(work, blocks, self.jobs, "intervals", local=True)))

    def draw(self, count: int, rng: np.random.Generator) -> tuple[Floats, Floats]:
        """Return draws of the coefficients and of sigma."""
        picks = rng.choice(len(self.weight), count, p=self.weight)
        df = self.spread.df[picks]
        sigma = np.sqrt(self.spread.scale2[picks] * df / rng.chisquare(df))
        parts = []
        places = []
        for fits in self.fits:
            position = np.full(len(self.models), -1)
            position[fits.rows] = np.arange(len(fits.rows))
            which = position[self.model[picks]]
            own = np.flatnonzero(which >= 0)
            parts.append(fits.draw(which[own], self.s[picks[own]], sigma[own], rng))
            places.append(own)
        return np.vstack(parts)[np.argsort(np.concatenate(places))], sigma
