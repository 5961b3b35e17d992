"""The thesis's closed-form approximation: equations 3.3 to 3.5."""

from dataclasses import dataclass

import numpy as np
from scipy.special import log_softmax

from bmacollin._common import Floats
from bmacollin.kernel import AllSubsets, membership
from bmacollin.study.outcome import Outcome, model_order
from bmacollin.study.scenarios import Scenarios


@dataclass(frozen=True, repr=False, eq=False)
class Approximation(Outcome):
    """An `Outcome` with the steps that led to it.

    Attributes
    ----------
    expected_rss, variance_rss, expected_bic : arrays of shape (cases, 2**p)
    """

    expected_rss: Floats
    variance_rss: Floats
    expected_bic: Floats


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

    References
    ----------
    Wang (2018). Understanding Multicollinearity in Bayesian Model Averaging with BIC
    Approximation, chapter 3.

    Examples
    --------
    >>> case = bc.study.Scenarios([1, 0.4, 0], bc.study.correlation(0.5, 0.5, 0.9))
    >>> bc.study.approximate(case).inclusion.round(2)
    array([[1.  , 0.83, 0.28]])
    """
    n = scenarios.n
    p = scenarios.p
    variance = scenarios.sigma**2
    # Regressing the noiseless response on each subset gives both f and the expected coefficients.
    cross = np.empty((p + 1, p + 1, len(scenarios)))
    cross[:p, :p] = n * scenarios.corr.T
    cross[p, :p] = cross[:p, p] = np.einsum("ijc,cj->ic", cross[:p, :p], scenarios.beta)
    cross[p, p] = np.einsum("ic,ci->c", cross[p, :p], scenarios.beta)
    subsets = AllSubsets(cross)
    f = np.maximum(subsets.rss, 0)
    k = membership(p).sum(axis=1)[:, None]

    mean_rss = variance * (n - k) + f
    var_rss = 2 * variance**2 * (n - k) + 4 * variance * f
    bic_at_mean = n * np.log(mean_rss / n) + k * np.log(n)
    mean_bic = bic_at_mean - n / 2 * var_rss / mean_rss**2
    log_p = log_softmax(-mean_bic / 2, axis=0)
    coef = subsets.average_coef(np.exp(log_p))

    order = model_order(p)
    return Approximation(
        scenarios,
        log_model_probability=log_p[order].T,
        coef=coef.T,
        expected_rss=mean_rss[order].T,
        variance_rss=var_rss[order].T,
        expected_bic=mean_bic[order].T,
    )
