"""Other methods and other errors, against explicit rows and other people's code."""

import os
import tracemalloc

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy import stats
from sklearn.linear_model import LassoLarsIC

import bmacollin as bc
from bmacollin.study import Scenarios, correlation, simulate
from bmacollin.study.rivals import RIVALS
from bmacollin.study.wishart import Experiment

CASE = Scenarios([0.8, 0.4, 0], correlation(0.5, 0.5, 0.9), n=12, sigma=0.7)


def ols(X, y, kept, intercept):
    """Return each predictor's coefficient and p-value in one model, and the model's BIC."""
    columns = np.column_stack([X[:, kept], np.ones((len(y), int(intercept)))])
    coef = np.zeros(len(kept))
    p_value = np.zeros(len(kept))
    if not columns.size:
        return coef, p_value, len(y) * np.log(y @ y)
    fit = sm.OLS(y, columns).fit()
    coef[kept] = fit.params[: kept.sum()]
    p_value[kept] = fit.pvalues[: kept.sum()]
    return coef, p_value, len(y) * np.log(fit.ssr) + kept.sum() * np.log(len(y))


def best(X, y, intercept):
    fits = [ols(X, y, kept, intercept) for kept in bc.study.model_matrix(X.shape[1])]
    return min(fits, key=lambda fit: fit[2])[0]


def t_tests(X, y, intercept):
    coef, p_value, _ = ols(X, y, np.ones(X.shape[1], bool), intercept)
    return np.where(p_value < 0.05, coef, 0)


def stepwise(X, y, intercept):
    single = np.eye(X.shape[1], dtype=bool)
    kept = np.zeros(X.shape[1], bool)
    while True:
        coef, p_value, _ = ols(X, y, kept, intercept)
        entry = {j: ols(X, y, kept | single[j], intercept)[1][j] for j in np.flatnonzero(~kept)}
        if p_value.max() > 0.05:
            kept[p_value.argmax()] = False
        elif min(entry.values(), default=1) < 0.05:
            kept[min(entry, key=entry.get)] = True
        else:
            return coef


def lasso(X, y, intercept):
    return LassoLarsIC("bic", fit_intercept=intercept).fit(X, y).coef_


SLOW = {"best": best, "stepwise": stepwise, "lasso": lasso, "t-tests": t_tests}


@pytest.mark.parametrize("intercept", [False, True])
@pytest.mark.parametrize(("p", "n"), [(1, 5), (3, 15), (5, 9), (9, 40)])
@pytest.mark.parametrize("method", SLOW)
def test_each_method_gives_the_coefficients_that_rows_give(method, p, n, intercept):
    rng = np.random.default_rng(p)
    count = 2 if (method, p) == ("best", 9) else 40
    X = rng.normal(size=(count, n, p)) @ rng.normal(size=(count, p, p)) + 0.5
    y = np.einsum("bnp,bp->bn", X, rng.choice([0, 0.5, -1], (count, p))) + rng.normal(
        size=(count, n)
    )
    rows = np.dstack([X, y])
    rows -= intercept * rows.mean(axis=1, keepdims=True)
    cross = np.einsum("bni,bnj->ijb", rows, rows)
    if method == "best":
        cases = Scenarios(np.ones(p), np.eye(p), n)
        ours = Experiment(cases, intercept, "random", bc.BIC(), bc.Uniform()).best(cross).T
    else:
        ours = RIVALS[method](cross, n, n - intercept).T
    theirs = np.array([SLOW[method](*data, intercept) for data in zip(X, y, strict=True)])
    assert ours == pytest.approx(theirs, abs=1e-7)
    assert ((ours != 0) == (abs(theirs) > 1e-12)).all()


def quick_t_tests(X, y, df):
    inverse = np.linalg.inv(X.mT @ X)
    coef = np.einsum("...ij,...nj,...n->...i", inverse, X, y)
    variance = ((y - np.einsum("...nj,...j->...n", X, coef)) ** 2).sum(axis=-1, keepdims=True) / df
    t = coef / np.sqrt(variance * np.diagonal(inverse, 0, -2, -1))
    return np.where(abs(t) > stats.t.isf(0.025, df), coef, 0)


@pytest.mark.parametrize("design", ["random", "fixed"])
@pytest.mark.parametrize("intercept", [False, True])
@pytest.mark.parametrize("errors", [None, stats.t(3), stats.lognorm(1), stats.uniform(1, 2)])
def test_errors_act_as_they_do_on_rows(errors, intercept, design):
    options = dict(intercept=intercept, design=design, errors=errors)
    rng = np.random.default_rng(1)
    reps = 20_000
    X = rng.multivariate_normal(np.zeros(3), CASE.corr[0], (reps, CASE.n))
    if design == "fixed":
        seen = []
        simulate(CASE, 2, jobs=1, method=lambda X, y: seen.append(X) or [0, 0, 0], **options)
        X = seen[0]
        assert (X == seen[1]).all()
        assert X.T @ X == pytest.approx(CASE.n * CASE.corr[0])
    y = X @ CASE.beta[0] + CASE.sigma * (errors or stats.norm()).rvs(
        size=(reps, CASE.n), random_state=rng
    )
    X = X - intercept * X.mean(axis=-2, keepdims=True)
    y -= intercept * y.mean(axis=-1, keepdims=True)
    df = CASE.n - 3 - intercept
    coef = quick_t_tests(X, y, df)
    named = simulate(CASE, reps, method="t-tests", **options)
    own = simulate(CASE, 400, jobs=1, method=lambda X, y: quick_t_tests(X, y, df), **options)
    for outcome, count in [(named, reps), (own, 400)]:
        for ours, values in [(outcome.coef, coef), (outcome.inclusion, coef != 0)]:
            allowed = 4.5 * values.std(axis=0) * np.sqrt(1 / count + 1 / reps) + 2 / count
            assert (abs(ours[0] - values.mean(axis=0)) < allowed).all()


def test_errors_are_multiplied_by_sigma_for_bma_too():
    wide = simulate(CASE, 20_000, errors=stats.norm(scale=2))
    same = simulate(Scenarios(CASE.beta, CASE.corr, CASE.n, 2 * CASE.sigma), 20_000)
    assert wide.model_probability == pytest.approx(same.model_probability, abs=0.01)


@pytest.mark.parametrize("errors", [None, stats.t(3)])
def test_best_is_the_top_model_of_bma_on_the_same_data_sets(errors):
    cases = bc.study.thesis_grid()[::50]
    options = dict(errors=errors, prior=bc.ZellnerSiow(), model_prior=bc.Dilution(bc.Uniform()))
    chosen = simulate(cases, 1, method="best", **options)
    assert (chosen.top_models == simulate(cases, 1, **options).top_models).all()


def test_a_models_probability_is_how_often_it_is_chosen():
    answers = np.array([[1, 2, 0]] * 25 + [[3, 0, 0]] * 10 + [[1, 0, 4]] * 5)
    each = iter(answers)
    outcome = simulate(CASE, 40, jobs=1, method=lambda X, y: next(each))
    assert outcome.model_probability[0] == pytest.approx(np.array([0, 0, 0, 10, 0, 5, 25, 0]) / 40)
    assert outcome.coef[0] == pytest.approx(answers.mean(axis=0))
    assert outcome.coef_error[0] == pytest.approx(stats.sem(answers))
    assert outcome.inclusion_error[0] == pytest.approx(stats.sem(1.0 * (answers != 0)))
    assert outcome.margin_error[0] == pytest.approx(stats.sem([1] * 25 + [-1] * 10 + [0] * 5))
    assert outcome.success_rate[0] == 25 / 40
    assert outcome.log_odds[0] == pytest.approx([np.inf, np.log(25 / 15), np.log(5 / 35)])
    assert (bc.study.odds_ratio(outcome, outcome) == 1).all()


def test_a_function_runs_in_other_processes_with_the_same_result():
    here = os.getpid()
    away = simulate(CASE, 70, jobs=2, method=lambda X, y: [float(os.getpid() != here), 0, 0])
    assert away.coef[0, 0] == 1
    cases = bc.study.thesis_grid()[::20_000]
    one, two = (
        simulate(cases, 40, jobs=jobs, method=lambda X, y: np.linalg.lstsq(X, y)[0]).to_frame()
        for jobs in (1, 2)
    )
    pd.testing.assert_frame_equal(one, two, check_exact=True)


def test_other_errors_take_bounded_memory():
    tracemalloc.start()
    simulate(Scenarios([1], [[1]], 2000), 5000, errors=stats.uniform(), design="fixed")
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 20e6  # all the errors would take 80e6


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (dict(method="ridge"), "must be one of"),
        (dict(method="lasso", prior=bc.BIC()), "uses no prior"),
        (dict(method=np.dot, model_prior=bc.BetaBinomial()), "uses no prior"),
        (dict(method=lambda X, y: None), "returned None"),
        (dict(method=lambda X, y: np.ones(4)), "Leave the intercept out"),
        (dict(method=lambda X, y: np.linalg.lstsq(X, y)), "unequal length"),
        (dict(method=lambda X, y: X[0] > 0), "3 finite coefficients"),
        (dict(method=lambda X, y: [1, np.nan, 0]), "nan"),
        (dict(errors=stats.t), "frozen"),
        (dict(errors=stats.t(-1)), "one valid value"),
        (dict(errors=stats.t([3, 4])), "one valid value"),
        (dict(errors=stats.bernoulli(0.001)), "no noise"),
    ],
)
def test_bad_input_is_refused(options, message):
    with pytest.raises(ValueError, match=message):
        simulate(CASE, 5, **options)
