"""How accurate the approximate parts are, on random problems. Set SEED for others."""

import warnings
from itertools import product
from unittest.mock import patch

import numpy as np

import bmacollin as bc
from benchmarks.designs import FAMILIES, SEED, predictors, problem
from benchmarks.timing import show
from bmacollin.regression.mixture import Mixture

PRIORS = [
    (bc.ZellnerSiow(), bc.BetaBinomial()),
    (bc.BIC(), bc.Uniform()),
    (bc.GPrior(), bc.Dilution(bc.Uniform())),
]


def intervals():
    """Against the mixture over every model, with no resampling of models."""
    worst = np.zeros(4)
    for i, (family, (prior, model_prior)) in enumerate(product(FAMILIES[1:5], PRIORS)):
        data = problem(family, [30, 60, 200][i // 4], 18, [SEED, i], effects=i % 5)
        fit, whole = (bc.fit("y ~ .", data, prior, model_prior) for _ in range(2))
        with patch.multiple("bmacollin.search.posterior", RESERVOIR=2**18, REFIT_SECONDS=100):
            mixture = Mixture(whole.posterior, 2**21, cover_rare=True)
        whole.coefficients.mixture = whole._predictions.brief = mixture
        new = data[:8] * np.c_[[1, 1, 1, 1, 1, 3, -3, 1]]
        new.iloc[-1] *= np.resize([1, -1], 19)  # a row that defies the correlations
        for j, call in enumerate(
            [
                lambda f: f.coef(),
                lambda f: f.coef(conditional=True),
                lambda f, new=new: f.predict(new),
                lambda f, new=new: f.predict(new, interval="mean"),
            ]
        ):
            truth = call(whole)
            worst[j] = max(worst[j], abs(call(fit) - truth).div(truth.sd, axis=0).max(axis=None))
    for name, value in zip(["coef", "conditional coef", "new row", "mean"], worst, strict=True):
        show(f"worst interval end, in sds: {name}", f"{value:.4f}", "at most 0.02")


def sampler():
    """The stated errors against enumeration."""
    z, worst = [], 0
    for i, (family, (prior, model_prior)) in enumerate(product(FAMILIES[1:], PRIORS)):
        data = problem(family, 60, 16, [SEED, i])
        exact = bc.fit("y ~ .", data, prior, model_prior).inclusion
        for seed in range(10):
            fit = bc.fit("y ~ .", data, prior, model_prior, search="mcmc", seed=10 * i + seed)
            z += list(((fit.inclusion - exact) / fit.inclusion_error)[exact.between(0.01, 0.99)])
            worst = max(worst, abs(fit.inclusion - exact).max())
    show(
        f"sampler: rms of error / stated error, {len(z)} values",
        f"{np.sqrt(np.mean(np.square(z))):.2f}",
        "1",
    )
    show("sampler: share within 2 stated errors", f"{np.mean(np.abs(z) < 2):.3f}", "0.95")
    show("sampler: largest error", f"{worst:.3f}")


def expectation():
    """Against simulation, which shares no quadrature points with it."""
    rng = np.random.default_rng(SEED)
    studies = {
        "thesis grid": (bc.study.thesis_grid()[rng.choice(96_800, 3000, replace=False)], 200_000)
    }
    for n in (10, 20, 1000):
        grid = bc.study.thesis_grid(n, sigma=np.sqrt(n) / 10)
        studies[f"n = {n}"] = grid[rng.choice(96_800, 100)], 200_000
    for p, n in [(2, 50), (5, 50), (8, 200)]:
        corr = [predictors(rng.choice(FAMILIES[:5]), 50, p, rng).corr() for _ in range(30)]
        beta = rng.normal(0, 5 / np.sqrt(n), (30, p)) * (rng.random((30, p)) < 0.5)
        studies[f"p = {p}, n = {n}"] = bc.study.Scenarios(beta, corr, n), 100_000
    for name, (s, reps) in studies.items():
        ours, truth = bc.study.expect(s), bc.study.simulate(s, reps, SEED)
        error = abs(ours.model_probability - truth.model_probability).max()
        agree = np.mean(ours.group == truth.group)
        show(f"expect, {name}: same group; worst probability", f"{agree:.2%}; {error:.4f}")


def smallest_effects():
    """Real fits to responses that have the stated effect."""
    rng, averages = np.random.default_rng(SEED), []
    for family, (prior, model_prior) in product(FAMILIES, PRIORS):
        n, p = rng.choice([30, 60, 150, 500]), rng.choice([5, 8, 12, 15])
        x = predictors(family, n, p, rng)
        effect = bc.diagnose(x, prior=prior, model_prior=model_prior).terms["smallest effect"].x0
        ys = effect * x.x0.to_numpy() + rng.standard_normal((400, n))
        fits = (bc.fit("y ~ .", x.assign(y=y), prior, model_prior) for y in ys)
        averages.append(np.mean([fit.inclusion.x0 for fit in fits]))
    span = f"{min(averages):.3f} to {max(averages):.3f}"
    show(f"inclusion at the smallest effect, {len(averages)} designs", span, "0.45 to 0.55")
    show(
        "  mean and sd; each has a simulation error near 0.015",
        f"{np.mean(averages):.3f}, {np.std(averages):.3f}",
    )


def findings():
    """How often the diagnostic speaks when it should, and when it should not."""
    rng, masked, alarms, gaps = np.random.default_rng(SEED), [], [], []
    for _ in range(400):
        x = predictors("twins", 100, rng.integers(3, 13), rng)
        y = x.iloc[:, :3].mean(axis=1) + rng.standard_normal(100)
        masked.append(
            "masked group" in set(bc.diagnose(bc.fit("y ~ .", x.assign(y=y))).findings.kind)
        )
    show("three twins: masked group found", f"{np.mean(masked):.1%}", "at least 90%")
    for i in range(400):
        data = problem(
            "independent", rng.choice([20, 50, 100, 500]), rng.integers(4, 16), [SEED, i]
        )
        alarms.append(
            bc.diagnose(bc.fit("y ~ .", data))
            .findings.kind.isin(["masked group", "stand-in"])
            .any()
        )
    show("independent: masked-group or stand-in finding", f"{np.mean(alarms):.1%}", "at most 5%")
    for i, family in enumerate(FAMILIES):
        data = problem(family, 60, 13, [SEED, i])
        fit = bc.fit("y ~ .", data)
        best, stated = fit.select("hpm"), bc.diagnose(fit).recovery.iloc[0]
        sigma = np.sqrt(np.mean(best.sample(20_000).sigma ** 2))
        ys = best.fitted().fitted.to_numpy() + sigma * rng.standard_normal((400, 60))
        hits = [bc.fit("y ~ .", data.assign(y=y)).top(1).terms[1] == stated.terms for y in ys]
        gaps.append(stated.recovered - np.mean(hits))
    show(
        "recovery rate, stated minus refitted (error 0.035)", f"{min(gaps):.2f} to {max(gaps):.2f}"
    )


def run():
    warnings.simplefilter("ignore", bc.ExtrapolationWarning)  # such rows are meant
    for check in (intervals, sampler, expectation, smallest_effects, findings):
        check()
