"""Sequential importance sampling (Liu 2001, chapter 2) that grows models term by term.

A particle starts from a choice of the main effects that others need. It then adds other terms,
each with a chance in proportion to its *gain*, the factor by which it changes the prior weight.
The larger model could have been reached by adding any of its removable terms last, so the gain is
divided by their number. Sums of the weights along the way are then unbiased.
"""

from itertools import combinations
from math import ceil, comb, log
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from bmacollin._common import Bools, Floats, Ints
from bmacollin.models import Models
from bmacollin.space.polynomials import log_sum
from bmacollin.space.residuals import Residuals, needs_residuals
from bmacollin.space.space import Space

NEGLIGIBLE = 1e-4  # the share of the weight that larger models may have when growth stops
KEPT = 10_000  # about the most models that a run keeps


class Run(NamedTuple):
    """The estimates from one set of particles. All but the first are shares of the total."""

    log_total: float
    marginals: Floats  # (terms, 2): the models with each term, and those without
    sizes: Floats
    models: Models
    shares: Floats


def grow(
    space: Space, particles: int, held: list[int], banned: list[int], rng: np.random.Generator
) -> Run:
    """Estimate the weight of the models that have the terms `held`, and none that is `banned`."""
    held = space.with_parents(held)
    needs = csr_array(  # (terms, their parents)
        (
            np.ones(sum(map(len, space.parents)), np.float32),
            np.array([parent for parents in space.parents for parent in parents], int),
            np.cumsum([0, *map(len, space.parents)]),
        ),
        (space.terms, space.terms),
    )
    depths = np.diff(needs.indptr)
    mains = [term for term in np.unique(needs.indices).tolist() if depths[term] == 0]
    start, log_weights = _starts(space, sorted({*mains} - {*held, *banned}), particles, rng)
    start[:, held] = True
    swarm = _Swarm(space, log_weights, banned)
    order = np.argsort(depths, kind="stable")  # parents come first
    while (waiting := (start & ~swarm.holds)[:, order]).any():
        terms = order[waiting.argmax(axis=1)]
        moving = waiting.sum(axis=1) > 0
        swarm.add(terms, np.where(moving, swarm.gains()[np.arange(len(terms)), terms], 1), moving)

    nested = len(mains) < len(np.unique(needs.indices))
    on_offer = ~start if nested else swarm.gains() > 0
    on_offer[:, mains] = False
    tally = _Tally(space, np.maximum(on_offer.sum(axis=1), 1))
    for step in range(space.terms + 1):
        gains = swarm.gains()
        gains[:, mains] = 0
        needed = start | (swarm.holds @ needs > 0) if nested else start
        tally.add(swarm, gains, needed, step)
        if nested or space.term_weights.any():
            # Any shares of the ways back are valid. These, which favour unlikely terms as the model
            # fills up, keep the weights even.
            full = np.minimum((step + 1) / tally.most_steps, 1)
            shares = 1 / (1 - full + full * np.exp(space.term_weights - space.term_weights.mean()))
            removable = shares * (swarm.holds & ~needed)
            still_removable = removable.sum(axis=1, keepdims=True) - removable @ needs.T
            gains *= shares / (shares + still_removable)
        else:
            gains /= step + 1
        cumulative = gains.cumsum(axis=1)
        growth = cumulative[:, -1]
        if not growth.any() or (
            not nested and step % 4 == 3 and tally.is_done(swarm, growth, step)
        ):
            break
        terms = np.argmax(cumulative > (rng.random(len(growth)) * growth)[:, None], axis=1)
        swarm.add(terms, growth, growth > 0)
    return tally.result(rng)


def _starts(
    space: Space, mains: list[int], particles: int, rng: np.random.Generator
) -> tuple[Bools, Floats]:
    """Return choices of main effects, and the log of how many each stands for.

    Every number of them gets its share of the particles. Where the choices are few, all are taken.
    """
    starts = []
    ways = []
    share = max(particles // (len(mains) + 1), 2)
    for number in range(len(mains) + 1):
        choices = comb(len(mains), number)
        if choices <= particles // 2:
            chosen = np.array(list(combinations(mains, number)) * ceil(share / choices), int)
        else:
            chosen = rng.permuted(np.tile(mains, (share, 1)), axis=1)[:, :number]
        start = np.zeros((len(chosen), space.terms), bool)
        np.put_along_axis(start, chosen, True, axis=1)
        starts.append(start)
        ways += [log(choices) - log(len(chosen))] * len(chosen)
    return np.vstack(starts), np.array(ways)


class _Swarm:
    """The particles. Their weights leave out the weight of their size."""

    def __init__(self, space: Space, log_weights: Floats, banned: list[int]) -> None:
        self.space = space
        self.log_weights = log_weights
        self.holds = np.zeros((len(log_weights), space.terms), bool)
        self.sizes = np.zeros(len(log_weights), int)
        self.residuals = Residuals(space, len(log_weights)) if needs_residuals(space) else None
        self.factors = np.exp(space.term_weights)
        self.factors[banned] = 0
        rules = space.rules.matrix
        self.against = {n: (rules == n).T for n in np.unique(rules.data[rules.data > 0])}

    def gains(self) -> Floats:
        """Return the gain of each term for each particle. It is 0 if the rules forbid the term."""
        closed = self.holds.copy()
        closed[(self.sizes >= self.space.largest) | (self.log_weights == -np.inf)] = True
        if self.against:
            matrix, most = self.space.rules
            slack = most[:, None] - matrix @ np.ascontiguousarray(self.holds.T)
            for count, entries in self.against.items():
                closed |= (entries @ (slack < count)).T
        gains = np.where(closed, 0.0, self.factors)
        return gains * self.residuals.gains() if self.residuals else gains

    def add(self, terms: Ints, growth: Floats, moving: Bools) -> None:
        """Multiply the weights by `growth`, and give a term to each particle that is moving."""
        with np.errstate(divide="ignore"):
            self.log_weights = self.log_weights + np.log(growth)
        self.holds[moving, terms[moving]] = True
        self.sizes += moving
        if self.residuals:
            self.residuals.add(terms, moving & (self.log_weights > -np.inf))


class _Tally:
    """What the particles have said so far, in logs."""

    def __init__(self, space: Space, most_steps: Ints) -> None:
        self.most_steps = most_steps[:, None]
        self.size_weights = np.append(space.size_weights, np.full(space.terms + 1, -np.inf))
        self.sizes = np.full(space.terms + 1, -np.inf)
        self.marginals = np.full((space.terms, 2), -np.inf)
        self.models: list[Models] = []
        self.weights: list[Floats] = []

    def add(self, swarm: _Swarm, gains: Floats, needed: Bools, step: int) -> None:
        """Record the particles as they stand.

        A model from which a term can be removed is a smaller model times a gain. So every particle
        that lacks a term helps to estimate its inclusion, not only the few that go on to add it.
        As the particles fill up, that estimate gives way to simply counting those that hold it.
        """
        here = swarm.log_weights + self.size_weights[swarm.sizes]
        above = swarm.log_weights + self.size_weights[swarm.sizes + 1]
        counted = np.where(needed, 1, swarm.holds * np.minimum(step / self.most_steps, 1))
        foreseen = gains * np.maximum(1 - (step + 1) / self.most_steps, 0)
        inside = np.logaddexp(_log_dot(here, counted), _log_dot(above, foreseen))
        outside = _log_dot(here, ~swarm.holds)
        self.marginals = np.logaddexp(self.marginals, np.column_stack([inside, outside]))
        np.logaddexp.at(self.sizes, swarm.sizes, here)
        self.models.append(Models.from_dense(swarm.holds))
        self.weights.append(here)

    def is_done(self, swarm: _Swarm, growth: Floats, step: int) -> bool:
        """Say whether larger models would be negligible even if the mean gain stopped falling."""
        terms = len(self.marginals)
        ahead = np.arange(terms - step)
        slowing = np.log((1 - ahead / len(ahead)) * (step + 1) / (step + 1 + ahead)).cumsum()
        alive = growth > 0
        bounds = (
            swarm.log_weights[alive, None] + np.log(growth[alive, None]) * (ahead + 1) + slowing
        )
        bounds += self.size_weights[swarm.sizes[alive, None] + ahead + 1]
        return bool(bounds.max() + log(bounds.size) < log_sum(self.sizes) + log(NEGLIGIBLE))

    def result(self, rng: np.random.Generator) -> Run:
        """Return the estimates. Light models are kept by lot, and made heavier to make up."""
        log_total = float(log_sum(self.sizes))
        scale = log_total if log_total > -np.inf else 0
        shares = np.exp(np.concatenate(self.weights) - scale)
        keep = rng.random(len(shares)) < shares * KEPT
        return Run(
            log_total,
            np.exp(self.marginals - scale),
            np.exp(self.sizes - scale),
            Models.join(self.models)[keep],
            np.maximum(shares[keep], 1 / KEPT),
        )


def _log_dot(log_weights: Floats, values: Floats | Bools) -> Floats:
    """Return ``log(exp(log_weights) @ values)`` without overflow."""
    scale = log_weights.max(initial=-1e300)
    with np.errstate(divide="ignore"):
        return scale + np.log(np.exp(log_weights - scale) @ values)
