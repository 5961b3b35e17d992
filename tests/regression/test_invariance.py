"""The answers do not depend on how the same question is written down."""

import numpy as np
import pandas as pd
import pytest

import bmacollin as bc

PRIORS = [
    (bc.ZellnerSiow(), bc.BetaBinomial()),
    (bc.BIC(), bc.Uniform()),
    (bc.GPrior(), bc.Dilution()),
    (bc.HyperG(), bc.Dilution(bc.Bernoulli(0.3), 1)),
    (bc.EmpiricalBayes(), bc.Bernoulli(0.7)),
]
TERMS = ["x", "I(x^2)", "z", "f", "pre", "x:z", "z:f"]


@pytest.fixture(params=range(len(PRIORS)), ids=lambda i: repr(PRIORS[i]))
def seed(request):
    return request.param


@pytest.fixture
def data(seed):
    """Effects are modest, so that the posterior is spread over many models."""
    rng = np.random.default_rng(seed)
    x, z, pre, noise = rng.normal(size=(4, 60))
    z += 0.7 * x
    pre += 0.5 * z
    f = rng.permutation(list("aabbbc") * 10)
    y = 0.3 * x + 0.2 * x**2 + 0.3 * z * (f == "b") + 0.5 * pre + noise
    return pd.DataFrame({"x": 15 + 8 * x, "z": z, "pre": pre, "f": f, "y": y})


@pytest.fixture
def fit(seed):
    def fit(data, terms=TERMS, always=()):
        return bc.fit(f"y ~ {' + '.join(terms)}", data, *PRIORS[seed], always, search="enumerate")

    return fit


def by_term(fit):
    """Return the inclusion table, with b:a spelt as a:b."""
    table = fit.inclusion_table()[["prior", "inclusion", "log Bayes factor"]]
    return table.rename(lambda term: ":".join(sorted(term.split(":")))).sort_index()


def assert_same_evidence(first, second):
    assert first.n_models == second.n_models
    assert first.inclusion.between(0.02, 0.98).any()
    pd.testing.assert_frame_equal(by_term(first), by_term(second), rtol=1e-6, atol=1e-8)


def assert_same_predictions(first, second):
    """Interval ends come from a resample of the models, so they agree less closely."""
    error = (first - second).abs().div(first["sd"], axis=0)
    assert error[["mean", "sd"]].to_numpy().max() < 1e-6
    assert error.to_numpy().max() < 0.02


@pytest.mark.parametrize("always", [(), "pre"])
def test_the_order_of_terms(data, fit, seed, always):
    shuffled = np.random.default_rng(seed).permutation(TERMS)
    first = fit(data, always=always)
    second = fit(data, shuffled, always)
    assert_same_evidence(first, second)
    assert_same_predictions(first.predict(data[:4]), second.predict(data[:4]))
    names = ["Intercept", "x", "I(x ** 2)", "z", "pre"]
    pd.testing.assert_frame_equal(first.coef(None).loc[names], second.coef(None).loc[names])


@pytest.mark.parametrize("always", [(), "f"])
def test_a_factors_baseline(data, fit, always):
    renamed = data.replace({"a": "last"})
    first = fit(data, always=always)
    second = fit(renamed, always=always)
    assert_same_evidence(first, second)
    assert_same_predictions(first.predict(data[:4]), second.predict(renamed[:4]))


@pytest.mark.parametrize("always", [(), "x", "x:z"])
def test_units_and_origins_of_predictors(data, fit, always):
    converted = data.assign(x=32 + 1.8 * data.x, z=1000 - 0.01 * data.z)
    first = fit(data, always=always)
    second = fit(converted, always=always)
    assert_same_evidence(first, second)
    assert_same_predictions(first.predict(data[:4]), second.predict(converted[:4]))
    expected = first.coef(None).loc["I(x ** 2)"] / 1.8**2
    assert list(second.coef(None).loc["I(x ** 2)"]) == pytest.approx(list(expected), rel=1e-6)


def test_units_and_origin_of_the_response(data, fit):
    first = fit(data)
    second = fit(data.assign(y=32 + 1.8 * data.y))
    assert_same_evidence(first, second)
    assert_same_predictions(
        1.8 * first.predict(data[:4]) + [32, 0, 32, 32], second.predict(data[:4])
    )


@pytest.mark.parametrize("multiple", [-1, 250])
def test_adding_a_multiple_of_a_forced_term_moves_only_its_coefficient(data, fit, multiple):
    first = fit(data, always="pre")
    second = fit(data.assign(y=data.y + multiple * data.pre), always="pre")
    assert_same_evidence(first, second)
    expected = first.coef(None)
    expected.loc["pre", "mean"] += multiple
    pd.testing.assert_frame_equal(second.coef(None), expected, rtol=1e-6)
