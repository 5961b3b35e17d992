"""Random regression problems."""

import os

import numpy as np
import pandas as pd

SEED = int(os.environ.get("SEED", "2027"))
FAMILIES = ["independent", "equicorrelated", "autoregressive", "blocks", "latent", "twins", "sum"]


def predictors(family, n, p, rng):
    """Return standardised predictors. The strength of the dependence is random too."""
    x, rho = rng.standard_normal((n, p)), rng.uniform(0.6, 0.95)
    if family in ("equicorrelated", "blocks"):
        block = np.arange(p) // (3 if family == "blocks" else p)
        x = np.sqrt(1 - rho) * x + np.sqrt(rho) * rng.standard_normal((n, p))[:, block]
    elif family == "autoregressive":
        x = x @ np.linalg.cholesky(rho ** abs(np.subtract.outer(range(p), range(p)))).T
    elif family == "latent":
        x = 0.5 * x + rng.standard_normal((n, 3)) @ rng.standard_normal((3, p))
    elif family == "twins":
        x[:, :3] = 0.1 * x[:, :3] + np.sqrt(0.99) * rng.standard_normal((n, 1))
    elif family == "sum":
        x[:, 0] = 0.2 * x[:, 0] + x[:, 1:5].sum(axis=1)
    return pd.DataFrame((x - x.mean(axis=0)) / x.std(axis=0, ddof=1)).add_prefix("x")


def problem(family, n, p, seed, effects=4):
    """Return predictors with a response y that depends on a few of them."""
    rng = np.random.default_rng(seed)
    x, beta = predictors(family, n, p, rng), np.zeros(p)
    beta[rng.choice(p, effects, replace=False)] = rng.normal(0, 5 / np.sqrt(n), effects)
    return x.assign(y=x @ beta + rng.standard_normal(n))
