"""Columns as people bring them: each is fitted as meant, or named with a cure that works."""

import datetime

import numpy as np
import pandas as pd
import pytest
from oracle import collinear

import bmacollin as bc
from bmacollin._common import DataError


@pytest.fixture
def data():
    return collinear(0, p=2)


def refusal(formula, data, **options):
    """Return the message, after checking that the call which it suggests works."""
    with pytest.raises(DataError) as caught:
        bc.fit(formula, data, **options)
    assert bc.fit(caught.value.formula or formula, data, **options | caught.value.options).n >= 4
    return str(caught.value)


@pytest.mark.parametrize(
    ("a", "b"), [("VC", "vc"), ("North", "North."), ("New York", "New  York "), ("Köln", "Koln")]
)
def test_levels_that_differ_by_a_slip_are_named_unless_declared(data, a, b):
    data["g"] = [a, b, "other"] * 10
    message = refusal("y ~ .", data)
    assert repr(a) in message and repr(b) in message
    assert len(bc.fit("y ~ C(g)", data).coef(None)) == 3
    assert len(bc.fit("y ~ g", data.astype({"g": "category"})).coef(None)) == 3


@pytest.mark.parametrize(
    "levels",
    [
        ("A+", "A", "A-"),
        ("<25", "25-29", ">29"),
        ("1.5 mg", "15 mg", "none"),
        ("May", "June", "July"),
        ("1990-91", "1991-92", "1992-93"),
    ],
)
def test_levels_that_really_differ_are_a_factor(data, levels):
    assert len(bc.fit("y ~ g", data.assign(g=levels * 10)).coef(None)) == 3


@pytest.mark.parametrize(
    "form", ["%d/%m/%Y", "%Y-%m-%d %H:%M:%S", "%d-%b-%y", "%B %d, %Y", "%d.%m.%Y", "%Y-%m", None]
)
def test_dates_are_not_taken_for_a_factor(data, form):
    days = [datetime.date(2020, month, 5) for month in (1, 2, 3)] * 10
    data["day"] = [day.strftime(form) for day in days] if form else days
    assert "'day' holds dates" in refusal("y ~ .", data)
    assert len(bc.fit("y ~ C(day)", data).coef(None)) == 3


def test_a_declared_factor_may_have_many_levels(data):
    data["unit"] = [f"u{i * 2 // 3}" for i in range(30)]
    assert "row names" in refusal("y ~ .", data)
    assert len(bc.fit("y ~ x0 + C(unit)", data).coef(None)) == 21


def test_one_message_lists_every_problem_with_a_call_that_works(data):
    data = data.assign(name=data.index.map("n{}".format), year=2020, thousands=data.y / 1000 + 1)
    data.loc[7, "x1"] = np.nan
    message = refusal("y ~ . + x0:year", data)
    for words in ("'name' has 30", "'year' is constant", "'thousands' is a copy", "row 7"):
        assert words in message
    assert "copy of the response" in refusal("exp(y) ~ x0 + thousands", data)
    with pytest.raises(DataError, match="'y' is a copy"):
        bc.fit("y ~ x0 + y", data)


def test_dropping_names_the_columns_that_cost_the_rows_and_the_levels_lost(data):
    late = data.index >= 12
    sparse = data.assign(pond=data.x0.where(~late), shed=data.x1.where(late))
    message = refusal("y ~ pond + shed", sparse, missing="drop")
    assert "18 lack 'pond' and 12 lack 'shed'" in message and "leaves 0 of the 30" in message
    message = refusal("y ~ shed + north", sparse.assign(north=1 - late), missing="drop")
    assert "12 lack 'shed'" in message and "north = 1" in message and "constant" not in message
    groups = sparse.assign(g=np.repeat(["a", "b", "c"], 10))
    (note,) = bc.fit("y ~ shed + g", groups, missing="drop").notes
    assert "12 lack 'shed'" in note and "g = a" in note


def test_blank_text_is_missing(data):
    data["g"] = ["a", "b"] * 14 + ["", " "]
    assert bc.fit("y ~ .", data, missing="drop").dropped == 2


def test_after_dropping_an_incomplete_new_row_gets_a_missing_prediction(data):
    data["g"] = ["a", "b"] * 15
    fit = bc.fit("y ~ .", data, missing="drop")
    new = data[:4].assign(x0=[1, None, 3, 4], g=["a", "b", None, "b"]).set_axis([5, 5, 6, 7])
    predicted = fit.predict(new)
    assert list(predicted.isna().all(axis=1)) == [False, True, True, False]
    pd.testing.assert_frame_equal(predicted.iloc[[0, 3]], fit.predict(new.iloc[[0, 3]]))


def test_new_rows_bring_their_own_weights(data):
    data["w"] = np.geomspace(0.1, 10, 30)
    fit = bc.fit("y ~ .", data, weights="w")
    assert fit.predict(data).equals(fit.predict(data.drop(columns="w"), weights=data.w))
    assert fit.predict(data).sd[0] > 3 * fit.predict(data.drop(columns="w")).sd[0]


def test_too_many_columns_are_refused_before_they_are_built(monkeypatch):
    monkeypatch.setattr("bmacollin.formula.formula.Formula._block", None)
    rng = np.random.default_rng(0)
    wide = pd.DataFrame(rng.normal(size=(50, 20_001))).add_prefix("x")
    tall = pd.DataFrame({"y": rng.normal(size=100_000), "g": np.arange(100_000) % 6000})
    for formula, data in [("x0 ~ .", wide), ("x0 ~ .^3", wide.iloc[:, :400]), ("y ~ C(g)", tall)]:
        with pytest.raises(ValueError, match="limit is 5,000"):
            bc.fit(formula, data)


def test_the_most_incomplete_column_is_the_one_to_leave_out(data):
    data.loc[2:, "x0"] = np.nan
    data.loc[5, "x1"] = np.nan
    with pytest.raises(DataError) as caught:
        bc.fit("y ~ x0 + x1", data, missing="drop")
    assert list(bc.fit(caught.value.formula, data, missing="drop").inclusion.index) == ["x1"]


def test_a_column_is_judged_by_all_its_rows_not_the_first():
    data = collinear(0, n=100, p=2)
    late = np.arange(100) >= 80
    data = data.assign(x0=1.0 * late, x1=data.y.mask(late, data.x1))
    assert list(bc.fit("y ~ x0 + x1", data).inclusion.index) == ["x0", "x1"]
