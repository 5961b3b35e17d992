"""How to read a file, and the search for the options under which it can be read."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

from bmacollin._common import DataError, check_choice, check_whole

Result = TypeVar("Result")
MOST_TRIES = 12


@dataclass(frozen=True)
class Options:
    """The arguments of `read_table`, which describes them."""

    decimal: str | None = None
    header: int | None = None
    sheet: str | None = None
    text: Sequence[str] = ()
    missing: Sequence[str | float] = ()
    encoding: str | None = None
    skip: Sequence[int] = ()

    def __post_init__(self) -> None:
        if self.decimal is not None:
            check_choice("decimal", self.decimal, (".", ","))
        if self.header is not None and self.header is not False:
            check_whole("header", self.header, 1)
        for line in self.skip:
            check_whole("a line to skip", line, 1)

    def refuse(self, kind: str, *names: str) -> None:
        """Stop if an option was given that this kind of file has no use for."""
        for name in names:
            if getattr(self, name) not in (None, (), []):
                raise ValueError(f"{name}= does not apply to {kind}")


def add_options(options: dict[str, Any], more: dict[str, Any]) -> dict[str, Any]:
    """Return both sets of options. Lists are joined, and otherwise the later value holds."""
    joined = {
        name: list(dict.fromkeys([*options.get(name, ()), *value]))
        for name, value in more.items()
        if isinstance(value, list)
    }
    return options | more | joined


def try_cures(attempt: Callable[[dict[str, Any]], Result], settings: dict[str, Any]) -> Result:
    """Return ``attempt(settings)``, or raise one error with everything that is wrong.

    One problem can hide the next, so each cure that an error offers is tried in turn. The error
    that is raised offers them only if they worked. A cured result is never returned, since the
    choice is the user's.
    """
    problems: list[str] = []
    cures: dict[str, Any] = {}
    for _ in range(MOST_TRIES):
        try:
            result = attempt(settings | cures)
        except DataError as error:
            problems += [problem for problem in error.problems if problem not in problems]
            before = settings | cures
            after = add_options(before, error.options)
            cures |= {name: after[name] for name in error.options}
            if error.formula:
                cures["formula"] = error.formula
            if settings | cures == before:
                break
        except ValueError as error:
            if not problems:
                raise
            problems.append(str(error))
            break
        else:
            if not problems:
                return result
            raise DataError(problems, cures.pop("formula", None), cures)
    raise DataError(problems)
