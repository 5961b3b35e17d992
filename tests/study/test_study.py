"""The study against explicit rows, high-precision arithmetic and the thesis's counts."""

import itertools
import tracemalloc

import mpmath as mp
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats
from scipy.special import softmax

from bmacollin import study

CORR = study.correlation(0.8, -0.3, 0.1)


@pytest.fixture(scope="module")
def predicted():
    return study.approximate(study.thesis_grid())


def test_the_exact_counts_of_the_thesis(predicted):
    assert [np.sum(predicted.group == g) for g in study.GROUPS] == [63640, 7600, 1336, 24224]
    tied = predicted.top_models.sum(axis=1) > 1
    counts = predicted.top_models[~tied].sum(axis=0)
    assert counts[[0, 1, 4, 5, 6, 7]].tolist() == [2320, 1008, 0, 0, 71240, 0]
    assert counts[2] + counts[3] + tied.sum() == 10488 + 10401 + 1343


def test_ties_are_exactly_the_cases_that_algebra_ties(predicted):
    beta = predicted.scenarios.beta
    equal = (abs(beta[:, 0]) == abs(beta[:, 1])) & predicted.top_models[:, 2:4].any(axis=1)
    assert np.array_equal(predicted.top_models.sum(axis=1) > 1, equal)


def test_a_tie_with_the_true_model_is_dangerous():
    probability = np.array([[0.5 - 1e-14, 0.5 + 1e-14]])
    outcome = study.Outcome(study.Scenarios([1], [[1]]), np.log(probability), np.ones((1, 1)))
    assert (outcome.margin[0], outcome.group[0]) == (0, "DD")


def test_models_are_in_the_order_of_the_thesis():
    codes = ["".join(map(str, row)) for row in study.model_matrix(3).astype(int)]
    assert " ".join(codes) == "000 001 010 100 011 101 110 111"


@pytest.mark.parametrize("n", [100, 400, 20_000])
def test_formulas_and_odds_match_high_precision(n):
    beta, sigma = mp.matrix([1, -0.9, 0]), 0.7
    outcome = study.approximate(
        study.Scenarios([1, -0.9, 0], study.correlation(0.1, 0.2, 0.3), n, sigma)
    )
    with mp.workdps(60):
        r = mp.matrix(outcome.scenarios.corr[0].tolist())
        weights = []
        for chosen in study.model_matrix(3):
            at, d = np.flatnonzero(chosen).tolist(), beta.copy()
            if at:
                inner = mp.matrix([[r[i, j] for j in at] for i in at])
                coef = mp.lu_solve(inner, mp.matrix([(r * beta)[i] for i in at]))
                for i, value in zip(at, coef, strict=True):
                    d[i] -= value
            f, df = n * (d.T * r * d)[0], n - len(at)
            mean, variance = sigma**2 * df + f, 2 * sigma**4 * df + 4 * sigma**2 * f
            bic = n * mp.log(mean / n) - n / 2 * variance / mean**2 + len(at) * mp.log(n)
            weights.append(mp.exp(-bic / 2))
        w = np.array(weights)
        odds = [float(mp.log(w[m].sum() / w[~m].sum())) for m in study.model_matrix(3).T]
        assert outcome.model_probability[0] == pytest.approx((w / w.sum()).astype(float), rel=1e-8)
    assert odds[0] > np.log(1e14)
    assert outcome.log_odds[0] == pytest.approx(odds, rel=1e-9)


def explicit_rows(s, reps, intercept, design):
    """BMA on rows that are really drawn, with a least-squares fit for every model."""
    rng, beta, n, p = np.random.default_rng(1), s.beta[0], s.n, s.p
    z = rng.normal(size=(reps, n, p))
    if design == "fixed":
        z = np.sqrt(n) * np.linalg.qr(z - intercept * z.mean(axis=1, keepdims=True)).Q
    x = z @ np.linalg.cholesky(s.corr[0]).T
    y = x @ beta + s.sigma * rng.normal(size=(reps, n)) + 5 * intercept
    models = np.array(sorted(itertools.product([False, True], repeat=p), key=sum))
    bic, coef = np.zeros((reps, len(models))), np.zeros((reps, len(models), p))
    for m, chosen in enumerate(models):
        columns = np.concatenate([x[..., chosen], np.ones((reps, n, int(intercept)))], axis=-1)
        b = np.linalg.pinv(columns) @ y[..., None]
        coef[:, m, chosen] = b[:, : chosen.sum(), 0]
        rss = ((y - (columns @ b)[..., 0]) ** 2).sum(axis=1)
        bic[:, m] = n * np.log(rss / n) + chosen.sum() * np.log(n)
    probability, true = softmax(-bic / 2, axis=1), (models == (beta != 0)).all(axis=1).argmax()
    selected = probability.argmax(axis=1) == true
    important = ((probability @ models > 0.5) == (beta != 0)).all(axis=1)
    return {
        "model_probability": probability,
        "inclusion": probability @ models,
        "coef": np.einsum("rm,rmp->rp", probability, coef),
        "selection_rate": selected,
        "importance_rate": important,
        "success_rate": selected & important,
    }


@pytest.mark.parametrize("intercept", [False, True])
@pytest.mark.parametrize("design", ["random", "fixed"])
@pytest.mark.parametrize(
    ("beta", "corr"), [([1, -0.6, 0], CORR), ([0, 1, 0, 0.7], np.eye(4) * 0.4 + 0.6)]
)
def test_wishart_shortcut_matches_explicit_rows(beta, corr, intercept, design):
    s = study.Scenarios(beta, corr, n=9, sigma=0.8)  # so small that a wrong df would show
    fast = study.simulate(s, 40_000, intercept=intercept, design=design)
    for name, values in explicit_rows(s, 8000, intercept, design).items():
        error = values.std(axis=0) * np.sqrt(1 / 8000 + 1 / 40_000)
        assert np.all(abs(getattr(fast, name)[0] - values.mean(axis=0)) < 4.5 * error), name


def test_monte_carlo_errors_match_the_spread_of_repeats():
    outcome = study.simulate(study.Scenarios([[0.6, 0.3, 0]] * 3000, CORR, n=20), 100)
    for name in ("model_probability", "inclusion", "coef"):
        stated = np.sqrt(np.mean(getattr(outcome, f"{name}_error") ** 2, axis=0))
        assert stated == pytest.approx(getattr(outcome, name).std(axis=0), rel=0.06)
    clear = study.simulate(study.Scenarios([[0.5, 2, 0]] * 3000, np.eye(3)), 100)
    assert np.sqrt(np.mean(clear.margin_error**2)) == pytest.approx(clear.margin.std(), rel=0.06)


def test_results_depend_on_the_seed_and_not_on_the_workers():
    s = study.thesis_grid()[::97]
    one, three, other = (
        study.simulate(s, 50, seed, jobs) for seed, jobs in [(4, 1), (4, 3), (5, 1)]
    )
    assert np.array_equal(one.model_probability, three.model_probability)
    assert np.array_equal(one.coef, three.coef)
    assert not np.array_equal(one.coef, other.coef)


def test_memory_does_not_grow_with_replicates():
    def peak(reps):
        tracemalloc.start()
        study.simulate(study.Scenarios([1, 1, 0], CORR), reps, jobs=1)
        most = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return most

    assert peak(500_000) < 1.1 * peak(50_000)


def test_simulated_odds_stay_finite_when_probabilities_underflow():
    s = study.Scenarios([1, 1, 0], CORR, n=100_000)
    assert np.isfinite(study.odds_ratio(study.simulate(s), study.approximate(s), log=True)).all()


@settings(derandomize=True, max_examples=40, deadline=None)
@given(st.integers(1, 5), st.integers(0, 10**6), st.floats(1e-3, 1e3))
def test_relabelling_flipping_and_rescaling_change_nothing(p, seed, scale):
    rng = np.random.default_rng(seed)
    corr = np.atleast_2d(np.corrcoef(rng.normal(size=(p, p + 3))))
    beta = rng.normal(size=p) * rng.integers(2, size=p)
    order, sign = rng.permutation(p), rng.choice([-1, 1], p)
    a = study.approximate(study.Scenarios(beta, corr, 30))
    moved = corr[np.ix_(order, order)] * np.outer(sign, sign)
    b = study.approximate(study.Scenarios(scale * sign * beta[order], moved, 30, scale))
    assert a.model_probability.sum() == pytest.approx(1)
    assert b.inclusion == pytest.approx(a.inclusion[:, order])
    assert b.coef / scale == pytest.approx(sign * a.coef[:, order], abs=1e-9)
    assert b.margin == pytest.approx(a.margin, abs=1e-9)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (
            ([1, 1, 0], study.correlation([0, 0.9, 0.9], 0.9, [0, -0.9, -0.9])),
            "case 1: .* definite",
        ),
        (([1, 1], CORR), "shape"),
        (([1, np.nan, 0], CORR), "case 0: beta"),
        (([1, 1, 0], 2 * CORR), "diagonal"),
        (([1, 1, 0], np.triu(CORR)), "symmetric"),
        (([1, 1, 0], CORR, 4), "n must"),
        (([1, 1, 0], CORR, 100, 0), "sigma must"),
        ((np.ones(40), np.eye(40)), "at most 20 predictors"),
    ],
)
def test_bad_scenarios_are_refused_by_cause(arguments, message):
    with pytest.raises(ValueError, match=message):
        study.Scenarios(*arguments)


def test_the_determinant_of_two_predictors():
    assert study.Scenarios([1, 0], [[1, 0.6], [0.6, 1]]).determinant == pytest.approx([0.64])


def test_the_steps_of_the_approximation_are_moments_of_a_noncentral_chi_square():
    outcome = study.approximate(study.Scenarios([0.5], [[1]], n=20, sigma=2))
    null = stats.ncx2(20, 20 * 0.5**2 / 4, scale=4)
    full = stats.chi2(19, scale=4)
    assert outcome.expected_rss[0] == pytest.approx([null.mean(), full.mean()])
    assert outcome.variance_rss[0] == pytest.approx([null.var(), full.var()])
