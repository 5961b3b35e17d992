"""The determinants of many models that grow side by side, one term at a time."""

import numpy as np

from bmacollin._common import Bools, Floats, Ints
from bmacollin.regressions import cholesky
from bmacollin.space.space import Space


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


def most_columns(space: Space) -> int:
    """Return a bound on the number of columns in a model."""
    return min(int(np.sort(space.widths)[::-1][: space.largest].sum()), space.max_columns)


def needs_residuals(space: Space) -> bool:
    """Say whether the prior depends on the columns in ways that the rules do not state."""
    return bool(space.model_prior.power or space.dependence.tolerance)
