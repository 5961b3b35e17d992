"""Prior probabilities, by counting the models that keep to the rules."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

import numpy as np

from bmacollin._common import Floats
from bmacollin.models import Event
from bmacollin.space.hubs import MOST_WORK, count_linked
from bmacollin.space.parts import split, term_kinds
from bmacollin.space.polynomials import (
    BROKEN,
    HIT,
    NEUTRAL,
    Kind,
    absorb,
    binomial,
    log_sum,
    multiply_all,
    normalise,
)
from bmacollin.space.space import Space
from bmacollin.space.symmetry import Structure, Symmetry


class Counted:
    """A prior that needs no determinants. Raises `TooHardError` if the rules are too tangled.

    The total weight is the product of the parts' polynomials, with each coefficient multiplied by
    the weight of its size. An event changes only the polynomials of the parts that it mentions.
    """

    def __init__(self, space: Space) -> None:
        self.kinds = term_kinds(space)
        self.parts = split(space, self.kinds)
        extras = min(sum(kind.extra for kind in self.kinds), space.max_columns)
        self.shape = (space.largest + 1, extras + 1)
        size, extra = np.indices(self.shape)
        self.weights = np.where(
            size + extra <= space.max_columns, space.size_weights[size], -np.inf
        )

        self.part_of = np.zeros(space.terms, int)
        self.polynomials: list[Floats] = []
        stands_for = np.arange(space.terms)  # a term that must have the same probability
        first_copy: dict[Structure, int] = {}
        for number, (terms, linked) in enumerate(self.parts):
            self.part_of[terms] = number
            if linked is None:
                stands_for[terms] = terms[0]
                polynomial = binomial(self.kinds[terms[0]], len(terms), self.shape)
            elif (first := first_copy.setdefault(linked, number)) < number:
                stands_for[terms] = stands_for[self.parts[first].terms]
                polynomial = self.polynomials[first]
            else:
                alike = Symmetry(linked).alike()  # each of these sets needs a count of its own
                for members in alike:
                    stands_for[np.take(terms, members)] = terms[members[0]]
                polynomial = count_linked(linked, self.shape, MOST_WORK / len(alike))
            self.polynomials.append(polynomial)

        product = multiply_all(self.polynomials, self.shape)
        by_size = log_sum(product[NEUTRAL] + self.weights[: product.shape[1], : product.shape[2]])
        self.sizes = np.zeros(space.terms + 1)
        self.sizes[: len(by_size)] = normalise(by_size)
        asked, answer = np.unique(stands_for, return_inverse=True)
        self.marginals = self.of([Event(any_of=(term,)) for term in asked.tolist()])[answer]

    def of(self, events: Sequence[Event]) -> Floats:
        """Return the probability of each event and of its opposite."""
        marks = [self._mark(event) for event in events]
        outsides = self._outsides(self.weights, set(range(len(self.parts))), marks)
        answers = np.zeros((len(events), 2))
        for answer, event, marked, outside in zip(answers, events, marks, outsides, strict=False):
            counts = [self._count(part, kinds) for part, kinds in marked.items()]
            product = multiply_all(counts, self.shape)[:, : len(outside), : outside.shape[1]]
            product = product + outside[: product.shape[1], : product.shape[2]]
            outcomes = np.zeros(3)
            outcomes[: len(product)] = normalise(log_sum(product.reshape(len(product), -1)))
            answer[0] = outcomes[HIT if event.any_of else NEUTRAL]
            answer[1] = outcomes[BROKEN] + (outcomes[NEUTRAL] if event.any_of else 0)
        return answers

    def _mark(self, event: Event) -> dict[int, dict[int, Kind]]:
        """Return the new kinds of an event's terms, part by part."""
        kinds = {term: self.kinds[term]._replace(if_held=HIT) for term in event.any_of}
        for term in event.none_of:
            kinds[term] = self.kinds[term]._replace(if_held=BROKEN)
        for term in event.all_of:
            kinds[term] = kinds.get(term, self.kinds[term])._replace(if_lacking=BROKEN)
        marked: dict[int, dict[int, Kind]] = defaultdict(dict)
        for term, kind in kinds.items():
            marked[int(self.part_of[term])][term] = kind
        return marked

    def _count(self, part: int, marked: dict[int, Kind]) -> Floats:
        """Return a part's polynomial when an event marks some of its terms."""
        terms, linked = self.parts[part]
        if linked is None:
            numbers = Counter(marked.values())
            numbers[self.kinds[terms[0]]] = len(terms) - len(marked)
            binomials = [binomial(kind, number, self.shape) for kind, number in numbers.items()]
            return multiply_all(binomials, self.shape)
        kinds = tuple(marked.get(term, self.kinds[term]) for term in terms)
        return count_linked(linked._replace(kinds=kinds), self.shape, MOST_WORK)

    def _outsides(
        self, outside: Floats, parts: set[int], marks: list[dict[int, dict[int, Kind]]]
    ) -> Iterator[Floats]:
        """For each event, sum over the parts that it leaves alone. Halving shares the work."""
        needed = set().union(*marks)
        for part in sorted(parts - needed):
            outside = absorb(outside, self.polynomials[part])
        sizes = 1 + sum(self.polynomials[part].shape[1] - 1 for part in needed)
        extras = 1 + sum(self.polynomials[part].shape[2] - 1 for part in needed)
        outside = outside[:sizes, :extras]
        if len(marks) <= 1:
            yield outside
        else:
            yield from self._outsides(outside, needed, marks[: len(marks) // 2])
            yield from self._outsides(outside, needed, marks[len(marks) // 2 :])
