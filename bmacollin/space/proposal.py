"""Adaptive importance sampling of the models.

A model is drawn term by term, parents first: a coin is tossed for each term that the rules still
allow. Heredity can put the prior's weight on small models and on large ones, with little between,
so the proposal is a mixture of several sets of coins. A few rounds of EM fit it to the prior.

References
----------
Cappé, Douc, Guillin, Marin and Robert (2008). Adaptive importance sampling in general mixture
classes. Statistics and Computing 18, 447-459.
"""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray
from scipy.special import expit, logit

from bmacollin._common import Bools, Floats
from bmacollin.space.draws import Draws
from bmacollin.space.polynomials import log_sum
from bmacollin.space.similarity import similarity
from bmacollin.space.space import Space

DRAWS = 4000  # in one sample. A power of two would make transposing slow
STEPS = 2**16  # rates are multiples of 1 / STEPS
ROUNDS = 5  # of EM, at most
BOOSTS = [0, 1, 2.5, 5]  # guesses at what a parent's children add to its log odds
RIVALRY = 0.6  # two terms are rivals if dilution leaves less than this of their joint weight

Singles = NDArray[np.float32]  # precise enough here, and twice as quick


class Sample(NamedTuple):
    """Weighted models. The last axis of each array runs over them."""

    draws: Draws
    log_total: float  # an estimate of the weight of all the models that could have been drawn
    shares: Floats
    tossed: Singles  # (coins, draws)
    heads: Singles
    sources: Singles  # (components, draws): the probability that each made the draw

    @property
    def variance(self) -> float:
        """The relative variance of the total, or a little more, as the draws are spread evenly."""
        return float(np.sum((self.shares - self.shares.mean()) ** 2))


class Proposal:
    """A way to draw the models that have the terms `held`, and none that is `banned`.

    Under dilution, a term with rivals has a second coin, for when the model holds one of them.
    If `broad`, the proposal also seeks out models with a rare inclusion or exclusion.
    """

    def __init__(
        self, space: Space, held: list[int], banned: list[int], rng: Generator, broad: bool = False
    ) -> None:
        self.space = space
        self.held = held
        undecided = set(range(space.terms)).difference(held, banned)
        self.order = sorted(undecided, key=lambda term: (len(space.parents[term]), term))
        self.rivals, handicaps = _rivals(space)
        self.second_coin = {term: space.terms + i for i, term in enumerate(self.rivals)}
        term_of = np.array([*range(space.terms), *self.rivals], int)  # for each coin

        # In a component, each parent's rate is fitted alone. Other coins of a width move together.
        is_parent = np.isin(term_of, [term for parents in space.parents for term in parents])
        labels = np.where(is_parent, term_of, -space.widths[term_of])
        self.groups = (labels[:, None] == np.unique(labels)).astype(float)

        # The first components cover every size, from the empty model to the full one.
        angles = np.linspace(0, np.pi / 2, 2 * int(np.sqrt(space.terms)) + 4)[1:-1]
        tilts = logit(np.sin(angles) ** 2) - space.term_weights.mean()
        boosts = BOOSTS if is_parent.any() else [0]
        shifts = np.array([tilt + boost * is_parent for tilt in tilts for boost in boosts])
        log_odds = np.append(space.term_weights, space.term_weights[list(self.rivals)] + handicaps)
        self.rates = _rates(log_odds + shifts)  # (components, coins)
        self.mixture = np.full(len(shifts), 1 / len(shifts))
        for _ in range(ROUNDS):
            sample = self.draw(rng)
            if sample.log_total == -np.inf:
                continue
            if DRAWS * sample.variance < 0.1:
                break
            self._adapt(sample, sample.shares * (_worth(sample) if broad else 1))

    def draw(self, rng: Generator) -> Sample:
        """Return a new sample."""
        counts = np.diff(np.round(DRAWS * self.mixture.cumsum()), prepend=0).astype(int)
        thresholds = (STEPS * self.rates.T).astype(np.uint16).repeat(counts, axis=1)
        flips = rng.integers(STEPS, size=(len(thresholds), 1), dtype=np.uint16)
        lucky = (_sobol(len(thresholds)) ^ flips) < thresholds
        draws, offered = self._toss(lucky)

        tossed = offered.astype(np.float32)
        heads = (offered & lucky).astype(np.float32)
        log_chances = logit(self.rates).astype(np.float32) @ heads
        log_chances += np.log1p(-self.rates).astype(np.float32) @ tossed
        peak = log_chances.max(axis=0)
        # How often each component is expected to draw each model, divided by exp(peak).
        expected = np.exp(np.maximum(log_chances - peak, -60)) * counts[:, None].astype(np.float32)
        total = expected.sum(axis=0)

        log_weights = draws.log_prior() - peak - np.log(total)
        log_total = float(log_sum(log_weights))
        shares = np.exp(log_weights - log_total) if log_total > -np.inf else np.zeros(DRAWS)
        return Sample(draws, log_total, shares, tossed, heads, expected / total)

    def _toss(self, lucky: Bools) -> tuple[Draws, Bools]:
        """Given how each coin would fall, return the models, and which coins they used."""
        draws = Draws(self.space, DRAWS)
        for term in self.held:
            draws.add(term, np.ones(DRAWS, bool))
        offered = np.zeros(lucky.shape, bool)
        for term in self.order:
            offered[term] = draws.may_add(term)
            if term in self.rivals:
                coin = self.second_coin[term]
                crowded = draws.holds[self.rivals[term]].any(axis=0)
                offered[coin] = offered[term] & crowded
                offered[term] &= ~crowded
                draws.add(term, offered[coin] & lucky[coin])
            draws.add(term, offered[term] & lucky[term])
        return draws, offered

    def _adapt(self, sample: Sample, importance: Floats) -> None:
        """Take a step of EM: make each component more like the important models that it draws."""
        weights = sample.sources * (importance / importance.sum())
        kept = weights.sum(axis=1) > 1e-3
        weights = weights[kept]
        rates = self.rates[kept]
        self.mixture = weights.sum(axis=1) / weights.sum()
        weights *= (self.mixture / (weights**2).sum(axis=1))[:, None]  # in effective draws
        weights = np.where(weights > 1e-9, weights, 0).astype(np.float32)  # denormals are slow
        heads = weights @ sample.heads.T
        tosses = weights @ sample.tossed.T

        groups = self.groups
        change = _correction(heads @ groups, (tosses * rates) @ groups, tosses @ groups, inertia=2)
        rates = _rates(logit(rates) + change @ groups.T)
        # What sets one coin apart is too faint to see except in all components together.
        expected = (tosses * rates).sum(axis=0)
        change = _correction(heads.sum(axis=0), expected, tosses.sum(axis=0), inertia=100)
        self.rates = _rates(logit(rates) + change)


def _worth(sample: Sample) -> Floats:
    """Return how much each model matters to the relative errors of inclusions and exclusions."""
    sides = np.vstack([sample.draws.holds, ~sample.draws.holds]).astype(float)
    return np.sqrt(np.maximum(sides @ sample.shares, 1e-100) ** -2 @ sides)


def _correction(heads: Floats, expected: Floats, tosses: Floats, inertia: float) -> Floats:
    """Return the change in log odds that moves the expected heads most of the way to those seen."""
    more_heads = (heads + inertia) / (expected + inertia)
    more_tails = (tosses - heads + inertia) / (tosses - expected + inertia)
    return np.log(more_heads / more_tails)


def _rates(log_odds: Floats) -> Floats:
    return np.clip(np.round(STEPS * expit(log_odds)), 1, STEPS - 1) / STEPS


def _rivals(space: Space) -> tuple[dict[int, list[int]], Floats]:
    """Return the rivals of each term that has some, and the log of what they leave of its odds."""
    rivals = {}
    handicaps = []
    if space.model_prior.power:
        alike = similarity(space, np.arange(space.terms)) - np.eye(space.terms)
        for term, left in enumerate(abs(1 - alike**2) ** space.model_prior.power):
            if others := np.flatnonzero(left < RIVALRY).tolist():
                rivals[term] = others
                handicaps.append(np.log(max(*left[others], 0.05)))  # too low a rate would stay so
    return rivals, np.array(handicaps)


@lru_cache(1)
def _sobol(coins: int) -> NDArray[np.uint16]:
    """Return evenly spread points. With its bits flipped at random, each one is uniform."""
    from scipy.stats import qmc  # slow to import, and most priors can be counted

    points = qmc.Sobol(coins, rng=0).random_base2(DRAWS.bit_length())[:DRAWS]
    return np.ascontiguousarray(STEPS * points.T, np.uint16)
