"""Problems planted to trap a sampler, each with an answer that does not come from sampling.

The terms that matter, and their stand-ins, are few: the core. The rest are noise. Up to 26 terms
the answer is by enumeration. Beyond, it is from the planted structure: see `truth`.
"""

import warnings
from itertools import combinations
from typing import NamedTuple

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from scipy.special import expit, logsumexp, softmax

import bmacollin as bc
from benchmarks.designs import SEED
from benchmarks.timing import show

KINDS = [
    "team",
    "faint team",
    "team with proxy",
    "two teams",
    "rival teams",
    "twins",
    "dense",
    "factors",
]


class Planted(NamedTuple):
    data: pd.DataFrame
    core: list[str]
    sure: list[str]  # terms so strong that models without them do not count


def _team(x, columns, hidden, gap):
    """Make the last column nearly the sum of the others. Only the difference carries `hidden`."""
    x[:, columns[-1]] = x[:, columns[:-1]].sum(axis=1) + gap * hidden


def plant(kind, n, p, rng):
    """Return a problem. The columns are shuffled, so that their order gives nothing away."""
    x = rng.standard_normal((n, p))
    hidden, other, noise = rng.standard_normal((3, n))
    size = int(rng.integers(2, 5))
    gap = rng.choice([0.03, 0.1, 0.2])
    sure = 0
    y = hidden + 0.3 * noise
    if kind not in ("twins", "dense"):
        _team(x, np.arange(size), hidden, gap)
    core = size
    if kind == "faint team":  # about as probable as its absence
        y = noise + hidden * np.sqrt(np.expm1(size * np.log(n * p**2) / n))
    elif kind == "team with proxy":
        x[:, size] = hidden + rng.uniform(0.25, 0.5) * other
        core += 1
    elif kind == "two teams":
        _team(x, size + np.arange(3), other, gap)
        y = y + other
        core += 3
    elif kind == "rival teams":
        rivals = int(rng.integers(1, 3))
        for first in size * np.arange(1, rivals + 1):
            _team(x, first + np.arange(size), hidden + 0.02 * rng.standard_normal(n), gap)
        core *= rivals + 1
    elif kind == "twins":
        core = 12
        groups = int(rng.integers(1, 4))
        shared = rng.standard_normal((n, groups))
        x[:, :core] = shared[:, np.arange(core) % groups] + rng.choice([0.003, 0.03]) * x[:, :core]
        y = shared.sum(axis=1) + 0.5 * noise
    elif kind == "dense":
        core = sure = min(p // 2, n // 5)
        y = x[:, :core] @ rng.choice([-1, 1], core) + 0.3 * noise
    data = pd.DataFrame(x).add_prefix("x")
    if kind == "factors":  # a factor that helps only beside a number that it nearly determines
        level = rng.permutation(n) % int(rng.integers(3, 7))
        data[f"x{size}"] = pd.Categorical(level)
        data[f"x{size + 1}"] = 2 * rng.permutation(7)[level] + gap * other
        y = y + other
        core += 2
    names = list(data.columns[:core])
    return Planted(data.iloc[:, rng.permutation(p)].assign(y=y), names, names[:sure])


def truth(planted, rng, draws=400, max_size=None):
    """Return the inclusion of the core terms, under the default priors.

    It sums over every subset of the core, joined by no noise term, by each one, and by an
    importance sample of larger sets of them. It shares only the prior's evidence with the package.
    If the largest models that the rows allow could move the answer by 0.01, it is NaN: they cannot
    be summed in this way, or any other that we know.
    """
    data, core, sure = planted
    if sure:
        return pd.Series(1.0, core)
    n, p = len(data), data.shape[1] - 1
    noise = data.drop(columns=[*core, "y"]).to_numpy()
    noise = noise - noise.mean(axis=0)
    y = (data.y - data.y.mean()).to_numpy()
    blocks = [pd.get_dummies(data[[name]], drop_first=True).to_numpy(float) for name in core]
    blocks = [block - block.mean(axis=0) for block in blocks]
    evidence = bc.ZellnerSiow().for_sample(n, n - 1)

    def log_posterior(rss, k, size):
        log_prior = np.where(size <= (max_size or p), bc.BetaBinomial().log_weight(size, p), -1e9)
        return evidence(np.atleast_1d(rss) / (y @ y), np.atleast_1d(k)).log_bayes_factor + log_prior

    def basis(subset):
        return np.linalg.qr(np.hstack([np.zeros((n, 0)), *(blocks[i] for i in subset)])).Q

    subsets = [s for size in range(len(core) + 1) for s in combinations(range(len(core)), size)]
    fits = [(np.sum((y - q @ (q.T @ y)) ** 2), q.shape[1]) for q in map(basis, subsets)]
    alone = log_posterior(
        *map(np.array, zip(*fits, strict=True)), np.array(list(map(len, subsets)))
    )
    likely = np.flatnonzero(alone > alone.max() - 12)
    seeds = rng.integers(2**31)
    totals = []
    for i in likely:
        q = basis(subsets[i])
        left = noise - q @ (q.T @ noise)
        residual = y - q @ (q.T @ y)
        size, k = len(subsets[i]), q.shape[1]
        totals.append(_with_noise(left, residual, size, k, log_posterior, seeds, draws))
    probability = softmax(totals)
    holds = np.array([[j in subsets[i] for j in range(len(core))] for i in likely])
    inclusion = pd.Series(probability @ holds, core)
    # Each of the top quarter of the sizes has about as much weight as the null model.
    crowded = expit(alone[0] + np.log(n / 4) - logsumexp(totals)) * (p > n - 2 and not max_size)
    return inclusion if crowded * abs(n / p - inclusion).max() < 0.01 else inclusion * np.nan


def _with_noise(x, y, size, k, log_posterior, seed, draws):
    """Return the log of the summed posterior of a model with any noise terms added.

    Sets grow one term at a time, each drawn by its posterior. A set of j has j! orders.
    They stop growing once a further size adds next to nothing.
    """
    rng = np.random.default_rng(seed)
    gram = x.T @ x
    most = min(len(gram), len(y) - 3 - k, 90)
    overlap = np.tile(x.T @ y, (draws, 1))
    variance = np.tile(np.diagonal(gram), (draws, 1))
    rss = np.full(draws, y @ y)
    here = np.repeat(log_posterior(y @ y, k, size), draws)
    log_weight = here.copy()
    totals = [here[0]]
    units = np.zeros((draws, most, len(gram)))
    each = np.arange(draws)
    for j in range(1, most + 1):
        usable = variance > 1e-6
        after = rss[:, None] - overlap**2 * usable / np.maximum(variance, 1e-6)
        scores = np.where(usable, log_posterior(after, k + j, size + j), -np.inf)
        log_weight += logsumexp(scores, axis=1) - here - np.log(j)
        totals.append(logsumexp(log_weight) - np.log(draws))
        if j >= 4 and totals[-1] < logsumexp(totals) - 7:
            break
        pick = (softmax(scores, axis=1).cumsum(axis=1) > rng.random((draws, 1))).argmax(axis=1)
        unit = gram[pick] - np.einsum("dj,djp->dp", units[each, :j, pick], units[:, :j])
        root = np.sqrt(variance[each, pick, None])
        units[:, j - 1] = unit = unit / root
        overlap = overlap - unit * overlap[each, pick, None] / root
        variance = variance - unit**2
        here, rss = scores[each, pick], after[each, pick]
    return logsumexp(totals)


def draw(number, seed):
    """Return the kind, and the problem, with this number in a seeded series."""
    rng = np.random.default_rng([seed, number])
    kind = KINDS[number % len(KINDS)]
    p = int(rng.choice([26, 40, 100, 300, 1000, 2000], p=[0.1, 0.25, 0.3, 0.25, 0.07, 0.03]))
    n = int(rng.choice([100, 200, 500]))
    return kind, plant(kind, n, p, rng)


def judge(planted, seed, max_size=None):
    """Return the largest error of the sampler among the core terms, and the fit."""
    fit = bc.fit("y ~ .", planted.data, max_size=max_size, seed=seed)
    if len(fit.terms) <= 26:
        expected = bc.fit("y ~ .", planted.data, max_size=max_size, search="enumerate").inclusion
    else:
        expected = truth(planted, np.random.default_rng(seed), 100, max_size)
    return abs(fit.inclusion[expected.index] - expected).max(), fit


def _outcome(number):
    """Judge one problem. If it has no known answer, follow the fit's advice and judge that too."""
    kind, planted = draw(number, SEED)
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
        error, fit = judge(planted, number)
        limited = judge(planted, number, fit.n // 10)[0] if np.isnan(error) else np.nan
    return kind, len(fit.terms) >= fit.n, error, fit.converged, limited


def run(count=400):
    rows = Parallel(-1)(delayed(_outcome)(number) for number in range(count))
    table = pd.DataFrame(rows, columns=["kind", "wide", "error", "converged", "limited"])
    unknown = table[table.error.isna()]
    groups = [
        *table.groupby("kind", sort=False),
        ("p >= n", table[table.wide]),
        ("all with a known answer", table.drop(unknown.index)),
        ("all", table),
    ]
    for name, group in groups:
        right = group.error <= 0.02
        show(
            f"{name}, {len(group)} problems: right to 0.02",
            f"{right.mean():.1%}",
            f"wrong yet converged {np.sum(~right & group.converged)}, not converged "
            f"{np.sum(~group.converged)}, worst {group.error.max():.3f}",
        )
    show(
        f"{len(unknown)} with no known answer: right with max_size",
        f"{np.sum(unknown.limited <= 0.02)}",
        f"worst {unknown.limited.max():.3f}",
    )
