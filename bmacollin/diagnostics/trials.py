"""BMA on normal responses simulated for the X that is at hand."""

from functools import cache
from itertools import combinations
from typing import NamedTuple

import numpy as np
from scipy.optimize import brentq
from scipy.special import gammaln, ndtri, softmax
from scipy.stats import qmc

from bmacollin._common import Floats, Ints
from bmacollin.kernel import membership
from bmacollin.likelihoods.normal import Normal
from bmacollin.models import Models
from bmacollin.regressions import solve
from bmacollin.search.resampling import thin
from bmacollin.space.similarity import similarity
from bmacollin.space.space import Space

DRAWS = 128  # responses behind a smallest effect
NEAR = 4  # stand-ins whose every combination is tried
FAR = 16  # random sets of the other terms, roughly
MANY = 40  # with more terms, only a real resemblance makes a stand-in, and FAR is halved


class Quadratics(NamedTuple):
    """Sums of squares of ``b signal + noise``, as ``b² signal + 2 b mixed + noise``."""

    signal: Floats  # (models, 1)
    mixed: Floats  # (models, draws)
    noise: Floats

    def at(self, b: float) -> Floats:
        return b**2 * self.signal + 2 * b * self.mixed + self.noise


class Contest:
    """Some admissible models, and responses ``b signal + noise``. A new b needs no regression."""

    def __init__(
        self,
        trials: "Trials",
        models: Models,
        signal: Floats,
        noise: Floats,
        rng: np.random.Generator,
    ) -> None:
        space = trials.space
        self.likelihood = trials.likelihood
        self.log_prior = space.weigh(models)
        self.admissible = np.flatnonzero(self.log_prior > -np.inf)
        models = models[self.admissible]
        self.columns = models.total(space.widths).astype(int)[:, None]
        y = np.column_stack([signal, noise])
        unexplainable = 2 * rng.standard_gamma((self.likelihood.df - len(y)) / 2, noise.shape[1])
        self.total = Quadratics(
            signal @ signal, signal @ noise, np.sum(noise**2, axis=0) + unexplainable
        )
        with_signal = np.zeros((len(models), y.shape[1]))
        with_itself = np.zeros(with_signal.shape)
        overlaps = trials.x.T @ y
        for group in solve(space.gram, space.widths, models):
            lowered = group.shared.lower(overlaps)
            whitened = [(group.rows, lowered[group.shared.columns][None])]
            whitened += [(group.rows[part.rows], part.whiten(lowered)) for part in group.parts]
            for rows, white in whitened:
                with_signal[rows] += np.sum(white[..., :1] * white, axis=1)
                with_itself[rows] += np.sum(white**2, axis=1)
        self.explained = Quadratics(with_signal[:, :1], with_signal[:, 1:], with_itself[:, 1:])

    def log_posterior(self, b: float) -> Floats:
        """Return the log posterior of the admissible models, shaped (models, draws)."""
        misfit = np.clip(1 - self.explained.at(b) / self.total.at(b), self.likelihood.least, 1)
        evidence = self.likelihood.evidence(misfit, self.columns)
        return evidence.log_bayes_factor + self.log_prior[self.admissible, None]


class Trials:
    """Simulations for the free terms. `x` is their columns in an orthonormal basis of the span."""

    def __init__(self, space: Space, likelihood: Normal, seed: int) -> None:
        self.space = space
        self.likelihood = likelihood
        self.seed = seed
        _, values, vectors = np.linalg.svd(likelihood.coordinates[:, :-1], full_matrices=False)
        self.x = (values[:, None] * vectors)[values > 1e-9][: likelihood.df]
        self.alike = similarity(space, np.arange(space.terms))
        self.even = ndtri(qmc.Sobol(NEAR + 1, rng=seed).random(DRAWS) + 2.0**-31).T

    def smallest_effect(self, term: int) -> float:
        """Return the standardised coefficient, in residual sds, with average inclusion 0.5.

        The other coefficients are zero. Inclusion is summed over every combination of the term and
        its closest stand-ins, and over an importance sample of the remaining terms.
        """
        space = self.space
        rng = np.random.default_rng([self.seed, term])
        near, others = self._stand_ins(term)
        far, log_count = self._far_sets(others, rng)
        holds = np.zeros((len(far), 2 ** len(near), space.terms), bool)
        holds[:, :, near] = membership(len(near))
        for block, terms in zip(holds, far, strict=True):
            block[:, terms] = True
        holds = holds.reshape(-1, space.terms)

        # For a factor, take the contrast that the other terms mimic best.
        own = space.spans[term]
        contrast = np.linalg.svd(space.gram[own].astype(float), full_matrices=False).U[:, 0]
        signal = self.x[:, own] @ contrast
        # Noise along the term and its stand-ins matters most, so it is spread out evenly.
        directions = [self.x[:, space.spans[other][0]] for other in near[1 : NEAR + 1]]
        axes = np.linalg.qr(np.column_stack([signal, *directions])).Q
        noise = rng.standard_normal((len(self.x), DRAWS))
        noise += axes @ (self.even[: axes.shape[1]] - axes.T @ noise)
        contest = Contest(self, Models.from_dense(holds), signal, noise, rng)
        inside = holds[contest.admissible, term]
        log_count = log_count.repeat(2 ** len(near))[contest.admissible, None]

        @cache
        def excess(b: float) -> float:
            probability = softmax(contest.log_posterior(b) + log_count, axis=0)
            return probability[inside].sum() / DRAWS - 0.500001

        low = 0.0
        for high in (2.0, 3.5, 6.0, 12.0, 50.0, 1000.0) if inside.any() else ():
            if excess(high) > 0:
                return brentq(excess, low, high, rtol=0.01) if excess(low) < 0 else 0
            low = high
        return np.inf

    def _stand_ins(self, term: int) -> tuple[list[int], Ints]:
        """Return the term with its parents and closest stand-ins, and the other terms."""
        family = [term, *self.space.parents[term]]
        others = np.argsort(-self.alike[term], kind="stable")
        others = others[~np.isin(others, family)]
        spare = max(NEAR + 1 - len(family), 0)
        if self.space.terms > MANY:
            spare = min(spare, int(np.sum(self.alike[term, others] > 0.5)))
        return [*family, *others[:spare]], others[spare:]

    def _far_sets(self, terms: Ints, rng: np.random.Generator) -> tuple[list[Ints], Floats]:
        """Return random sets of terms, and the log of the number of sets that each stands for."""
        space = self.space
        df = self.likelihood.df
        total = FAR if space.terms <= MANY else FAR // 2
        size = np.arange(min(len(terms), space.largest) + 1)
        log_sets = gammaln(len(terms) + 1) - gammaln(size + 1) - gammaln(len(terms) - size + 1)
        # Favour the sizes that would be probable beside one real term.
        columns = np.minimum(size + 1, space.max_columns)
        typical = self.likelihood.evidence((df - columns) / (df + 7), columns).log_bayes_factor
        log_prior = np.maximum(
            space.size_weights.take(size + 1, mode="clip"), space.size_weights[size]
        )
        wanted = total * softmax((typical + log_prior + log_sets) / 2)
        wanted[0] = max(wanted[0], 1)
        kept = thin(wanted, total, rng)
        sets = []
        log_count = []
        for i in np.flatnonzero(kept > 1e-3):
            count = int(min(np.ceil(kept[i]), np.round(np.exp(min(log_sets[i], 9)))))
            order = np.tile(rng.permutation(terms), count)  # covers the terms evenly
            sets += [order[j * i : (j + 1) * i] for j in range(count)]
            log_count += [log_sets[i] + np.log(kept[i] / wanted[i] / count)] * count
        return sets, np.array(log_count)

    def recovery(self, truth: list[int], signal: Floats, rivals: Models, draws: int = 400) -> float:
        """Return how often a model would be the most probable, if it were true.

        `signal` is its standardised coefficients, in residual sds. It competes with `rivals`, and
        with itself after adding, swapping or dropping terms.
        """
        rng = np.random.default_rng(self.seed)
        inside = set(truth)
        rest = np.setdiff1d(np.arange(self.space.terms), truth)
        models = [inside, *(inside ^ {term} for term in range(self.space.terms))]
        models += [inside - set(pair) for pair in combinations(truth, 2)][:200]
        for old in truth:
            closest = rest[np.argsort(-self.alike[old, rest])[: 300 // len(truth) + 1]]
            models += [inside - {old} | {new} for new in closest.tolist()]
        models += map(set, rivals.lists())
        distinct = Models.from_lists(list(dict.fromkeys(map(frozenset, models))), self.space.terms)
        noise = rng.standard_normal((len(self.x), draws))
        scores = Contest(self, distinct, self.x @ signal, noise, rng).log_posterior(1.0)
        tied = scores > scores.max(axis=0) - 1e-6  # exact twins share the win
        return float(np.mean(tied[0] / tied.sum(axis=0)))
