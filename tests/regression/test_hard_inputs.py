"""Inputs that have broken other BMA tools."""

import itertools
import warnings

import matplotlib.pyplot as plt
import mpmath as mp
import numpy as np
import pandas as pd
import pytest
from oracle import PRIORS, Oracle, assert_same_posterior, brute, collinear

import bmacollin as bc

G = bc.GPrior(), bc.Uniform()


def test_intercept_is_on_the_original_scale():
    rng = np.random.default_rng(0)
    x = 100 + rng.normal(size=40)
    data = pd.DataFrame({"x": x, "z": rng.normal(size=40), "y": 3 + 2 * x + rng.normal(size=40)})
    fit = bc.fit("y ~ .", data, *G)
    coef = fit.coef()
    assert_same_posterior(coef, brute(data, *G).coef())
    assert coef.sd.Intercept > 10
    by_hand = coef["mean"].Intercept + data[["x", "z"]] @ coef["mean"][["x", "z"]]
    assert list(fit.predict(data)["mean"]) == pytest.approx(list(by_hand))


def test_best_predictive_model_of_the_crime_data():
    crime = bc.datasets.load("uscrime")
    crime = np.log(crime.drop(columns="So")).assign(So=crime.So)
    fit = bc.fit("y ~ .", crime, *G)
    best, coef = fit.select("bpm"), fit.select("bpm").coef()["mean"][1:]
    assert best.top().terms[1] == tuple(coef.index[coef != 0]) != fit.top().terms[1]
    assert best.predict(crime[:5]).to_numpy() == pytest.approx(best.predict(crime)[:5].to_numpy())
    x = (crime - crime.mean()).drop(columns="y").to_numpy()
    y, target = (
        (crime.y - crime.y.mean()).to_numpy(),
        fit.fitted().fitted.to_numpy() - crime.y.mean(),
    )
    loss = {
        m: np.sum((47 / 48 * x[:, m] @ np.linalg.lstsq(x[:, m], y)[0] - target) ** 2)
        for k in range(16)
        for m in itertools.combinations(range(15), k)
    }
    assert min(loss, key=loss.get) == tuple(np.flatnonzero(coef))


@pytest.mark.parametrize("formula", ["len ~ supp * C(dose)", "len ~ supp + poly(dose, 2)"])
@pytest.mark.parametrize("dtype", [object, "string", "category"])
def test_predictions_do_not_depend_on_the_other_rows(formula, dtype):
    data = bc.datasets.load("toothgrowth").astype({"supp": dtype})
    fit = bc.fit(formula, data)
    for rows in ([41], data.index[data.supp == "VC"], []):
        expected = fit.predict(data).loc[rows]
        pd.testing.assert_frame_equal(fit.predict(data.loc[rows]), expected)
    with pytest.raises(ValueError, match=r"'supp'.*'XX'"):
        fit.predict(data.assign(supp="XX"))
    if "C(" in formula:
        with pytest.raises(ValueError, match=r"'dose'.*3"):
            fit.predict(data.assign(dose=3))


@pytest.mark.parametrize(
    "make",
    [
        lambda d: bc.fit("y ~ x0", d),
        lambda d: bc.fit("y ~ x0", d, search="mcmc"),
        lambda d: bc.fit("y ~ x0 + x1", d, always=["x0", "x1"]),
        lambda d: bc.fit("y ~ x0 + x1", d, always=["x0", "x1"], search="mcmc"),
        lambda d: bc.fit("y ~ .", d, bc.EmpiricalBayes(), max_size=0),
        lambda d: bc.fit("y ~ .", d, bc.EmpiricalBayes()),
        lambda d: bc.fit("y ~ .", d).occam(1),
        lambda d: bc.fit("y ~ .", d, bc.BIC()).select("mpm"),
    ],
    ids=[
        "one",
        "one sampled",
        "forced",
        "forced sampled",
        "size 0",
        "g = 0",
        "window",
        "empty median",
    ],
)
def test_degenerate_fits_answer_everything(make):
    data = collinear(0, p=3, signal=0)
    fit = make(data)
    assert np.isfinite(
        pd.concat([fit.coef(), fit.predict(data), fit.predict(data, 0.5, "mean")], join="inner")
    ).all(axis=None)
    assert np.isfinite(fit.sample(5)).all(axis=None) and np.isfinite(fit.log_score(data)).all()
    assert fit.size_distribution().sum().to_numpy() == pytest.approx(1)
    assert "Intercept" in fit.summary()
    for plot in (bc.plots.model_space, bc.plots.coefficients, bc.plots.overview):
        plot(fit)
    assert bc.diagnose(fit).plot().get_xlabel()
    plt.close("all")


def test_missing_and_infinite_values_are_named():
    data = collinear(0).rename(index="r{}".format)
    fit = bc.fit("y ~ .", data)
    for column, value in itertools.product(["x2", "y"], [np.nan, np.inf]):
        bad = data.copy()
        bad.loc["r7", column] = value
        with pytest.raises(ValueError, match=f"'{column}'.* row r7"):
            bc.fit("y ~ .", bad)
        with pytest.raises(ValueError, match=f"'{column}'.* row r7"):
            fit.log_score(bad) if column == "y" else fit.predict(bad)
    with pytest.raises(ValueError, match=r"'log\(z\)'.* row r0"):
        bc.fit("y ~ log(z)", data.assign(z=range(30)))


def test_dropping_rows_treats_every_model_alike():
    data = collinear(0)
    holes = data.assign(
        x1=data.x1.where(data.index != 3), y=data.y.where(data.index != 9), unused=np.nan
    )
    fit = bc.fit("y ~ . - unused", holes, missing="drop")
    assert (fit.n, fit.dropped) == (28, 2)
    assert fit.inclusion.equals(bc.fit("y ~ .", data.drop([3, 9])).inclusion)


def test_more_predictors_than_rows():
    data = collinear(0, n=14, p=16)
    fit = bc.fit("y ~ .", data)
    assert fit.size_distribution().loc[13:].sum(axis=None) == 0 < fit.size_distribution().prior[12]
    assert "prior zero" in " ".join(fit.summary().split())
    assert np.isfinite(fit.coef()).all(axis=None)
    with pytest.raises(ValueError, match="max_size"):
        bc.fit("y ~ .", data, bc.BIC())
    assert bc.fit("y ~ .", data, bc.BIC(), max_size=1).n_models == 17


@pytest.mark.parametrize(
    ("extra", "names"),
    [
        (lambda d: {"twin": d.x0}, ("x0", "twin")),
        (lambda d: {"total": d.x0 + d.x1}, ("x0", "x1", "total")),
        (lambda d: {f"d{i}": 1.0 * (d.index % 3 == i) for i in range(3)}, ("d0", "d1", "d2")),
    ],
)
@pytest.mark.parametrize("search", ["enumerate", "mcmc"])
def test_exact_collinearity(extra, names, search):
    data = collinear(0, p=3)
    data = data.assign(**extra(data))
    fit, oracle = bc.fit("y ~ .", data, *G, search=search), brute(data, *G)
    tolerance = 1e-9 if search == "enumerate" else 0.02
    assert fit.inclusion.to_numpy() == pytest.approx(oracle.inclusion, abs=tolerance)
    assert list(fit.prior_inclusion) == pytest.approx(oracle.prior @ oracle.member, abs=tolerance)
    assert fit.probability(all_of=names) == 0
    assert ", ".join(names) in fit.notes[0]
    assert bc.diagnose(fit).findings.set_index("kind").terms["dependent set"] == names


def test_correlation_0_999999_matches_high_precision():
    z = np.random.default_rng(0).normal(size=(50, 4))
    data = pd.DataFrame({"a": z[:, 0], "b": z[:, 0] + 0.0014 * z[:, 1], "c": z[:, 2]})
    data["y"] = data.a + 0.3 * z[:, 1] + z[:, 3]
    models, weight = np.array(list(itertools.product([False, True], repeat=3))), []
    with mp.workdps(50):
        y = mp.matrix(data.y.tolist())
        rss = [
            mp.qr_solve(mp.matrix(np.c_[np.ones(50), data.to_numpy()[:, :3][:, m]].tolist()), y)[1]
            ** 2
            for m in models
        ]
        weight = np.array(
            [
                51 ** (-m.sum() / 2) * (1 + 50 * r / rss[0]) ** -24.5
                for m, r in zip(models, rss, strict=True)
            ]
        )
        expected = (weight @ models / weight.sum()).astype(float)
    assert bc.fit("y ~ .", data, *G).inclusion.to_numpy() == pytest.approx(expected, abs=1e-8)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda d: d.assign(y=d.x0 - 2 * d.x3), "exact function"),
        (lambda d: d.assign(y=0.1), "response 'y' is constant"),
        (lambda d: d.assign(x1=1 / 3), "predictor 'x1' is constant"),
        (lambda d: d.assign(x1="a"), "predictor 'x1' is constant"),
        (lambda d: d.assign(x1=["n/a", *map(str, d.x1[1:])]), "'x1'.* row 0 has 'n/a'"),
        (lambda d: d.assign(x1=[*d.x1[1:], "1,5"]), "'x1'.* row 29 has '1,5'"),
        (lambda d: d.assign(x1=["1", "2"] * 15), "'x1'.* stored as text"),
        (lambda d: d.assign(city=d.index.map("town {}".format)), "'city'.* row names"),
        (lambda d: d.assign(day=pd.date_range("2020", periods=30)), "'day' holds dates"),
        (lambda d: d.assign(y=["a", "b", "c"] * 10), "'y' should hold numbers"),
        (lambda d: d.rename(columns={"x1": "x0"}), "two columns named 'x0'"),
        (lambda d: d[:3], "at least 4"),
    ],
)
def test_bad_data_is_refused_by_cause(change, message):
    with pytest.raises(ValueError, match=message):
        bc.fit("y ~ .", change(collinear(0)))


def test_an_exact_fit_is_refused_when_predictors_outnumber_rows():
    data = collinear(0, n=14, p=16)
    with pytest.raises(ValueError, match="exact function"):
        bc.fit("y ~ .", data.assign(y=data.x0 + data.x1))


def test_a_large_model_that_fits_exactly_by_chance_is_no_error():
    likelihood = bc.fit("y ~ .", collinear(0, n=100, p=300), max_size=1).posterior.likelihood
    perfect = np.zeros((1, 1, 1))
    assert np.isfinite(likelihood.score(perfect, np.array([92])).evidence.log_bayes_factor).all()
    with pytest.raises(ValueError, match="exact function"):
        likelihood.score(perfect, np.array([50]))


def test_weights_over_four_orders_of_magnitude():
    data, w = collinear(0, p=3), np.geomspace(0.01, 100, 30)
    fit, oracle = bc.fit("y ~ .", data.assign(w=w), *G, weights="w"), brute(data, *G, w=w)
    assert fit.top(1, by="R2")["R²"][1] == pytest.approx(oracle.field("r2").max())
    assert_same_posterior(fit.coef(), oracle.coef())
    x = data.to_numpy()[:1, :3]
    assert_same_posterior(fit.predict(data[:1]), oracle.predict(x))
    assert_same_posterior(fit.predict(data[:1], weights=2), oracle.predict(x, w.mean() / 2))
    shuffled = pd.Series(w)[::-1]
    assert bc.fit("y ~ .", data, *G, weights=shuffled).inclusion.equals(fit.inclusion)


@pytest.mark.parametrize(
    ("n", "r2"), [(10_000, 0.001), (30, 0.9999), (1_000_000, 0.3), (1_000_000, 1e-6)]
)
@pytest.mark.parametrize("prior", [bc.ZellnerSiow(), bc.HyperG(), bc.HyperGN()], ids=repr)
def test_extreme_fits_match_high_precision_quadrature(n, r2, prior):
    z = np.random.default_rng(0).normal(size=(n, 2))
    x, e = np.linalg.qr(z - z.mean(axis=0)).Q.T
    fit = bc.fit("y ~ x", pd.DataFrame({"x": x, "y": np.sqrt(r2) * x + np.sqrt(1 - r2) * e}), prior)

    def integrand(log_g, power):
        g, scale = mp.exp(log_g), n if isinstance(prior, bc.HyperGN) else 1
        density = (1 + g / scale) ** -1.5 / 2 / scale
        if isinstance(prior, bc.ZellnerSiow):
            density = mp.sqrt(n / 2 / mp.pi) * g**-1.5 * mp.exp(-n / (2 * g))
        factor = (1 + g) ** ((n - 2) / 2) * (1 + g * (1 - mp.mpf(r2))) ** (-(n - 1) / 2)
        return factor * density * g * (g / (1 + g)) ** power

    with mp.workdps(25):
        total, shrunk = (mp.quad(lambda u, p=p: integrand(u, p), range(-24, 65, 8)) for p in (0, 1))
    assert fit.top(1, by="R2")["log BF vs null"][1] == pytest.approx(float(mp.log(total)), abs=1e-6)
    shrinkage = fit.coef(None, conditional=True)["mean"].x / np.sqrt(r2)
    assert shrinkage == pytest.approx(float(shrunk / total), abs=1e-7)
    assert fit.top().probability.sum() == pytest.approx(1)


def test_column_scales_of_1e8_change_nothing():
    data = collinear(0)
    scaled = bc.fit("y ~ .", data * [1e8, 1e-8, 1, 1e8, 1e-8, 1e-8])
    assert scaled.inclusion.to_numpy() == pytest.approx(bc.fit("y ~ .", data).inclusion, abs=1e-10)


def test_beta_binomial_counts_only_free_terms():
    top = bc.fit("y ~ .", collinear(0, p=4), always=["x0", "x1"]).top()
    prior = (top.probability / top["Bayes factor"]).set_axis(top.terms.map(len)).sort_index()
    assert list(prior / prior.sum()) == pytest.approx([1 / 3, 1 / 6, 1 / 6, 1 / 3])


@pytest.mark.parametrize("search", ["enumerate", "mcmc"])
def test_max_size_leaves_56_models(search):
    fit = bc.fit("y ~ .", collinear(0, p=10, signal=0.2), max_size=2, search=search)
    assert fit.n_models == len(fit.top(100)) == 56


def test_heredity_sets_the_prior_that_bayes_factors_use():
    data = collinear(0)
    fit = bc.fit("y ~ x0 * x1", data, *G)
    oracle = Oracle(
        [data.x0, data.x1, data.x0 * data.x1], data.y, *G, allowed=lambda m: m[2] <= m[:2].all()
    )
    assert fit.n_models == 5
    assert list(fit.prior_inclusion) == pytest.approx([3 / 5, 3 / 5, 1 / 5])
    assert fit.bayes_factor("x1:x0") == pytest.approx(
        4 * oracle.inclusion[2] / (1 - oracle.inclusion[2])
    )


def test_prior_parameters_are_checked_by_name():
    data = collinear(0)
    integer, real = (bc.fit("y ~ .", data, bc.GPrior(g)) for g in (100, 100.0))
    assert integer.inclusion.equals(real.inclusion)
    for make, name, value in [(bc.GPrior, "g", -1), (bc.HyperG, "a", 2), (bc.Bernoulli, "rate", 1)]:
        with pytest.raises(ValueError, match=f"^{name} must"):
            make(**{name: value})


def test_qualifications_survive_silenced_warnings():
    data = collinear(0).assign(twin=lambda d: d.x0, x1=lambda d: d.x1.where(d.index > 0))
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        fit = bc.fit("y ~ .", data, missing="drop", search=bc.MCMC(1e-6, max_steps=100))
    assert not fit.converged
    for words in ("exactly collinear", "dropped", "NOT converged"):
        assert words in " ".join(fit.summary().split()) and words in fit.summary()._repr_html_()


@pytest.mark.parametrize("prior", PRIORS, ids=repr)
@pytest.mark.parametrize("n", [5, 7, 14])
def test_a_close_fit_to_very_few_rows(prior, n):
    data = collinear(n, n=n, p=3, signal=300)
    fit = bc.fit("y ~ .", data, prior, max_size=3)
    truth = Oracle(
        [data[[c]].to_numpy() for c in fit.terms], data.y.to_numpy(), prior, fit.model_prior
    )
    assert list(fit.inclusion) == pytest.approx(list(truth.inclusion), abs=1e-6)
    assert np.isfinite(fit.coef()).all(axis=None) and (fit.coef().sd > 0).all()
