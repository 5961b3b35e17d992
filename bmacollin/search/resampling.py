"""Shorten a weighted list without bias: one in hand, or one that streams past."""

import numpy as np

from bmacollin._common import Floats
from bmacollin.models import Models
from bmacollin.search.batch import Batch

GOLDEN = (np.sqrt(5) - 1) / 2


def thin(weight: Floats, size: int, rng: np.random.Generator) -> Floats:
    """Return new weights, equal to the old on average, of which at most `size` are not zero.

    Items above a threshold keep their weight, and the others are sampled in order, in strata of
    that weight (Fearnhead and Clifford 2003). A list that is short enough is left as it is.
    """
    if np.count_nonzero(weight) <= size:
        return weight
    ordered = np.sort(weight)
    heaviest = ordered[-size:]
    below = ordered.cumsum()[-size:]
    slots = np.arange(1, size + 1)  # those that are left if every heavier item keeps its own
    last = np.flatnonzero(heaviest * slots <= below)[-1]
    light = weight <= heaviest[last]
    mass = np.cumsum(weight * light)
    strata = np.arange(slots[last])
    step = mass[-1] / len(strata)
    points = (strata + (rng.random() + strata * GOLDEN) % 1) * step
    hits = np.bincount(np.searchsorted(mass[:-1], points), minlength=len(weight))
    return np.where(light, hits * step, weight)


def coarsen(weight: Floats, size: int, rng: np.random.Generator) -> Floats:
    """Thin the items lighter than 1 / size, so that a concentrated posterior costs less."""
    needed = np.minimum(weight * (size / weight.sum()), 1).sum()
    return thin(weight, max(int(needed), size // 8, 1), rng)


def emphasis(models: Models, inclusion: Floats) -> Floats:
    """Return factors for the models' weights that give every term a fair share of a resample."""
    return 1 + models.total(1 / np.maximum(inclusion, 1e-200) / max(models.terms, 1))


class Priority:
    """Priority sampling (Duffield, Lund and Thorup 2007): keep the highest weight / u.

    Each uniform u is a seeded hash of its model, so the order of the stream does not matter.
    """

    def __init__(self, log_total: float, inclusion: Floats, seed: int) -> None:
        self.log_total = log_total
        self.inclusion = inclusion
        self.seed = seed

    def __call__(self, batch: Batch) -> Floats:
        """Return each model's log priority."""
        uniform = ((batch.models.hashes(self.seed) >> 11).view(np.int64) + 1) * 2.0**-53
        boost = emphasis(batch.models, self.inclusion) / uniform
        return batch.log_weight - self.log_total + np.log(boost)

    def weigh(self, batch: Batch, priority: Floats, size: int) -> tuple[Batch, Floats]:
        """Return the first `size` of the models, in order of priority, with unbiased weights."""
        weight = np.exp(batch.log_weight - self.log_total)
        if len(batch) > size:
            least = np.exp(priority[size]) / emphasis(batch.models, self.inclusion)
            weight = np.maximum(weight, least)[:size]
        return batch[:size], weight / weight.sum()
