"""Split the terms into parts that share no rule but the limits on size."""

from collections import defaultdict
from typing import NamedTuple

import numpy as np
from scipy.cluster.hierarchy import DisjointSet

from bmacollin.space.dependence import Limit
from bmacollin.space.polynomials import Kind
from bmacollin.space.space import Space
from bmacollin.space.symmetry import Structure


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
