"""What the rounds of a sampler's run leave behind, and the estimates that come of it."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from bmacollin._common import Floats, Ints
from bmacollin.search import posterior, resampling
from bmacollin.search.batch import Batch
from bmacollin.search.pooling import grouping, pooling_weights
from bmacollin.search.posterior import spread

GROUPS = 32  # of chains, whose spread gives the error of any average over the visited models


class Visits(NamedTuple):
    """Models that the chains visited, and the chain, or part of one, that made each visit."""

    batch: Batch
    maker: Ints

    @staticmethod
    def join(parts: list["Visits"]) -> "Visits":
        """Put several lists together."""
        batch = Batch.join([part.batch for part in parts])
        return Visits(batch, np.concatenate([part.maker for part in parts]))

    def condensed(self, inclusion: Floats, rng: np.random.Generator) -> "Visits":
        """Merge repeats. If there are still too many, keep a resample and the best."""
        hashes = self.batch.models.hashes()
        makers = int(self.maker.max()) + 1
        keys = hashes // makers * makers + self.maker.astype(np.uint64)
        _, first, same = np.unique(keys, return_index=True, return_inverse=True)
        batch = self.batch[first]
        weight = np.bincount(same, np.exp(self.batch.log_weight)).astype(float)
        keep = batch.log_posterior > -np.inf
        if len(batch) > 2 * posterior.RESERVOIR:
            emphasis = resampling.emphasis(batch.models, inclusion)
            weight = resampling.thin(weight * emphasis, 2 * posterior.RESERVOIR, rng) / emphasis
            distinct = np.unique(hashes[first], return_index=True)[1]
            best = distinct[np.argsort(-batch.log_posterior[distinct])[: posterior.KEPT]]
            keep &= (weight > 0) | np.isin(np.arange(len(batch)), best)
        with np.errstate(divide="ignore"):
            return Visits(replace(batch, log_weight=np.log(weight))[keep], self.maker[first[keep]])


class Round(NamedTuple):
    """A part of the run. The sums are as in `Stretch`, for all the chains."""

    start: int
    inside: Floats
    outside: Floats
    held: Floats
    visits: Visits


def rhat(inside: Floats, outside: Floats) -> Floats:
    """Return ``sqrt(1 + between / within)`` for each term, from (chains, terms) sums.

    `between` is the variance of the chains' own estimates, and `within` the mean variance of the
    term's indicator in a chain, taken as at least 0.001 (Gelman and Rubin 1992).
    """
    each = inside / np.maximum(inside + outside, 1e-300)
    within = np.maximum(np.mean(each * (1 - each), axis=0), 1e-3)
    return np.sqrt(1 + each.var(axis=0, ddof=1) / within)


def drifts(early: Round, late: Round) -> bool:
    """Say whether an early round still bears the mark of the start.

    All chains can be out in the same direction, which their spread would never show.
    """
    estimates = []
    variance = np.zeros(early.inside.shape[1])
    for each in (early, late):
        weight = each.inside + each.outside + 1e-300
        estimates.append(each.inside.sum(axis=0) / weight.sum(axis=0))
        variance += spread(each.inside.T, weight.T) ** 2
    return bool(np.any(abs(estimates[0] - estimates[1]) > 0.01 + 4 * np.sqrt(variance)))


class Estimates(NamedTuple):
    """For each term, apart from the `pooling_weights` that gave them."""

    inclusion: Floats
    exclusion: Floats
    error: Floats
    rhat: Floats
    pooling: Floats


def estimate(rounds: list[Round]) -> Estimates:
    """Pool the chains, and take the errors from how much they disagree."""
    inside = np.array([each.inside for each in rounds])
    outside = np.array([each.outside for each in rounds])
    held = np.array([each.held for each in rounds])
    agreement = rhat(inside.sum(axis=0), outside.sum(axis=0))
    noise = spread(inside.sum(axis=0).T, (inside + outside).sum(axis=0).T + 1e-300)
    pooling = pooling_weights(inside - held, noise)
    inside = inside.reshape(len(pooling), -1).T @ pooling
    outside = outside.reshape(len(pooling), -1).T @ pooling
    weight = inside + outside + 1e-300
    return Estimates(
        inclusion=inside.sum(axis=1) / weight.sum(axis=1),
        exclusion=outside.sum(axis=1) / weight.sum(axis=1),
        error=spread(inside, weight),
        rhat=agreement,
        pooling=pooling,
    )


def visited_models(
    rounds: list[Round], estimates: Estimates, rng: np.random.Generator
) -> tuple[Batch, Floats]:
    """Return the distinct models, and how their weights, which sum to 1, split between groups."""
    chains = len(rounds[0].inside)
    parts = [
        Visits(each.visits.batch, number * chains + each.visits.maker)
        for number, each in enumerate(rounds)
    ]
    batch, part = Visits.join(parts).condensed(estimates.inclusion, rng)
    if not len(batch):
        raise ValueError("the sampler met no model that the model prior allows")
    _, first, same = np.unique(batch.models.hashes(), return_index=True, return_inverse=True)
    pooling = estimates.pooling
    by_part = csr_array((np.exp(batch.log_weight), (same, part)), (len(first), len(pooling)))
    shares = by_part @ (pooling @ grouping(pooling.shape[1], GROUPS))
    shares /= shares.sum()
    with np.errstate(divide="ignore"):
        return replace(batch[first], log_weight=np.log(shares.sum(axis=1))), shares
