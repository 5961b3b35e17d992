"""Which sets of terms are exactly collinear? It is decided once, from the columns themselves.

A column's residual on some others is either no larger than the rounding of the data could make
it, and so is none, or large enough to compute with. Anything between is refused. That gap is why
neither the order of the terms nor the search can change which models are singular.
"""

from collections import Counter
from itertools import combinations
from typing import NamedTuple

import numpy as np
from scipy.cluster.hierarchy import DisjointSet
from scipy.linalg import lapack, qr, solve_triangular

from bmacollin._common import Floats, Ints
from bmacollin.design.basis import EXACT, RELIABLE, ImpreciseError
from bmacollin.regressions import EXTENDED
from bmacollin.space.teams import forward_paths

# Each of these is a column's 1 - R² on others.
FRAGILE = 1e-9  # below it, cross-products need extended precision
LEAST = 1e-15  # below it, even that would not do. R's lm gives up at 1e-14 or sooner

FEW = 10  # terms whose every subset can be tested


class Limit(NamedTuple):
    """A model may hold at most `most` from these terms, each counting as given."""

    terms: tuple[int, ...]
    counts: tuple[int, ...]
    most: int


class Dependence(NamedTuple):
    """What collinearity there is among the columns.

    Attributes
    ----------
    limits : list of Limit
        A model that breaks one is singular.
    sets : list of tuples
        Terms that are exactly collinear, leaving out what too few rows would force.
    tolerance : float
        Zero if every singular model breaks a limit. If there are too many ways to be singular to
        list, as when columns outnumber rows, a smaller pivot marks a model as singular too.
    fragile : array
        The columns that need extended precision.
    """

    limits: list[Limit]
    sets: list[tuple[int, ...]]
    tolerance: float
    fragile: Ints


def find_dependence(
    coordinates: Floats, noise: Floats, owner: Ints, room: int, largest: int
) -> Dependence:
    """Examine columns of length 1, which belong to the terms `owner` and hold this much `noise`.

    The rows leave `room` for so many independent columns, and no model has over `largest` terms.
    """
    everything = np.arange(len(owner))
    gram = coordinates.T @ coordinates
    rank = lapack.dpstrf(gram, tol=FRAGILE)[2] if len(gram) else 0
    if rank == len(gram):
        return Dependence([], [], 0, everything[:0])
    suspects: list[Ints] = [everything] if rank < room else []
    if len(gram) > room:  # any large set is dependent, and only the small ones are news
        paths = forward_paths(gram, int(np.clip(min(largest - 1, room - 2), 1, 5)))
        teams = []
        for column in np.flatnonzero(paths.unexplained[:, -1] < FRAGILE):
            steps = np.argmax(paths.unexplained[column] < FRAGILE) + 1
            teams.append(np.append(paths.picked[column, :steps], column))
        suspects += _connect(teams)

    limits: list[Limit] = []
    sets: list[tuple[int, ...]] = []
    involved: list[Ints] = [everything[:0]]
    least = 1.0
    complete = len(gram) <= room or rank < room
    for columns in suspects:
        found = _examine(coordinates, noise, columns, room)
        least = min(least, found.least)
        involved += [found.fragile, *found.circuits]
        for part in _connect(found.circuits):
            circuits = [circuit for circuit in found.circuits if circuit[0] in part]
            more, exhaustive = _limits(coordinates, owner, part, circuits, found.least)
            limits += more
            complete &= exhaustive
            named = [part] if len(part) == len(circuits) + 1 else circuits  # all twins at once
            small = [circuit for circuit in named if len(circuit) < rank or len(gram) <= room]
            sets += [tuple(np.unique(owner[circuit]).tolist()) for circuit in small]
    fragile = np.unique(np.concatenate(involved)) if least < FRAGILE else everything[:0]
    tolerance = 0 if complete else min(FRAGILE / 10, least / 100)
    return Dependence(list(dict.fromkeys(limits)), sorted(set(sets)), tolerance, fragile)


class _Examined(NamedTuple):
    circuits: list[Ints]  # dependent sets of columns, none of which can be spared
    fragile: Ints
    least: float  # the smallest 1 - R² that is not zero


def _examine(coordinates: Floats, noise: Floats, columns: Ints, room: int) -> _Examined:
    """Split columns into an independent set and exact combinations of it, or refuse."""
    root, order = qr(coordinates[:, columns], mode="r", pivoting=True)
    columns = columns[order]
    rank = int(np.sum(np.diagonal(root) ** 2 > LEAST))
    inverse = solve_triangular(root[:rank, :rank], np.eye(rank))
    rank = int(np.cumprod(noise[columns[:rank]] @ abs(inverse) < 1 / RELIABLE).sum())
    inverse = inverse[:rank, :rank]
    independent = columns[:rank]
    inflation = np.sum(inverse**2, axis=1)
    shares = [1 / inflation.max(initial=1)]
    circuits = []
    for i in range(rank, len(columns)):
        slopes = inverse @ root[:rank, i]
        rounding = EXACT * (noise[columns[i]] + abs(slopes) @ noise[independent])
        residual = np.linalg.norm(root[rank:, i])
        own_part = abs(slopes) / np.sqrt(inflation)  # what no other column could supply
        needed = own_part > max(rounding, 10 * residual)
        circuit = np.append(independent[needed], columns[i])
        if residual > rounding:
            raise ImpreciseError(circuit.tolist())
        circuits.append(circuit)
        if len(circuit) < min(room - 1, 5 * FEW):
            shares.append(own_part[needed].min(initial=1) ** 2)
    fragile = independent[inflation > 1e4]
    if np.finfo(EXTENDED).eps > 3e-4 * min(shares):
        raise ImpreciseError(np.concatenate([independent[inflation > 1e9], *circuits]).tolist())
    return _Examined(circuits, fragile, min(shares))


def _connect(sets: list[Ints]) -> list[Ints]:
    """Merge sets that overlap."""
    linked = DisjointSet(np.unique(np.concatenate(sets)).tolist() if sets else [])
    for members in sets:
        first, *others = members.tolist()
        for other in others:
            linked.merge(first, other)
    return [np.array(sorted(subset)) for subset in linked.subsets()]


def _limits(
    coordinates: Floats, owner: Ints, part: Ints, circuits: list[Ints], least: float
) -> tuple[list[Limit], bool]:
    """Return limits on a connected set of dependent columns, and whether they are all there are."""

    def at_most(columns: Ints, rank: int) -> Limit:
        counts = Counter(sorted(owner[columns].tolist()))
        return Limit(tuple(counts), tuple(counts.values()), rank)

    def not_all(terms: tuple[int, ...]) -> Limit:
        return Limit(terms, (1,) * len(terms), len(terms) - 1)

    whole = at_most(part, len(part) - len(circuits))
    if whole.most == 1 or len(circuits) == 1:
        return [whole], True
    if len(whole.terms) > FEW:
        small = [circuit for circuit in circuits if len(circuit) <= min(FEW, whole.most)]
        return [whole, *(at_most(circuit, len(circuit) - 1) for circuit in small)], False
    singular: list[tuple[int, ...]] = []
    root = qr(coordinates[:, part], mode="economic")[1]
    for size in range(2, len(whole.terms) + 1):
        for terms in combinations(whole.terms, size):
            if not any(set(smaller) <= set(terms) for smaller in singular):
                columns = root[:, np.isin(owner[part], terms)]
                threshold = min(np.sqrt(least) / 100, 1e-6)
                if np.linalg.matrix_rank(columns, threshold) < columns.shape[1]:
                    singular.append(terms)
    return [not_all(terms) for terms in singular], True
