"""Exact posteriors: visit every model, by whichever route is quickest."""

from contextlib import nullcontext
from functools import partial
from math import comb
from typing import Self

import numpy as np
from threadpoolctl import threadpool_limits

from bmacollin._common import Floats
from bmacollin.likelihoods.base import Likelihood
from bmacollin.search import posterior
from bmacollin.search.batch import Batch, Best, Source
from bmacollin.search.lists import BLOCK, BySize, Stored
from bmacollin.search.posterior import Accuracy, Posterior
from bmacollin.search.tree import MAX_TERMS, Tree
from bmacollin.space.space import Space, subsets

MOST_STORED = 2**22  # models that are slow to score are kept, up to this many
ENTRY_SECONDS = 6e-9  # to carry one entry of a matrix down the tree and back


def _seconds_by_tree(space: Space, likelihood: Likelihood) -> float:
    if not likelihood.is_quadratic or space.terms > MAX_TERMS:
        return np.inf
    widths = np.sort(space.widths)[::-1]
    left = widths[::-1].cumsum()[::-1] + 1
    nodes = np.array([subsets(depth, space.largest) for depth in range(space.terms)], float)
    admissible = space.count / subsets(space.terms, space.largest)
    slowness = 1 if likelihood.cross.dtype == float else 5
    return float(nodes @ (widths * left**2) * admissible * slowness * ENTRY_SECONDS)


def _seconds_by_size(space: Space, likelihood: Likelihood) -> float:
    sizes = np.flatnonzero(space.size_weights > -np.inf)
    counts = np.array([min(comb(space.terms, size), 10**30) for size in sizes], float)
    columns = sizes * (len(space.owner) / max(space.terms, 1))
    admissible = space.count / subsets(space.terms, space.largest)
    return float(counts @ (1e-7 + admissible * likelihood.seconds(columns)))


def enumeration_seconds(space: Space, likelihood: Likelihood) -> float:
    """Estimate the time that one core would take to enumerate."""
    return min(_seconds_by_tree(space, likelihood), _seconds_by_size(space, likelihood))


def every_model(space: Space, likelihood: Likelihood) -> Source:
    """Return the quicker way to visit every model."""
    if _seconds_by_tree(space, likelihood) <= _seconds_by_size(space, likelihood):
        return Tree(space)
    return BySize(space, BLOCK if likelihood.is_quadratic else 2**11)


def _log_posterior(batch: Batch) -> Floats:
    return batch.log_posterior


class _FirstPass(Best):
    """Keeps the best models, and all of them if `store` is set."""

    def __init__(self, most: int, store: bool) -> None:
        super().__init__(_log_posterior, most)
        self.store = store
        self.stored: list[Batch] = []

    def add(self, batch: Batch) -> None:
        super().add(batch)
        if self.store:
            self.stored.append(batch)

    def merge(self, other: Self) -> None:
        super().merge(other)
        self.stored += other.stored


def exact_posterior(
    space: Space, likelihood: Likelihood, source: Source, seed: int, jobs: int
) -> Posterior:
    """Return the posterior given that the model is one of the source's."""
    store = space.count <= (posterior.RESERVOIR if likelihood.is_quadratic else MOST_STORED)
    make = partial(_FirstPass, posterior.KEPT, store)
    # Workers that multiply matrices would be slowed by the threads of one another's BLAS.
    with nullcontext() if likelihood.is_quadratic or space.count < 1000 else threadpool_limits(1):
        found, sums = posterior.scan(source, likelihood, make, jobs, sums=True)
    if sums is None:
        raise ValueError("no model is admissible: each is singular, too large or has no weight")
    log_total = sums.shift + np.log(sums.weight)
    total = sums.inside + sums.outside
    return Posterior(
        space=space,
        likelihood=likelihood,
        source=Stored(Batch.join(found.stored)) if store else source,
        seed=seed,
        jobs=jobs,
        accuracy=Accuracy("enumerate", np.zeros(space.terms), np.ones(space.terms)),
        count=found.seen,
        log_total=log_total,
        log_normaliser=log_total,
        best=found.result()[0],
        inclusion=sums.inside / total,
        exclusion=sums.outside / total,
        sums=sums,
    )
