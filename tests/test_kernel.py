"""The all-subsets kernel against one least-squares fit per model."""

import numpy as np
import pytest

from bmacollin.kernel import AllSubsets, membership


@pytest.mark.parametrize("p", [1, 2, 6])
def test_every_subset_matches_least_squares(p):
    rng = np.random.default_rng(p)
    data = rng.normal(size=(3, 20, p + 1)) + 2 * rng.normal(size=(3, 20, 1))
    subsets = AllSubsets(np.einsum("bni,bnj->ijb", data, data))
    weight = rng.random((2**p, 3))
    for b, rows in enumerate(data):
        average = np.zeros(p)
        for m, chosen in enumerate(membership(p)):
            x, y = rows[:, :p][:, chosen], rows[:, p]
            coef = np.linalg.lstsq(x, y)[0]
            average[chosen] += weight[m, b] * coef
            assert subsets.rss[m, b] == pytest.approx(np.sum((y - x @ coef) ** 2))
            assert subsets.log_det()[m, b] == pytest.approx(np.linalg.slogdet(x.T @ x)[1])
        assert subsets.average_coef(weight)[:, b] == pytest.approx(average)
