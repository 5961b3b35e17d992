"""The standardised cross-products that the search needs."""

from functools import cached_property
from typing import Any

import numpy as np
from scipy.linalg import lapack, solve_triangular

from bmacollin._common import Array
from bmacollin.design import design
from bmacollin.search.space import SINGULAR


class Design(design.Design):
    """A design with its cross-products. The response has length 1."""

    def __init__(self, formula: str, data: Any, weights: Any, missing: str) -> None:
        super().__init__(formula, data, (), weights, missing)
        self.index, self.find = self.data.index, self.formula.find
        self.y_centre = self.weight @ (self.y - self.offset) / self.n
        self.y_scale = np.linalg.norm(self.basis.response)
        root = np.column_stack([self.basis.coordinates, self.basis.response / self.y_scale])
        self.cross = root.T @ root

    @cached_property
    def _pivoted(self) -> tuple[Array, Array, int]:
        """A Cholesky factor of a largest independent set of columns, their order, and its size."""
        root, order, rank, _ = lapack.dpstrf(self.cross[:-1, :-1], tol=SINGULAR)
        return root, order - 1, rank

    @cached_property
    def coordinates(self) -> Array:
        """The standardised columns in an orthonormal basis of their span: (rank, columns)."""
        root, order, rank = self._pivoted
        return np.triu(root[:rank])[:, np.argsort(order)]

    @cached_property
    def full_fit(self) -> tuple[float, int]:
        """The RSS of the model with every column, in the units of `cross`, and its rank."""
        root, order, rank = self._pivoted
        explained = solve_triangular(root[:rank, :rank], self.cross[order[:rank], -1], trans="T")
        return 1 - explained @ explained, rank

    def dependent_sets(self) -> list[tuple[str, ...]]:
        """Return sets of terms that are exactly collinear, leaving out what p > n forces."""
        r, owner = self.cross[:-1, :-1], np.repeat(self.terms, self.widths)
        sets = [list(pair) for pair in np.argwhere(np.triu(1 - r**2 < SINGULAR, 1))]
        root, order, rank = self._pivoted
        slopes = solve_triangular(root[:rank, :rank], root[:rank, rank:])
        for column, slope in zip(order[rank:], slopes.T, strict=True):
            if len(used := order[:rank][abs(slope) > 1e-5]) < self.n - 2:
                sets.append(sorted([column, *used]))
        return list(
            dict.fromkeys(tuple(dict.fromkeys(owner[columns].tolist())) for columns in sets)
        )
