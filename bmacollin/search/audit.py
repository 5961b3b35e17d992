"""Check the visits against weights that are known, to catch what all the chains have missed.

Their spread could never show that. Two kinds of weight are known, up to one common factor. A peak's
is its height. And crowded models, with nearly as many columns as rows, fit any response: their
Bayes factors average about 1, so they keep their prior weight. If the evidence for small models is
weak, that is most of the posterior. But on the way there lie sizes at which only very rare models
fit, and chains may never get across.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import expit, gammaln, logsumexp

from bmacollin._common import Floats
from bmacollin.models import Models
from bmacollin.search.batch import Batch
from bmacollin.search.modes import Peaks
from bmacollin.space.space import Space

CROWDED = 0.75  # of the most columns that the rows allow
DRAWS = 8


class Shortfall(NamedTuple):
    """Roughly how far each inclusion probability would move, given the weight that was missed."""

    of_peaks: Floats
    of_crowd: Floats


class Audit:
    """The crowded models are known by some random full ones, which have room for no further term.

    Attributes
    ----------
    log_full : float
        The log of the prior weight of all the full models.
    size : float
        Their average number of terms.
    """

    def __init__(self, space: Space, rng: np.random.Generator) -> None:
        self.space = space
        terms = space.terms
        orders = rng.permuted(np.tile(np.arange(terms), (DRAWS, 1)), axis=1)
        fits = space.widths[orders].cumsum(axis=1) <= space.max_columns
        full = Models.from_dense(np.take_along_axis(fits, np.argsort(orders), axis=1))
        sizes = fits.sum(axis=1)
        self.size = sizes.mean()
        self.log_full = -np.inf
        if sizes.max() < terms:
            log_count = gammaln(terms + 1) - gammaln(sizes + 1) - gammaln(terms - sizes + 1)
            self.log_full = logsumexp(space.weigh(full) + log_count) - np.log(DRAWS)

    def shortfall(self, visits: Batch, peaks: Peaks, inclusion: Floats) -> Shortfall:
        """Weigh whatever got less than half of the visits that it is due."""
        weight = np.exp(visits.log_weight)
        weight /= weight.sum() + 1e-300
        hashes = visits.models.hashes()
        got = np.array(
            [weight @ (hashes == own) for own in Models.from_dense(peaks.holds).hashes()]
        )
        # The peaks that were visited give the factor. If there are too few visits, nothing is due.
        if got.sum() < 10 / len(visits):
            return Shortfall(np.zeros(len(inclusion)), np.zeros(len(inclusion)))
        log_total = logsumexp(peaks.height[got > 0]) - np.log(got.sum())
        due = expit(peaks.height - log_total)
        of_peaks = np.where(got < due / 2, due - got, 0) @ abs(peaks.holds - inclusion)
        crowded = weight @ (visits.columns > CROWDED * self.space.max_columns)
        missed = 0.0
        if crowded < expit(self.log_full - log_total) / 2:
            # Each crowded size has about as much weight as the full models.
            sizes = max((1 - CROWDED) * self.size, 1)
            missed = expit(self.log_full + np.log(sizes) - log_total)
        return Shortfall(of_peaks, missed * abs(self.size / self.space.terms - inclusion))
