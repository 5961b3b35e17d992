"""Clocks for Python, for a fresh process, and for R."""

import shutil
import subprocess
import sys
import time
from functools import cache
from pathlib import Path
from statistics import median

ROOT = Path(__file__).resolve().parents[1]
absent: set[str] = set()


def seconds(call, repeats=5):
    """Return the median time of a call."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return median(times)


def in_fresh_process(code):
    """Return the seconds and peak MiB of some code, which may use bc, np and pd."""
    script = (
        "import resource, sys, time, numpy as np, pandas as pd, bmacollin as bc\n"
        f"start = time.perf_counter()\n{code}\nspent = time.perf_counter() - start\n"
        "peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss\n"
        "if sys.platform == 'linux':  # there, ru_maxrss inherits the parent's peak\n"
        "    peak = 1024 * int(open('/proc/self/status').read().split('VmHWM:')[1].split()[0])\n"
        "print(spent, peak / 2**20)"
    )
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, check=True)
    return map(float, done.stdout.split())


@cache
def has(package):
    """Return whether R and this package of it are installed."""
    check = ["Rscript", "-e", f"library({package})"]
    found = shutil.which("Rscript") and not subprocess.run(check, capture_output=True).returncode
    if not found:
        absent.add("R" if package == "stats" else package)
    return found


def r(package, task, *arguments):
    """Return the numbers that a task of peers.R prints, or None if the peer is absent."""
    if not has(package):
        return None
    command = ["Rscript", "benchmarks/peers.R", task, *map(str, arguments)]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=True)
    return [float(word) for word in done.stdout.splitlines()[-1].split()]


def show(label, value, target=""):
    """Print one result."""
    print(f"  {label:<62}{value:>16}  {target}".rstrip(), flush=True)


def show_time(label, spent):
    """Print a time in a unit that suits it."""
    unit, scale = ("s", 1) if spent >= 1 else ("ms", 1e3)
    show(label, f"{spent * scale:.3g} {unit}")


def show_ratio(label, ours, theirs, target):
    """Print how many times as fast as a peer we are. `theirs` is what `r` returned."""
    value = f"{theirs[0] / ours:.0f} times" if theirs else "peer absent"
    show(label, value, f"target {target}" + (f"; peer {theirs[0]:.3g}" if theirs else ""))
