"""Sources that work for any likelihood: a given list, all subsets by size, or a stored batch."""

from collections.abc import Iterator
from functools import cached_property
from math import comb

import numpy as np

from bmacollin._common import Floats
from bmacollin.likelihoods.base import Fits, Likelihood, Sums
from bmacollin.models import Models
from bmacollin.search.batch import Batch, Visitor
from bmacollin.space.space import Space

BLOCK = 2**16


def fit_models(
    space: Space, likelihood: Likelihood, models: Models
) -> Iterator[tuple[Fits, Batch]]:
    """Fit those of the models that are admissible. `Fits.rows` refer to the whole list."""
    log_prior = space.weigh(models)
    admissible = np.flatnonzero(log_prior > -np.inf)
    for fits in likelihood.fit(models if len(admissible) == len(models) else models[admissible]):
        fits.rows = admissible[fits.rows]
        in_order = np.array_equal(fits.rows, np.arange(len(models)))  # keeps their sparse form
        fitted = models if in_order else models[fits.rows]
        yield fits, Batch.scored(fitted, fits.scores, log_prior[fits.rows])


def log_posteriors(space: Space, likelihood: Likelihood, models: Models) -> Floats:
    """Return each model's log posterior, up to a constant: minus infinity if inadmissible."""
    values = np.full(len(models), -np.inf)
    for fits, batch in fit_models(space, likelihood, models):
        values[fits.rows] = batch.log_posterior
    return values


def add_up(likelihood: Likelihood, fits: Fits, models: Models, log_weight: Floats) -> Sums:
    """Return the sums over some fitted models."""
    shift = float(log_weight.max())
    weight = np.exp(log_weight - shift)
    inside = weight @ models.sparse
    outside = weight.sum() - inside
    for term in np.flatnonzero(outside < 1e-6 * inside).tolist():  # subtraction has lost the digits
        outside[term] = weight @ (models.count([term]) == 0)
    return Sums(
        shift=shift,
        weight=weight.sum(),
        inside=inside,
        outside=outside,
        variance=np.sum(weight * likelihood.noise(fits.scores).variance),
        mean=fits.mean(weight[:, None])[:, 0],
        square=fits.square(weight),
    )


class Listed:
    """Those of the given models that are admissible."""

    def __init__(self, space: Space, models: Models) -> None:
        self.space = space
        self.models = models

    def blocks(self) -> int:
        return -(-len(self.models) // BLOCK)

    def walk(self, block: int, likelihood: Likelihood, visit: Visitor, sums: bool) -> Sums | None:
        total = None
        models = self.models[block * BLOCK : (block + 1) * BLOCK]
        for fits, batch in fit_models(self.space, likelihood, models):
            visit(batch)
            if sums:
                part = add_up(likelihood, fits, batch.models, batch.log_weight)
                total = total + part if total else part
        return total


class BySize:
    """Every admissible model, size by size, in blocks of at most `step`."""

    def __init__(self, space: Space, step: int = BLOCK) -> None:
        self.space = space
        self.step = step

    @cached_property
    def runs(self) -> list[tuple[int, range]]:
        """Each block's size of model, and its run of the combinations of that size."""
        runs = []
        for size in np.flatnonzero(self.space.size_weights > -np.inf).tolist():
            ranks = range(comb(self.space.terms, size))
            runs += [(size, ranks[i : i + self.step]) for i in range(0, len(ranks), self.step)]
        return runs

    def blocks(self) -> int:
        return len(self.runs)

    def walk(self, block: int, likelihood: Likelihood, visit: Visitor, sums: bool) -> Sums | None:
        size, run = self.runs[block]
        terms = self.space.terms
        rank = np.arange(run.start, run.stop)
        numbers = np.empty((size, len(rank)), int)
        for place in range(size, 0, -1):  # the combinatorial number system
            below = np.array([min(comb(term, place), 2**62) for term in range(terms)])
            numbers[place - 1] = np.searchsorted(below, rank, side="right") - 1
            rank = rank - below[numbers[place - 1]]
        models = Models.from_numbers(numbers, terms)
        return Listed(self.space, models).walk(0, likelihood, visit, sums)


class Stored:
    """Models that are already scored."""

    def __init__(self, batch: Batch) -> None:
        self.batch = batch

    def blocks(self) -> int:
        return 1

    def walk(self, block: int, likelihood: Likelihood, visit: Visitor, sums: bool) -> None:
        visit(self.batch)
