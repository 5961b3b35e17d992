"""Many models that are built side by side, and what they say about each term."""

import numpy as np

from bmacollin._common import Bools, Floats, Ints
from bmacollin.models import Models
from bmacollin.space.space import Space

IN_HAND = 2**18  # matrix entries
RIDGE = 1e-13  # it keeps rounding from making a regular model singular


def needs_determinants(space: Space) -> bool:
    """Say whether the prior depends on the columns in ways that the rules do not state."""
    return bool(space.model_prior.power or space.dependence.tolerance)


class Draws:
    """Models that start empty. The last axis of each array runs over them."""

    def __init__(self, space: Space, count: int) -> None:
        self.space = space
        self.holds = np.zeros((space.terms, count), bool)
        self.sizes = np.zeros(count, np.int16)
        self.slack = space.rules.most.astype(np.int16)[:, None].repeat(count, axis=1)
        # For each term, the rules that mention it, and how much of their slack it uses.
        by_term = space.rules.matrix.tocsc()
        self.rules = np.split(by_term.indices, by_term.indptr[1:-1])
        self.uses = np.split(by_term.data.astype(np.int16)[:, None], by_term.indptr[1:-1])

    def may_add(self, term: int) -> Bools:
        """Say which models keep to the rules with one more term."""
        has_room = (self.slack[self.rules[term]] >= self.uses[term]).all(axis=0)
        return has_room & (self.sizes < self.space.largest)

    def add(self, term: int, where: Bools) -> None:
        """Give a term to some of the models."""
        self.holds[term] |= where
        self.sizes += where
        self.slack[self.rules[term]] -= self.uses[term] * where

    def models(self) -> Models:
        """Return the models as they stand."""
        return Models.from_dense(np.ascontiguousarray(self.holds.T))

    def log_prior(self) -> Floats:
        """Return what `Space.weigh` would, without its checks if the rules say everything."""
        if needs_determinants(self.space):
            return self.space.weigh(self.models())
        return self.space.size_weights[self.sizes] + np.einsum(
            "t,tm->m", self.space.term_weights, self.holds
        )

    def marginals(self, shares: Floats) -> Floats:
        """Return the shares with and without each term, shaped (terms, 2).

        A term's probability given the rest of the model has the same mean as a count of the models
        that hold it, and is far steadier (Rao-Blackwellisation). Where it is hard to find, count.
        """
        space = self.space
        free = self.holds | np.array([self.may_add(term) for term in range(space.terms)])
        # A parent is free only if it has no children, and samples may never show it so.
        free[[term for parents in space.parents for term in parents]] = False
        odds = np.exp(space.term_weights, dtype=np.float32)[:, None] * self._size_odds()
        if needs_determinants(space):
            columns = space.widths @ self.holds
            most = len(space.gram) // 8  # in larger models, counting is steady enough and quicker
            free &= (space.widths == 1)[:, None] & (columns - self.holds < most)
            pivots = self._pivots(columns * (columns <= most) * (shares > 0))
            odds *= space.regular(pivots) * abs(pivots) ** space.model_prior.power
        inside = odds / (1 + odds) * free + (self.holds & ~free)
        weights = shares.astype(np.float32)
        return np.column_stack([inside @ weights, (1 - inside) @ weights]).astype(float)

    def _size_odds(self) -> Floats:
        """Return the weight of each model's size with each term, over that without it."""
        weights = np.pad(np.maximum(self.space.size_weights, -1e300), 1, constant_values=-1e300)
        steps = np.exp(np.minimum(np.diff(weights), 40)).astype(np.float32)
        return np.where(self.holds, steps[self.sizes], steps[self.sizes + 1])

    def _pivots(self, counts: Ints) -> Floats:
        """Return each term's 1 - R² on the rest of each model. A count of 0 columns skips one."""
        gram = self.space.gram.astype(float)
        marks = self.holds[self.space.owner].T
        pivots = np.ones(marks.shape)
        for count in np.unique(counts[counts > 0]):
            alike = np.flatnonzero(counts == count)
            step = IN_HAND // (count * len(gram)) + 1
            for rows in np.split(alike, range(step, len(alike), step)):
                columns = np.nonzero(marks[rows])[1].reshape(-1, count)
                own = gram[columns[:, :, None], columns[:, None]] + RIDGE * np.eye(count)
                inverse_root = np.linalg.inv(np.linalg.cholesky(own))
                loadings = inverse_root @ gram[columns]
                pivots[rows] -= np.einsum("mkc,mkc->mc", loadings, loadings)
                pivots[rows[:, None], columns] = 1 / (inverse_root**2).sum(axis=1)
        return pivots.T[[span[0] for span in self.space.spans]]
