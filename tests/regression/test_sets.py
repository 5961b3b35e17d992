"""Credible sets."""

import itertools

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from oracle import brute, collinear

import bmacollin as bc


def with_twins(count, gap, others, seed=0):
    """The twins come first, then a clear term, a doubtful one, and noise."""
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(150, count + others))
    shared = rng.normal(size=150)
    x[:, :count] = shared[:, None] + gap * x[:, :count]
    y = shared + x[:, count] + 0.2 * x[:, count + 1] + rng.normal(size=150)
    return pd.DataFrame(x).add_prefix("x").assign(y=y)


@pytest.mark.parametrize("seed", range(12))
@pytest.mark.parametrize("level", [0.8, 0.95])
def test_sets_are_disjoint_minimal_and_as_probable_as_brute_force_says(seed, level):
    data = collinear(seed, n=50, p=7)
    priors = bc.GPrior(), bc.BetaBinomial()
    sets = bc.fit("y ~ .", data, *priors).credible_sets(level)
    oracle = brute(data, *priors)

    def chance(terms, weight=oracle.p):
        return weight @ oracle.member[:, [int(term[1:]) for term in terms]].any(axis=1)

    used = sum(sets.terms, ())
    assert len(used) == len(set(used))
    for terms, probability, prior in sets.itertuples(index=False):
        assert (probability, prior) == pytest.approx((chance(terms), chance(terms, oracle.prior)))
        assert probability >= level and probability > prior
        assert all(chance(part) < level for part in itertools.combinations(terms, len(terms) - 1))
    left = [name for name in data.columns[:-1] if name not in used]
    assert all(chance(pair) < max(level, 0.87) for pair in itertools.combinations(left, 2))


@pytest.mark.parametrize(
    ("count", "gap", "others", "model_prior"),
    [
        (2, 0.01, 4, bc.BetaBinomial()),
        (5, 0.01, 4, bc.BetaBinomial()),
        (20, 0.003, 3, bc.BetaBinomial()),
        (20, 0.003, 3, bc.Uniform()),
        (20, 0, 3, bc.BetaBinomial()),
        (20, 0.003, 40, bc.BetaBinomial()),
    ],
)
def test_twins_are_one_set_and_a_clear_term_is_another(count, gap, others, model_prior):
    fit = bc.fit("y ~ .", with_twins(count, gap, others), model_prior=model_prior)
    *single, twins = fit.credible_sets().terms
    assert (f"x{count}",) in single and all(len(terms) == 1 for terms in single)
    assert set(twins) <= set(fit.terms[:count]) and len(twins) >= 0.75 * count
    assert fit.probability(any_of=twins) >= 0.95


@pytest.mark.parametrize("model_prior", [bc.BetaBinomial(), bc.Uniform(), bc.Bernoulli(0.97)])
def test_what_only_the_prior_makes_likely_is_no_finding(model_prior):
    found = 0
    for seed in range(30):
        data = with_twins(8, 0.01, 4, seed).assign(
            y=np.random.default_rng(99 + seed).normal(size=150)
        )
        found += len(bc.fit("y ~ .", data, model_prior=model_prior).credible_sets()) > 0
    assert found <= 3


def test_factors_and_interactions_are_members_and_forced_terms_are_not():
    teeth = bc.datasets.load("toothgrowth").assign(twin=lambda d: d.dose.map("at {}".format))
    sets = bc.fit("len ~ supp + C(dose) + twin", teeth, always="supp").credible_sets()
    assert list(sets.terms) == [("C(dose)", "twin")]
    data = collinear(0, n=80, p=3).assign(y=lambda d: d.y + d.x0 * d.x1)
    assert ("x0:x1",) in list(bc.fit("y ~ x0 * x1 + x2", data).credible_sets().terms)


def test_the_summary_and_the_plot_show_the_sets():
    fit = bc.fit("y ~ .", bc.datasets.load("hald"))
    assert "x2 or x4" in fit.summary()
    letters = [(text.get_position()[1], text.get_text()) for text in bc.plots.inclusion(fit).texts]
    plt.close("all")
    assert letters[:3] == [(0, "A"), (1, "B"), (3, "B")]
    with pytest.raises(ValueError, match="level"):
        fit.credible_sets(95)
