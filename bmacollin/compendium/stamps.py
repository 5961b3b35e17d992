"""The rule for reruns: skip a notebook only if we know all that it reads, and none has changed.

We know what the shipped code reads. Any other code could read anything, so it always runs,
unless it lists its inputs. A stamp in ``data/derived`` holds the hashes from the last run.
"""

import glob
import hashlib
import os
import re
import sys
from dataclasses import dataclass
from functools import cache
from importlib.metadata import distributions
from pathlib import Path

from bmacollin.compendium import shipped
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

READS = re.compile(r"^# bmacollin reads:(.*)$", re.MULTILINE)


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
    def in_place(self) -> bool:
        """Whether the executed notebook replaces its own source."""
        return (self.out / self.name).resolve() == self.notebook.resolve()

    @property
    def stamp(self) -> Path:
        """The file that describes its last run."""
        return self.out / "data/derived" / f"{self.notebook.stem}.json"


@dataclass(frozen=True)
class Inputs:
    """The state of everything that a notebook reads."""

    fingerprint: str
    modified: list[int]  # the files' times, which also show a change that was undone in mid-run


def inputs_of(job: Job) -> Inputs | None:
    """Return the present state of a notebook's inputs, or None if we cannot know them."""
    paths = _listed_files(job)
    if paths is None:
        return None
    paths += PACKAGE.rglob("*.py")
    for folder in {job.out, HOME}:  # a data set that the copy lacks is read as shipped
        paths += [folder / name for name in matching(folder, *INPUTS)]
    records = [job.out / name for name in matching(job.out, RECORDS)]
    paths += [path for path in records if path.stem < job.notebook.stem]
    if not job.in_place:  # in place, it is among its own results
        paths.append(job.notebook)
    paths.sort()
    modified = [path.stat().st_mtime_ns for path in paths]
    state = [sys.version, _libraries(), job.settings, [(str(path), digest(path)) for path in paths]]
    return Inputs(hashlib.sha256(repr(state).encode()).hexdigest(), modified)


def _listed_files(job: Job) -> list[Path] | None:
    """Return the files that a notebook reads beyond the usual ones, or None if in doubt."""
    if shipped.has_shipped_code(job.notebook):
        return []
    patterns = [line.strip() for line in READS.findall(shipped.code_of(job.notebook))]
    if not patterns:
        return None
    here = job.out / "notebooks"
    paths = []
    for pattern in filter(None, patterns):
        found = glob.glob(os.path.expanduser(pattern), root_dir=here, recursive=True)
        if not found:  # perhaps misspelt
            return None
        for name in found:
            paths += [here / name, *(here / name).rglob("*")]
    return [path for path in paths if path.is_file()]


@cache
def _libraries() -> list[str]:
    found = (distribution.metadata for distribution in distributions())
    return sorted({f"{metadata['Name']} {metadata['Version']}" for metadata in found})


def is_current(job: Job, inputs: Inputs | None) -> bool:
    """Say whether the last run had these inputs, and its results are still as it left them."""
    stamp = read_notes(job.stamp)
    results = stamp.get("results")
    if inputs is None or stamp.get("inputs") != inputs.fingerprint or not isinstance(results, dict):
        return False
    return all(digest(job.out / name) == known for name, known in results.items())


def write_stamp(job: Job, inputs: Inputs | None, results: dict[str, str | None]) -> None:
    """Describe a finished run. Without `inputs`, it will not count as current."""
    write_notes(job.stamp, {"inputs": inputs and inputs.fingerprint, "results": results})


def first_format_hashes(job: Job) -> dict[str, str]:
    """Return the hashes in a stamp from version 0.1.0, whose runs kept no manifest."""
    files = read_notes(job.stamp).get("files")
    if not isinstance(files, dict):
        return {}
    hashes = {Path(name).as_posix(): value for name, value in files.items()}
    # A run into another folder lists the source notebook too. Without that, this is the source.
    if sum(name.endswith(job.name) for name in hashes) < 2:
        hashes.pop(job.name, None)
    return hashes
