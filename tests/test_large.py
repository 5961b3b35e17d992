"""Enumeration in blocks, sampling, and running on a cluster."""

import joblib
import numpy as np
import pandas as pd
import pytest
from oracle import PRIORS, collinear

import bmacollin as bc
from bmacollin.search.chains import Chains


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


@pytest.mark.parametrize("prior", PRIORS, ids=repr)
def test_sampling_matches_enumeration_with_factors_and_constraints(prior):
    data = collinear(1, n=45, p=4).assign(f=list("abc") * 15, g=list("vwxyz") * 9)
    data["y"] += 0.25 * data.x0 * (data.f == "a")
    arguments = "y ~ . + x0:f + x1:x2", data, prior, bc.Dilution(bc.Bernoulli(0.7), 0.2), "x3", 5
    exact, sampled = bc.fit(*arguments), bc.fit(*arguments, search="mcmc")
    assert sampled.converged
    assert np.all(abs(sampled.inclusion - exact.inclusion) <= 4.5 * sampled.inclusion_error + 1e-4)
    assert list(sampled.prior_inclusion) == pytest.approx(list(exact.prior_inclusion), abs=0.02)
    assert abs(sampled.predict(data) - exact.predict(data)).max(axis=None) < 0.03
    assert list(sampled.top().probability) == pytest.approx(list(exact.top().probability), rel=0.02)


def test_stated_errors_are_honest_with_twins_at_0_999():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(100, 8))
    x[:, 1:3] = x[:, :1] + 0.045 * x[:, 1:3]
    data = (
        pd.DataFrame(x)
        .add_prefix("x")
        .assign(y=2 * x[:, 0] + 0.25 * x[:, 5] + rng.normal(size=100))
    )
    arguments = "y ~ .", data, bc.GPrior(1e4), bc.Uniform()
    fits = [bc.fit(*arguments, search="mcmc", seed=seed) for seed in range(16)]
    z = np.array([(f.inclusion - bc.fit(*arguments).inclusion) / f.inclusion_error for f in fits])
    assert all(fit.converged for fit in fits)
    assert 0.7 < np.sqrt(np.mean(z**2)) < 1.35


def test_more_predictors_than_rows_are_sampled_by_default():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(60, 600))
    x[:, 1] = x[:, 0]
    data = pd.DataFrame(x).add_prefix("x").assign(y=2 * x[:, 0] - 2 * x[:, 9] + rng.normal(size=60))
    options = dict(prior=bc.GPrior(), max_size=12, search=bc.MCMC(0.02))
    fit = bc.fit("y ~ .", data, **options)
    assert list(fit.inclusion[["x0", "x1", "x9"]]) == pytest.approx([0.5, 0.5, 1], abs=0.07)
    assert fit.inclusion.equals(bc.fit("y ~ .", data, **options, jobs=1).inclusion)
    assert "among the models visited" in fit.top().index.name
    growth = bc.fit("y ~ .", bc.datasets.load("growth"), bc.GPrior(1681), bc.Uniform())
    assert "Sampled" in growth.summary()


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


def test_twins_with_overwhelming_evidence_keep_their_ratio():
    # The only bridge between the twins is the null model, against which both have odds over e^600.
    z = np.random.default_rng(0).normal(size=(5000, 3))
    data = pd.DataFrame({"a": z[:, 0], "b": z[:, 0] + 0.05 * z[:, 1], "y": 3 * z[:, 0] + z[:, 2]})
    exact, sampled = (bc.fit("y ~ .", data, max_size=1, search=s) for s in ("enumerate", "mcmc"))
    assert list(sampled.inclusion) == pytest.approx(list(exact.inclusion), abs=0.02)


@pytest.mark.parametrize("gap", [0.05, 0.01, 1e-3, 1e-4])
def test_rounding_error_does_not_grow_as_twins_swap(gap):
    z = np.random.default_rng(0).normal(size=(100, 3))
    data = pd.DataFrame({"a": z[:, 0], "b": z[:, 0] + gap * z[:, 1], "y": z[:, 0] + z[:, 2]})
    exact, sampled = (bc.fit("y ~ .", data, search=s) for s in ("enumerate", "mcmc"))
    assert list(sampled.inclusion) == pytest.approx(list(exact.inclusion), abs=0.02)
    chains = Chains(exact._posterior.space, 1)
    scores = []
    for term in [0, 1] * 19:  # through a, ab, b and the null model, again and again
        near = chains.neighbours()
        scores.append(near.log_posterior[0])
        chains.flip(np.array([term]), np.array([True]), near)
    assert np.array(scores[4:]) == pytest.approx(np.array(scores[:-4]), abs=1e-4)
