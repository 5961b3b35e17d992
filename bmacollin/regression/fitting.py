"""`fit`: from a formula and data to a `Fit`."""

import warnings
from collections.abc import Iterable

import pandas as pd

from bmacollin.design.design import Design
from bmacollin.design.rows import Weights
from bmacollin.priors.coefficients import Prior
from bmacollin.priors.mixtures import ZellnerSiow
from bmacollin.priors.models import BetaBinomial, ModelPrior
from bmacollin.regression.fit import Fit
from bmacollin.regression.overview import describe_run
from bmacollin.regression.problem import Problem, Settings
from bmacollin.search.sampler import MCMC


def fit(
    formula: str,
    data: pd.DataFrame,
    prior: Prior = ZellnerSiow(),
    model_prior: ModelPrior = BetaBinomial(1, 1),
    always: str | Iterable[str] = (),
    max_size: int | None = None,
    weights: Weights = None,
    missing: str = "raise",
    search: str | MCMC = "auto",
    seed: int = 0,
    jobs: int = -1,
    family: str = "auto",
) -> Fit:
    """Average a linear, logistic or Poisson regression over every subset of its terms.

    Parameters
    ----------
    formula : str
        As in R, such as ``"log(y) ~ . + a:b"``. A factor enters or leaves whole, and an interaction
        needs those of its main effects that are in the formula. There is always an intercept.
    data : DataFrame
    prior : Prior
        On the coefficients: `BIC`, `AIC`, `GPrior`, `ZellnerSiow`, `HyperG`, `HyperGN` or
        `EmpiricalBayes`.
    model_prior : ModelPrior
        `Uniform`, `Bernoulli`, `BetaBinomial` or `Dilution`.
    always : str or list of str
        Terms that every model holds, with the intercept's flat prior. An interaction brings its
        main effects.
    max_size : int, optional
        Most terms in a model, not counting those in `always`.
    weights : str or array_like, optional
        Relative precisions of the rows, or the name of their column, which ``.`` then leaves out.
    missing : {"raise", "drop"}
        What to do with rows that lack a value that the formula uses.
    search : {"auto", "enumerate", "mcmc"} or MCMC
        "auto" enumerates if that is quick, up to 2**25 models, and samples otherwise. If the
        sampler does not converge and enumeration is within reach, it enumerates after all.
    seed : int
        For the sampler, and for the resample of models behind intervals.
    jobs : int
        Number of workers, or -1 for all cores. It does not change the result.
    family : {"auto", "normal", "binomial", "poisson", "quasipoisson"}
        "auto" is binomial for a response with two values, of which the larger or later is the
        event, and normal for any other. For counts, add any exposure as ``offset(log(t))``.

    Returns
    -------
    Fit

    Notes
    -----
    ``P(model | y)`` is proportional to the model's prior weight times its Bayes factor. Models
    that are singular, or that have more than n - 2 columns, get prior zero.

    References
    ----------
    Hoeting, Madigan, Raftery and Volinsky (1999), *Statistical Science* 14, for BMA; Liang, Paulo,
    Molina, Clyde and Berger (2008), *JASA* 103, for the priors.

    Examples
    --------
    >>> fit = bc.fit("y ~ .", bc.datasets.load("hald"))
    >>> fit.inclusion.round(2).to_dict()
    {'x1': 0.98, 'x2': 0.76, 'x3': 0.29, 'x4': 0.43}
    """
    settings = Settings(prior, model_prior, max_size, search, seed, jobs)
    result = Fit.of(Design(formula, data, always, weights, missing, family), settings)
    if not result.converged:
        warnings.warn(describe_run(result.posterior.accuracy), RuntimeWarning, stacklevel=2)
    return result


def prepare(
    formula: str,
    data: pd.DataFrame,
    prior: Prior = ZellnerSiow(),
    model_prior: ModelPrior = BetaBinomial(1, 1),
    always: str | Iterable[str] = (),
    max_size: int | None = None,
    weights: Weights = None,
    missing: str = "raise",
    search: str | MCMC = "auto",
    seed: int = 0,
    jobs: int = -1,
    family: str = "auto",
) -> Problem:
    """Do all of `fit` that comes before the search, which includes finding the user's mistakes."""
    settings = Settings(prior, model_prior, max_size, search, seed, jobs)
    return Problem.pose(Design(formula, data, always, weights, missing, family), settings)
