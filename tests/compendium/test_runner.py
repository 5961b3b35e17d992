"""The notebook runner, on tiny notebooks of its own."""

import errno
import json
import signal
import subprocess
import sys
import time
from pathlib import Path

import nbformat
import pytest
from tiny import SAVE, put, redone, write_notebook

from bmacollin.cli import main
from bmacollin.compendium.files import HOME


def snapshot(folder):
    files = [p for p in folder.rglob("*") if p.is_file() and "derived" not in p.parts]
    return {path: path.read_bytes() for path in files}


def test_reruns_are_identical_and_keep_all_metadata(tmp_path):
    folder = tmp_path / "odd {name} $x"
    path = write_notebook(folder, "01_a", "n = 1", "import warnings; warnings.warn('hm'); n")
    notebook = nbformat.read(path, 4)
    notebook.metadata.update(rise={"theme": "sky"}, papermill={"mine": 1})
    notebook.cells[1].metadata.update(nbgrader={"points": 2}, tags=[], position="left")
    slide = {"slideshow": {"slide_type": "slide"}}
    notebook.cells.append(nbformat.v4.new_markdown_cell("Text", metadata=slide))
    nbformat.write(notebook, path)
    redone(folder)
    after = nbformat.read(path, 4)
    assert after.metadata == notebook.metadata
    assert [cell.metadata for cell in after.cells] == [cell.metadata for cell in notebook.cells]
    assert [output.data["text/plain"] for output in after.cells[1].outputs] == ["1"]
    before = snapshot(folder)
    assert [redone(folder), redone(folder, "--force")] == [[], ["01_a"]]
    assert snapshot(folder) == before


def test_a_full_disk_is_named_and_damages_nothing(tmp_path, capsys, monkeypatch):
    def full(path, content):
        path.touch()
        raise OSError(errno.ENOSPC, "No space left on device")

    write_notebook(tmp_path, "01_a", "n = 1")
    before = snapshot(tmp_path)
    monkeypatch.setattr(Path, "write_bytes", full)
    assert main(["reproduce", str(tmp_path)]) == 1
    assert "No space left on device" in capsys.readouterr().err
    assert snapshot(tmp_path) == before


def test_only_takes_a_file_with_other_notebooks_settings(tmp_path, capsys):
    write_notebook(tmp_path, "01_a", "reps = 2")
    write_notebook(tmp_path, "02_b", "sigma = 1", SAVE + "save('s.txt', b'%r' % (2 * sigma))")
    write_notebook(tmp_path, "03_c", "")
    params = put(tmp_path / "my.yml", "reps: 5\nsigma: 1e-1\nbetas: [-.5, 2e0]")
    write_notebook(tmp_path, "04_d", "betas = [1]")
    assert redone(tmp_path, "--only", "02", "--params", params) == ["02_b"]
    assert (tmp_path / "runs/my/s.txt").read_text() == "0.2"
    assert main(["reproduce", str(tmp_path), "--only", "03", "--params", str(params)]) == 1
    assert "takes no settings" in capsys.readouterr().err


def test_a_failure_names_the_cell_and_damages_nothing(tmp_path, capsys):
    write_notebook(tmp_path, "01_a", "n = 1", SAVE + "save('figures/a.txt', b'new')", "1 / 0")
    (tmp_path / "figures").mkdir()
    (tmp_path / "figures/a.txt").write_text("old")
    before = snapshot(tmp_path)
    assert main(["reproduce", str(tmp_path)]) == 1
    assert "01_a.ipynb, cell 3 (1 / 0): ZeroDivisionError" in capsys.readouterr().err
    assert snapshot(tmp_path) == before


def test_an_interrupt_names_the_cell_and_the_next_run_resumes(tmp_path, capsys):
    flag = tmp_path / "data/derived/flag"
    wait = f"import os, time\nif not os.path.exists({str(flag)!r}):\n"
    wait += f"    os.mkdir({str(flag)!r}); time.sleep(60)"
    write_notebook(tmp_path, "01_a", "n = 1")
    slow = write_notebook(tmp_path, "02_b", "n = 1", wait, "n")
    before = slow.read_bytes()
    command = [sys.executable, "-m", "bmacollin", "reproduce", str(tmp_path)]
    process = subprocess.Popen(command, stderr=subprocess.PIPE, text=True)
    while not flag.exists() and process.poll() is None:
        time.sleep(0.05)
    process.send_signal(signal.SIGINT)
    assert "02_b.ipynb, cell 2" in process.communicate(timeout=40)[1]
    assert process.returncode != 0
    assert slow.read_bytes() == before
    assert main(["reproduce", str(tmp_path)]) == 0
    assert capsys.readouterr().out.count("up to date") == 1


def test_other_parameters_go_to_their_own_folder(tmp_path, capsys):
    source = write_notebook(tmp_path, "01_a", "n = 1", SAVE + "save('n.txt', b'%d' % n)")
    before, params = source.read_bytes(), tmp_path / "my.yml"
    params.write_text("n: 50")
    command = ["reproduce", str(tmp_path), "--params", str(params)]
    assert main(command) == 0
    assert (tmp_path / "runs/my/n.txt").read_text() == "50"
    assert source.read_bytes() == before
    copy = tmp_path / "runs/my/notebooks/01_a.ipynb"
    copy.write_text("my edits")
    assert main(command) == 1
    assert copy.read_text() == "my edits"
    assert main([*command, "--out", str(tmp_path)]) == 1
    assert "folder of its own" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("sigmaa: 2", "unknown parameter 'sigmaa'. Did you mean 'sigma'?"),
        ("n: fifty", "n must be a whole number"),
        ("correlations: [0.5, 1]", "each of correlations"),
        ("betas: [0, 1]", "must not hold 0"),
        ("n: 1000000", "at most 100,000"),
        ("n = 50", "name: value"),
        ("n: [", "not valid YAML"),
    ],
)
def test_bad_parameters_stop_the_run_at_once(text, message, tmp_path, capsys):
    (tmp_path / "p.yml").write_text(text)
    flags = ["--params", str(tmp_path / "p.yml"), "--out", str(tmp_path / "out")]
    assert main(["reproduce", str(HOME), *flags]) == 1
    assert message in capsys.readouterr().err
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("path", sorted(HOME.glob("notebooks/[0-9]*.ipynb")), ids=lambda p: p.stem)
def test_committed_notebooks_have_clean_outputs(path):
    cells = [c for c in json.loads(path.read_text("utf-8"))["cells"] if c["cell_type"] == "code"]
    assert [cell["execution_count"] for cell in cells] == list(range(1, len(cells) + 1))
    outputs = [output for cell in cells for output in cell["outputs"]]
    assert not [o for o in outputs if o["output_type"] == "error" or o.get("name") == "stderr"]
    assert str(HOME) + "/" not in json.dumps([o.get("text", "") for o in outputs])


def test_unavailable_data_skips_one_notebook_and_reports_its_rows(tmp_path, capsys):
    fail = "from bmacollin.datasets import DataUnavailableError as E\nraise E('no network')"
    card = b"source,notebook,verdict\nlecture,01_a,exact\nlecture,02_b,exact\n"
    before = write_notebook(tmp_path, "01_a", "n = 1", fail).read_bytes()
    write_notebook(tmp_path, "02_b", SAVE + f"save('data/tables/scorecard.csv', {card!r})")
    assert main(["reproduce", str(tmp_path)]) == 0
    out = capsys.readouterr().out
    assert "NOT RERUN. no network" in out and "1 not rerun, 1 exact" in out
    assert (tmp_path / "notebooks/01_a.ipynb").read_bytes() == before

    (tmp_path / "data/tables/scorecard.csv").write_text("my edits")
    assert main(["reproduce", str(tmp_path), "--only", "02"]) == 0
    assert [p.read_text() for p in tmp_path.rglob("*.edited-*")] == ["my edits"]
