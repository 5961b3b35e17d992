"""Data sets drawn as cross-product matrices, and BMA on a batch of them.

For normal rows, ``[X y]'[X y]`` is Wishart. Bartlett's decomposition writes it as ``(LT)(LT)'``,
where ``LL'`` is the covariance of a row and T is lower triangular, with standard normals below
the diagonal and chi variables on it. At p = 3 that takes 10 random numbers, whatever n is.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from bmacollin._common import Floats, check_choice
from bmacollin.kernel import AllSubsets, membership
from bmacollin.priors.coefficients import Evidence, Prior
from bmacollin.priors.models import ModelPrior, check_priors
from bmacollin.study.scenarios import Scenarios


class Results(NamedTuple):
    """BMA on each data set. The last two axes are (cases, data sets)."""

    log_probability: Floats  # models in the kernel's order
    probability: Floats
    inclusion: Floats
    coef: Floats


class Experiment:
    """How data sets are made and analysed. See `simulate` for the parameters."""

    def __init__(
        self,
        scenarios: Scenarios,
        intercept: bool,
        design: str,
        prior: Prior,
        model_prior: ModelPrior,
    ) -> None:
        check_priors(prior, model_prior)
        check_choice("design", design, ("random", "fixed"))
        self.n = scenarios.n
        self.p = scenarios.p
        self.sigma = scenarios.sigma
        self.df = self.n - bool(intercept)
        self.members = membership(self.p).T.astype(float)
        self.k = self.members.sum(axis=0).astype(int)[:, None]
        self.evidence = prior.for_sample(self.n, self.df)
        if model_prior.term_rates():
            raise ValueError("a study's predictors have no names: give Bernoulli a single rate")
        self.power = model_prior.power
        self.log_prior = model_prior.log_weight(self.k, self.p)
        if not np.isfinite(np.max(self.log_prior)):
            raise ValueError(
                f"{model_prior!r} must give some model a finite log weight, and none NaN or +inf"
            )
        # The random entries of T. The response's row matters most and comes first, where Sobol
        # points are most even. With X fixed it is the only random row.
        self.fixed = design == "fixed"
        rows = [self.p] if self.fixed else range(self.p, -1, -1)
        self.entries = [(i, j) for i in rows for j in range(i + 1)]

    def bartlett(
        self, shape: tuple[int, int], fill: Callable[[Floats, int | None], None]
    ) -> Floats:
        """Return T, shaped (m, m, cases, data sets). Only its lower triangle is set.

        ``fill(out, df)`` writes gamma(df / 2) variates, or standard normals if df is None.
        """
        t = np.empty((self.p + 1, self.p + 1, *shape))
        if self.fixed:
            t[:-1] = np.sqrt(self.n) * np.eye(self.p, self.p + 1)[..., None, None]  # X'X = nR
        for i, j in self.entries:
            fill(t[i, j], self.df - i if i == j else None)
            if i == j:
                np.sqrt(2 * t[i, i], out=t[i, i])
        return t

    def draw(self, rng: np.random.Generator, shape: tuple[int, int]) -> Floats:
        """Return T for independent random data sets."""

        def fill(out: Floats, df: int | None) -> None:
            if df is None:
                rng.standard_normal(out=out)
            else:
                rng.standard_gamma(df / 2, out=out)

        return self.bartlett(shape, fill)

    def cross_products(self, beta: Floats, corr: Floats, t: Floats) -> Floats:
        """Return ``[X y]'[X y]``, shaped (m, m, cases, data sets)."""
        m = self.p + 1
        root = np.zeros((len(beta), m, m))  # L
        root[:, :-1, :-1] = np.linalg.cholesky(corr)
        root[:, -1, :-1] = np.einsum("ci,cij->cj", beta, root[:, :-1, :-1])
        root[:, -1, -1] = self.sigma
        lt = np.empty((m, m, len(beta), t.shape[-1]))
        cross = np.empty_like(lt)
        for i in range(m):  # the slices skip the zeros of the triangular factors
            for j in range(i + 1):
                np.einsum("ck,kcr->cr", root[:, i, j : i + 1], t[j : i + 1, j], out=lt[i, j])
                np.einsum("kcr,kcr->cr", lt[i, : j + 1], lt[j, : j + 1], out=cross[i, j])
            cross[:i, i] = cross[i, :i]
        return cross

    def _weigh(self, cross: Floats) -> tuple[AllSubsets, Evidence, Floats]:
        """Return every model's fit, its evidence, and its log posterior weight."""
        subsets = AllSubsets(cross)
        evidence = self.evidence(subsets.rss / subsets.rss[0], self.k)
        log_p = evidence.log_bayes_factor + self.log_prior
        if self.power:  # det(R) is det(X'X) over the product of its diagonal
            log_scale = self.members.T @ np.log(np.diagonal(cross).T[:-1])
            log_p += self.power * (subsets.log_det() - log_scale)
        return subsets, evidence, log_p

    def best(self, cross: Floats) -> Floats:
        """Return the coefficients of each data set's most probable model, shaped (p, batch)."""
        subsets, evidence, log_p = self._weigh(cross)
        chosen = np.arange(len(log_p))[:, None] == log_p.argmax(axis=0)
        return subsets.average_coef(chosen * (1.0 - evidence.t))

    def analyse(self, beta: Floats, corr: Floats, t: Floats) -> Results:
        """Run BMA on every data set."""
        cross = self.cross_products(beta, corr, t)
        shape = cross.shape[2:]
        subsets, evidence, log_p = self._weigh(cross.reshape(self.p + 1, self.p + 1, -1))
        log_p -= log_p.max(axis=0)
        probability = np.exp(log_p)
        total = probability.sum(axis=0)
        probability /= total
        log_p -= np.log(total)
        inclusion = np.einsum("jm,mb->jb", self.members, probability)
        shrunk = probability * (1 - evidence.t) if np.any(evidence.t) else probability
        coef = subsets.average_coef(shrunk)
        return Results(
            log_probability=log_p.reshape(-1, *shape),
            probability=probability.reshape(-1, *shape),
            inclusion=inclusion.reshape(-1, *shape),
            coef=coef.reshape(-1, *shape),
        )
