"""Binary and count responses."""

from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from scipy.special import expit

import bmacollin as bc
from benchmarks.designs import SEED, problem
from benchmarks.timing import in_fresh_process, r, seconds, show, show_ratio, show_time


def binary(family, n, p, effects=4):
    data = problem(family, n, p, SEED, effects=0)
    rng = np.random.default_rng(SEED)
    eta = data.iloc[:, rng.choice(p, effects, replace=False)] @ rng.normal(0, 0.6, effects)
    return data.assign(y=rng.binomial(1, expit(eta)))


def run():
    for family, effects in [("autoregressive", 4), ("independent", 12), ("blocks", 0)]:
        data = binary(family, 500, 15, effects)
        ours = seconds(lambda d=data: bc.fit("y ~ .", d, bc.BIC(), bc.Uniform()).coef(level=None))
        show_time(f"logistic, 500 x 15, {family}, {effects} effects", ours)
        with TemporaryDirectory() as folder:
            data.to_csv(Path(folder, "data.csv"), index=False)
            show_ratio(
                "  against bas.glm", ours, r("BAS", "logistic", Path(folder, "data.csv")), 15
            )
    for n, p in [(2000, 30), (200, 100)]:
        data = binary("autoregressive", n, p)
        spent = seconds(lambda data=data: bc.fit("y ~ .", data).summary(), 1)
        show_time(f"default fit and summary, {n:,} x {p}", spent)
    spent, peak = in_fresh_process(
        "from benchmarks.families import binary\n"
        "bc.fit('y ~ .', binary('autoregressive', 100_000, 15)).summary()"
    )
    show_time("the same, 100,000 x 15", spent)
    show("  peak memory", f"{peak:.0f} MiB", "under 1024")
