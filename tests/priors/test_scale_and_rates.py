"""A scale for Zellner-Siow, and a rate for each term in Bernoulli."""

import json
import pickle
from pathlib import Path

import numpy as np
import pytest
from oracle import Oracle, collinear
from scipy import special, stats

import bmacollin as bc

PEERS = json.loads((Path(__file__).parents[1] / "data/peers-more.json").read_text("utf-8"))
RATES = bc.Bernoulli({"temp": 0.9, "wind": 0.2, "precip": 0.2, "predays": 0.1})


@pytest.mark.parametrize(("search", "error"), [("enumerate", 1e-6), ("mcmc", 0.02)])
@pytest.mark.parametrize(
    ("case", "prior", "model_prior"),
    [
        ("zellner_siow_scale", bc.ZellnerSiow(scale=0.354), bc.Uniform()),
        ("rate_per_term", bc.GPrior(41), RATES),
    ],
)
def test_inclusion_agrees_with_bas(case, prior, model_prior, search, error):
    fit = bc.fit("SO2 ~ .", bc.datasets.load("usair"), prior, model_prior, search=search, jobs=1)
    assert dict(fit.inclusion) == pytest.approx(PEERS[case]["inclusion"], abs=error)


def log_integrand(g, scale, rss, k, n):
    log_bayes_factor = (n - 1 - k) / 2 * np.log1p(g) - (n - 1) / 2 * np.log1p(g * rss)
    return log_bayes_factor + stats.invgamma.logpdf(g, 0.5, scale=scale**2 * n / 2)


def fits(n):
    return [(rss, k) for rss in (1, 0.99, 0.6, 1e-2, 1e-7) for k in (1, 3, min(n - 2, 45))]


@pytest.mark.parametrize("n", [6, 50, 5000])
@pytest.mark.parametrize("scale", [0.001, 0.01, 0.354, 100, 1000])
def test_scaled_evidence_agrees_with_a_fine_sum(scale, n):
    evidence = bc.ZellnerSiow(scale=scale).for_sample(n, n - 1)
    g = np.exp(np.arange(-30, 90, 0.02))
    for rss, k in fits(n):
        terms = log_integrand(g, scale, rss, k, n) + np.log(0.02 * g)
        found = evidence(np.array([rss]), np.array([k]))
        assert found.log_bayes_factor == pytest.approx(special.logsumexp(terms), abs=1e-7)
        assert found.t == pytest.approx(special.softmax(terms) @ (1 / (1 + g)), rel=1e-6)


@pytest.mark.parametrize(("scale", "n"), [(0.354, 32), (0.01, 50_000), (2, 30), (100, 50)])
def test_scaled_laplace_agrees_with_a_numerical_peak(scale, n):
    evidence = bc.ZellnerSiow(True, scale).for_sample(n, n - 1)
    grid = np.exp(np.arange(-8, 32, 2e-4))
    for rss, k in fits(n):
        g = grid[log_integrand(grid, scale, rss, k, n).argmax()]
        left, peak, right = log_integrand(g * np.array([0.99, 1, 1.01]), scale, rss, k, n)
        curvature = (2 * peak - left - right) / (0.01 * g) ** 2
        found = evidence(np.array([rss]), np.array([k])).log_bayes_factor
        assert found == pytest.approx(peak + np.log(2 * np.pi / curvature) / 2, abs=1e-3)


def test_laplace_is_refused_where_there_can_be_two_peaks():
    with pytest.raises(ValueError, match="on 30 rows"):
        bc.fit("y ~ .", collinear(0), bc.ZellnerSiow(True, 0.01))


@pytest.mark.parametrize("scale", [0, -1, 1e-9, 1e9, np.nan, "1", True])
def test_a_bad_scale_is_refused(scale):
    with pytest.raises(ValueError, match="scale"):
        bc.ZellnerSiow(scale=scale)


@pytest.mark.parametrize(("search", "error"), [("enumerate", 1e-9), ("mcmc", 0.02)])
@pytest.mark.parametrize("wrap", [lambda base: base, bc.Dilution], ids=["plain", "diluted"])
def test_rates_agree_with_brute_force(wrap, search, error):
    data = collinear(1, signal=0.2)
    oracle = Oracle(
        [data.x0, data.x1, data.x2, data.x3, data.x1 * data.x2],
        data.y,
        bc.GPrior(),
        wrap(bc.Uniform()),
        allowed=lambda holds: holds[4] <= (holds[1] and holds[2]),
        forced=[0],
        parents={4: [1, 2]},
    )
    rates = np.array([0.5, 0.3, 0.5, 0.05, 0.95])
    chance = np.where(oracle.member, rates, 1 - rates).prod(axis=1)
    model_prior = wrap(bc.Bernoulli({"x2 : x1": 0.95, "x3": 0.05, "x1": 0.3}))
    formula = "y ~ x0 + x1 + x2 + x3 + x1:x2"
    fit = bc.fit(formula, data, bc.GPrior(), model_prior, "x0", search=search, jobs=1)
    posterior = np.average(oracle.member, axis=0, weights=oracle.p * chance)
    prior = np.average(oracle.member, axis=0, weights=oracle.prior * chance)
    assert fit.inclusion.to_numpy() == pytest.approx(posterior, abs=error)
    assert fit.inclusion_table()["prior"].to_numpy() == pytest.approx(prior)


@pytest.mark.parametrize(
    ("rates", "message"),
    [
        ({"x9": 0.5}, "no term 'x9'"),
        ({"x0": 0.5}, "'x0' is in every model"),
        ({"x1:x2": 0.1, "x2:x1": 0.2}, "'x1:x2' is given more than one"),
        ({"x1": 1}, "rate of 'x1'"),
        ({"x1": "0.5"}, "rate of 'x1'"),
    ],
)
def test_a_bad_rate_is_refused_by_name(rates, message):
    with pytest.raises(ValueError, match=message):
        bc.fit("y ~ x0 + x1 * x2", collinear(0), model_prior=bc.Bernoulli(rates), always="x0")


def test_rates_are_a_value():
    rates = {"b": 0.2, "a": 0.9}
    prior = bc.Bernoulli(rates)
    rates["a"] = 0.1
    prior.term_rates().clear()
    assert {prior, pickle.loads(pickle.dumps(prior))} == {bc.Bernoulli({"a": 0.9, "b": 0.2})}
    assert prior != bc.Bernoulli(rates)
    assert repr(prior) == "Bernoulli(rate={'a': 0.9, 'b': 0.2})"
    with pytest.raises(AttributeError):
        prior.rate = 0.1


@pytest.mark.parametrize("run", [bc.study.simulate, bc.study.expect])
@pytest.mark.parametrize("model_prior", [RATES, bc.Dilution(RATES)])
def test_a_study_refuses_named_rates(run, model_prior):
    with pytest.raises(ValueError, match="single rate"):
        run(bc.study.Scenarios([1, 0], np.eye(2)), model_prior=model_prior)
