"""Shorten a weighted list without bias."""

import numpy as np

from bmacollin._common import Array

GOLDEN = (np.sqrt(5) - 1) / 2


def thin(weight: Array, size: int, rng: np.random.Generator) -> Array:
    """Return new weights, equal to the old on average, of which at most `size` are not zero.

    Items above a threshold keep their weight, and the others are sampled in order, in strata of
    that weight (Fearnhead and Clifford 2003). A list that is short enough is left as it is.
    """
    if np.count_nonzero(weight) <= size:
        return weight
    ordered = np.sort(weight)
    below, slots = ordered.cumsum()[-size:], np.arange(1, size + 1)
    last = np.flatnonzero(ordered[-size:] * slots <= below)[-1]
    threshold, light = below[last] / slots[last], weight <= ordered[-size:][last]
    mass = np.cumsum(weight * light)
    strata = np.arange(max(1, round(mass[-1] / threshold)))
    points = (strata + (rng.random() + strata * GOLDEN) % 1) * (mass[-1] / len(strata))
    hits = np.bincount(np.searchsorted(mass[:-1], points), minlength=len(weight))
    return np.where(light, hits * (mass[-1] / len(strata)), weight)
