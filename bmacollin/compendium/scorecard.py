"""Our numbers beside the published ones, and beside our own stored baseline."""

import json
from typing import TypedDict

import numpy as np
import pandas as pd

from bmacollin.compendium.files import find, root

EXACT = "exact"
CLOSE = "within Monte Carlo error"
DIFFERS = "differs"
NOT_APPLICABLE = "does not apply"


class Record(TypedDict):
    """The numbers of one run of a notebook."""

    settings: dict[str, object]
    exact: dict[str, float | str]
    simulated: dict[str, float]


class Spread(TypedDict):
    """A simulated number over many seeds."""

    mean: float
    sd: float


class Stored(TypedDict):
    """The numbers that a notebook is expected to give."""

    settings: dict[str, object]
    exact: dict[str, float | str]
    simulated: dict[str, Spread]


Records = dict[str, Record]  # by notebook
Baseline = dict[str, Stored]


def load_baseline() -> Baseline:
    """Return our stored exact numbers, and the mean and sd of the simulated ones over seeds."""
    return json.loads(find("data/baseline.json").read_text(encoding="utf-8"))


def load_records(baseline: Baseline) -> Records:
    """Return what each notebook recorded when it last ran."""
    paths = {name: root() / f"data/tables/numbers/{name}.json" for name in baseline}
    if missing := [f"{name}.ipynb" for name, path in paths.items() if not path.exists()]:
        raise FileNotFoundError(f"Run {', '.join(missing)} first: the scorecard needs the numbers.")
    return {name: json.loads(path.read_text(encoding="utf-8")) for name, path in paths.items()}


def load_published() -> pd.DataFrame:
    """Return the sources' numbers, as text, so that the printed number of digits is kept."""
    return pd.read_csv(find("data/published/numbers.csv"), dtype=str, keep_default_na=False)


def changed_settings(records: Records, baseline: Baseline) -> dict[str, object]:
    """Return the settings that differ from those of the sources."""
    return {
        key: value
        for name, record in records.items()
        for key, value in record["settings"].items()
        if value != baseline[name]["settings"].get(key)
    }


def verdict(printed: str, ours: float | str, sd: float | None) -> str:
    """Judge one number. `sd` is its spread over seeds, or None if it is not simulated.

    A number is exact if it rounds to what was printed. Two independent simulations differ by
    ``sqrt(2) sd``, and three times that is allowed, on top of the rounding.
    """
    if isinstance(ours, str):
        return EXACT if ours == printed else DIFFERS
    if sd is None:
        return EXACT if _gap(printed, ours) == 0 else DIFFERS
    return CLOSE if abs(_gap(printed, ours)) <= 3 * np.sqrt(2) * sd else DIFFERS


def _gap(printed: str, ours: float) -> float:
    """Return printed minus ours, less what rounding the printed number could explain."""
    rounding = 10.0 ** -_decimals(printed) / 2
    gap = float(printed) - ours
    return gap - np.clip(gap, -rounding, rounding)


def _decimals(printed: str) -> int:
    return len(printed.partition(".")[2])


def _shown(ours: float | str, printed: str) -> str:
    """Write our number with one more decimal than the printed one, unless that is whole."""
    if isinstance(ours, str):
        return ours
    decimals = _decimals(printed)
    return f"{ours:.{decimals + 1}f}" if decimals else f"{ours:.0f}"


def distances(published: pd.DataFrame, baseline: Baseline) -> pd.DataFrame:
    """Return how many sds each printed simulation result lies from our mean over seeds."""
    rows = []
    for row in published.itertuples():
        spread = baseline[row.notebook]["simulated"].get(row.key)
        if spread and spread["sd"]:
            distance = _gap(row.printed, spread["mean"]) / spread["sd"]
            rows.append([row.where, row.quantity, row.printed, spread["mean"], distance])
    return pd.DataFrame(rows, columns=["where", "quantity", "printed", "our mean", "sds away"])


def compare(published: pd.DataFrame, records: Records, baseline: Baseline) -> pd.DataFrame:
    """Return the scorecard: one row per published number, with ours and a verdict."""
    altered = {name for name in records if changed_settings({name: records[name]}, baseline)}
    altered_sources = set(published.source[published.notebook.isin(altered)])
    rows = []
    for row in published.itertuples():
        record = records[row.notebook]
        ours = (record["exact"] | record["simulated"])[row.key]
        spread = baseline[row.notebook]["simulated"].get(row.key)
        if row.source in altered_sources:
            sd = None
            result = NOT_APPLICABLE
        else:
            sd = spread["sd"] if spread else None
            result = verdict(row.printed, ours, sd)
        rows.append(
            {
                "source": row.source,
                "notebook": row.notebook,
                "where": row.where,
                "quantity": row.quantity,
                "printed": row.printed,
                "ours": _shown(ours, row.printed),
                "sd of difference": "" if sd is None else f"{np.sqrt(2) * sd:#.2g}".rstrip("."),
                "verdict": result,
                "cause": (row.cause or "Unknown.") if result == DIFFERS else "",
            }
        )
    return pd.DataFrame(rows)


def drift(records: Records, baseline: Baseline) -> list[str]:
    """Describe each exact number that has changed, and each simulated one over 6 sd away."""
    problems = []
    for name, stored in baseline.items():
        record = records[name]
        if changed_settings({name: record}, baseline):
            continue
        for key, old in stored["exact"].items():
            new = record["exact"].get(key, "missing")
            if not _same(new, old):
                problems.append(f"{name}: {key} is {new}, and was {old}")
        for key, spread in stored["simulated"].items():
            new = record["simulated"].get(key, np.nan)
            if not abs(new - spread["mean"]) <= 6 * spread["sd"] + 1e-10:
                problems.append(f"{name}: {key} is {new}, over 6 sd from {spread['mean']}")
    return problems


def _same(new: float | str, old: float | str) -> bool:
    if isinstance(new, str) or isinstance(old, str):
        return new == old
    return bool(np.isclose(new, old, rtol=1e-7, atol=1e-10))
