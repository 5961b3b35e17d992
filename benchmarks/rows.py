"""How often a gross error is named, and how often clean data draws a note."""

import numpy as np

import bmacollin as bc
from benchmarks.designs import FAMILIES, SEED, predictors
from benchmarks.timing import show

SLIPS = {
    "y, 8 residual sds out": lambda data, row, rng: ("y", data.y[row] + 8 * rng.choice([-1, 1])),
    "y, times 10": lambda data, row, rng: ("y", 10 * data.y[row]),
    "a real x, 10 sds out": lambda data, row, rng: (
        "x0",
        data.x0.mean() + 10 * rng.choice([-1, 1]),
    ),
    "any x, times 10": lambda data, row, rng: (
        x := rng.choice(data.columns[:-1]),
        10 * data[x][row],
    ),
}


def clean(rng, skewed=False):
    n = int(rng.choice([30, 60, 150, 600]))
    x = predictors(rng.choice(FAMILIES[:5]), n, int(rng.integers(2, 10)), rng)
    x = np.exp(0.7 * x) if skewed else x + 5
    return x.assign(y=10 + 0.8 * x.x0 + rng.normal(0, 0.3) * x.x1 + rng.standard_normal(n))


def share_named(slip, count, rng):
    named = 0
    for _ in range(count):
        data = clean(rng)
        row = int(rng.integers(len(data)))
        column, value = slip(data, row, rng)
        data.loc[row, column] = value
        check = bc.fit("y ~ .", data).check_rows()
        named += check is not None and row in check.rows
    return named / count


def share_alarmed(skewed, count, rng):
    return np.mean(
        [bc.fit("y ~ .", clean(rng, skewed)).check_rows() is not None for _ in range(count)]
    )


def run(count=400):
    rng = np.random.default_rng(SEED)
    for name, slip in SLIPS.items():
        show(f"named: {name}", f"{share_named(slip, count, rng):.1%}", "at least 95%")
    for name, skewed in [("normal", False), ("skewed", True)]:
        show(
            f"clean, {name} predictors: any note",
            f"{share_alarmed(skewed, count, rng):.1%}",
            "at most 5%",
        )
