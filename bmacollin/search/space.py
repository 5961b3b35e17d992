"""Which models are admissible, and what each one's fit is worth."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from math import comb
from typing import Any

import numpy as np
from scipy.sparse import csr_array, eye_array

from bmacollin._common import Array
from bmacollin.priors.coefficients import Criterion, Evidence, Prior
from bmacollin.priors.models import ModelPrior

# A model is singular if one of its columns has 1 - R² below this on the others before it.
SINGULAR = 1e-9


@dataclass(frozen=True, eq=False)
class Space:
    """The models of one data set.

    Attributes
    ----------
    cross : array
        Cross-products of the centred columns, then the response, each scaled to length 1.
    widths : array
        Number of columns in each term.
    parents : list of lists
        For each term, the earlier terms that it needs.
    forced : array of bool
        The terms that every model holds. The others are free.
    max_size : int
        Most free terms in a model.
    """

    cross: Array
    n: int
    widths: Array
    parents: list[list[int]]
    forced: Array
    max_size: int
    prior: Prior
    model_prior: ModelPrior

    @cached_property
    def free(self) -> Array:
        """The numbers of the free terms."""
        return np.flatnonzero(~self.forced)

    @cached_property
    def starts(self) -> Array:
        """Each term's first column, followed by the response's."""
        return np.concatenate([[0], np.cumsum(self.widths)])

    @cached_property
    def columns(self) -> csr_array:
        """The (terms, columns) matrix that marks each term's columns."""
        return eye_array(len(self.widths), format="csc")[:, self.owner].tocsr()

    @cached_property
    def owner(self) -> Array:
        """The term that each column belongs to."""
        return np.repeat(np.arange(len(self.widths)), self.widths)

    @cached_property
    def needs(self) -> csr_array:
        """The (terms, terms) matrix whose row marks a term's parents."""
        pairs = [(term, parent) for term, parents in enumerate(self.parents) for parent in parents]
        at = np.array(pairs, int).reshape(-1, 2).T
        return csr_array((np.ones(len(pairs)), tuple(at)), shape=(len(self.parents),) * 2)

    @property
    def max_columns(self) -> int:
        """Most columns in a model: with more, nothing is left to estimate sigma."""
        return self.n - 2

    @cached_property
    def largest(self) -> int:
        """Most free terms that fit within both limits."""
        room = self.max_columns - self.widths[self.forced].sum()
        return min(self.max_size, int(np.sum(np.sort(self.widths[self.free]).cumsum() <= room)))

    @cached_property
    def log_prior(self) -> Array:
        """Log prior weight by number of free terms, before dilution."""
        sizes = np.arange(len(self.free) + 1)
        return np.asarray(self.model_prior.log_weight(sizes, len(self.free)), float)

    @cached_property
    def evidence(self) -> Any:
        """The prior's evidence, as a function of ``(rss, k)``."""
        return self.prior.for_sample(self.n, self.n - 1)

    @cached_property
    def count(self) -> int:
        """The number of models, leaving aside singularity. With many interactions, a bound."""
        mains = sorted({p for parents in self.parents for p in parents if not self.forced[p]})
        mains = mains if len(mains) <= 16 else []
        # Each choice of the terms that others need leaves some number of further terms available.
        chosen, bit = np.arange(2 ** len(mains)), {term: 1 << i for i, term in enumerate(mains)}
        valid, available = np.ones(len(chosen), bool), np.zeros(len(chosen), int)
        for term in self.free:
            needed = sum(bit.get(parent, 0) for parent in self.parents[term])
            allowed = chosen & needed == needed
            if term in bit:
                valid &= allowed | (chosen & bit[term] == 0)
            else:
                available += allowed
        kinds = np.column_stack([available, self.largest - np.bitwise_count(chosen).astype(int)])
        kinds, repeats = np.unique(kinds[valid], axis=0, return_counts=True)
        return sum(int(r) * subsets(*kind) for kind, r in zip(kinds, repeats, strict=True))

    def members(self, models: Sequence[Any]) -> csr_array:
        """Return the (models, terms) matrix of zeros and ones for some lists of terms."""
        terms = np.concatenate([np.zeros(0, int), *models]).astype(int)
        starts = np.cumsum([0, *map(len, models)])
        return csr_array((np.ones(len(terms)), terms, starts), (len(models), len(self.widths)))

    def score(self, rss: Array, k: Array, size: Array, log_det: Any) -> tuple[Array, Evidence]:
        """Return each model's log posterior, up to a constant, and its evidence."""
        evidence = self.evidence(rss, k)
        log_posterior = evidence.log_bayes_factor + self.log_prior.take(size, mode="clip")
        if self.model_prior.power:
            log_posterior += self.model_prior.power * log_det
        return log_posterior, evidence

    @property
    def least_rss(self) -> float:
        """The smallest 1 - R² that rounding error leaves meaningful."""
        return max(1e-11, 1e-13 * self.n)

    def checked(self, rss: Array, k: Array) -> Array:
        """Return `rss` kept positive, refusing a fit so close that rounding error would rule."""
        least = self.least_rss
        if rss.min(initial=1) >= least:
            return rss
        # A nearly saturated model can fit that well by chance.
        if np.any((rss < least) & ((k < self.n - 4) | (k == len(self.owner)))):
            raise ValueError(
                f"the response is an exact function of the predictors (1 - R² is below {least:g}), "
                "so there is no noise to weigh models against. Is it among the predictors?"
            )
        return np.maximum(rss, least)

    def noise(self, rss: Array, k: Array, t: Any, t2: Any) -> tuple[Array, Array]:
        """Return the posterior means of sigma² and of ``(1 - t) sigma²``.

        Given t, sigma² is inverse gamma with mean ``(rss + t R²) / (n - 3)``. Under BIC and AIC
        the convention is the least-squares estimate.
        """
        if isinstance(self.prior, Criterion):
            return (variance := rss / (self.n - 1 - k)), variance
        df, s = self.n - 3, 1 - t
        return rss * (s / df) + t / df, rss * ((s - t + t2) / df) + (t - t2) / df


def subsets(items: int, most: int) -> int:
    """Return the number of ways to choose at most `most` of `items` things."""
    if most >= items:
        return 2 ** int(items)
    return sum(comb(items, size) for size in range(most + 1))
