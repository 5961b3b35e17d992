"""Working copies of the compendium, and the settings of a run."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import yaml

from bmacollin._common import check_whole, suggest
from bmacollin.compendium.files import write

INPUTS = ("data/raw/*", "data/published/*", "data/baseline.json")
RECORDS = "data/tables/numbers/*"


def _matching(folder: Path, *patterns: str) -> Iterator[Path]:
    for pattern in patterns:
        yield from (p.relative_to(folder) for p in sorted(folder.glob(pattern)) if p.is_file())


def copy_inputs(folder: Path, out: Path) -> None:
    """Give a run's folder what its notebooks read. Files that are there already stay."""
    for name in _matching(folder, *INPUTS, RECORDS):
        if not (out / name).exists():
            write(out / name, (folder / name).read_bytes())


def read_parameters(path: Path, known: set[str]) -> dict[str, Any]:
    """Read and check a YAML file of settings, before any kernel starts."""
    from bmacollin.study import thesis_grid

    try:
        values = yaml.safe_load(path.read_bytes()) or {}
    except yaml.YAMLError as error:
        raise ValueError(f"{path} is not valid YAML: {' '.join(str(error).split())}") from error
    if not isinstance(values, dict):
        raise ValueError(f"{path} must hold lines of the form `name: value`")
    for name in values:
        if name not in known:
            raise ValueError(f"{path}: unknown parameter {name!r}. {suggest(name, sorted(known))}")
    check_whole("seed", values.get("seed", 0), 0)
    check_whole("reps", values.get("reps", 2), 2)
    grid = {"n", "sigma", "betas", "correlations", "r23_points"}
    scenarios = thesis_grid(**{name: values[name] for name in grid & set(values)})
    if not scenarios.beta[:, :2].all():
        raise ValueError(f"{path}: betas must not hold 0, as the true model has both X1 and X2")
    return values
