"""Batches of scored models, and running sums over them."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from bmacollin._common import Array
from bmacollin.kernel import Step, membership, substitute
from bmacollin.priors.coefficients import Evidence
from bmacollin.search.space import Space


@dataclass
class Bits:
    """A (models, terms) matrix of zeros and ones, each row packed into an integer.

    It has the few operations that we use of `scipy.sparse.csr_array`, and can stand in for one.
    """

    codes: Array
    terms: int

    def __getitem__(self, rows: Array) -> "Bits":
        return Bits(self.codes[rows], self.terms)

    def __matmul__(self, values: Array) -> Array:
        total = np.zeros(len(self.codes))
        for first in range(0, self.terms, 8):
            if (part := values[first : first + 8]).any():
                total += (membership(len(part)) @ part).take(self.codes >> first & 255)
        return total

    def toarray(self) -> Array:
        """Unpack the rows."""
        octets = self.codes.astype("<i8").view(np.uint8).reshape(-1, 8)
        return np.unpackbits(octets, axis=1, count=self.terms, bitorder="little")


class Batch(NamedTuple):
    """Some models. Each field has one entry per model."""

    members: Any  # (models, terms): Bits or csr_array
    rss: Array
    overlap: Array  # residual cross-product of y with the column before it (see Posterior.closest)
    k: Array
    log_bayes_factor: Array
    log_posterior: Array  # up to a constant
    log_weight: Array  # in an average: the log posterior, unless the models are a sample

    def take(self, rows: Array) -> "Batch":
        """Return some of the models."""
        return Batch(*(field[rows] for field in self))


def stack(batches: list[Batch]) -> Batch:
    """Join batches into one."""
    members, *fields = zip(*batches, strict=True)
    if isinstance(members[0], Bits):
        joined = Bits(np.concatenate([m.codes for m in members]), members[0].terms)
    else:
        joined = sparse.vstack(members, format="csr")
    return Batch(joined, *map(np.concatenate, fields))


class Best:
    """Keeps the `count` models with the highest key."""

    def __init__(self, key: Callable[[Batch], Array], count: int) -> None:
        self.key, self.count, self.floor = key, count, -np.inf
        self.parts: list[tuple[Batch, Array]] = []

    def add(self, batch: Batch) -> None:
        """Consider some more models."""
        self._keep(batch, self.key(batch))

    def merge(self, other: "Best") -> None:
        """Consider the models that another has kept."""
        for part in other.parts:
            self._keep(*part)

    def _keep(self, batch: Batch, keys: Array) -> None:
        rows = np.flatnonzero(keys > self.floor)
        if len(rows) > self.count:
            rows = rows[np.argpartition(-keys[rows], self.count - 1)[: self.count]]
            self.floor = keys[rows[-1]]
        if len(rows):
            self.parts.append((batch.take(rows), keys[rows]))
        if sum(len(keys) for _, keys in self.parts) > 2 * self.count:
            joined, self.parts, self.floor = self._joined(), [], -np.inf
            self._keep(*joined)

    def _joined(self) -> tuple[Batch, Array]:
        batches, keys = zip(*self.parts, strict=True)
        return stack(list(batches)), np.concatenate(keys)

    def result(self) -> tuple[Batch, Array]:
        """Return the models, best first and with sparse members, and their keys."""
        batch, keys = self._joined()
        rows = np.argsort(-keys, kind="stable")[: self.count]
        batch = batch.take(rows)
        if isinstance(batch.members, Bits):
            batch = batch._replace(members=sparse.csr_array(batch.members.toarray(), dtype=float))
        return batch, keys[rows]


class Total:
    """Adds up a function of each batch."""

    def __init__(self, function: Callable[[Batch], Any]) -> None:
        self.function = function
        self.total: Any = 0

    def add(self, batch: Batch) -> None:
        """Count some more models."""
        self.total = self.total + self.function(batch)

    def merge(self, other: "Total") -> None:
        """Count the models that another has counted."""
        self.total = self.total + other.total


@dataclass
class Sums:
    """Weighted sums over models, for a batch of branches of the search.

    Let v be the coefficients of the columns dealt with so far, followed by ``t - 1`` in the place
    of the response. The sums are in units of ``exp(shift)``.
    """

    shift: float
    first: Array  # (m + 2, batch): E(v), then E((1 - t) sigma²), then the weight itself
    second: Array  # (m, m, batch): E(v v')
    totals: Array  # (terms + 2,), over all branches: inclusion, E(sigma²), number of models

    @classmethod
    def of(cls, space: Space, batch: Batch, evidence: Evidence) -> "Sums":
        """Start the sums, with one branch per model and no columns yet."""
        # A coarse shift is usually the same for two batches, which then need no rescaling.
        shift = 128 * np.ceil(max(batch.log_weight.max(), -1e300) / 128)
        weight = np.exp(batch.log_weight - shift)
        _, t, t2 = evidence
        variance, shrunk = space.noise(batch.rss, batch.k, t, t2)
        first = np.empty((3, len(weight)))
        for row, value in zip(first, (t - 1, shrunk, 1), strict=True):
            np.multiply(weight, value, out=row)
        totals = np.zeros(len(space.widths) + 2)
        totals[-2:] = np.einsum("b,b", weight, variance), len(weight)
        return cls(shift, first, (weight * (1 - 2 * t + t2))[None, None], totals)

    def with_column(self, step: Step) -> "Sums":
        """Put back a column that was regressed out.

        Given v, its coefficient has mean ``-slope . v`` and variance ``(1 - t) sigma² / pivot``.
        """
        m = len(self.second)
        first = np.empty((m + 3, len(step.pivot)))
        first[0], first[1:] = substitute(self.first[:m], step), self.first
        second = np.empty((m + 1, m + 1, len(step.pivot)))
        second[1:, 1:] = self.second
        second[0, 1:] = second[1:, 0] = substitute(self.second, step)
        second[0, 0] = substitute(second[0, 1:], step) + first[-2] / step.pivot
        return Sums(self.shift, first, second, self.totals)

    def align(self, other: "Sums") -> None:
        """Bring both to the same units."""
        low, high = sorted((self, other), key=lambda sums: sums.shift)
        if low.shift < high.shift:
            for part in (low.first, low.second, low.totals[:-1]):
                part *= np.exp(low.shift - high.shift)
            low.shift = high.shift

    def absorb(self, other: "Sums") -> None:
        """Add sums for the same branches. Theirs may lack our first few columns."""
        self.align(other)
        skip = len(self.second) - len(other.second)
        self.first[skip:] += other.first
        self.second[skip:, skip:] += other.second
        self.totals = self.totals + other.totals

    def branches(self, which: slice, totals: Array) -> "Sums":
        """Return some of the branches, with the given totals."""
        return Sums(self.shift, self.first[:, which], self.second[..., which], totals)

    def spread(self, keep: Array) -> "Sums":
        """Return these branches where `keep` is true, with empty ones between them."""
        if keep.all():
            return self
        wide = Sums.zeros(len(self.second), len(keep), 0, self.shift)
        at = np.flatnonzero(keep)
        wide.first[:, at], wide.second[..., at], wide.totals = self.first, self.second, self.totals
        return wide

    @classmethod
    def zeros(cls, m: int, batch: int, terms: int, shift: float = -np.inf) -> "Sums":
        """Return sums over no models."""
        return cls(shift, np.zeros((m + 2, batch)), np.zeros((m, m, batch)), np.zeros(terms + 2))
