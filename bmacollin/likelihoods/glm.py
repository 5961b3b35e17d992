"""Logistic and Poisson regression. A model's misfit is its deviance.

Given a model, the coefficients are taken as normal about their estimates, with the free ones
shrunk as in the linear model (Held, Sabanés Bové and Gravestock 2015).
"""

from collections.abc import Iterator
from functools import cached_property, partial

import numpy as np
from scipy.sparse import coo_array
from scipy.special import chdtrc

from bmacollin._common import Bools, Floats, Ints, listing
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
from bmacollin.likelihoods.families import Binomial, Poisson
from bmacollin.likelihoods.newton import TIGHT, Newton, NotConvergedError, Solution, back_substitute
from bmacollin.likelihoods.reference import Reference, find_reference, separating_columns
from bmacollin.models import Models
from bmacollin.priors.coefficients import Prior
from bmacollin.priors.deviance import ByDeviance
from bmacollin.regressions import cholesky, invert

IN_HAND = 2**19  # matrix entries in one batch of models
MANY_TERMS = 12  # from here on, models that cannot matter are fitted less precisely
LOOSE = 0.1  # the most that a last step may still gain
NORMAL_DF = 1e7  # Student's t is then the normal distribution


class Generalised(Likelihood):
    """A generalised linear model of the design's family.

    Attributes
    ----------
    distribution : Family
    dispersion : float
        The variance as a multiple of the family's. It is 1 unless the family is quasipoisson.
    """

    is_quadratic = False

    def __init__(self, design: Design, prior: Prior, fragile: Ints) -> None:
        super().__init__(design, prior)
        self.family = design.response.family
        if design.weighted:
            raise ValueError(
                f"weights apply only to the normal family, and this fit is {self.family}. Leave "
                "them out, or pass family='normal'"
            )
        self.distribution = Binomial() if self.family == "binomial" else Poisson()
        self.fixed = 1 + design.fixed_columns
        self.owner = np.repeat(np.arange(len(self.widths)), self.widths)
        if len(fragile):
            raise design.too_close(design.free[self.owner[fragile]])
        z = np.ascontiguousarray(design.standardise(design.x).T)
        self.newton = Newton(self.distribution, z, design.y, design.offset)
        try:
            self.reference: Reference = find_reference(self.newton, self.fixed)
        except NotConvergedError as error:
            raise self._failure(error) from None
        self.cross = self.reference.cross
        self.evidence = ByDeviance(prior, design.n)
        self.dispersion = self.reference.dispersion if self.family == "quasipoisson" else 1.0
        if not self.dispersion > 1e-8:
            raise ValueError("the counts are fitted exactly, so there is no dispersion to estimate")
        self.notes = [*self._separation_notes(), *self._dispersion_notes()]

    def _terms_of(self, columns: list[int]) -> list[str]:
        terms = self.design.standardised_owner[[column - 1 for column in columns if column]]
        return [self.design.terms[term] for term in np.unique(terms)]

    def _failure(self, error: NotConvergedError) -> ValueError:
        terms = listing(self._terms_of(error.columns) or ["the intercept alone"])
        return ValueError(
            f"Newton's method did not converge for the model with {terms}. Look for extreme "
            "values in those columns and in any offset"
        )

    def _separation_notes(self) -> Iterator[str]:
        groups = self.design.standardised_owner
        if columns := separating_columns(self.newton, self.reference, np.append(-1, groups)):
            terms = self._terms_of(columns)
            yield (
                f"Separation: {listing(terms)} can predict some rows perfectly, "
                f"{'alone or together, ' * (len(terms) > 1)}so the likelihood has no maximum. Such "
                "models keep their limiting deviance, and their coefficients are stabilised by "
                "adding half an event for each. The data show such an effect's direction, but set "
                "no upper limit to its size."
            )

    def _dispersion_notes(self) -> Iterator[str]:
        dispersion = self.reference.dispersion
        df = self.reference.df
        if self.family == "quasipoisson":
            yield f"The counts are taken to vary {dispersion:.3g} times as much as Poisson counts."
        elif self.family == "poisson" and dispersion > 1.2 and chdtrc(df, dispersion * df) < 0.01:
            yield (
                f"Overdispersion: the counts vary {dispersion:.3g} times as much as Poisson counts "
                "would, so this fit overstates the evidence. Choose the quasipoisson family."
            )

    def _scores(self, deviance: Floats, columns: Ints) -> Scores:
        fall = np.maximum(self.reference.null_deviance - deviance, 0) / self.dispersion
        return Scores(columns, deviance, self.evidence(fall, columns))

    def score(self, residual: Floats, columns: Ints) -> Scores:
        explained = self.cross[-1, -1] - residual[-1, -1]
        return self._scores(self.reference.null_deviance - explained, columns)

    def fit(self, models: Models) -> Iterator[Fits]:
        counts = models.total(self.widths).astype(int)
        for free in np.unique(counts).tolist():
            same = np.flatnonzero(counts == free)
            pieces = 1 + len(same) * max((self.fixed + free) ** 2, models.terms) // IN_HAND
            for rows in np.array_split(same, min(pieces, len(same))):
                holds = models[rows].dense()
                marks = np.hstack([np.ones((len(rows), self.fixed), bool), holds[:, self.owner]])
                columns = np.ascontiguousarray(np.nonzero(marks)[1].reshape(len(rows), -1).T)
                try:
                    solution = self._solve(columns, holds)
                except NotConvergedError as error:
                    raise self._failure(error) from None
                scores = self._scores(solution.deviance, counts[rows])
                yield GeneralisedFits(self, rows, scores, columns, solution)

    def _solve(self, columns: Ints, holds: Bools) -> Solution:
        """Start each model from the quadratic approximation at the reference fit."""
        reference = self.reference
        k = len(columns)
        places = np.vstack([columns, np.full(columns.shape[1], len(reference.system))])
        system = reference.system.take(columns[:, None] * reference.system.shape[1] + places)
        with np.errstate(all="ignore"):
            start = back_substitute(cholesky(system, k))
        safe = reference.null[:k, None]
        start = np.where(np.isfinite(start).all(axis=0), start, safe)
        if holds.shape[1] >= MANY_TERMS:
            start = self.newton.improve(columns, start)
        tolerance = partial(_tolerance, holds, self.dispersion)
        return self.newton.solve(columns, start, safe, reference.safe_deviance, tolerance)

    def stabilise(self, columns: Ints, solution: Solution) -> Solution:
        """Give finite coefficients to those of some fitted models that are separated."""
        if solution.separated.any():
            safe = self.reference.null[: len(columns), None]
            try:
                stable = self.newton.stabilised(columns[:, solution.separated], safe)
            except NotConvergedError as error:
                raise self._failure(error) from None
            solution.estimate[:, solution.separated] = stable.estimate
            solution.root[..., solution.separated] = stable.root
        return solution

    def seconds(self, columns: Floats) -> Floats:
        k = columns + self.fixed
        return 4e-6 + 3e-9 * k**3 + self.design.n * (1e-8 + 2e-10 * k**2)

    def noise(self, scores: Scores) -> Noise:
        return Noise(self.dispersion, self.dispersion * (1 - scores.evidence.t))

    def coefficients(self, mean: Floats) -> Floats:
        return mean

    def moments(self, sums: Sums) -> Moments:
        mean = sums.mean / sums.weight
        covariance = sums.square / sums.weight - np.outer(mean, mean)
        return Moments(mean, covariance, self.dispersion, np.minimum(sums.inside / sums.weight, 1))

    def shrinkage(self, misfit: Floats, columns: Ints) -> tuple[Floats, Floats]:
        fall = np.maximum(self.reference.null_deviance - misfit, 0) / self.dispersion
        return self.evidence.shrinkage(fall, columns)

    def spread(self, misfit: Floats, columns: Ints, t: Floats) -> Spread:
        return Spread(np.full(len(t), self.dispersion), np.full(len(t), NORMAL_DF), 1.0)

    def criteria(self, misfit: Floats, columns: Ints) -> dict[str, Floats]:
        y = self.design.y
        highest = self.distribution.saturated(y) + self.distribution.constant(y).sum()
        badness = (misfit - 2 * highest) / self.dispersion
        count = columns + self.fixed
        return {
            "deviance": misfit,
            "AIC": badness + 2 * count,
            "BIC": badness + np.log(len(y)) * count,
        }


def _tolerance(holds: Bools, dispersion: float, deviance: Floats) -> Floats | float:
    """Ask less of a model that is far behind the best with, and the best without, each term."""
    if holds.shape[1] < MANY_TERMS or not np.isfinite(deviance).any():
        return TIGHT
    known = np.minimum(deviance, deviance[np.isfinite(deviance)].max())
    order = np.argsort(known)
    ranked = np.asfortranarray(holds[order])
    best_with = known[order[ranked.argmax(axis=0)]]
    best_without = known[order[ranked.argmin(axis=0)]]
    behind_all = (known - known.min()) / dispersion
    behind_kind = (
        known
        - np.maximum(holds.T * best_with[:, None], ~holds.T * best_without[:, None]).max(axis=0)
    ) / dispersion
    slack = np.minimum(behind_all, behind_kind + 20) / 2
    return np.minimum(TIGHT * np.exp(np.minimum(slack, 50)), LOOSE)


class GeneralisedFits(Fits):
    """Models with equally many columns.

    With ``R'R`` the information, the entries of ``R beta`` are independent. Those of the intercept
    and the forced columns come first, and are not shrunk.
    """

    def __init__(
        self, likelihood: Generalised, rows: Ints, scores: Scores, columns: Ints, solution: Solution
    ) -> None:
        self.likelihood = likelihood
        self.rows = rows
        self.scores = scores
        self.columns = columns.T
        self._solution = solution
        self.shrunk = np.arange(len(columns)) >= likelihood.fixed

    @cached_property
    def solution(self) -> Solution:
        """The fits, made finite. A search that needs only their scores never pays for that."""
        return self.likelihood.stabilise(self.columns.T, self._solution)

    @cached_property
    def inverse_root(self) -> Floats:
        """The inverse of R, shaped (models, k, k)."""
        return np.ascontiguousarray(np.moveaxis(invert(self.solution.root), -1, 0))

    @cached_property
    def parts(self) -> tuple[Floats, Floats]:
        """The estimate, split into the part that stays and the part that is shrunk."""
        fixed = self.likelihood.fixed
        estimate = self.solution.estimate
        upper = np.triu(np.ones((fixed, len(estimate))))
        white = np.einsum("ic,icb,cb->bi", upper, self.solution.root[:fixed], estimate)
        stays = np.einsum("bki,bi->bk", self.inverse_root[..., :fixed], white)
        return stays, estimate.T - stays

    def _means(self) -> Floats:
        stays, shrinks = self.parts
        return stays + np.reshape(1 - self.scores.evidence.t, (-1, 1)) * shrinks

    def mean(self, weights: Floats) -> Floats:
        models = np.arange(len(self.rows)).repeat(self.columns.shape[1])
        shape = len(self.likelihood.newton.z), len(self.rows)
        return coo_array((self._means().ravel(), (self.columns.ravel(), models)), shape) @ weights

    def square(self, weight: Floats) -> Floats:
        _, t, t2 = self.scores.evidence
        s = np.reshape(1 - t, (-1, 1))
        sd_of_s = np.reshape(np.sqrt(np.maximum(t2 - t**2, 0)), (-1, 1))
        scale = np.sqrt(self.likelihood.dispersion * np.where(self.shrunk, np.maximum(s, 0), 1))
        vectors = np.stack([self._means(), sd_of_s * self.parts[1]], axis=2)
        root = np.concatenate([self.inverse_root * scale[:, None], vectors], axis=2)
        products = root @ np.multiply(root.mT, weight[:, None, None], order="C")
        count = len(self.likelihood.newton.z)
        places = self.columns[:, :, None] * count + self.columns[:, None]
        return (
            np.bincount(places.ravel(), products.ravel(), count**2)
            .reshape(count, count)
            .astype(float)
        )

    def project(self, targets: Floats) -> Projection:
        own = targets[self.columns]
        white = (self.inverse_root.mT @ own) ** 2
        fixed = self.likelihood.fixed
        stays, shrinks = (np.einsum("bk,bkr->br", part, own) for part in self.parts)
        return Projection(
            stays, shrinks, white[:, :fixed].sum(axis=1), white[:, fixed:].sum(axis=1)
        )

    def draw(self, which: Ints, s: Floats, sigma: Floats, rng: np.random.Generator) -> Floats:
        stays, shrinks = (part[which] for part in self.parts)
        scale = sigma[:, None] * np.sqrt(np.where(self.shrunk, s[:, None], 1))
        white = scale * rng.standard_normal(stays.shape)
        noise = (self.inverse_root[which] @ white[..., None])[..., 0]
        draws = np.zeros((len(which), len(self.likelihood.newton.z)))
        np.put_along_axis(draws, self.columns[which], stays + s[:, None] * shrinks + noise, axis=1)
        return draws
