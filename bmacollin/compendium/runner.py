"""Run the numbered notebooks in order, redoing only those whose inputs have changed.

After a notebook succeeds, a stamp in ``data/derived`` lists a hash of every file that it read or
wrote. It is up to date while those files, its parameters and the installed libraries are the
same. Stamps are not committed, so the first run in a clone executes everything.
"""

import csv
import hashlib
import json
import os
import time
from collections import Counter
from importlib.metadata import distributions
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from bmacollin.compendium.execute import NotebookError, execute, parameter_names
from bmacollin.compendium.files import digest, write
from bmacollin.compendium.layout import copy_inputs, read_parameters


def reproduce(
    folder: Path,
    params: Path | None = None,
    out: Path | None = None,
    only: str | None = None,
    force: bool = False,
) -> None:
    """Bring a copy of the compendium up to date, and print its scorecard.

    Parameters
    ----------
    folder : Path
        It holds ``notebooks/``.
    params : Path, optional
        A YAML file of settings. Only the notebooks that take settings are run, and the scorecard.
    out : Path, optional
        Where results go. With `params` the default is ``runs/<its name>``, and else `folder`.
    only : str, optional
        Run just the notebooks, numbered or not, whose names start like this.
    force : bool
        Run everything, and replace files in `out` even if they have been edited.
    """
    folder = folder.resolve()
    notebooks = sorted(folder.glob(f"notebooks/{only or '[0-9][0-9]_'}*.ipynb"))
    if not notebooks and only:
        raise ValueError(f"no notebook in {folder} has a name that starts with {only!r}")
    if not notebooks:
        raise ValueError(f"{folder} has no numbered notebooks. `bmacollin new DIR` lays them out.")
    settings: dict[Path, dict[str, Any]] = {path: {} for path in notebooks}
    if params:
        names = {path: parameter_names(path) for path in notebooks}
        values = read_parameters(params, set().union(*names.values()))
        settings = {
            path: {key: value for key, value in values.items() if key in names[path]}
            for path in notebooks
            if names[path] or "scorecard" in path.stem
        }
    out = (out or (folder / "runs" / params.stem if params else folder)).resolve()
    if params and out == folder:
        raise ValueError("a run with other parameters needs an output folder of its own")
    if out != folder:
        _protect_edits(out, list(settings), force)
        copy_inputs(folder, out)

    libraries = sorted({f"{d.name} {d.version}" for d in distributions()})
    current = set()
    for path, parameters in settings.items():
        key = hashlib.sha256(repr([libraries, parameters]).encode()).hexdigest()
        started = time.perf_counter()
        try:
            if not force and _up_to_date(path, key, out):
                status = "up to date"
            else:
                _run(path, parameters, key, out)
                status = f"done in {time.perf_counter() - started:.0f} s"
            current.add(path.stem)
        except NotebookError as error:
            if error.cause != "DataUnavailableError":
                raise
            status = f"NOT RERUN. {str(error).partition(f'{error.cause}: ')[2]}"
        print(f"{path.stem:<24}{status}", flush=True)
    if not only:
        _print_scorecard(out / "data/tables/scorecard.csv", current)


def _stamp_path(notebook: Path, out: Path) -> Path:
    return out / "data/derived" / f"{notebook.stem}.json"


def _stamp(notebook: Path, out: Path) -> dict[str, Any]:
    path = _stamp_path(notebook, out)
    return json.loads(path.read_text(encoding="utf-8")) if path.exists() else {"files": {}}


def _up_to_date(notebook: Path, key: str, out: Path) -> bool:
    stamp = _stamp(notebook, out)
    unchanged = (digest(out / name) == known for name, known in stamp["files"].items())
    return stamp.get("key") == key and _name(notebook, out) in stamp["files"] and all(unchanged)


def _name(path: Path, out: Path) -> str:
    return str(path.relative_to(out) if path.is_relative_to(out) else path)


def _protect_edits(out: Path, notebooks: list[Path], force: bool) -> None:
    """Refuse to replace a notebook in `out` that the last run did not leave as it is now."""
    for notebook in notebooks:
        copy = out / "notebooks" / notebook.name
        left = _stamp(notebook, out)["files"].get(_name(copy, out))
        if not force and digest(copy) not in (None, left):
            raise FileExistsError(f"{copy} has been edited. Move it, or replace it with --force.")


def _run(notebook: Path, parameters: dict[str, Any], key: str, out: Path) -> None:
    """Execute a notebook, and only then move its results into place."""
    target, before = out / "notebooks" / notebook.name, digest(notebook)
    for folder in (target.parent, out / "data/derived"):
        folder.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=out / "data/derived") as name:
        stage = Path(name) / "stage"
        executed = execute(notebook, parameters, target.parent, Path(name))
        if digest(notebook) != before:
            raise NotebookError(f"{notebook.name} was edited while it ran. Run again.", "Edited")
        log = stage.with_suffix(".log").read_text(encoding="utf-8").splitlines()
        touched = {notebook, target, *map(Path, log), Path(__file__).with_name("files.py")}
        write(stage / target.relative_to(out), executed)
        for result in sorted(filter(Path.is_file, stage.rglob("*"))):
            place = out / result.relative_to(stage)
            place.parent.mkdir(parents=True, exist_ok=True)
            left = _stamp(notebook, out)["files"].get(_name(place, out))
            if left and place != target and digest(place) not in (None, left, digest(result)):
                _set_aside(place)
            os.replace(result, place)
            touched.add(place)
    files = {_name(path, out): digest(path) for path in sorted(touched)}
    write(_stamp_path(notebook, out), json.dumps({"key": key, "files": files}, indent=1).encode())


def _set_aside(path: Path) -> None:
    """Keep a result that someone has changed since we wrote it."""
    kept = path.with_stem(f"{path.stem}.edited-{str(digest(path))[:6]}")
    os.replace(path, kept)
    print(f"{path.name} had been edited. That version is now {os.path.relpath(kept)}.")


def _print_scorecard(path: Path, current: set[str]) -> None:
    if not path.exists():
        return
    rows = list(csv.DictReader(path.read_text(encoding="utf-8").splitlines()))
    for row in rows:
        row["verdict"] = row["verdict"] if row["notebook"] in current else "not rerun"
    print(f"\nScorecard ({os.path.relpath(path)})")
    for source in dict.fromkeys(row["source"] for row in rows):
        counts = Counter(row["verdict"] for row in rows if row["source"] == source)
        if counts["does not apply"]:
            print(f"  {source}: the comparison does not apply, as the settings are different")
            continue
        print(f"  {source}: " + ", ".join(f"{n} {verdict}" for verdict, n in counts.most_common()))
        for row in rows:
            if row["source"] == source and row["verdict"] == "differs":
                print("    {where}, {quantity}: printed {printed}, ours {ours}".format(**row))
