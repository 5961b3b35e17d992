"""Designs that are nearly or exactly singular, and forced terms, against outside answers."""

import json
from itertools import permutations, product
from pathlib import Path
from typing import NamedTuple

import mpmath
import numpy as np
import pandas as pd
import pytest
from oracle import Oracle

import bmacollin as bc

DATA = Path(__file__).parents[1] / "data"
PRIORS = bc.GPrior(), bc.Uniform()
SEARCHES = ["enumerate", "mcmc"]


class Exact(NamedTuple):
    """`mean` and `sd` are of the slopes, and `fitted` of the rows."""

    inclusion: pd.Series
    mean: pd.Series
    sd: pd.Series
    intercept: float
    fitted: np.ndarray
    best_r2: float


@mpmath.workdps(80)
def exact(x, y, allowed=lambda member: True):
    """Average over models with g = n and a uniform model prior, in 80 digits."""
    n, p = x.shape
    precise = np.vectorize(mpmath.mpf)
    columns = precise(np.column_stack([x, y]).astype(float))
    centre = columns.sum(axis=0) / n
    columns = columns - centre
    cross = columns.T @ columns
    s = mpmath.mpf(n) / (n + 1)
    members = [np.array(member) for member in product([False, True], repeat=p) if allowed(member)]
    weights, means, squares, r2s = [], [], [], []
    for member in members:
        held = np.flatnonzero(member)
        inverse = precise(np.zeros((p, p)))
        if len(held):
            block = mpmath.matrix(cross[np.ix_(held, held)].tolist())
            inverse[np.ix_(held, held)] = (block**-1).tolist()
        estimate = inverse @ cross[:p, p]
        r2 = estimate @ cross[:p, p] / cross[p, p]
        noise = cross[p, p] * (1 - s * r2) / (n - 3)
        weights.append((1 - s) ** (len(held) / 2) * (1 - s * r2) ** ((1 - n) / 2))
        means.append(estimate * s)
        squares.append((estimate * s) ** 2 + inverse.diagonal() * s * noise)
        r2s.append(r2)
    probability = np.array(weights) / sum(weights)
    mean = probability @ np.array(means)
    variance = probability @ np.array(squares) - mean**2
    return Exact(
        inclusion=pd.Series(probability.astype(float) @ np.array(members), x.columns),
        mean=pd.Series(mean.astype(float), x.columns),
        sd=pd.Series(np.sqrt(variance.astype(float)), x.columns),
        intercept=float(centre[p] - centre[:p] @ mean),
        fitted=(columns[:, :p] @ mean + centre[p]).astype(float),
        best_r2=float(r2s[probability.argmax()]),
    )


def assert_exact(terms, data, expected, search):
    """Errors are in posterior sds. A sample is allowed its Monte Carlo error too."""
    fit = bc.fit(f"y ~ {' + '.join(terms)}", data, *PRIORS, search=search)
    tolerance = 1e-3 if search == "enumerate" else 0.03
    sd_tolerance = 1e-3 if search == "enumerate" else 0.08  # sampled sds vary by 2% with the seed
    names = expected.mean.index
    assert fit.converged
    assert list(fit.inclusion[names]) == pytest.approx(list(expected.inclusion), abs=tolerance)
    assert fit.top(1)["R²"].iloc[0] == pytest.approx(expected.best_r2, abs=1e-3)
    coef = fit.coef(None)
    assert np.max(abs(coef["mean"][names] - expected.mean) / expected.sd) < tolerance
    assert list(coef["sd"][names]) == pytest.approx(list(expected.sd), rel=sd_tolerance, abs=0)
    assert abs(coef["mean"].Intercept - expected.intercept) < tolerance * coef["sd"].Intercept
    predicted = fit.predict(data, None, interval="mean")
    assert np.max(abs(predicted["mean"] - expected.fitted) / predicted["sd"]) < tolerance


@pytest.mark.parametrize("search", SEARCHES)
def test_a_cubic_in_calendar_years(search):
    year = np.arange(1935, 2021)
    u = (year - year.mean()) / year.std()
    y = u**3 - 2 * u + 0.3 * np.random.default_rng(0).normal(size=len(u))
    x = pd.DataFrame({"year": year, "I(year ** 2)": year**2, "I(year ** 3)": year**3})
    expected = exact(x, y, allowed=lambda member: member[0] >= member[1] >= member[2])
    assert expected.inclusion.min() > 0.99
    for terms in permutations(x):
        assert_exact(terms, x[["year"]].assign(y=y), expected, search)


@pytest.mark.parametrize("search", SEARCHES)
def test_timestamps_whose_difference_drives_the_response(search):
    rng = np.random.default_rng(1)
    start = 1.7e9 + rng.integers(0, 3 * 10**7, 80)
    seconds = rng.integers(60, 600, 80)
    x = pd.DataFrame({"start": start, "end": start + seconds, "other": rng.normal(size=80)})
    y = seconds / 30 + rng.normal(size=80)
    expected = exact(x, y)
    assert expected.inclusion[["start", "end"]].min() > 0.99
    for terms in permutations(x):
        assert_exact(terms, x.assign(y=y), expected, search)


def nearly_dependent(gap):
    """Only x0, x1 and x2 together reveal what drives y."""
    x0, x1, x3, hidden, noise = np.random.default_rng(2).normal(size=(5, 50))
    x = pd.DataFrame({"x0": x0, "x1": x1, "x2": x0 + x1 + gap * hidden, "x3": x3})
    return x, 0.5 * hidden + 0.4 * x0 + noise


@pytest.mark.parametrize("search", SEARCHES)
@pytest.mark.parametrize("gap", [1e-4, 1e-5, 1e-6, 1e-7])
def test_near_dependence_is_fitted(gap, search):
    x, y = nearly_dependent(gap)
    expected = exact(x, y)
    for terms in (["x0", "x1", "x2", "x3"], ["x2", "x3", "x1", "x0"]):
        assert_exact(terms, x.assign(y=y), expected, search)


@pytest.mark.parametrize("search", SEARCHES)
def test_dependence_too_near_to_fit_is_refused_by_name(search):
    x, y = nearly_dependent(1e-9)
    with pytest.raises(ValueError, match=r"^x0, x1 and x2 are so nearly collinear"):
        bc.fit("y ~ .", x.assign(y=y), search=search)


@pytest.mark.parametrize("search", SEARCHES)
def test_a_change_score_is_the_same_question_once_the_baseline_is_forced(search):
    rng = np.random.default_rng(3)
    data = pd.DataFrame({"trt": np.arange(40) % 2, "pre": rng.normal(50, 10, 40)})
    data["post"] = data.pre + 2 * data.trt + rng.normal(0, 3, 40)
    priors = bc.ZellnerSiow(), bc.BetaBinomial()
    oracle = Oracle([data.trt, data.pre], data.post, *priors, forced=[1])
    for formula in ("post ~ trt + pre", "post ~ pre + trt", "I(post - pre) ~ trt + pre"):
        fit = bc.fit(formula, data, always="pre", search=search)
        assert fit.inclusion.trt == pytest.approx(oracle.inclusion[0], abs=1e-3)
        if search == "enumerate":
            assert fit.bayes_factor("trt") == pytest.approx(np.exp(oracle.log_bf[1]))


@pytest.mark.parametrize("search", SEARCHES)
def test_a_square_needs_its_line_in_celsius_and_in_fahrenheit(search):
    rng = np.random.default_rng(4)
    celsius = rng.uniform(-10, 10, 50)
    y = 0.012 * celsius**2 + rng.normal(size=50)
    for values in (celsius, 32 + 1.8 * celsius):
        x = pd.DataFrame({"x": values, "I(x ** 2)": values**2})
        expected = exact(x, y, allowed=lambda member: member[0] >= member[1])
        for terms in permutations(x):
            assert_exact(terms, x[["x"]].assign(y=y), expected, search)


@pytest.mark.parametrize("search", SEARCHES)
@pytest.mark.parametrize("formula", ["y ~ feed * breed", "y ~ breed * feed"])
@pytest.mark.parametrize("baselines", ["au", "av", "bv", "cu", "cv"])
def test_an_empty_cell_is_named_and_the_rest_is_fitted(baselines, formula, search):
    data = pd.read_csv(DATA / "files/empty_cell.csv")
    feed = pd.get_dummies(data.feed, drop_first=True)
    blocks = [feed, data.breed == "v", feed.b & (data.breed == "v")]
    oracle = Oracle(blocks, data.y, *PRIORS, allowed=lambda m: m[2] <= (m[0] and m[1]))
    for name, first in zip(["feed", "breed"], baselines, strict=True):
        data[name] = pd.Categorical(data[name], [first, *sorted(set(data[name]) - {first})])
    fit = bc.fit(formula, data, *PRIORS, search=search)
    tolerance = 1e-6 if search == "enumerate" else 0.02
    inclusion = fit.inclusion[["feed", "breed", fit.terms[2]]]
    assert list(inclusion) == pytest.approx(oracle.inclusion, abs=tolerance)
    expected = oracle.predict(np.column_stack(blocks), level=None)
    assert fit.predict(data, None).to_numpy() == pytest.approx(expected, rel=tolerance)
    (note,) = [note for note in fit.notes if note.startswith("No row has")]
    assert "feed = c" in note and "breed = v" in note
    with pytest.raises(ValueError, match="cannot be predicted"):
        fit.predict(pd.DataFrame({"feed": ["c"], "breed": ["v"]}))


def test_slopes_by_two_factors_do_not_depend_on_which_comes_first():
    rng = np.random.default_rng(5)
    data = pd.DataFrame({"g": list("ab") * 30, "h": list("uvw") * 20, "z": rng.normal(size=60)})
    data["y"] = 0.5 * data.z * (data.g == "a") + rng.normal(size=60)
    for formula in ("y ~ g:z + h:z", "y ~ h:z + g:z"):
        with pytest.raises(ValueError, match=r"overlap in z, so add '\+ z'"):
            bc.fit(formula, data)
    first = bc.fit("y ~ g:z + h:z + z", data)
    second = bc.fit("y ~ h:z + g:z + z", data)
    assert dict(first.inclusion) == pytest.approx(dict(second.inclusion))


@pytest.mark.parametrize("prior", [bc.GPrior(), bc.ZellnerSiow()], ids=repr)
def test_forced_terms_agree_with_bayesvarsel(prior):
    peers = json.loads((DATA / "peers-more.json").read_text("utf-8"))
    name = "gZellner" if isinstance(prior, bc.GPrior) else "ZellnerSiow"
    expected = peers[f"forced_flat_{name}"]["inclusion"]
    fit = bc.fit("SO2 ~ .", bc.datasets.load("usair"), prior, bc.Uniform(), ["manu", "popul"])
    assert dict(fit.inclusion[list(expected)]) == pytest.approx(expected, abs=1e-6)
