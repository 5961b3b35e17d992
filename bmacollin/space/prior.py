"""The prior probabilities of terms, sizes and events, on which every Bayes factor rests."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property

import numpy as np
from scipy.linalg import lapack, solve_triangular

from bmacollin._common import Bools, Floats
from bmacollin.models import Event
from bmacollin.space.counting import Counted
from bmacollin.space.dependence import Limit
from bmacollin.space.draws import needs_determinants
from bmacollin.space.estimating import Estimated
from bmacollin.space.hubs import TooHardError
from bmacollin.space.listing import MOST_MODELS, Listed
from bmacollin.space.space import Space

TRIES = 5  # if each finds another collinear set, there are too many to list


class PriorProbabilities:
    """Probabilities under the prior ``P(model) = exp(space.weigh(model)) / total``.

    The models are counted if the rules allow it, or else listed if they are few, or else sampled
    until the probabilities are within 2%. Nothing is computed until it is asked for.

    Parameters
    ----------
    space : Space
    seed : int
        For the sampling, and for the search for singular models that break no limit.
    """

    def __init__(self, space: Space, seed: int = 0) -> None:
        self.space = space
        self.seed = seed

    @property
    def exact(self) -> bool:
        """Whether the probabilities of terms and sizes are free of Monte Carlo error."""
        return isinstance(self._method, Counted | Listed)

    @property
    def inclusion(self) -> Floats:
        """The probability that the model holds each term."""
        return self._method.marginals[:, 0]

    @property
    def exclusion(self) -> Floats:
        """The probability that it lacks each term, which is accurate even when it is tiny."""
        return self._method.marginals[:, 1]

    @property
    def sizes(self) -> Floats:
        """The probability of each number of terms, from 0 to all of them."""
        return self._method.sizes

    def of(self, events: Sequence[Event]) -> Floats:
        """Return the probability of each event and of its opposite, shaped (events, 2).

        An event that singles out too many interactions to be counted is sampled, even if `exact`.
        """
        return np.reshape([self._of(event) for event in events], (len(events), 2))

    def _of(self, event: Event) -> Floats:
        # Singular models can be rare, and yet common among those that hold some given terms.
        if len(event.all_of) > 1 and self._space is not self.space:
            space = _with_limits(self.space, list(event.all_of), self.seed)
            if space is self.space:
                return Estimated(space, self.seed).of([event])[0]
            if not set(space.limits) <= set(self._space.limits):
                return PriorProbabilities(space, self.seed).of([event])[0]
        with suppress(TooHardError):
            return self._method.of([event])[0]
        return self._second_best.of([event])[0]

    @cached_property
    def _method(self) -> Counted | Listed | Estimated:
        if not needs_determinants(self._space):
            with suppress(TooHardError):
                return Counted(self._space)
        return self._second_best

    @cached_property
    def _second_best(self) -> Listed | Estimated:
        if self._space.count <= MOST_MODELS:
            return Listed(self._space)
        return Estimated(self._space, self.seed)

    @cached_property
    def _space(self) -> Space:
        return _with_limits(self.space, [], self.seed)


def _with_limits(space: Space, held: list[int], seed: int) -> Space:
    """Replace the test for singular models by limits, if a few cover those that have `held`."""
    if not space.dependence.tolerance or space.count <= 2**12:
        return space
    rng = np.random.default_rng(seed)
    limited = space
    for _ in range(TRIES):
        terms = _collinear_terms(limited, held, rng)
        if not terms:
            return replace(limited, dependence=limited.dependence._replace(tolerance=0))
        limits = [*limited.dependence.limits, Limit(terms, (1,) * len(terms), len(terms) - 1)]
        limited = replace(space, dependence=space.dependence._replace(limits=limits))
    return space


def _collinear_terms(space: Space, held: list[int], rng: np.random.Generator) -> tuple[int, ...]:
    """Look for a collinear set in random models. The largest are the likeliest to have one."""
    most_columns = min(np.sort(space.widths)[::-1][: space.largest].sum(), space.max_columns)
    trials = int(np.clip(1e10 / (most_columns + 1) ** 3, 30, 500))
    for holds in _large_models(space, held, trials, rng):
        columns = np.flatnonzero(holds[space.owner])
        if not len(columns):
            continue
        gram = space.gram[np.ix_(columns, columns)].astype(float)
        root, order, rank, _ = lapack.dpstrf(gram, tol=space.dependence.tolerance)
        if rank < len(columns):
            slopes = solve_triangular(root[:rank, :rank], root[:rank, rank])
            needed = np.append(slopes**2 > space.dependence.tolerance / 100, True)
            return tuple(np.unique(space.owner[columns[order[: rank + 1] - 1]][needed]).tolist())
    return ()


def _large_models(space: Space, held: list[int], count: int, rng: np.random.Generator) -> Bools:
    """Queue the terms at random, turn away any that break a limit, and admit as many as fit."""
    # The prior's favourites tend to come first, as they do in the models that matter.
    place = -rng.gumbel(space.term_weights, size=(count, space.terms))
    place[:, held] = place.min() - 1
    children = [(term, parents) for term, parents in enumerate(space.parents) if parents]
    for term, parents in children:
        place[:, parents] = np.minimum(place[:, parents], place[:, [term]] - 1e-9)
    holds = np.ones(place.shape, bool)

    def admit(limit: Limit) -> None:
        terms = list(limit.terms)
        queue = place[:, terms].argsort(axis=1)
        used = np.take_along_axis(holds[:, terms] * limit.counts, queue, axis=1).cumsum(axis=1)
        holds[np.arange(count)[:, None], np.take(terms, queue)] &= used <= limit.most

    for limit in space.dependence.limits:
        admit(limit)
    for term, parents in children:
        holds[:, term] &= holds[:, parents].all(axis=1)
    everything = tuple(range(space.terms))
    admit(Limit(everything, tuple(space.widths), space.max_columns))
    admit(Limit(everything, (1,) * space.terms, space.largest))
    return holds
