"""Tiny notebooks, and ways to run them."""

import contextlib
import io

import nbformat

from bmacollin.cli import main

SAVE = "from bmacollin.compendium.files import save\n"


def write_notebook(folder, name, *sources):
    cells = [nbformat.v4.new_code_cell(source) for source in sources]
    cells[0].metadata.tags = ["parameters"]
    kernel = {"name": "python3", "display_name": "Python 3", "language": "python"}
    path = folder / "notebooks" / f"{name}.ipynb"
    path.parent.mkdir(parents=True, exist_ok=True)
    nbformat.write(nbformat.v4.new_notebook(cells=cells, metadata={"kernelspec": kernel}), path)
    return path


def put(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text.encode())
    return path


def redone(folder, *flags):
    """Run `bmacollin reproduce`, and return the names of the notebooks that it executed."""
    with contextlib.redirect_stdout(io.StringIO()) as printed:
        assert main(["reproduce", str(folder), *map(str, flags)]) == 0
    return [line.split()[0] for line in printed.getvalue().splitlines() if " done in " in line]


def kept_aside(folder):
    return sorted(path.read_text() for path in folder.rglob("*.edited-*"))
