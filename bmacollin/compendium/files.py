"""Where the compendium's files are, and how they are read and written."""

import hashlib
import json
import os
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import mkdtemp

PACKAGE = Path(__file__).resolve().parents[1]

# The compendium as shipped: inside the package in a wheel, and around it in a checkout.
HOME = PACKAGE / "shipped" if (PACKAGE / "shipped").is_dir() else PACKAGE.parent

# The runner names a folder here. Results wait in it until their notebook has run to the end.
STAGE = "BMACOLLIN_STAGE"

# What the shipped notebooks read: data, modules beside them, and earlier notebooks' numbers.
INPUTS = ("data/raw/**/*", "data/published/**/*", "data/baseline.json", "notebooks/**/*.py")
RECORDS = "data/tables/numbers/*.json"

# Never inputs: set-aside copies, and what Jupyter, Excel, LibreOffice and file managers leave.
CLUTTER = re.compile(
    r"\.edited-|\.ipynb_checkpoints|(^|/)(~\$|\.~lock\.|(\.DS_Store|Thumbs\.db|desktop\.ini)$)"
)


def root() -> Path:
    """Return the copy of the compendium that the running notebook belongs to."""
    here = Path.cwd()
    return here.parent if here.name == "notebooks" else here


def find(name: str) -> Path:
    """Return the path of an input: in this copy if it is there, or else as shipped."""
    return root() / name if (root() / name).exists() else HOME / name


def matching(folder: Path, *patterns: str) -> list[str]:
    """Return the names, relative to `folder`, of the files that match any of the patterns."""
    paths = {path for pattern in patterns for path in folder.glob(pattern) if path.is_file()}
    names = sorted(path.relative_to(folder).as_posix() for path in paths)
    return [name for name in names if not CLUTTER.search(name)]


def digest(path: Path) -> str | None:
    """Return a file's SHA-256, or None if there is no such file."""
    return hashlib.sha256(path.read_bytes()).hexdigest() if path.is_file() else None


def read_notes(path: Path) -> dict:
    """Read one of our JSON files of hashes. A missing or damaged one vouches for nothing."""
    try:
        notes = json.loads(path.read_bytes())
    except (FileNotFoundError, ValueError):
        return {}
    return notes if isinstance(notes, dict) else {}


def write_notes(path: Path, notes: dict) -> None:
    """Write a JSON file of hashes."""
    write(path, f"{json.dumps(notes, indent=1, sort_keys=True)}\n".encode())


def refuse_open(path: Path) -> None:
    """Stop if a file cannot be replaced, as on Windows while another program has it open."""
    try:
        if path.is_file():
            path.replace(path)  # changes nothing, but needs the same access
    except PermissionError as error:
        raise PermissionError(
            f"{path} cannot be replaced. If it is open in Excel or another program, close it and "
            "run again."
        ) from error


def write(path: Path, content: bytes) -> None:
    """Write a file whole or not at all."""
    refuse_open(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}.{os.getpid()}")
    try:
        partial.write_bytes(content)
        partial.replace(path)
    except OSError as error:  # a full disk's error names no file
        raise OSError(error.errno, error.strerror, str(path)) from error
    finally:
        partial.unlink(missing_ok=True)


@contextmanager
def scratch_folder(parent: Path | None = None) -> Iterator[Path]:
    """Give a temporary folder, and afterwards remove as much of it as can be removed.

    On Windows, a kernel that is still closing can hold on to it. Early releases of Python 3.11 then
    fail in `TemporaryDirectory`, even when it is told to ignore errors.
    """
    folder = Path(mkdtemp(dir=parent))
    try:
        yield folder
    finally:
        shutil.rmtree(folder, ignore_errors=True)


def save(name: str, content: bytes) -> None:
    """Write one of a notebook's results."""
    write(Path(os.environ.get(STAGE) or root()) / name, content)
