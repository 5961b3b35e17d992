"""Prior probabilities to within 2%, from independent runs of `grow`."""

from collections.abc import Callable, Sequence
from functools import cached_property, partial

import numpy as np

from bmacollin._common import Floats
from bmacollin.models import Event
from bmacollin.space.counting import TARGET, check_error, normalise
from bmacollin.space.growing import Run, grow
from bmacollin.space.parts import term_kinds
from bmacollin.space.polynomials import log_sum
from bmacollin.space.residuals import most_columns, needs_residuals
from bmacollin.space.space import Space
from bmacollin.space.symmetry import Structure, Symmetry

FEWEST_RUNS = 12
MOST_WORK = 5e8  # particles times sizes times terms, for one estimate
RARE = 0.03  # a smaller probability, if the runs say little about it, gets runs of its own

Cell = tuple[list[int], list[int]]  # the models that hold the first terms and lack the second


class Estimated:
    """Any prior on any space. The same seed gives the same answers, in any order of questions."""

    def __init__(self, space: Space, seed: int) -> None:
        self.space = space
        self.seed = seed
        self.particles = int(np.clip(40_000 / space.terms, 100, 1000))
        self.alike = [[term] for term in range(space.terms)]
        if needs_residuals(space):
            in_memory = 2**24 // max(most_columns(space) * len(space.gram), 1)
            self.particles = int(np.clip(in_memory, 16, self.particles))
        else:
            parents = tuple(map(tuple, space.parents))
            structure = Structure(tuple(term_kinds(space)), parents, (*space.dependence.limits,))
            self.alike = Symmetry(structure).alike()

        work = self.particles * (space.largest + 1) * space.terms
        self.most_runs = int(np.clip(MOST_WORK / work, 4 * FEWEST_RUNS, 1000))
        self.runs = [self._grow(([], []), count) for count in range(1, FEWEST_RUNS + 1)]
        # Exclusion has an estimate of its own, but one minus inclusion is often steadier.
        spread = np.std([run.marginals for run in self.runs], axis=0)
        self.by_difference = spread[:, 0] < 0.9 * spread[:, 1]
        events = [Event(any_of=(terms[0],)) for terms in self.alike]
        answers = self._estimate(events, self._marginals)
        self.marginals = np.zeros((space.terms, 2))
        for terms, answer in zip(self.alike, answers, strict=True):
            self.marginals[terms] = answer
        weights = normalise(np.array([run.log_total for run in self.runs]))
        self.sizes = weights @ np.array([run.sizes for run in self.runs])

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

    def _marginals(self, run: Run) -> Floats:
        """Return a run's shares with and without a term from each set of alike ones."""
        inside, outside = run.marginals.T
        outside = np.where(self.by_difference, 1 - inside, outside)
        return np.array([(inside[terms].mean(), outside[terms].mean()) for terms in self.alike])

    def _estimate(self, events: list[Event], measure: Callable[[Run], Floats]) -> Floats:
        """Pool runs until they agree. `measure` gives a run's shares for and against the events."""
        measured = []
        for count in range(1, self.most_runs + 1):
            if count > len(self.runs):
                self.runs.append(self._grow(([], []), count))
            measured.append(measure(self.runs[count - 1]))
            if count % FEWEST_RUNS and count < self.most_runs:
                continue
            weights = normalise(np.array([run.log_total for run in self.runs[:count]]))
            sums = weights[:, None, None] * np.array(measured)
            totals = sums.sum(axis=2, keepdims=True)
            answers = sums.sum(axis=0) / totals.sum(axis=0)
            # The standard error of a ratio of sums, by the delta method.
            errors = np.linalg.norm(sums - answers * totals, axis=0) / totals.sum(axis=0)
            unsure = errors >= TARGET * answers
            rare = unsure & (answers < RARE) & (errors * np.sqrt(count) >= answers / 10)
            common = ~rare.any(axis=1)
            if not unsure[common].any():
                break
        check_error((errors[common] / answers[common]).max(initial=0))
        for row, side in np.argwhere(rare):
            cells = _cells(events[row])[side]
            if (log_weight := self._log_weight(cells)) > -np.inf:
                log_weight -= self._log_total
            answers[row, side] = np.exp(log_weight)
            answers[row, 1 - side] = 1 - answers[row, side]
        return answers

    @cached_property
    def _log_total(self) -> float:
        return self._log_weight([([], [])])

    def _log_weight(self, cells: list[Cell]) -> float:
        """Return the log of the total weight in some cells, from runs that stay inside them."""
        totals = []
        for count in range(1, self.most_runs + 1):
            logs = [self._grow(cell, count).log_total for cell in cells]
            totals.append(log_sum(np.array([-np.inf, *logs])))
            if count < FEWEST_RUNS / 2:
                continue
            if max(totals) == -np.inf:
                return -np.inf
            error = normalise(np.array(totals)).std(ddof=1) * np.sqrt(count)
            if error < 0.8 * TARGET:
                break
        check_error(error)
        return float(log_sum(np.array(totals)) - np.log(count))

    def _grow(self, cell: Cell, number: int) -> Run:
        held, banned = cell
        rng = np.random.default_rng([self.seed, number, len(held), *held, *banned])
        return grow(self.space, self.particles, held, banned, rng)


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
