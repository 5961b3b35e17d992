"""The commands, run from start to finish."""

import re

import nbformat
import numpy as np
import pandas as pd
import pytest
from oracle import collinear

import bmacollin as bc
from bmacollin.cli import main
from bmacollin.compendium.files import HOME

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
    assert f"{bc.fit('y ~ .', data, bc.GPrior(50)).inclusion.x2:.2f}" in report
    assert report.count("data:image/png") == 5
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


def test_analyse_predicts_on_the_original_scale_and_saves_what_it_shows(tmp_path):
    x = np.linspace(1, 3, 40)
    noise = np.random.default_rng(0).normal(0, 0.01, 40)
    pd.DataFrame({"y": np.exp(x**2 + noise), "x": x}).to_csv(tmp_path / "a.csv", index=False)
    (tmp_path / "b.csv").write_text("x\n2\n9\n")
    out = tmp_path / "out"
    command = ["analyse", tmp_path / "a.csv", "log(y) ~ I(x^2)", "--predict", tmp_path / "b.csv"]
    assert main([*map(str, command), "--out", str(out)]) == 0
    predicted = pd.read_csv(out / "tables/predictions.csv", keep_default_na=False)
    assert predicted["prediction"][0] == pytest.approx(np.exp(4), rel=0.01)
    assert list(predicted["warning"]) == ["", "far outside"]

    report = (out / "report.html").read_text("utf-8").partition("<body>")[2]
    for folder, kinds, tag in [("tables", "csv tex", "<table"), ("figures", "png pdf", "<img")]:
        for kind in kinds.split():
            assert len(list(out.glob(f"{folder}/*.{kind}"))) == report.count(tag)
    assert set(re.findall(r'href="#([^"]+)', report)) <= set(re.findall(r'id="([^"]+)', report))
    assert "What is related to log(y) in a.csv?" in report
    assert not re.search(r"\*\*|\w\(\)|bc\.|\bnan\b", re.sub("<[^>]*>", " ", report))
