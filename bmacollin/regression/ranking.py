"""The best models by one rule or another."""

from functools import partial

import numpy as np
import pandas as pd

from bmacollin._common import Floats, check_between, check_choice, check_whole
from bmacollin.design.design import Design
from bmacollin.likelihoods.base import Likelihood
from bmacollin.likelihoods.normal import Distance, Normal
from bmacollin.models import Models
from bmacollin.regression.terms import names_of
from bmacollin.search.batch import Batch, Best
from bmacollin.search.enumeration import every_model
from bmacollin.search.lists import Listed
from bmacollin.search.posterior import RESERVOIR, RESOLUTION, Posterior, scan, spread

MAX_LISTED = 2**17  # models in a ranking or in Occam's window
RULES = {"hpm": "highest-probability", "mpm": "median-probability", "bpm": "best predictive"}


def _plain(name: object) -> str:
    return str(name).lower().replace("²", "2").replace("_", " ")


def _merit(likelihood: Likelihood, criterion: str, batch: Batch) -> Floats:
    """Return a criterion, signed so that more is better."""
    if criterion == "probability":
        return batch.log_posterior
    if criterion == "Bayes factor":
        return batch.log_bayes_factor
    value = likelihood.criteria(batch.misfit, batch.columns)[criterion]
    return value if "R²" in criterion else -value


def top(design: Design, posterior: Posterior, count: int, by: str) -> pd.DataFrame:
    """Return `Fit.top`."""
    check_whole("count", count, 1)
    if min(count, posterior.count) > MAX_LISTED:
        raise ValueError(f"at most {MAX_LISTED:,} models can be listed")
    likelihood = posterior.likelihood
    best = posterior.best
    known = ["probability", "Bayes factor", *likelihood.criteria(best.misfit[:1], best.columns[:1])]
    criteria = {_plain(name): name for name in known} | {"log bf vs null": "Bayes factor"}
    if _plain(by) in ("r2", "adjusted r2", "cp") and _plain(by) not in criteria:
        raise ValueError(f"{by} does not apply to the {likelihood.family} family: try 'deviance'")
    check_choice("by", _plain(by), criteria)
    merit = partial(_merit, likelihood, criteria[_plain(by)])
    if np.isnan(merit(best[:1])).any():
        raise ValueError("Cp needs the full model's variance, and there are too few rows for it")
    if _plain(by) == "probability" and len(best) >= min(count, posterior.count):
        batch = best[:count]
    else:
        batch = posterior.highest(merit, count)
    probability = np.exp(batch.log_posterior - posterior.log_normaliser)
    columns = {"terms": names_of(design, batch.models), "probability": probability}
    if posterior.shares is not None:
        columns["error"] = probability * max(_relative_error(posterior), RESOLUTION)
    with np.errstate(over="ignore"):
        columns["Bayes factor"] = np.exp(batch.log_bayes_factor - best.log_bayes_factor[0])
    columns |= likelihood.criteria(batch.misfit, batch.columns)
    columns["log BF vs null"] = batch.log_bayes_factor
    return pd.DataFrame(columns, pd.RangeIndex(1, len(batch) + 1, name="rank"))


def _relative_error(posterior: Posterior) -> float:
    """A sampled model's probability is exact but for one factor: the weight of the best models."""
    assert posterior.shares is not None
    among_best = posterior.reservoir[0].log_posterior >= posterior.best.log_posterior[-1]
    share = among_best @ posterior.shares
    return float(spread(share, posterior.shares.sum(axis=0)) / max(share.sum(), 1e-300))


def median_model(posterior: Posterior) -> Models:
    """Return the model of the terms that are more likely in than out. It may be inadmissible."""
    return Models.from_dense(posterior.inclusion[None] > 0.5 + 1e-12)


def _nearness(batch: Batch) -> Floats:
    return -batch.misfit


def select(design: Design, posterior: Posterior, rule: str, complete: bool) -> Models:
    """Return the model that one of the `RULES` picks. `complete` says if all were enumerated."""
    space = posterior.space
    if rule == "hpm":
        return posterior.best.models[:1]
    if rule == "mpm":
        model = median_model(posterior)
        if space.weigh(model)[0] == -np.inf:
            terms = ", ".join(names_of(design, model)[0])
            raise ValueError(f"the median model ({terms}) is singular or too large")
        return model
    likelihood = posterior.likelihood
    if not isinstance(likelihood, Normal):
        raise ValueError(
            f"the best predictive model does not apply to the {likelihood.family} family"
        )
    distance = Distance(design, likelihood.prior, space.dependence.fragile, posterior.moments.mean)
    if complete:
        source = every_model(space, distance)
    else:
        everything = posterior.count <= 2 * RESERVOIR and posterior.shares is None
        batch = posterior.highest(lambda b: b.log_posterior, MAX_LISTED) if everything else None
        batch = batch or Batch.join([posterior.best, posterior.resample(RESERVOIR, False).batch])
        source = Listed(space, batch.models)
    nearest = scan(source, distance, partial(Best, _nearness, 1), posterior.jobs, sums=False)[0]
    return nearest.result()[0].models


def window(posterior: Posterior, ratio: float) -> Models:
    """Return the models that are at least ``1 / ratio`` as probable as the best."""
    if ratio != 1:
        check_between("ratio", ratio, 1)
    batch = posterior.best
    floor = batch.log_posterior[0] - np.log(ratio) - 1e-12

    def inside(batch: Batch) -> Floats:
        return np.where(batch.log_posterior >= floor, batch.log_posterior, -np.inf)

    if batch.log_posterior[-1] >= floor:
        batch = posterior.highest(inside, MAX_LISTED + 1)
    models = batch.models[batch.log_posterior >= floor]
    if len(models) > MAX_LISTED:
        raise ValueError(f"the window holds over {MAX_LISTED:,} models: use a smaller ratio")
    return models


def model_signs(
    design: Design, posterior: Posterior, models: list[tuple[str, ...]]
) -> pd.DataFrame:
    """Return the sign of each term in each model: 0 if it is out, NaN if it has several columns."""
    holds = np.array([[term in model for term in design.terms] for model in map(set, models)])
    slopes = design.basis.transform[np.flatnonzero(design.basis.kept)]
    signs = np.full(holds.shape, np.nan)
    single = design.widths[design.owner] == 1
    likelihood = posterior.likelihood
    for fits in likelihood.fit(Models.from_dense(holds[:, design.free])):
        means = likelihood.coefficients(fits.mean(np.eye(len(fits.rows))))
        signs[np.ix_(fits.rows, design.owner[single])] = np.where(slopes @ means[1:] < 0, -1, 1)[
            single
        ].T
    return pd.DataFrame(np.where(holds, signs, 0), columns=design.terms)
