"""Exact prior probabilities, by weighing every model."""

from collections.abc import Sequence

import numpy as np

from bmacollin._common import Floats
from bmacollin.kernel import AllSubsets
from bmacollin.models import BITS_OF_A_BYTE, Event, Models
from bmacollin.space.polynomials import normalise
from bmacollin.space.space import Space

MOST_MODELS = 2**20
KERNEL_COLUMNS = 22  # up to here it pays to find the determinant of every set of columns


class Listed:
    """Any prior on a space with few enough models."""

    def __init__(self, space: Space) -> None:
        self.models = _admissible(space)
        self.probabilities = normalise(space.weigh(self.models, _log_det(space, self.models)))
        sizes = np.bincount(self.models.sizes, self.probabilities, space.terms + 1)
        self.sizes = sizes.astype(float)
        octets = self.models.octets.T[: space.terms // 8 + 1]
        by_byte = np.array([np.bincount(octet, self.probabilities, 256) for octet in octets])
        both = [by_byte @ BITS_OF_A_BYTE, by_byte @ (1 - BITS_OF_A_BYTE)]
        self.marginals = np.reshape(both, (2, -1)).T[: space.terms]

    def of(self, events: Sequence[Event]) -> Floats:
        """Return the probability of each event and of its opposite."""
        sums = [np.bincount(~event.holds(self.models), self.probabilities, 2) for event in events]
        return np.reshape(sums, (len(events), 2))


def _admissible(space: Space) -> Models:
    """Return the models that keep to the rules, by offering each term to those found so far."""
    growing = Models.from_lists([[]], space.terms)
    full = []
    for term in sorted(range(space.terms), key=lambda term: len(space.parents[term])):
        bit = Models.from_lists([[term]], space.terms).words
        larger = Models(growing[space.may_add(growing, term)].words | bit, space.terms)
        full.append(larger[larger.sizes == space.largest])
        growing = Models.join([growing, larger[larger.sizes < space.largest]])
    return Models.join([growing, *full])


def _log_det(space: Space, models: Models) -> Floats | None:
    """Return the models' log determinants, if there is a quicker way than one at a time."""
    if space.dependence.tolerance:
        return None
    if not space.model_prior.power:
        return np.zeros(len(models))
    columns = len(space.gram)
    if columns > KERNEL_COLUMNS or space.gram.dtype != float or 2**columns > 50 * len(models):
        return None
    with np.errstate(all="ignore"):  # singular models break the rules, and are never looked up
        every = AllSubsets(np.pad(space.gram, (0, 1))[..., None]).log_det()[:, 0]
    bits = np.bincount(space.owner, 2.0 ** np.arange(columns), space.terms)
    return every[models.total(bits).astype(int)]
