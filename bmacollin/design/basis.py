"""Well-conditioned columns that give every admissible model the same fit as the user's own.

The columns are centred. The forced ones are made orthonormal, and are regressed out of the rest.
Then each free term has its parents regressed out, and is made orthonormal. A model always holds
what was regressed out of its terms, so its span is unchanged, whatever the units and origins.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.linalg import lapack

from bmacollin._common import Bools, Floats, Ints

EPSILON = np.finfo(float).eps
# In multiples of what rounding the data could cause:
EXACT = 100  # a smaller residual is no residual
RELIABLE = 1e4  # a smaller one has too few correct digits to be fitted
BLOCK = 2**14  # rows in hand at once, to stay in cache


class ImpreciseError(ValueError):
    """A column is so nearly a combination of others that too few of its digits are its own."""

    def __init__(self, columns: Sequence[int]) -> None:
        super().__init__(columns)
        self.columns = columns


def square_root(x: Floats, y: Floats, centre: Floats, weight: Floats) -> Floats:
    """Return a matrix with few rows and the same cross-products as centred, weighted ``[x y]``."""

    def block(first: int) -> Floats:
        rows = slice(first, first + BLOCK)
        centred = np.empty((len(y[rows]), len(centre)), order="F")
        np.subtract(x[rows], centre[:-1], out=centred[:, :-1])
        centred[:, -1] = y[rows] - centre[-1]
        centred *= np.sqrt(weight[rows, None])
        return centred

    starts = range(0, len(y), BLOCK)
    if len(y) <= len(centre):
        return np.vstack([block(first) for first in starts])
    cross = sum(part.T @ part for part in map(block, starts))
    length = np.sqrt(np.diagonal(cross))
    if length.all():
        root, failed = lapack.dpotrf(cross / np.outer(length, length))
        # Cross-products are quick, but lose twice the digits that reflections do.
        if not failed and lapack.dtrcon(root)[0] * len(root) > 1e-2:
            return root * length
    root = np.empty((0, len(centre)))
    for first in starts:
        root = np.linalg.qr(np.vstack([root, block(first)]), mode="r")
    return root


def orthonormalise(columns: Floats, noise: Floats, numbers: Ints) -> tuple[Bools, Floats]:
    """Run Gram-Schmidt, skipping each column that is a combination of those before it.

    `noise` is the rounding error that each column may hold, and `numbers` name them in an error.
    Returns which are kept, and the matrix that turns the columns into orthonormal ones.
    """
    rows, count = columns.shape
    if 0 < count <= rows:  # usually none is skipped, and LAPACK is quicker
        recipe, failed = lapack.dtrtri(np.linalg.qr(columns, mode="r"))
        if not failed and np.max(noise @ abs(recipe)) < 1 / RELIABLE:
            return np.ones(count, bool), recipe
    kept = np.zeros(count, bool)
    units = np.zeros((count, rows))
    recipes = np.zeros((count, count))
    for j, column in enumerate(columns.T):
        residual = column
        recipes[j, j] = 1
        for _ in range(2):  # the second pass removes the rounding error of the first
            slopes = units[:j] @ residual
            residual = residual - slopes @ units[:j]
            recipes[j] -= slopes @ recipes[:j]
        length = np.linalg.norm(residual)
        shares = noise * abs(recipes[j])
        kept[j] = length > RELIABLE * shares.sum()
        negligible = length <= 1e-9 * np.linalg.norm(column) or length <= EXACT * EPSILON
        if not kept[j] and not (negligible and length <= EXACT * shares.sum()):
            raise ImpreciseError(numbers[shares > 1e-6 * shares.max()].tolist())
        units[j] = residual / length if kept[j] else 0
        recipes[j] = recipes[j] / length if kept[j] else 0
    return kept, recipes[kept].T


class Basis(NamedTuple):
    """The standardised columns, ``(x - centre) @ transform``: the forced, then the free.

    Attributes
    ----------
    kept : array of bool
        Marks the user's columns that can be estimated. Each gives one standardised column.
    coordinates : array of shape (rows, standardised columns)
        They have the cross-products of the standardised columns, in as few rows as may be.
    response : array of shape (rows,)
        The centred response, in the same way.
    noise : array
        The rounding error that each standardised column may hold.
    aliases : array of shape (user's columns, columns not kept)
        ``(x - centre) @ aliases`` is zero in the fitted rows, and in any that can be predicted.
    """

    centre: Floats
    transform: sparse.csr_array
    kept: Bools
    coordinates: Floats
    response: Floats
    noise: Floats
    aliases: Floats


def make_basis(
    x: Floats, y: Floats, weight: Floats, widths: Ints, parents: list[list[int]], forced: Bools
) -> Basis:
    """Standardise the columns x, which come in terms of these widths. Weights have mean 1."""
    n = len(y)
    centre = np.append(weight @ x, weight @ y) / n
    root = square_root(x, y, centre, weight)
    # In units of each column's size before centring, its rounding error is about EPSILON.
    size = np.sqrt(np.sum(root**2, axis=0) + n * centre**2)[:-1]
    size[size == 0] = 1
    columns = root[:, :-1] / size
    owner = np.repeat(np.arange(len(widths)), widths)
    kept = np.zeros(len(owner), bool)

    # Parents come first, so that it is an interaction that loses a column which both have.
    depth = np.array([len(own) for own in parents])
    held = np.flatnonzero(forced[owner])
    held = held[np.argsort(depth[owner[held]], kind="stable")]
    kept[held], recipe = orthonormalise(columns[:, held], np.full(len(held), EPSILON), held)
    fixed = columns[:, held] @ recipe
    slopes = np.linalg.solve(fixed.T @ fixed, fixed.T @ columns)
    residuals = columns - fixed @ slopes
    removed = recipe @ slopes
    noise = EPSILON * (1 + abs(removed).sum(axis=0))

    within = _within_terms(residuals, noise, widths, parents, forced, kept)
    place = sparse.eye_array(len(owner), format="csc")[:, held] if len(held) else None
    transform = within
    if place is not None:
        free = within - place @ sparse.csr_array(removed @ within)
        transform = sparse.hstack([place @ sparse.csr_array(recipe), free], format="csr")
    coordinates = np.hstack([fixed, residuals @ within])

    aliases = np.zeros((len(owner), np.sum(~kept)))
    for i, column in enumerate(np.flatnonzero(~kept)):
        needed = forced.copy()
        needed[[owner[column], *parents[owner[column]]]] = True
        others = np.flatnonzero(kept & needed[owner])
        aliases[others, i] = -np.linalg.lstsq(columns[:, others], columns[:, column])[0]
        aliases[column, i] = 1
    return Basis(
        centre=centre[:-1],
        transform=sparse.csr_array(transform / size[:, None]),
        kept=kept,
        coordinates=coordinates,
        response=root[:, -1],
        noise=EPSILON * abs(transform).sum(axis=0),
        aliases=aliases / size[:, None],
    )


def _within_terms(
    columns: Floats,
    noise: Floats,
    widths: Ints,
    parents: list[list[int]],
    forced: Bools,
    kept: Bools,
) -> sparse.csr_array:
    """Return the matrix that standardises each free term, and mark its columns in `kept`."""
    spans = np.split(np.arange(len(kept)), np.cumsum(widths)[:-1])
    length = np.linalg.norm(columns, axis=0)
    entries = []
    sources = []
    counts = []
    for term in np.flatnonzero(~forced):
        own = spans[term]
        if len(own) == 1 and not parents[term] and length[own[0]] > RELIABLE * noise[own[0]]:
            # By far the commonest term needs only scaling.
            involved = own
            kept[own] = True
            recipe = 1 / length[own, None]
        else:
            needed = sorted(parents[term], key=lambda parent: len(parents[parent]))
            involved = np.concatenate([*(spans[i] for i in needed if not forced[i]), own])
            independent, recipe = orthonormalise(columns[:, involved], noise[involved], involved)
            kept[own] = independent[-len(own) :]
            recipe = recipe[:, recipe.shape[1] - kept[own].sum() :]
        entries.append(recipe.T.ravel())
        sources += [involved] * recipe.shape[1]
        counts += [len(involved)] * recipe.shape[1]
    arrays = np.concatenate([[], *entries]), np.concatenate([np.zeros(0, int), *sources])
    return sparse.csc_array((*arrays, np.cumsum([0, *counts])), (len(kept), len(counts))).tocsr()
