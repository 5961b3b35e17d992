"""The probability of an event about terms, before and after the data."""

from dataclasses import replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from scipy.special import gammaln, softmax

from bmacollin._common import Array
from bmacollin.priors.coefficients import Evidence, Prior
from bmacollin.search.posterior import Posterior


class Event(NamedTuple):
    """The model holds one of `any_of` (if there are any), all of `all_of` and none of `none_of`."""

    any_of: list[int]
    all_of: list[int]
    none_of: list[int]

    def holds(self, members: Any, terms: int) -> Array:
        """Return whether each model satisfies the event."""
        some, every, none = (members @ np.isin(np.arange(terms), g).astype(float) for g in self)
        return (some >= bool(self.any_of)) & (every == len(set(self.all_of))) & (none == 0)


def chances(posterior: Posterior, events: list[Event]) -> Array:
    """Return P(event) and P(not event), shaped (events, 2), from one pass.

    Each is summed from its own models, so that odds stay accurate near 0 and 1.
    """

    def split(members: Any, p: Array) -> Array:
        holds = [event.holds(members, len(posterior.space.widths)) for event in events]
        return np.array([[np.sum(p * yes), np.sum(p * ~yes)] for yes in holds])

    both = posterior.average(split)
    return both / both.sum(axis=1, keepdims=True)


def size_chances(posterior: Posterior) -> Array:
    """Return the probability of each number of free terms."""
    free, sizes = 1.0 - posterior.space.forced, len(posterior.space.free) + 1
    return posterior.average(lambda members, p: np.bincount((members @ free).astype(int), p, sizes))


class _NoData(Prior):
    def evidence(self, rss: Array, k: Array, n: int, df: int) -> Evidence:
        return Evidence(np.zeros(np.shape(rss)))


class Beforehand:
    """Prior probabilities: in closed form if a model's weight depends on its size alone.

    Otherwise they come from the same search with the likelihood switched off.
    """

    def __init__(self, posterior: Posterior) -> None:
        self.posterior, s = posterior, posterior.space
        widths = np.sort(s.widths[s.free])[::-1]
        all_fit = widths[: s.largest].sum() + s.widths[s.forced].sum() <= s.max_columns
        self.by_size = all_fit and not (
            s.needs.nnz or s.model_prior.power or posterior.met_singular
        )

    @cached_property
    def search(self) -> Posterior:
        """The search without the likelihood. The response becomes pure noise."""
        cross = self.posterior.space.cross.copy()
        cross[-1, :-1] = cross[:-1, -1] = 0
        return self.posterior.repeat(replace(self.posterior.space, cross=cross, prior=_NoData()))

    @cached_property
    def sizes(self) -> Array:
        """The probability of each number of free terms."""
        if not self.by_size:
            return size_chances(self.search)
        s = self.posterior.space
        size = np.arange(len(s.free) + 1)
        log_weight = s.log_prior + _log_comb(len(s.free), size)
        return softmax(np.where(size <= s.largest, log_weight, -np.inf))

    @cached_property
    def inclusion(self) -> Array:
        """Each term's inclusion probability."""
        if not self.by_size:
            return self.search.inclusion
        s = self.posterior.space
        return np.where(s.forced, 1, self._pattern(set(s.free[:1]), set()))

    def chances(self, events: list[Event]) -> Array:
        """Return P(event) and P(not event), shaped (events, 2)."""
        if not self.by_size:
            return chances(self.search, events)
        rows = []
        for some, every, none in (map(set, event) for event in events):
            rest = self._pattern(every, none)
            missed = self._pattern(every, none | some) if some else 0
            rows.append([max(rest - missed, 0), 1 - rest + missed])
        return np.array(rows)

    def _pattern(self, inside: set[int], outside: set[int]) -> float:
        """Return the probability that some terms are all in, and others all out."""
        s = self.posterior.space
        if inside & outside or s.forced[list(outside)].any():
            return 0.0
        p, held, size = len(s.free), np.sum(~s.forced[list(inside)]), np.arange(len(s.free) + 1)
        share = np.exp(_log_comb(p - held - len(outside), size - held) - _log_comb(p, size))
        return float(np.sum(self.sizes * share) / np.sum(self.sizes))


def _log_comb(items: int, chosen: Array) -> Array:
    # gammaln is infinite at zero and below, which makes impossible choices count for nothing.
    return gammaln(items + 1) - gammaln(chosen + 1) - gammaln(items - chosen + 1)
