"""Prior probabilities to within 2%, from independent samples.

Most come from runs over all the models. A rare one is better found as a ratio of two total
weights, from samples that stay inside its event.
"""

from collections.abc import Callable, Sequence
from functools import cached_property, partial
from typing import NamedTuple
from warnings import warn

import numpy as np

from bmacollin._common import Floats
from bmacollin.models import Event, Models
from bmacollin.space.draws import needs_determinants
from bmacollin.space.parts import term_kinds
from bmacollin.space.polynomials import log_sum, normalise
from bmacollin.space.proposal import Proposal
from bmacollin.space.space import Space
from bmacollin.space.symmetry import Structure, Symmetry

TARGET = 0.005  # the relative standard error of an estimate: 2% is four of them
LOOKS = np.geomspace(12, 3000, 20).astype(int).tolist()  # the runs after which errors are judged
KEPT_RUNS = 100  # for later questions
MOST_SAMPLES = 300  # for one total
SETTING_UP = 4  # about what a new proposal costs, in samples. A run costs about two

Cell = tuple[list[int], list[int]]  # the models that hold the first terms and lack the second


class Run(NamedTuple):
    """What is kept of a sample from all the models."""

    log_total: float
    models: Models
    shares: Floats
    marginals: Floats  # (terms, 2): the shares with each term, and without


class Total(NamedTuple):
    """The weight of a cell, and how many samples it took."""

    log_weight: float
    samples: int


class Estimated:
    """Any prior on any space. The same seed gives the same answers, in any order of questions."""

    def __init__(self, space: Space, seed: int) -> None:
        self.space = space
        self.seed = seed
        self._proposal = Proposal(space, [], [], np.random.default_rng(seed), broad=True)
        self._runs: list[Run] = []

    @cached_property
    def marginals(self) -> Floats:
        """The probability that a model holds each term, and that it lacks it."""
        space = self.space
        alike = [[term] for term in range(space.terms)]
        if not needs_determinants(space):
            parents = tuple(map(tuple, space.parents))
            structure = Structure(tuple(term_kinds(space)), parents, (*space.dependence.limits,))
            alike = Symmetry(structure).alike()
        set_of = np.zeros(space.terms, int)
        for number, terms in enumerate(alike):
            set_of[terms] = number

        def by_set(run: Run) -> Floats:
            sums = [np.bincount(set_of, side) for side in run.marginals.T]
            return np.column_stack(sums) / np.bincount(set_of)[:, None]

        return self._estimate([Event(any_of=(terms[0],)) for terms in alike], by_set)[set_of]

    @cached_property
    def sizes(self) -> Floats:
        """The probability of each size, with a standard error of about 0.001 at most."""
        rng = np.random.default_rng([self.seed, 3])
        log_totals = []
        shares = []
        for count in range(1, MOST_SAMPLES + 1):
            sample = self._proposal.draw(rng)
            log_totals.append(sample.log_total)
            shares.append(np.bincount(sample.draws.sizes, sample.shares, self.space.terms + 1))
            if count >= LOOKS[0] and np.std(shares, axis=0).max() < 0.001 * np.sqrt(count):
                break
        return normalise(np.array(log_totals)) @ np.array(shares)

    def of(self, events: Sequence[Event]) -> Floats:
        """Return the probability of each event and of its opposite."""
        answers = np.zeros((len(events), 2))
        for answer, event in zip(answers, events, strict=True):
            terms = {*event.any_of, *event.all_of}
            if len(terms) == 1 and not event.none_of:
                answer[:] = self.marginals[terms.pop()]
            else:
                answer[:] = self._estimate([event], partial(_shares, event))[0]
        return answers

    def _estimate(self, events: list[Event], measure: Callable[[Run], Floats]) -> Floats:
        """Pool runs for as long as it pays. `measure` gives shares for and against the events."""
        cells = [[_possible(self.space, side) for side in _cells(event)] for event in events]
        log_totals: list[float] = []
        measured = []
        for count in LOOKS:
            for run in map(self._run, range(len(log_totals), count)):
                log_totals.append(run.log_total)
                measured.append(measure(run))
            weights = normalise(np.array(log_totals))
            answers, errors = _pool(weights, np.array(measured))
            sides = answers.argmin(axis=1)
            rarer = [each[side] for each, side in zip(cells, sides, strict=True)]
            if errors.max() <= TARGET:
                break
            more_samples = 2 * count * ((errors / TARGET) ** 2 - 1)
            own_samples = (SETTING_UP + self._whole.samples) * np.array(list(map(len, rarer)))
            if not _more_runs_pay(more_samples, own_samples):
                break
        for row in np.flatnonzero(errors > TARGET):
            totals = [self._total(cell, 0.8 * TARGET) for cell in rarer[row]]
            rare = sum(np.exp(total.log_weight - self._whole.log_weight) for total in totals)
            answers[row] = (1 - rare, rare) if sides[row] else (rare, 1 - rare)
        return answers

    def _run(self, number: int) -> Run:
        if number < len(self._runs):
            return self._runs[number]
        sample = self._proposal.draw(np.random.default_rng([self.seed, 1, number]))
        draws = sample.draws
        run = Run(sample.log_total, draws.models(), sample.shares, draws.marginals(sample.shares))
        if number < KEPT_RUNS:
            self._runs.append(run)
        return run

    @cached_property
    def _whole(self) -> Total:
        return self._total(([], []), 0.6 * TARGET)

    def _total(self, cell: Cell, target: float) -> Total:
        """Sample inside a cell until its weight has a relative standard error of `target`."""
        held, banned = cell
        rng = np.random.default_rng([self.seed, 2, len(held), *held, *banned])
        proposal = Proposal(self.space, held, banned, rng)
        log_totals = []
        variances = []
        for count in range(1, MOST_SAMPLES + 1):
            sample = proposal.draw(rng)
            log_totals.append(sample.log_total)
            variances.append(sample.variance)
            if max(log_totals) == -np.inf:
                return Total(-np.inf, count)
            weights = normalise(np.array(log_totals))
            error = np.sqrt(weights**2 @ variances)
            if count >= LOOKS[0]:  # enough to show what spreading the draws evenly has gained
                error = weights.std(ddof=1) * np.sqrt(count)
            if error < target:
                break
        if error > 2 * TARGET:
            warn(
                f"some prior probabilities, and their Bayes factors, may be off by {2 * error:.0%} "
                "or more. Fewer interactions, or a prior on size alone, would let them be counted",
                stacklevel=2,
            )
        return Total(float(log_sum(np.array(log_totals)) - np.log(count)), count)


def _pool(weights: Floats, shares: Floats) -> tuple[Floats, Floats]:
    """Return the events' probabilities, and the larger relative error of each and its opposite."""
    sums = weights[:, None, None] * shares
    totals = sums.sum(axis=2, keepdims=True)
    answers = sums.sum(axis=0) / totals.sum(axis=0)
    # The standard error of a ratio of sums, by the delta method.
    errors = np.linalg.norm((sums - answers * totals) / np.maximum(answers, 1e-300), axis=0)
    errors *= np.sqrt(len(weights) / (len(weights) - 3))  # a few runs can agree by chance
    errors[answers == 0] = np.inf
    return answers, (errors / totals.sum(axis=0)).max(axis=1)


def _more_runs_pay(more_samples: Floats, own_samples: Floats) -> bool:
    """Say whether the further runs that some events want would cost less than their own samples."""
    order = np.argsort(more_samples)
    order = order[more_samples[order] > 0]
    return bool(np.any(more_samples[order] < own_samples[order].cumsum()))


def _possible(space: Space, cells: list[Cell]) -> list[Cell]:
    """Add to each cell the terms that it needs, and leave it out if that breaks a rule."""
    cells = [(space.with_parents(held), banned) for held, banned in cells]
    return [
        (held, banned)
        for held, banned in cells
        if len(held) <= space.largest
        and set(held).isdisjoint(banned)
        and np.all(
            space.rules.matrix @ np.bincount(held, minlength=space.terms) <= space.rules.most
        )
    ]


def _shares(event: Event, run: Run) -> Floats:
    """Return a run's shares for and against an event, shaped (1, 2)."""
    shares = np.bincount(~event.holds(run.models), run.shares, 2).astype(float)
    if event.any_of and not event.all_of and not event.none_of:
        # The expected number of these terms is known far better than the kept models show it.
        terms = sorted(set(event.any_of))
        seen = run.shares @ run.models.count(terms)
        shares[0] = run.marginals[terms, 0].sum() * (shares[0] / seen if seen else 1)
    return shares[None]


def _cells(event: Event) -> tuple[list[Cell], list[Cell]]:
    """Cut an event, and its opposite, into cells that do not overlap."""
    any_of, all_of, none_of = map(list, event)
    inside = [([*all_of, term], none_of + any_of[:i]) for i, term in enumerate(any_of)]
    outside = [(all_of[:i], [term]) for i, term in enumerate(all_of)]
    outside += [([*all_of, term], none_of[:i]) for i, term in enumerate(none_of)]
    if any_of:
        return inside, [*outside, (all_of, none_of + any_of)]
    return [(all_of, none_of)], outside
