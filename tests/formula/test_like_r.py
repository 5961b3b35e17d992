"""Formulas against the stored results of R's lm, and the laws that any formula must obey."""

import json
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import bmacollin as bc
from bmacollin.formula.formula import Formula

FOLDER = Path(__file__).parents[1] / "data"
DATA = pd.read_csv(FOLDER / "lm.csv")
FITS = json.loads((FOLDER / "lm.json").read_text())["fits"]
FORMULAS = [fit["formula"] for fit in FITS]


@pytest.mark.parametrize("r", FITS, ids=FORMULAS)
def test_the_full_model_has_the_rank_and_rss_of_lm(r):
    terms = Formula(r["formula"], list(DATA), ()).terms
    fit = bc.fit(r["formula"], DATA, bc.BIC(), always=terms)
    assert len(fit.coef(level=None)) == r["rank"]
    assert (fit.fitted().residual ** 2).sum() == pytest.approx(r["rss"], rel=1e-9)


@pytest.mark.parametrize("formula", [*FORMULAS, "y ~ I(x - np.mean(x)) + I(z / np.std(z))"])
def test_a_prediction_depends_on_its_own_row_alone(formula):
    fit = pickle.loads(pickle.dumps(bc.fit(formula, DATA, bc.GPrior())))
    everything = fit.predict(DATA, level=None)
    assert list(everything["mean"]) == pytest.approx(list(fit.fitted().fitted))
    rng = np.random.default_rng(len(formula))
    for count in (0, 1, 7):
        rows = rng.choice(len(DATA), count)
        pd.testing.assert_frame_equal(fit.predict(DATA.iloc[rows], None), everything.iloc[rows])


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("y ~ x + x^2", r"Write I\(x\^2\)"),
        ("y ~ log(x)^2", r"Write I\(log\(x\)\^2\)"),
        ("y ~ z + x^0.5", r"Write I\(x\^0.5\)"),
        ("y ~ x * x", r"Write I\(x \* x\)"),
        ("y ~ x:x", r"Write I\(x \* x\)"),
        ("y ~ x / 100", r"Write I\(x / 100\)"),
        ("y ~ 2 * x", r"Write I\(2 \* x\)"),
        ("y ~ x + 5", "inside I"),
        ("y ~ 0 + x", "intercept"),
        ("y ~ -1 + x", "intercept"),
        ("y ~ x + (1 | g)", r"add C\(g\)"),
        ("y ~ rank(x)", r"center\(\) or scale\(\)"),
        ("y ~ np.cumsum(x)", r"center\(\) or scale\(\)"),
        ("y ~ I(x - x.mean())", r"Write mean\(x\)"),
        ("y ~ I(x / max(x, z))", "the form is max"),
        ("y ~ I(x - mean(x, 0.1))", "the form is mean"),
        ("y ~ sqrt(x, z)", "takes 1 argument"),
        ("y ~ np.exp(x, out=z)", "the form is"),
        ("y ~ I(x * c(1, 2))", "cannot be matched to the rows"),
        ("y ~ I(g == c('a', 'b'))", "%in%"),
        ("y ~ I(log(z) > 0)", "not a number in some rows"),
        ("y ~ log(g)", "'g' should hold numbers"),
        ("y ~ as.numeric(factor(k))", "arithmetic on labels"),
        ("y ~ cut(x, c(2, 5, 10))", "outside its breaks"),
        ("y ~ relevel(g, 'd')", "no level 'd'"),
        ("y ~ poly(k, 4)", "distinct values"),
        ("y ~ poly(x, z, 2)", "degree must be"),
        ("y ~ s(x)", r"ns\(x"),
        ("y ~ sqr(x)", "Did you mean 'sqrt'"),
        ("y ~ x + mean(z)", "is a constant"),
        ("y ~ x:offset(z)", "stand alone"),
        ("y ~ g:z + h:z", r"add '\+ z'"),
        ("y ~ h:z + g:z", r"add '\+ z'"),
        ("y ~ x:z + g:z", r"add '\+ z'"),
        ("cbind(y, pre) ~ x", "one response"),
        ("y ~ x ~ z", "must look like"),
        ("y ~ (x + z", "ends too soon"),
        ("y ~ __import__('os')", "cannot use __import__"),
    ],
)
def test_what_r_would_misread_or_we_lack_is_refused_with_the_form_that_works(formula, message):
    with pytest.raises(ValueError, match=message):
        bc.fit(formula, DATA)


def test_no_function_writes_into_a_column():
    data = DATA.copy()
    bc.fit("y ~ np.log(x, pre) + np.maximum(z, x)", data)
    pd.testing.assert_frame_equal(data, DATA)


def test_labels_of_terms_and_columns():
    fit = bc.fit("y ~ g * C(k > 2) + I(x^2) + poly(z, 2) + flag + h:pre", DATA)
    assert fit.terms == ["g", "C(k > 2)", "I(x ** 2)", "poly(z, 2)", "flag", "g:C(k > 2)", "h:pre"]
    assert list(fit.coef(None).index[[1, 5, 7, 8, 10]]) == [
        "g[T.b]",
        "poly(z, 2)[1]",
        "flag",
        "g[T.b]:C(k > 2)[T.True]",
        "h[u]:pre",
    ]
    assert bc.fit("y ~ relevel(g, 'c')", DATA).coef(None).index[1] == "relevel(g, 'c')[T.a]"


def test_names_that_clash_get_distinct_labels():
    data = DATA.assign(**{"sigma": DATA.z, "Intercept": DATA.pre, "log(x)": DATA.k})
    fit = bc.fit("y ~ sigma + Intercept + `log(x)` + log(x)", data)
    names = ["(Intercept)", "sigma", "Intercept", "`log(x)`", "log(x)", "(sigma)"]
    assert list(fit.sample(2).columns) == names


def test_a_sum_of_thousands_of_terms_is_read():
    names = [f"x{i}" for i in range(4000)]
    assert Formula("y ~ " + " + ".join(names), ["y", *names], ()).terms == names
