"""The ``bmacollin`` command."""

import argparse
import io
import re
import sys
from collections.abc import Sequence
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from bmacollin import __version__
from bmacollin.compendium.terminal import command_line

# Advice that names one of Python's arguments, or else quoted text, which is the user's own.
ARGUMENT = re.compile(
    r"""\b(?P<name>decimal|header|sheet|text|missing|encoding|skip|search|family)=
        (?P<value>'[^']*'|False)?
    | \b(?P<bare>max_size)\b | (?<!\w)'[^'\n]*'""",
    re.VERBOSE,
)


class Once(argparse.Action):
    """Store a flag's value, refusing a second one, which would silently replace it."""

    def __call__(self, parser: Any, namespace: Any, value: Any, flag: str | None = None) -> None:
        given = vars(namespace).setdefault("given", {})
        if given.setdefault(self.dest, value) != value:
            parser.error(f"{flag} was given twice, with different values")
        setattr(namespace, self.dest, value)


class Codes(argparse.Action):
    """Collect codes for a missing value. argparse hands over the code -- as nothing at all."""

    def __call__(self, parser: Any, namespace: Any, value: Any, flag: str | None = None) -> None:
        setattr(namespace, self.dest, [*getattr(namespace, self.dest), *(value or ["--"])])


def parser() -> argparse.ArgumentParser:
    """Describe the commands. Each names the function that takes its options."""
    top = argparse.ArgumentParser(
        prog="bmacollin", description="Bayesian model averaging under multicollinearity."
    )
    top.add_argument("--version", action="version", version=__version__)
    commands = top.add_subparsers(metavar="COMMAND", required=True)

    def command(name: str, function: str, about: str) -> argparse.ArgumentParser:
        sub = commands.add_parser(name, help=about, description=f"{about[0].upper()}{about[1:]}.")
        sub.register("action", None, Once)
        sub.set_defaults(function=f"bmacollin.compendium.{function}")
        sub.add_argument("--force", action="store_true", help="redo all, and replace edited files")
        return sub

    analyse = command(
        "analyse", "analysis:analyse", "analyse your data, leaving a notebook and a report"
    )
    add = analyse.add_argument
    add("file", type=Path, metavar="FILE", help="text, a workbook, or from Stata, SPSS or R")
    add("formula", metavar="FORMULA", help='such as "y ~ ."')
    add("--out", type=Path, default=Path("analysis"), metavar="DIR", help="default: analysis")
    add(
        "--family",
        choices=["auto", "normal", "binomial", "poisson", "quasipoisson"],
        default="auto",
        help="auto (default) is binomial for a response with two values, and otherwise normal",
    )
    add(
        "--prior",
        default="zellner-siow",
        help="zellner-siow[:SCALE] (default; JASP's scale is 0.354), zellner-siow-laplace[:SCALE], "
        "g[:G], hyper-g[:A], hyper-g-n[:A], empirical-bayes, bic or aic",
    )
    add(
        "--model-prior",
        default="beta-binomial",
        metavar="PRIOR",
        help="beta-binomial[:A,B] (default), uniform, dilution[:POWER], bernoulli[:RATE], "
        "or bernoulli:TERM=RATE,TERM=RATE (the other terms get 0.5)",
    )
    add("--always", action="extend", nargs="+", default=[], metavar="TERM", help="in every model")
    add("--max-size", type=int, metavar="K", help="most terms in a model, apart from --always")
    add("--predict", type=Path, metavar="FILE", help="new rows to predict, read like the first")
    add("--weights", metavar="COLUMN", help="relative precisions of the rows")
    add("--missing", choices=["raise", "drop"], default="raise", help="rows with missing values")
    add("--search", choices=["auto", "enumerate", "mcmc"], default="auto")
    add("--seed", type=int, default=0)
    add("--jobs", type=int, default=-1, help="workers (default: all cores)")

    reading = analyse.add_argument_group("reading the file")
    header = reading.add_mutually_exclusive_group().add_argument
    header("--header", type=int, metavar="LINE", help="the line with the column names, if unclear")
    header(
        "--no-header",
        dest="header",
        action="store_const",
        const=False,
        help="there is none: name the columns V1, V2, ...",
    )
    add = reading.add_argument
    add("--decimal", metavar="MARK", help="the decimal mark, if the file leaves it unclear")
    add("--sheet", metavar="NAME", help="the sheet of a workbook, or the data frame of an R file")
    add("--text", action="extend", nargs="+", default=[], metavar="COLUMN", help="holds labels")
    add("--na", action=Codes, nargs="+", default=[], metavar="CODE", help="means missing, as -999")
    add("--encoding", metavar="NAME", help="such as cp1250 or shift-jis")
    add("--skip", action="extend", nargs="+", type=int, default=[], metavar="LINE", help="omit")

    add = command("new", "layout:new", "lay out a working copy of the compendium").add_argument
    add("folder", type=Path, metavar="DIR")

    add = command(
        "reproduce", "runner:reproduce", "run the notebooks that are out of date"
    ).add_argument
    add("folder", type=Path, nargs="?", default=Path(), metavar="DIR")
    add("--params", type=Path, metavar="FILE", help="YAML file of other settings")
    add("--out", type=Path, metavar="DIR", help="put the results here instead")
    add("--only", metavar="NAME", help="run just the notebooks whose names start like this")

    add = command("html", "pages:write_book", "render the notebooks as linked pages").add_argument
    add("folder", type=Path, nargs="?", default=Path(), metavar="DIR")
    add("--out", type=Path, metavar="DIR", help="default: html, inside the working copy")
    return top


def main(argv: Sequence[str] | None = None) -> int:
    """Run a command. A mistake gets a message on standard error and a non-zero exit."""
    if isinstance(sys.stdout, io.TextIOWrapper):  # a log's encoding may lack a name's letters
        sys.stdout.reconfigure(errors="backslashreplace")
    options = vars(parser().parse_args(argv))
    function = options.pop("function")
    options.pop("given", None)
    # If this is installed, loading nbformat spends over a second on a URL grammar it never uses.
    sys.modules.setdefault("rfc3987_syntax", None)  # type: ignore[arg-type]
    try:
        resolve_name(function)(**options)
    except (ValueError, OSError, RuntimeError) as error:
        message = _advice(error, options) if "formula" in options else str(error)
        print(f"bmacollin: {message}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print("bmacollin: interrupted", file=sys.stderr)
        return 130
    return 0


def _advice(error: Exception, options: dict[str, Any]) -> str:
    """Word an error of `analyse` in terms of flags, with a command that works if one is known."""
    from bmacollin._common import DataError  # loads NumPy, which the other commands can do without

    if not isinstance(error, DataError):
        return ARGUMENT.sub(_as_flag, str(error))
    message = ARGUMENT.sub(_as_flag, str(DataError(error.problems)))
    if not (error.formula or error.options):
        return message
    cured = options | error.options | {"formula": error.formula or options["formula"]}
    return f"{message}\nIf that is what you mean, this works:\n  {_command(cured)}"


def _as_flag(match: re.Match[str]) -> str:
    name = match["name"] or match["bare"]
    if not name:
        return match[0]
    if match["value"] == "False":
        return f"--no-{name}"
    return f"--{name.replace('_', '-')} {match['value'] or ''}".strip()


def _command(options: dict[str, Any]) -> str:
    """Return the `analyse` command that has these options, quoted for a shell."""
    defaults = vars(parser().parse_args(["analyse", "FILE", "FORMULA"]))
    words = ["bmacollin", "analyse", str(options["file"]), options["formula"]]
    for name, value in options.items():
        if name in ("file", "formula") or value == defaults[name]:
            continue
        flag = f"--{name.replace('_', '-')}"
        values = list(map(str, value if isinstance(value, list) else [value]))
        if isinstance(value, bool):
            words.append(flag if value else f"--no-{name}")
        elif any(text.startswith("-") for text in values):
            words += [f"{flag}={text}" for text in values]
        else:
            words += [flag, *values]
    return command_line(words)
