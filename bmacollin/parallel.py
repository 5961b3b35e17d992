"""Blocks of work, handed to joblib, with a progress bar."""

import os
import sys
from collections.abc import Callable, Iterator, Sequence
from numbers import Integral
from typing import TypeVar

import numpy as np
from joblib import Parallel, delayed
from tqdm import tqdm

# Once it has freed one large array, glibc recycles smaller ones instead of returning each to the
# system. That halves the time of loops that make many temporaries. The array is never touched.
np.empty(31 << 20, np.uint8)

Block = TypeVar("Block")
Result = TypeVar("Result")


def progress(label: str, total: int) -> tqdm:
    """Return a progress bar that shows once the work has taken over a second, if anyone looks.

    That is in a terminal or in Jupyter, and not in a log, nor in a notebook run by `reproduce`.
    """
    in_jupyter = "ipykernel" in sys.modules and "BMACOLLIN_STAGE" not in os.environ
    watched = in_jupyter or (sys.stderr is not None and sys.stderr.isatty())
    return tqdm(desc=label, total=total, delay=1.5, leave=False, unit="", disable=not watched)


def check_jobs(jobs: object) -> None:
    """Refuse a number of workers that joblib cannot use."""
    if not isinstance(jobs, Integral) or jobs == 0:
        raise ValueError(f"jobs must be a number of workers, or -1 for all cores, not {jobs!r}")


def run_blocks(
    work: Callable[[Block], Result],
    blocks: Sequence[Block],
    jobs: int,
    label: str,
    local: bool = False,
) -> Iterator[Result]:
    """Yield ``work(block)`` for each block, in order.

    The blocks and their order never depend on `jobs`, so neither does any result. NumPy releases
    the interpreter lock, so threads serve unless `joblib.parallel_config` names another backend.
    `local` work stays in threads even then, as it is too small to be worth sending away.
    """
    check_jobs(jobs)
    pool = Parallel(
        jobs if len(blocks) > 1 else 1,
        prefer="threads",
        require="sharedmem" if local else None,
        return_as="generator",
    )
    with progress(label, len(blocks)) as bar:
        for result in pool(delayed(work)(block) for block in blocks):
            bar.update()
            yield result
