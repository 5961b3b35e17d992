"""A fit and its answers."""

import numpy as np

import bmacollin as bc
from benchmarks.designs import problem
from benchmarks.timing import r, seconds, show, show_ratio, show_time


def growth(p):
    return bc.datasets.load("growth").iloc[:, : p + 1]


def fit_and_coef(data, prior, **options):
    return bc.fit("y ~ .", data, prior, bc.Uniform(), **options).coef(level=None)


def after_fit(call, data, repeats=5, **options):
    """Time a call on fresh fits, so that nothing that it caches is reused."""
    fits = [bc.fit("y ~ .", data, **options) for _ in range(repeats)]
    return seconds(lambda: call(fits.pop()), repeats)


def against_bas():
    data = growth(15)
    for name, prior, target in [("g-prior", bc.GPrior(), 5), ("JZS", bc.ZellnerSiow(), 50)]:
        ours = seconds(lambda prior=prior: fit_and_coef(data, prior), 15)
        show_time(f"fit and coef, 15 predictors, {name}", ours)
        show_ratio("  against BAS", ours, r("BAS", "bas", 15, name), target)
    priors = dict(prior=bc.GPrior(), model_prior=bc.Uniform())
    ours = after_fit(lambda fit: fit.predict(data), data, **priors)
    show_time("72 predictions with intervals", ours)
    show_ratio("  against BAS's standard errors", ours, r("BAS", "bas_predict", 15), 20)


def many_rows():
    data = problem("latent", 1_000_000, 20, 0)
    x, y = np.column_stack([np.ones(len(data)), data.iloc[:, :-1]]), data.y.to_numpy()
    ours = seconds(lambda: bc.fit("y ~ .", data))
    show_time("fit, a million rows by 20 columns", ours)
    show("  against lstsq", f"{ours / seconds(lambda: np.linalg.lstsq(x, y)):.2f}", "at most 2")


def every_call():
    sizes = [(40, 5), (150, 15), (2000, 22)]
    sets = [problem("autoregressive", n, p, 1) for n, p in sizes]
    show("default priors, in ms; rows x predictors", "".join(f"{n:>7}x{p:<2}" for n, p in sizes))
    fits = [seconds(lambda data=data: bc.fit("y ~ .", data), 3) for data in sets]
    show("  fit", "".join(f"{1e3 * spent:>10.0f}" for spent in fits))
    for call in [
        "coef()",
        "summary()",
        "inclusion_table()",
        "bayes_factor(any_of=['x0', 'x1'])",
        "joint_inclusion()",
        "size_distribution()",
        "top(10, by='Cp')",
        "select('bpm')",
        "occam(20)",
        "predict(new)",
        "log_score(new)",
        "density('x0')",
        "sample(1000)",
    ]:
        times = []
        for data in sets:
            function = eval(f"lambda fit: fit.{call}", {"new": data[:40]})
            times.append(after_fit(function, data, 3))
        show(f"  {call}", "".join(f"{1e3 * spent:>10.0f}" for spent in times))
    times = [after_fit(bc.diagnose, data, 3) for data in sets]
    show("  bc.diagnose(fit)", "".join(f"{1e3 * spent:>10.0f}" for spent in times))


def run():
    against_bas()
    many_rows()
    every_call()
