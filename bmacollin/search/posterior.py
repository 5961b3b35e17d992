"""The posterior over models: what a search returns, and the questions that it can answer."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import NamedTuple, TypeVar

import numpy as np
from scipy.special import logsumexp

from bmacollin._common import Floats, Ints
from bmacollin.likelihoods.base import Likelihood, Moments, Sums
from bmacollin.models import Event, Models
from bmacollin.parallel import run_blocks
from bmacollin.regressions import widest
from bmacollin.search import resampling
from bmacollin.search.batch import Batch, Best, Collector, Source, Total
from bmacollin.search.lists import Stored, add_up, log_posteriors
from bmacollin.space.space import Space

KEPT = 1000  # the best models, kept from the search
RESERVOIR = 2**16  # models that stand for all of them in intervals and draws
REFIT_SECONDS = 0.6  # roughly what fitting those again may cost
RESOLUTION = 2e-4  # a sampler can miss models with this much probability altogether
TINY = 1e-280  # a smaller probability may have lost digits to underflow

Gathered = TypeVar("Gathered", bound=Collector)


class Accuracy(NamedTuple):
    """How a posterior was found, and how well. The arrays are of inclusion probabilities."""

    method: str
    error: Floats
    rhat: Floats
    converged: bool = True
    chains: int = 0
    steps: int = 0
    cut_off: bool = False  # from probable models with nearly as many columns as rows


class Chances(NamedTuple):
    """The log probabilities of some events and of their opposites, and their standard errors."""

    log_yes: Floats
    log_no: Floats
    error: Floats  # of the probabilities


class Resample(NamedTuple):
    """Models whose weights, which sum to 1, are unbiased for any average."""

    batch: Batch
    weight: Floats
    emphasis: Floats  # how much likelier each was to be kept than its weight alone would make it


def scan(
    source: Source, likelihood: Likelihood, make: Callable[[], Gathered], jobs: int, sums: bool
) -> tuple[Gathered, Sums | None]:
    """Show every model to a collector from `make`, block by block, and merge them in order."""
    work = partial(_walk, source, likelihood, make, sums)
    gathered = make()
    total = None
    for part, more in run_blocks(work, range(source.blocks()), jobs, "visiting models"):
        gathered.merge(part)
        if more:
            total = total + more if total else more
    return gathered, total


def _walk(
    source: Source, likelihood: Likelihood, make: Callable[[], Gathered], sums: bool, block: int
) -> tuple[Gathered, Sums | None]:
    gathered = make()
    return gathered, source.walk(block, likelihood, gathered.add, sums)


@dataclass(eq=False)
class Posterior:
    """Weighted models. Many are not stored, so that each new question is another pass.

    Attributes
    ----------
    count : int
        The number of models.
    log_total : float
        Of their weights.
    log_normaliser : float
        What to subtract from `Batch.log_posterior` to get a log probability.
    best : Batch
        The most probable, in order.
    inclusion, exclusion : arrays
        Each is summed from its own models, so that odds stay accurate near 0 and 1.
    sums : Sums or None
        Of the coefficients, if the search found them on its way.
    shares : array of shape (models, groups) or None
        For a sample, which is `Stored`: how each model's weight splits between groups of chains.
    """

    space: Space
    likelihood: Likelihood
    source: Source
    seed: int
    jobs: int
    accuracy: Accuracy
    count: int
    log_total: float
    log_normaliser: float
    best: Batch
    inclusion: Floats
    exclusion: Floats
    sums: Sums | None = None
    shares: Floats | None = None

    def gather(self, make: Callable[[], Gathered]) -> Gathered:
        """Return a collector from `make` that has seen every model."""
        return scan(self.source, self.likelihood, make, self.jobs, sums=False)[0]

    def average(self, function: Callable[[Models, Floats], Floats]) -> Floats:
        """Return the sum of ``function(models, probabilities)`` over all batches."""
        log_total = self.log_total

        def weigh(batch: Batch) -> Floats:
            return function(batch.models, np.exp(batch.log_weight - log_total))

        return self.gather(partial(Total, weigh)).value

    def highest(self, key: Callable[[Batch], Floats], count: int) -> Batch:
        """Return the models with the highest key, in order."""
        return self.gather(partial(Best, key, count)).result()[0]

    def chances(self, events: Sequence[Event], floor: float = -np.inf) -> Chances:
        """Return the probabilities of events, ignoring models whose log weight is below `floor`."""
        split = partial(_log_weights, events, floor)
        both = self.gather(partial(Total, split, np.logaddexp)).value
        log_yes, log_no = both - np.logaddexp(*both)
        if not isinstance(self.source, Stored) or self.shares is None:
            return Chances(log_yes, log_no, np.zeros(len(events)))
        holds = np.array([event.holds(self.source.batch.models) for event in events])
        return Chances(log_yes, log_no, spread(holds @ self.shares, self.shares.sum(axis=0)))

    @cached_property
    def marginals(self) -> Chances:
        """The `chances` of each term."""
        with np.errstate(divide="ignore"):
            chances = Chances(np.log(self.inclusion), np.log(self.exclusion), self.accuracy.error)
        extreme = np.flatnonzero(np.minimum(self.inclusion, self.exclusion) < TINY)
        if self.shares is None and len(extreme):
            # The best model with the term flipped shows how far down it is worth looking.
            flips = np.arange(self.space.terms) == extreme[:, None]
            flipped = Models.from_dense(self.best.models[:1].dense() ^ flips)
            floor = log_posteriors(self.space, self.likelihood, flipped).min() - 40
            exact = self.chances([Event(any_of=(term,)) for term in extreme.tolist()], floor)
            chances.log_yes[extreme] = exact.log_yes
            chances.log_no[extreme] = exact.log_no
        return chances

    @cached_property
    def reservoir(self) -> tuple[Batch, Floats]:
        """Up to `RESERVOIR` models and their probabilities, with rare terms well covered."""
        if isinstance(self.source, Stored) and (self.count <= RESERVOIR or self.shares is not None):
            batch = self.source.batch
            return batch, np.exp(batch.log_weight - self.log_total)
        priority = resampling.Priority(self.log_total, self.inclusion, self.seed)
        return priority.weigh(
            *self.gather(partial(Best, priority, RESERVOIR + 1)).result(), RESERVOIR
        )

    def resample(self, size: int, cover_rare: bool, refit: bool = True) -> Resample:
        """Return at most `size` models. If they are to be refitted, fewer where that is slow."""
        rows, weight, emphasis = self._choose(size, cover_rare, refit)
        return Resample(self.reservoir[0][rows], weight, emphasis)

    def _choose(self, size: int, cover_rare: bool, refit: bool) -> tuple[Ints, Floats, Floats]:
        batch, weight = self.reservoir
        if refit:
            widths = self.space.widths.astype(float)
            if self.likelihood.is_quadratic:
                widths[widest(self.space.widths)] = 0
            seconds = weight @ self.likelihood.seconds(batch.models.total(widths))
            size = min(size, max(int(REFIT_SECONDS / seconds), 1024))
        emphasis: Floats = np.ones(len(batch))
        if cover_rare:
            emphasis = resampling.emphasis(batch.models, self.inclusion)
        order = self._strata
        kept = resampling.coarsen(
            (weight * emphasis)[order], size, np.random.default_rng(self.seed)
        )
        rows = order[kept > 0]
        weight = kept[kept > 0] / emphasis[rows]
        return rows, weight / weight.sum(), emphasis[rows]

    @cached_property
    def _strata(self) -> Ints:
        """The reservoir's order by its most doubtful terms, which puts similar models together."""
        rank = np.argsort(np.argsort(-self.inclusion * self.exclusion, kind="stable"))
        return np.argsort(self.reservoir[0].models.total(0.5 ** np.minimum(rank, 60)))

    @property
    def moments(self) -> Moments:
        """The posterior moments of the coefficients."""
        return self._moments_and_groups[0]

    def error_of_mean(self, targets: Floats) -> Floats:
        """Return the Monte Carlo error of ``targets @ moments.mean``."""
        groups = self._moments_and_groups[1]
        if groups is None:
            return np.zeros(targets.shape[0])
        means, weight = groups
        return spread(targets @ (means - self.moments.mean[:, None]) * weight, weight)

    @cached_property
    def _moments_and_groups(self) -> tuple[Moments, tuple[Floats, Floats] | None]:
        """The moments and, for a sample, the mean and the weight of each group of chains."""
        if self.sums:
            return self.likelihood.moments(self.sums), None
        assert self.shares is not None
        rows, weight, _ = self._choose(RESERVOIR, cover_rare=True, refit=True)
        models = self.reservoir[0].models[rows]
        shares = self.shares[rows] * (weight / self.shares[rows].sum(axis=1))[:, None]
        group_weight = np.maximum(shares.sum(axis=0), 1e-300)
        sums = None
        means = []
        for fits in self.likelihood.fit(models):
            part = add_up(self.likelihood, fits, models[fits.rows], np.log(weight[fits.rows]))
            sums = sums + part if sums else part
            means.append(fits.mean(shares[fits.rows] / group_weight))
        groups = self.likelihood.coefficients(np.sum(means, axis=0)), group_weight
        assert sums is not None
        return self.likelihood.moments(sums), groups


def spread(sums: Floats, weight: Floats) -> Floats:
    """Return the standard error of ``sum(sums) / sum(weight)``, over independent groups.

    The groups lie along the last axis.
    """
    count = weight.shape[-1]
    total = weight.sum(axis=-1, keepdims=True)
    residual = (sums - weight * sums.sum(axis=-1, keepdims=True) / total) / total
    return np.sqrt(np.sum(residual**2, axis=-1) * count / (count - 1)).astype(float)


def _log_weights(events: Sequence[Event], floor: float, batch: Batch) -> Floats:
    """Return the log weight of the models for and against each event, shaped (2, events)."""
    if floor > -np.inf:
        batch = batch[np.flatnonzero(batch.log_weight > floor)]
    totals = np.full((2, len(events)), -np.inf)
    highest = batch.log_weight.max(initial=-np.inf)
    if highest > -np.inf:
        weight = np.exp(batch.log_weight - highest)
        for i, event in enumerate(events):
            holds = event.holds(batch.models)
            for side, chosen in enumerate([holds, ~holds]):
                total = np.einsum("m,m", weight, chosen)
                if total > TINY:
                    totals[side, i] = highest + np.log(total)
                elif chosen.any():
                    totals[side, i] = logsumexp(batch.log_weight[chosen])
    return totals
