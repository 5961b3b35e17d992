"""Averages of BMA over data sets, kept as running sums so that memory does not grow."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import logsumexp

from bmacollin._common import Floats
from bmacollin.parallel import run_blocks
from bmacollin.study.outcome import (
    Outcome,
    best_rival,
    importance_succeeds,
    model_number,
    model_order,
)
from bmacollin.study.scenarios import Scenarios
from bmacollin.study.wishart import Experiment, Results

BLOCK = 2**17  # models times data sets in hand at once: this bounds the memory

Fields = dict[str, Floats]  # the arrays of an `Average` by name, with one row for each case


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

    model_probability_error: Floats
    inclusion_error: Floats
    coef_error: Floats
    margin_error: Floats
    selection_rate: Floats
    importance_rate: Floats
    success_rate: Floats


class Block(NamedTuple):
    """Some neighbouring cases."""

    first: int  # its first case's number
    beta: Floats
    corr: Floats


class Moments:
    """Running sums of a quantity and of its square. Data sets are on its last axis."""

    def __init__(self, shape: tuple[int, int]) -> None:
        self.count = 0
        self.total = np.zeros(shape)
        self.squares = np.zeros(shape)

    def add(self, values: Floats) -> Floats:
        """Take in more data sets, and return their sum."""
        total = values.sum(axis=-1)
        self.count += values.shape[-1]
        self.total += total
        self.squares += np.einsum("qcr,qcr->qc", values, values)
        return total

    @property
    def mean(self) -> Floats:
        return self.total / self.count

    @property
    def mean_square(self) -> Floats:
        return self.squares / self.count

    @property
    def error(self) -> Floats:
        return _standard_error(self.mean_square, self.mean, self.count)


def _standard_error(mean_square: Floats, mean: Floats, count: int) -> Floats:
    if count == 1:
        return np.full(mean.shape, np.nan)
    return np.sqrt(np.maximum(mean_square - mean**2, 0) / (count - 1))


class Tally:
    """Running sums of BMA's results for a block. Cases are on the last axis of each."""

    def __init__(self, beta: Floats) -> None:
        cases, p = beta.shape
        self.beta = beta
        self.case = np.arange(cases)
        self.truth = model_number(beta)
        self.probability = Moments((2**p, cases))
        self.inclusion = Moments((p, cases))
        self.coef = Moments((p, cases))
        self.log_total = np.full((2**p, cases), -np.inf)  # of each model's probability
        self.times_truth = np.zeros((2**p, cases))  # that probability times the true model's
        self.selected = np.zeros(cases)
        self.important = np.zeros(cases)
        self.both = np.zeros(cases)

    def add(self, results: Results) -> None:
        """Take in more data sets."""
        log_p = results.log_probability
        total = self.probability.add(results.probability)
        self.inclusion.add(results.inclusion)
        self.coef.add(results.coef)
        of_truth = results.probability[self.truth, self.case]
        self.times_truth += np.einsum("mcr,cr->mc", results.probability, of_truth)
        # Logs are slower to sum, so they serve only where a probability has underflowed.
        log_total = logsumexp(log_p, axis=-1) if total.min() < 1e-290 else np.log(total)
        self.log_total = np.logaddexp(self.log_total, log_total)

        selected = log_p[self.truth, self.case] == log_p.max(axis=0)
        important = importance_succeeds(results.inclusion, self.beta.T[..., None], axis=0)
        self.selected += selected.sum(axis=-1)
        self.important += important.sum(axis=-1)
        self.both += (selected & important).sum(axis=-1)

    def fields(self) -> Fields:
        """Return the averages so far."""
        count = self.probability.count
        order = model_order(self.beta.shape[1])
        return {
            "log_model_probability": self.log_total[order].T - np.log(count),
            "coef": self.coef.mean.T,
            "model_probability_error": self.probability.error[order].T,
            "inclusion_error": self.inclusion.error.T,
            "coef_error": self.coef.error.T,
            "margin_error": self._margin_error(),
            "selection_rate": self.selected / count,
            "importance_rate": self.important / count,
            "success_rate": self.both / count,
        }

    def _margin_error(self) -> Floats:
        """Use ``E((a - b)²) = E(a²) - 2 E(ab) + E(b²)``, as the rival is known only at the end."""
        count = self.probability.count
        truth = (self.truth, self.case)
        rival = (best_rival(self.log_total.T, self.truth), self.case)
        mean = self.probability.mean
        square = self.probability.mean_square
        product = self.times_truth[rival] / count
        mean_square = square[truth] - 2 * product + square[rival]
        return _standard_error(mean_square, mean[truth] - mean[rival], count)


def batch_size(p: int) -> int:
    """Return how many data sets to analyse at once."""
    return max(1, BLOCK // 2**p)


def average_block(experiment: Experiment, block: Block, batches: Iterable[Floats]) -> Fields:
    """Average BMA over batches of data sets, each given as Bartlett's T."""
    tally = Tally(block.beta)
    for t in batches:
        tally.add(experiment.analyse(block.beta, block.corr, t))
    return tally.fields()


def collect(
    scenarios: Scenarios, work: Callable[[Block], Fields], reps: int, jobs: int, label: str
) -> Average:
    """Run `work` on blocks of cases, and gather its arrays."""
    step = max(1, batch_size(scenarios.p) // reps)
    spans = [slice(first, first + step) for first in range(0, len(scenarios), step)]
    blocks = [Block(span.start, scenarios.beta[span], scenarios.corr[span]) for span in spans]
    fields: Fields = {}
    for parts, span in zip(run_blocks(work, blocks, jobs, label), spans, strict=True):
        for name, part in parts.items():
            if name not in fields:
                fields[name] = np.empty((len(scenarios), *part.shape[1:]))
            fields[name][span] = part
    return Average(scenarios, **fields)
