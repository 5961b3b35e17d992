"""The polynomial of terms that rules link.

Call a term a hub if another needs it or a limit mentions it, and otherwise a leaf. Once the hubs
are chosen, the leaves whose parents are all there can be chosen freely.
"""

from collections import Counter, defaultdict
from functools import lru_cache
from math import prod

import numpy as np

from bmacollin._common import Bools, Floats, Ints
from bmacollin.space.polynomials import (
    Kind,
    Shape,
    add,
    binomial,
    collect,
    log_choose,
    multiply,
    multiply_all,
    single,
)
from bmacollin.space.symmetry import Structure, Symmetry

MOST_WORK = 2e8  # operations on numbers: a few seconds
CALL = 2000  # what a step of a Python loop costs, in such operations
MOST_IN_STAR = 300  # each term that differs needs a count of its own


class TooHardError(Exception):
    """Counting would take too long."""


def count_linked(structure: Structure, shape: Shape, most_work: float) -> Floats:
    """Return the polynomial. Raises `TooHardError` if there are too many choices of hubs."""
    try:
        return _count_by_hubs(structure, shape, most_work)
    except TooHardError:
        return _count_star(structure, shape)


def _count_star(structure: Structure, shape: Shape) -> Floats:
    """Count ``x * .`` when its terms all differ: once x is decided, the rest falls into pieces."""
    kinds, parents, limits = structure
    needed = Counter(parent for each in parents for parent in each)
    if limits or not needed or len(kinds) > MOST_IN_STAR:
        raise TooHardError
    centre = needed.most_common(1)[0][0]
    interactions = defaultdict(list)
    for term, each in enumerate(parents):
        if each and (len(each) != 2 or centre not in each or any(parents[i] for i in each)):
            raise TooHardError
        if each:
            interactions[sum(each) - centre].append(kinds[term])

    cases = []
    for held in (False, True):
        pieces = [_arm(kinds[main], tuple(arm), held, shape) for main, arm in interactions.items()]
        cases.append(multiply_all([single(kinds[centre], held, shape), *pieces], shape))
    return add(*cases)


@lru_cache(1024)
def _arm(main: Kind, interactions: tuple[Kind, ...], centre_held: bool, shape: Shape) -> Floats:
    """Return the polynomial of a main effect and its interactions with the centre of a star."""
    lacking = [single(kind, False, shape) for kind in interactions]
    offered = [binomial(kind, 1, shape) for kind in interactions] if centre_held else lacking
    return add(
        multiply_all([single(main, False, shape), *lacking], shape),
        multiply_all([single(main, True, shape), *offered], shape),
    )


def _count_by_hubs(structure: Structure, shape: Shape, most_work: float) -> Floats:
    is_hub = np.zeros(len(structure.kinds), bool)
    for terms in (*structure.parents, *(limit.terms for limit in structure.limits)):
        is_hub[list(terms)] = True
    holds, ways = _every_choice(structure, is_hub, most_work)
    offered = np.array([holds[list(needed)].all(axis=0) for needed in structure.parents])
    valid = (offered | ~holds).all(axis=0)
    for terms, counts, most in structure.limits:
        valid &= np.array(counts) @ holds[list(terms)] <= most
    holds = holds.compress(valid, axis=1)
    offered = offered.compress(valid, axis=1) & ~is_hub[:, None]

    extras, weights, if_held, if_lacking = map(np.array, zip(*structure.kinds, strict=True))
    outcome = np.zeros(holds.shape[1], int)
    for marked in np.flatnonzero(if_held + if_lacking):
        lacking = ~holds[marked] & ~offered[marked]
        outcome = np.maximum(outcome, if_held[marked] * holds[marked])
        outcome = np.maximum(outcome, if_lacking[marked] * lacking)
    size = holds[is_hub].sum(axis=0)
    extra = extras[is_hub] @ holds[is_hub]
    weight = weights[is_hub] @ holds[is_hub] + ways[valid]

    leaves: dict[Kind, list[int]] = defaultdict(list)
    for leaf in np.flatnonzero(~is_hub).tolist():
        leaves[structure.kinds[leaf]].append(leaf)
    kinds = sorted(leaves, key=lambda kind: len(leaves[kind]))
    numbers = [offered[leaves[kind]].sum(axis=0) for kind in kinds]
    area = min(shape[0], len(extras) + 1) * min(shape[1], extras.sum() + 1)
    if _steps(numbers) * (area + CALL) > most_work:
        raise TooHardError

    def with_leaves(rows: Ints, first: int) -> Floats:
        """Sum over these choices and the leaves from one kind on, by Horner's rule."""
        if first == len(kinds):
            return collect(outcome[rows], size[rows], extra[rows], weight[rows], shape)
        offers = numbers[first][rows]
        falling = np.unique(offers)[::-1]
        total = np.full((1, 1, 1), -np.inf)
        for offer, gap in zip(falling, -np.diff(falling, append=0), strict=True):
            total = add(total, with_leaves(rows[offers == offer], first + 1))
            total = multiply(total, binomial(kinds[first], gap, shape), shape)
        return total

    return with_leaves(np.arange(len(size)), 0)


def _steps(numbers: list[Ints]) -> float:
    """Return about how many passes over a polynomial Horner's rule would make."""
    if len(numbers) > 200:  # it would recurse too deeply
        return np.inf
    steps = 0
    group: Ints = np.zeros(1, int)
    for number in numbers:
        steps += (group.max() + 1) * number.max()
        group = np.unique(group * (number.max() + 1) + number, return_inverse=True)[1]
        steps += 3 * (group.max() + 1)
    return steps


def _every_choice(structure: Structure, is_hub: Bools, most_work: float) -> tuple[Bools, Floats]:
    """Return the choices of hubs, as columns, and the log of how many each stands for.

    Among hubs that can change places, only the number chosen matters.
    """
    classes = {hub: [hub] for hub in np.flatnonzero(is_hub).tolist()}
    for first, second, moves in Symmetry(structure).swaps:
        if sum(is_hub[term] for term, image in moves.items() if term != image) == 2:
            classes[first] += classes.pop(second)
    options = [len(hubs) + 1 for hubs in classes.values()]
    if prod(options) * (len(is_hub) + 100) > most_work:
        raise TooHardError
    holds = np.zeros((len(is_hub), prod(options)), bool)
    ways = np.zeros(prod(options))
    numbers = np.indices(options).reshape(len(options), -1)
    for hubs, number in zip(classes.values(), numbers, strict=True):
        holds[hubs] = np.arange(len(hubs))[:, None] < number
        ways += log_choose(len(hubs), np.arange(len(hubs) + 1))[number]
    return holds, ways
