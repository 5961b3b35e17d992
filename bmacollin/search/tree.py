"""Enumeration down the kernel's tree, which costs the same per model at any depth.

It serves a likelihood whose evidence follows from a residual sum of squares. Going down, each
term is left out or regressed out. Going back up adds the moments of its coefficients.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bmacollin._common import Bools, Floats
from bmacollin.kernel import Step, eliminate, substitute
from bmacollin.likelihoods.base import Likelihood, Sums
from bmacollin.models import Models
from bmacollin.search.batch import Batch, Visitor
from bmacollin.space.space import Space, subsets

MAX_TERMS = 64  # a model is one word
WIDTH = 2**15  # nodes in hand at once: enough to hide Python's overhead, few enough for cache


class Nodes(NamedTuple):
    """Nodes of the tree at one depth. They lie along the last axis of each field."""

    cross: Floats  # of the columns still to be decided, and the response
    word: NDArray[np.uint64]  # the terms taken so far
    log_det: Floats

    def beside(self, other: "Nodes") -> "Nodes":
        """Return these nodes followed by the others."""
        return Nodes(
            np.concatenate([self.cross, other.cross], axis=-1),
            np.concatenate([self.word, other.word]),
            np.concatenate([self.log_det, other.log_det]),
        )

    def where(self, keep: Bools) -> "Nodes":
        """Return the nodes that `keep` marks."""
        return self if keep.all() else Nodes(*(field.compress(keep, axis=-1) for field in self))


@dataclass
class Below:
    """For each node, weighted sums over the models below it, in units of ``exp(shift)``.

    Let v be the coefficients of the columns below, followed by -s in the place of the response.
    """

    shift: float
    weight: Floats  # (nodes,)
    noise: Floats  # (nodes,): of s sigma²
    mean: Floats  # (m, nodes): of v
    square: Floats  # (m, m, nodes): of v v'

    @property
    def arrays(self) -> list[Floats]:
        return [self.weight, self.noise, self.mean, self.square]

    def __getitem__(self, nodes: slice) -> "Below":
        return Below(self.shift, *(array[..., nodes] for array in self.arrays))

    def with_column(self, step: Step) -> "Below":
        """Put back a column that was regressed out.

        Given v, its coefficient has mean ``-slope . v`` and variance ``s sigma² / pivot``.
        """
        m = len(self.mean) + 1
        mean = np.empty((m, len(self.weight)), step.pivot.dtype)
        mean[0] = substitute(self.mean, step)
        mean[1:] = self.mean
        square = np.empty((m, *mean.shape), mean.dtype)
        square[1:, 1:] = self.square
        square[0, 1:] = square[1:, 0] = substitute(self.square, step)
        square[0, 0] = substitute(square[0, 1:], step) + self.noise / step.pivot
        return Below(self.shift, self.weight, self.noise, mean, square)

    def spread(self, keep: Bools) -> "Below":
        """Return these nodes where `keep` is true, with empty ones between them."""
        if keep.all():
            return self
        places = np.flatnonzero(keep)
        wider = [np.zeros((*array.shape[:-1], len(keep)), array.dtype) for array in self.arrays]
        for new, old in zip(wider, self.arrays, strict=True):
            new[..., places] = old
        return Below(self.shift, *wider)

    def padded(self, columns: int) -> "Below":
        """Put back columns that were left out."""
        mean = np.pad(self.mean, [(columns, 0), (0, 0)])
        square = np.pad(self.square, [(columns, 0), (columns, 0), (0, 0)])
        return Below(self.shift, self.weight, self.noise, mean, square)

    def absorb(self, other: "Below") -> None:
        """Add sums for the same nodes, which lack our first few columns."""
        low, high = sorted((self, other), key=lambda below: below.shift)
        if low.shift < high.shift:
            for array in low.arrays:
                array *= np.exp(low.shift - high.shift)
            low.shift = high.shift
        skip = len(self.mean) - len(other.mean)
        self.weight += other.weight
        self.noise += other.noise
        self.mean[skip:] += other.mean
        self.square[skip:, skip:] += other.square


class Tree:
    """Every admissible model. A block is the subtree below some first decisions."""

    def __init__(self, space: Space) -> None:
        self.space = space
        # A wide term is decided early, where there are few nodes, but never before its parents.
        reach = space.widths.copy()
        for term, parents in enumerate(space.parents):
            reach[parents] = np.maximum(reach[parents], space.widths[term])
        self.order = sorted(range(space.terms), key=lambda t: (-reach[t], len(space.parents[t])))

    @cached_property
    def beginnings(self) -> list[tuple[bool, ...]]:
        """Each block's first decisions. For few models, workers cost more than they save."""
        count = self.space.count
        if count <= 2**20:
            return [()]
        return list(self._split((), min(max(count // 4, 2**18), 2**22)))

    def _split(self, decided: tuple[bool, ...], most: int) -> Iterator[tuple[bool, ...]]:
        absent = {term for term, taken in zip(self.order, decided, strict=False) if not taken}
        rest = self.order[len(decided) :]
        possible = [term for term in rest if absent.isdisjoint(self.space.parents[term])]
        if subsets(len(possible), self.space.largest - sum(decided)) <= most:
            yield decided
            return
        yield from self._split((*decided, False), most)
        if rest[0] in possible:
            yield from self._split((*decided, True), most)

    def blocks(self) -> int:
        return len(self.beginnings)

    def walk(self, block: int, likelihood: Likelihood, visit: Visitor, sums: bool) -> Sums | None:
        space = self.space
        spans = [space.spans[term] for term in self.order]
        columns = np.concatenate([*spans, np.arange(len(space.owner), len(likelihood.cross))])
        cross = likelihood.cross[np.ix_(columns, columns)]
        walk = _Walk(self, self.beginnings[block], likelihood, visit, sums)
        below = walk.descend(Nodes(cross[..., None], np.zeros(1, np.uint64), np.zeros(1)), 0)
        if below is None:
            return None
        back = np.argsort(columns)[:-1]
        return Sums(
            shift=below.shift,
            weight=below.weight[0],
            inside=np.exp(walk.log_inside - below.shift),
            outside=np.exp(walk.log_outside - below.shift),
            variance=np.exp(walk.log_variance - below.shift),
            mean=below.mean[back, 0],
            square=below.square[..., 0][np.ix_(back, back)],
        )


class _Walk:
    """One walk through one block."""

    def __init__(
        self,
        tree: Tree,
        decided: tuple[bool, ...],
        likelihood: Likelihood,
        visit: Visitor,
        sums: bool,
    ) -> None:
        self.space = tree.space
        self.order = tree.order
        self.decided = decided
        self.likelihood = likelihood
        self.visit = visit
        self.sums = sums
        self.log_inside = np.full(self.space.terms, -np.inf)
        self.log_outside = np.full(self.space.terms, -np.inf)
        self.log_variance = -np.inf

    def descend(self, nodes: Nodes, depth: int) -> Below | None:
        """Visit all models below the nodes. Return their sums, if wanted and there are any."""
        count = len(nodes.word)
        if not count:
            return None
        if depth == len(self.order):
            return self.leaves(nodes)
        term = self.order[depth]
        width = self.space.widths[term]
        undecided = depth >= len(self.decided)
        may_take = undecided or self.decided[depth]
        may_leave = undecided or not self.decided[depth]
        allowed = self.space.may_add(self.models(nodes), term) & may_take
        taken, steps, allowed = self.take(nodes, term, allowed)
        left = Nodes(nodes.cross[width:, width:], nodes.word, nodes.log_det)

        both = count + len(taken.word)
        if may_leave and count < both <= min(WIDTH, 64 * WIDTH // len(left.cross) ** 2):
            # There are still few nodes, so carry both halves down side by side.
            below = self.descend(left.beside(taken), depth + 1)
            without = below and below[:count]
            within = below and below[count:]
        else:
            without = self.descend(left, depth + 1) if may_leave else None
            within = self.descend(taken, depth + 1)

        if without:
            self.log_outside[term] = _add(self.log_outside[term], without.weight.sum(), without)
        if not within:
            return without and without.padded(width)
        self.log_inside[term] = _add(self.log_inside[term], within.weight.sum(), within)
        for step in reversed(steps):
            within = within.with_column(step)
        within = within.spread(allowed)
        if without:
            within.absorb(without)
        return within

    def models(self, nodes: Nodes) -> Models:
        return Models(nodes.word[:, None], self.space.terms)

    def take(self, nodes: Nodes, term: int, allowed: Bools) -> tuple[Nodes, list[Step], Bools]:
        """Regress a term out of the allowed nodes, and of those only where it is not singular."""
        cross, word, log_det = nodes.where(allowed)
        steps = []
        with np.errstate(all="ignore"):  # a zero pivot spoils only its own node
            for _ in range(self.space.widths[term]):
                cross, step = eliminate(cross)
                steps.append(step if len(cross) < 32 else step._replace(pivot=step.pivot.copy()))
        if self.space.dependence.tolerance:
            regular = np.all([self.space.regular(step.pivot) for step in steps], axis=0)
            if not regular.all():
                allowed[np.flatnonzero(allowed)[~regular]] = False
                return self.take(nodes, term, allowed)
        if self.space.model_prior.power:
            log_det = log_det + sum(np.log(step.pivot).astype(float) for step in steps)
        return Nodes(cross, word | np.uint64(1 << term), log_det), steps, allowed

    def leaves(self, nodes: Nodes) -> Below | None:
        """Score finished models."""
        models = self.models(nodes)
        columns = models.sizes
        if len(self.space.owner) > self.space.terms:
            columns = columns + models.total(self.space.widths - 1).astype(np.intp)
        scores = self.likelihood.score(nodes.cross, columns)
        batch = Batch.scored(models, scores, self.space.weigh(models, nodes.log_det))
        highest = batch.log_weight.max()
        if highest == -np.inf:
            return None
        self.visit(batch[batch.log_weight > -np.inf] if self.space.has_gaps else batch)
        if not self.sums:
            return None
        # A coarse shift is usually the same for two batches, which then need no rescaling.
        shift = 32 * np.ceil(highest / 32)
        weight = np.exp(batch.log_weight - shift)
        noise = self.likelihood.noise(scores)
        _, t, t2 = scores.evidence
        mean = (weight * (t - 1)).astype(nodes.cross.dtype, copy=False)
        square = (weight * (1 - 2 * t + t2)).astype(nodes.cross.dtype, copy=False)
        below = Below(shift, weight, weight * noise.shrunk, mean[None], square[None, None])
        self.log_variance = _add(self.log_variance, np.einsum("b,b", weight, noise.variance), below)
        return below


def _add(log_total: float, amount: float, below: Below) -> float:
    return np.logaddexp(log_total, below.shift + np.log(amount)) if amount > 0 else log_total
