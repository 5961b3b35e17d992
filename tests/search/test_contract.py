"""Every likelihood under every search, against brute force.

A new likelihood adds a line to `FAMILIES`, and a new search one to `SEARCHES`.
"""

from functools import partial

import numpy as np
import pandas as pd
import pytest
from oracle import GlmOracle, Oracle, assert_same_posterior, collinear
from scipy.special import expit
from statsmodels.api import families

import bmacollin as bc
from bmacollin.search import tree
from bmacollin.search.lists import BySize

FAMILIES = {
    "normal": (lambda eta, rng: rng.normal(eta), Oracle),
    "binomial": (
        lambda eta, rng: rng.binomial(1, expit(eta)),
        partial(GlmOracle, families.Binomial()),
    ),
    "poisson": (lambda eta, rng: rng.poisson(np.exp(eta)), partial(GlmOracle, families.Poisson())),
}


def by_size(monkeypatch):
    monkeypatch.setattr("bmacollin.search.choice.every_model", lambda space, _: BySize(space, 5))
    return "enumerate"


def narrow_tree(monkeypatch):
    """Take the paths that otherwise need millions of models."""
    monkeypatch.setattr(tree, "WIDTH", 2)
    monkeypatch.setattr(tree.Tree, "beginnings", property(lambda self: list(self._split((), 4))))
    return "enumerate"


SEARCHES = {
    "quickest": lambda _: "enumerate",
    "narrow tree": narrow_tree,
    "by size": by_size,
    "sampler": lambda _: "mcmc",
}


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("search", SEARCHES)
@pytest.mark.parametrize(("levels", "max_size"), [(4, None), (4, 3), (18, None)])
def test_factors_heredity_twins_forced_terms_and_limits(
    family, search, levels, max_size, monkeypatch
):
    respond, brute_force = FAMILIES[family]
    rng = np.random.default_rng(levels)
    n = 25 * levels
    data = collinear(5, n=n, p=3).assign(f=np.arange(n) % levels, twin=lambda d: 2 * d.x2)
    z = (data - data.mean()) / data.std()
    signal = 0.3 * z.x1 + 2 * (z.x0 - z.x2) / np.sqrt(n) + 0.4 * np.cos(data.f)
    data["y"] = respond(signal.to_numpy(), rng)
    dummies = pd.get_dummies(data.f).to_numpy()[:, 1:]
    blocks = [data.x0, data.x1, data.x2, data.twin, dummies, dummies * data[["x0"]].to_numpy()]
    priors = bc.HyperG(), bc.Dilution(bc.BetaBinomial(1, 2), 0.7)

    def allowed(m):
        return m[5] <= (m[0] and m[4]) and m.sum() - 1 <= (max_size or 9)

    oracle = brute_force(blocks, data.y, *priors, allowed=allowed, forced=[1], parents={5: [0, 4]})
    formula = "y ~ x0 + x1 + x2 + twin + x0 * C(f)"
    fit = bc.fit(
        formula, data, *priors, "x1", max_size, search=SEARCHES[search](monkeypatch), family=family
    )
    assert fit.converged
    assert list(fit.prior_inclusion) == pytest.approx(oracle.prior @ oracle.member)
    assert fit.top(1).probability[1] == pytest.approx(oracle.p.max(), rel=0.01)
    expected = oracle.coef()
    if search == "sampler":
        assert list(fit.inclusion) == pytest.approx(oracle.inclusion, abs=0.02)
        likely = np.append(True, oracle.inclusion[oracle.owner] > 0.1)
        coef = fit.coef(None).to_numpy()[likely, :2]
        assert np.max(abs(coef - expected[likely, :2]) / expected[likely, 1:2]) < 0.08
    else:
        assert fit.n_models == len(oracle.models)
        assert list(fit.inclusion) == pytest.approx(oracle.inclusion, abs=1e-6)
        assert_same_posterior(fit.coef(), expected, moments=1e-5)
        assert_same_posterior(
            fit.coef(conditional=True), oracle.coef(conditional=True), moments=1e-5
        )
        draws = fit.sample(20_000).iloc[:, : len(expected)]
        assert np.max(abs(draws.mean() - expected[:, 0]) / expected[:, 1]) < 0.05
