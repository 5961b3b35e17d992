"""BMA averaged over data sets, by simulation."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy.special import logsumexp

from bmacollin._common import Array, check_whole
from bmacollin.parallel import run_blocks
from bmacollin.priors.coefficients import BIC, Prior
from bmacollin.priors.models import ModelPrior, Uniform
from bmacollin.study.outcome import Outcome, importance_succeeds, model_number, model_order
from bmacollin.study.scenarios import Scenarios
from bmacollin.study.wishart import Experiment

BLOCK = 2**17  # models times data sets in hand at once: this bounds the memory

Block = tuple[int, Array, Array]  # a block's first case, and its beta and corr


@dataclass(frozen=True, repr=False, eq=False)
class Average(Outcome):
    """An `Outcome` that averages over data sets, with its numerical error.

    Attributes
    ----------
    model_probability_error, inclusion_error, coef_error, margin_error : arrays
        Standard errors, shaped like the quantities. NaN if there was only one replicate.
    selection_rate, importance_rate, success_rate : arrays of shape (cases,)
        The share of single data sets on which model selection, variable importance, or both
        succeed. A case can succeed on average and still fail on many of its data sets.
    """

    model_probability_error: Array
    inclusion_error: Array
    coef_error: Array
    margin_error: Array
    selection_rate: Array
    importance_rate: Array
    success_rate: Array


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
    """
    check_whole("reps", reps, 1)
    check_whole("seed", seed, 0)
    experiment = Experiment(scenarios, intercept, design, prior, model_prior)
    work = partial(_simulate_block, experiment, reps, seed)
    return collect(scenarios, work, reps, jobs, "simulating")


def _simulate_block(experiment: Experiment, reps: int, seed: int, block: Block) -> list[Array]:
    first, beta, corr = block
    rng = np.random.Generator(np.random.SFC64([seed, first]))  # NumPy's fastest generator
    step = max(1, BLOCK >> experiment.p)
    draws = (experiment.draw(rng, (len(beta), min(step, reps - i))) for i in range(0, reps, step))
    return summarise(experiment, beta, corr, draws)


def summarise(
    experiment: Experiment, beta: Array, corr: Array, draws: Iterable[Array]
) -> list[Array]:
    """Return the fields of `Average` for some cases, with the cases on the last axis."""
    models, case, truth = 2**experiment.p, np.arange(len(beta)), model_number(beta)
    log_total = np.full((models, len(beta)), -np.inf)
    count, total, squares, with_truth, successes = 0, *np.zeros((4, 1, 1))
    for t in draws:
        log_p, probability, inclusion, coef = experiment.analyse(beta, corr, t)
        selected = log_p[truth, case] == log_p.max(axis=0)
        important = importance_succeeds(inclusion, beta.T[..., None], axis=0)
        successes = successes + np.sum([selected, important, selected & important], axis=-1)
        values = np.concatenate([probability, inclusion, coef])
        sums = values.sum(axis=-1)
        count, total = count + values.shape[-1], total + sums
        squares = squares + np.einsum("qcr,qcr->qc", values, values)
        with_truth = with_truth + np.einsum("mcr,cr->mc", values[:models], values[truth, case])
        # Logs are slower to sum, so they serve only where a probability has underflowed.
        tiny = sums[:models].min() < 1e-290
        log_sum = logsumexp(log_p, axis=-1) if tiny else np.log(sums[:models])
        log_total = np.logaddexp(log_total, log_sum)

    def error(mean_square: Array, mean: Array) -> Array:
        return np.sqrt(np.maximum(mean_square - mean**2, 0) / (count - 1 or np.nan))

    mean, squares, with_truth = total / count, squares / count, with_truth / count
    rival = np.where(np.arange(models)[:, None] == truth, -np.inf, log_total).argmax(axis=0)
    margin_error = error(
        squares[truth, case] - 2 * with_truth[rival, case] + squares[rival, case],
        mean[truth, case] - mean[rival, case],
    )
    order, p = model_order(experiment.p), experiment.p
    errors = error(squares, mean)
    estimates = [log_total[order] - np.log(count), mean[-p:]]
    rates = successes / count
    return [*estimates, errors[order], errors[models:-p], errors[-p:], margin_error, *rates]


def collect(
    s: Scenarios, work: Callable[[Block], list[Array]], reps: int, jobs: int, label: str
) -> Average:
    """Run `work` on blocks of cases, and gather its arrays."""
    step = max(1, (BLOCK >> s.p) // reps)
    blocks = [(i, s.beta[i : i + step], s.corr[i : i + step]) for i in range(0, len(s), step)]
    fields: list[Array] = []
    for i, parts in enumerate(run_blocks(work, blocks, jobs, label)):
        fields = fields or [np.empty((len(s), *part.shape[:-1])) for part in parts]
        for field, part in zip(fields, parts, strict=True):
            field[i * step : (i + 1) * step] = part.T
    return Average(s, *fields)
