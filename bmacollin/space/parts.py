"""Split the terms into parts that share no rule but the limits on size, and count each part."""

from collections import defaultdict
from math import prod
from typing import NamedTuple

import numpy as np
from scipy.cluster.hierarchy import DisjointSet

from bmacollin._common import Bools, Floats
from bmacollin.space.dependence import Limit
from bmacollin.space.polynomials import (
    Kind,
    Shape,
    add,
    binomial,
    collect,
    log_choose,
    multiply,
    multiply_all,
)
from bmacollin.space.space import Space
from bmacollin.space.symmetry import Structure, Symmetry

MOST_WORK = 2e8  # sums of two numbers: a few seconds
CALL = 1000  # what a step of a Python loop costs, in such sums


class TooHardError(Exception):
    """Counting would take too long."""


class Part(NamedTuple):
    """Terms that rules link, or else terms of one kind that no rule mentions."""

    terms: list[int]
    linked: Structure | None


def term_kinds(space: Space) -> list[Kind]:
    """Return the kind of each term. Widths matter only if a model could have too many columns."""
    extras = space.widths - 1
    if np.sort(space.widths)[::-1][: space.largest].sum() <= space.max_columns:
        extras = 0 * extras
    pairs = list(zip(extras.tolist(), space.term_weights.tolist(), strict=True))
    kinds = {pair: Kind(*pair) for pair in set(pairs)}
    return [kinds[pair] for pair in pairs]


def split(space: Space, kinds: list[Kind]) -> list[Part]:
    """Return the parts of a space."""
    limits = [limit for limit in space.dependence.limits if not _implied(limit, space)]
    links = [(term, *parents) for term, parents in enumerate(space.parents) if parents]
    links += [limit.terms for limit in limits]
    linked = DisjointSet(term for link in links for term in link)
    for first, *others in links:
        for other in others:
            linked.merge(first, other)
    limits_of = defaultdict(list)
    for limit in limits:
        limits_of[linked[limit.terms[0]]].append(limit)

    parts = []
    for terms in map(sorted, linked.subsets()):
        number = {term: i for i, term in enumerate(terms)}
        structure = Structure(
            tuple(kinds[term] for term in terms),
            tuple(tuple(number[parent] for parent in space.parents[term]) for term in terms),
            tuple(
                limit._replace(terms=tuple(number[term] for term in limit.terms))
                for limit in limits_of[linked[terms[0]]]
            ),
        )
        parts.append(Part(terms, structure))
    loose = defaultdict(list)
    for term in sorted(set(range(space.terms)).difference(linked)):
        loose[kinds[term]].append(term)
    return parts + [Part(terms, None) for terms in loose.values()]


def _implied(limit: Limit, space: Space) -> bool:
    """Say whether heredity sees to a limit, as for a:c and b:c when a and b are twins."""
    needed = {parent for term in limit.terms for parent in space.parents[term]}
    if not needed or sum(limit.counts) - min(limit.counts) > limit.most:
        return False
    return any(
        sum(count for term, count in zip(terms, counts, strict=True) if term in needed) > most
        for terms, counts, most in space.dependence.limits
        if needed.intersection(terms) and not set(limit.terms).issubset(terms)
    )


def count_loose(kinds: dict[Kind, int], shape: Shape) -> Floats:
    """Return the polynomial of terms that no rule mentions, given how many each kind has."""
    return multiply_all([binomial(kind, terms, shape) for kind, terms in kinds.items()], shape)


def count_linked(structure: Structure, shape: Shape, most_work: float) -> Floats:
    """Return the polynomial of terms that rules link.

    Call a term a hub if another needs it or a limit mentions it, and otherwise a leaf. Once the
    hubs are chosen, the leaves whose parents are all there are loose.
    """
    is_hub = np.zeros(len(structure.kinds), bool)
    for terms in (*structure.parents, *(limit.terms for limit in structure.limits)):
        is_hub[list(terms)] = True
    holds, ways = _choose_hubs(structure, is_hub, most_work)
    offered = np.array([holds[list(parents)].all(axis=0) for parents in structure.parents])
    valid = (offered | ~holds).all(axis=0)
    for terms, counts, most in structure.limits:
        valid &= np.array(counts) @ holds[list(terms)] <= most
    holds = holds[:, valid]
    offered = offered[:, valid] & ~is_hub[:, None]

    extras, weights, if_held, if_lacking = map(np.array, zip(*structure.kinds, strict=True))
    outcome = np.zeros(holds.shape[1], int)
    for term in np.flatnonzero(if_held + if_lacking):
        lacking = ~holds[term] & ~offered[term]
        outcome = np.maximum(outcome, if_held[term] * holds[term] + if_lacking[term] * lacking)
    size = holds[is_hub].sum(axis=0)
    extra = extras[is_hub] @ holds[is_hub]
    weight = weights[is_hub] @ holds[is_hub] + ways[valid]

    # Choices that offer the same numbers of leaves are dealt with together.
    leaves: dict[Kind, list[int]] = defaultdict(list)
    for term in np.flatnonzero(~is_hub).tolist():
        leaves[structure.kinds[term]].append(term)
    numbers = np.array([offered[terms].sum(axis=0) for terms in leaves.values()], int)
    choices = defaultdict(list)
    for choice, offer in enumerate(numbers.reshape(len(leaves), len(size)).T.tolist()):
        choices[tuple(offer)].append(choice)
    area = min(shape[0], len(extras) + 1) * min(shape[1], extras.sum() + 1)
    steps = sum(min(number, shape[0]) for offer in choices for number in sorted(offer)[:-1])
    if steps * (area / 4 + CALL) + len(choices) * (area + 10 * CALL) > most_work:
        raise TooHardError
    total = []
    for offer, rows in choices.items():
        product = collect(outcome[rows], size[rows], extra[rows], weight[rows], shape)
        for number, kind in sorted(zip(offer, leaves, strict=True), reverse=True):
            if number:
                product = multiply(product, binomial(kind, number, shape), shape)
        total.append(product)
    return add(total)


def _choose_hubs(structure: Structure, is_hub: Bools, most_work: float) -> tuple[Bools, Floats]:
    """Return choices of hubs, shaped (terms, choices), and the log of how many each stands for.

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
