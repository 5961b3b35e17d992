"""Which terms resemble each other, and which groups hide an effect between them."""

from itertools import pairwise

import numpy as np
from scipy.cluster.hierarchy import fcluster, linkage, to_tree
from scipy.spatial.distance import squareform
from scipy.special import betaincc

from bmacollin._common import Array
from bmacollin.search.events import Event, chances
from bmacollin.search.posterior import Posterior
from bmacollin.search.space import SINGULAR, Space

FALSE_ALARM = 0.01  # the chance that independent predictors show any resemblance worth a mention


def similarity(space: Space) -> Array:
    """Return the size of the correlation between each pair of terms: canonical for factors.

    A term counts as unlike itself, and an interaction as unlike its own main effects.
    """
    first, spans = space.starts[:-1], [slice(*ends) for ends in pairwise(space.starts)]
    alike = abs(space.cross[np.ix_(first, first)])
    for i in np.flatnonzero(space.widths > 1):
        alike[i] = alike[:, i] = [np.linalg.norm(space.cross[spans[i], span], 2) for span in spans]
    alike[space.needs.nonzero()] = alike[space.needs.T.nonzero()] = 0
    np.fill_diagonal(alike, 0)
    return np.minimum(alike, 1)


def beyond_chance(r2: Array, columns: Array | int, n: int, tests: float) -> Array:
    """Return whether an R² on so many columns is more than independence would give (Bonferroni)."""
    left = np.maximum(n - 1 - columns, 1e-9)
    return betaincc(columns / 2, left / 2, np.clip(r2, 0, 1)) * tests < FALSE_ALARM


def links(space: Space, alike: Array, least: float) -> Array:
    """Return `alike` where it is at least `least` and beyond chance, and zero elsewhere."""
    i, j = np.nonzero(alike >= least)
    pairs = len(alike) * (len(alike) - 1) / 2
    real = beyond_chance(alike[i, j] ** 2, space.widths[i] * space.widths[j], space.n, pairs)
    strong = np.zeros(alike.shape)
    strong[i[real], j[real]] = alike[i[real], j[real]]
    return strong


def cliques(linked: Array) -> list[Array]:
    """Split terms into groups in which every pair is linked, and return those of two or more."""
    if not linked.any():
        return []
    label = fcluster(linkage(squareform(1 - linked, checks=False), "complete"), 0.999, "distance")
    groups = [np.flatnonzero(label == value) for value in dict.fromkeys(label)]
    return [group for group in groups if len(group) > 1]


def inflation(space: Space) -> tuple[Array, Array]:
    """Return each term's variance inflation factor, and the sizes of the partial correlations.

    ``VIF = 1 / (1 - R²)`` of the term on all the others. A factor gets Fox and Monette's GVIF.
    """
    terms, first = len(space.widths), space.starts[:-1]
    if len(space.owner) >= space.n:
        return np.full(terms, np.inf), np.zeros((terms, terms))
    values, vectors = np.linalg.eigh(space.cross[:-1, :-1])
    inverse = vectors / np.maximum(values, 1e-14) @ vectors.T
    blocks = [inverse[a:b, a:b] for a, b in pairwise(space.starts)]
    vif = np.array([np.inf if b.max() > 1 / SINGULAR else np.linalg.det(b) for b in blocks])
    partial = abs(inverse) / np.sqrt(np.outer(inverse.diagonal(), inverse.diagonal()))
    partial = np.maximum.reduceat(np.maximum.reduceat(partial, first), first, axis=1)
    np.fill_diagonal(partial, 0)
    return vif, partial


def masked_groups(posterior: Posterior) -> list[tuple[list[int], float]]:
    """Return groups with probability above 0.95 and no member above 0.9, with their probability.

    Candidates are clusters of terms whose correlations average 0.4 or more. The smallest cluster
    that qualifies is reported, together with any further near twins.
    """
    space, inclusion = posterior.space, posterior.inclusion
    doubtful = np.flatnonzero(inclusion <= 0.9)
    linked = links(space, similarity(space), 0.4)[np.ix_(doubtful, doubtful)]
    if not linked.any():
        return []
    _, nodes = to_tree(linkage(squareform(1 - linked, checks=False), "average"), rd=True)
    clusters = [
        (sorted(doubtful[n.pre_order()].tolist()), n.dist)
        for n in nodes
        if n.count > 1 and n.dist <= 0.6
    ]
    clusters = [(terms, distance) for terms, distance in clusters if inclusion[terms].sum() > 0.95]
    if not clusters:
        return []
    probability = chances(posterior, [Event(terms, [], []) for terms, _ in clusters])[:, 0]
    found: list[tuple[list[int], float]] = []
    for (terms, distance), chance in zip(clusters, probability, strict=True):  # tightest first
        apart = [group for group in found if group[0][0] not in terms]
        if chance > 0.95 and (len(apart) == len(found) or distance <= 0.1):
            found = [*apart, (terms, chance)]
    return found
