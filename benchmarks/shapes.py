"""Shapes that no code was tuned to. SEED draws another sweep."""

import time

import numpy as np
import pandas as pd

import bmacollin as bc
from benchmarks.designs import FAMILIES, SEED, predictors, problem
from benchmarks.timing import seconds, show

CALLS = {
    "summary": lambda fit, _: fit.summary(),
    "inclusion_table": lambda fit, _: fit.inclusion_table(),
    "evidence": lambda fit, _: fit.evidence(any_of=fit.terms[:2]),
    "credible_sets": lambda fit, _: fit.credible_sets(),
    "joint_inclusion": lambda fit, _: fit.joint_inclusion(),
    "size_distribution": lambda fit, _: fit.size_distribution(),
    "top": lambda fit, _: fit.top(10, by="AIC"),
    "select": lambda fit, _: fit.select("bpm"),
    "occam": lambda fit, _: fit.occam(3),
    "coef": lambda fit, _: fit.coef(),
    "sample": lambda fit, _: fit.sample(),
    "fitted": lambda fit, _: fit.fitted(),
    "predict": lambda fit, data: fit.predict(data[:40]),
    "log_score": lambda fit, data: fit.log_score(data[:40]),
    "diagnose": lambda fit, _: bc.diagnose(fit),
}


def with_factor(data, levels, rng):
    level = rng.permutation(len(data)) % levels
    y = data.y + 0.5 * rng.standard_normal(levels)[level]
    return data.assign(y=y, g=pd.Categorical(level))


def dense(n, p, real, effect, rng):
    x = predictors("independent", n, p, rng)
    return x.assign(y=effect * x.iloc[:, :real].sum(axis=1) + rng.standard_normal(n))


def ratio(label, spent, base, target):
    show(label, f"{spent / base:.2f}", f"at most {target}; {spent:.3g} s against {base:.3g} s")


def factors(rng):
    for p, repeats in [(15, 3), (40, 1)]:
        data = with_factor(problem("blocks", 2000, p, SEED), 200, rng)

        def spent(formula, data=data, repeats=repeats, **options):
            return seconds(lambda: bc.fit(formula, data, **options).summary(), repeats)

        without = spent("y ~ . - g")
        first = spent("y ~ g + .")
        last = spent("y ~ .")
        ratio(f"fit and summary, {p} terms: 200 levels, free", last, without, 10)
        ratio("  forced", spent("y ~ .", always="g"), without, 10)
        ratio("  the factor last or first", max(first, last), min(first, last), 1.5)


def after(call, data, formula="y ~ ."):
    """Return the seconds of a call on a fresh fit, and of the fit."""
    start = time.perf_counter()
    fit = bc.fit(formula, data)
    fitting = time.perf_counter() - start
    return seconds(lambda: call(fit, data), 1), fitting


def dense_posteriors(rng):
    for n, p, real, effect in [(1000, 150, 100, 1), (1000, 150, 100, 0.1), (500, 24, 20, 0.15)]:
        data = dense(n, p, real, effect, rng)
        label = f"n = {n}, p = {p}, {real} effects of {effect}"
        ratio(f"summary against fit: {label}", *after(CALLS["summary"], data), 2)
        ratio("  top", *after(lambda fit, _: fit.top(1), data), 2)
    data = problem("independent", 500, 100, SEED)
    times = after(CALLS["inclusion_table"], data, "y ~ . + x0:x1")
    ratio("inclusion_table against fit: p = 100 and an interaction", *times, 1)
    for family in ("independent", "autoregressive"):
        times = after(CALLS["diagnose"], problem(family, 200, 400, SEED))
        ratio(f"diagnose against fit: n = 200, p = 400, {family}", *times, 10)


def random_shape(rng):
    n = int(rng.choice([40, 200, 1000, 20_000]))
    p = int(rng.choice([4, 12, 20, 35, 120]))
    real = int(rng.choice([0, 3, min(p // 2, n // 8)]))
    data = problem(rng.choice(FAMILIES[:5]), n, p, rng.integers(2**31), real)
    levels = min(int(rng.choice([0, 0, 4, 30, 150])), n // 8)
    extra = rng.choice(["", " + x0:x1", " + (x0 + x1 + x2 + x3)^2", " + g:x0" * (0 < levels < 50)])
    always = [[], ["x2"], ["g"] * bool(levels)][rng.integers(3)]
    label = f"n={n} p={p} real={real} levels={levels} always={always}{extra}"
    return label, f"y ~ .{extra}", with_factor(data, levels, rng) if levels else data, always


def sweep(rng, shapes=20):
    """Time every call, in turn, on one fit of each shape. Show the slowest."""
    for _ in range(shapes):
        label, formula, data, always = random_shape(rng)
        start = time.perf_counter()
        fit = bc.fit(formula, data, always=always)
        fitting = time.perf_counter() - start
        times = {name: seconds(lambda c=c, f=fit, d=data: c(f, d), 1) for name, c in CALLS.items()}
        slowest = sorted(times, key=times.get, reverse=True)[:3]
        show(label, f"fit {fitting:.2f} s", ", ".join(f"{n} {times[n]:.2f}" for n in slowest))


def run():
    rng = np.random.default_rng(SEED)
    factors(rng)
    dense_posteriors(rng)
    sweep(rng)
