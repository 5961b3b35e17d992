"""The thesis's closed-form approximation: equations 3.3 to 3.5."""

from dataclasses import dataclass

import numpy as np
from scipy.special import log_softmax

from bmacollin._common import Array
from bmacollin.kernel import AllSubsets, membership
from bmacollin.priors.coefficients import BIC
from bmacollin.study.outcome import Outcome, model_order
from bmacollin.study.scenarios import Scenarios


@dataclass(frozen=True, repr=False, eq=False)
class Approximation(Outcome):
    """An `Outcome` with the steps that led to it.

    Attributes
    ----------
    expected_rss, variance_rss, expected_bic : arrays of shape (cases, 2**p)
    """

    expected_rss: Array
    variance_rss: Array
    expected_bic: Array


def approximate(scenarios: Scenarios) -> Approximation:
    """Predict BMA's average behaviour by the thesis's formulas.

    Parameters
    ----------
    scenarios : Scenarios
        The design is taken as fixed, with ``X'X = nR`` and no intercept.

    Returns
    -------
    Approximation

    Notes
    -----
    For a model with k predictors and hat matrix H, let ``f = (X beta)'(I - H)(X beta)``. Then::

        E(RSS)   = sigma² (n - k) + f
        Var(RSS) = 2 sigma⁴ (n - k) + 4 sigma² f
        E(BIC)   ≈ n log(E(RSS) / n) - (n / 2) Var(RSS) / E(RSS)² + k log n

    Model probabilities are taken as proportional to ``exp(-E(BIC) / 2)`` (3.3). They weight the
    inclusion indicators (3.4) and the expected least-squares coefficients (3.5).
    """
    n, p, variance = scenarios.n, scenarios.p, scenarios.sigma**2
    # Regressing the noiseless response on each subset gives both f and the expected coefficients.
    cross = np.empty((p + 1, p + 1, len(scenarios)))
    cross[:p, :p] = n * scenarios.corr.T
    cross[p, :p] = cross[:p, p] = np.einsum("ijc,cj->ic", cross[:p, :p], scenarios.beta)
    cross[p, p] = np.einsum("ic,ci->c", cross[p, :p], scenarios.beta)
    subsets = AllSubsets(cross)
    f, k = np.maximum(subsets.rss, 0), membership(p).sum(axis=1)[:, None]

    mean_rss = variance * (n - k) + f
    var_rss = 2 * variance**2 * (n - k) + 4 * variance * f
    bic_at_mean = -2 * BIC().evidence(mean_rss / n, k, n, n).log_bayes_factor
    mean_bic = bic_at_mean - n / 2 * var_rss / mean_rss**2
    log_p = log_softmax(-mean_bic / 2, axis=0)
    coef = subsets.average_coef(np.exp(log_p))

    order = model_order(p)
    steps = (a[order].T for a in (mean_rss, var_rss, mean_bic))
    return Approximation(scenarios, log_p[order].T, coef.T, *steps)
