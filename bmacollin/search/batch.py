"""Batches of scored models, and the things that can be collected from a stream of them."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields
from typing import Protocol, Self

import numpy as np

from bmacollin._common import Bools, Floats, Ints
from bmacollin.likelihoods.base import Likelihood, Scores, Sums
from bmacollin.models import Models


@dataclass
class Batch:
    """Some models. Each field has one entry for each."""

    models: Models
    columns: Ints
    misfit: Floats
    log_bayes_factor: Floats
    log_posterior: Floats  # up to a constant
    log_weight: Floats  # in an average: the log posterior, unless the models are a sample

    @classmethod
    def scored(cls, models: Models, scores: Scores, log_prior: Floats) -> "Batch":
        """Return models that are weighted by their posterior."""
        log_bayes_factor = scores.evidence.log_bayes_factor
        log_posterior = log_bayes_factor + log_prior
        return cls(
            models, scores.columns, scores.misfit, log_bayes_factor, log_posterior, log_posterior
        )

    @classmethod
    def join(cls, batches: Sequence["Batch"]) -> "Batch":
        """Put batches together."""
        names = [field.name for field in fields(cls)[1:]]
        arrays = (np.concatenate([getattr(batch, name) for batch in batches]) for name in names)
        return cls(Models.join([batch.models for batch in batches]), *arrays)

    def __len__(self) -> int:
        return len(self.models)

    def __getitem__(self, rows: Ints | Bools | slice | list[int]) -> "Batch":
        return Batch(*(getattr(self, field.name)[rows] for field in fields(self)))


Visitor = Callable[[Batch], None]


class Source(Protocol):
    """A way to visit the same models again and again, in blocks that workers can share out."""

    def blocks(self) -> int:
        """Return the number of blocks."""

    def walk(self, block: int, likelihood: Likelihood, visit: Visitor, sums: bool) -> Sums | None:
        """Show each model of a block to `visit`. Return their sums, if asked and there are any."""


class Collector(ABC):
    """Something that is gathered from the models. Each block has its own, merged afterwards."""

    @abstractmethod
    def add(self, batch: Batch) -> None:
        """Take in some more models."""

    @abstractmethod
    def merge(self, other: Self) -> None:
        """Take in what another has gathered."""


class Best(Collector):
    """Counts the models, and keeps the `most` that have the highest key."""

    def __init__(self, key: Callable[[Batch], Floats], most: int) -> None:
        self.key = key
        self.most = most
        self.seen = 0
        self.floor = -np.inf  # no model below it can be among the best
        self.batches: list[Batch] = []
        self.keys: list[Floats] = []

    def add(self, batch: Batch) -> None:
        self.seen += len(batch)
        self._keep(batch, self.key(batch))

    def merge(self, other: Self) -> None:
        self.seen += other.seen
        for batch, keys in zip(other.batches, other.keys, strict=True):
            self._keep(batch, keys)

    def _keep(self, batch: Batch, keys: Floats) -> None:
        rows = np.flatnonzero(keys > self.floor)
        if len(rows) > self.most:
            rows = rows[np.argpartition(-keys[rows], self.most - 1)[: self.most]]
            self.floor = keys[rows[-1]]
        if len(rows):
            self.batches.append(batch if len(rows) == len(batch) else batch[rows])
            self.keys.append(keys if len(rows) == len(batch) else keys[rows])
        if sum(map(len, self.keys)) > 2 * self.most:
            batch = Batch.join(self.batches)
            keys = np.concatenate(self.keys)
            self.batches = []
            self.keys = []
            self.floor = -np.inf
            self._keep(batch, keys)

    def result(self) -> tuple[Batch, Floats]:
        """Return the models, best first, and their keys."""
        keys = np.concatenate(self.keys)
        rows = np.argsort(-keys, kind="stable")[: self.most]
        return Batch.join(self.batches)[rows], keys[rows]


class Total(Collector):
    """Combines a function of each batch: by adding, unless another operation is given."""

    def __init__(self, function: Callable[[Batch], Floats], combine: np.ufunc = np.add) -> None:
        self.function = function
        self.combine = combine
        self.value = np.array(combine.identity, float)

    def add(self, batch: Batch) -> None:
        self.value = self.combine(self.value, self.function(batch))

    def merge(self, other: Self) -> None:
        self.value = self.combine(self.value, other.value)
