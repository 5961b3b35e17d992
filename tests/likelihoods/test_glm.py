"""Binary and count responses, against BAS's stored results and statsmodels."""

import json
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from oracle import PRIORS, GlmOracle, assert_same_posterior, collinear
from scipy import stats
from scipy.optimize import linprog
from scipy.special import expit

import bmacollin as bc
from benchmarks.designs import predictors
from bmacollin.models import Models
from bmacollin.sklearn import BMARegressor

PEERS = json.loads((Path(__file__).parents[1] / "data/peers-more.json").read_text())
FAMILIES = {"binomial": sm.families.Binomial(), "poisson": sm.families.Poisson()}


def problem(family, seed, n=120, p=4):
    data = collinear(seed, n=n, p=p)
    eta = 0.8 * (data.y - data.y.mean()) / data.y.std()
    rng = np.random.default_rng(seed)
    return data.assign(
        y=rng.binomial(1, expit(eta)) if family == "binomial" else rng.poisson(np.exp(eta))
    )


def brute(family, data, *priors, **options):
    return GlmOracle(
        FAMILIES[family], list(data.drop(columns="y").to_numpy().T), data.y, *priors, **options
    )


@pytest.mark.parametrize(
    ("name", "family", "prior"),
    [
        ("logistic_bic", "auto", bc.BIC()),
        ("logistic_test_based_g", "auto", bc.GPrior()),
        ("poisson_bic", "poisson", bc.BIC()),
    ],
)
def test_agrees_with_bas(name, family, prior):
    formula = PEERS[name]["call"].partition(";")[0]
    fit = bc.fit(formula, bc.datasets.load("birthwt"), prior, bc.Uniform(), family=family)
    assert fit.inclusion.to_dict() == pytest.approx(PEERS[name]["inclusion"], abs=1e-6)


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("prior", [p for p in PRIORS if not getattr(p, "laplace", False)], ids=repr)
def test_agrees_with_a_fit_of_each_model(family, prior):
    data = problem(family, len(repr(prior)))
    offset = np.linspace(-0.5, 0.5, len(data))
    oracle = brute(family, data, prior, bc.BetaBinomial(), offset=offset)
    fit = bc.fit("y ~ . - t + offset(log(t))", data.assign(t=np.exp(offset)), prior, family=family)
    assert list(fit.inclusion) == pytest.approx(oracle.inclusion, abs=1e-6)
    assert_same_posterior(fit.coef(), oracle.coef(), 0.005, moments=1e-5)
    assert list(fit.top(16, by="AIC").AIC) == pytest.approx(np.sort(oracle.field("aic")), abs=1e-6)
    new = data[:3].assign(t=2.0)
    predicted = fit.predict(new)
    for i, row in enumerate(data.to_numpy()[:3]):
        w, rates = oracle.rates(row[:-1], np.log(2))
        assert predicted["mean"][i] == pytest.approx(w @ rates, rel=1e-4)
        ends = np.log(2) + np.array(oracle.describe(row[:-1] - oracle.centre, 1)[2:])
        assert list(predicted.iloc[i, 2:]) == pytest.approx(
            FAMILIES[family].link.inverse(ends), rel=0.01
        )
        law = stats.bernoulli if family == "binomial" else stats.poisson
        assert fit.log_score(new)[i] == pytest.approx(np.log(w @ law.pmf(row[-1], rates)), abs=1e-3)


def test_many_terms_are_as_exact_though_hopeless_models_are_fitted_loosely(monkeypatch):
    data = problem("binomial", 1, n=300, p=12)
    data["y"] = np.where(data.x3 > data.x3.quantile(0.8), 1, data.y)
    quick = bc.fit("y ~ .", data)
    monkeypatch.setattr("bmacollin.likelihoods.glm.MANY_TERMS", 99)
    careful = bc.fit("y ~ .", data)
    assert list(quick.inclusion) == pytest.approx(list(careful.inclusion), abs=1e-7)
    assert_same_posterior(quick.coef(None), careful.coef(None).to_numpy(), moments=1e-5)
    logs = [list(fit.inclusion_table()["log Bayes factor"]) for fit in (quick, careful)]
    assert logs[0] == pytest.approx(logs[1], abs=1e-4)


def test_the_sd_of_a_prediction_is_that_of_the_draws():
    data = problem("binomial", 2)
    fit = bc.fit("y ~ .", data)
    draws = fit.sample(40_000)
    assert list(draws.columns) == list(fit.coef().index)
    chances = expit(draws.to_numpy() @ np.column_stack([np.ones(5), data.iloc[:5, :-1]]).T)
    assert list(fit.predict(data[:5]).sd) == pytest.approx(chances.std(axis=0), rel=0.03)


@pytest.mark.parametrize(
    ("no", "yes"), [(0, 1), (1, 2), (-1.0, 1.0), (False, True), ("no", "yes"), ("alive", "dead")]
)
def test_two_values_are_binomial_and_the_event_is_named(no, yes):
    data = problem("binomial", 0)
    coded = data.assign(y=[yes if y else no for y in data.y])
    fit = bc.fit("y ~ .", coded)
    assert fit.family == "binomial" and f"event is y = {yes}".removesuffix(".0") in fit.notes[0]
    assert fit.coef().equals(bc.fit("y ~ .", data).coef())
    assert fit.log_score(coded).equals(bc.fit("y ~ .", data).log_score(data))
    assert list(fit.fitted().fitted) == pytest.approx(list(fit.predict(coded)["mean"]))
    assert fit.predict(3 * data).drop(columns="sd").stack().between(0, 1).all()


def test_other_responses_stay_normal_and_small_counts_get_a_note():
    counts = problem("poisson", 0)
    fit = bc.fit("y ~ .", counts)
    assert fit.family == "normal" and "poisson" in fit.notes[0]
    assert not bc.fit("y ~ .", counts, family="normal").notes
    assert not bc.fit("y ~ .", counts.assign(y=counts.y + 500)).notes
    binary = problem("binomial", 0)
    assert BMARegressor().fit(binary.drop(columns="y"), binary.y).fit_.family == "normal"


def test_overdispersion_is_noted_and_allowed_for():
    looms = bc.datasets.load("warpbreaks")
    assert "quasipoisson" in bc.fit("breaks ~ .", looms, family="poisson").notes[0]
    assert not bc.fit(
        "y ~ .",
        problem("poisson", 3).assign(y=np.random.default_rng(0).poisson(3, 120)),
        family="poisson",
    ).notes
    blocks = [
        pd.get_dummies(looms[name], drop_first=True).to_numpy(float) for name in ("wool", "tension")
    ]
    full = sm.GLM(looms.breaks, sm.add_constant(np.hstack(blocks)), FAMILIES["poisson"]).fit()
    priors = bc.ZellnerSiow(), bc.Uniform()
    oracle = GlmOracle(
        FAMILIES["poisson"],
        blocks,
        looms.breaks,
        *priors,
        dispersion=full.pearson_chi2 / full.df_resid,
    )
    fit = bc.fit("breaks ~ .", looms, *priors, family="quasipoisson")
    assert list(fit.inclusion) == pytest.approx(oracle.inclusion, abs=1e-6)
    assert_same_posterior(fit.coef(), oracle.coef(), moments=1e-5)


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("search", ["enumerate", "mcmc"])
def test_a_rare_level_with_no_events_gets_a_half_added_and_a_note(family, search):
    data = problem(family, 0).assign(g=["rare"] * 6 + ["common", "other"] * 57)
    data.loc[:5, "y"] = 0
    fit = bc.fit("y ~ .", data, family=family, search=search)
    (note,) = (note for note in fit.notes if "Separation" in note)
    assert " g can" in note
    assert fit.coef(conditional=True).loc["g[T.rare]", ["mean", "sd"]].abs().max() < 4
    alone = bc.fit("y ~ g", data, bc.BIC(), always="g", family=family).coef()["mean"]
    odds = 0.5 / 6.5 if family == "binomial" else 0.5 / 6
    assert alone["Intercept"] + alone["g[T.rare]"] == pytest.approx(np.log(odds))


@pytest.mark.parametrize(
    ("rule", "names"), [("x1 > x1.median()", "x1 can"), ("a > b", "a and b can")]
)
def test_complete_separation_names_the_terms_and_has_zero_deviance(rule, names):
    data = problem("binomial", 0).assign(a=np.cos(np.arange(120)), b=np.sin(np.arange(120) ** 2))
    data["y"] = data.eval(rule)
    fit = bc.fit("y ~ .", data)
    assert f"Separation: {names}" in " ".join(fit.notes)
    assert fit.top(1).deviance[1] == pytest.approx(0, abs=1e-6)
    assert np.isfinite(fit.coef()).all(axis=None)
    assert np.mean((fit.fitted().fitted > 0.5) == data.y) > 0.95


def test_models_at_the_edge_of_separation_are_all_fitted():
    rng = np.random.default_rng(0)
    x = predictors("autoregressive", 120, 50, rng)
    y = x.iloc[:, ::5].sum(axis=1) + 1.5 * rng.normal(size=120) > 0
    likelihood = bc.fit("y ~ .", x.assign(y=y), max_size=1).posterior.likelihood
    holds = np.random.default_rng(1).random((1500, 50)) < 0.6
    deviance = np.zeros(len(holds))
    for fits in likelihood.fit(Models.from_dense(holds)):
        deviance[fits.rows] = fits.scores.misfit
    # The deviance is zero just if some plane has the events on one side and the rest on the other.
    sides = np.where(y, -1, 1)[:, None] * np.column_stack([x, np.ones(120)])
    for model, value in zip(holds[:40], deviance, strict=False):
        own = sides[:, [*model, True]]
        plane = linprog(np.zeros(own.shape[1]), own, -np.ones(120), bounds=(None, None))
        assert plane.success == (abs(value) < 1e-4)


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        (lambda y: 0 * y, {"family": "binomial"}, "constant"),
        (lambda y: ["yes"] * len(y), {}, "always yes"),
        (lambda y: y - 1, {"family": "poisson"}, "not negative, but row"),
        (lambda y: y + 0.5, {"family": "poisson"}, "whole number"),
        (lambda y: y, {"family": "binomial"}, "two values"),
        (lambda y: y.index < 2, {}, "too few events"),
        (lambda y: y > 0, {"weights": np.ones(120)}, "weights apply only"),
        (lambda y: y, {"family": "gamma"}, "family must be"),
    ],
)
def test_bad_responses_are_refused_by_cause(change, options, message):
    data = problem("poisson", 0)
    with pytest.raises(ValueError, match=message):
        bc.fit("y ~ .", data.assign(y=change(data.y)), **options)


def test_newtons_method_does_not_fail_silently(monkeypatch):
    monkeypatch.setattr("bmacollin.likelihoods.newton.MOST_STEPS", 2)
    with pytest.raises(ValueError, match="did not converge for the model with x0"):
        bc.fit("y ~ .", problem("binomial", 0))


def test_huge_counts_and_wild_predictors_converge():
    data = problem("poisson", 4)
    data["y"] = np.random.default_rng(0).poisson(1e7 * np.exp(data.x0 / data.x0.std()))
    data.loc[0, "x1"] = 1e5
    fit = bc.fit("y ~ .", data, family="poisson")
    assert fit.coef()["mean"].x0 == pytest.approx(1 / data.x0.std(), rel=1e-3)


def test_more_columns_than_rows_are_sampled():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(150, 200))
    data = (
        pd.DataFrame(x)
        .add_prefix("x")
        .assign(y=rng.binomial(1, expit(1.5 * x[:, 0] - 1.5 * x[:, 1])))
    )
    fit = bc.fit("y ~ .", data, max_size=6, search=bc.MCMC(0.02))
    assert list(fit.credible_sets().terms) in ([("x0",), ("x1",)], [("x1",), ("x0",)])


@pytest.mark.parametrize("family", ["binomial", "poisson", "quasipoisson"])
def test_every_answer_works_or_is_refused_by_name(family):
    data = problem(family, 5)
    data["twin"] = data.x0 + 0.01 * np.cos(np.arange(120))
    fit = bc.fit("y ~ .", data, family=family)
    assert family in fit.summary()
    ratios = fit.coef(ratio=True)
    assert ratios.to_numpy() == pytest.approx(np.exp(fit.coef().drop(columns="sd").to_numpy()))
    assert fit.occam().n_models > 1 == fit.select("mpm").n_models
    for plot in (bc.plots.model_space, bc.plots.coefficients, bc.plots.overview):
        plot(fit)
    plt.close("all")
    assert "stand-in" in set(bc.diagnose(fit).findings.kind)
    for call in (
        lambda: fit.select("bpm"),
        lambda: fit.top(by="Cp"),
        lambda: fit.predict(data, interval="new"),
    ):
        with pytest.raises(ValueError, match=family):
            call()
    with pytest.raises(ValueError, match="normal"):
        bc.fit("y ~ .", data, family="normal").coef(ratio=True)


def test_the_dispersion_of_a_small_table_comes_from_the_full_model():
    rng = np.random.default_rng(0)
    data = pd.DataFrame({"a": list("pqrstu") * 2, "b": np.repeat([0, 1], 6)})
    data["y"] = rng.poisson(np.tile([400, 300, 100, 90, 50, 10], 2))
    x = sm.add_constant(pd.get_dummies(data[["a", "b"]], drop_first=True).astype(float))
    full = sm.GLM(data.y, x, FAMILIES["poisson"]).fit()
    fit = bc.fit("y ~ .", data, family="quasipoisson")
    assert f"vary {full.pearson_chi2 / full.df_resid:.3g} times" in fit.notes[0]
    assert "poisson" in bc.fit("y ~ a + offset(b)", data).notes[0]
