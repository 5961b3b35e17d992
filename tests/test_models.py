"""Packed lists of models against plain arrays and sets."""

import numpy as np
import pytest

from bmacollin.models import Event, Models

TERMS = [0, 1, 7, 8, 9, 63, 64, 65, 200]


def random_holds(terms, count=50):
    rng = np.random.default_rng(terms)
    return rng.random((count, terms)) < np.linspace(0, 1, count)[:, None]


@pytest.mark.parametrize("terms", TERMS)
@pytest.mark.parametrize("count", [0, 50])
def test_every_form_holds_the_same_models(terms, count):
    holds = random_holds(terms, count)
    lists = [np.flatnonzero(row).tolist() for row in holds]
    models = Models.from_dense(holds)
    assert len(models) == count
    assert models.lists() == lists
    np.testing.assert_array_equal(models.dense(), holds)
    np.testing.assert_array_equal(models.sparse.toarray(), holds)
    np.testing.assert_array_equal(models.sizes, holds.sum(axis=1))
    np.testing.assert_array_equal(Models.from_lists(lists, terms).dense(), holds)
    joined = Models.join([models[1::2], models[::2]])
    assert joined.lists() == lists[1::2] + lists[::2]


@pytest.mark.parametrize("terms", [5, 64, 65, 200])
def test_models_from_the_numbers_of_their_terms(terms):
    rng = np.random.default_rng(0)
    numbers = np.array([rng.choice(terms, 4, replace=False) for _ in range(100)])
    assert Models.from_numbers(numbers.T, terms).lists() == np.sort(numbers).tolist()


@pytest.mark.parametrize("terms", TERMS)
def test_counts_and_totals(terms):
    holds = random_holds(terms)
    models = Models.from_dense(holds)
    values = np.random.default_rng(0).normal(size=terms)
    np.testing.assert_allclose(models.total(values), holds @ values, atol=1e-12)
    np.testing.assert_array_equal(models.count(range(0, terms, 3)), holds[:, ::3].sum(axis=1))


@pytest.mark.parametrize("terms", [3, 70])
def test_events(terms):
    rng = np.random.default_rng(0)
    holds = random_holds(terms)
    sets = [set(np.flatnonzero(row).tolist()) for row in holds]
    for _ in range(100):
        any_of, all_of, none_of = (tuple(rng.integers(terms, size=k)) for k in rng.choice(3, 3))
        expected = [
            (not any_of or not held.isdisjoint(any_of))
            and held.issuperset(all_of)
            and held.isdisjoint(none_of)
            for held in sets
        ]
        assert Event(any_of, all_of, none_of).holds(Models.from_dense(holds)).tolist() == expected


def test_hashes_tell_models_apart():
    models = Models.from_lists([[i, j] for i in range(150) for j in range(i + 1)], 150)
    hashes = models.hashes()
    assert len(set(hashes.tolist())) == len(models)
    np.testing.assert_array_equal(models[::-1].hashes(), hashes[::-1])
    assert np.mean(np.bitwise_count(hashes ^ models.hashes(1))) == pytest.approx(32, abs=0.2)
