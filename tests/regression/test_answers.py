"""Single answers of a fit, against brute force."""

import numpy as np
import pytest
from oracle import Oracle, assert_same_posterior, brute, collinear
from scipy.special import logsumexp

import bmacollin as bc

PRIORS = bc.GPrior(), bc.Uniform()


def test_forcing_an_interaction_forces_its_main_effects():
    data = collinear(0, p=3)
    fit = bc.fit("y ~ x0 + x1 + x2 + x0:x1", data, *PRIORS, always="x0:x1")
    blocks = [data.x0, data.x1, data.x2, data.x0 * data.x1]
    oracle = Oracle(blocks, data.y, *PRIORS, forced=[0, 1, 3])
    assert list(fit.inclusion) == pytest.approx(oracle.inclusion)
    assert_same_posterior(fit.coef(), oracle.coef())


def test_the_absence_of_one_term():
    data = collinear(0, p=3)
    fit = bc.fit("y ~ .", data, *PRIORS)
    absent = 1 - brute(data, *PRIORS).inclusion[1]
    assert fit.probability(none_of="x1") == pytest.approx(absent)
    assert fit.bayes_factor(none_of="x1") == pytest.approx(absent / (1 - absent))


def test_odds_keep_their_digits_as_inclusion_nears_one():
    for signal in np.linspace(0.5, 2, 16):
        data = collinear(0, n=100, p=4, signal=signal)
        oracle = brute(data, *PRIORS)
        odds = [logsumexp(oracle.log_bf[m]) - logsumexp(oracle.log_bf[~m]) for m in oracle.member.T]
        table = bc.fit("y ~ .", data, *PRIORS).inclusion_table()
        assert list(table["log Bayes factor"]) == pytest.approx(odds, abs=1e-6)


def test_the_log_score_allows_for_an_offset():
    data = collinear(0, p=3)
    fit = bc.fit("y ~ x0 + x1 + offset(x2)", data, *PRIORS)
    oracle = Oracle([data.x0, data.x1], data.y - data.x2, *PRIORS)
    expected = [oracle.log_score(row[:2], row[3] - row[2]) for row in data[:3].to_numpy()]
    assert list(fit.log_score(data[:3])) == pytest.approx(expected, abs=1e-4)
