"""Our numbers beside the published ones, and beside our own stored baseline."""

import json
from typing import Any

import numpy as np
import pandas as pd

from bmacollin.compendium.files import find, root

EXACT, CLOSE, DIFFERS, NOT_APPLICABLE = (
    "exact",
    "within Monte Carlo error",
    "differs",
    "does not apply",
)

Records = dict[str, dict[str, Any]]  # for each notebook: its settings, exact and simulated numbers


def load_baseline() -> Records:
    """Return our stored exact numbers, and the mean and sd of the simulated ones over seeds."""
    return json.loads(find("data/baseline.json").read_text(encoding="utf-8"))


def load_records(baseline: Records) -> Records:
    """Return what each notebook recorded when it last ran."""
    paths = {name: root() / f"data/tables/numbers/{name}.json" for name in baseline}
    if missing := [f"{name}.ipynb" for name, path in paths.items() if not path.exists()]:
        raise FileNotFoundError(f"Run {', '.join(missing)} first: the scorecard needs the numbers.")
    return {name: json.loads(path.read_text(encoding="utf-8")) for name, path in paths.items()}


def load_published() -> pd.DataFrame:
    """Return the sources' numbers, as text, so that the printed number of digits is kept."""
    return pd.read_csv(find("data/published/numbers.csv"), dtype=str, keep_default_na=False)


def changed_settings(records: Records, baseline: Records) -> dict[str, Any]:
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
    rounding, gap = 10.0 ** -len(printed.partition(".")[2]) / 2, float(printed) - ours
    return gap - np.clip(gap, -rounding, rounding)


def distances(published: pd.DataFrame, baseline: Records) -> pd.DataFrame:
    """Return how many sds each printed simulation result lies from our mean over seeds."""
    rows = [
        [row.where, row.quantity, row.printed, s["mean"], _gap(row.printed, s["mean"]) / s["sd"]]
        for row in published.itertuples()
        if (s := baseline[row.notebook]["simulated"].get(row.key)) and s["sd"]
    ]
    return pd.DataFrame(rows, columns=["where", "quantity", "printed", "our mean", "sds away"])


def compare(published: pd.DataFrame, records: Records, baseline: Records) -> pd.DataFrame:
    """Return the scorecard: one row per published number, with ours and a verdict."""
    altered = {name for name in records if changed_settings({name: records[name]}, baseline)}
    other_sources = set(published.source[published.notebook.isin(altered)])
    rows = []
    for row in published.itertuples():
        record, stored = records[row.notebook], baseline[row.notebook]["simulated"]
        ours = (record["exact"] | record["simulated"])[row.key]
        applies = row.source not in other_sources
        sd = stored[row.key]["sd"] if applies and row.key in stored else None
        result = verdict(row.printed, ours, sd) if applies else NOT_APPLICABLE
        digits = len(row.printed.partition(".")[2])
        shown = ours if isinstance(ours, str) else f"{ours:.{digits + 1 if digits else 0}f}"
        error = "" if sd is None else f"{np.sqrt(2) * sd:#.2g}".rstrip(".")
        cause = (row.cause or "Unknown.") if result == DIFFERS else ""
        rows.append([*row[1:5], row.printed, shown, error, result, cause])
    columns = ["printed", "ours", "sd of difference", "verdict", "cause"]
    return pd.DataFrame(rows, columns=[*published.columns[:4], *columns])


def drift(records: Records, baseline: Records) -> list[str]:
    """Describe each exact number that has changed, and each simulated one over 6 sd away."""
    problems = []
    for name, stored in baseline.items():
        record = records[name]
        if changed_settings({name: record}, baseline):
            continue
        for key, old in stored["exact"].items():
            new = record["exact"].get(key, "missing")
            text = isinstance(old, str) or isinstance(new, str)
            if new != old and (text or not np.isclose(new, old, rtol=1e-7, atol=1e-10)):
                problems.append(f"{name}: {key} is {new}, and was {old}")
        for key, old in stored["simulated"].items():
            new = record["simulated"].get(key, np.nan)
            if not abs(new - old["mean"]) <= 6 * old["sd"] + 1e-10:
                problems.append(f"{name}: {key} is {new}, over 6 sd from {old['mean']}")
    return problems
