"""Influence, the table for a paper, sensitivity, and predictions on the original scale."""

import warnings

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from oracle import brute, collinear
from scipy import stats

import bmacollin as bc
from benchmarks import rows


def test_influence_is_that_of_weighted_least_squares():
    data = collinear(0).rename(index="r{}".format)
    root = np.sqrt(np.geomspace(0.2, 5, 30))
    theirs = sm.OLS(data.y * root, sm.add_constant(data.drop(columns="y")) * root[:, None]).fit()
    theirs = theirs.get_influence()
    expected = [theirs.hat_matrix_diag, theirs.resid_studentized_external, theirs.cooks_distance[0]]
    table = bc.fit("y ~ .", data, weights=root**2).influence()
    assert table.index.equals(data.index)
    assert table[["leverage", "residual", "cook"]].to_numpy().T == pytest.approx(np.array(expected))


@pytest.mark.parametrize(("response", "family"), [("low", "Binomial"), ("ftv", "Poisson")])
def test_influence_of_a_generalised_model(response, family):
    data = bc.datasets.load("birthwt")
    x = sm.add_constant(data[["age", "lwt", "smoke"]])
    fitted = sm.GLM(data[response], x, getattr(sm.families, family)()).fit(tol=1e-12)
    theirs = fitted.get_influence()
    table = bc.fit(f"{response} ~ age + lwt + smoke", data, family=family.lower()).influence()
    assert list(table.leverage) == pytest.approx(theirs.hat_matrix_diag, rel=1e-4)
    assert list(table.cook) == pytest.approx(list(theirs.cooks_distance[0]), rel=1e-4)
    squares = fitted.resid_deviance**2 + table.leverage * theirs.resid_studentized**2
    assert list(table.residual**2) == pytest.approx(list(squares), rel=1e-4)


def test_a_mistyped_row_that_reverses_an_effect_is_named_with_the_answer_without_it():
    rng = np.random.default_rng(0)
    data = pd.DataFrame(rng.normal(size=(60, 3))).add_prefix("x").rename(index="r{}".format)
    data["y"] = 0.8 * data.x0 + 0.5 * rng.normal(size=60)
    data.loc["r7", ["x0", "y"]] = 30, -12
    fit = bc.fit("y ~ . - x2", data)
    check = fit.check_rows()
    assert check.rows == fit.outliers() == ["r7"] and "x0 changes sign" in check.message
    assert check.without.coef().equals(bc.fit("y ~ . - x2", data.drop("r7")).coef())
    text = " ".join(fit.summary().split())
    assert "Row r7" in text and f"{check.without.coef()['mean'].x0:.4g}" in text
    for plot in (bc.plots.qq, bc.plots.leverage):
        assert "r7" in [label.get_text() for label in plot(fit).texts]
    plt.close("all")


def test_bad_rows_do_not_hide_each_other():
    data = collinear(0, n=50)
    data.loc[[3, 9, 20], "y"] += 12
    assert bc.fit("y ~ .", data).outliers() == [3, 9, 20]


def test_gross_errors_are_named_and_clean_data_is_left_alone():
    rng = np.random.default_rng(0)
    assert min(rows.share_named(slip, 6, rng) for slip in rows.SLIPS.values()) > 0.8
    assert rows.share_alarmed(False, 40, rng) <= 0.05


def test_the_table_for_a_paper():
    data = collinear(1)
    priors = bc.GPrior(), bc.Uniform()
    table = bc.fit("y ~ .", data, *priors).table()
    oracle = brute(data, *priors)
    assert table.index[0] == "Intercept" and table.inclusion.is_monotonic_decreasing
    for j, name in enumerate(data.columns[:-1]):
        w, location, scale, df = oracle.mixture(np.eye(5)[j], given=j)
        inclusion = oracle.inclusion[j]
        mean = oracle.coef(None)[j + 1, 0]
        expected = {
            "Bayes factor": inclusion / (1 - inclusion),
            "P(positive)": w @ stats.t.sf(0, df, location, scale),
            "standardised": mean * data[name].std() / data.y.std(),
        }
        assert table.loc[name, list(expected)].to_dict() == pytest.approx(expected, rel=1e-4)


def test_sensitivity_is_a_fit_under_each_prior():
    teeth = bc.datasets.load("toothgrowth")
    table = bc.fit("len ~ supp * C(dose)", teeth).sensitivity()
    assert len(table["mean"].columns) == 6
    for name, change in [("BIC", {"prior": bc.BIC()}), ("uniform", {"model_prior": bc.Uniform()})]:
        other = bc.fit("len ~ supp * C(dose)", teeth, **change)
        assert list(table["mean", name]) == pytest.approx(list(other.coef()["mean"]))
        assert table["inclusion", name].iloc[-1] == pytest.approx(other.inclusion.iloc[-1])
    assert "BIC" in bc.fit("y ~ .", collinear(0, n=10, p=8)).sensitivity().attrs["left out"]


@pytest.mark.parametrize(
    ("left", "undo"),
    [
        ("log(y)", np.exp),
        ("log1p(y)", np.expm1),
        ("log(y + 2)", lambda v: np.exp(v) - 2),
        ("np.log10(y)", lambda v: 10**v),
        ("log(y, 3)", lambda v: 3**v),
        ("sqrt(y)", np.square),
    ],
)
def test_predictions_on_the_original_scale(left, undo):
    data = collinear(0).assign(y=lambda d: d.y + 20)
    fit = bc.fit(f"{left} ~ .", data)
    original = fit.predict(data, original=True)
    ends = fit.predict(data)[["lower", "upper"]]
    assert original[["lower", "upper"]].to_numpy() == pytest.approx(undo(ends.to_numpy()))
    assert list(original["median"]) == pytest.approx(
        list(undo(fit.predict(data, 1e-6).lower)), rel=1e-4
    )
    with pytest.raises(ValueError, match="none of those"):
        bc.fit("y ~ .", data).predict(data, original=True)


def test_rows_far_outside_are_flagged():
    data = collinear(0, n=80, p=2).assign(x1=lambda d: d.x0 + 0.1 * np.cos(d.index))
    fit = bc.fit("y ~ .", data)
    low, high = data.x0.quantile([0.2, 0.8])
    new = pd.DataFrame({"x0": [low, low, 1e3], "x1": [low, high, 1e3]}, list("abc"))
    assert list(fit.outside(new)) == [False, True, True] and not fit.outside(data).any()
    with pytest.warns(bc.ExtrapolationWarning, match="Rows b and c"):
        fit.predict(new)


def test_plots_show_signs_sort_and_say_what_they_leave_out():
    fit = bc.fit("y ~ .", bc.datasets.load("hald"))
    ax = bc.plots.model_space(fit, 2, sort=True)
    assert [label.get_text() for label in ax.get_yticklabels()] == ["x1", "x2", "x4", "x3"]
    assert ax.collections[0].get_array().tolist() == [[1, 1], [1, 0], [0, 2], [0, 0]]
    assert f"{100 * fit.top(2).probability.sum():.3g}%" in ax.get_title()
    many = bc.fit("y ~ .", collinear(0, n=60, p=26), max_size=1)
    assert "24 most probable of the 26" in bc.plots.coefficients(many).flat[0].figure.get_suptitle()
    plt.close("all")


def test_chinese_and_japanese_names_draw_without_warnings():
    data = (
        collinear(0, p=2)
        .set_axis(["身長", "たいじゅう", "血压"], axis=1)
        .rename(index="行{}".format)
    )
    fit = bc.fit("血压 ~ .", data)
    with warnings.catch_warnings(action="error"):
        for plot in (bc.plots.overview, bc.plots.coefficients, bc.plots.model_space, bc.plots.qq):
            np.ravel(plot(fit))[0].figure.draw_without_rendering()
    plt.close("all")


def test_the_text_and_the_table_give_the_same_stand_ins():
    diagnosis = bc.diagnose(bc.fit("y ~ .", bc.datasets.load("uscrime")))
    named = diagnosis.findings.terms[diagnosis.findings.kind == "stand-in"]
    assert len(named) > 1
    for first, *others in named:
        assert set(diagnosis.terms["stand-ins"][first]) == set(others)
