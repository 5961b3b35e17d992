"""Rank the columns by how much they matter when all are fitted together.

Such a fit holds every team, and every part of a truth with many terms, so it sees what a search
that adds one term at a time cannot.
"""

import numpy as np
from scipy.linalg import lapack
from scipy.special import expit, logit

from bmacollin._common import Floats

RIDGE = 1e-10
REAL = 0.2  # the number of real columns that a wide fit expects, as a share of the rows
NOISE = 0.005  # and the share of the response that it expects to leave unexplained
DAMPING = 0.3


def strengths(cross: Floats, wide: bool) -> Floats:
    """Return a score for each column of ``[X y]'[X y]``. If `wide`, they outnumber the rows."""
    cross = cross.astype(float)
    if wide:
        root, order, rank, _ = lapack.dpstrf(cross)
        rows = np.triu(root[:rank])[:, np.argsort(order)]
        return _propagate(rows[:, :-1], rows[:, -1] / np.sqrt(cross[-1, -1]))
    inverse = np.linalg.inv(cross[:-1, :-1] + RIDGE * np.eye(len(cross) - 1))
    return abs(inverse @ cross[-1, :-1]) / np.sqrt(abs(np.diagonal(inverse)))  # t, up to a factor


def _propagate(x: Floats, y: Floats) -> Floats:
    """Return log odds of inclusion under a spike and slab, by expectation propagation (Minka 2001).

    Each coefficient's prior is replaced by a normal one. In turn, each is set so that the
    coefficient has the mean and variance that its true prior would give, beside the others.
    """
    n, p = x.shape
    slab = 1 / (REAL * n)
    centre = np.zeros(p)
    spread = np.full(p, 1 / p)
    for _ in range(int(np.clip(1.5e10 / (n * n * p), 10, 60))):
        weighted = np.linalg.inv((x * spread) @ x.T + NOISE / n * np.eye(n)) @ x
        precision = np.maximum(np.einsum("np,np->p", x, weighted), 1e-100)
        # What the data and the other columns say of each coefficient:
        estimate = centre + (y - x @ centre) @ weighted / precision
        variance = np.maximum(1 / precision - spread, 1e-12)
        shrink = slab / (slab + variance)
        log_odds = logit(min(REAL * n / p, 0.5)) - np.log1p(slab / variance) / 2
        log_odds += estimate**2 * shrink / variance / 2
        inside = expit(log_odds)
        mean = inside * shrink * estimate
        own_variance = (
            inside * (shrink * variance + (1 - inside) * (shrink * estimate) ** 2) + 1e-15
        )
        new_spread = 1 / np.clip(1 / own_variance - 1 / variance, 0.1 / slab, 1e12)
        centre += DAMPING * (mean + new_spread * (mean - estimate) / variance - centre)
        spread += DAMPING * (new_spread - spread)
    return log_odds
