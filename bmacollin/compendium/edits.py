"""The rule for edits: a file may be replaced only if it is as we wrote it or as we shipped it.

Anything else is the user's. A command then stops before it writes, or keeps that version aside.
"""

import hashlib
from pathlib import Path

from bmacollin.compendium import shipped
from bmacollin.compendium.files import digest, read_notes, write_notes
from bmacollin.compendium.terminal import short

MANIFEST = ".bmacollin.json"  # the hashes of the files that we wrote in a folder


def written(folder: Path) -> dict[str, str]:
    """Return the hash of each file that we wrote in a folder, by its name there."""
    return read_notes(folder / MANIFEST)


def remember(folder: Path, names: list[str]) -> None:
    """Note that we wrote these files as they are now."""
    hashes = {name: digest(folder / name) for name in names}
    write_notes(folder / MANIFEST, written(folder) | hashes)


def is_edited(folder: Path, name: str, *also_ours: str | None) -> bool:
    """Say whether replacing a file would lose something. `also_ours` are more hashes to accept."""
    path = folder / name
    if not path.is_file():
        return False
    content = path.read_bytes()
    versions = (content, content.replace(b"\r\n", b"\n"))  # Git on Windows changes line endings
    ours = {written(folder).get(name), *shipped.known(name), *also_ours}
    return ours.isdisjoint(hashlib.sha256(version).hexdigest() for version in versions)


def refusal(path: Path) -> FileExistsError:
    """Return the error for a command that would have to replace an edited file."""
    return FileExistsError(
        f"{path} has changes that would be lost. Use another folder, or --force."
    )


def set_aside(path: Path) -> None:
    """Keep an edited file under a name of its own, beside the place of the new one."""
    kept = path.with_stem(f"{path.stem}.edited-{str(digest(path))[:6]}")
    copies = 1
    while digest(kept) not in (None, digest(path)):  # an earlier copy, edited further
        copies += 1
        kept = path.with_stem(f"{path.stem}.edited-{str(digest(path))[:6]}-{copies}")
    path.replace(kept)
    print(f"{path.name} had been edited. That version is now {short(kept)}.")
