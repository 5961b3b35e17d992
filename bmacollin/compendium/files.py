"""Where the compendium's files are, and which of them a notebook touches."""

import hashlib
import os
import sys
from pathlib import Path
from typing import Any

PACKAGE = Path(__file__).resolve().parents[1]

# The compendium as shipped: inside the package in a wheel, and around it in a checkout.
HOME = PACKAGE / "shipped" if (PACKAGE / "shipped").is_dir() else PACKAGE.parent

# The runner names a folder here. Results wait in it until their notebook has run to the end.
STAGE = "BMACOLLIN_STAGE"


def root() -> Path:
    """Return the copy of the compendium that the running notebook belongs to."""
    here = Path.cwd()
    return here.parent if here.name == "notebooks" else here


def find(name: str) -> Path:
    """Return the path of an input: in this copy if it is there, or else as shipped."""
    return root() / name if (root() / name).exists() else HOME / name


def digest(path: Path) -> str | None:
    """Return a file's SHA-256, or None if there is no such file."""
    return hashlib.sha256(path.read_bytes()).hexdigest() if path.is_file() else None


def write(path: Path, content: bytes) -> None:
    """Write a file whole or not at all."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}.{os.getpid()}")
    try:
        partial.write_bytes(content)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def save(name: str, content: bytes) -> None:
    """Write one of a notebook's results."""
    write(Path(os.environ.get(STAGE) or root()) / name, content)


def watch() -> None:
    """List, for the runner, each module of ours and each input that this kernel goes on to read."""
    stage = os.environ[STAGE]
    folders = tuple(f"{path}{os.sep}" for path in (PACKAGE, root() / "data", root() / "notebooks"))
    log = open(f"{stage}.log", "w", buffering=1, encoding="utf-8")  # noqa: SIM115 (kept for life)

    def note(event: str, args: tuple[Any, ...]) -> None:
        if event in ("open", "exec"):
            path = getattr(args[0], "co_filename", args[0])
            if isinstance(path, str | Path) and not str(path).startswith("<"):
                path = os.path.abspath(path)
                if path.startswith(folders) and not path.startswith(stage) and ".pyc" not in path:
                    print(path, file=log)

    sys.addaudithook(note)
