"""The one statement of which models are admissible, and of their prior weights."""

from dataclasses import dataclass
from functools import cached_property
from math import comb
from typing import NamedTuple

import numpy as np
from scipy.sparse import coo_array, csr_array

from bmacollin._common import Bools, Floats, Ints
from bmacollin.models import Models
from bmacollin.priors.models import ModelPrior
from bmacollin.regressions import solve
from bmacollin.space.dependence import Dependence, Limit


class Rules(NamedTuple):
    """A model, as a vector of zeros and ones, must satisfy ``matrix @ model <= most``."""

    matrix: csr_array  # (rules, terms)
    most: Floats


@dataclass(frozen=True, eq=False)
class Space:
    """The models that can be made from some free terms. Forced terms are no concern of it.

    A model's log prior weight is, up to a constant,
    ``size_weights[its size] + sum(term_weights of its terms) + model_prior.power * log det(gram)``.
    It is minus infinity if the model breaks one of the `rules`, or is singular.

    Attributes
    ----------
    gram : array
        The correlations of the columns.
    widths : array
        The number of columns in each term.
    parents : list of lists
        For each term, all those that it needs.
    max_size, max_columns : int
        The most terms, and columns, in a model.
    term_weights : array
        What each term adds to the log weight, apart from making the model larger.
    """

    gram: Floats
    widths: Ints
    parents: list[list[int]]
    dependence: Dependence
    max_size: int
    max_columns: int
    model_prior: ModelPrior
    term_weights: Floats

    @property
    def terms(self) -> int:
        """The number of terms."""
        return len(self.widths)

    @cached_property
    def owner(self) -> Ints:
        """The term that each column belongs to."""
        return np.repeat(np.arange(self.terms), self.widths)

    @cached_property
    def spans(self) -> list[Ints]:
        """The columns of each term."""
        return np.split(np.arange(len(self.owner)), np.cumsum(self.widths))[:-1]

    @cached_property
    def size_weights(self) -> Floats:
        """The log weight of one model of each size, from 0 to all the terms."""
        sizes = np.arange(self.terms + 1)
        weights = np.array(self.model_prior.log_weight(sizes, self.terms), float)
        if weights.shape != sizes.shape or not np.all(weights < np.inf):
            raise ValueError(f"{self.model_prior} must give each size a number, or -inf")
        fewest_columns = np.append(0, np.sort(self.widths).cumsum())
        weights[(sizes > self.max_size) | (fewest_columns > self.max_columns)] = -np.inf
        if np.all(weights == -np.inf):
            raise ValueError("no model is admissible: the priors give every one zero weight")
        return weights

    @cached_property
    def largest(self) -> int:
        """The most terms that a model with any weight can have."""
        return int(np.flatnonzero(self.size_weights > -np.inf)[-1])

    @cached_property
    def has_gaps(self) -> bool:
        """Whether some size below the largest has no weight."""
        return bool(np.any(self.size_weights[: self.largest] == -np.inf))

    @cached_property
    def limits(self) -> list[Limit]:
        """Every rule but the limit on size: heredity, collinearity, and the number of columns."""
        limits = [
            Limit((term, parent), (1, -1), 0)
            for term, parents in enumerate(self.parents)
            for parent in parents
        ]
        limits += self.dependence.limits
        if np.sort(self.widths)[::-1][: self.largest].sum() > self.max_columns:
            limits.append(Limit(tuple(range(self.terms)), tuple(self.widths), self.max_columns))
        return limits

    @cached_property
    def rules(self) -> Rules:
        """The `limits` as a matrix."""
        counts = np.array([count for limit in self.limits for count in limit.counts], float)
        terms = np.array([term for limit in self.limits for term in limit.terms], int)
        starts = np.cumsum([0, *(len(limit.terms) for limit in self.limits)])
        matrix = csr_array((counts, terms, starts), (len(self.limits), self.terms))
        return Rules(matrix, np.array([limit.most for limit in self.limits], float))

    def regular(self, pivot: Floats) -> Bools:
        """Say whether a column with this residual sum of squares keeps a model non-singular."""
        return pivot > self.dependence.tolerance

    def weigh(self, models: Models, log_det: Floats | None = None) -> Floats:
        """Return each model's log prior weight.

        A search that has kept to the rules, and has the log determinants to hand, passes them.
        """
        weights = self.size_weights.take(models.sizes)
        if self.term_weights.any():
            weights += models.total(self.term_weights)
        if log_det is None:
            if self.limits:
                used = coo_array(models.sparse @ self.rules.matrix.T)
                weights[used.row[used.data > self.rules.most[used.col]]] = -np.inf
            if not (self.model_prior.power or self.dependence.tolerance):
                return weights
            log_det = np.zeros(len(models))
            rows = np.flatnonzero(weights > -np.inf)
            for group in solve(self.gram, self.widths, models[rows]):
                least, found = group.pivots()
                log_det[rows[group.rows]] = np.where(self.regular(least), found, 0)
                weights[rows[group.rows[~self.regular(least)]]] = -np.inf
        return weights + self.model_prior.power * log_det if self.model_prior.power else weights

    def may_add(self, models: Models, term: int) -> Bools:
        """Say which of these models keep to the rules with one more term."""
        allowed = np.ones(len(models), bool)
        if self.largest < self.terms:
            allowed = models.sizes < self.largest
        for counts, most in self._rules_against[term]:
            allowed &= models.total(counts) + counts[term] <= most
        return allowed

    @cached_property
    def _rules_against(self) -> list[list[tuple[Floats, float]]]:
        """For each term, the rules that adding it could break."""
        rules = list(zip(self.rules.matrix.toarray(), self.rules.most, strict=True))
        return [[rule for rule in rules if rule[0][term] > 0] for term in range(self.terms)]

    def may_flip(self, holds: Bools) -> Bools:
        """Say which terms each model, a row of `holds`, may add or drop within the rules."""
        allowed = holds | (holds.sum(axis=1, keepdims=True) < self.largest)
        if self.limits:
            entries = self._entries
            slack = self.rules.most[:, None] - self.rules.matrix @ holds.T
            change = entries.data[:, None] * (1 - 2 * holds.T[entries.col].view(np.int8))
            entry, model = np.nonzero(change > slack[entries.row])
            allowed[model, entries.col[entry]] = False
        return allowed

    @cached_property
    def _entries(self) -> coo_array:
        return self.rules.matrix.tocoo()

    def with_parents(self, terms: Ints | list[int]) -> list[int]:
        """Return these terms and those that they need."""
        return sorted({int(each) for term in terms for each in (term, *self.parents[term])})

    @cached_property
    def count(self) -> int:
        """A bound on the number of models. It allows for size, and for a few main effects."""
        needed = sorted({parent for parents in self.parents for parent in parents})
        bit = {term: 1 << i for i, term in enumerate(needed if len(needed) <= 16 else [])}
        # Each choice of the terms that others need leaves some number of further terms available.
        chosen = np.arange(2 ** len(bit))
        valid = np.ones(len(chosen), bool)
        available = np.zeros(len(chosen), int)
        masks = [sum(bit.get(parent, 0) for parent in parents) for parents in self.parents]
        for term, mask in enumerate(masks):
            if term in bit:
                valid &= (chosen & mask == mask) | (chosen & bit[term] == 0)
            else:
                available += chosen & mask == mask if mask else 1
        kinds = np.column_stack([available, self.largest - np.bitwise_count(chosen).astype(int)])
        kinds, repeats = np.unique(kinds[valid], axis=0, return_counts=True)
        return sum(int(r) * subsets(*kind) for kind, r in zip(kinds, repeats, strict=True))


def subsets(items: int, most: int) -> int:
    """Return the number of ways to choose at most `most` of `items` things."""
    if most >= items:
        return 2 ** int(items)
    return sum(comb(items, size) for size in range(most + 1))
