"""The true expectation against an integral, a simulation and brute force."""

import numpy as np
import pytest
from oracle import Oracle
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
    for rate in ("selection_rate", "importance_rate", "success_rate"):
        assert getattr(ours, rate) == pytest.approx(getattr(long, rate), abs=0.04)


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


class OnlySizes(bc.ModelPrior):
    def __init__(self, *sizes):
        self.sizes = sizes

    def log_weight(self, size, p):
        return np.where(np.isin(size, self.sizes), 0.0, -np.inf)


@pytest.mark.parametrize("average", [bc.study.simulate, bc.study.expect])
def test_a_prior_may_rule_out_sizes(average):
    class Nearly(OnlySizes):
        def log_weight(self, size, p):
            return np.maximum(super().log_weight(size, p), -500)

    s = bc.study.Scenarios([[1, 0.3, 0], [1, 0, 0], [0, 0, 0]], np.eye(3), n=20)
    ours = average(s, model_prior=OnlySizes(1, 3))
    limit = average(s, model_prior=Nearly(1, 3))
    assert not ours.model_probability[:, [0, 4, 5, 6]].any()
    for name in ("model_probability", "coef", "log_odds", "margin", "margin_error", "success_rate"):
        assert getattr(ours, name) == pytest.approx(getattr(limit, name)), name
    assert average(s, model_prior=OnlySizes(0)).margin == pytest.approx([-1, -1, 1])
    with pytest.raises(ValueError, match="finite log weight"):
        average(s, model_prior=OnlySizes())


def test_stated_errors_match_the_spread_over_seeds():
    s = bc.study.Scenarios([0.3, 1], np.eye(2), n=60)
    runs = [bc.study.expect(s, 256, seed) for seed in range(100)]
    for name in ("inclusion", "coef", "margin"):
        stated = np.sqrt(np.mean([getattr(run, f"{name}_error").flat[0] ** 2 for run in runs]))
        spread = np.std([getattr(run, name).flat[0] for run in runs])
        assert stated == pytest.approx(spread, rel=0.3), name
