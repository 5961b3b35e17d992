"""Many Markov chains' current models, with the fit of every model one flip away.

Sweeping the cross-product matrix on a model's columns gives all its neighbours' RSS at once:
flipping column j changes RSS by ``-S[j, y]² / S[j, j]``, whether that adds or drops it. A sweep is
a rank-one change, so S is kept as the original plus a short list of such changes, and only the
entries that are needed are formed. A step then costs O(p) times that list, rather than O(p²).
"""

from typing import NamedTuple

import numpy as np

from bmacollin._common import Array
from bmacollin.kernel import eliminate
from bmacollin.search.space import SINGULAR, Space

REFRESH = 40  # sweeps between fresh starts
FRAGILE = 1e5  # dropping a column with a larger VIF cancels too many digits to go on from


class Neighbours(NamedTuple):
    """For each chain and term, the model with that term flipped."""

    allowed: Array
    log_posterior: Array


class Chains:
    """The chains. Arrays have one row per chain."""

    def __init__(self, space: Space, count: int) -> None:
        self.space, self.rows, self.met_singular = space, np.arange(count), False
        self.member = np.tile(space.forced, (count, 1))
        # For each width above one: its terms, and their columns as a (width, terms) array.
        self.wide = [
            (terms, space.starts[terms] + np.arange(width)[:, None])
            for width in np.unique(space.widths[space.widths > 1])
            for terms in [np.flatnonzero(space.widths == width)]
        ]
        self.changes = np.empty((count, 0, len(space.cross)))
        self._refresh()

    def _refresh(self) -> None:
        """Sweep afresh from the original, so that rounding error cannot build up."""
        s, count = self.space, len(self.rows)
        held = self.member[:, s.owner]
        self.k, self.size = held.sum(axis=1), self.member.sum(axis=1) - s.forced.sum()
        self.stale_at = self.k.max() + REFRESH
        room = self.stale_at + s.widths.max()
        if self.changes.shape[1] < room:
            self.changes, self.weights = (
                np.empty((count, room, len(s.cross))),
                np.empty((count, room)),
            )
        self.used, self.log_det = 0, np.zeros(count)
        self.swept, self.diagonal = np.zeros((count, len(s.cross))), np.ones((count, len(s.cross)))
        self.with_y = np.tile(s.cross[-1], (count, 1))
        self.blocks = [s.cross[at[:, None], at][:, :, None].repeat(count, 2) for _, at in self.wide]
        for slot, column in enumerate(np.argsort(~held, kind="stable").T[: self.k.max()]):
            self._sweep(column, slot < self.k)
        rss = s.checked(self.with_y[:, -1], self.k)
        self.log_posterior = s.score(rss, self.k, self.size, self.log_det)[0]

    def _sweep(self, column: Array, active: Array) -> None:
        """Sweep one column in or out, in each active chain."""
        at, changes = (self.rows, column), self.changes[:, : self.used]
        amounts = changes[self.rows, :, column] * self.weights[:, : self.used]
        u = self.space.cross[column] - (amounts[:, None] @ changes)[:, 0]
        sign = (1 - 2 * self.swept[at]) * active  # 1 to add, -1 to drop, 0 to stay
        pivot = np.where(active, self.diagonal[at], 1)
        # Use the entries that we keep. A gap between two copies would grow with each tiny pivot.
        u[at], u[:, -1] = pivot - sign, self.with_y[at]
        self.changes[:, self.used], self.weights[:, self.used] = u, active / pivot
        scaled = u * self.weights[:, self.used, None]
        slope = self.with_y[at] / pivot
        self.with_y -= scaled * u[:, -1:]
        self.diagonal -= scaled * u
        # Setting these two directly keeps their digits when the pivot is tiny or huge.
        self.with_y[at] = np.where(active, sign * slope, self.with_y[at])
        self.diagonal[at] = np.where(active, -1 / pivot, self.diagonal[at])
        for (_, columns), block in zip(self.wide, self.blocks, strict=True):
            block -= scaled[:, columns].transpose(1, 0, 2)[:, None] * u[:, columns].transpose(
                1, 0, 2
            )
        self.swept[at] += sign
        self.log_det += np.log(abs(pivot))
        self.used += 1
        if pivot.min() < -FRAGILE:
            self.stale_at = 0

    def neighbours(self) -> Neighbours:
        """Score every model that is one flip away."""
        s, first = self.space, self.space.starts[:-1] if self.wide else slice(-1)
        with np.errstate(all="ignore"):  # a zero pivot is ruled out below
            pivot = self.diagonal[:, first]
            rss = self.with_y[:, -1:] - self.with_y[:, first] ** 2 / pivot
            determinant = pivot.copy()
            for (terms, columns), block in zip(self.wide, self.blocks, strict=True):
                rss[:, terms], pivots = self._flip_wide(columns, block)
                pivot[:, terms], determinant[:, terms] = pivots.min(axis=0), pivots.prod(axis=0)
        step = 1 - 2 * self.member.view(np.int8)
        size = self.size[:, None] + step
        k = self.k[:, None] + (step * s.widths if self.wide else step)
        allowed = (size <= s.max_size) & (k <= s.max_columns) & ~s.forced
        if s.needs.nnz:
            unmet = np.where(self.member, self.member @ s.needs, ~self.member @ s.needs.T)
            allowed &= unmet == 0
        singular = allowed & ~(self.member | (pivot > SINGULAR))
        self.met_singular |= singular.any()
        allowed ^= singular
        k *= allowed
        log_det: Array | float = 0.0
        if s.model_prior.power:
            log_det = self.log_det[:, None] + np.log(np.where(allowed, abs(determinant), 1))
        rss = s.checked(np.where(allowed, rss, 1), k)
        return Neighbours(allowed, s.score(rss, k, size, log_det)[0])

    def _flip_wide(self, columns: Array, block: Array) -> tuple[Array, Array]:
        """Return the RSS and pivots from flipping all the columns of each term."""
        width, shape = len(columns), block.shape[2:]
        cross = np.empty((width + 1, width + 1, *shape))
        cross[:-1, :-1], cross[-1, -1] = block, self.with_y[:, -1:]
        cross[-1, :-1] = cross[:-1, -1] = self.with_y[:, columns].transpose(1, 0, 2)
        pivots = np.empty((width, *shape))
        for i, column in enumerate(columns):
            cross[i, i] = self.diagonal[:, column]
        for i in range(width):
            cross, (pivots[i], _) = eliminate(cross)
        return cross[0, 0], pivots

    def flip(self, term: Array, moves: Array, neighbours: Neighbours) -> None:
        """Flip one term in each chain that moves."""
        s, at = self.space, (self.rows, term)
        width, step = s.widths[term] * moves, np.where(self.member[at], -1, 1)
        for i in range(width.max()):
            self._sweep(s.starts[term] + i * (i < width), i < width)
        self.k, self.size = self.k + step * width, self.size + step * moves
        self.member[at] ^= moves
        self.log_posterior = np.where(moves, neighbours.log_posterior[at], self.log_posterior)
        if self.used >= self.stale_at:
            self._refresh()
