"""Files, plots and commands."""

import csv
import subprocess
import sys
from io import BytesIO
from pathlib import Path
from tempfile import TemporaryDirectory

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

import bmacollin as bc
from benchmarks.designs import problem
from benchmarks.timing import in_fresh_process, seconds, show, show_time
from bmacollin.sklearn import BMARegressor


def command(*arguments, status=0):
    line = [sys.executable, "-m", "bmacollin", *map(str, arguments)]

    def call():
        done = subprocess.run(line, capture_output=True, text=True)
        assert done.returncode == status, done.stderr

    return seconds(call, 1)


def reading(folder):
    n = 200_000
    rng = np.random.default_rng(0)
    numbers = problem("latent", n, 15, 0).round(5)
    labelled = numbers.iloc[:, :5].assign(region=rng.choice(["North", "South, far", "Åland"], n))
    commas = {"sep": ";", "decimal": ","}
    path = folder / "large.csv"
    for name, data, writing, told in [
        ("16 columns of numbers", numbers, {}, {}),
        ("decimal commas", numbers, commas, commas),
        ("missing values", numbers.mask(rng.random(numbers.shape) < 0.05), {"na_rep": "NA"}, {}),
        ("5 columns of numbers and one of labels", labelled, {}, {}),
        ("quotes and row names", labelled, {"quoting": csv.QUOTE_ALL, "index": True}, {}),
    ]:
        data.to_csv(path, **{"index": False} | writing)
        ours = seconds(lambda: bc.read_table(path), 3)
        theirs = seconds(lambda told=told: pd.read_csv(path, **told), 3)
        show_time(f"read_table, {n:,} rows, {name}", ours)
        show("  against pandas, told the separator and mark", f"{ours / theirs:.1f} times as long")


def files(folder):
    for n in (100, 100_000):
        path = folder / f"{n}.csv"
        problem("latent", n, 15, 0).round(5).to_csv(path, sep=";", decimal=",", index=False)
        spent = command("analyse", path, "y ~ .", "--out", folder / str(n))
        show_time(f"bmacollin analyse, {n:,} rows by 16", spent)
    show_time("a misspelt column", command("analyse", folder / "100.csv", "z ~ .", status=1))


def plots():
    data = problem("latent", 100, 15, 0)
    fit = bc.fit("y ~ .", data)
    for plot in (
        bc.plots.model_space,
        bc.plots.inclusion,
        bc.plots.coefficients,
        bc.plots.overview,
    ):
        spent = seconds(lambda plot=plot: np.ravel(plot(fit))[0].figure.savefig(BytesIO()), 3)
        show_time(f"plots.{plot.__name__}, 15 predictors, drawn", spent)
        plt.close("all")
    spent = seconds(lambda: BMARegressor().fit(data.iloc[:, :-1], data.y))
    show_time("BMARegressor.fit, 15 predictors", spent)


def run():
    plt.switch_backend("agg")
    spent, _ = in_fresh_process("bc.fit('y ~ .', bc.datasets.load('hald')).summary()")
    show_time("first fit and summary in a new process", spent)
    plots()
    with TemporaryDirectory() as name:
        reading(Path(name))
        files(Path(name))
        copy = Path(name, "copy")
        show_time("bmacollin new", command("new", copy))
        show_time("bmacollin reproduce, which is make all", command("reproduce", copy))
        show_time("  again, with nothing to do", command("reproduce", copy))
        quick = ["--params", copy / "params/quick.yml"]
        show_time("  make quick", command("reproduce", copy, *quick))
        show_time("bmacollin html", command("html", copy))
