"""Credible sets: small, disjoint sets of terms, each very likely to hold a real effect.

Sets are searched for in a resample of the models, and their probabilities then come from all of
them. Near twins are tried first, so that they make one set and are not padded with strangers.
"""

from functools import cache
from typing import NamedTuple

import numpy as np

from bmacollin._common import Bools, Floats, Ints
from bmacollin.models import Event
from bmacollin.search.posterior import Posterior
from bmacollin.space.prior import PriorProbabilities
from bmacollin.space.similarity import similarity

MODELS = 2**12  # in the resample
CANDIDATES = 200  # the most probable terms, from which sets are made
SUBSTANTIAL = 10**0.5  # the Bayes factor that makes a set the data's finding, and not the prior's
TWINS = 0.9
# The least correlation of each member with the first, and the most members. Each round of sets is
# chosen among those grown in its ways.
ROUNDS = [[(TWINS, CANDIDATES)], [(0.5, 30), (0.0, 4)]]


class CredibleSet(NamedTuple):
    """Free terms, with the posterior and prior probability that a model holds at least one."""

    terms: tuple[int, ...]
    probability: float
    prior: float
    error: float


class _Search:
    """Sets of candidates, as rows of booleans, and the share of the resample that they miss."""

    def __init__(self, posterior: Posterior, terms: Ints, allowed: float) -> None:
        batch, weight, _ = posterior.resample(MODELS, cover_rare=False, refit=False)
        self.holds = batch.models.dense()[:, terms].astype(np.float32)
        self.weight = weight.astype(np.float32)
        self.allowed = allowed
        self.alike = similarity(posterior.space, terms)
        self.unused = np.ones(len(terms), bool)

    def gains(self, sets: Bools) -> tuple[Floats, Floats]:
        """Return what each set misses, and how much of that each candidate would cover."""
        missed = (sets @ self.holds.T == 0) * self.weight
        return missed.sum(axis=1), missed @ self.holds

    def grow(self, least: float, most: int) -> list[Bools]:
        """From each candidate, add the term that covers most, until little is missed."""
        eligible = (self.alike >= least) & self.unused
        sets = np.eye(len(self.unused), dtype=bool)[self.unused]
        eligible = eligible[self.unused] | sets
        if least:  # seeds that can draw on the same terms would find much the same sets
            _, first = np.unique(eligible, axis=0, return_index=True)
            first = first[self.gains(eligible[first])[0] <= self.allowed]
            sets = sets[first]
            eligible = eligible[first]
        found = []
        for size in range(1, most + 1):
            missed, gain = self.gains(sets)
            found += list(sets[missed <= self.allowed])
            gain *= eligible
            # Even if each further term covered as much as the best, could the set get there?
            hope = missed - (most - size) * gain.max(axis=1, initial=0)
            going = (missed > self.allowed) & (hope <= self.allowed)
            if not going.any():
                break
            sets = sets[going]
            eligible = eligible[going]
            sets[np.arange(len(sets)), gain[going].argmax(axis=1)] = True
        return found

    def trim(self, members: Bools) -> Bools:
        """Drop members for as long as the rest will do."""
        while True:
            smaller = (members ^ np.eye(len(members), dtype=bool))[members]
            missed = self.gains(smaller)[0]
            if missed.min() > self.allowed:
                return members
            members = smaller[missed.argmin()]

    def take_best(self, ways: list[tuple[float, int]]) -> list[Bools]:
        """Take disjoint sets, smallest and then likeliest first, until no more can be grown."""
        taken = []
        while grown := [members for way in ways for members in self.grow(*way)]:
            sets = np.unique([self.trim(members) for members in np.unique(grown, axis=0)], axis=0)
            for members in sets[np.lexsort([self.gains(sets)[0], sets.sum(axis=1)])]:
                if self.unused[members].all():
                    taken.append(members)
                    self.unused &= ~members
        return taken

    def versions(self, members: Bools) -> list[Bools]:
        """Return a set a little smaller, as it is, a little larger, and with all its twins."""
        smaller = (members ^ np.eye(len(members), dtype=bool))[members]
        missed = self.gains(smaller)[0]
        close = smaller[missed < self.allowed + 0.01]  # the resample cannot tell
        gain = self.gains(members[None])[1][0] * self.unused
        larger = members | ((gain == gain.max()) & (gain > 0))
        twins = members | (self.unused & (self.alike[members].min(axis=0) >= TWINS))
        return [*close[:4], members, larger, twins]


def _is_finding(log_odds: float, prior_yes: float, prior_no: float, level: float) -> bool:
    """Say whether it is the data, and not the prior, that gave a set these posterior odds.

    If the prior had reached the level already, the data must be able to do so from even odds.
    """
    least = SUBSTANTIAL if prior_yes < level else max(SUBSTANTIAL, level / (1 - level))
    return bool(prior_no > 0 and log_odds > np.log(least * prior_yes / prior_no))


def credible_sets(
    posterior: Posterior, prior: PriorProbabilities, level: float
) -> list[CredibleSet]:
    """Return `Fit.credible_sets`."""
    inclusion = posterior.inclusion
    clear = inclusion >= level
    with np.errstate(divide="ignore"):
        log_odds = np.log(inclusion) - np.log(posterior.exclusion)
    found = [
        CredibleSet((term,), inclusion[term], prior.inclusion[term], posterior.accuracy.error[term])
        for term in np.flatnonzero(clear).tolist()
        if _is_finding(log_odds[term], prior.inclusion[term], prior.exclusion[term], level)
    ]
    order = np.argsort(-inclusion, kind="stable")
    terms = order[~clear[order] & (inclusion[order] > 1e-4)][:CANDIDATES]
    if inclusion[terms].sum() >= level:
        search = _Search(posterior, terms, allowed=1 - level - 1e-6)
        taken = [members for ways in ROUNDS for members in search.take_best(ways)]
        options = [[tuple(sorted(terms[v].tolist())) for v in search.versions(m)] for m in taken]
        found += _settle(posterior, prior, level, options)
    return sorted(found, key=lambda each: (len(each.terms), -each.probability))


def _settle(
    posterior: Posterior,
    prior: PriorProbabilities,
    level: float,
    options: list[list[tuple[int, ...]]],
) -> list[CredibleSet]:
    """From the versions of each set, pick the first that qualifies over all the models."""
    sets = list(dict.fromkeys(terms for versions in options for terms in versions))
    if not sets:
        return []
    after = posterior.chances([Event(any_of=terms) for terms in sets])
    place = {terms: i for i, terms in enumerate(sets)}

    @cache
    def before(terms: tuple[int, ...]) -> Floats:
        return prior.of([Event(any_of=terms)])[0]

    def supported(terms: tuple[int, ...]) -> bool:
        log_odds = after.log_yes[place[terms]] - after.log_no[place[terms]]
        return _is_finding(log_odds, before(terms)[0], before(terms)[1], level)

    found = []
    used: set[int] = set()
    for versions in options:
        for terms in versions:
            probability = np.exp(after.log_yes[place[terms]])
            if probability < level or used.intersection(terms):
                continue
            # Evidence for a whole group counts for the part that holds its probability.
            larger = (supported(other) for other in versions if set(other) > set(terms))
            if supported(terms) or (before(terms)[0] < level and any(larger)):
                error = after.error[place[terms]]
                found.append(CredibleSet(terms, probability, before(terms)[0], error))
                used.update(terms)
                break
    return found
