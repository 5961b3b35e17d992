"""The thesis's simulation."""

from functools import partial

import numpy as np
from scipy import stats
from sklearn.linear_model import LassoLarsIC

import bmacollin as bc
from benchmarks.timing import in_fresh_process, r, seconds, show, show_ratio, show_time


def draw_only():
    rng = np.random.default_rng(0)
    for _ in range(968):
        rng.standard_normal((6, 10_000))
        for df in (100, 99, 98, 97):
            rng.chisquare(df, 10_000)


def least_squares(X, y):
    coef = np.linalg.lstsq(X, y)[0]
    return coef, np.sum((y - X @ coef) ** 2)


def best(X, y, models=bc.study.model_matrix(3)):
    n = len(y)
    return min(models, key=lambda m: n * np.log(least_squares(X[:, m], y)[1]) + m.sum() * np.log(n))


def t_tests(X, y, critical=stats.t.isf(0.025, 97)):
    coef, rss = least_squares(X, y)
    error = np.sqrt(rss / (len(y) - len(coef)) * np.diag(np.linalg.inv(X.T @ X)))
    return coef * (abs(coef) > critical * error)


def stepwise(X, y, critical=stats.f.isf(0.05, 1, 100 - np.arange(5))):
    kept = np.zeros(3, bool)
    rss = y @ y
    while True:
        moved = np.array([least_squares(X[:, m], y)[1] for m in kept ^ np.eye(3, dtype=bool)])
        size = kept.sum() + ~kept
        ratio = abs(moved - rss) / np.minimum(moved, rss) * (len(y) - size) / critical[size]
        wrong = np.flatnonzero(kept & (ratio < 1))
        wanted = np.flatnonzero(~kept & (ratio > 1))
        if not wrong.size and not wanted.size:
            return kept
        column = wrong[ratio[wrong].argmin()] if wrong.size else wanted[ratio[wanted].argmax()]
        kept[column] ^= True
        rss = moved[column]


def lasso(X, y):
    return LassoLarsIC("bic", fit_intercept=False).fit(X, y).coef_


def loop(method, cases):
    rng = np.random.default_rng(0)
    for beta, corr in zip(cases.beta, cases.corr, strict=True):
        X = rng.multivariate_normal(np.zeros(3), corr, cases.n, method="cholesky")
        method(X, X @ beta + rng.standard_normal(cases.n))


def rivals(grid):
    """Time one data set of each method on one core, beside a loop that draws rows and fits them."""
    cases = grid[::11]
    few = grid[::331]
    loops = {"best": best, "stepwise": stepwise, "lasso": lasso, "t-tests": t_tests}
    for name, method in loops.items():
        ours = seconds(partial(bc.study.simulate, cases, jobs=1, method=name), 3) / len(cases) / 100
        theirs = seconds(partial(loop, method, few), 3) / len(few)
        show_ratio(f"{name}, {1e6 * ours:.2f} µs a data set, against a loop", ours, [theirs], 100)
    heavy = partial(bc.study.simulate, grid[::100], jobs=1, errors=stats.t(3))
    show_time("simulate with t errors, 96,800 data sets", seconds(heavy, 3))


def run():
    grid = bc.study.thesis_grid()
    show_time("approximate, 96,800 cases", seconds(lambda: bc.study.approximate(grid)))
    ours = seconds(lambda: bc.study.simulate(grid), 3)
    show_time("simulate, 9.68 million data sets", ours)
    show(
        "  against drawing its random numbers", f"{ours / seconds(draw_only, 3):.2f}", "at most 2.5"
    )
    show_ratio("  against an R loop over .lm.fit", ours / 9.68e6, r("stats", "loop"), 200)
    rivals(grid)
    for reps in (100, 1000):
        _, peak = in_fresh_process(f"bc.study.simulate(bc.study.thesis_grid(), {reps})")
        show(f"  peak memory, {reps} replicates", f"{peak:.0f} MiB", "under 1024")
    for p, cases in [(3, 1), (8, 200), (14, 2)]:
        s = bc.study.Scenarios(np.tile(np.arange(p) % 2 / 3, (cases, 1)), 0.5 * np.eye(p) + 0.5, 57)
        for call in (bc.study.simulate, bc.study.expect):
            show_time(f"{call.__name__}, p = {p}, {cases} cases", seconds(partial(call, s), 3))
    show_time("expect, 96,800 cases", seconds(lambda: bc.study.expect(grid), 1))
