"""Formulas as R users write them."""

import numpy as np
import pytest
from oracle import collinear

import bmacollin as bc


@pytest.fixture
def data():
    frame = collinear(0, p=3).abs().rename(columns={"x0": "Po.1", "x1": "größe (cm)", "x2": "log"})
    return frame.assign(k=np.arange(30) % 7 * 10**9)


@pytest.mark.parametrize(
    ("term", "values"),
    [
        ("I(k^2)", lambda d: d.k.astype(float) ** 2),
        ("I(Po.1^2+0.1)", lambda d: d["Po.1"] ** 2 + 0.1),
        ("log(Po.1)", lambda d: np.log(d["Po.1"])),
        ("sqrt(`größe (cm)`)", lambda d: np.sqrt(d["größe (cm)"])),
        ("log(log)", lambda d: np.log(d["log"])),
        ("I(log > 2.5)", lambda d: 1.0 * (d["log"] > 2.5)),
    ],
)
def test_transformations_mean_what_they_mean_in_r(data, term, values):
    ours, by_hand = (
        bc.fit(f"y ~ {term}", data, always=term),
        bc.fit("y ~ v", data.assign(v=values), always="v"),
    )
    assert ours.coef().to_numpy() == pytest.approx(by_hand.coef().to_numpy())


def test_dot_leaves_out_the_response_however_it_is_transformed(data):
    assert bc.fit("scale(Po.1) ~ . - k", data).terms == ["größe (cm)", "log", "y"]


def test_dilution_does_not_depend_on_a_factors_baseline(data):
    data = data.assign(f=list("aabbbc") * 5)
    a, b = (bc.fit("y ~ .", d, model_prior=bc.Dilution()) for d in (data, data.replace({"a": "z"})))
    assert a.inclusion.to_numpy() == pytest.approx(b.inclusion)


@pytest.mark.parametrize(
    ("formula", "options", "message"),
    [
        ("y ~ Po1", {}, "no column 'Po1'. Did you mean 'Po.1'"),
        ("y ~ log(kk)", {}, "no column 'kk'"),
        ("y ~ k - 1", {}, "intercept"),
        ("y = k", {}, "must look like"),
        ("y ~ 1", {}, "no predictors"),
        ("y ~ k +* log", {}, "cannot read"),
        ("y ~ k + (1 | log)", {}, "random effects"),
        ("y ~ nosuch(k)", {}, "nosuch"),
        ("y ~ .", {"always": "lgo"}, "no term 'lgo'"),
        ("y ~ .", {"weights": np.arange(30)}, "positive.* row 0"),
        ("y ~ .", {"weights": [1, 2]}, "30 rows"),
        ("y ~ .", {"max_size": 1.5}, "max_size"),
        ("y ~ .", {"prior": bc.BIC}, "prior must"),
        ("y ~ .", {"search": "gibbs"}, "search must"),
        ("y ~ k + I(2 * k)", {"always": ["k", "I(2*k)"]}, "collinear"),
    ],
)
def test_mistakes_are_named(data, formula, options, message):
    with pytest.raises(ValueError, match=message):
        bc.fit(formula, data, **options)
