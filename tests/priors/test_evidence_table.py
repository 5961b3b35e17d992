"""The table of a mixture's evidence: right at every size, lazy, and free of history."""

import pickle

import numpy as np
import pytest
from scipy.special import logsumexp

import bmacollin as bc
from bmacollin.priors import table

N = 1200
RSS = np.array([0.999, 0.8, 0.5, 0.2, 0.01])


@pytest.mark.parametrize("prior", [bc.ZellnerSiow(), bc.HyperG(), bc.HyperGN()], ids=repr)
def test_every_band_matches_a_plain_sum_over_g(prior):
    sizes = np.array([1, 32, 33, 40, 41, 207, 950, N - 2])
    found = prior.evidence(RSS, sizes[:, None], N, N - 1)
    log_g, step = np.linspace(-40, 70, 22_001, retstep=True)
    g = np.exp(log_g)
    for row, k in enumerate(sizes):
        log_bf = (N - 1 - k) / 2 * np.log1p(g) - (N - 1) / 2 * np.log1p(g * RSS[:, None])
        terms = log_bf + prior.log_density(g, N) + log_g
        total = logsumexp(terms, axis=1)
        weights = np.exp(terms - total[:, None])
        assert found.log_bayes_factor[row] == pytest.approx(total + np.log(step), abs=1e-7)
        assert found.t[row] == pytest.approx(weights @ (1 + g) ** -1, rel=1e-7)
        assert found.t2[row] == pytest.approx(weights @ (1 + g) ** -2, rel=1e-7)


@pytest.mark.parametrize("most", [0, table.MAX_BYTES])
def test_a_value_never_depends_on_earlier_calls(most, monkeypatch):
    monkeypatch.setattr(table, "MAX_BYTES", most)
    used = bc.ZellnerSiow().for_sample(N, N - 1)
    for k in ([200], [3], [0, 3, 50, 200, 201], [50]):
        k = np.array(k, np.uint8)[:, None]
        assert np.array_equal(used(RSS, k), bc.ZellnerSiow().evidence(RSS, k, N, N - 1))


def test_only_the_bands_in_use_are_built_and_kept_within_the_limit(monkeypatch):
    evidence = bc.ZellnerSiow().for_sample(N, N - 1)
    evidence(RSS, np.array(900))
    evidence(RSS, np.array(100))
    assert [set(c.bands) for c in evidence.by_reach.values()] == [{range(897, 905), range(97, 105)}]
    monkeypatch.setattr(table, "MAX_BYTES", 0)
    evidence(RSS, np.array(50))
    assert [set(c.bands) for c in evidence.by_reach.values()] == [{range(49, 57)}]


def test_the_null_model_and_no_models():
    evidence = bc.HyperG().for_sample(N, N - 1)
    assert not np.any(evidence(np.ones(1), np.zeros(1, int)))
    assert evidence(np.ones(0), np.zeros(0, int)).t.shape == (0,)


@pytest.mark.parametrize(
    "prior",
    [
        *(bc.BIC(), bc.AIC(), bc.GPrior(), bc.EmpiricalBayes()),
        *(bc.HyperG(), bc.HyperGN(), bc.ZellnerSiow(), bc.ZellnerSiow(laplace=True)),
    ],
    ids=repr,
)
def test_priors_and_their_tables_pickle(prior):
    evidence = prior.for_sample(30, 29)
    k = np.arange(1, 6)
    before = evidence(RSS, k)
    same_prior, same_evidence = pickle.loads(pickle.dumps((prior, evidence)))
    assert same_prior == prior
    assert all(map(np.array_equal, same_evidence(RSS, k), before))
