"""Pool the parts of a run so that much of their noise cancels, by control variates.

Call one round of one chain a part, and call a term's probability given the others, less its
indicator, its surplus. A surplus has mean zero under the posterior, so a part with a surplus of
some term has had too little of that term, and of all that goes with it. Regressing any estimate on
the surpluses takes that luck out (Dellaportas and Kontoyiannis 2012). The regression comes down to
one new weight for each part, which then serves every estimate (Deville and Särndal 1992).
"""

import numpy as np

from bmacollin._common import Floats

PARTS_EACH = 12  # parts for each control, so that the regression costs little
RIDGE = 30  # about so many flips' worth, so that a term which has seldom flipped has no say
MOST_CONTROLS = 100
MOST_GROUPS = 128
LEAST_WEIGHT = 0.1


def grouping(count: int, most: int) -> Floats:
    """Return the (count, groups) matrix that deals items in turn into at most so many groups."""
    groups = min(count, most)
    return np.eye(groups)[np.arange(count) % groups]


def pooling_weights(surplus: Floats, noise: Floats) -> Floats:
    """Return (parts, groups) weights that turn the parts' sums into those of groups of chains.

    `surplus` is shaped (rounds, chains, terms). The terms with most `noise` are the controls.
    """
    rounds, chains, terms = surplus.shape
    surplus = surplus.reshape(-1, terms)
    noisiest = np.argsort(-noise, kind="stable")[: min(len(surplus) // PARTS_EACH, MOST_CONTROLS)]
    # The total stands for the model's size, which is often what changes most slowly.
    controls = np.column_stack([surplus[:, noisiest], surplus.sum(axis=1)])
    scatter = controls.T @ controls + RIDGE * np.eye(controls.shape[1])
    slopes = np.linalg.solve(scatter, controls.T)
    own = np.tile(grouping(chains, MOST_GROUPS), (rounds, 1))
    correction = controls @ (slopes @ own)
    # No part's weight may fall to zero, or below.
    correction /= np.maximum(correction.sum(axis=1, keepdims=True) / (1 - LEAST_WEIGHT), 1)
    weights = own - correction
    # Residuals are smaller than errors, by the share of the parts that the regression uses up.
    used = np.sum(slopes.T * controls) / len(controls)
    average = weights.mean(axis=1, keepdims=True)
    return average + (weights - average) / (1 - used)
