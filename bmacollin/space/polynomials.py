"""The total weight of many models, as a polynomial whose coefficients are kept in logs.

Entry ``[outcome, size, extra]`` adds up the models with `size` terms and ``size + extra`` columns.
The outcome says how they stand towards an event: a model's is the largest of its terms' outcomes.
If two sets of terms have no rule in common, their polynomials multiply.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import gammaln

from bmacollin._common import Floats, Ints

NEUTRAL = 0
HIT = 1  # a term of `any_of` is held
BROKEN = 2  # a term of `none_of` is held, or one of `all_of` is lacking

Shape = tuple[int, int]  # how many sizes, and how many numbers of extra columns, matter


class Kind(NamedTuple):
    """All that a polynomial needs to know about a term."""

    extra: int  # columns beyond the first
    weight: float
    if_held: int = NEUTRAL
    if_lacking: int = NEUTRAL


def log_choose(items: Ints | int, chosen: Ints) -> Floats:
    """Return the logs of binomial coefficients."""
    return gammaln(items + 1) - gammaln(chosen + 1) - gammaln(items - chosen + 1)


def log_sum(logs: Floats) -> Floats:
    """Add numbers that are kept in logs, along the last axis."""
    return np.logaddexp.reduce(logs, axis=-1)


def normalise(log_weights: Floats) -> Floats:
    """Turn log weights into probabilities."""
    if log_weights.max() == -np.inf:
        raise ValueError("no model is admissible: the priors give every one zero weight")
    weights = np.exp(log_weights - log_weights.max())
    return weights / weights.sum()


def collect(outcome: Ints, size: Ints, extra: Ints, weight: Floats, shape: Shape) -> Floats:
    """Return the polynomial of some models, leaving out those that are too large."""
    fits = (size < shape[0]) & (extra < shape[1])
    index = (outcome[fits], size[fits], extra[fits])
    total = np.full([axis.max(initial=0) + 1 for axis in index], -np.inf)
    np.logaddexp.at(total, index, weight[fits])
    return total


def single(kind: Kind, held: bool, shape: Shape) -> Floats:
    """Return the polynomial of a term that is certainly held, or certainly lacking."""
    size = np.array([int(held)])
    outcome = np.array([kind.if_held if held else kind.if_lacking])
    return collect(outcome, size, size * kind.extra, size * kind.weight, shape)


def binomial(kind: Kind, terms: int, shape: Shape) -> Floats:
    """Return the polynomial of every choice from so many terms of one kind."""
    size = np.arange(min(terms + 1, shape[0]))
    outcome = np.maximum(kind.if_held * (size > 0), kind.if_lacking * (size < terms))
    weight = log_choose(terms, size) + size * kind.weight
    return collect(outcome, size, size * kind.extra, weight, shape)


def add(first: Floats, second: Floats) -> Floats:
    """Return the sum of two polynomials."""
    total = np.full(np.maximum(first.shape, second.shape), -np.inf)
    for each in (first, second):
        corner = total[: each.shape[0], : each.shape[1], : each.shape[2]]
        np.logaddexp(corner, each, out=corner)
    return total


def multiply(first: Floats, second: Floats, shape: Shape) -> Floats:
    """Return the product of two polynomials, cut to `shape`."""
    if np.count_nonzero(first > -np.inf) > np.count_nonzero(second > -np.inf):
        first, second = second, first
    sizes = min(first.shape[1] + second.shape[1] - 1, shape[0])
    extras = min(first.shape[2] + second.shape[2] - 1, shape[1])
    product = np.full((max(len(first), len(second)), sizes, extras), -np.inf)
    for outcome, size, extra in np.argwhere(first > -np.inf).tolist():
        shifted = second[:, : sizes - size, : extras - extra] + first[outcome, size, extra]
        for other, layer in enumerate(shifted):
            corner = product[max(outcome, other), size:, extra:][: len(layer), : layer.shape[1]]
            np.logaddexp(corner, layer, out=corner)
    return product


def multiply_all(polynomials: list[Floats], shape: Shape) -> Floats:
    """Return the product of any number of polynomials."""
    product = polynomials[0] if polynomials else np.zeros((1, 1, 1))
    for polynomial in polynomials[1:]:
        product = multiply(product, polynomial, shape)
    return product


def absorb(outside: Floats, polynomial: Floats) -> Floats:
    """Sum over some terms: ``result[s, e] = sum of polynomial[i, j] * outside[s + i, e + j]``.

    `outside` is the weight that all else gives to a choice with each size and number of extras.
    """
    result = np.full(outside.shape, -np.inf)
    for size, extra in np.argwhere(polynomial[NEUTRAL] > -np.inf).tolist():
        shifted = outside[size:, extra:] + polynomial[NEUTRAL, size, extra]
        corner = result[: shifted.shape[0], : shifted.shape[1]]
        np.logaddexp(corner, shifted, out=corner)
    return result
