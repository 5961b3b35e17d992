"""Working copies of the compendium, and the settings of a run."""

import json
import shlex
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import yaml

from bmacollin._common import check_whole, suggest
from bmacollin.compendium.files import HOME, digest, write

INPUTS = ("data/raw/*", "data/published/*", "data/baseline.json")
RECORDS = "data/tables/numbers/*"
MAX_ROWS = 100_000
MANIFEST = ".bmacollin.json"  # the hashes of the files that we left in a folder


def _matching(folder: Path, *patterns: str) -> Iterator[Path]:
    for pattern in patterns:
        yield from (p.relative_to(folder) for p in sorted(folder.glob(pattern)) if p.is_file())


def _manifest(folder: Path) -> dict[str, str]:
    path = folder / MANIFEST
    return json.loads(path.read_bytes()) if path.exists() else {}


def refuse_edited(files: dict[str, bytes], folder: Path, force: bool) -> None:
    """Stop if writing these files would lose anything that we did not put there ourselves."""
    if folder.is_file():
        raise NotADirectoryError(f"{folder} is a file, not a folder")
    ours = _manifest(folder)
    for name, content in files.items():
        path = folder / name
        if (
            not force
            and digest(path) not in (None, ours.get(name))
            and path.read_bytes() != content
        ):
            raise FileExistsError(
                f"{path} has changes that would be lost. Use another folder, or --force."
            )


def deliver(files: dict[str, bytes], folder: Path, force: bool) -> None:
    """Write files into a folder: all of them or, if one there has been edited, none."""
    refuse_edited(files, folder, force)
    for name, content in files.items():
        if not (folder / name).exists() or (folder / name).read_bytes() != content:
            write(folder / name, content)
    hashes = _manifest(folder) | {name: digest(folder / name) for name in files}
    write(folder / MANIFEST, json.dumps(hashes, indent=1).encode())


def new(folder: Path, force: bool = False) -> None:
    """Lay out a working copy of the compendium."""
    names = _matching(HOME, "notebooks/*.ipynb", "params/*", "docs/*", *INPUTS, RECORDS)
    deliver({name.as_posix(): (HOME / name).read_bytes() for name in names}, folder, force)
    print(f"Run it with: bmacollin reproduce {shlex.quote(str(folder))}")


def copy_inputs(folder: Path, out: Path) -> None:
    """Give a run's folder what its notebooks read. Files that are there already stay."""
    for name in _matching(folder, *INPUTS, RECORDS):
        if not (out / name).exists():
            write(out / name, (folder / name).read_bytes())


def read_parameters(path: Path, known: set[str]) -> dict[str, Any]:
    """Read and check a YAML file of settings, before any kernel starts."""
    from bmacollin.study import thesis_grid

    try:
        values = yaml.safe_load(path.read_bytes()) or {}
    except yaml.YAMLError as error:
        raise ValueError(f"{path} is not valid YAML: {' '.join(str(error).split())}") from error
    if not isinstance(values, dict):
        raise ValueError(f"{path} must hold lines of the form `name: value`")
    for name in values:
        if name not in known:
            raise ValueError(f"{path}: unknown parameter {name!r}. {suggest(name, sorted(known))}")
    check_whole("seed", values.get("seed", 0), 0)
    check_whole("reps", values.get("reps", 2), 2)
    grid = {"n", "sigma", "betas", "correlations", "r23_points"}
    scenarios = thesis_grid(**{name: values[name] for name in grid & set(values)})
    if scenarios.n > MAX_ROWS:
        raise ValueError(f"{path}: n can be at most {MAX_ROWS:,}, as some notebooks draw the rows")
    if not scenarios.beta[:, :2].all():
        raise ValueError(f"{path}: betas must not hold 0, as the true model has both X1 and X2")
    return values
