"""BMA averaged over data sets, by quadrature: what equations 3.3 to 3.5 approximate."""

from functools import partial

import numpy as np
from scipy.special import gammaincinv, logsumexp, ndtri

from bmacollin._common import Array, check_whole
from bmacollin.priors.coefficients import BIC, Prior
from bmacollin.priors.models import ModelPrior, Uniform
from bmacollin.study.outcome import Outcome
from bmacollin.study.scenarios import Scenarios
from bmacollin.study.simulation import BLOCK, Average, Block, collect, summarise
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
    """
    from scipy.stats import qmc  # slow to import, and the thesis's own studies do not need it

    points = (1024 if scenarios.p <= 3 else 8192) if points is None else points
    check_whole("points", points, 16)
    check_whole("seed", seed, 0)
    if points & (points - 1):
        raise ValueError(f"points must be a power of 2, not {points}")
    experiment, size = (
        Experiment(scenarios, intercept, design, prior, model_prior),
        points // SCRAMBLES,
    )
    runs = []
    for rng in np.random.default_rng(seed).spawn(SCRAMBLES):
        cube = qmc.Sobol(len(experiment.entries), rng=rng).random(size) + 2.0**-31  # never 0
        work = partial(_integrate_block, experiment, _from_quantiles(experiment, cube))
        runs.append(collect(scenarios, work, size, jobs, "integrating"))

    def stacked(name: str) -> Array:
        return np.array([getattr(run, name) for run in runs])

    log_p = logsumexp(stacked("log_model_probability"), axis=0) - np.log(SCRAMBLES)
    mean, case = Outcome(scenarios, log_p, stacked("coef").mean(axis=0)), np.arange(len(scenarios))
    p = stacked("model_probability")
    spread = (
        p,
        stacked("inclusion"),
        stacked("coef"),
        p[:, case, mean.true_model] - p[:, case, mean.rival],
    )
    errors = (values.std(axis=0, ddof=1) / np.sqrt(SCRAMBLES) for values in spread)
    rates = (
        stacked(f"{name}_rate").mean(axis=0) for name in ("selection", "importance", "success")
    )
    return Average(scenarios, log_p, mean.coef, *errors, *rates)


def _from_quantiles(experiment: Experiment, cube: Array) -> Array:
    coordinates = iter(cube.T)

    def fill(out: Array, df: int | None) -> None:
        u = next(coordinates)
        out[:] = gammaincinv(df / 2, u) if df else ndtri(u)

    return experiment.bartlett((1, len(cube)), fill)


def _integrate_block(experiment: Experiment, t: Array, block: Block) -> list[Array]:
    step = max(1, BLOCK >> experiment.p)
    return summarise(
        experiment, *block[1:], (t[..., i : i + step] for i in range(0, t.shape[-1], step))
    )
