"""The ``bmacollin`` command."""

import argparse
import re
import sys
from collections.abc import Sequence
from pathlib import Path
from pkgutil import resolve_name

from bmacollin import __version__


def parser() -> argparse.ArgumentParser:
    """Describe the commands. Each names the function that takes its options."""
    top = argparse.ArgumentParser(
        prog="bmacollin", description="Bayesian model averaging under multicollinearity."
    )
    top.add_argument("--version", action="version", version=__version__)
    commands = top.add_subparsers(metavar="COMMAND", required=True)

    def command(name: str, function: str, about: str) -> argparse.ArgumentParser:
        sub = commands.add_parser(name, help=about, description=f"{about[0].upper()}{about[1:]}.")
        sub.set_defaults(function=f"bmacollin.compendium.{function}")
        sub.add_argument("--force", action="store_true", help="redo all, and replace edited files")
        return sub

    add = command(
        "analyse", "analysis:analyse", "analyse your data, leaving a notebook and a report"
    ).add_argument
    add("file", type=Path, metavar="FILE", help="CSV, TSV or xlsx")
    add("formula", metavar="FORMULA", help='such as "y ~ ."')
    add("--out", type=Path, default=Path("analysis"), metavar="DIR", help="default: analysis")
    add(
        "--prior",
        default="zellner-siow",
        help="zellner-siow (default), zellner-siow-laplace, g[:G], hyper-g[:A], "
        "hyper-g-n[:A], empirical-bayes, bic or aic",
    )
    add(
        "--model-prior",
        default="beta-binomial",
        metavar="PRIOR",
        help="beta-binomial[:A,B] (default), uniform, bernoulli[:RATE] or dilution[:POWER]",
    )
    add("--always", action="extend", nargs="+", default=[], metavar="TERM", help="in every model")
    add("--max-size", type=int, metavar="K", help="most terms in a model, apart from --always")
    add("--weights", metavar="COLUMN", help="relative precisions of the rows")
    add("--missing", choices=["raise", "drop"], default="raise", help="rows with missing values")
    add("--search", choices=["auto", "enumerate", "mcmc"], default="auto")
    add("--seed", type=int, default=0)
    add("--jobs", type=int, default=-1, help="workers (default: all cores)")
    add("--decimal", metavar="MARK", help="the decimal mark, if the file leaves it unclear")
    add("--header", type=int, metavar="LINE", help="the line with the column names, if unclear")
    add("--sheet", metavar="NAME", help="the sheet of a workbook")
    add("--text", action="extend", nargs="+", default=[], metavar="COLUMN", help="keep as text")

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
    """Run a command. A mistake gets one line on standard error and a non-zero exit."""
    options = vars(parser().parse_args(argv))
    try:
        resolve_name(options.pop("function"))(**options)
    except (ValueError, OSError, RuntimeError) as error:
        message = str(error)
        if "formula" in options:  # the advice names Python's options: turn them into flags
            message = re.sub(
                r"\b(decimal|header|sheet|text|missing|search)=(?:'([^']*)')?", _flag, message
            )
            message = message.replace("max_size", "--max-size")
        print(f"bmacollin: {message}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print("bmacollin: interrupted", file=sys.stderr)
        return 130
    return 0


def _flag(match: re.Match[str]) -> str:
    return f"--{match[1]} {match[2]!r}" if match[2] else f"--{match[1]}"
