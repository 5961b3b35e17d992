"""Weight that every chain has missed, but that can be worked out."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from oracle import collinear

import bmacollin as bc
from bmacollin.search.audit import Audit
from bmacollin.search.modes import Peaks


def wide(n, p, effect=0):
    x = np.random.default_rng(0).normal(size=(n, p + 1))
    return pd.DataFrame(x[:, 1:]).add_prefix("x").assign(y=x[:, 0] + effect * x[:, 1])


def test_weak_evidence_among_more_columns_than_rows_is_not_called_converged():
    data = wide(100, 150)
    # By brute force, the largest models alone outweigh the null model.
    rng = np.random.default_rng(0)
    centred = (data - data.mean()).to_numpy()
    x, y = centred[:, :-1], centred[:, -1]
    rss = [np.linalg.lstsq(x[:, rng.permutation(150)[:98]], y)[1][0] for _ in range(300)]
    evidence = bc.ZellnerSiow().evidence(np.array(rss) / (y @ y), np.full(300, 98), 100, 99)
    assert np.exp(evidence.log_bayes_factor).mean() > 0.5

    with pytest.warns(RuntimeWarning, match="nearly as many columns as rows.*max_size"):
        fit = bc.fit("y ~ .", data, search=bc.MCMC(max_steps=300))
    assert not fit.converged and fit.inclusion_error.median() > 0.3
    assert set(fit.inclusion_table()["evidence"]) == {"not resolved by the sample"}
    assert bc.fit("y ~ .", data, max_size=10).converged


def test_strong_evidence_raises_no_alarm():
    fit = bc.fit("y ~ .", wide(100, 150, effect=1.5))
    assert fit.converged and fit.inclusion.x0 > 0.999


def test_few_rows_let_the_chains_reach_the_largest_models():
    data = wide(12, 20)
    exact, sampled = (bc.fit("y ~ .", data, search=s) for s in ("enumerate", bc.MCMC(0.008)))
    assert exact.inclusion.sum() > 4
    assert sampled.converged
    assert list(sampled.inclusion) == pytest.approx(list(exact.inclusion), abs=0.025)


def test_a_peak_without_its_visits_is_weighed_by_its_height():
    posterior = bc.fit("y ~ .", collinear(0, p=8, signal=0.3)).posterior
    models = posterior.best
    peaks = Peaks(models.models[[0, 9]].dense(), models.log_posterior[[0, 9]])
    audit = Audit(posterior.space, np.random.default_rng(0))
    visits = replace(models, log_weight=models.log_posterior - posterior.log_normaliser)
    assert not audit.shortfall(visits, peaks, posterior.inclusion).of_peaks.any()
    found = audit.shortfall(visits[np.arange(len(visits)) != 9], peaks, posterior.inclusion)
    expected = np.exp(visits.log_weight[9]) * abs(peaks.holds[1] - posterior.inclusion)
    assert found.of_peaks == pytest.approx(expected)
