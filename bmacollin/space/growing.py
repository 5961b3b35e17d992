"""Sequential Monte Carlo (Del Moral, Doucet and Jasra 2006) that grows models term by term.

At each size, weighted particles stand for all the models of that size. A particle adds a term with
a chance in proportion to the *gain*, the factor by which that term changes its prior weight. The
larger model could have been reached by adding any of its removable terms last, so the gain is
divided by their number. Sums of the weights are then unbiased.
"""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from bmacollin._common import Bools, Floats, Ints
from bmacollin.models import Models
from bmacollin.regressions import cholesky
from bmacollin.space.polynomials import log_sum
from bmacollin.space.space import Space

NEGLIGIBLE = 1e-5  # the share of the weight that larger models may have when growth stops
KEPT = 10_000  # about the most models that a run keeps


class Run(NamedTuple):
    """The estimates from one set of particles. All but the first are shares of the total."""

    log_total: float
    marginals: Floats  # (terms, 2): the models with each term, and those without
    sizes: Floats
    models: Models
    shares: Floats


class Residuals:
    """For each particle, what is left of every term's columns after regression on its own."""

    def __init__(self, space: Space, particles: int) -> None:
        self.space = space
        self.gram = space.gram.astype(float)
        self.starts = space.widths.cumsum() - space.widths
        self.used = np.zeros(particles, int)
        # Rows of each particle's Cholesky factor, extended to all columns.
        self.root = np.zeros((particles, most_columns(space), len(self.gram)))
        # For each width: the terms, their columns, and their residual cross-products.
        self.groups: list[tuple[Ints, Ints, Floats]] = []
        for width in np.unique(space.widths):
            terms = np.flatnonzero(space.widths == width)
            columns = self.starts[terms] + np.arange(width)[:, None]
            cross = self.gram[columns[:, None], columns][:, :, None].repeat(particles, axis=2)
            self.groups.append((terms, columns, cross))

    def gains(self) -> Floats:
        """Return the factor by which each term would change ``det ** power``, or 0 if singular."""
        gains = np.empty((len(self.used), self.space.terms))
        for terms, columns, cross in self.groups:
            pivots = cross[0, 0, :, :, None]
            if (width := len(columns)) > 1:
                root = cholesky(cross.reshape(width, width, -1).copy(), width)
                pivots = np.nan_to_num(np.diagonal(root) ** 2).reshape(-1, len(terms), width)
            regular = self.space.regular(pivots).all(axis=2)
            gains[:, terms] = regular * abs(pivots.prod(axis=2)) ** self.space.model_prior.power
        return gains

    def add(self, terms: Ints, alive: Bools) -> None:
        """Add one term to each particle that is alive."""
        each = np.arange(len(terms))
        widths = self.space.widths[terms] * alive
        for offset in range(widths.max()):
            active = offset < widths
            column = self.starts[terms] + offset * active
            root = self.root[:, : self.used.max()]
            row = self.gram[column] - (root[each, None, :, column] @ root)[:, 0]
            row *= (active / np.sqrt(np.maximum(row[each, column], 1e-16)))[:, None]
            self.root[active, self.used[active]] = row[active]
            self.used += active
            for _, columns, cross in self.groups:
                block = row[:, columns].transpose(1, 0, 2)
                cross -= block[:, None] * block

    def resample(self, chosen: Ints) -> None:
        """Replace the particles by these ones."""
        rows = self.used.max()
        self.root[:, :rows] = self.root[chosen, :rows]
        self.used = self.used[chosen]
        for _, _, cross in self.groups:
            cross[:] = cross[:, :, chosen]


def most_columns(space: Space) -> int:
    """Return a bound on the number of columns in a model."""
    return min(int(np.sort(space.widths)[::-1][: space.largest].sum()), space.max_columns)


def needs_residuals(space: Space) -> bool:
    """Say whether the prior depends on the columns in ways that the rules do not state."""
    return bool(space.model_prior.power or space.dependence.tolerance)


def grow(
    space: Space, particles: int, held: list[int], banned: list[int], rng: np.random.Generator
) -> Run:
    """Estimate the weight of the models that have the terms `held`, and none that is `banned`."""
    held = sorted(space.with_parents(held), key=lambda term: len(space.parents[term]))
    needs = csr_array(  # (terms, their parents)
        (
            np.ones(sum(map(len, space.parents)), np.float32),
            np.array([parent for parents in space.parents for parent in parents], int),
            np.cumsum([0, *map(len, space.parents)]),
        ),
        (space.terms, space.terms),
    )
    rules = space.rules.matrix
    against = {count: (rules == count).T for count in np.unique(rules.data[rules.data > 0])}
    factors = np.exp(space.term_weights)
    factors[banned] = 0
    residuals = Residuals(space, particles) if needs_residuals(space) else None
    holds = np.zeros((particles, space.terms), bool)
    weights = np.full(particles, 1 / particles)
    log_total = 0.0  # of the models of this size, without the weight of the size itself
    tally = _Tally(space)

    for size in range(space.largest + 1):
        gains = np.where(holds | _breaks_rule(space, against, holds), 0.0, factors)
        if residuals:
            gains *= residuals.gains()
        if size < len(held):
            steps = gains * (np.arange(space.terms) == held[size])
        else:
            needed = (holds @ needs > 0) if needs.nnz else np.zeros_like(holds)
            needed[:, held] = True
            tally.add(size, log_total, holds, weights, gains, needed)
            removable = holds & ~needed
            ways_back = removable.sum(axis=1, keepdims=True) + 1
            if needs.nnz:  # a term's parents stop being removable
                ways_back = ways_back - removable @ needs.T
            steps = gains / ways_back
        cumulative = steps.cumsum(axis=1)
        weights = weights * cumulative[:, -1]
        growth = weights.sum()
        if growth == 0 or size == space.largest:
            break
        if size >= len(held) and not needs.nnz and tally.is_complete(size, len(held), growth):
            break
        log_total += np.log(growth)
        weights /= growth
        if weights @ weights > 1.5 / particles:  # too uneven: resample systematically
            points = (np.arange(particles) + rng.random()) / particles
            chosen = np.searchsorted(weights.cumsum(), points * (1 - 1e-12))
            holds = holds[chosen]
            cumulative = cumulative[chosen]
            weights = np.full(particles, 1 / particles)
            if residuals:
                residuals.resample(chosen)
        terms = np.argmax(cumulative > rng.random((particles, 1)) * cumulative[:, -1:], axis=1)
        alive = weights > 0
        holds[alive, terms[alive]] = True
        if residuals:
            residuals.add(terms, alive)
    return tally.result(rng)


def _breaks_rule(space: Space, against: dict[float, csr_array], holds: Bools) -> Bools:
    """Say which terms each particle may not add. `against` marks the rules' entries by value."""
    breaks = np.zeros(holds.shape[::-1], bool)
    if against:
        slack = space.rules.most[:, None] - space.rules.matrix @ np.ascontiguousarray(holds.T)
        for count, entries in against.items():
            breaks |= entries @ (slack < count)
    return breaks.T


class _Tally:
    """What the particles say about the models of each size."""

    def __init__(self, space: Space) -> None:
        self.space = space
        self.log_sizes = np.full(space.terms + 1, -np.inf)
        self.log_marginals = np.full((space.terms, 2), -np.inf)
        self.models = [Models.from_lists([], space.terms)]
        self.log_weights: list[Floats] = [np.zeros(0)]
        self.log_total = 0.0

    def add(
        self,
        size: int,
        log_total: float,
        holds: Bools,
        weights: Floats,
        gains: Floats,
        needed: Bools,
    ) -> None:
        """Record the particles of one size.

        A model from which a term can be removed is a smaller model times a gain. So every particle
        that lacks a term helps to estimate its inclusion, not only the few that go on to add it.
        """
        size_weights = self.space.size_weights
        self.log_total = log_total
        self.log_sizes[size] = here = log_total + size_weights[size]
        above = log_total + size_weights[size + 1] if size < self.space.terms else -np.inf
        with np.errstate(divide="ignore"):
            inside = np.logaddexp(here + np.log(weights @ needed), above + np.log(weights @ gains))
            outside = here + np.log(weights @ ~holds)
            self.log_weights.append(here + np.log(weights))
        self.log_marginals = np.logaddexp(self.log_marginals, np.column_stack([inside, outside]))
        self.models.append(Models.from_dense(holds))

    def is_complete(self, size: int, held: int, growth: float) -> bool:
        """Say whether larger models are negligible. Without heredity, gains only fall."""
        terms = self.space.terms
        sizes = np.arange(size, terms)
        choices = np.log((terms - sizes) / (sizes - held + 1))
        bounds = self.log_total + np.cumsum(np.log(growth) + choices - choices[0])
        rest = log_sum(bounds + self.space.size_weights[size + 1 :])
        return bool(rest < log_sum(self.log_sizes) + np.log(NEGLIGIBLE))

    def result(self, rng: np.random.Generator) -> Run:
        """Return the estimates. Light models are kept by lot, and made heavier to make up."""
        log_total = float(log_sum(self.log_sizes))
        scale = log_total if log_total > -np.inf else 0
        shares = np.exp(np.concatenate(self.log_weights) - scale)
        keep = rng.random(len(shares)) < shares * KEPT
        return Run(
            log_total,
            np.exp(self.log_marginals - scale),
            np.exp(self.log_sizes - scale),
            Models.join(self.models)[keep],
            np.maximum(shares[keep], 1 / KEPT),
        )
