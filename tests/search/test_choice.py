"""What search="auto" does when enumeration is not quick."""

import pytest
from oracle import brute, collinear

import bmacollin as bc
from bmacollin.search import choice, sampler


def test_auto_samples_and_enumerates_after_all_if_the_chains_disagree(monkeypatch):
    data = collinear(0, p=4)
    priors = bc.GPrior(), bc.Uniform()
    monkeypatch.setattr(choice, "AUTO_LIMIT", 1)
    assert bc.fit("y ~ .", data, *priors).search == "mcmc"
    monkeypatch.setattr(sampler, "RHAT_LIMIT", 0)
    fit = bc.fit("y ~ .", data, *priors)
    assert fit.search == "enumerate"
    assert list(fit.inclusion) == pytest.approx(brute(data, *priors).inclusion)
