"""`fit`: check the request, choose a search, and note whatever qualifies the result."""

import warnings
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from bmacollin._common import check_choice, check_whole
from bmacollin.parallel import check_jobs
from bmacollin.priors.coefficients import Criterion, Prior
from bmacollin.priors.mixtures import ZellnerSiow
from bmacollin.priors.models import BetaBinomial, ModelPrior, check_priors
from bmacollin.regression.design import Design
from bmacollin.regression.estimates import Fit
from bmacollin.search.lists import solve
from bmacollin.search.posterior import Posterior, enumeration
from bmacollin.search.sampler import MCMC, Sampled
from bmacollin.search.space import Space

AUTO_LIMIT = 2**25  # models that search="auto" enumerates: a few seconds' worth
ENUMERATION_LIMIT = 2**32


def fit(
    formula: str,
    data: pd.DataFrame,
    prior: Prior = ZellnerSiow(),
    model_prior: ModelPrior = BetaBinomial(1, 1),
    always: str | Iterable[str] = (),
    max_size: int | None = None,
    weights: Any = None,
    missing: str = "raise",
    search: str | MCMC = "auto",
    seed: int = 0,
    jobs: int = -1,
) -> Fit:
    """Average a linear regression over every subset of its terms.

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
        Terms that every model holds. An interaction brings its main effects.
    max_size : int, optional
        Most terms in a model, not counting those in `always`.
    weights : str or array_like, optional
        Relative precisions of the rows, or the name of their column, which ``.`` then leaves out.
    missing : {"raise", "drop"}
        What to do with rows that lack a value that the formula uses.
    search : {"auto", "enumerate", "mcmc"} or MCMC
        "auto" enumerates up to 2**25 models and samples beyond that.
    seed : int
        For the sampler, and for the resample of models behind intervals.
    jobs : int
        Number of workers, or -1 for all cores. It does not change the result.

    Returns
    -------
    Fit

    Notes
    -----
    ``P(model | y)`` is proportional to the model's prior weight times its Bayes factor. Models
    that are singular, or that have more than n - 2 columns, get prior zero.
    """
    design, space = prepare(
        formula, data, prior, model_prior, always, max_size, weights, missing, search, seed, jobs
    )
    notes = _notes(design, space)
    posterior: Posterior
    if search == "enumerate" or (search == "auto" and space.count <= AUTO_LIMIT):
        posterior = Posterior(enumeration(space), seed, jobs)
        posterior.moments  # noqa: B018 (the search itself, so that its errors are raised here)
    else:
        posterior = Sampled(space, search if isinstance(search, MCMC) else MCMC(), seed, jobs)
        if not posterior.converged:
            notes.append(posterior.describe())
            warnings.warn(notes[-1], RuntimeWarning, stacklevel=2)
    return Fit(design, posterior, notes)


def prepare(
    formula: str,
    data: Any,
    prior: Prior = ZellnerSiow(),
    model_prior: ModelPrior = BetaBinomial(1, 1),
    always: Any = (),
    max_size: int | None = None,
    weights: Any = None,
    missing: str = "raise",
    search: str | MCMC = "auto",
    seed: int = 0,
    jobs: int = -1,
) -> tuple[Design, Space]:
    """Do all of `fit` that comes before the search, which includes finding the user's mistakes."""
    check_priors(prior, model_prior)
    check_whole("seed", seed, 0)
    check_jobs(jobs)
    if not isinstance(search, MCMC):
        check_choice("search", search, ("auto", "enumerate", "mcmc"))
    design = Design(formula, data, weights, missing)
    space = _space(design, prior, model_prior, always, max_size)
    if search == "enumerate" and space.count > ENUMERATION_LIMIT:
        raise ValueError(
            f"about 10^{len(str(space.count)) - 1} models are too many to enumerate (the limit is "
            "2**32). Use search='mcmc', or set max_size."
        )
    return design, space


def _space(
    design: Design, prior: Prior, model_prior: ModelPrior, always: Any, max_size: int | None
) -> Space:
    """Describe the models of a design, refusing requests that leave no sensible answer."""
    parents, forced = design.formula.parents, np.zeros(len(design.terms), bool)
    for term in design.find(always):
        forced[[term, *parents[term]]] = True
    if max_size is not None:
        check_whole("max_size", max_size, 0)
    most = len(forced) if max_size is None else int(max_size)
    space = Space(design.cross, design.n, design.widths, parents, forced, most, prior, model_prior)

    columns, n = len(design.columns), design.n
    if design.widths[forced].sum() > space.max_columns:
        raise ValueError(f"the terms in `always` have more than n - 2 = {n - 2} columns")
    if not list(solve(space, space.members([np.flatnonzero(forced)]), space.cross)):
        raise ValueError("the terms in `always` are exactly collinear, so every model is singular")
    if isinstance(prior, Criterion) and max_size is None and columns > 0.75 * (n - 1):
        raise ValueError(
            f"with {columns} columns and {n} rows, {prior} puts nearly all its weight on models "
            "that fit the noise. Set max_size, or use a g-prior such as ZellnerSiow()."
        )
    if columns <= space.max_columns:  # the search might never visit the full model
        space.checked(np.array([design.full_fit[0]]), np.array([columns]))
    return space


def _notes(design: Design, space: Space) -> list[str]:
    notes = [
        f"These terms are exactly collinear, so models that hold them all get prior zero: "
        f"{', '.join(terms)}."
        for terms in design.dependent_sets()
    ]
    notes += design.notes
    widest = np.sort(space.widths[space.free])[::-1][: space.max_size].sum()
    if widest + space.widths[space.forced].sum() > space.max_columns:
        notes.append(
            f"Models with more than n - 2 = {space.max_columns} columns are too large for the "
            "data, and get prior zero."
        )
    return notes
