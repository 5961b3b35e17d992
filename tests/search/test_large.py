"""Enumeration in blocks, and running on a cluster."""

import joblib
import numpy as np
import pandas as pd
import pytest
from oracle import collinear

import bmacollin as bc


def test_two_million_models_in_blocks_match_the_closed_form_for_an_orthogonal_design():
    rng = np.random.default_rng(0)
    z = rng.normal(size=(60, 22))
    x = np.linalg.qr(z - z.mean(axis=0)).Q
    share = rng.dirichlet(np.ones(22)) * 0.7
    share[-1] += 0.3
    data = pd.DataFrame(x[:, :21]).add_prefix("x").assign(y=x @ np.sqrt(share))
    fit = bc.fit("y ~ .", data, bc.GPrior(), bc.Uniform())
    member = (np.arange(2**21)[:, None] >> np.arange(21) & 1).astype(bool)
    p = 61 ** (-member.sum(axis=1) / 2) * (1 + 60 * (1 - member @ share[:21])) ** -29.5
    p /= p.sum()
    assert fit.inclusion.to_numpy() == pytest.approx(p @ member)
    assert fit.coef(None)["mean"][1:].to_numpy() == pytest.approx(
        60 / 61 * np.sqrt(share[:21]) * (p @ member)
    )
    assert list(fit.top(3000).probability) == pytest.approx(np.sort(p)[::-1][:3000])
    assert fit.probability(any_of=["x0", "x20"]) == pytest.approx(
        p[member[:, [0, 20]].any(axis=1)].sum()
    )
    assert fit.coef().equals(bc.fit("y ~ .", data, bc.GPrior(), bc.Uniform(), jobs=1).coef())


def test_many_predictors_with_a_small_max_size():
    data = collinear(0, n=50, p=90)
    fit = bc.fit("y ~ .", data, bc.BIC(), bc.Uniform(), max_size=2)
    r = data.corr().to_numpy()
    a, (i, j) = r[-1, :-1], np.triu_indices(90, 1)
    pairs = (a[i] ** 2 + a[j] ** 2 - 2 * a[i] * a[j] * r[i, j]) / (1 - r[i, j] ** 2)
    one, two = (1 - a**2) ** -25 / np.sqrt(50), (1 - pairs) ** -25 / 50
    expected = (one + np.bincount(i, two, 90) + np.bincount(j, two, 90)) / (
        1 + one.sum() + two.sum()
    )
    assert (fit.search, fit.n_models) == ("enumerate", 1 + 90 + len(pairs))
    assert fit.inclusion.to_numpy() == pytest.approx(expected)


def test_requests_that_cannot_finish_name_the_alternative():
    with pytest.raises(ValueError, match="search='mcmc'"):
        bc.fit("y ~ .", bc.datasets.load("growth"), search="enumerate")
    with pytest.raises(ValueError, match="smaller ratio"):
        bc.fit("y ~ .", collinear(0, p=18, signal=0)).occam(1e30)


def test_auto_counts_only_the_models_that_heredity_allows():
    fit = bc.fit("y ~ (.)^2", collinear(0, n=60, p=8), max_size=4)  # 36 terms
    assert fit.n_models == 1 + 8 + 28 + (56 + 28) + (70 + 56 * 3)
    assert "Enumerated" in fit.summary()


def test_a_dask_cluster_gives_identical_results():
    distributed = pytest.importorskip("distributed")
    s, data = bc.study.thesis_grid()[::200], collinear(0, n=50, p=21)

    def results():
        fit = bc.fit("y ~ .", data)
        return [bc.study.simulate(s).coef, fit.coef(), fit.top(3, by="AIC").AIC]

    local = results()
    with (
        distributed.Client(
            n_workers=2, threads_per_worker=1, dashboard_address=None, host="127.0.0.1"
        ) as client,
        distributed.get_task_stream(client) as stream,
        joblib.parallel_config(backend="dask"),
    ):
        remote = results()
    assert len({task["worker"] for task in stream.data}) == 2
    for here, there in zip(local, remote, strict=True):
        assert np.array_equal(here, there)
