"""The YAML file of settings for a run."""

import re
from pathlib import Path

import yaml

from bmacollin._common import check_whole, suggest
from bmacollin.study import thesis_grid

MAX_ROWS = 100_000
GRID = {"n", "sigma", "betas", "correlations", "r23_points"}


class _Loader(yaml.SafeLoader):
    """PyYAML follows YAML 1.1, in which ``1e-1`` and ``-.5`` are text. Here they are numbers."""


_Loader.add_implicit_resolver(
    "tag:yaml.org,2002:float",
    re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?$"),
    list("-+.0123456789"),
)


def read_settings(path: Path, known: set[str]) -> dict[str, object]:
    """Read and check a file of settings, whose names must be among `known`."""
    try:
        values = yaml.load(path.read_bytes(), _Loader) or {}
    except yaml.YAMLError as error:
        raise ValueError(f"{path} is not valid YAML: {' '.join(str(error).split())}") from error
    if not isinstance(values, dict):
        raise ValueError(f"{path} must hold lines of the form `name: value`")
    for name in values:
        if name not in known:
            raise ValueError(f"{path}: unknown parameter {name!r}. {suggest(name, sorted(known))}")
    check_whole("seed", values.get("seed", 0), 0)
    check_whole("reps", values.get("reps", 2), 2)
    scenarios = thesis_grid(**{name: values[name] for name in GRID & set(values)})
    if scenarios.n > MAX_ROWS:
        raise ValueError(f"{path}: n can be at most {MAX_ROWS:,}, as some notebooks draw the rows")
    if not scenarios.beta[:, :2].all():
        raise ValueError(f"{path}: betas must not hold 0, as the true model has both X1 and X2")
    return values
