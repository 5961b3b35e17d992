"""Which models are singular, against the rank of each model's own columns."""

from itertools import product

import numpy as np
import pandas as pd
import pytest

from bmacollin.design.design import Design
from bmacollin.models import Models
from bmacollin.priors.models import Uniform
from bmacollin.space.build import make_space


def space_of(terms):
    """Return the space of some terms, each an array of numbers or a list of labels."""
    data = pd.DataFrame({f"x{i}": term for i, term in enumerate(terms)})
    data["y"] = np.random.default_rng(99).normal(size=len(data))
    return make_space(Design("y ~ .", data), Uniform())


def assert_admits_the_regular_models(terms, holds=None):
    n = len(terms[0])
    blocks = [
        pd.get_dummies(term, drop_first=True, dtype=float) if isinstance(term, list) else term
        for term in terms
    ]
    if holds is None:
        holds = np.array(list(product([False, True], repeat=len(terms))))
    expected = []
    for row in holds:
        x = np.column_stack([np.ones(n), *(blocks[term] for term in np.flatnonzero(row))])
        expected.append(bool(np.linalg.matrix_rank(x) == x.shape[1] < n))
    space = space_of(terms)
    assert (space.weigh(Models.from_dense(holds)) > -np.inf).tolist() == expected
    return space


def numbers(n, p, seed=0):
    return list(np.random.default_rng(seed).normal(size=(p, n)))


def labels(codes):
    return [f"level {code}" for code in codes]


def test_independent_columns_need_no_limits():
    dependence = assert_admits_the_regular_models(numbers(20, 5)).dependence
    assert (dependence.limits, dependence.sets, dependence.tolerance) == ([], [], 0)


def test_twins_and_a_sum_are_named():
    a, b, c, d = numbers(30, 4)
    dependence = assert_admits_the_regular_models([a, b, 3 - 2 * a, c, b + c, d, a / 7]).dependence
    assert dependence.sets == [(0, 2, 6), (1, 3, 4)]
    assert dependence.tolerance == 0


@pytest.mark.parametrize("n", [6, 8, 40])
@pytest.mark.parametrize("seed", range(12))
def test_random_combinations(n, seed):
    rng = np.random.default_rng(seed)
    terms = numbers(n, rng.integers(3, 8), seed)
    while len(terms) < 9:
        chosen = rng.choice(len(terms), rng.integers(1, 4), replace=False)
        terms.append(sum(rng.uniform(0.5, 2) * terms[term] for term in chosen))
    assert_admits_the_regular_models([terms[term] for term in rng.permutation(9)])


@pytest.mark.parametrize("levels", [4, 12])
def test_nested_factors_and_what_is_constant_within_their_levels(levels):
    codes = np.arange(60) % levels
    within = [values[codes] for values in numbers(levels, 3)]
    crossed = labels(np.arange(60) // 20)
    assert_admits_the_regular_models([labels(codes), *within, labels(codes // 2), crossed])


def test_a_full_set_of_indicators():
    codes = np.arange(40) % 5
    assert_admits_the_regular_models([*np.eye(5)[:, codes], labels(codes), *numbers(40, 2)])


@pytest.mark.parametrize("seed", range(6))
def test_sparse_columns_that_outnumber_the_rows(seed):
    rng = np.random.default_rng(seed)
    terms = [term.astype(float) for term in rng.random((30, 14)) < 0.15 if term.any()]
    holds = rng.random((400, len(terms))) < rng.uniform(0, 0.6, (400, 1))
    assert_admits_the_regular_models(terms, holds)


@pytest.mark.parametrize("n", [12, 60])
def test_columns_of_low_rank(n):
    rng = np.random.default_rng(0)
    terms = list(rng.normal(size=(20, 6)) @ rng.normal(size=(6, n)))
    assert_admits_the_regular_models(terms, rng.random((500, 20)) < 0.3)


@pytest.mark.parametrize("gap", [1e-3, 1e-6])
def test_near_twins_are_not_singular(gap):
    a, b, c = numbers(50, 3)
    assert_admits_the_regular_models([a, a + gap * b, c, 2 * c])
