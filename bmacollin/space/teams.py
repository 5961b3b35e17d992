"""Small sets of columns that are nearly dependent, found by forward selection."""

from typing import NamedTuple

import numpy as np

from bmacollin._common import Floats, Ints

BLOCK = 2**17  # targets times columns in hand at once


class Paths(NamedTuple):
    """For each column, the others that forward selection picks to predict it."""

    picked: Ints  # (columns, steps)
    unexplained: Floats  # (columns, steps): its 1 - R² after each step


def forward_paths(gram: Floats, steps: int) -> Paths:
    """Regress every column on the others, one at a time. `gram` has ones on its diagonal."""
    count = len(gram)
    paths = Paths(np.zeros((count, steps), int), np.ones((count, steps)))
    for targets in np.array_split(np.arange(count), min(count, 1 + count**2 // BLOCK)):
        each = np.arange(len(targets))
        covariance = gram[targets].astype(float)  # of the residuals with the target's
        variance = np.ones(covariance.shape)
        variance[each, targets] = 0  # no column predicts itself
        units = np.empty((len(targets), steps, count))
        for step in range(steps):
            gain = covariance**2 * (variance > 1e-9) / np.maximum(variance, 1e-9)
            pick = gain.argmax(axis=1)
            unit = gram[pick] - (units[each, None, :step, pick] @ units[:, :step])[:, 0]
            useful = gain[each, pick] > 0
            unit *= (useful / np.sqrt(np.maximum(variance[each, pick], 1e-9)))[:, None]
            units[:, step] = unit
            covariance -= unit * unit[each, targets, None]
            variance -= unit**2
            paths.picked[targets, step] = np.where(useful, pick, targets)
            paths.unexplained[targets, step] = covariance[each, targets]
    return paths
