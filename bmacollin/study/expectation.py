"""BMA averaged over data sets, by quadrature: what equations 3.3 to 3.5 approximate."""

from collections.abc import Sequence
from functools import partial

import numpy as np
from scipy.special import gammaincinv, logsumexp, ndtri

from bmacollin._common import Floats, check_whole
from bmacollin.parallel import run_blocks
from bmacollin.priors.coefficients import BIC, Prior
from bmacollin.priors.models import ModelPrior, Uniform
from bmacollin.study.averaging import (
    Average,
    Block,
    Fields,
    average_block,
    batch_size,
    gather,
    split,
)
from bmacollin.study.outcome import Outcome
from bmacollin.study.scenarios import Scenarios
from bmacollin.study.wishart import Experiment

SCRAMBLES = 4


def expect(
    scenarios: Scenarios,
    points: int | None = None,
    seed: int = 0,
    jobs: int = -1,
    *,
    intercept: bool = False,
    design: str = "random",
    prior: Prior = BIC(),
    model_prior: ModelPrior = Uniform(),
) -> Average:
    """Compute the true expectation of BMA's results over data sets.

    Parameters
    ----------
    scenarios : Scenarios
    points : int, optional
        Quadrature points per case: a power of 2, at least 16. The default is 1,024 up to three
        predictors and 8,192 beyond, which keeps model probabilities within about 0.01.
    seed, jobs, intercept, design, prior, model_prior
        As in `simulate`.

    Returns
    -------
    Average
        Its errors are standard errors from four independent scramblings of the points.

    Notes
    -----
    ``E(h) = integral of h(W(u)) du`` over the unit cube, where W(u) is the cross-product matrix
    that Bartlett's decomposition makes from the quantiles u. Scrambled Sobol points fill the
    cube far more evenly than random ones. Every case uses the same points.

    References
    ----------
    Owen (1997). Scrambled net variance for integrals of smooth functions. Annals of Statistics 25,
    1541-1562.

    Examples
    --------
    >>> case = bc.study.Scenarios([1, 0.4, 0], bc.study.correlation(0.5, 0.5, 0.9))
    >>> bc.study.expect(case).inclusion.round(1)
    array([[1. , 0.7, 0.3]])
    """
    from scipy.stats import qmc  # slow to import, and the thesis's own studies do not need it

    if points is None:
        points = 1024 if scenarios.p <= 3 else 8192
    check_whole("points", points, 16)
    check_whole("seed", seed, 0)
    if int(points).bit_count() != 1:
        raise ValueError(f"points must be a power of 2, not {points}")
    experiment = Experiment(scenarios, intercept, design, prior, model_prior)
    size = points // SCRAMBLES
    blocks = split(scenarios, size, batch_size(scenarios.p))
    runs = []
    for rng in np.random.default_rng(seed).spawn(SCRAMBLES):
        cube = qmc.Sobol(len(experiment.entries), rng=rng).random(size) + 2.0**-31  # never 0
        work = partial(_integrate_block, experiment, _from_quantiles(experiment, cube))
        runs.append(gather(scenarios, blocks, run_blocks(work, blocks, jobs, "integrating")))
    return _pool(scenarios, runs)


def _pool(scenarios: Scenarios, runs: list[Average]) -> Average:
    """Average the scramblings, and take the errors from their spread."""

    def error(values: Sequence[Floats]) -> Floats:
        return np.std(values, axis=0, ddof=1) / np.sqrt(len(runs))

    log_total = logsumexp([run.log_model_probability for run in runs], axis=0)
    coef = np.mean([run.coef for run in runs], axis=0)
    mean = Outcome(scenarios, log_total - np.log(len(runs)), coef)
    case = np.arange(len(scenarios))
    probabilities = [run.model_probability for run in runs]
    margins = [each[case, mean.true_model] - each[case, mean.rival] for each in probabilities]
    return Average(
        scenarios,
        log_model_probability=mean.log_model_probability,
        coef=mean.coef,
        model_probability_error=error(probabilities),
        inclusion_error=error([run.inclusion for run in runs]),
        coef_error=error([run.coef for run in runs]),
        margin_error=error(margins),
        selection_rate=np.mean([run.selection_rate for run in runs], axis=0),
        importance_rate=np.mean([run.importance_rate for run in runs], axis=0),
        success_rate=np.mean([run.success_rate for run in runs], axis=0),
    )


def _from_quantiles(experiment: Experiment, cube: Floats) -> Floats:
    coordinates = iter(cube.T)

    def fill(out: Floats, df: int | None) -> None:
        u = next(coordinates)
        out[:] = gammaincinv(df / 2, u) if df else ndtri(u)

    return experiment.bartlett((1, len(cube)), fill)


def _integrate_block(experiment: Experiment, t: Floats, block: Block) -> Fields:
    step = batch_size(experiment.p)
    batches = (t[..., first : first + step] for first in range(0, t.shape[-1], step))
    return average_block(experiment, block, batches)
