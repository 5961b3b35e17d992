"""Which terms resemble each other, and which are nearly combinations of others."""

from typing import NamedTuple

import numpy as np
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.spatial.distance import squareform
from scipy.special import betaincc

from bmacollin._common import Bools, Floats, Ints
from bmacollin.design.basis import make_basis
from bmacollin.design.design import Design
from bmacollin.space.similarity import canonical_correlations

FALSE_ALARM = 0.01  # the chance that independent predictors show any resemblance worth a mention
EXACT = 1e13  # a larger VIF is rounding error away from infinity


class Resemblance(NamedTuple):
    """Measures for all the terms, forced or free. An interaction counts net of its main effects.

    Attributes
    ----------
    correlation : array of shape (terms, terms)
        It is zero on the diagonal, and the largest canonical correlation for factors.
    partial : array of shape (terms, terms)
        The sizes of the partial correlations.
    vif : array
        ``1 / (1 - R²)`` of each term on all the others. A factor gets Fox and Monette's GVIF.
    widths : array
    """

    correlation: Floats
    partial: Floats
    vif: Floats
    widths: Ints


def measure(design: Design) -> Resemblance:
    """Measure the collinearity of a design."""
    formula = design.formula
    count = len(design.terms)
    basis = design.basis
    if design.forced.any():  # a forced term can stand in for a free one, so it must stay in view
        nothing = np.zeros(count, bool)
        basis = make_basis(
            design.x, design.y, design.weight, formula.widths, formula.parents, nothing
        )
    gram = basis.coordinates.T @ basis.coordinates
    widths = np.bincount(np.repeat(range(count), formula.widths)[basis.kept], minlength=count)
    first = (widths.cumsum() - widths)[widths > 0]
    spans = np.split(np.arange(len(gram)), first[1:])
    pairs = np.ix_(widths > 0, widths > 0)
    correlation = np.zeros((count, count))
    correlation[pairs] = canonical_correlations(gram, spans)
    correlation[pairs] *= np.where(
        np.outer(widths, widths)[pairs] == 1, np.sign(gram[np.ix_(first, first)]), 1
    )
    np.fill_diagonal(correlation, 0)

    vif = np.full(count, np.inf)
    partial = np.zeros((count, count))
    if len(gram) < design.n:
        values, vectors = np.linalg.eigh(gram)
        inverse = vectors / np.maximum(values, 1e-16) @ vectors.T
        blocks = [inverse[np.ix_(span, span)] for span in spans]
        with np.errstate(over="ignore"):
            vif[widths > 0] = [np.linalg.det(b) if b.max() < EXACT else np.inf for b in blocks]
        sizes = abs(inverse) / np.sqrt(np.outer(inverse.diagonal(), inverse.diagonal()))
        partial[pairs] = np.maximum.reduceat(np.maximum.reduceat(sizes, first), first, axis=1)
        np.fill_diagonal(partial, 0)
    return Resemblance(correlation, partial, vif, np.maximum(widths, 1))


def beyond_chance(r2: Floats, columns: Ints, n: int, tests: float) -> Bools:
    """Return whether an R² on so many columns is more than independence would give (Bonferroni)."""
    left = np.maximum(n - 1 - columns, 1e-9)
    return betaincc(columns / 2, left / 2, np.clip(r2, 0, 1)) * tests < FALSE_ALARM


def links(resemblance: Resemblance, n: int, least: float) -> Floats:
    """Return the size of each correlation that is at least `least` and beyond chance, or zero."""
    alike = abs(resemblance.correlation)
    widths = resemblance.widths
    i, j = np.nonzero(alike >= least)
    pairs = len(alike) * (len(alike) - 1) / 2
    real = beyond_chance(alike[i, j] ** 2, widths[i] * widths[j], n, pairs)
    strong = np.zeros(alike.shape)
    strong[i[real], j[real]] = alike[i[real], j[real]]
    return strong


def cliques(linked: Floats) -> list[Ints]:
    """Split terms into groups in which every pair is linked, and return those of two or more."""
    if not linked.any():
        return []
    label = fcluster(linkage(squareform(1 - linked, checks=False), "complete"), 0.999, "distance")
    groups = [np.flatnonzero(label == value) for value in dict.fromkeys(label)]
    return [group for group in groups if len(group) > 1]
