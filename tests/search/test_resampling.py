"""A shortened list of models stands for the whole list."""

import numpy as np
import pytest
from oracle import brute, collinear

import bmacollin as bc
from bmacollin.search.resampling import Priority, thin


def test_thinning_keeps_each_weight_on_average():
    rng = np.random.default_rng(0)
    weight = rng.dirichlet(np.full(30, 0.5))
    thinned = np.array([thin(weight, 8, rng) for _ in range(4000)])
    assert np.count_nonzero(thinned, axis=1).max() <= 8
    assert thinned.sum(axis=1) == pytest.approx(1)
    assert thinned.mean(axis=0) == pytest.approx(weight, abs=0.003)


def test_priority_sampling_keeps_inclusion_on_average():
    data = collinear(0, p=8, signal=0.3)
    priors = bc.GPrior(), bc.Uniform()
    posterior = bc.fit("y ~ .", data, *priors).posterior
    estimates = []
    for seed in range(300):
        priority = Priority(posterior.log_total, posterior.inclusion, seed)
        keys = priority(posterior.best)
        order = np.argsort(-keys)
        batch, weight = priority.weigh(posterior.best[order], keys[order], 32)
        estimates.append(weight @ batch.models.dense())
    assert np.mean(estimates, axis=0) == pytest.approx(brute(data, *priors).inclusion, abs=0.015)
