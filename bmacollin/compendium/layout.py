"""Putting files into a folder: a working copy, a report, or the inputs of a run."""

import hashlib
from pathlib import Path

from bmacollin.compendium import edits, shipped
from bmacollin.compendium.files import HOME, INPUTS, RECORDS, digest, matching, refuse_open, write
from bmacollin.compendium.terminal import command_line


def refuse_edited(files: dict[str, bytes], folder: Path, force: bool) -> None:
    """Stop if writing these files would lose an edit, or if one of them is held open."""
    if folder.is_file():
        raise NotADirectoryError(f"{folder} is a file, not a folder")
    for name, content in files.items():
        new_hash = hashlib.sha256(content).hexdigest()
        if not force and edits.is_edited(folder, name, new_hash):
            raise edits.refusal(folder / name)
        if digest(folder / name) != new_hash:
            refuse_open(folder / name)


def deliver(files: dict[str, bytes], folder: Path, force: bool) -> None:
    """Write files into a folder: all of them or, if one there has been edited, none."""
    refuse_edited(files, folder, force)
    for name, content in files.items():
        path = folder / name
        # A file that is already right may be the user's original, so we do not claim it.
        if not path.exists() or path.read_bytes() != content:
            write(path, content)
            edits.remember(folder, [name])


def new(folder: Path, force: bool = False) -> None:
    """Lay out a working copy of the compendium."""
    patterns = ("notebooks/*.ipynb", "params/*", "docs/*", "data/licences/*", *INPUTS, RECORDS)
    files = {name: (HOME / name).read_bytes() for name in matching(HOME, *patterns)}
    deliver(files, folder, force)
    print("Run it with:", command_line(["bmacollin", "reproduce", str(folder)]))


def copy_inputs(folder: Path, out: Path, taking_part: set[str], force: bool) -> None:
    """Make the inputs in a run's folder the same as those of the working copy.

    The notebooks named in `taking_part` record their own numbers there, which are left alone.
    """
    names = matching(folder, *INPUTS)
    for name in matching(folder, RECORDS):
        if Path(name).stem not in taking_part or not (out / name).exists():
            names.append(name)
    copied = edits.written(out)
    deleted = [
        name
        for name in matching(out, *INPUTS)
        if name not in names and (name in copied or shipped.known(name))
    ]
    refuse_edited(dict.fromkeys(deleted, b""), out, force)
    deliver({name: (folder / name).read_bytes() for name in names}, out, force)
    for name in deleted:
        (out / name).unlink()
