"""BMA, or a rival, averaged over data sets by simulation."""

from collections.abc import Iterator
from functools import partial
from itertools import islice

import numpy as np
from joblib.parallel import get_active_backend, parallel_config

from bmacollin._common import Floats, check_choice, check_whole
from bmacollin.parallel import run_blocks
from bmacollin.priors.coefficients import BIC, Prior
from bmacollin.priors.models import ModelPrior, Uniform
from bmacollin.study.averaging import (
    Average,
    Block,
    Fields,
    average_block,
    average_choices,
    batch_size,
    gather,
    split,
)
from bmacollin.study.rivals import RIVALS
from bmacollin.study.rows import Errors, Function, Rows
from bmacollin.study.scenarios import Scenarios
from bmacollin.study.wishart import Experiment

BAYESIAN = ("bma", "best")
THESIS_PRIOR = BIC()
THESIS_MODEL_PRIOR = Uniform()
RIVAL_BATCH = 2**10  # the least: a rival's memory does not grow with the number of models
FUNCTION_BATCH = 32  # small, so that even one case keeps every core busy


def simulate(
    scenarios: Scenarios,
    reps: int = 100,
    seed: int = 0,
    jobs: int = -1,
    *,
    intercept: bool = False,
    design: str = "random",
    prior: Prior = THESIS_PRIOR,
    model_prior: ModelPrior = THESIS_MODEL_PRIOR,
    method: str | Function = "bma",
    errors: Errors = None,
) -> Average:
    """Average BMA, or a rival, over simulated data sets, as in the thesis's chapter 5.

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
        Draw X afresh for each data set, or hold it at ``X'X = nR``. The fixed X is one
        normal draw, made from `seed`, centred if there is an intercept, and transformed to fit R.
    prior, model_prior
        As in `bmacollin.fit`. The defaults are the thesis's. Only "bma" and "best" take them.
    method : {"bma", "best", "stepwise", "lasso", "t-tests"} or callable
        All but "bma" choose one model, and a model's probability is then how often it is chosen.

        - "best": the most probable model, with its posterior mean (least squares under BIC).
        - "stepwise": start with no predictor. Drop the least significant if its t-test has
          p > 0.05, or else add the most significant if it has p < 0.05, until neither applies.
          The coefficients are by least squares.
        - "lasso": the knot of the exact path with the least ``RSS / s² + k log n``, where k counts
          its nonzero coefficients and s² is the full model's residual variance. X is not
          rescaled, nor the model refitted. This is scikit-learn's ``LassoLarsIC("bic")``.
        - "t-tests": the full model's coefficients, with those that have p > 0.05 set to zero.
        - ``f(X, y)``: returns p coefficients, with 0 for a predictor left out. With an intercept,
          X and y arrive centred. It runs in other processes. If it is random, it must seed itself.
    errors : frozen scipy.stats distribution, optional
        The errors are `sigma` times its draws, neither centred nor scaled. By default, normal.

    Returns
    -------
    Average
        Means over the data sets, with Monte Carlo errors ``sd / sqrt(reps)``.

    Notes
    -----
    With up to seven predictors, the five named methods see the same data sets for the same seed.

    References
    ----------
    Smith and Hocking (1972). Algorithm AS 53: Wishart variate generator. Applied Statistics 21,
    341-345.

    Examples
    --------
    >>> case = bc.study.Scenarios([1, 0.4, 0], bc.study.correlation(0.5, 0.5, 0.9))
    >>> bc.study.simulate(case, reps=10_000).inclusion.round(1)
    array([[1. , 0.7, 0.3]])
    >>> bc.study.simulate(case, reps=10_000, method="t-tests").inclusion.round(1)
    array([[1. , 0.4, 0.1]])
    """
    check_whole("reps", reps, 1)
    check_whole("seed", seed, 0)
    if not callable(method):
        check_choice("method, unless it is a function of (X, y),", method, [*BAYESIAN, *RIVALS])
    prior_given = prior is not THESIS_PRIOR or model_prior is not THESIS_MODEL_PRIOR
    if prior_given and method not in BAYESIAN:
        raise ValueError(f"method {method!r} uses no prior: leave out prior and model_prior")
    experiment = Experiment(scenarios, intercept, design, prior, model_prior)
    make_rows = partial(Rows, scenarios, intercept, experiment.fixed, errors, seed)
    if callable(method):
        return _simulate_function(scenarios, method, make_rows(), reps, seed, jobs)

    rows = None if errors is None else make_rows()
    batch = batch_size(scenarios.p)
    if method in RIVALS:
        batch = max(batch, RIVAL_BATCH)
    blocks = split(scenarios, reps, batch)
    work = partial(_simulate_block, experiment, method, rows, reps, batch, seed)
    return gather(scenarios, blocks, run_blocks(work, blocks, jobs, "simulating"))


def _simulate_block(
    experiment: Experiment,
    method: str,
    rows: Rows | None,
    reps: int,
    batch: int,
    seed: int,
    block: Block,
) -> Fields:
    rng = np.random.Generator(np.random.SFC64([seed, block.first]))  # NumPy's fastest generator

    def draw() -> Iterator[Floats]:
        for done in range(0, reps, batch):
            t = experiment.draw(rng, (len(block.beta), min(batch, reps - done)))
            if rows is not None:
                rows.replace_errors(rng, t)
            yield t

    def choose(t: Floats) -> Floats:
        cross = experiment.cross_products(block.beta, block.corr, t).reshape(*t.shape[:2], -1)
        if method == "best":
            coef = experiment.best(cross)
        else:
            coef = RIVALS[method](cross, experiment.n, experiment.df)
        return coef.reshape(-1, *t.shape[2:])

    if method == "bma":
        return average_block(experiment, block, draw())
    return average_choices(block, map(choose, draw()))


def _simulate_function(
    scenarios: Scenarios, method: Function, rows: Rows, reps: int, seed: int, jobs: int
) -> Average:
    """Send out small batches of data sets, and average the coefficients that come back."""
    blocks = split(scenarios, reps, FUNCTION_BATCH)
    starts = range(0, reps, FUNCTION_BATCH)
    tasks = [(block, done) for block in blocks for done in starts]
    work = partial(_apply_function, method, rows, reps, seed)
    # A Python function holds the interpreter lock. A backend that the user has named still wins.
    backend, _ = get_active_backend(prefer="processes")
    with parallel_config(backend):
        batches = run_blocks(work, tasks, jobs, "simulating")
        results = (average_choices(block, islice(batches, len(starts))) for block in blocks)
        average = gather(scenarios, blocks, results)
        next(batches, None)  # lets joblib and the progress bar finish
    return average


def _apply_function(
    method: Function, rows: Rows, reps: int, seed: int, task: tuple[Block, int]
) -> Floats:
    block, done = task
    rng = np.random.Generator(np.random.SFC64([seed, block.first, done]))
    count = min(FUNCTION_BATCH, reps - done)
    cases = zip(block.beta, block.corr, strict=True)
    return np.stack([rows.apply(method, rng, beta, corr, count) for beta, corr in cases], axis=1)
