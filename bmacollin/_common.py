"""Array types and argument checks that every module shares."""

from collections.abc import Iterable, Sequence
from difflib import get_close_matches
from numbers import Integral, Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.signedinteger[Any]]
Bools = NDArray[np.bool_]


def check_whole(name: str, value: Any, least: int) -> None:
    """Refuse anything but a whole number of at least `least`."""
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise ValueError(f"{name} must be a whole number of at least {least}, not {value!r}")


def check_between(name: str, value: Any, low: float, high: float = np.inf) -> None:
    """Refuse anything but a number strictly between `low` and `high`."""
    if isinstance(value, bool) or not isinstance(value, Real) or not low < float(value) < high:
        span = f"above {low:g}" if high == np.inf else f"between {low:g} and {high:g}, exclusive"
        raise ValueError(f"{name} must be a finite number {span}, not {value!r}")


def check_choice(name: str, value: Any, choices: Iterable[str]) -> None:
    """Refuse a value that is not among `choices`."""
    if not isinstance(value, str) or value not in choices:
        raise ValueError(f"{name} must be one of {', '.join(map(repr, choices))}, not {value!r}")


def suggest(name: object, known: Iterable[str]) -> str:
    """Return a sentence that offers the nearest known name, or else lists a few."""
    names = {other.casefold(): other for other in known}
    if close := get_close_matches(str(name).casefold(), names, n=1, cutoff=0.5):
        return f"Did you mean {names[close[0]]!r}?"
    shown = ", ".join(map(repr, list(names.values())[:12]))
    return f"The choices are {shown}{', ...' if len(names) > 12 else '.'}"


def listing(names: Sequence[str], word: str = "and") -> str:
    """Join names as a sentence would, cutting a long list short."""
    if len(names) > 12:
        names = [*names[:10], f"{len(names) - 10:,} others"]
    return f"{', '.join(names[:-1])} {word} {names[-1]}" if len(names) > 1 else names[0]


class DataError(ValueError):
    """Everything that is wrong with some data, and the call that would work.

    Attributes
    ----------
    problems : list of str
        One sentence for each.
    formula : str or None
        A formula to use instead, if that is part of the cure.
    options : dict
        Arguments to add, such as ``{"missing": "drop"}``.
    """

    def __init__(
        self, problems: list[str], formula: str | None = None, options: dict[str, Any] | None = None
    ) -> None:
        super().__init__(problems, formula, options)
        self.problems = problems
        self.formula = formula
        self.options = options or {}

    def __str__(self) -> str:
        lines = self.problems
        if len(lines) > 1:
            lines = [f"the data has {len(lines)} problems:", *(f"- {line}" for line in lines)]
        changes = [f"the formula {self.formula!r}"] if self.formula else []
        changes += [f"{name}={value!r}" for name, value in self.options.items()]
        return "\n".join([*lines, f"Try again with {' and '.join(changes)}."] if changes else lines)
