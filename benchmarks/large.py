"""Large model spaces."""

import time

import numpy as np

import bmacollin as bc
from benchmarks.designs import problem
from benchmarks.fit import fit_and_coef, growth
from benchmarks.timing import in_fresh_process, r, seconds, show, show_ratio, show_time


def enumeration():
    data = growth(20)
    ours = seconds(lambda: fit_and_coef(data, bc.GPrior()), 15)
    show_time("fit and coef, 20 predictors, g-prior", ours)
    show_ratio("  against BAS", ours, r("BAS", "bas", 20, "g-prior"), 100)
    show_ratio("  against BMS", ours, r("BMS", "bms", 20), 400)
    mixture = seconds(lambda: fit_and_coef(data, bc.ZellnerSiow()), 15)
    show("  Zellner-Siow against fixed g", f"{mixture / ours:.2f}", "at most 2")
    spent, peak = in_fresh_process(
        "data = bc.datasets.load('growth').iloc[:, :31]\n"
        "bc.fit('y ~ .', data, bc.GPrior(), bc.Uniform(), search='enumerate').coef(level=None)"
    )
    show_time("the same, 30 predictors", spent)
    show("  time per model against 20 predictors", f"{spent / 2**10 / ours:.2f}", "at most 1")
    show("  peak memory", f"{peak:.0f} MiB", "under 1024")
    wide = problem("blocks", 300, 200, 0)
    show_time("200 predictors, max_size=3", seconds(lambda: bc.fit("y ~ .", wide, max_size=3), 3))


def sampling(runs=24):
    data, start = growth(41), time.perf_counter()
    fits = (bc.fit("y ~ .", data, bc.GPrior(1681), bc.Uniform(), seed=i) for i in range(runs))
    inclusion = [fit.inclusion for fit in fits]
    spent = (time.perf_counter() - start) / runs
    cost = spent * np.var(inclusion, axis=0, ddof=1).mean()
    show_time("sampling the growth data, 41 predictors", spent)
    show("  seconds x mean variance of inclusion", f"{cost:.2g}")
    show_ratio("  against BAS", cost, r("BAS", "sampler", "BAS"), 10)
    show_ratio("  against BMS", cost, r("BMS", "sampler", "BMS"), 100)
    for n, p in [(300, 60), (100, 1000)]:
        data = problem("blocks", n, p, 0)
        spent = seconds(lambda data=data: bc.fit("y ~ .", data), 1)
        show_time(f"sampling with default priors, n = {n}, p = {p}", spent)


def run():
    enumeration()
    sampling()
