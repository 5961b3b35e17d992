"""Regressions on lists of models against one least-squares fit at a time."""

import numpy as np
import pytest

from bmacollin import regressions
from bmacollin.models import Models
from bmacollin.regressions import solve

WIDTHS = {
    "narrow": [1] * 6,
    "mixed": [1, 3, 1, 2, 1],
    "wide": [1, 12, 2, 9, 1],
    "more wide terms than splits": [8, 9, 8, 1, 8, 10, 8, 8],
    "many terms": [1] * 70,
}


def problem(widths, responses=1):
    rng = np.random.default_rng(0)
    z = rng.normal(size=(150, sum(widths) + responses)) + rng.normal(size=(150, 1))
    z /= np.linalg.norm(z, axis=0)
    holds = rng.random((60, len(widths))) < np.linspace(0, 1, 60)[:, None]
    return z, holds


def assert_solves(z, widths, holds, dtype=float):
    x, y = np.split(z, [sum(widths)], axis=1)
    target = np.linspace(-1, 2, sum(widths))
    seen = []
    for group in solve((z.T @ z).astype(dtype), np.array(widths), Models.from_dense(holds)):
        shared = group.shared
        least, log_det = group.pivots()
        for part in group.parts:
            for i, row in enumerate(part.rows):
                seen.append(group.rows[row])
                used = np.repeat(holds[seen[-1]], widths)
                slopes = np.linalg.lstsq(x[:, used], y)[0]
                residual = y - x[:, used] @ slopes
                gram = x[:, used].T @ x[:, used]
                assert group.columns[row] == used.sum()
                assert log_det[row] == pytest.approx(np.linalg.slogdet(gram)[1], abs=1e-9)
                assert np.linalg.eigvalsh(gram).min(initial=1) - 1e-9 < least[row] <= 1
                np.testing.assert_allclose(group.residual[..., row], residual.T @ residual)

                own = part.columns[:, i]
                estimate = np.zeros(len(used))
                estimate[own] = part.estimate[i]
                estimate[shared.columns] = shared.loadings[:, -1]
                estimate = shared.lift(estimate)
                np.testing.assert_allclose(estimate[used], slopes[:, -1], atol=1e-9)
                np.testing.assert_allclose(estimate[~used], 0, atol=1e-12)

                lowered = shared.lower(target)
                spread = np.append(lowered[own] @ part.inverse_root[i], lowered[shared.columns])
                variance = target[used] @ np.linalg.solve(gram, target[used])
                assert spread @ spread == pytest.approx(variance)
    assert sorted(seen) == list(range(len(holds)))


@pytest.mark.parametrize("responses", [1, 2])
@pytest.mark.parametrize("widths", WIDTHS.values(), ids=WIDTHS)
def test_each_model_is_its_own_least_squares_fit(widths, responses):
    z, holds = problem(widths, responses)
    assert_solves(z, widths, holds)


def test_narrow_terms_that_every_model_shares():
    z, holds = problem([1] * 14)
    holds[:, 2:12] = True
    assert_solves(z, [1] * 14, holds)


def test_extended_precision():
    z, holds = problem(WIDTHS["wide"])
    assert_solves(z, WIDTHS["wide"], holds, np.longdouble)


def test_lists_that_are_cut_into_runs(monkeypatch):
    monkeypatch.setattr(regressions, "IN_HAND", 200)
    monkeypatch.setattr(regressions, "IN_CACHE", 30)
    z, holds = problem(WIDTHS["wide"])
    assert_solves(z, WIDTHS["wide"], holds)


def test_an_empty_list():
    assert not list(solve(np.eye(4), np.ones(3, int), Models.from_lists([], 3)))


@pytest.mark.parametrize("width", [1, 9])
def test_a_singular_model_spoils_no_other(width):
    z, _ = problem([width] * 3, responses=0)
    z[:, width] = z[:, 0]
    models = Models.from_lists([[0, 1], [0, 2], [1, 2], [0, 1, 2]], 3)
    regular = np.zeros(4, bool)
    for group in solve(z.T @ z, np.full(3, width), models):
        regular[group.rows] = group.pivots()[0] > 1e-10
    assert regular.tolist() == [False, True, True, False]
