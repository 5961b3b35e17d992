"""Which new rows lie far outside the fitted data?"""

import numpy as np

from bmacollin._common import Bools, Floats, Ints
from bmacollin.design.design import Design, NewRows
from bmacollin.regression.influence import independent

BEYOND = 0.5  # of a column's range
LEVERAGE = 4  # times the largest in the fitted data


class ExtrapolationWarning(Warning):
    """Some rows to predict lie far outside the fitted data."""


class Extent:
    """The range of each fitted column and, if there are rows enough, of their combinations."""

    def __init__(self, design: Design) -> None:
        margin = BEYOND * np.ptp(design.x, axis=0)
        self.low = design.x.min(axis=0) - margin
        self.high = design.x.max(axis=0) + margin
        self.columns: Ints = np.zeros(0, int)
        self.inverse_root: Floats = np.zeros((0, 0))
        self.most = np.inf
        if 2 * len(design.columns) < design.n:
            z = design.standardise(design.x)
            self.columns, self.inverse_root = independent(z)
            self.most = LEVERAGE * self._leverage(z).max()

    def _leverage(self, z: Floats) -> Floats:
        return np.sum((z[:, self.columns] @ self.inverse_root) ** 2, axis=1)

    def excludes(self, rows: NewRows) -> Bools:
        """Mark the rows beyond a column's range, or that defy the fitted correlations."""
        beyond = ((rows.x < self.low) | (rows.x > self.high)).any(axis=1)
        return beyond | (self._leverage(rows.z) > self.most)
