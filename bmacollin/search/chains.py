"""Many Markov chains' current models, with the fit of every model one flip away.

Sweeping the cross-product matrix on a model's columns gives all its neighbours' RSS at once:
flipping column j changes RSS by ``-S[j, y]² / S[j, j]``, whether that adds or drops it. A sweep is
a rank-one change, so S is kept as the original plus a short list of such changes, and only the
entries that are needed are formed. A step then costs O(p) times that list, rather than O(p²).
"""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from bmacollin._common import Bools, Floats, Ints
from bmacollin.kernel import eliminate
from bmacollin.likelihoods.base import Likelihood
from bmacollin.models import Models
from bmacollin.regressions import cholesky, widest
from bmacollin.search.batch import Batch
from bmacollin.space.space import Space

REFRESH = 40  # sweeps between fresh starts, or up to twice as many if a start takes many
FRAGILE = 1e5  # dropping a column with a larger VIF cancels too many digits to go on from
DRIFT = 0.01  # nor may rounding error grow to this share of the RSS
VERY_WIDE = 16  # a term with so many columns is too costly to score at every step


class Block(NamedTuple):
    """The terms of one width above 1, and their columns as a (width, terms) array."""

    terms: Ints
    columns: Ints


class State(NamedTuple):
    """Some models, with what it takes to score them."""

    holds: Bools
    residual: Floats
    columns: Ints
    log_det: Floats


class Landscape:
    """What chains walk over. Very wide terms move only by jumps, and are regressed out at once.

    Sizes that the prior forbids get weights between their neighbours', as stepping stones.
    """

    def __init__(self, space: Space, likelihood: Likelihood) -> None:
        self.space = space
        self.likelihood = likelihood
        self.is_exact = likelihood.is_quadratic and not space.has_gaps
        self.outer = widest(space.widths)
        self.outer = self.outer[space.widths[self.outer] >= VERY_WIDE]
        self.flippable = ~np.isin(np.arange(space.terms), self.outer)
        self.inner_columns = np.flatnonzero(np.append(self.flippable[space.owner], True))
        self.owner = space.owner[self.inner_columns[:-1]]
        widths = space.widths * self.flippable
        self.first = widths.cumsum() - widths
        self.blocks = [
            Block(terms, self.first[terms] + np.arange(width)[:, None])
            for width in np.unique(widths[widths > 1])
            for terms in [np.flatnonzero(widths == width)]
        ]
        allowed = np.flatnonzero(space.size_weights > -np.inf)
        sizes = np.arange(space.terms + 2)
        self.size_weights = np.interp(sizes, allowed, space.size_weights[allowed])
        self.given = lru_cache(maxsize=None)(self._given)

    def score(self, state: State) -> Batch:
        """Score models as the chains see them."""
        models = Models.from_dense(state.holds)
        log_prior = self.size_weights[models.sizes] + self.space.model_prior.power * state.log_det
        if self.space.term_weights.any():
            log_prior += state.holds @ self.space.term_weights
        scores = self.likelihood.score(state.residual[None, None], state.columns)
        return Batch.scored(models, scores, log_prior)

    def _given(self, outer: tuple[int, ...]) -> tuple[Floats, float]:
        """Return the inner cross-products after regressing out outer terms, and their log det."""
        cross = self.likelihood.cross
        if not len(self.outer):
            return cross, 0.0
        held = np.flatnonzero(np.isin(self.space.owner, outer))
        columns = np.concatenate([held, self.inner_columns])
        root = cholesky(cross[np.ix_(held, columns)][..., None], len(held))[..., 0]
        loadings = root[:, len(held) :]
        rest = cross[np.ix_(self.inner_columns, self.inner_columns)] - loadings.T @ loadings
        return rest, float(2 * np.log(np.diagonal(root)).sum())


class Neighbours(NamedTuple):
    """For each chain and term, the model with that term flipped."""

    allowed: Bools
    log_odds: Floats  # against the chain's own model, and zero if it is not allowed


class Chains:
    """The chains. Arrays have one row for each, and `holds` marks the terms of its model."""

    def __init__(self, landscape: Landscape, holds: Bools) -> None:
        self.landscape = landscape
        self.space = landscape.space
        self.rows = np.arange(len(holds))
        self.changes = np.empty((len(holds), 0, 0))
        self.reset(holds)

    def reset(self, holds: Bools) -> None:
        """Put the chains on these models. Sweeping afresh also clears away rounding error."""
        landscape = self.landscape
        self.holds = holds.copy()
        self.size: Ints = holds.sum(axis=1)
        self.columns: Ints = holds @ self.space.widths
        patterns, self.pattern = np.unique(holds[:, landscape.outer], axis=0, return_inverse=True)
        given = [landscape.given(tuple(landscape.outer[pattern])) for pattern in patterns]
        self.crosses = given[0][0][None] if len(given) == 1 else np.array([c for c, _ in given])
        self.log_det = np.array([log_det for _, log_det in given])[self.pattern]
        self.diagonal = np.diagonal(self.crosses, axis1=1, axis2=2)[self.pattern]
        self.with_y = self.crosses[self.pattern, -1]
        self.swept = np.zeros(self.diagonal.shape, bool)
        # For each width, the (width, width, chains, terms) blocks of S.
        self.blocks = [
            np.moveaxis(self.crosses[:, columns[:, None], columns][self.pattern], 0, 2).copy()
            for _, columns in landscape.blocks
        ]
        held = holds[:, landscape.owner]
        counts = held.sum(axis=1)
        self.used = 0
        self.dropped_vif = np.zeros(len(holds))  # the largest since this start
        self.stale_at = counts.max() + max(REFRESH, min(2 * counts.max(), 2 * REFRESH))
        room = self.stale_at + max(map(len, self.blocks), default=1)
        if self.changes.shape[1] < room:
            self.changes = np.empty((len(holds), room, held.shape[1] + 1), self.with_y.dtype)
            self.weights = np.empty((len(holds), room), self.with_y.dtype)
        for slot, column in enumerate(np.argsort(~held, kind="stable").T[: counts.max()]):
            self._sweep(column, slot < counts)

    def _sweep(self, column: Ints, active: Bools) -> None:
        """Sweep one column in or out, in each active chain."""
        at = self.rows, column
        changes = self.changes[:, : self.used]
        amounts = changes[self.rows, :, column] * self.weights[:, : self.used]
        change = self.crosses[self.pattern, column] - (amounts[:, None] @ changes)[:, 0]
        sign = (1 - 2 * self.swept[at]) * active  # 1 to add, -1 to drop, 0 to stay
        pivot = np.where(active, self.diagonal[at], 1)
        # Use the entries that we keep. A gap between two copies would grow with each tiny pivot.
        change[at] = pivot - sign
        change[:, -1] = self.with_y[at]
        self.changes[:, self.used] = change
        self.weights[:, self.used] = active / pivot
        scaled = change * self.weights[:, self.used, None]
        slope = self.with_y[at] / pivot
        self.with_y -= scaled * change[:, -1:]
        self.diagonal -= scaled * change
        # Setting these two directly keeps their digits when the pivot is tiny or huge.
        self.with_y[at] = np.where(active, sign * slope, self.with_y[at])
        self.diagonal[at] = np.where(active, -1 / pivot, self.diagonal[at])
        for (_, columns), block in zip(self.landscape.blocks, self.blocks, strict=True):
            block -= scaled[:, columns].swapaxes(0, 1)[:, None] * change[:, columns].swapaxes(0, 1)
        self.swept[at] ^= active
        self.log_det += np.log(abs(pivot))
        self.used += 1
        self.dropped_vif = np.maximum(self.dropped_vif, -pivot)
        drift = np.finfo(pivot.dtype).eps * self.dropped_vif**2
        if pivot.min() < -FRAGILE or np.any(drift > DRIFT * abs(self.with_y[:, -1])):
            self.stale_at = 0

    def state(self) -> State:
        """Return a copy of where the chains are."""
        return State(
            self.holds.copy(), self.with_y[:, -1].copy(), self.columns, self.log_det.copy()
        )

    def current(self) -> Batch:
        """Score the chains' own models."""
        return self.landscape.score(self.state())

    def neighbours(self) -> Neighbours:
        """Score every model that is one flip away."""
        space = self.space
        landscape = self.landscape
        single = len(space.owner) == space.terms
        first = slice(-1) if single else landscape.first
        with np.errstate(all="ignore"):  # a zero pivot is ruled out below
            pivot = determinant = self.diagonal[:, first]
            residual = self.with_y[:, -1:] - self.with_y[:, first] ** 2 / pivot
            if self.blocks:
                determinant = pivot.copy()
            for (terms, columns), block in zip(landscape.blocks, self.blocks, strict=True):
                residual[:, terms], pivots = self._flip_block(columns, block)
                pivot[:, terms] = pivots.min(axis=0)
                determinant[:, terms] = pivots.prod(axis=0)
        allowed = space.may_flip(self.holds) & landscape.flippable
        allowed &= self.holds | space.regular(pivot)
        step = (1 - 2 * self.holds.view(np.int8)) * allowed
        # A last column scores the chain's own model, as does any flip that is not allowed.
        residual = np.where(allowed, residual, self.with_y[:, -1:])
        residual = np.concatenate([residual, self.with_y[:, -1:]], axis=1)
        columns = np.repeat(self.columns[:, None], space.terms + 1, axis=1)
        columns[:, :-1] += step if single else step * space.widths
        evidence = landscape.likelihood.score(residual[None, None], columns).evidence
        own = evidence.log_bayes_factor[:, -1] + landscape.size_weights[self.size]
        log_odds = evidence.log_bayes_factor[:, :-1] - own[:, None]
        log_odds += landscape.size_weights.take(self.size[:, None] + step)
        if space.term_weights.any():
            log_odds += step * space.term_weights
        if space.model_prior.power:
            log_odds += space.model_prior.power * np.log(np.where(allowed, abs(determinant), 1))
        return Neighbours(allowed, log_odds)

    def _flip_block(self, columns: Ints, block: Floats) -> tuple[Floats, Floats]:
        """Return the RSS and the pivots from flipping all the columns of each term."""
        width = len(columns)
        cross: Floats = np.empty((width + 1, width + 1, *block.shape[2:]), block.dtype)
        cross[:-1, :-1] = block
        cross[-1, -1] = self.with_y[:, -1:]
        cross[-1, :-1] = cross[:-1, -1] = self.with_y[:, columns].swapaxes(0, 1)
        for i, column in enumerate(columns):
            cross[i, i] = self.diagonal[:, column]
        pivots = np.empty((width, *block.shape[2:]), block.dtype)
        for i in range(width):
            cross, step = eliminate(cross)
            pivots[i] = step.pivot
        return cross[0, 0], pivots

    def flip(self, term: Ints, moves: Bools) -> None:
        """Flip one term in each chain that moves."""
        at = self.rows, term
        width = self.space.widths[term] * moves
        step: Ints = np.where(self.holds[at], -1, 1)
        for i in range(width.max()):
            self._sweep((self.landscape.first[term] + i) * (i < width), i < width)
        self.columns = self.columns + step * width
        self.size = self.size + step * moves
        self.holds[at] ^= moves
        if self.used >= self.stale_at:
            self.reset(self.holds)

    def move_to(self, holds: Bools) -> None:
        """Put the chains on other admissible models, by flips if they are few."""
        differ = self.holds ^ holds
        flips = differ.sum(axis=1)
        if 2 * flips.max() >= holds.sum(axis=1).max() or differ[:, self.landscape.outer].any():
            self.reset(holds)
            return
        # Dropping before adding, the models on the way are not singular either.
        order = np.argsort(-(differ.view(np.int8) + (differ & self.holds)), kind="stable")
        for i in range(flips.max()):
            self.flip(order[:, i], i < flips)
