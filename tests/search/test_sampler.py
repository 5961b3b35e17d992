"""The sampler, against enumeration."""

import numpy as np
import pandas as pd
import pytest
from oracle import PRIORS, brute, collinear
from scipy.special import logsumexp

import bmacollin as bc
from bmacollin.search.chains import Chains, Landscape
from bmacollin.search.rounds import rhat


@pytest.mark.parametrize("prior", PRIORS, ids=repr)
def test_sampling_matches_enumeration_with_factors_and_constraints(prior):
    data = collinear(1, n=45, p=4).assign(f=list("abc") * 15, g=list("vwxyz") * 9)
    data["y"] += 0.25 * data.x0 * (data.f == "a")
    arguments = "y ~ . + x0:f + x1:x2", data, prior, bc.Dilution(bc.Bernoulli(0.7), 0.2), "x3", 5
    exact, sampled = bc.fit(*arguments), bc.fit(*arguments, search="mcmc")
    assert sampled.converged
    assert np.all(abs(sampled.inclusion - exact.inclusion) <= 4.5 * sampled.inclusion_error + 1e-4)
    assert list(sampled.prior_inclusion) == pytest.approx(list(exact.prior_inclusion), abs=0.02)
    assert abs(sampled.predict(data) - exact.predict(data)).max(axis=None) < 0.03
    assert list(sampled.top().probability) == pytest.approx(list(exact.top().probability), rel=0.02)


def test_a_long_run_has_no_bias_across_sizes():
    data = collinear(2, n=14, p=9, signal=0.3)
    exact = bc.fit("y ~ .", data)
    sampled = bc.fit("y ~ .", data, search=bc.MCMC(0.0007))
    assert list(sampled.inclusion) == pytest.approx(list(exact.inclusion), abs=0.002)
    sizes = [fit.size_distribution().posterior.to_numpy() for fit in (exact, sampled)]
    assert sizes[1] == pytest.approx(sizes[0], abs=0.004)


def test_stated_errors_are_honest_with_twins_at_0_999():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(100, 8))
    x[:, 1:3] = x[:, :1] + 0.045 * x[:, 1:3]
    data = (
        pd.DataFrame(x)
        .add_prefix("x")
        .assign(y=2 * x[:, 0] + 0.25 * x[:, 5] + rng.normal(size=100))
    )
    arguments = "y ~ .", data, bc.GPrior(1e4), bc.Uniform()
    fits = [bc.fit(*arguments, search="mcmc", seed=seed) for seed in range(16)]
    z = np.array([(f.inclusion - bc.fit(*arguments).inclusion) / f.inclusion_error for f in fits])
    assert all(fit.converged for fit in fits)
    assert 0.7 < np.sqrt(np.mean(z**2)) < 1.35


def test_more_predictors_than_rows_are_sampled_by_default():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(60, 600))
    x[:, 1] = x[:, 0]
    data = pd.DataFrame(x).add_prefix("x").assign(y=2 * x[:, 0] - 2 * x[:, 9] + rng.normal(size=60))
    options = dict(prior=bc.GPrior(), max_size=12, search=bc.MCMC(0.02))
    fit = bc.fit("y ~ .", data, **options)
    assert list(fit.inclusion[["x0", "x1", "x9"]]) == pytest.approx([0.5, 0.5, 1], abs=0.07)
    assert fit.inclusion.equals(bc.fit("y ~ .", data, **options, jobs=1).inclusion)
    assert "among the models visited" in fit.top().index.name
    growth = bc.fit("y ~ .", bc.datasets.load("growth"), bc.GPrior(1681), bc.Uniform())
    assert "Sampled" in growth.summary()


@pytest.mark.parametrize("gap", [0.05, 0.01, 1e-3, 1e-4])
def test_rounding_error_does_not_grow_as_twins_swap(gap):
    z = np.random.default_rng(0).normal(size=(100, 3))
    data = pd.DataFrame({"a": z[:, 0], "b": z[:, 0] + gap * z[:, 1], "y": z[:, 0] + z[:, 2]})
    exact, sampled = (bc.fit("y ~ .", data, search=s) for s in ("enumerate", "mcmc"))
    assert list(sampled.inclusion) == pytest.approx(list(exact.inclusion), abs=0.02)
    chains = Chains(
        Landscape(exact.posterior.space, exact.posterior.likelihood), np.zeros((1, 2), bool)
    )
    scores = []
    for term in [0, 1] * 19:  # through a, ab, b and the null model, again and again
        scores.append(chains.neighbours().log_odds[0])
        chains.flip(np.array([term]), np.array([True]))
    assert np.array(scores[4:]) == pytest.approx(np.array(scores[:-4]), abs=1e-4)


def test_twins_with_overwhelming_evidence_keep_their_ratio():
    # The only bridge between the twins is the null model, against which both have odds over e^600.
    z = np.random.default_rng(0).normal(size=(5000, 3))
    data = pd.DataFrame({"a": z[:, 0], "b": z[:, 0] + 0.003 * z[:, 1], "y": 3 * z[:, 0] + z[:, 2]})
    exact, sampled = (bc.fit("y ~ .", data, max_size=1, search=s) for s in ("enumerate", "mcmc"))
    assert 0.1 < exact.inclusion.min() < 0.45
    assert list(sampled.inclusion) == pytest.approx(list(exact.inclusion), abs=0.02)


def test_rhat_is_one_if_chains_agree_and_large_if_they_are_stuck():
    inside = np.array([[0.5, 0.2, 0.0], [0.5, 0.8, 1.0]])
    expected = [1, np.sqrt(1 + 0.18 / 0.16), np.sqrt(1 + 0.5 / 0.001)]
    assert list(rhat(3 * inside, 3 * (1 - inside))) == pytest.approx(expected)


def test_a_short_run_shows_its_disagreement():
    with pytest.warns(RuntimeWarning, match="NOT converged"):
        fit = bc.fit("y ~ .", bc.datasets.load("growth"), search=bc.MCMC(max_steps=100))
    assert fit.rhat.max() > 1.05 and not fit.converged


def test_errors_of_events_means_and_bayes_factors_are_honest():
    data = collinear(3, n=40, p=9, signal=0.3)
    exact = bc.fit("y ~ .", data)
    event = dict(any_of=["x1", "x2"], none_of="x5")
    z = []
    for seed in range(40):
        fit = bc.fit("y ~ .", data, search="mcmc", seed=seed)
        found = fit.evidence(**event)
        coef = fit.coef(None)
        z.append(
            [
                (found["posterior"] - exact.probability(**event)) / found["error"],
                (found["Bayes factor"] - exact.bayes_factor(**event)) / found["Bayes factor error"],
                *((coef["mean"] - exact.coef(None)["mean"]) / coef["error"]),
            ]
        )
        assert fit.top(1).probability[1] == pytest.approx(exact.top(1).probability[1], rel=0.01)
    spread = np.sqrt(np.mean(np.square(z), axis=0))
    assert spread.min() > 0.65 and spread.max() < 1.4


def test_a_sure_term_gets_a_bound_when_sampled_and_a_log_when_enumerated():
    data = collinear(0, n=3000, p=5).assign(y=lambda d: d.y + 9 * d.x1 / d.x1.std())
    exact = bc.fit("y ~ .", data, bc.BIC())
    row = bc.fit("y ~ .", data, bc.BIC(), search="mcmc").inclusion_table().loc["x1"]
    assert row["bound"] == ">" and 100 < row["Bayes factor"] <= 10_000
    assert row["evidence"] == "decisive evidence for"
    oracle = brute(data, bc.BIC(), bc.BetaBinomial())
    log_weight = oracle.log_bf + np.log(oracle.prior)
    holds = oracle.member[:, 1]
    expected = logsumexp(log_weight[holds]) - logsumexp(log_weight[~holds])
    assert expected > 800
    assert exact.inclusion_table()["log Bayes factor"].x1 == pytest.approx(expected)
    assert exact.evidence(any_of="x1", none_of="x4")["log Bayes factor"] < 10
    assert f"e+{int(expected / np.log(10))}" in exact.summary() and "inf" not in exact.summary()


@pytest.mark.parametrize("sizes", [(0, 1, 2), (2, 3), (1, 3, 5), (3,)])
def test_a_model_prior_may_forbid_sizes(sizes):
    class Only(bc.ModelPrior):
        def log_weight(self, size, p):
            return np.where(np.isin(size, sizes), 0, -np.inf)

    data = collinear(0, p=6)
    oracle = brute(data, bc.GPrior(), bc.Uniform(), allowed=lambda m: m.sum() in sizes)
    exact, sampled = (
        bc.fit("y ~ .", data, bc.GPrior(), Only(), search=s) for s in ("auto", "mcmc")
    )
    assert exact.n_models == len(oracle.models) >= sampled.n_models
    assert list(exact.inclusion) == pytest.approx(oracle.inclusion)
    assert list(sampled.inclusion) == pytest.approx(oracle.inclusion, abs=0.02)
    assert list(sampled.prior_inclusion) == pytest.approx(oracle.prior @ oracle.member)


def test_a_sampled_fit_says_so_also_after_it_is_restricted():
    fit = bc.fit("y ~ .", collinear(0), search="mcmc")
    for each in (fit, fit.occam(), fit.select("bpm")):
        assert each.search == "mcmc"
        assert "Sampled" in each.summary() and "cannot prove" in each.summary()
