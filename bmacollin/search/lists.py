"""Models solved one by one, in batches: a given list, or all small subsets of many terms."""

from collections.abc import Callable, Iterator
from math import comb
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import csr_array

from bmacollin._common import Array
from bmacollin.kernel import Step, eliminate
from bmacollin.search.batch import Batch, Sums
from bmacollin.search.space import SINGULAR, Space

BLOCK = 2**16


class Solved(NamedTuple):
    """Admissible models with the same number of columns, after regressing those out."""

    rows: Array  # where they are in the list
    columns: Array  # (k, models)
    steps: list[Step]
    rest: Array  # the cross-products of whatever follows the predictors
    size: Array

    @property
    def log_det(self) -> Any:
        """The log determinant of each model's correlation matrix."""
        return sum(np.log(step.pivot) for step in self.steps)

    def least_squares(self) -> tuple[Array, Array]:
        """Return the coefficients, (k, models), and the inverse of X'X, (k, k, models)."""
        ones = np.ones((1, len(self.rows)))
        sums = Sums(0, np.vstack([-ones, ones, ones]), 0 * ones[None], np.zeros(0))
        for step in reversed(self.steps):
            sums = sums.with_column(step)
        return sums.first[:-3], sums.second[:-1, :-1]


def solve(space: Space, members: csr_array, cross: Array) -> Iterator[Solved]:
    """Regress out each model's columns, skipping the models that are not admissible."""
    marked = members if len(space.owner) == len(space.widths) else members @ space.columns
    k, size = np.diff(marked.indptr), (members @ (1.0 - space.forced)).astype(int)
    allowed = (k <= space.max_columns) & (size <= space.max_size)
    if space.needs.nnz:
        allowed &= ((members @ space.needs) * members).sum(axis=1) == members @ space.needs.sum(
            axis=1
        )
    for count in np.unique(k[allowed]):
        group = np.flatnonzero(allowed & (k == count))
        for rows in np.array_split(
            group, min(len(group), 1 + len(group) * (count + 2) ** 2 // 2**19)
        ):
            columns = marked.indices[marked.indptr[rows] + np.arange(count)[:, None]]
            steps, rest, regular = _regress_out(cross, columns, len(space.owner))
            if not regular.all():
                rows, columns = rows[regular], columns[:, regular]
                steps, rest, _ = _regress_out(cross, columns, len(space.owner))
            if len(rows):
                yield Solved(rows, columns, steps, rest, size[rows])


def _regress_out(cross: Array, columns: Array, last: int) -> tuple[list[Step], Array, Array]:
    after = np.arange(last, len(cross))[:, None].repeat(columns.shape[1], axis=1)
    at = np.vstack([columns, after])
    rest, steps, regular = cross.take(at[:, None] * len(cross) + at), [], np.ones(at.shape[1], bool)
    with np.errstate(all="ignore"):  # a zero pivot only spoils its own model
        for _ in columns:
            rest, (pivot, slope) = eliminate(rest)
            steps.append(Step(pivot.copy(), slope))  # a view would keep the whole matrix alive
            regular &= pivot > SINGULAR
    return steps, rest, regular


class Listed:
    """The given models, weighted by their posterior or by the given log weights."""

    def __init__(self, space: Space, members: csr_array, log_weight: Array | None = None) -> None:
        self.space, self.members, self.log_weight = space, members, log_weight

    def blocks(self) -> list[Any]:
        """Split the list into blocks."""
        return [slice(first, first + BLOCK) for first in range(0, self.members.shape[0], BLOCK)]

    def walk(
        self, block: Any, cross: Array, see: Callable[[Batch], None], moments: bool
    ) -> Sums | None:
        """Show every model of a block to `see`, and return their sums if `moments` is set."""
        s, members, m = self.space, self.members[block], len(self.space.cross)
        total = Sums.zeros(m, 1, len(s.widths)) if moments else None
        for solved in solve(s, members, cross):
            k = np.full(len(solved.rows), len(solved.columns))
            rss, chosen = s.checked(solved.rest[-1, -1], k), members[solved.rows]
            log_det = solved.log_det if s.model_prior.power else 0
            log_posterior, evidence = s.score(rss, k, solved.size, log_det)
            given = self.log_weight
            log_weight = log_posterior if given is None else given[block][solved.rows]
            scores = evidence.log_bayes_factor, log_posterior, log_weight
            see(batch := Batch(chosen, rss, solved.rest[0, -1], k, *scores))
            if total:
                _add(total, Sums.of(s, batch, evidence), solved, chosen)
        return total


def _add(total: Sums, sums: Sums, solved: Solved, members: csr_array) -> None:
    """Add each model's moments to the total, in the places of its own columns."""
    m = len(total.second)
    sums.totals[:-2] = sums.first[-1] @ members
    total.align(sums)
    for step in reversed(solved.steps):
        sums = sums.with_column(step)
    at = np.vstack([solved.columns, np.arange(m - 1, m + 2)[:, None].repeat(len(solved.rows), 1)])
    np.add.at(total.first.reshape(-1), at.ravel(), sums.first.ravel())
    np.add.at(total.second.reshape(-1), (at[:-2, None] * m + at[:-2]).ravel(), sums.second.ravel())
    total.totals += sums.totals


class Shallow:
    """Every admissible model, size by size. It beats the tree when few of many terms may enter."""

    def __init__(self, space: Space) -> None:
        self.space = space

    def blocks(self) -> list[tuple[int, int, int]]:
        """Return ``(size, first, last)``: runs of the combinations of each size."""
        counts = [comb(len(self.space.free), size) for size in range(self.space.largest + 1)]
        return [
            (size, first, min(first + BLOCK, count))
            for size, count in enumerate(counts)
            for first in range(0, count, BLOCK)
        ]

    def walk(
        self, block: Any, cross: Array, see: Callable[[Batch], None], moments: bool
    ) -> Sums | None:
        """Show every model of a block to `see`, and return their sums if `moments` is set."""
        s, (size, first, last) = self.space, block
        rank = np.arange(first, last)
        terms = np.tile(
            np.concatenate([np.zeros(size, int), np.flatnonzero(s.forced)]), (len(rank), 1)
        )
        for place in range(size, 0, -1):  # the combinatorial number system
            below = np.array([min(comb(i, place), 2**62) for i in range(len(s.free))])
            item = np.searchsorted(below, rank, side="right") - 1
            terms[:, place - 1], rank = s.free[item], rank - below[item]
        starts = np.arange(len(terms) + 1) * terms.shape[1]
        members = csr_array(
            (np.ones(terms.size), terms.ravel(), starts), (len(terms), len(s.widths))
        )
        return Listed(s, members).walk(slice(None), cross, see, moments)
