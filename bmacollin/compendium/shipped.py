"""The hashes of what the compendium has shipped, by which a fresh copy knows what is untouched.

``make hashes`` runs this module to add the present files. Earlier hashes stay, so that copies
made from earlier versions are recognised too.
"""

import hashlib
import json
from pathlib import Path

from bmacollin.compendium.files import HOME, INPUTS, digest, matching, read_notes, write_notes

HASHES = HOME / "data/hashes.json"
RESULTS = ("figures/*", "data/tables/**/*")


def known(name: str) -> list[str]:
    """Return the hashes that a file, or a notebook's code, has been shipped with."""
    return read_notes(HASHES).get(name, [])


def code_of(notebook: Path) -> str:
    """Return the text of a notebook's code cells, without waiting for nbformat to load."""
    try:
        cells = json.loads(notebook.read_bytes())["cells"]
        return "\n".join("".join(cell["source"]) for cell in cells if cell["cell_type"] == "code")
    except (ValueError, KeyError, TypeError) as error:
        raise ValueError(f"{notebook} is not a valid notebook") from error


def has_shipped_code(notebook: Path) -> bool:
    """Say whether a notebook's code is ours. Its prose, outputs and metadata may differ."""
    return _code_hash(notebook) in known(f"code of {notebook.name}")


def _code_hash(notebook: Path) -> str:
    return hashlib.sha256(code_of(notebook).encode()).hexdigest()


def add(folder: Path, hashes: Path) -> None:
    """Add a copy's inputs, results and notebook code to a list of hashes."""
    present = {name: digest(folder / name) for name in matching(folder, *INPUTS, *RESULTS)}
    for notebook in folder.glob("notebooks/*.ipynb"):
        present[f"code of {notebook.name}"] = _code_hash(notebook)
    listed = read_notes(hashes)
    for name, value in present.items():
        if value not in listed.setdefault(name, []):
            listed[name].append(value)
    write_notes(hashes, listed)


if __name__ == "__main__":
    add(HOME, HASHES)
