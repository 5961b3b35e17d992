"""What a user's notebook could read: the files of its working copy, and perhaps more.

The tests on code look at its text alone. A false alarm costs only a rerun, so they are broad.
"""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from bmacollin.compendium.edits import MANIFEST
from bmacollin.compendium.files import CLUTTER, PACKAGE

UNWATCHED = ("data/derived", "runs", "html")
CACHES = ("__pycache__", "node_modules")
ENVIRONMENT_MARKS = ("pyvenv.cfg", "conda-meta")

SIGNS = {
    "an absolute path": r"""["']/[\w.{*]|Path\(r?["']/|["']/["']\s*[+,]|\bos\.(path\.)?sep\b""",
    "a drive": r"""["'][A-Za-z]:[\\/]|["']\\{2,4}[\w.-]+\\""",
    "the home folder": r"""["']~[\w/\\"']|\b(expanduser|home\(|tempfile|\w*dirs\b)""",
    "a folder above": (
        r"""\.\.[/\\.]*[/\\]\.\.|["']\.\.[/\\]*["']|(/\s*|\bfind\()r?["']\.\."""
        r"|\b(parents?|dirname|pardir|chdir|getcwd|cwd|__file__)\b"
    ),
    "the network": (
        r"\w://|\b(urllib\d?|requests|httpx?|socket|fetch_\w+|load_dataset|get_rdataset)\b"
    ),
    "a database or the clipboard": r"\b(read_sql\w*|read_clipboard|connect\()",
    "an environment variable": r"\b(environb?|getenv|expandvars|\w*dotenv)\b",
    "another program": (
        r"(^|=)\s*(!(?!=)|%(?!%?(matplotlib|time|config|precision|capture))%?[a-z])"
        r"|\b(subprocess|system\(|popen|spawn[lv]\w*|get_ipython|rpy2)"
    ),
    "code from elsewhere": (
        r"\b(sys\.path|addsitedir|import_module|spec_from\w+|runpy|__import__|exec\()"
    ),
    "a folder that is not watched": (
        r"""["'/\\](runs|html|derived)["'/\\]|["'/]\.\w[\w.-]*[/\\]|\.edited-"""
    ),
}
WRITES = (
    r"""(?:\.to_\w+|\.savefig|np\.save\w*)\(\s*f?["']([^"']+)["']""",
    r"""\bopen\(\s*f?["']([^"']+)["'],\s*["']w""",
    r"""\(f?["']([^"']+)["']\)\.write_""",
)


def files_in(folder: Path, unwatched: set[Path]) -> Iterator[Path]:
    """Yield the files under a folder, following links, but not into the `unwatched` folders."""
    visited = {path.resolve() for path in unwatched}
    for name, subfolders, files in os.walk(folder, followlinks=True):
        here = Path(name)
        is_environment = any((here / mark).exists() for mark in ENVIRONMENT_MARKS)
        if here.resolve() in visited or (is_environment and here != folder):
            subfolders.clear()
            continue
        visited.add(here.resolve())  # links can form a circle
        subfolders[:] = sorted(sub for sub in subfolders if sub[0] != "." and sub not in CACHES)
        for file in files:
            if file != MANIFEST and not CLUTTER.search(file):
                yield here / file


def with_modules(code: str, folder: Path) -> str:
    """Return a notebook's code, followed by that of the user's modules which it imports."""
    names: set[str] = set()
    sources = [code]
    for source in sources:  # the list grows, as modules import others
        imports = " ".join(re.findall(r"^.*\bimport\b.*$", source, re.MULTILINE))
        for name in sorted(set(re.findall(r"\w+", imports)) - names - {PACKAGE.name}):
            names.add(name)
            for place in (folder / "notebooks", folder):
                for module in [*place.glob(f"{name}.py"), *(place / name).rglob("*.py")]:
                    sources.append(module.read_text(encoding="utf-8", errors="replace"))
    return "\n".join(sources)


def way_out(code: str) -> str | None:
    """Say how some code may read from outside the watched files, or return None if it cannot."""
    for line in map(str.strip, code.splitlines()):
        for what, sign in SIGNS.items():
            if not line.startswith("#") and re.search(sign, line):
                return f"`{line[:60]}` may use {what}"
    return None


def written_by(code: str, folder: Path) -> set[Path]:
    """Return the files that code which runs in `folder` plainly writes, as with ``to_csv``."""
    paths = set()
    for call in WRITES:
        for name in re.findall(call, code):
            pattern = re.sub(r"(\{.*?\}|\*)+", "*", name)  # an f-string's fields
            if Path(pattern).suffix and not Path(pattern).anchor:
                paths |= {Path(os.path.normpath(path)) for path in folder.glob(pattern)}
    return paths
