"""Enumeration down the kernel's tree, which costs the same per model at any depth."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from bmacollin._common import Array
from bmacollin.kernel import eliminate
from bmacollin.search.batch import Batch, Bits, Sums
from bmacollin.search.space import SINGULAR, Space, subsets

MAX_TERMS = 62  # a model is the bits of one integer
WIDTH = 2**15  # branches in hand at once: enough to hide Python's overhead, few enough for cache


class Nodes(NamedTuple):
    """Branches of the tree at one depth. The batch is the last axis of each field."""

    cross: Array
    code: Array
    log_det: Array

    def take(self, keep: Array) -> "Nodes":
        """Return the branches that `keep` marks."""
        return self if keep.all() else Nodes(*(field.compress(keep, axis=-1) for field in self))


class Tree:
    """Every admissible model. A block is the subtree below some first decisions."""

    def __init__(self, space: Space) -> None:
        self.space = space

    def blocks(self) -> list[tuple[bool, ...]]:
        """Split the tree into blocks. Under a million models, workers cost more than they save."""
        count = self.space.count
        return list(self._split((), np.clip(count // 4, 2**18, 2**22))) if count > 2**20 else [()]

    def _split(self, decided: tuple[bool, ...], most: int) -> Iterator[tuple[bool, ...]]:
        s, term = self.space, len(decided)
        room = s.largest - sum(decided) + s.forced[:term].sum()
        possible = [
            t for t in s.free if t >= term and all(decided[p] for p in s.parents[t] if p < term)
        ]
        if subsets(len(possible), room) <= most:
            yield decided
            return
        if not s.forced[term]:
            yield from self._split((*decided, False), most)
        if s.forced[term] or term in possible:
            yield from self._split((*decided, True), most)

    def walk(
        self, block: tuple[bool, ...], cross: Array, see: Callable[[Batch], None], moments: bool
    ) -> Sums | None:
        """Show every model of a block to `see`, and return their sums if `moments` is set."""
        root = Nodes(cross[..., None], np.zeros(1, np.int64), np.zeros(1))
        return _Walk(self.space, block, see, moments).visit(root, 0)


class _Walk(NamedTuple):
    space: Space
    decided: tuple[bool, ...]
    see: Callable[[Batch], None]
    moments: bool

    def visit(self, nodes: Nodes, term: int) -> Sums | None:
        """Return the sums over all models below each node, or None if there are none."""
        s, count = self.space, len(nodes.code)
        if not count:
            return None
        if term == len(s.widths):
            return self.leaves(nodes)
        width = s.widths[term]
        fate = self.decided[term] if term < len(self.decided) else s.forced[term].item() or None
        without = Nodes(nodes.cross[width:, width:], nodes.code, nodes.log_det)
        keep = np.zeros(count, bool) if fate is False else self.admissible(nodes, term)
        child, steps = nodes.take(keep), []
        for _ in range(width):
            cross, step = eliminate(child.cross)
            log_det = child.log_det + np.log(step.pivot) if s.model_prior.power else child.log_det
            child = Nodes(cross, child.code | 1 << term, log_det)
            steps.append(step)

        both = count + len(child.code)
        if fate is None and count < both <= min(WIDTH, 64 * WIDTH // len(child.cross) ** 2):
            # Still few branches: carry both halves down side by side.
            joined = (np.concatenate(pair, axis=-1) for pair in zip(without, child, strict=True))
            if not (sums := self.visit(Nodes(*joined), term + 1)):
                return None
            out: Sums | None = sums.branches(slice(count), sums.totals)
            inside: Sums | None = sums.branches(slice(count, None), 0 * sums.totals)
        else:
            out = None if fate else self.visit(without, term + 1)
            inside = self.visit(child, term + 1)

        if inside:
            inside.totals[term] += inside.first[-1].sum()
            for step in reversed(steps):
                inside = inside.with_column(step)
            inside = inside.spread(keep)
        if out:
            inside = inside or Sums.zeros(len(nodes.cross), count, len(s.widths), out.shift)
            inside.absorb(out)
        return inside

    def admissible(self, nodes: Nodes, term: int) -> Array:
        """Return the nodes to which the term may be added."""
        s, width = self.space, self.space.widths[term]
        block = nodes.cross[:width, :width]
        keep = block[0, 0] > SINGULAR
        with np.errstate(all="ignore"):  # a zero pivot has already ruled its node out
            for _ in range(width - 1):
                block = eliminate(block)[0]
                keep &= block[0, 0] > SINGULAR
        if needed := sum(1 << parent for parent in s.parents[term]):
            keep &= nodes.code & needed == needed
        if s.max_size < len(s.free) or s.starts[-1] > s.max_columns:
            k, size = self.sizes(nodes.code | 1 << term)
            keep &= (size <= s.max_size) & (k <= s.max_columns)
        return keep

    def sizes(self, code: Array) -> tuple[Array, Array]:
        """Return the numbers of columns and of free terms, counting forced terms still to come."""
        s = self.space
        code = code | sum(1 << int(term) for term in np.flatnonzero(s.forced))
        k = size = np.bitwise_count(code).astype(np.intp)
        for term in np.flatnonzero(s.widths > 1):
            k = k + (code >> term & 1) * (s.widths[term] - 1)
        return k, size - s.forced.sum()

    def leaves(self, nodes: Nodes) -> Sums | None:
        """Score finished models."""
        s = self.space
        k, size = self.sizes(nodes.code)
        rss = s.checked(nodes.cross[-1, -1], k)
        log_posterior, evidence = s.score(rss, k, size, nodes.log_det)
        scores = evidence.log_bayes_factor, log_posterior, log_posterior
        batch = Batch(Bits(nodes.code, len(s.widths)), rss, nodes.cross[0, -1], k, *scores)
        self.see(batch)
        return Sums.of(s, batch, evidence) if self.moments else None
