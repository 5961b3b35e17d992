"""Progress bars show where someone watches, and stay out of logs."""

import io
import subprocess
import sys

import nbformat
import pytest

from bmacollin.parallel import progress

SLOW = """
import time
from bmacollin.parallel import run_blocks
list(run_blocks(time.sleep, [0.9, 0.9], 1, "Waiting"))
"""


@pytest.mark.parametrize(
    ("terminal", "jupyter", "shown"),
    [(True, False, True), (False, True, True), (False, False, False)],
)
def test_a_bar_shows_in_a_terminal_or_in_jupyter(terminal, jupyter, shown, monkeypatch):
    stream = io.StringIO()
    stream.isatty = lambda: terminal
    monkeypatch.setattr(sys, "stderr", stream)
    monkeypatch.delitem(sys.modules, "ipykernel", raising=False)
    if jupyter:
        monkeypatch.setitem(sys.modules, "ipykernel", None)
    with progress("Waiting", 2) as bar:
        assert bar.disable != shown


def test_a_log_of_a_run_has_no_bar_of_ours_or_of_papermill(tmp_path):
    (tmp_path / "notebooks").mkdir()
    notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(SLOW)])
    nbformat.write(notebook, tmp_path / "notebooks/01_slow.ipynb")
    command = [sys.executable, "-m", "bmacollin", "reproduce", str(tmp_path)]
    run = subprocess.run(command, capture_output=True, check=True)
    assert run.stdout.startswith(b"01_slow")
    assert run.stderr == b""
