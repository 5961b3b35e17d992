"""The thesis's simulation."""

from functools import partial

import numpy as np

import bmacollin as bc
from benchmarks.timing import in_fresh_process, r, seconds, show, show_ratio, show_time


def draw_only():
    rng = np.random.default_rng(0)
    for _ in range(968):
        rng.standard_normal((6, 10_000))
        for df in (100, 99, 98, 97):
            rng.chisquare(df, 10_000)


def run():
    grid = bc.study.thesis_grid()
    show_time("approximate, 96,800 cases", seconds(lambda: bc.study.approximate(grid)))
    ours = seconds(lambda: bc.study.simulate(grid), 3)
    show_time("simulate, 9.68 million data sets", ours)
    show(
        "  against drawing its random numbers", f"{ours / seconds(draw_only, 3):.2f}", "at most 2.5"
    )
    show_ratio("  against an R loop over .lm.fit", ours / 9.68e6, r("stats", "loop"), 200)
    for reps in (100, 1000):
        _, peak = in_fresh_process(f"bc.study.simulate(bc.study.thesis_grid(), {reps})")
        show(f"  peak memory, {reps} replicates", f"{peak:.0f} MiB", "under 1024")
    for p, cases in [(3, 1), (8, 200), (14, 2)]:
        s = bc.study.Scenarios(np.tile(np.arange(p) % 2 / 3, (cases, 1)), 0.5 * np.eye(p) + 0.5, 57)
        for call in (bc.study.simulate, bc.study.expect):
            show_time(f"{call.__name__}, p = {p}, {cases} cases", seconds(partial(call, s), 3))
    show_time("expect, 96,800 cases", seconds(lambda: bc.study.expect(grid), 1))
