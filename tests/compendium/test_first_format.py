"""Folders made by version 0.1.0 still open and run."""

import shutil
from pathlib import Path
from pkgutil import resolve_name

import pytest
from tiny import kept_aside, put, redone

from bmacollin.cli import main
from bmacollin.compendium.execute import execute
from bmacollin.compendium.layout import deliver

SAMPLE = Path(__file__).parents[1] / "data/format1"


@pytest.fixture
def old(tmp_path, monkeypatch):
    monkeypatch.setenv("PIXELS", "second machine")
    return shutil.copytree(SAMPLE, tmp_path / "old")


def test_a_working_copy_reruns_and_keeps_only_its_edits_aside(old):
    put(old / "copy/data/tables/n.csv", "my edits")
    assert redone(old / "copy") == ["01_small"]
    assert (old / "copy/figures/pixels.txt").read_text() == "second machine"
    assert kept_aside(old) == ["my edits"]


def test_a_run_with_other_settings_reruns_unless_its_notebook_was_edited(old):
    flags = ["--params", str(old / "copy/params/small.yml"), "--out", str(old / "run")]
    notebook = old / "run/notebooks/01_small.ipynb"
    untouched = notebook.read_text()
    put(notebook, "my edits")
    assert main(["reproduce", str(old / "copy"), *flags]) == 1
    put(notebook, untouched)
    assert redone(old / "copy", *flags) == ["01_small"]
    assert (old / "run/data/tables/n.csv").read_text() == "n\n50\n"
    assert kept_aside(old) == []


def test_an_analysis_runs_and_its_edits_are_protected(old, tmp_path):
    folder = old / "analysis"
    assert b"image/png" in execute(folder / "analysis.ipynb", {}, folder, tmp_path)
    deliver({"analysis.ipynb": b"newer", "hald.csv": b"newer"}, folder, False)
    put(folder / "report.html", "my edits")
    with pytest.raises(FileExistsError, match=r"report\.html"):
        deliver({"report.html": b"newer"}, folder, False)


@pytest.mark.parametrize("name", (SAMPLE / "names.txt").read_text().split())
def test_what_its_notebooks_use_still_exists(name):
    assert resolve_name(name) is not None
