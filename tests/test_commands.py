"""The commands for coursework, the scikit-learn adapter, and the examples in the docs."""

import re
import shutil

import matplotlib.pyplot as plt
import nbformat
import numpy as np
import pytest
from oracle import collinear
from sklearn.utils.estimator_checks import check_estimator

import bmacollin as bc
from bmacollin.cli import main
from bmacollin.compendium.files import HOME
from bmacollin.sklearn import BMARegressor

HALD = str(HOME / "data/raw/hald.csv")


def test_analyse_leaves_an_offline_report_and_protects_edits(tmp_path, capsys):
    name, source, out = '<b>größe "$x$" {a}</b>', tmp_path / "my {data}.csv", tmp_path / "out"
    data = collinear(0, p=3).rename(columns={"x0": name})
    data.to_csv(source, sep=";", decimal=",", index=False, encoding="cp1252")
    command = [
        "analyse",
        str(source),
        f"y ~ `{name}` + x1 + x2",
        "--out",
        str(out),
        "--prior",
        "g:50",
    ]
    assert main(command) == 0
    report = (out / "report.html").read_text("utf-8")
    assert "&lt;b&gt;größe" in report and "<b>größe" not in report
    assert f"{bc.fit('y ~ .', data, bc.GPrior(50)).inclusion.x2:.3f}" in report
    assert report.count("data:image/png") == 4
    assert not re.search(r"<script|(src|href)=\"(https?:)?//", report)
    notebook = nbformat.read(out / "analysis.ipynb", 4)
    assert sum("formula =" in cell.source for cell in notebook.cells) == 1
    assert (out / source.name).read_bytes() == source.read_bytes()

    (out / "analysis.ipynb").write_text("my edits")
    assert main(command) == 1
    assert "--force" in capsys.readouterr().err
    assert (out / "analysis.ipynb").read_text() == "my edits"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([HALD, "y ~ x1 + X2"], "Did you mean 'x2'?"),
        ([HALD.replace("hald", "hlad"), "y ~ ."], "Did you mean 'hald.csv'?"),
        ([HALD, "y ~ .", "--prior", "hyper-g:2"], "a must be"),
        ([HALD, "y ~ .", "--prior", "zelner"], "Did you mean 'zellner-siow'?"),
        ([HALD, "y ~ .", "--always", "x9"], "no term 'x9'"),
        ([HALD, "y ~ (.)^2", "--prior", "bic"], "--max-size"),
    ],
)
def test_mistakes_get_one_line_before_any_kernel(arguments, message, tmp_path, capsys, monkeypatch):
    monkeypatch.setattr("bmacollin.compendium.analysis.execute", None)
    assert main(["analyse", *arguments, "--out", str(tmp_path / "out")]) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert message in line
    assert not (tmp_path / "out").exists()


def test_new_refuses_to_overwrite_edits(tmp_path):
    assert main(["new", str(tmp_path)]) == main(["new", str(tmp_path)]) == 0
    primer = tmp_path / "notebooks/01_primer.ipynb"
    primer.write_text("my edits")
    assert main(["new", str(tmp_path)]) == 1
    assert primer.read_text() == "my edits"
    assert main(["new", str(tmp_path), "--force"]) == 0
    assert primer.read_bytes() == (HOME / "notebooks/01_primer.ipynb").read_bytes()


def test_the_pages_link_up_and_hold_no_raw_mathematics(tmp_path):
    assert main(["html", str(HOME), "--out", str(tmp_path)]) == 0
    pages = {path.name: path.read_text("utf-8") for path in tmp_path.glob("*.html")}
    assert set(re.findall(r'href="(\w+\.html)', pages["index.html"])) == set(pages) - {"index.html"}
    for text in pages.values():
        assert all(link in pages for link in re.findall(r'href="(?!data:|#|http)([^"#]+)', text))
        assert "$" not in re.sub(r"(?s)<(pre|code).*?</\1>", "", text)
    assert "<math" in pages["02_formulas.html"]


def test_empty_groups_still_plot():
    from bmacollin.compendium import groups

    outcome = bc.study.approximate(bc.study.thesis_grid(betas=[1], correlations=[0], r23_points=1))
    left, right = plt.subplots(1, 2)[1]
    groups.boxes(left, groups.split(outcome.margin, outcome.group), "margin")
    groups.densities(right, outcome.bias[:, 0], outcome.group, "bias", 1)
    figure = groups.agreement(outcome.margin, outcome.margin, outcome.group, "x", "y")
    for drawn in (left.figure, figure, groups.histograms(outcome, "DD")):
        drawn.draw_without_rendering()
    assert figure.axes[3].get_title() == "DD: 0 cases"
    plt.close("all")


def test_mortality_without_a_copy_or_a_network_says_what_to_do(monkeypatch, tmp_path):
    def offline(*_, **__):
        raise ConnectionError

    monkeypatch.setenv("BMACOLLIN_DATA", str(tmp_path))
    monkeypatch.setattr("pooch.retrieve", offline)
    with pytest.raises(bc.datasets.DataUnavailableError, match="BMACOLLIN_DATA"):
        bc.datasets.load("mortality")
    (tmp_path / "ex1217.rda").write_text("something else")
    with pytest.raises(ValueError, match="checksum"):
        bc.datasets.load("mortality")


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
def test_check_estimator_fails_only_on_a_noiseless_response():
    results = check_estimator(BMARegressor(), on_fail=None)
    failed = {r["check_name"]: str(r["exception"]) for r in results if r["status"] == "failed"}
    assert list(failed) == ["check_regressors_no_decision_function"]
    assert all("copy of the response" in message for message in failed.values())


def test_the_regressor_predicts_as_the_fit_does():
    data = collinear(0)
    x = data.drop(columns="y").assign(constant=1.0)
    for rule, fit in [(None, bc.fit("y ~ .", data)), ("hpm", bc.fit("y ~ .", data).select("hpm"))]:
        predicted = BMARegressor(select=rule).fit(x, data.y).predict(x)
        assert np.allclose(predicted, fit.predict(data, None)["mean"])


EXAMPLES = [
    p
    for p in [HOME / "README.md", *sorted(HOME.glob("docs/*.md"))]
    if "```python" in p.read_text("utf-8")
]


@pytest.mark.parametrize("path", EXAMPLES, ids=lambda path: path.name)
def test_examples_in_the_docs_run(path, tmp_path, monkeypatch):
    shutil.copytree(HOME / "data/raw", tmp_path / "data/raw")
    monkeypatch.chdir(tmp_path)
    space = {}
    for block in re.findall(r"(?s)```python\n(.*?)```", path.read_text("utf-8")):
        exec(block, space)
    plt.close("all")
    assert space["bc"] is bc


def test_the_api_reference_names_everything_public():
    text = (HOME / "docs/api.md").read_text("utf-8")
    methods = [name for name in dir(bc.Fit) if not name.startswith("_")]
    assert [
        n for n in [*bc.__all__, *bc.study.__all__, *methods] if not re.search(rf"\b{n}\b", text)
    ] == []
