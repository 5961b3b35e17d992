"""The true expectation, and the diagnostic."""

import numpy as np
import pandas as pd
import pytest
from oracle import Oracle, collinear
from scipy import integrate, special, stats

import bmacollin as bc
from bmacollin.study.wishart import Experiment


def test_expect_matches_a_one_dimensional_integral():
    # With one fixed predictor, the data enter only through a noncentral t statistic.
    n, beta = 15, 0.5

    def inclusion(t):
        return special.expit(n / 2 * np.log1p(t**2 / (n - 2)) - np.log(n) / 2)

    density = stats.nct(n - 2, beta * np.sqrt(n)).pdf
    truth = integrate.quad(lambda t: inclusion(t) * density(t), -8, 25)[0]
    s = bc.study.Scenarios([beta], [[1]], n)
    outcome = bc.study.expect(s, 2**14, intercept=True, design="fixed")
    assert outcome.inclusion[0, 0] == pytest.approx(truth, abs=1e-4)
    assert 0 < outcome.inclusion_error[0, 0] < 1e-4


@pytest.mark.parametrize("options", [{}, dict(prior=bc.ZellnerSiow(), intercept=True)])
def test_expect_matches_a_long_simulation(options):
    s = bc.study.thesis_grid(n=30)[::4001]
    ours, long = bc.study.expect(s, **options), bc.study.simulate(s, 40_000, **options)
    assert abs(ours.model_probability - long.model_probability).max() < 0.01
    assert abs(ours.coef - long.coef).max() < 0.03


@pytest.mark.parametrize("prior", [bc.AIC(), bc.EmpiricalBayes(), bc.ZellnerSiow()], ids=repr)
def test_a_study_weighs_a_data_set_as_brute_force_does(prior):
    s = bc.study.Scenarios([1, 0, -0.5], bc.study.correlation(0.8, 0.3, 0.5), n=20)
    model_prior = bc.Dilution(bc.BetaBinomial(2, 1))
    experiment, rng = Experiment(s, True, "random", prior, model_prior), np.random.default_rng(0)
    t = experiment.draw(rng, (1, 1))
    z = rng.normal(size=(20, 4))
    cross = experiment.cross_products(s.beta, s.corr, t)[:, :, 0, 0]
    rows = np.linalg.qr(z - z.mean(axis=0)).Q @ np.linalg.cholesky(cross).T
    oracle = Oracle(list(rows.T[:3]), rows[:, 3], prior, model_prior)
    result = experiment.analyse(s.beta, s.corr, t)
    assert result.inclusion.ravel() == pytest.approx(oracle.inclusion)
    assert result.coef.ravel() == pytest.approx(oracle.coef(None)[1:, 0])


@pytest.mark.parametrize("priors", [{}, dict(prior=bc.BIC(), model_prior=bc.Uniform())])
def test_the_smallest_effect_gives_average_inclusion_one_half(priors):
    x = collinear(4, n=40, p=8).drop(columns="y")
    table = bc.diagnose(x, **priors).terms
    s = bc.study.Scenarios(np.diag(table["smallest effect"]) * np.sqrt(39 / 40), x.corr(), 40)
    priors = dict(prior=bc.ZellnerSiow(), model_prior=bc.BetaBinomial()) | priors
    outcome = bc.study.expect(s, 1024, intercept=True, design="fixed", **priors)
    assert outcome.inclusion.diagonal() == pytest.approx(0.5, abs=0.05)
    assert list(table.VIF) == pytest.approx(np.linalg.inv(x.corr()).diagonal())


def kinds(subject):
    return list(bc.diagnose(subject).findings[["kind", "terms"]].itertuples(index=False, name=None))


def test_crime_police_spending_is_masked_and_changes_sign():
    crime = bc.datasets.load("uscrime")
    fit = bc.fit("y ~ .", np.log(crime.drop(columns="So")))
    assert {
        ("masked group", ("Po1", "Po2")),
        ("stand-in", ("Po1", "Po2")),
        ("sign", ("Po2",)),
    } <= set(kinds(fit))
    assert "Masked group: Po1 and Po2" in fit.summary()


@pytest.mark.parametrize("search", ["enumerate", "mcmc"])
def test_three_twins_are_one_masked_group_with_an_empty_median_model(search):
    rng = np.random.default_rng(1)
    x = rng.normal(size=(100, 6))
    x[:, :3] = 0.03 * x[:, :3] + rng.normal(size=(100, 1))
    data = pd.DataFrame(x).add_prefix("x").assign(y=x[:, :3].mean(axis=1) + rng.normal(size=100))
    found = kinds(bc.fit("y ~ .", data, search=search))
    assert ("masked group", ("x0", "x1", "x2")) in found
    assert "median model" in dict(found)


def test_independent_predictors_raise_no_alarm_and_a_hidden_sum_does():
    x = pd.DataFrame(np.random.default_rng(0).normal(size=(80, 7))).add_prefix("x")
    assert [kind for kind, _ in kinds(x)] == ["smallest effect"]
    found = kinds(x.assign(total=x.iloc[:, :5].sum(axis=1) + 0.1 * x.x6).drop(columns="x6"))
    assert "total" in [terms[0] for kind, terms in found if kind == "stand-in"]


def test_exact_twins_are_never_kept_alone():
    table = bc.diagnose(collinear(0, p=2).assign(y=lambda d: d.x0)).terms
    assert np.isinf(table[["VIF", "smallest effect"]]).all(axis=1).tolist() == [True, False, True]


def test_recovery_matches_the_study_of_the_same_truth():
    data = collinear(2, n=40, p=6)
    fit = bc.fit("y ~ .", data, bc.BIC(), bc.Uniform())
    best, x = fit.select("hpm"), data.drop(columns="y")
    sigma = np.sqrt((best.fitted().residual ** 2).sum() / (39 - best.inclusion.sum()))
    s = bc.study.Scenarios(best.coef()["mean"][1:] * x.std(ddof=0), x.corr(), 40, sigma)
    rate = bc.study.simulate(s, 5000, intercept=True, design="fixed").selection_rate[0]
    assert 0.1 < rate < 0.9
    assert bc.diagnose(fit).recovery.recovered[0] == pytest.approx(rate, abs=0.08)


def test_more_predictors_than_rows_under_the_default_priors():
    data = collinear(0, n=12, p=20)
    smallest = bc.diagnose(data.drop(columns="y")).terms["smallest effect"]
    assert (smallest > 0.5).all()
