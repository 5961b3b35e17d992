"""Moving the chains by informed, partly tempered flips.

Each step flips one term. With ``odds`` the posterior of the flipped model over the current one,
a term is picked in proportion to ``min(odds, 1)`` (Zanella 2020) plus a share of the weighted
tempered Gibbs rate (Zanella and Roberts 2019), and the model is weighted by one over the summed
rates. The tempered part drops even a vital term now and then, and any of its twins can then take
its place.
"""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array, vstack

from bmacollin._common import Array
from bmacollin.search.chains import Chains, Neighbours
from bmacollin.search.posterior import KEPT, RESERVOIR
from bmacollin.search.resampling import thin
from bmacollin.search.space import Space

TEMPERING = 0.1


class Visits(NamedTuple):
    """Models that the chains visited."""

    bits: Array
    key: Array  # a hash of the model
    log_posterior: Array
    weight: Array

    @staticmethod
    def join(parts: Iterable["Visits"]) -> "Visits":
        """Put several lists together."""
        return Visits(*map(np.concatenate, zip(*parts, strict=True)))

    def condensed(self, emphasis: Array, rng: np.random.Generator) -> "Visits":
        """Merge repeats. If there are still too many, keep a resample and the best."""
        _, first, same = np.unique(self.key, return_index=True, return_inverse=True)
        weight, keep = np.bincount(same, self.weight), np.ones(len(first), bool)
        if len(first) > RESERVOIR:
            boost = 1 + unpack(self.bits[first], len(emphasis)) @ emphasis
            weight = thin(weight * boost, RESERVOIR - KEPT, rng) / boost
            keep = weight > 0
            keep[np.argpartition(-self.log_posterior[first], KEPT)[:KEPT]] = True
        return Visits(*(field[first[keep]] for field in self))._replace(weight=weight[keep])


def unpack(bits: Array, terms: int) -> csr_array:
    """Return packed models as a sparse (models, terms) matrix."""
    parts = np.array_split(bits, 1 + len(bits) * terms // 2**24)
    dense = (np.unpackbits(part, axis=1, count=terms).view(bool) for part in parts)
    return vstack([csr_array(part) for part in dense], format="csr", dtype=float)


class Mover:
    """A group of chains with its own random numbers. `salt` gives each term a random hash."""

    def __init__(self, space: Space, count: int, salt: Array, rng: np.random.Generator) -> None:
        self.chains, self.salt, self.rng = Chains(space, count), salt, rng
        # A random walk starts the chains far apart, but clear of the nearly saturated models.
        for _ in range(min(len(salt), 30 if len(space.owner) < space.n else 1 + space.n // 10, 30)):
            near = self.chains.neighbours()
            self._move(near, near.allowed)

    def _move(self, near: Neighbours, rate: Array) -> tuple[Array, Array]:
        """Flip terms in proportion to their rates. Return the time spent, and the hash's change."""
        cumulative = np.cumsum(rate, axis=1)
        total = cumulative[:, -1] + 0.01  # a small chance of staying put: no chain is periodic
        beyond = cumulative > (self.rng.random(len(total)) * total)[:, None]
        term, moves = beyond.argmax(axis=1), beyond[:, -1]
        self.chains.flip(term, moves, near)
        return 1 / total, self.salt[term] * moves

    def run(self, length: int, attention: Array) -> tuple[Array, Visits]:
        """Take some steps, with each term's rate multiplied by its `attention`.

        Returns the weighted sums of each term's probability, given the others, of being in and of
        being out, shaped (2, chains, terms); and the models visited.
        """
        chains, (count, terms) = self.chains, self.chains.member.shape
        sums = np.zeros((2, count, terms))
        bits = np.empty((length, count, (terms + 7) // 8), np.uint8)
        keys, (log_posterior, weight) = np.empty((length, count), int), np.empty((2, length, count))
        key = np.bitwise_xor.reduce(chains.member * self.salt, axis=1)
        for step in range(length):
            near, member = chains.neighbours(), chains.member
            log_odds = (near.log_posterior - chains.log_posterior[:, None]) * near.allowed
            if log_odds.max() > 600:
                # Such a model has no weight, but the ratios of its odds say where to go next.
                log_odds -= np.maximum(log_odds.max(axis=1, keepdims=True) - 600, 0)
            odds = np.exp(np.maximum(log_odds, -600)) * near.allowed
            both = 1 + odds
            held, lacked = np.maximum(member, odds * ~member), np.maximum(~member, odds * member)
            # Each part satisfies rate(a to b) / rate(b to a) = odds, as detailed balance requires.
            rate = np.minimum(odds, 1) + TEMPERING * (held + 2 / terms * both) * near.allowed
            bits[step], keys[step] = np.packbits(member, axis=1), key
            log_posterior[step] = chains.log_posterior
            weight[step], change = self._move(near, rate * attention)
            share, key = weight[step, :, None] / both, key ^ change
            sums[0] += held * share
            sums[1] += lacked * share
        fields = bits, keys, log_posterior, weight
        return sums, Visits(*(a.reshape(length * count, *a.shape[2:]) for a in fields))
