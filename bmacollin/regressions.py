"""Least squares for any list of models, from one matrix of cross-products.

Models with the same number of columns are factorised side by side, with the models on the last
axis. Columns that a whole group of models shares, such as a large factor's, are dealt with once.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack
from scipy.sparse import csr_array

from bmacollin._common import Floats, Ints
from bmacollin.models import Models

EXTENDED = np.longdouble  # on Windows and on Apple's processors it is no better than a double
WIDE = 8  # so many shared columns are worth regressing out once
SMALL = 4  # with so few columns, einsum along the models is quicker than matmul
LARGE = 28  # with so many columns, LAPACK on one model at a time is quicker
MOST_SPLITS = 5  # wide terms whose presence sorts the models into groups
IN_CACHE = 2**19  # matrix entries factorised at once
IN_HAND = 2**22  # matrix entries in a group


def cross_products(coordinates: Floats, fragile: Ints) -> Floats:
    """Return the columns' cross-products, in extended precision if any is fragile."""
    cross = coordinates.T @ coordinates
    if len(fragile):
        precise = coordinates[:, fragile].astype(EXTENDED)
        cross = cross.astype(EXTENDED)
        cross[np.ix_(fragile, fragile)] = precise.T @ precise
    return cross


def cholesky(cross: Floats, k: int) -> Floats:
    """Return the first k rows of the upper Cholesky factor of each (m, m, models) matrix.

    Only the upper triangle is read or set. A singular matrix gets NaN, and spoils no other.
    """
    root = cross[:k]
    with np.errstate(all="ignore"):
        for j in range(k):
            if j:
                root[j, j:] -= np.einsum("ib,icb->cb", root[:j, j], root[:j, j:])
            root[j, j:] /= np.sqrt(root[j, j])
    return root


def invert(root: Floats) -> Floats:
    """Return the inverse of each upper triangular (k, k, models) matrix."""
    k = len(root)
    inverse = np.zeros((k, k, root.shape[-1]), root.dtype)
    for j in range(k):
        inverse[j, j] = 1 / root[j, j]
        inverse[:j, j] = np.einsum("icb,cb->ib", inverse[:j, :j], root[:j, j]) * -inverse[j, j]
    return inverse


@dataclass
class Solved:
    """Models with k columns each, apart from those that their group shares."""

    rows: Ints  # where they are in their group
    columns: Ints  # (k, models)
    root: Floats  # (k, k + responses, models): R and Q'y, where X = QR

    @cached_property
    def inverse_root(self) -> Floats:
        """W, shaped (models, k, k), such that ``W W'`` is the inverse of X'X."""
        k = len(self.root)
        if _is_large(k, self.root):
            return np.array([lapack.dtrtri(root.T)[0] for root in self.root[:, :k].T])
        inverse = np.moveaxis(invert(self.root), -1, 0)
        return inverse if k <= SMALL else np.ascontiguousarray(inverse)

    @cached_property
    def estimate(self) -> Floats:
        """The coefficients for the last response, shaped (models, k)."""
        return np.einsum("bic,cb->bi", self.inverse_root, self.root[:, -1])

    def square(self, of_estimate: Floats, of_inverse: Floats) -> Floats:
        """Return multiples of each estimate's outer product, plus multiples of the inverse."""
        root = self.inverse_root
        if len(self.root) <= SMALL:
            inverse = np.einsum("bic,bjc->bij", root, root)
        else:
            inverse = root @ np.ascontiguousarray(root.mT)
        inverse *= of_inverse[:, None, None]
        inverse += self.estimate[:, None] * (self.estimate * of_estimate[:, None])[..., None]
        return inverse

    def whiten(self, vectors: Floats) -> Floats:
        """Return ``W' v`` for each column v of `vectors`, shaped (models, k, vectors)."""
        return self.inverse_root.mT.astype(float, copy=False) @ vectors[self.columns.T]


class Shared(NamedTuple):
    """Columns that every model of a group holds, after regressing them out of the others.

    Within the group their coefficients are replaced by those of orthonormal columns, which are
    independent of all others. `lift` turns those back into coefficients of the columns themselves.
    """

    columns: Ints
    inverse_root: Floats  # (shared, shared)
    loadings: Floats  # (shared, all columns + responses), and zero for the shared ones
    pivots: Floats
    cross: Floats  # of what is left of all columns

    def lift(self, coefficients: Floats) -> Floats:
        """Turn coefficients along the first axis into those of the original columns, in place."""
        if len(self.columns):
            others = self.loadings[:, : len(coefficients)] @ coefficients
            coefficients[self.columns] = self.inverse_root @ (coefficients[self.columns] - others)
        return coefficients

    def lower(self, targets: Floats) -> Floats:
        """Return the targets t such that ``t' coefficients = targets' lift(coefficients)``."""
        if not len(self.columns):
            return targets
        own = self.inverse_root.T @ targets[self.columns]
        lowered = targets - self.loadings[:, : len(targets)].T @ own
        lowered[self.columns] = own
        return lowered


class Group(NamedTuple):
    """Some models of a list, solved. The arrays have one entry for each."""

    rows: Ints  # where they are in the list
    shared: Shared
    parts: list[Solved]
    columns: Ints  # how many each has
    residual: Floats  # (responses, responses, models): their residual cross-products

    def pivots(self) -> tuple[Floats, Floats]:
        """Return each model's smallest pivot, and its log determinant: the sum of their logs."""
        least = np.full(len(self.rows), self.shared.pivots.min(initial=1))
        log_det = np.full(len(self.rows), np.log(self.shared.pivots).sum())
        with np.errstate(all="ignore"):
            for part in self.parts:
                pivots = np.diagonal(part.root) ** 2
                least[part.rows] = np.minimum(least[part.rows], pivots.min(axis=1, initial=1))
                log_det[part.rows] += np.log(pivots).sum(axis=1)
        return least, log_det


def widest(widths: Ints) -> Ints:
    """Return the few terms that are wide enough to be regressed out once for many models."""
    terms = np.argsort(-widths, kind="stable")[:MOST_SPLITS]
    return terms[widths[terms] >= WIDE]


def solve(cross: Floats, widths: Ints, models: Models) -> Iterator[Group]:
    """Regress the responses on each model.

    `cross` holds the columns of the terms, which have these widths, and then any responses.
    """
    owner = np.repeat(np.arange(len(widths)), widths)
    marked = np.ones(len(owner)), np.arange(len(owner)), np.append(0, widths.cumsum())
    expand = csr_array(marked, (len(widths), len(owner)))
    pattern = np.zeros(len(models), int)
    for term in widest(widths):
        pattern = 2 * pattern + models.count([term])
    for value in np.flatnonzero(np.bincount(pattern)):
        rows = np.flatnonzero(pattern == value)
        alike = models if len(rows) == len(models) else models[rows]
        common = Models(np.bitwise_and.reduce(alike.words, keepdims=True), models.terms)
        shared = _share(cross, np.flatnonzero(common.dense()[0, owner]))
        if len(shared.columns):
            alike = Models(alike.words ^ common.words, models.terms)
        marks = alike.sparse if len(owner) == len(widths) else alike.sparse @ expand
        counts = np.diff(marks.indptr).astype(np.intp)
        order = np.argsort(counts.astype(np.int16), kind="stable")
        for chosen in _runs(order, (counts[order] + 2) ** 2, IN_HAND):
            yield _solve_group(rows, chosen, marks, counts[chosen], shared)


def _runs(items: Ints, cost: Ints, most: int) -> list[Ints]:
    """Cut a list into runs that cost about `most` each."""
    total = np.cumsum(cost)
    cuts = np.unique(np.searchsorted(total, np.arange(most, total[-1], most)))
    return [run for run in np.split(items, cuts) if len(run)]


def _share(cross: Floats, columns: Ints) -> Shared:
    if len(columns) >= WIDE and cross.dtype == float:  # LAPACK has no extended precision
        root, failed = lapack.dpotrf(cross[np.ix_(columns, columns)])
        if not failed:
            inverse_root = lapack.dtrtri(root)[0]
            loadings = inverse_root.T @ cross[columns]
            rest = cross - loadings.T @ loadings
            loadings[:, columns] = 0
            return Shared(columns, inverse_root, loadings, np.diagonal(root) ** 2, rest)
    return Shared(columns[:0], np.zeros((0, 0)), np.zeros((0, len(cross))), np.ones(0), cross)


def _is_large(k: int, array: Floats) -> bool:
    return k >= LARGE and array.dtype == float


def _factorise(cross: Floats, columns: Ints, k: int) -> Floats:
    """Return `Solved.root` for models with these k columns, followed by the responses."""
    if not _is_large(k, cross):
        upper = np.zeros((k, *columns.shape), cross.dtype)
        for j in range(k):
            upper[j, j:] = cross.take(columns[j] * len(cross) + columns[j:])
        return cholesky(upper, k)
    roots = np.full((columns.shape[1], len(columns), k), np.nan)
    for root, own in zip(roots, columns.T, strict=True):
        block = cross.take(own, axis=0).take(own[:k], axis=1)
        upper, failed = lapack.dpotrf(block[:k].T)
        if not failed:
            root[:k] = upper.T
            if len(own) > k:
                root[k:] = lapack.dtrtrs(upper, block[k:].T, trans=1)[0].T
    return roots.T


def _solve_group(rows: Ints, chosen: Ints, marks: csr_array, counts: Ints, shared: Shared) -> Group:
    cross = shared.cross
    responses = np.arange(marks.shape[1], len(cross))
    residual = np.empty((len(responses), len(responses), len(chosen)), cross.dtype)
    parts = []
    for k in np.flatnonzero(np.bincount(counts)).tolist():
        same = np.flatnonzero(counts == k)
        for run in _runs(same, np.full(len(same), (k + 1) ** 2), IN_CACHE * (1 + k // 16)):
            columns = marks.indices[marks.indptr[chosen[run]] + np.arange(k)[:, None]]
            every = np.vstack([columns, responses[:, None].repeat(len(run), axis=1)])
            root = _factorise(cross, every, k)
            explained = np.einsum("iab,icb->acb", root[:, k:], root[:, k:])
            residual[..., run] = cross[np.ix_(responses, responses)][..., None] - explained
            parts.append(Solved(run, every[:k], root))
    return Group(rows[chosen], shared, parts, counts + len(shared.columns), residual)
