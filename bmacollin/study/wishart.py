"""Data sets drawn as cross-product matrices, and BMA on a batch of them.

For normal rows, ``[X y]'[X y]`` is Wishart. Bartlett's decomposition writes it as ``(LT)(LT)'``,
where ``LL'`` is the covariance of a row and T is lower triangular, with standard normals below
the diagonal and chi variables on it. At p = 3 that takes 10 random numbers, whatever n is.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from bmacollin._common import Array, check_choice
from bmacollin.kernel import AllSubsets, membership
from bmacollin.priors.coefficients import Prior
from bmacollin.priors.models import ModelPrior, check_priors
from bmacollin.study.scenarios import Scenarios


class Results(NamedTuple):
    """BMA on each data set. The last two axes are (cases, data sets)."""

    log_probability: Array  # models in the kernel's order
    probability: Array
    inclusion: Array
    coef: Array


class Experiment:
    """How data sets are made and analysed. See `simulate` for the parameters."""

    def __init__(
        self, s: Scenarios, intercept: bool, design: str, prior: Prior, model_prior: ModelPrior
    ) -> None:
        check_priors(prior, model_prior)
        check_choice("design", design, ("random", "fixed"))
        self.n, self.p, self.sigma, self.df = s.n, s.p, s.sigma, s.n - bool(intercept)
        self.members = membership(s.p).T.astype(float)
        self.k = self.members.sum(axis=0).astype(int)[:, None]
        self.evidence = prior.for_sample(self.n, self.df)
        self.log_prior, self.power = model_prior.log_weight(self.k, s.p), model_prior.power
        # The random entries of T. The response's row matters most and comes first, where Sobol
        # points are most even. With X fixed it is the only random row.
        self.fixed = design == "fixed"
        rows = [s.p] if self.fixed else range(s.p, -1, -1)
        self.entries = [(i, j) for i in rows for j in range(i + 1)]

    def bartlett(self, shape: tuple[int, int], fill: Callable[[Array, int | None], Any]) -> Array:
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

    def draw(self, rng: np.random.Generator, shape: tuple[int, int]) -> Array:
        """Return T for independent random data sets."""

        def fill(out: Array, df: int | None) -> Array:
            return rng.standard_gamma(df / 2, out=out) if df else rng.standard_normal(out=out)

        return self.bartlett(shape, fill)

    def cross_products(self, beta: Array, corr: Array, t: Array) -> Array:
        """Return ``[X y]'[X y]``, shaped (m, m, cases, data sets)."""
        m = self.p + 1
        root = np.zeros((len(beta), m, m))
        root[:, :-1, :-1] = np.linalg.cholesky(corr)
        root[:, -1, :-1] = np.einsum("ci,cij->cj", beta, root[:, :-1, :-1])
        root[:, -1, -1] = self.sigma
        lt, cross = np.empty((2, m, m, len(beta), t.shape[-1]))
        for i in range(m):  # the slices skip the zeros of the triangular factors
            for j in range(i + 1):
                np.einsum("ck,kcr->cr", root[:, i, j : i + 1], t[j : i + 1, j], out=lt[i, j])
                np.einsum("kcr,kcr->cr", lt[i, : j + 1], lt[j, : j + 1], out=cross[i, j])
            cross[:i, i] = cross[i, :i]
        return cross

    def analyse(self, beta: Array, corr: Array, t: Array) -> Results:
        """Run BMA on every data set."""
        cross = self.cross_products(beta, corr, t)
        shape = cross.shape[2:]
        cross = cross.reshape(self.p + 1, self.p + 1, -1)
        subsets = AllSubsets(cross)
        evidence = self.evidence(subsets.rss / subsets.rss[0], self.k)
        log_p = evidence.log_bayes_factor + self.log_prior
        if self.power:
            log_scale = self.members.T @ np.log(np.diagonal(cross).T[:-1])
            log_p += self.power * (subsets.log_det() - log_scale)
        log_p -= log_p.max(axis=0)
        probability = np.exp(log_p)
        total = probability.sum(axis=0)
        probability /= total
        log_p -= np.log(total)
        inclusion = np.einsum("jm,mb->jb", self.members, probability)
        shrunk = probability * (1 - evidence.t) if np.any(evidence.t) else probability
        coef = subsets.average_coef(shrunk)
        return Results(*(a.reshape(-1, *shape) for a in (log_p, probability, inclusion, coef)))
