"""Check for weight that chains cannot reach: on models with nearly as many columns as rows.

Such a crowded model fits any response, so its Bayes factor is near 1 whatever its terms. If the
evidence for the small models is weak too, the crowded ones keep their prior weight, which is most
of it. Between the two lie sizes at which only very rare models fit, and no chain gets across.
"""

import numpy as np
from scipy.special import expit, gammaln, logsumexp

from bmacollin._common import Bools
from bmacollin.models import Models
from bmacollin.search.batch import Batch
from bmacollin.search.chains import Landscape
from bmacollin.search.modes import heights

CROWDED = 0.75  # of the most columns that the rows allow
DRAWS = 16  # are enough, as the fullest models have much the same Bayes factor


class Crowd:
    """The crowded models, weighed by a random sample of those with no room for another term.

    Attributes
    ----------
    log_fullest : float
        The log of the summed posterior of those fullest models, on the scale of `heights`.
    inclusion : float
        The share of the terms that each of them holds.
    """

    def __init__(self, landscape: Landscape, rng: np.random.Generator) -> None:
        space = landscape.space
        self.least_columns = CROWDED * space.max_columns
        orders = rng.permuted(np.tile(np.arange(space.terms), (DRAWS, 1)), axis=1)
        fits = space.widths[orders].cumsum(axis=1) <= space.max_columns
        fits[:, space.largest :] = False
        holds = np.take_along_axis(fits, np.argsort(orders), axis=1)
        self.inclusion = holds.mean()
        self.sizes = max((1 - CROWDED) * holds.sum() / DRAWS, 1)
        holds = holds[holds @ space.widths > self.least_columns]
        self.log_fullest = -np.inf
        if len(holds) and landscape.likelihood.is_quadratic:
            size = holds.sum(axis=1)
            log_count = (
                gammaln(space.terms + 1) - gammaln(size + 1) - gammaln(space.terms - size + 1)
            )
            self.log_fullest = logsumexp(heights(landscape, holds) + log_count) - np.log(DRAWS)

    def missed(self, visits: list[Batch], peak: Bools, height: float) -> float:
        """Return roughly the probability of the crowded models, if the visits fall short of it.

        The share of the visits that a peak got tells what all the models visited are worth. The
        shortfall is judged by the fullest models alone, so that only its size is a guess.
        """
        if self.log_fullest < height - 15:
            return 0.0
        batch = Batch.join(visits)
        weight = np.exp(batch.log_weight - logsumexp(batch.log_weight))
        at_peak = batch.models.hashes() == Models.from_dense(peak[None]).hashes()
        with np.errstate(divide="ignore"):
            log_odds = self.log_fullest - height + np.log(weight @ at_peak)
        if weight @ (batch.columns > self.least_columns) >= expit(log_odds):
            return 0.0
        return float(expit(log_odds + np.log(self.sizes)))
