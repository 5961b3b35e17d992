"""Peaks that no single flip leads towards. `make accuracy` tries hundreds more."""

import numpy as np
import pandas as pd
import pytest

import bmacollin as bc
from benchmarks import hard


def frame(x, y):
    return pd.DataFrame(x).add_prefix("x").assign(y=y)


def test_a_team_is_found_behind_its_proxy():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(100, 300))
    hidden, *noise = rng.normal(size=(3, 100))
    x[:, 2] = x[:, 0] + x[:, 1] + 0.1 * hidden
    x[:, 3] = hidden + 0.3 * noise[0]
    fit = bc.fit("y ~ .", frame(x, hidden + 0.3 * noise[1]))
    assert fit.converged and fit.inclusion[:3].min() > 0.99


def test_a_team_of_five_is_found():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(200, 26))
    hidden, noise = rng.normal(size=(2, 200))
    x[:, 4] = x[:, :4].sum(axis=1) + 0.05 * hidden
    fit = bc.fit("y ~ .", frame(x, hidden + 0.3 * noise))
    assert fit.search == "mcmc" and fit.converged and fit.inclusion[:5].min() > 0.99


@pytest.mark.parametrize("size", [8, 11])
def test_a_large_team_is_found_among_more_columns_than_rows(size):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(150, 300))
    hidden, noise = rng.normal(size=(2, 150))
    x[:, 0] = x[:, 1:size].sum(axis=1) + 0.02 * hidden
    fit = bc.fit("y ~ .", frame(x, hidden + 0.2 * noise))
    assert fit.converged and fit.inclusion[:size].min() > 0.99


def test_teams_that_are_each_worth_too_little_are_found_together():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(70, 200))
    hidden = rng.normal(size=(3, 70))
    for team in range(3):
        x[:, 5 * team] = x[:, 5 * team + 1 : 5 * team + 5].sum(axis=1) + 0.02 * hidden[team]
    data = frame(x, hidden.sum(axis=0) + 0.05 * rng.normal(size=70))
    assert bc.fit("y ~ .", data).inclusion[:15].min() > 0.99


def test_many_effects_are_found_among_more_columns_than_rows():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(100, 150))
    fit = bc.fit("y ~ .", frame(x, x[:, :40].sum(axis=1) + 0.3 * rng.normal(size=100)))
    assert fit.inclusion[:40].min() > 0.99


def test_chains_cross_between_three_independent_pairs_of_rivals():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(200, 16))
    hidden = rng.normal(size=(3, 200))
    for pair in range(6):
        x[:, 2 * pair + 1] = x[:, 2 * pair] + 0.05 * (
            hidden[pair // 2] + 0.01 * rng.normal(size=200)
        )
    data = frame(x, hidden.sum(axis=0) + 0.3 * rng.normal(size=200))
    options = dict(prior=bc.GPrior(), model_prior=bc.Bernoulli(0.01))
    exact, sampled = (bc.fit("y ~ .", data, **options, search=s) for s in ("enumerate", "mcmc"))
    assert exact.inclusion[:12].between(0.05, 0.95).all()
    assert list(sampled.inclusion) == pytest.approx(list(exact.inclusion), abs=0.02)


def test_the_timing_of_jumps_does_not_favour_the_highest_peak():
    planted = hard.draw(108, 1)[1]  # three rival teams, with shares of about 4, 14 and 82%
    arguments = "y ~ .", planted.data[[*planted.core, "y"]], bc.GPrior(), bc.Bernoulli(0.001)
    few_chains = bc.MCMC(0.012, chains=16)  # each then has most say in when its group jumps
    fits = [bc.fit(*arguments, search=few_chains, seed=seed) for seed in range(8)]
    average = np.mean([fit.inclusion for fit in fits], axis=0)
    assert average == pytest.approx(list(bc.fit(*arguments).inclusion), abs=0.01)


def test_rivals_keep_their_shares_when_odds_would_overflow():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(2000, 8))
    hidden = rng.normal(size=2000)
    for first in (0, 3):
        x[:, first + 2] = (
            x[:, first] + x[:, first + 1] + 0.1 * (hidden + 0.008 * rng.normal(size=2000))
        )
    data = frame(x, hidden + 0.3 * rng.normal(size=2000))
    exact, sampled = (bc.fit("y ~ .", data, search=s) for s in ("enumerate", "mcmc"))
    assert 0.02 < exact.inclusion[:6].min() < 0.4
    assert list(sampled.inclusion) == pytest.approx(list(exact.inclusion), abs=0.02)


def test_a_start_that_all_chains_share_is_not_taken_for_convergence():
    _, planted = hard.draw(17, 2027)  # every chain starts on the null model, e^9 below the team
    assert hard.judge(planted, 17)[0] < 0.005


def test_rounding_error_stays_below_the_rss_of_nearly_saturated_models():
    data = hard.draw(89, 1)[1].data  # chains wander up to 98 columns on 100 rows
    with pytest.warns(RuntimeWarning, match="NOT converged"):
        visited = bc.fit("y ~ .", data, seed=89).posterior.source.batch
    closest = visited[np.argsort(visited.misfit)[:20]]
    centred = (data - data.mean()).to_numpy()
    x, y = centred[:, :-1], centred[:, -1]
    exact = [np.linalg.lstsq(x[:, holds], y)[1][0] / (y @ y) for holds in closest.models.dense()]
    assert closest.misfit == pytest.approx(exact, rel=0.05, abs=1e-10)


@pytest.mark.parametrize("kind", hard.KINDS)
def test_planted_problems(kind):
    planted = hard.plant(kind, 100, 60, np.random.default_rng(len(kind)))
    error, fit = hard.judge(planted, 0)
    assert fit.converged and error < 0.02


@pytest.mark.parametrize("kind", ["faint team", "rival teams", "twins", "factors"])
def test_the_planted_truth_is_what_enumeration_gives(kind):
    rng = np.random.default_rng(1)
    planted = hard.plant(kind, 200, 21, rng)
    exact = bc.fit("y ~ .", planted.data).inclusion[planted.core]
    assert list(hard.truth(planted, rng)) == pytest.approx(list(exact), abs=0.01)
