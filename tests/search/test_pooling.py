"""Control variates: they cancel noise, and hide nothing."""

import numpy as np
import pytest
from oracle import collinear

import bmacollin as bc
from bmacollin.search.pooling import pooling_weights
from bmacollin.search.posterior import spread


def pooled(values, surplus):
    """Return the average of (rounds, chains) values, and its error."""
    weights = pooling_weights(surplus, np.ones(surplus.shape[-1]))
    sums = values.ravel() @ weights
    return sums.sum() / weights.sum(), spread(sums, weights.sum(axis=0))


def test_noise_that_goes_with_the_surpluses_is_cancelled_and_the_rest_is_stated():
    rng = np.random.default_rng(0)
    results = []
    for _ in range(300):
        surplus = 3 * rng.normal(size=(5, 64, 20))
        results.append(pooled(surplus[..., :3].sum(axis=2) + rng.normal(size=(5, 64)), surplus))
    mean, error = np.transpose(results)
    assert mean.std() == pytest.approx(1 / np.sqrt(5 * 64), rel=0.15)  # unpooled, 5.3 times that
    assert np.sqrt(np.mean(error**2)) == pytest.approx(mean.std(), rel=0.1)


def test_a_term_that_never_flips_does_not_wipe_out_the_chains_that_hold_it():
    stuck = np.tile(np.arange(128) < 8, (5, 1))
    mean, error = pooled(stuck * 1.0, -0.02 * stuck[..., None])
    assert mean == pytest.approx(8 / 128, rel=0.01)
    assert error > 0.02


def test_weights_stay_positive_whatever_the_surpluses():
    surplus = 50 + 20 * np.random.default_rng(0).standard_cauchy((4, 32, 6))
    assert pooling_weights(surplus, np.ones(6)).sum(axis=1).min() > 0


@pytest.mark.parametrize("chains", [16, 50, 1000])
def test_every_answer_agrees_with_the_pooled_inclusion(chains):
    data = collinear(3, n=40, p=9, signal=0.3)
    exact, fit = (bc.fit("y ~ .", data, search=s) for s in ("enumerate", bc.MCMC(chains=chains)))
    assert np.all(abs(fit.inclusion - exact.inclusion) < 4.5 * fit.inclusion_error)
    counted = [fit.probability(any_of=term) for term in fit.terms]
    assert counted == pytest.approx(list(fit.inclusion), abs=0.01)
