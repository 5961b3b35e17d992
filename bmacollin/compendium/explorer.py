"""The explorer: one offline page of sliders. Every number on it is computed here."""

from collections import defaultdict
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from jinja2 import Environment, PackageLoader

from bmacollin import study
from bmacollin._common import Floats
from bmacollin.study.scenarios import LEAST_EIGENVALUE
from bmacollin.style import GROUP_COLOURS


class Slider(NamedTuple):
    """One of the things that a reader sets."""

    label: str
    stops: tuple[float, ...]
    start: float


# Negative coefficients would add nothing: reversing a predictor moves the sign to its correlations.
BETAS = (0.2, 0.4, 0.6, 1)
CORRELATIONS = (-0.9, -0.7, -0.5, -0.3, 0, 0.3, 0.5, 0.7, 0.9)

SLIDERS = {
    "n": Slider("n", (25, 100, 400), 100),
    "beta1": Slider("β₁", BETAS, 1),
    "beta2": Slider("β₂", BETAS, 0.2),
    "r12": Slider("r₁₂", CORRELATIONS, 0.3),
    "r13": Slider("r₁₃", CORRELATIONS, 0.5),
    "r23": Slider("r₂₃", CORRELATIONS, 0.7),
}

METHODS: dict[str, Callable[[study.Scenarios], study.Outcome]] = {
    "formula": study.approximate,
    "expectation": study.expect,
}


def _hundredths(values: Floats) -> list:
    """Round to whole hundredths, which take less room in the page than decimals do."""
    return np.rint(100 * values).astype(int).tolist()


def _results() -> dict[str, object]:
    """Run both methods on every valid combination of the sliders' stops.

    ``rows[n][beta1][beta2][r12][r13][r23]``, indexed by the sliders' positions, is that case's
    row in the results, or -1 if no predictors can have those correlations.
    """
    axes = np.meshgrid(*(slider.stops for slider in SLIDERS.values()), indexing="ij")
    grid = dict(zip(SLIDERS, axes, strict=True))
    beta = np.stack([grid["beta1"], grid["beta2"], np.zeros_like(grid["beta1"])], axis=-1)
    corr = study.correlation(grid["r12"], grid["r13"], grid["r23"])
    valid = np.linalg.eigvalsh(corr).min(axis=-1) >= LEAST_EIGENVALUE
    rows = np.full(valid.shape, -1)
    rows[valid] = np.arange(valid.sum())

    methods: dict[str, dict[str, list]] = {name: defaultdict(list) for name in METHODS}
    for n in SLIDERS["n"].stops:  # n is the first axis, so this keeps the order of the rows
        chosen = valid & (grid["n"] == n)
        cases = study.Scenarios(beta[chosen], corr[chosen], int(n))
        for name, method in METHODS.items():
            outcome = method(cases)
            methods[name]["group"] += outcome.group.tolist()
            methods[name]["probability"] += _hundredths(outcome.model_probability)
            methods[name]["inclusion"] += _hundredths(outcome.inclusion)
            methods[name]["bias"] += _hundredths(outcome.bias)
    return {"rows": rows.tolist(), "methods": methods}


def _outline(r12: float) -> list:
    """Return points (r13, r23) around the ellipse of correlations that can go with r12."""
    r13 = np.cos(np.linspace(0, np.pi, 60))
    low, high = study.r23_bounds(r12, r13)
    points = np.vstack([np.column_stack([r13, low]), np.column_stack([r13, high])[::-1]])
    return points.round(3).tolist()


def explorer() -> bytes:
    """Return the page, with its script and all its numbers inside it."""
    templates = Environment(loader=PackageLoader("bmacollin.compendium", "assets"), autoescape=True)
    templates.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    numbers = {
        "stops": {name: slider.stops for name, slider in SLIDERS.items()},
        "outlines": [_outline(r12) for r12 in SLIDERS["r12"].stops],
        **_results(),
    }
    predictors = np.array(["x₁", "x₂", "x₃"])
    models = [" ".join(predictors[holds]) or "none" for holds in study.model_matrix(3)]
    page = templates.get_template("explorer.html").render(
        sliders=SLIDERS, models=models, colours=GROUP_COLOURS, numbers=numbers
    )
    return page.encode()
