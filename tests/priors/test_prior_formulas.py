"""Each prior against the oracle's own formulas, or a known distribution."""

import numpy as np
import oracle
import pytest
from scipy import special, stats

import bmacollin as bc

PRIORS = [bc.BIC(), bc.AIC(), bc.GPrior(), bc.GPrior(7), bc.EmpiricalBayes()]
MIXTURES = [bc.ZellnerSiow(), bc.HyperG(4), bc.HyperGN()]


@pytest.mark.parametrize("prior", PRIORS + MIXTURES, ids=repr)
@pytest.mark.parametrize(("r2", "k"), [(0.02, 1), (0.6, 4)])
def test_bayes_factors_match_the_oracle(prior, r2, k):
    found = prior.evidence(np.array([1 - r2]), np.array([k]), 30, 29)
    assert found.log_bayes_factor[0] == pytest.approx(
        oracle.evidence(prior, r2, k, 30, 29)[0], abs=1e-6
    )


def test_priors_on_size_give_their_distributions():
    size = np.arange(7)
    for prior, distribution in [
        (bc.Bernoulli(0.2), stats.binom(6, 0.2)),
        (bc.BetaBinomial(2, 5), stats.betabinom(6, 2, 5)),
        (bc.Dilution(bc.Uniform()), stats.binom(6, 0.5)),
    ]:
        weight = special.comb(6, size) * np.exp(prior.log_weight(size, 6))
        assert weight / weight.sum() == pytest.approx(distribution.pmf(size))
