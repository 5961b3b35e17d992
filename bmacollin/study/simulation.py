"""BMA averaged over data sets, by simulation."""

from functools import partial

import numpy as np

from bmacollin._common import check_whole
from bmacollin.priors.coefficients import BIC, Prior
from bmacollin.priors.models import ModelPrior, Uniform
from bmacollin.study.averaging import Average, Block, Fields, average_block, batch_size, collect
from bmacollin.study.scenarios import Scenarios
from bmacollin.study.wishart import Experiment


def simulate(
    scenarios: Scenarios,
    reps: int = 100,
    seed: int = 0,
    jobs: int = -1,
    *,
    intercept: bool = False,
    design: str = "random",
    prior: Prior = BIC(),
    model_prior: ModelPrior = Uniform(),
) -> Average:
    """Average BMA over simulated data sets, as in the thesis's chapter 5.

    Parameters
    ----------
    scenarios : Scenarios
    reps : int
        Data sets per case. Memory does not grow with it.
    seed : int
        With the scenarios and `reps`, it fixes the result.
    jobs : int
        Number of workers, or -1 for all cores. It does not change the result.
    intercept : bool
        Whether every model has an intercept.
    design : {"random", "fixed"}
        Draw X afresh for each data set, or hold it at ``X'X = nR``.
    prior, model_prior
        As in `bmacollin.fit`. The defaults are the thesis's.

    Returns
    -------
    Average
        Means over the data sets, with Monte Carlo errors ``sd / sqrt(reps)``.

    References
    ----------
    Smith and Hocking (1972). Algorithm AS 53: Wishart variate generator. Applied Statistics 21,
    341-345.

    Examples
    --------
    >>> case = bc.study.Scenarios([1, 0.4, 0], bc.study.correlation(0.5, 0.5, 0.9))
    >>> bc.study.simulate(case, reps=10_000).inclusion.round(1)
    array([[1. , 0.7, 0.3]])
    """
    check_whole("reps", reps, 1)
    check_whole("seed", seed, 0)
    experiment = Experiment(scenarios, intercept, design, prior, model_prior)
    work = partial(_simulate_block, experiment, reps, seed)
    return collect(scenarios, work, reps, jobs, "simulating")


def _simulate_block(experiment: Experiment, reps: int, seed: int, block: Block) -> Fields:
    rng = np.random.Generator(np.random.SFC64([seed, block.first]))  # NumPy's fastest generator
    step = batch_size(experiment.p)
    sizes = (min(step, reps - done) for done in range(0, reps, step))
    batches = (experiment.draw(rng, (len(block.beta), size)) for size in sizes)
    return average_block(experiment, block, batches)
