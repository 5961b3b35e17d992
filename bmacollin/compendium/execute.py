"""Run one notebook with papermill, so that the same inputs give the same file."""

from __future__ import annotations

import logging
import os
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from copy import deepcopy
from pathlib import Path
from typing import TYPE_CHECKING

import lazy_loader

from bmacollin.compendium.files import PACKAGE, STAGE

if TYPE_CHECKING:
    from nbformat import NotebookNode

# These take seconds to import, which a run with nothing to do need not wait for.
nbformat = lazy_loader.load("nbformat")
papermill = lazy_loader.load("papermill")


class NotebookError(RuntimeError):
    """A notebook stopped early. `cause` is the name of the exception that stopped it."""

    def __init__(self, message: str, cause: str) -> None:
        super().__init__(message)
        self.cause = cause


def read(path: Path) -> NotebookNode:
    """Read a notebook, naming it if it is damaged."""
    try:
        return nbformat.read(path, as_version=4)
    except (ValueError, AttributeError, nbformat.ValidationError) as error:
        raise ValueError(f"{path} is not a valid notebook") from error


def parameter_names(path: Path) -> set[str]:
    """Return the names that a notebook's parameters cell sets."""
    return set(papermill.inspect_notebook(read(path)))


def execute(source: Path, parameters: Mapping[str, object], cwd: Path, scratch: Path) -> bytes:
    """Return the executed notebook. The results that it saves wait in ``scratch/stage``.

    Only its outputs change, and a cell is added if there are `parameters`. Warnings and progress
    bars go to the terminal, and are left out of the notebook.
    """
    notebook = read(source)
    # papermill rewrites metadata, so it gets a copy whose cells say where they came from.
    copy = deepcopy(notebook)
    for position, cell in enumerate(copy.cells):
        cell.metadata.position = position
    where = "before its first cell"

    def note_cell(cell: NotebookNode, cell_index: int) -> None:
        nonlocal where
        first_line = cell.source.strip().partition("\n")[0][:60]
        if "position" in cell.metadata:  # counted as in JupyterLab's status bar
            where = f"cell {cell.metadata.position + 1} ({first_line})"

    logging.getLogger("papermill").setLevel(logging.CRITICAL)
    try:
        with _kernel_environment(scratch):
            executed = papermill.execute_notebook(
                copy,
                None,
                dict(parameters),
                cwd=cwd,
                kernel_name="python3",
                language="python",
                progress_bar=sys.stderr.isatty() and {"leave": False, "desc": source.stem},
                stderr_file=sys.stderr,
                coalesce_streams=True,
                on_cell_start=note_cell,
                extra_arguments=["--log-level=CRITICAL", "--HistoryManager.enabled=False"],
            )
    except papermill.PapermillExecutionError as error:
        message = f"{source.name}, {where}: {error.ename}: {error.evalue}"
        raise NotebookError(message, error.ename) from error
    except (Exception, KeyboardInterrupt) as error:
        message = f"{source.name}, {where}: stopped. {error}".strip()
        raise NotebookError(message, type(error).__name__) from error
    notebook.cells = [_with_outputs(cell, notebook) for cell in executed.cells]
    return f"{nbformat.writes(notebook)}\n".encode()


def _with_outputs(executed: NotebookNode, notebook: NotebookNode) -> NotebookNode:
    """Return the cell of `notebook` that was executed, with its new outputs."""
    if "position" in executed.metadata:
        cell = notebook.cells[executed.metadata.position]
    else:
        name = "injected-parameters"
        cell = nbformat.v4.new_code_cell(executed.source, id=name, metadata={"tags": [name]})
        if notebook.nbformat_minor < 5:  # cells had no ids
            del cell["id"]
    if cell.cell_type == "code":
        cell.execution_count = executed.execution_count
        cell.outputs = [output for output in executed.outputs if output.get("name") != "stderr"]
    return cell


@contextmanager
def _kernel_environment(scratch: Path) -> Iterator[None]:
    """Make the kernel use this Python and this package, without the user's IPython settings."""
    before = os.environ.copy()
    os.environ[STAGE] = str(scratch / "stage")
    os.environ["IPYTHONDIR"] = str(scratch)
    os.environ["JUPYTER_PREFER_ENV_PATH"] = "1"
    os.environ["PYDEVD_DISABLE_FILE_VALIDATION"] = "1"  # older kernels warn about their debugger
    paths = [str(PACKAGE.parent), before.get("PYTHONPATH", "")]
    os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, paths))
    try:
        yield
    finally:
        os.environ.clear()
        os.environ.update(before)
