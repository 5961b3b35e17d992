"""The diagnostic."""

import numpy as np
import pandas as pd
import pytest
from oracle import brute, collinear

import bmacollin as bc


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


@pytest.mark.parametrize(("p", "signal"), [(6, 0.7), (3, 0.3)])
def test_recovery_matches_the_study_of_the_same_truth(p, signal):
    data = collinear(2, n=40, p=p, signal=signal)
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


@pytest.mark.parametrize("always", [(), "x3"])
def test_effects_and_correlations_keep_their_signs_and_units(always):
    data = collinear(0, n=60, p=4)
    fit = bc.fit("y ~ .", data, always=always)
    table = bc.diagnose(fit).terms
    x = data.drop(columns="y")
    sigma = np.sqrt(np.mean(fit.sample(50_000).sigma ** 2))
    expected = fit.coef(None, conditional=True)["mean"][1:] * x.std() / sigma
    assert list(table["effect if included"]) == pytest.approx(list(expected), rel=0.005)
    assert expected.min() < 0 < expected.max()
    for term, row in table.iterrows():
        others = x.corr()[term].drop(term)
        assert row["stand-ins"][0] == others.abs().idxmax()
        assert row["correlation"] == pytest.approx(others[others.abs().idxmax()])


def test_the_smallest_effect_allows_for_a_forced_twin():
    x = collinear(1, n=50, p=4).drop(columns="y")
    x["twin"] = x.x0 + 0.3 * x.x0.std() * np.random.default_rng(0).normal(size=50)
    effect = bc.diagnose(x, always="twin").terms["smallest effect"].x0
    responses = effect * (x.x0 / x.x0.std()).to_numpy() + np.random.default_rng(1).normal(
        size=(200, 50)
    )
    found = [bc.fit("y ~ .", x.assign(y=y), always="twin").inclusion.x0 for y in responses]
    assert np.mean(found) == pytest.approx(0.5, abs=0.07)


def test_a_doubtful_sign_is_given_with_its_shares():
    data = collinear(13, p=4)
    priors = bc.GPrior(), bc.Bernoulli(0.8)
    oracle = brute(data, *priors)
    positive = oracle.p @ (oracle.field("estimate")[:, 3] > 0) / oracle.inclusion[3]
    found = bc.diagnose(bc.fit("y ~ .", data, *priors)).findings
    (message,) = found.message[found.kind == "sign"]
    assert (
        f"positive in {positive:.0%} of those models and negative in {1 - positive:.0%}" in message
    )


def test_a_factor_gets_fox_and_monettes_gvif():
    x = collinear(0, n=60, p=3).drop(columns="y")
    x["f"] = pd.qcut(x.x0, 3, labels=list("abc"))
    r = pd.get_dummies(x, drop_first=True).corr().to_numpy()
    gvif = np.linalg.det(r[:3, :3]) * np.linalg.det(r[3:, 3:]) / np.linalg.det(r)
    assert bc.diagnose(x).terms.VIF.f == pytest.approx(gvif)


def test_correlations_that_chance_explains_make_no_stand_in():
    x = pd.DataFrame(np.random.default_rng(0).normal(size=(8, 12))).add_prefix("x")
    assert abs(np.triu(x.corr(), 1)).max() > 0.8
    assert "stand-in" not in dict(kinds(x))
