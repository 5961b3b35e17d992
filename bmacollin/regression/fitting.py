"""`fit`: check the request, choose a search, and note whatever qualifies the result."""

import warnings
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import pandas as pd

from bmacollin._common import check_whole
from bmacollin.design.design import Design
from bmacollin.design.rows import Weights
from bmacollin.likelihoods.base import Likelihood
from bmacollin.likelihoods.glm import Generalised
from bmacollin.likelihoods.normal import Normal
from bmacollin.parallel import check_jobs
from bmacollin.priors.coefficients import Criterion, Prior
from bmacollin.priors.mixtures import ZellnerSiow
from bmacollin.priors.models import BetaBinomial, ModelPrior, check_priors
from bmacollin.regression.fit import Fit
from bmacollin.regression.overview import UNSEEN, describe_run
from bmacollin.search.choice import check_search, find_posterior
from bmacollin.search.sampler import MCMC
from bmacollin.space.build import make_space
from bmacollin.space.space import Space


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
    design, space, likelihood = prepare(
        formula,
        data,
        prior,
        model_prior,
        always,
        max_size,
        weights,
        missing,
        search,
        seed,
        jobs,
        family,
    )
    posterior = find_posterior(space, likelihood, search, seed, jobs)
    notes = [*_notes(design, space), *design.notes, *likelihood.notes]
    if not posterior.accuracy.converged:
        notes.append(describe_run(posterior.accuracy))
        warnings.warn(notes[-1], RuntimeWarning, stacklevel=2)
    if posterior.accuracy.method == "mcmc":
        notes.append(UNSEEN)
    return Fit(design, posterior, notes)


class Problem(NamedTuple):
    """All that a search needs, and the data that it came from."""

    design: Design
    space: Space
    likelihood: Likelihood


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
    check_priors(prior, model_prior)
    check_whole("seed", seed, 0)
    check_jobs(jobs)
    design = Design(formula, data, always, weights, missing, family)
    space = make_space(design, model_prior, max_size)
    check_search(search, space)
    if isinstance(prior, Criterion) and max_size is None and _nearly_saturated(space):
        raise ValueError(
            f"with {len(design.columns)} columns and {design.n} rows, {prior} puts nearly all its "
            "weight on models that fit the noise. Set max_size, or use a g-prior such as "
            "ZellnerSiow()."
        )
    likelihood = Normal if design.response.family == "normal" else Generalised
    return Problem(design, space, likelihood(design, prior, space.dependence.fragile))


def _most_columns(space: Space) -> int:
    """Return the columns of the widest model, if the data set no limit."""
    sizes = np.arange(min(space.terms, space.max_size) + 1)
    allowed = np.asarray(space.model_prior.log_weight(sizes, space.terms)) > -np.inf
    return int(np.sort(space.widths)[::-1][: sizes[allowed].max()].sum())


def _nearly_saturated(space: Space) -> bool:
    return _most_columns(space) > 0.75 * (space.max_columns + 1)


def _notes(design: Design, space: Space) -> list[str]:
    notes = [
        "These terms are exactly collinear, so models that hold them all get prior zero: "
        f"{', '.join(design.terms[term] for term in design.free[list(terms)])}."
        for terms in space.dependence.sets
    ]
    if _most_columns(space) > space.max_columns:
        notes.append(
            f"Models with more than n - 2 = {design.n - 2} columns are too large for the data, and "
            "get prior zero."
        )
    return notes
