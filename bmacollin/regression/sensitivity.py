"""The same data under other priors."""

from dataclasses import replace

import numpy as np
import pandas as pd

from bmacollin.design.design import Design
from bmacollin.priors.coefficients import BIC, GPrior
from bmacollin.priors.mixtures import HyperGN, ZellnerSiow
from bmacollin.priors.models import BetaBinomial, Dilution, Uniform
from bmacollin.regression.coefficients import Coefficients
from bmacollin.regression.problem import Problem, Settings
from bmacollin.search.posterior import Posterior
from bmacollin.search.sampler import MCMC

PRIORS = {"Zellner-Siow": ZellnerSiow(), "g = n": GPrior(), "hyper-g/n": HyperGN(), "BIC": BIC()}
MODEL_PRIORS = {"beta-binomial": BetaBinomial(), "uniform": Uniform(), "dilution": Dilution()}


def quicker(settings: Settings, posterior: Posterior) -> Settings:
    """Return settings for a refit that is only for comparison: a sample may be rougher."""
    sampled = posterior.accuracy.method == "mcmc"
    return replace(settings, search=MCMC(0.02, max_steps=2000) if sampled else "enumerate")


def _answers(design: Design, posterior: Posterior) -> pd.DataFrame:
    coefficients = Coefficients(design, posterior)
    inclusion = np.append(posterior.inclusion, 1)[coefficients.term]
    return coefficients.table(None, False)[["mean", "sd"]].assign(inclusion=inclusion)


def sensitivity(design: Design, posterior: Posterior, settings: Settings) -> pd.DataFrame:
    """Return `Fit.sensitivity`."""
    base = quicker(settings, posterior)
    changes = {name: replace(base, prior=prior) for name, prior in PRIORS.items()}
    changes |= {name: replace(base, model_prior=prior) for name, prior in MODEL_PRIORS.items()}
    left_out = {}
    if len(design.columns) >= design.n and posterior.space.max_size == posterior.space.terms:
        del changes["uniform"]
        left_out["uniform"] = "with more columns than rows, it favours models that fit the noise"
    answers = {"as fitted": _answers(design, posterior)}
    for name, changed in changes.items():
        if changed == base:
            continue
        try:
            other, _ = Problem.pose(design, changed).solve()
        except ValueError as reason:
            left_out[name] = str(reason).partition(". ")[0]
            continue
        if other.accuracy.converged:
            answers[name] = _answers(design, other)
        else:
            left_out[name] = "its sampler did not converge"
    table = pd.concat(answers, axis=1, names=["prior", "quantity"]).swaplevel(axis=1)
    table = table[
        [(quantity, name) for quantity in ("inclusion", "mean", "sd") for name in answers]
    ]
    table.attrs["left out"] = left_out
    return table
