"""Averages of BMA over data sets, kept as running sums so that memory does not grow."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import logsumexp

from bmacollin._common import Floats
from bmacollin.kernel import membership
from bmacollin.study.outcome import (
    Outcome,
    best_rival,
    importance_succeeds,
    model_number,
    model_order,
    numbered,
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

    def to_frame(self) -> pd.DataFrame:
        """Return `Outcome.to_frame`, with the three rates and the standard errors."""
        return (
            super()
            .to_frame()
            .assign(
                selection_rate=self.selection_rate,
                importance_rate=self.importance_rate,
                success_rate=self.success_rate,
                margin_error=self.margin_error,
                **numbered("inclusion_error", self.inclusion_error),
                **numbered("coef_error", self.coef_error),
            )
        )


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


def average_choices(block: Block, batches: Iterable[Floats]) -> Fields:
    """Average a method that chooses one model, given batches of coefficients (p, cases, data sets).

    A model's probability on one data set is then 0 or 1, so it is its own square.
    """
    cases, p = block.beta.shape
    case = np.arange(cases)
    coef = Moments((p, cases))
    counts = np.zeros((cases, 2**p))
    for batch in batches:
        coef.add(batch)
        chosen = np.einsum("j,jcr->cr", 1 << np.arange(p), batch != 0)
        np.add.at(counts.reshape(-1), (chosen + 2**p * case[:, None]).ravel(), 1.0)
    share = counts / coef.count
    with np.errstate(divide="ignore"):
        log_share = np.log(share)
    inclusion = np.einsum("cm,mj->cj", counts, membership(p)) / coef.count
    truth = model_number(block.beta)
    right = share[case, truth]
    rival = share[case, best_rival(log_share, truth)]
    order = model_order(p)
    return {
        "log_model_probability": log_share[:, order],
        "coef": coef.mean.T,
        "model_probability_error": _standard_error(share, share, coef.count)[:, order],
        "inclusion_error": _standard_error(inclusion, inclusion, coef.count),
        "coef_error": coef.error.T,
        "margin_error": _standard_error(right + rival, right - rival, coef.count),
        "selection_rate": right,
        "importance_rate": right,
        "success_rate": right,
    }


def split(scenarios: Scenarios, reps: int, batch: int) -> list[Block]:
    """Return blocks of as many cases as fit in a batch of data sets, and at least one."""
    step = max(1, batch // reps)
    spans = [slice(first, first + step) for first in range(0, len(scenarios), step)]
    return [Block(span.start, scenarios.beta[span], scenarios.corr[span]) for span in spans]


def gather(scenarios: Scenarios, blocks: list[Block], results: Iterable[Fields]) -> Average:
    """Join the arrays of each block."""
    fields: Fields = {}
    for parts, block in zip(results, blocks, strict=True):
        for name, part in parts.items():
            if name not in fields:
                fields[name] = np.empty((len(scenarios), *part.shape[1:]))
            fields[name][block.first : block.first + len(part)] = part
    return Average(scenarios, **fields)
