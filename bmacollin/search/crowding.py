"""Check for weight that chains cannot reach: on models with nearly as many columns as rows.

Such crowded models fit any response, so their Bayes factors average about 1. If the evidence for
the small models is weak too, the crowded ones keep their prior weight, which can be most of it.
Between the two lie sizes at which only very rare models fit, and chains may never get across.
"""

import numpy as np
from scipy.special import expit, gammaln, logsumexp

from bmacollin.models import Models
from bmacollin.search.batch import Batch
from bmacollin.search.modes import Peaks
from bmacollin.space.space import Space

CROWDED = 0.75  # of the most columns that the rows allow
DRAWS = 8
NEGLIGIBLE = 15  # in log posterior, below the highest peak


class Crowd:
    """The crowded models, known by some random full ones: those with no room for another term.

    Attributes
    ----------
    log_full : float
        The log of the prior weight of all the full models.
    inclusion : float
        The share of the terms that a full model holds.
    sizes : float
        How many sizes count as crowded. Each has about as much weight as the full models.
    """

    def __init__(self, space: Space, rng: np.random.Generator) -> None:
        terms = space.terms
        orders = rng.permuted(np.tile(np.arange(terms), (DRAWS, 1)), axis=1)
        fits = space.widths[orders].cumsum(axis=1) <= space.max_columns
        holds = np.take_along_axis(fits, np.argsort(orders), axis=1)
        size = holds.sum(axis=1)
        self.least_columns = CROWDED * space.max_columns
        self.inclusion = size.mean() / terms
        self.sizes = max((1 - CROWDED) * size.mean(), 1)
        self.log_full = -np.inf
        if size.max() < terms:
            log_count = gammaln(terms + 1) - gammaln(size + 1) - gammaln(terms - size + 1)
            log_weight = space.weigh(Models.from_dense(holds)) + log_count
            self.log_full = logsumexp(log_weight) - np.log(DRAWS)

    def missed(self, visits: list[Batch], peaks: Peaks) -> float:
        """Return roughly the probability of the crowded models, if the visits fall short of it.

        The share of the visits that the highest peak got tells what all those visited are worth.
        They fall short if all the crowded sizes got less than half of what the full one is due.
        """
        if self.log_full < peaks.height[0] - NEGLIGIBLE:
            return 0.0
        batch = Batch.join(visits)
        weight = np.exp(batch.log_weight - logsumexp(batch.log_weight))
        at_peak = batch.models.hashes() == Models.from_dense(peaks.holds[:1]).hashes()
        with np.errstate(divide="ignore"):
            log_odds = self.log_full - peaks.height[0] + np.log(weight @ at_peak)
        if weight @ (batch.columns > self.least_columns) >= expit(log_odds) / 2:
            return 0.0
        return float(expit(log_odds + np.log(self.sizes)))
