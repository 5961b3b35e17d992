"""`bc.fit` against R's stored results and against brute force."""

import json
import pickle
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from oracle import PRIORS, assert_same_posterior, brute, collinear
from scipy import stats

import bmacollin as bc
from bmacollin.search import posterior

PEERS = json.loads((Path(__file__).parents[1] / "data/peers.json").read_text())
NAMED = {
    "BIC": bc.BIC(),
    "AIC": bc.AIC(),
    "g-prior, g = n": bc.GPrior(),
    "hyper-g, a = 3": bc.HyperG(3),
    "Zellner-Siow": bc.ZellnerSiow(),
    "Zellner-Siow, Laplace": bc.ZellnerSiow(laplace=True),
    "empirical Bayes, local": bc.EmpiricalBayes(),
    "uniform": bc.Uniform(),
    "beta-binomial(1, 1)": bc.BetaBinomial(1, 1),
}
MODEL_PRIORS = [bc.Uniform(), bc.Bernoulli(0.2), bc.BetaBinomial(2, 3), bc.Dilution(bc.Uniform())]


@pytest.mark.parametrize("peer", PEERS, ids=lambda p: f"{p['data'][:7]} {p['prior']}")
def test_agrees_with_bas_and_bms(peer):
    name = peer["data"].partition(".")[0]
    data = bc.datasets.load(name)
    if name == "uscrime":
        data = np.log(data.drop(columns="So")).assign(So=data.So)[data.columns]
    elif name == "growth":
        data = data.iloc[:, :16]
    elif name == "toothgrowth":
        data = data.astype({"dose": "category"})
    fit = bc.fit(peer["formula"], data, NAMED[peer["prior"]], NAMED[peer["model_prior"]])
    by_column = fit.inclusion.iloc[[0, 1, 1, 2, 2]] if name == "toothgrowth" else fit.inclusion
    assert list(by_column) == pytest.approx(list(peer["inclusion"].values()), abs=1e-6)
    for moment in {"mean", "sd"} & set(peer):
        ours = fit.coef(level=None)[moment].iloc[1:]
        assert list(ours) == pytest.approx(list(peer[moment].values()), rel=1e-6, abs=1e-9)


@pytest.mark.parametrize("prior", PRIORS, ids=repr)
@pytest.mark.parametrize("seed", range(4))
def test_agrees_with_brute_force(prior, seed):
    data, new = collinear(seed, n=[12, 30, 30, 300][seed], p=4), collinear(seed, n=2, p=4)
    w = np.random.default_rng(0).uniform(0.2, 5, len(data)) if seed == 1 else None
    fit = bc.fit("y ~ .", data, prior, MODEL_PRIORS[seed], weights=w)
    oracle, x = brute(data, prior, MODEL_PRIORS[seed], w=w), new.to_numpy()[:, :-1]
    assert fit.inclusion.to_numpy() == pytest.approx(oracle.inclusion, abs=1e-7)
    assert fit.prior_inclusion.to_numpy() == pytest.approx(oracle.prior @ oracle.member)
    assert_same_posterior(fit.coef(), oracle.coef(), 0.002)
    assert_same_posterior(fit.coef(0.8, conditional=True), oracle.coef(0.8, True), 0.002)
    assert_same_posterior(fit.predict(new), oracle.predict(x), 0.002)
    assert_same_posterior(fit.predict(new, interval="mean"), oracle.predict(x, noise=0), 0.002)
    scores = [oracle.log_score(row, y) for row, y in zip(x, new.y, strict=True)]
    assert list(fit.log_score(new)) == pytest.approx(scores, abs=1e-4)


@pytest.mark.parametrize("model_prior", MODEL_PRIORS, ids=repr)
def test_questions_about_terms_and_models(model_prior):
    data = collinear(1, p=6)
    fit = bc.fit("y ~ .", data, bc.GPrior(), model_prior, always="x5", max_size=4)
    oracle = brute(data, bc.GPrior(), model_prior, allowed=lambda m: m.sum() <= 5, forced=[5])
    m, p = oracle.member, oracle.p
    for event, holds in [
        (dict(any_of=["x1", "x2"]), m[:, 1] | m[:, 2]),
        (dict(all_of=["x0", "x5"], none_of="x4"), m[:, 0] & ~m[:, 4]),
        (dict(any_of=["x0", "x1"], all_of="x2", none_of="x1"), m[:, 0] & m[:, 2] & ~m[:, 1]),
    ]:
        odds = (
            p[holds].sum()
            / p[~holds].sum()
            * oracle.prior[~holds].sum()
            / oracle.prior[holds].sum()
        )
        assert fit.probability(**event) == pytest.approx(p[holds].sum())
        assert fit.bayes_factor(**event) == pytest.approx(odds)
    assert fit.inclusion_table()["Bayes factor"].x2 == pytest.approx(fit.bayes_factor("x2"))
    assert np.isnan(fit.bayes_factor("x5"))
    assert fit.joint_inclusion().to_numpy() == pytest.approx((m.T * p) @ m)
    for column, weight in {"prior": oracle.prior, "posterior": p}.items():
        expected = np.bincount(m.sum(axis=1), weight, 7)[1:]
        assert fit.size_distribution()[column].to_numpy() == pytest.approx(expected)
    window = p * (p >= p.max() / 5)
    assert fit.occam(5).inclusion.to_numpy() == pytest.approx(window @ m / window.sum())
    assert list(fit.select("mpm").inclusion) == list(oracle.inclusion > 0.5)
    with pytest.raises(ValueError, match="no Bayes factor"):
        fit.occam(5).bayes_factor("x0")


def test_rankings_cover_all_models_not_only_those_kept(monkeypatch):
    monkeypatch.setattr(posterior, "KEPT", 3)
    data = collinear(2, p=6)
    fit, oracle = bc.fit("y ~ .", data, bc.BIC()), brute(data, bc.BIC(), bc.BetaBinomial())
    n, r2, q = 30, oracle.field("r2"), oracle.field("k") + 1
    rss = (1 - r2) * data.y.var() * (n - 1)
    expected = {
        "R²": -r2,
        "adjusted R²": (1 - r2) * (n - 1) / (n - q) - 1,
        "Cp": rss / (rss[-1] / (n - 7)) + 2 * q - n,
        "AIC": n * np.log(rss / n) + 2 * q,
        "BIC": n * np.log(rss / n) + np.log(n) * q,
    }
    for by, values in expected.items():
        sign = -1 if "R²" in by else 1
        assert list(sign * fit.top(8, by=by)[by]) == pytest.approx(np.sort(values)[:8])
    assert list(fit.top(8).probability) == pytest.approx(np.sort(oracle.p)[::-1][:8])
    assert fit.occam(50).n_models == np.sum(oracle.p >= oracle.p.max() / 50) > 3


@pytest.mark.parametrize("signal", [0, 0.5])
def test_intervals_from_a_resample_are_repeatable_and_close(signal, monkeypatch):
    # Far fewer components per model than the defaults allow at this size.
    monkeypatch.setattr(posterior, "RESERVOIR", 1500)
    data, priors = collinear(3, n=40, p=11, signal=signal), (bc.GPrior(), bc.Uniform())
    fit, oracle = bc.fit("y ~ .", data, *priors), brute(data, *priors)
    assert_same_posterior(fit.coef(), oracle.coef())
    assert_same_posterior(fit.predict(data[:3]), oracle.predict(data.to_numpy()[:3, :-1]))
    assert fit.coef().equals(bc.fit("y ~ .", data, *priors, jobs=1).coef())


def test_draws_follow_the_posterior():
    fit = bc.fit("y ~ .", collinear(0, n=15))
    draws, coef = fit.sample(40_000, seed=1), fit.coef()
    assert (abs(draws.mean() - coef["mean"]) / coef.sd).max() < 0.025
    assert (draws.std() / coef.sd).dropna().to_numpy() == pytest.approx(1, abs=0.05)
    assert (draws[fit.terms] != 0).mean().to_numpy() == pytest.approx(fit.inclusion, abs=0.012)
    assert draws.equals(fit.sample(40_000, seed=1))


@pytest.mark.parametrize(
    ("prior", "draw_g"),
    [
        (bc.GPrior(), lambda rng, n: n),
        (bc.ZellnerSiow(), lambda rng, n: n / rng.chisquare(1)),
        (bc.HyperG(4), lambda rng, n: 1 / rng.beta(1, 1) - 1),
        (bc.HyperGN(4), lambda rng, n: n * (1 / rng.beta(1, 1) - 1)),
    ],
    ids=["fixed g", "Zellner-Siow", "hyper-g", "hyper-g/n"],
)
def test_randomised_probability_integral_transform_is_uniform(prior, draw_g):
    rng, data, ranks = np.random.default_rng(0), collinear(0, n=12, p=3), []
    x = (data - data.mean()).to_numpy()[:, :3]
    for seed in range(200):
        beta, member = np.zeros(3), rng.random(3) < 0.5
        root = np.linalg.cholesky(np.linalg.inv(x[:, member].T @ x[:, member]))
        beta[member] = np.sqrt(draw_g(rng, 12)) * root @ rng.normal(size=member.sum())
        fit = bc.fit(
            "y ~ .", data.assign(y=2 + x @ beta + rng.normal(size=12)), prior, bc.Uniform()
        )
        draws, truth = fit.sample(500, seed)[["x0", "x1", "sigma"]].to_numpy(), [*beta[:2], 1]
        ranks.append((draws < truth).mean(axis=0) + rng.random(3) * (draws == truth).mean(axis=0))
    assert stats.kstest(np.array(ranks), "uniform").pvalue.min() > 0.001


@settings(derandomize=True, max_examples=25, deadline=None)
@given(st.integers(0, 10**6), st.integers(1, 7), st.sampled_from(PRIORS))
def test_order_of_rows_and_columns_and_units_do_not_matter(seed, p, prior):
    data, rng = collinear(seed, n=25, p=p), np.random.default_rng(seed)
    moved = data.iloc[rng.permutation(25), rng.permutation(p + 1)] * -3 + 11
    a, b = bc.fit("y ~ .", data, prior), bc.fit("y ~ .", moved, prior)
    assert b.inclusion[a.terms].to_numpy() == pytest.approx(a.inclusion, abs=1e-7)
    assert b.coef(None).sd[a.terms].to_numpy() == pytest.approx(a.coef(None).sd[a.terms], rel=1e-6)
    assert a.top(200).probability.sum() == pytest.approx(1)


def test_a_new_prior_is_one_small_class():
    class LogNormalG(bc.MixtureOfG):
        def log_density(self, g, n):
            return stats.lognorm.logpdf(g, 0.1, scale=n)

    class Small(bc.ModelPrior):
        def log_weight(self, size, p):
            return -size * np.log(4)

    data = collinear(0)
    near = bc.fit("y ~ .", data, bc.GPrior(), bc.Bernoulli(0.2)).inclusion
    assert bc.fit("y ~ .", data, LogNormalG(), Small()).inclusion.to_numpy() == pytest.approx(
        near, abs=2e-3
    )


def test_jeffreys_wording():
    words = [bc.jeffreys(b).split(" evidence ") for b in (2, 5, 12.8, np.inf, 0.28, 0)]
    assert [
        w[0] for w in words
    ] == "minimal substantial strong decisive substantial decisive".split()
    assert [w[1] for w in words] == 4 * ["for"] + 2 * ["against"]


def test_fitting_loads_no_plotting_library():
    code = "import sys, bmacollin as bc; bc.fit('y ~ .', bc.datasets.load('hald')).summary(); "
    code += "sys.exit('matplotlib' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_a_density_is_the_oracles_and_integrates_to_inclusion():
    data = collinear(0, p=3).assign(y=lambda d: 40 * d.y)
    fit = bc.fit("y ~ .", data, bc.GPrior())
    oracle = brute(data, bc.GPrior(), bc.BetaBinomial())
    curve = fit.density("x2", 400)
    w, location, scale, df = oracle.mixture(np.eye(3)[2], given=2)
    heights = stats.t.pdf(curve.index.to_numpy()[:, None], df, location, scale) @ w
    assert list(curve) == pytest.approx(oracle.inclusion[2] * heights, rel=1e-4)
    assert np.trapezoid(curve, curve.index) == pytest.approx(0.998 * fit.inclusion.x2, rel=1e-3)


@pytest.mark.parametrize("prior", PRIORS, ids=repr)
@pytest.mark.parametrize("search", ["enumerate", "mcmc"])
def test_a_fit_can_be_pickled(prior, search):
    fit = bc.fit("y ~ .", collinear(0, p=3), prior, search=search)
    text = fit.summary()
    assert pickle.loads(pickle.dumps(fit)).summary() == text
