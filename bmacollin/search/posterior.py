"""The posterior over models: what one pass keeps, and further passes for other questions."""

from collections.abc import Callable
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import csr_array

from bmacollin._common import Array
from bmacollin.parallel import run_blocks
from bmacollin.search.batch import Batch, Best, Sums, Total
from bmacollin.search.lists import Listed, Shallow
from bmacollin.search.space import Space, subsets
from bmacollin.search.tree import MAX_TERMS, Tree

KEPT = 1000  # the best models, kept from the first pass
RESERVOIR = 2**16  # models that stand for all of them in intervals and draws

Source = Tree | Shallow | Listed


class Moments(NamedTuple):
    """Posterior moments over all models, in the units of `Space.cross`."""

    log_total: float  # of the models' weights
    models: int
    inclusion: Array
    mean: Array
    second: Array  # E(beta beta')
    variance: float  # E(sigma²)
    best: Batch


def enumeration(space: Space) -> Source:
    """Choose the cheaper way to visit every model, by counting the matrix entries handled."""
    p, most = len(space.free), space.largest
    if len(space.widths) > MAX_TERMS:
        return Shallow(space)
    tree = sum(subsets(depth, most) * (p - depth + 1) ** 2 for depth in range(p))
    by_size = subsets(p, most) * (60 + (most + space.forced.sum() + 2) ** 3 / 3)
    return Tree(space) if tree <= by_size else Shallow(space)


def _walk(source: Source, cross: Array, ask: Any, moments: bool, block: Any) -> tuple[Any, Any]:
    answer = ask()
    return answer, source.walk(block, cross, answer.add, moments)


class Posterior:
    """Weighted models. Nothing is stored per model, so each new question is another pass."""

    converged = True
    error: Array | float = 0.0  # of the inclusion probabilities
    rhat: Array | float = 1.0

    def __init__(self, source: Source, seed: int, jobs: int) -> None:
        self.source, self.space, self.seed, self.jobs = source, source.space, seed, jobs

    def _scan(self, ask: Any, moments: bool = False, cross: Array | None = None) -> Any:
        """Show every model to an `ask()`, block by block, and merge the answers in order."""
        s = self.space
        s.evidence  # noqa: B018 (made before the threads start, so that they share its tables)
        work = partial(_walk, self.source, s.cross if cross is None else cross, ask, moments)
        answer, total = ask(), Sums.zeros(len(s.cross) if moments else 0, 1, len(s.widths))
        for part, sums in run_blocks(work, self.source.blocks(), self.jobs, "visiting models"):
            answer.merge(part)
            if sums:
                total.absorb(sums)
        return (answer, total) if moments else answer

    @cached_property
    def moments(self) -> Moments:
        """The result of the first pass."""
        best, sums = self._scan(lambda: Best(lambda batch: batch.log_posterior, KEPT), True)
        weight = sums.first[-1, 0]
        if not weight > 0:
            raise ValueError("no model is admissible: the priors give every one zero weight")
        totals = sums.totals / weight
        inclusion = np.where(self.space.forced, 1, np.minimum(totals[:-2], 1))
        mean, second = sums.first[:-3, 0] / weight, sums.second[:-1, :-1, 0] / weight
        log_total, count = sums.shift + np.log(weight), round(sums.totals[-1])
        return Moments(log_total, count, inclusion, mean, second, totals[-2], best.result()[0])

    @property
    def inclusion(self) -> Array:
        """Each term's inclusion probability."""
        return self.moments.inclusion

    @cached_property
    def exclusion(self) -> Array:
        """``1 - inclusion``, by another pass for terms where subtraction would lose the digits."""
        exclusion = 1 - self.inclusion
        if len(sure := np.flatnonzero((exclusion < 1e-8) & ~self.space.forced)):
            marks = [(np.arange(len(exclusion)) == term).astype(float) for term in sure]
            exclusion[sure] = self.average(
                lambda members, p: np.array([np.sum(p * (members @ mark == 0)) for mark in marks])
            )
        return exclusion

    @property
    def met_singular(self) -> bool:
        """Whether the search ruled out any model that the size limits allow."""
        return self.moments.models < self.space.count

    def repeat(self, space: Space) -> "Posterior":
        """Return the same kind of search of another space."""
        return Posterior(enumeration(space), self.seed, self.jobs)

    @property
    def log_normaliser(self) -> float:
        """What to subtract from `Batch.log_posterior` to get a log probability."""
        return self.moments.log_total

    def average(self, function: Callable[[Any, Array], Any]) -> Any:
        """Return the sum of ``function(members, probabilities)`` over all batches of models."""
        log_total = self.moments.log_total
        ask = partial(Total, lambda b: function(b.members, np.exp(b.log_weight - log_total)))
        return self._scan(ask).total

    def best(self, key: Callable[[Batch], Array], count: int) -> tuple[Batch, Array]:
        """Return the models with the highest key, and their keys."""
        return self._scan(partial(Best, key, count)).result()

    def closest(self) -> Batch:
        """Return the model whose fitted values are closest to the averaged ones, z.

        A model fits ``s H y``, so its squared distance is ``s² y'Hy - 2 s z'Hy + z'z``. Carrying z
        through the search as one more column leaves ``z'y - z'Hy`` beside each RSS.
        """
        evidence, cross = self.space.evidence, self.space.cross
        p = len(cross) - 1
        combine = np.insert(np.eye(p + 1), p, np.append(self.moments.mean, 0), axis=1)
        wide = combine.T @ cross @ combine

        def nearness(batch: Batch) -> Array:
            s = 1 - evidence(batch.rss, batch.k).t
            near = 2 * s * (wide[-2, -1] - batch.overlap) - s**2 * (1 - batch.rss)
            return np.where(batch.log_posterior > -np.inf, near, -np.inf)

        return self._scan(partial(Best, nearness, 1), cross=wide).result()[0]

    def emphasis(self) -> Array:
        """Return what each term adds to a model's priority, so that rare terms are well covered."""
        return 1 / np.maximum(self.inclusion, 1e-200) / len(self.space.widths)

    @cached_property
    def reservoir(self) -> tuple[Batch, Array]:
        """A weighted sample of models that is unbiased for any average, and exact if they are few.

        This is priority sampling (Duffield, Lund and Thorup 2007): keep the models with the
        highest weight / u, for uniform u. Each u is a seeded hash of the model.
        """
        log_total, emphasis = self.moments.log_total, self.emphasis()
        salt = np.random.default_rng(self.seed).random(len(emphasis) + 1)

        def priority(batch: Batch) -> Array:
            x = 9973 * (1 + salt[-1] + batch.members @ salt[:-1]) ** 2
            boost = (1 + batch.members @ emphasis) / (np.floor(x) + 1 - x)
            return batch.log_weight - log_total + np.log(boost)

        batch, keys = self.best(priority, RESERVOIR + 1)
        weight = np.exp(batch.log_weight - log_total)
        if len(keys) > RESERVOIR:
            weight = np.maximum(weight, np.exp(keys[-1]) / (1 + batch.members @ emphasis))
            batch, weight = batch.take(np.arange(RESERVOIR)), weight[:-1]
        return batch, weight / weight.sum()

    def restrict(self, members: csr_array) -> "Posterior":
        """Return the posterior given that the model is one of these."""
        return Posterior(Listed(self.space, members), self.seed, self.jobs)
