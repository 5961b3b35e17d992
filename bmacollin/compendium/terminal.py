"""Paths and commands as they are shown in a terminal, on Windows too."""

import re
import shlex
import sys
from pathlib import Path


def short(path: Path) -> Path:
    """Return a path from the current folder if it lies there, and otherwise whole."""
    here = Path.cwd()
    return path.relative_to(here) if path.is_relative_to(here) else path


def command_line(words: list[str]) -> str:
    """Return a command that can be pasted into this system's shell: on Windows, PowerShell."""
    if sys.platform == "win32":
        return " ".join(map(_for_powershell, words))
    return shlex.join(words)


def _for_powershell(word: str) -> str:
    if re.fullmatch(r"[\w./\\:=-]+", word):
        return word
    if not re.search(r'[$`"“”„]', word):
        return f'"{word}"'  # the older Command Prompt understands these quotes too
    # Single quotes keep everything as it is. PowerShell counts the curly ones among them.
    doubled = re.sub(r"['‘’‚‛]", r"\g<0>\g<0>", word)
    return f"'{doubled}'"
