"""The rule for reruns: skip a notebook only if we know all that it reads, and none has changed.

We know what the shipped code reads. Any other code could read any file of the working copy, and
always runs if it may reach further. A stamp in ``data/derived`` holds the hashes from the last run.
"""

import hashlib
import os
import sys
from dataclasses import dataclass, replace
from functools import cache
from importlib.metadata import distributions
from pathlib import Path
from typing import NamedTuple

from bmacollin.compendium import reach, shipped
from bmacollin.compendium.files import (
    HOME,
    INPUTS,
    PACKAGE,
    RECORDS,
    digest,
    matching,
    read_notes,
    write_notes,
)

LARGE = 20_000_000  # bytes; a larger file is known by its size and times, as hashing it is slow


@dataclass(frozen=True)
class Job:
    """One notebook to run with some settings, and the folder for its results."""

    notebook: Path
    settings: dict[str, object]
    out: Path

    @property
    def name(self) -> str:
        """The executed notebook's name within `out`."""
        return f"notebooks/{self.notebook.name}"

    @property
    def copy(self) -> Path:
        """The working copy that the notebook belongs to."""
        return self.notebook.parents[1]

    @property
    def in_place(self) -> bool:
        """Whether the executed notebook replaces its own source."""
        return (self.out / self.name).resolve() == self.notebook.resolve()

    @property
    def stamp(self) -> Path:
        """The file that describes its last run."""
        return self.out / "data/derived" / f"{self.notebook.stem}.json"


class Version(NamedTuple):
    """A file's state. The time also shows a change that was undone in mid-run."""

    content: str
    modified: int


@dataclass(frozen=True)
class Inputs:
    """The state of everything that a notebook reads."""

    setup: str  # a hash of Python's version, the libraries and the settings
    files: dict[Path, Version]
    code: str  # with the modules that it imports; empty if it is as shipped
    doubt: str | None  # why there may be more, or why this is not what a run saw


def inputs_of(job: Job) -> Inputs:
    """Return the present state of a notebook's inputs."""
    paths = _usual_inputs(job)
    code = ""
    doubt = None
    if not shipped.has_shipped_code(job.notebook):
        code = reach.with_modules(shipped.code_of(job.notebook), job.copy)
        doubt = reach.way_out(f"{code}\n{job.settings}")
        if not doubt:
            folders = {job.copy, job.out}
            unwatched = {folder / name for folder in folders for name in reach.UNWATCHED}
            for folder in folders:
                paths.update(reach.files_in(folder, unwatched - folders))
    setup = repr([sys.version, _libraries(), job.settings])
    files = {path: _version(path) for path in paths if path.is_file()}
    return Inputs(hashlib.sha256(setup.encode()).hexdigest(), files, code, doubt)


def inputs_after_run(job: Job, before: Inputs) -> Inputs:
    """Return the state of the inputs, in doubt if anything but the notebook itself changed them."""
    after = inputs_of(job)
    its_own = reach.written_by(before.code, job.out / "notebooks")
    for path in sorted({*before.files, *after.files} - its_own - {job.notebook}):
        if before.files.get(path) != after.files.get(path):
            return replace(after, doubt=before.doubt or f"{path.name} changed while it ran")
    return after


def _usual_inputs(job: Job) -> set[Path]:
    """Return the files that the shipped code reads."""
    paths = {job.notebook, *PACKAGE.rglob("*.py")}
    for folder in {job.out, HOME}:  # a data set that the copy lacks is read as shipped
        paths.update(folder / name for name in matching(folder, *INPUTS))
    records = [job.out / name for name in matching(job.out, RECORDS)]
    return paths | {path for path in records if path.stem < job.notebook.stem}


def _version(path: Path) -> Version:
    status = path.stat()
    content = f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"
    if status.st_size <= LARGE and os.access(path, os.R_OK):
        content = str(digest(path))
    return Version(content, status.st_mtime_ns)


@cache
def _libraries() -> list[str]:
    found = (distribution.metadata for distribution in distributions())
    return sorted({f"{metadata['Name']} {metadata['Version']}" for metadata in found})


def is_current(job: Job, inputs: Inputs) -> bool:
    """Say whether the last run had these inputs, and its results are still as it left them."""
    stamp = read_notes(job.stamp)
    if inputs.doubt or stamp.get("setup") != inputs.setup:
        return False
    results = _hashes(stamp, "results")
    then = _hashes(stamp, "inputs")
    now = _contents(inputs)
    changed = {Path(name) for name in then | now if then.get(name) != now.get(name)}
    changed -= {job.out / name for name in results}
    if changed and changed - _later_results(job, inputs.code):
        return False
    return bool(results) and all(digest(job.out / name) == results[name] for name in results)


def _later_results(job: Job, code: str) -> set[Path]:
    """Return what later notebooks saved, apart from any file that this one's code names."""
    paths = set()
    for stamp in job.stamp.parent.glob("*.json"):
        if stamp.stem > job.stamp.stem:
            paths |= {job.out / name for name in _hashes(read_notes(stamp), "results")}
    return {path for path in paths if path.name not in code} - _usual_inputs(job)


def _hashes(stamp: dict, key: str) -> dict[str, str]:
    hashes = stamp.get(key)
    return hashes if isinstance(hashes, dict) else {}


def _contents(inputs: Inputs) -> dict[str, str]:
    return {str(path): version.content for path, version in inputs.files.items()}


def write_stamp(job: Job, inputs: Inputs, results: dict[str, str | None]) -> None:
    """Describe a finished run. If its inputs are in doubt, it will not count as current."""
    setup = None if inputs.doubt else inputs.setup
    write_notes(job.stamp, {"setup": setup, "inputs": _contents(inputs), "results": results})


def first_format_hashes(job: Job) -> dict[str, str]:
    """Return the hashes in a stamp from version 0.1.0, whose runs kept no manifest."""
    files = _hashes(read_notes(job.stamp), "files")
    hashes = {Path(name).as_posix(): value for name, value in files.items()}
    # A run into another folder lists the source notebook too. Without that, this is the source.
    if sum(name.endswith(job.name) for name in hashes) < 2:
        hashes.pop(job.name, None)
    return hashes
