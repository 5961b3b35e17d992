"""The same priors for a model that has a deviance, and no residual sum of squares.

Let z be the fall in deviance from the null model. A criterion gives ``log BF = (z - penalty) / 2``.
A g-prior gives the test-based Bayes factor ``(1 + g)^(-k / 2) exp(g / (1 + g) z / 2)`` of Held,
Sabanés Bové and Gravestock (2015). That is the linear model's Bayes factor when its variance is
known, which is the limit of many degrees of freedom, so every g-prior serves as it stands.
"""

import numpy as np

from bmacollin._common import Floats, Ints
from bmacollin.priors.coefficients import Criterion, Evidence, PointG, Prior

MANY = 2**33  # degrees of freedom


def _as_rss(z: Floats) -> Floats:
    return 1 / (1 + z / MANY)


class ByDeviance:
    """A prior's evidence for one sample size, as a function of ``(z, k)``."""

    def __init__(self, prior: Prior, n: int) -> None:
        self.prior = prior
        self.n = n
        self.linear = prior.for_sample(n, MANY)

    def __call__(self, z: Floats, k: Ints) -> Evidence:
        if isinstance(self.prior, Criterion):
            return Evidence((z - self.prior.penalty(k, self.n)) / 2)
        rss = _as_rss(z)
        log_bayes_factor, t, t2 = self.linear(rss, k)
        # What the linear formula gets by cancelling huge terms is put in exactly.
        if isinstance(self.prior, PointG):
            return Evidence(k / 2 * np.log(t) + (1 - t) * z / 2, t, t2)
        return Evidence(log_bayes_factor + MANY / 2 * np.log(rss) + z / 2, t, t2)

    def shrinkage(self, z: Floats, k: Ints) -> tuple[Floats, Floats]:
        """Return `Prior.shrinkage`."""
        return self.prior.shrinkage(self(z, k), _as_rss(z), k, self.n, MANY)
