"""Credible sets, beside SuSiE. Power counts each real effect found as 1 / the size of its set."""

from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

import bmacollin as bc
from benchmarks.designs import SEED, predictors
from benchmarks.timing import r, show

KINDS = ["independent", "autoregressive", "blocks", "latent", "real"]
SHAPES = [(100, 10)] * 4 + [(100, 20), (200, 50), (200, 50), (300, 200), (150, 100), (300, 1000)]


def real_predictors(n, p, rng):
    """Draw rows with the correlations of real data sets, side by side until there are enough."""
    parts = []
    while sum(part.shape[1] for part in parts) < p:
        data = bc.datasets.load(rng.choice(["growth", "uscrime", "usair"])).iloc[:, 1:-1]
        root = np.linalg.cholesky(data.corr().to_numpy())
        parts.append(rng.standard_normal((n, len(root))) @ root.T)
    return pd.DataFrame(np.hstack(parts)[:, :p]).add_prefix("x")


def draw(kind, number):
    rng = np.random.default_rng([SEED, KINDS.index(kind), number])
    n, p = SHAPES[number % len(SHAPES)]
    x = real_predictors(n, p, rng) if kind == "real" else predictors(kind, n, p, rng)
    real = rng.choice(p, rng.integers(1, 7), replace=False)
    y = x.iloc[:, real] @ rng.normal(0, 7 / np.sqrt(n), len(real)) + rng.standard_normal(n)
    return x.assign(y=y), set(real.tolist())


def ours(data):
    sets = bc.fit("y ~ .", data, search="auto" if data.shape[1] < 60 else bc.MCMC(0.01, 2000))
    return [[int(term[1:]) for term in terms] for terms in sets.credible_sets().terms]


def susie(problems):
    with TemporaryDirectory() as folder:
        for i, (data, _) in enumerate(problems):
            data.to_numpy().T.tofile(Path(folder, f"{i}.bin"))
        shapes = [data.shape for data, _ in problems]
        np.savetxt(Path(folder, "shapes.txt"), shapes, "%d")
        if r("susieR", "susie", folder) is None:
            return None
        texts = [Path(folder, f"{i}.sets").read_text() for i in range(len(problems))]
    return [[list(map(int, line.split())) for line in text.splitlines()] for text in texts]


def tally(problems, found):
    """Count the sets, those that hold a real effect, the effects, and the power."""
    counts = np.zeros(4)
    for (_, real), sets in zip(problems, found, strict=True):
        hits = [len(real.intersection(terms)) for terms in sets]
        power = sum(hit / len(terms) for hit, terms in zip(hits, sets, strict=True))
        counts += len(sets), np.count_nonzero(hits), len(real), power
    return counts


def describe(counts):
    return f"{counts[1] / counts[0]:.3f}, {counts[3] / counts[2]:.3f}"


def run(count=60):
    totals = np.zeros((2, 4))
    for kind in KINDS:
        problems = [draw(kind, number) for number in range(count)]
        counts = tally(problems, [ours(data) for data, _ in problems])
        found = susie(problems)
        theirs = tally(problems, found) if found else np.full(4, np.nan)
        totals += counts, theirs
        label = f"{kind}, {counts[0]:.0f} sets: coverage, power"
        show(label, describe(counts), f"SuSiE {describe(theirs)}")
    show("all: coverage, power", describe(totals[0]), f"SuSiE {describe(totals[1])}")
    rng = np.random.default_rng(SEED)
    alarms = []
    for number in range(200):
        data, _ = draw(KINDS[number % 5], 10 * number + number // 5 % 7)
        alarms.append(bool(ours(data.assign(y=rng.standard_normal(len(data))))))
    show("pure noise: data sets with any set", f"{np.mean(alarms):.1%}", "at most 5%")
