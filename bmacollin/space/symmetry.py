"""Which terms can change places without changing the rules?"""

from collections import defaultdict
from typing import NamedTuple

from scipy.cluster.hierarchy import DisjointSet

from bmacollin.space.dependence import Limit
from bmacollin.space.polynomials import Kind


class Structure(NamedTuple):
    """Some terms, numbered from 0, and the rules among them."""

    kinds: tuple[Kind, ...]
    parents: tuple[tuple[int, ...], ...]
    limits: tuple[Limit, ...]


class Swap(NamedTuple):
    """Two main effects change places, and so do the terms that are built on them."""

    first: int
    second: int
    moves: dict[int, int]  # where each term goes, if it might not stay


class Symmetry:
    """The swaps that leave a structure as it is, and the sets of terms that they make alike."""

    def __init__(self, structure: Structure) -> None:
        self.structure = structure
        terms = range(len(structure.kinds))
        self._children: list[list[int]] = [[] for _ in terms]
        # Terms of one kind that have the same parents.
        self._siblings: dict[tuple[Kind, frozenset[int]], list[int]] = defaultdict(list)
        for term in terms:
            self._siblings[structure.kinds[term], frozenset(structure.parents[term])].append(term)
            for parent in structure.parents[term]:
                self._children[parent].append(term)
        self._limits_on: list[list[Limit]] = [[] for _ in terms]
        for limit in structure.limits:
            for term in limit.terms:
                self._limits_on[term].append(limit)
        self._limits = {_moved(limit, {}) for limit in structure.limits}

        self.swaps: list[Swap] = []
        leaders: dict[tuple[Kind, int], list[int]] = defaultdict(list)
        for term in terms:
            if not structure.parents[term]:
                similar = leaders[structure.kinds[term], len(self._children[term])]
                swap = next(filter(None, (self._swap(leader, term) for leader in similar)), None)
                if swap:
                    self.swaps.append(swap)
                else:
                    similar.append(term)

    def alike(self) -> list[list[int]]:
        """Return sets of terms whose members must have the same prior probability."""
        sets = DisjointSet(range(len(self.structure.kinds)))
        for swap in self.swaps:
            for term, image in swap.moves.items():
                sets.merge(term, image)
        return [sorted(members) for members in sets.subsets()]

    def _swap(self, first: int, second: int) -> Swap | None:
        """Return the swap of two main effects, unless it would change the rules."""
        kinds, parents, _ = self.structure
        moves = {first: second, second: first}
        children = {*self._children[first], *self._children[second]}
        for term in sorted(children, key=lambda child: len(parents[child])):
            new_parents = frozenset(moves.get(parent, parent) for parent in parents[term])
            siblings = self._siblings[kinds[term], frozenset(parents[term])]
            images = self._siblings.get((kinds[term], new_parents), [])
            if len(images) != len(siblings):
                return None
            moves[term] = images[siblings.index(term)]
        limits = (limit for term in moves for limit in self._limits_on[term])
        if all(_moved(limit, moves) in self._limits for limit in limits):
            return Swap(first, second, moves)
        return None


def _moved(limit: Limit, moves: dict[int, int]) -> tuple[frozenset[tuple[int, int]], int]:
    """Return a limit on the moved terms, in a form that does not depend on their order."""
    terms = map(moves.get, limit.terms, limit.terms)
    return frozenset(zip(terms, limit.counts, strict=True)), limit.most
