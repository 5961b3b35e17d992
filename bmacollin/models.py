"""A list of models. Everything that handles models passes them in this one form."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from bmacollin._common import Bools, Floats, Ints
from bmacollin.kernel import membership

WORD = np.dtype("<u8")
BITS_OF_A_BYTE = membership(8).astype(float)


@dataclass(frozen=True, eq=False)
class Models:
    """Subsets of some terms. Model i holds term j if bit j of row i of `words` is set."""

    words: NDArray[np.uint64]  # (models, words)
    terms: int

    @classmethod
    def from_dense(cls, holds: Bools) -> "Models":
        """Pack a (models, terms) array of booleans."""
        count, terms = holds.shape
        octets = np.zeros((count, 8 * _words(terms)), np.uint8)
        octets[:, : (terms + 7) // 8] = np.packbits(holds, axis=1, bitorder="little")
        return cls(octets.view(WORD), terms)

    @classmethod
    def from_numbers(cls, numbers: Ints, terms: int) -> "Models":
        """Pack models of one size, given as a (size, models) array of their terms."""
        words = np.zeros((numbers.shape[1], _words(terms)), WORD)
        starts = np.arange(len(words)) * words.shape[1]
        for term in numbers:
            words.reshape(-1)[starts + (term >> 6)] |= WORD.type(1) << (term & 63).astype(WORD)
        return cls(words, terms)

    @classmethod
    def from_lists(cls, lists: Sequence[Iterable[int]], terms: int) -> "Models":
        """Pack models given as lists of their terms."""
        holds = np.zeros((len(lists), terms), bool)
        for row, held in zip(holds, lists, strict=True):
            row[list(held)] = True
        return cls.from_dense(holds)

    @classmethod
    def join(cls, parts: Sequence["Models"]) -> "Models":
        """Put several lists together."""
        return cls(np.concatenate([part.words for part in parts]), parts[0].terms)

    def __len__(self) -> int:
        return len(self.words)

    def __getitem__(self, rows: Ints | Bools | slice | list[int]) -> "Models":
        return Models(self.words[rows], self.terms)

    @property
    def octets(self) -> NDArray[np.uint8]:
        """The bits, in bytes."""
        return np.ascontiguousarray(self.words).view(np.uint8)

    def dense(self) -> Bools:
        """Return a (models, terms) array of booleans."""
        return np.unpackbits(self.octets, axis=1, count=self.terms, bitorder="little").view(bool)

    @cached_property
    def sparse(self) -> csr_array:
        """The (models, terms) matrix of zeros and ones."""
        octets = self.octets.reshape(-1)
        used = np.flatnonzero(octets != 0)
        bits = np.flatnonzero(np.unpackbits(octets[used], bitorder="little").view(bool))
        first_term = (used % (8 * self.words.shape[1]) * 8).astype(np.int32)
        terms = first_term[bits >> 3] + (bits & 7).astype(np.int32)
        starts = np.concatenate([[0], np.cumsum(self.sizes)]).astype(np.int32)
        return csr_array((np.ones(len(terms)), terms, starts), (len(self), self.terms))

    def lists(self) -> list[list[int]]:
        """Return the numbers of each model's terms."""
        matrix = self.sparse
        return [row.tolist() for row in np.split(matrix.indices, matrix.indptr[1:])[:-1]]

    @cached_property
    def sizes(self) -> Ints:
        """The number of terms in each model."""
        counts = np.bitwise_count(self.words)
        return sum((column for column in counts.T[1:]), counts[:, 0].astype(np.intp))

    def count(self, terms: Iterable[int]) -> Ints:
        """Return how many of these terms each model holds."""
        mask = Models.from_lists([terms], self.terms).words[0]
        total = np.zeros(len(self), np.intp)
        for word in np.flatnonzero(mask):
            total += np.bitwise_count(self.words[:, word] & mask[word])
        return total

    def total(self, values: Floats | Ints) -> Floats:
        """Return, for each model, the sum of its terms' values."""
        if self.terms > 64:
            return self.sparse @ values
        total = np.zeros(len(self))
        for octet, first in enumerate(range(0, self.terms, 8)):
            part = values[first : first + 8]
            if part.any():
                total += (BITS_OF_A_BYTE[:, : len(part)] @ part).take(self.octets[:, octet])
        return total

    def hashes(self, seed: int = 0) -> NDArray[np.uint64]:
        """Return 64 well-mixed bits for each model, by SplitMix64 (Steele, Lea and Flood 2014)."""
        start = np.random.default_rng(seed).integers(2**64, dtype=np.uint64)
        state = np.full(len(self), start)
        for word in self.words.T:
            state ^= word
            for shift, multiplier in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
                state ^= state >> shift
                state *= np.uint64(multiplier)
            state ^= state >> 31
        return state


class Event(NamedTuple):
    """The model holds one of `any_of` (if there are any), all of `all_of` and none of `none_of`."""

    any_of: tuple[int, ...] = ()
    all_of: tuple[int, ...] = ()
    none_of: tuple[int, ...] = ()

    def holds(self, models: Models) -> Bools:
        """Say which models satisfy the event."""
        holds = models.count(self.any_of) > 0 if self.any_of else np.ones(len(models), bool)
        if self.all_of:
            holds &= models.count(self.all_of) == len(set(self.all_of))
        if self.none_of:
            holds &= models.count(self.none_of) == 0
        return holds


def _words(terms: int) -> int:
    return max((terms + 63) // 64, 1)
