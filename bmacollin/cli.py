"""The ``bmacollin`` command."""

import argparse
import sys
from collections.abc import Sequence
from pathlib import Path


def parser() -> argparse.ArgumentParser:
    """Describe the commands."""
    top = argparse.ArgumentParser(
        prog="bmacollin", description="Bayesian model averaging under multicollinearity."
    )
    commands = top.add_subparsers(dest="command", required=True)
    run = commands.add_parser("reproduce", help="run the numbered notebooks that are out of date")
    run.add_argument("folder", type=Path, nargs="?", default=Path(), metavar="DIR")
    run.add_argument("--params", type=Path, metavar="FILE", help="YAML file of other settings")
    run.add_argument("--out", type=Path, metavar="DIR", help="put the results here instead")
    run.add_argument("--force", action="store_true", help="rerun all, replacing edits in --out")
    return top


def main(argv: Sequence[str] | None = None) -> int:
    """Run a command. A mistake gets one line on standard error and a non-zero exit."""
    options = vars(parser().parse_args(argv))
    options.pop("command")
    try:
        from bmacollin.compendium.runner import reproduce

        reproduce(**options)
    except (ValueError, OSError, RuntimeError) as error:
        print(f"bmacollin: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print("bmacollin: interrupted", file=sys.stderr)
        return 130
    return 0
