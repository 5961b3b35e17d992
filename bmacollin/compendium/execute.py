"""Run one notebook with papermill, so that the same inputs give the same file."""

import logging
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import lazy_loader

from bmacollin.compendium.files import PACKAGE, STAGE

# These take seconds to import, which a run with nothing to do need not wait for.
nbformat, papermill = lazy_loader.load("nbformat"), lazy_loader.load("papermill")

WATCH = "--IPKernelApp.exec_lines=__import__('bmacollin.compendium.files', fromlist='_').watch()"


class NotebookError(RuntimeError):
    """A notebook stopped early. `cause` is the name of the exception that stopped it."""

    def __init__(self, message: str, cause: str) -> None:
        super().__init__(message)
        self.cause = cause


def read(path: Path) -> Any:
    """Read a notebook, naming it if it is damaged."""
    try:
        return nbformat.read(path, as_version=4)
    except ValueError as error:
        raise ValueError(f"{path} is not a valid notebook") from error


def parameter_names(path: Path) -> set[str]:
    """Return the names that a notebook's parameters cell sets."""
    return set(papermill.inspect_notebook(read(path)))


def execute(source: Path, parameters: dict[str, Any], cwd: Path, scratch: Path) -> bytes:
    """Return the executed notebook. The results that it saves wait in ``scratch/stage``.

    Warnings and progress bars go to the terminal, and are left out of the notebook.
    """
    original, output = read(source), scratch / "running.ipynb"
    logging.getLogger("papermill").setLevel(logging.CRITICAL)
    try:
        with _kernel_environment(scratch):
            notebook = papermill.execute_notebook(
                original,
                str(output).replace("{", "{{").replace("}", "}}"),  # papermill formats paths
                parameters,
                cwd=cwd,
                kernel_name="python3",
                request_save_on_cell_execute=True,
                progress_bar=sys.stderr.isatty() and {"leave": False, "desc": source.stem},
                stderr_file=sys.stderr,
                coalesce_streams=True,
                extra_arguments=[WATCH, "--log-level=CRITICAL"],
            )
    except (Exception, KeyboardInterrupt) as error:
        raise _locate(error, source, output) from error
    notebook.metadata = original.metadata
    for cell in notebook.cells:
        cell.metadata = {"tags": cell.metadata.tags} if cell.metadata.get("tags") else {}
        if "injected-parameters" in cell.metadata.get("tags", ()):
            cell.id = "injected-parameters"
        if cell.cell_type == "code":
            cell.outputs = [out for out in cell.outputs if out.get("name") != "stderr"]
    return f"{nbformat.writes(notebook)}\n".encode()


@contextmanager
def _kernel_environment(scratch: Path) -> Iterator[None]:
    """Make the kernel use this Python and this package, without the user's IPython settings."""
    before = os.environ.copy()
    os.environ[STAGE] = str(scratch / "stage")
    os.environ["IPYTHONDIR"] = str(scratch)
    os.environ["JUPYTER_PREFER_ENV_PATH"] = "1"
    paths = [str(PACKAGE.parent), before.get("PYTHONPATH", "")]
    os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, paths))
    try:
        yield
    finally:
        os.environ.clear()
        os.environ.update(before)


def _locate(error: BaseException, source: Path, output: Path) -> NotebookError:
    """Say which cell was running, counting cells as JupyterLab's status bar does."""
    cells = read(output).cells if output.exists() else []
    cells = [
        cell for cell in cells if "papermill-error-cell-tag" not in cell.metadata.get("tags", ())
    ]
    started = [cell for cell in cells if cell.metadata.get("papermill", {}).get("start_time")]
    where = f"{source.name}, before its first cell"
    if started:
        first_line = started[-1].source.strip().partition("\n")[0][:60]
        where = f"{source.name}, cell {len(started)} ({first_line})"
    if isinstance(error, papermill.PapermillExecutionError):
        return NotebookError(f"{where}: {error.ename}: {error.evalue}", error.ename)
    return NotebookError(f"{where}: stopped. {error}".strip(), type(error).__name__)
