"""Scalings, polynomials and splines. Each is fixed by the fitted rows."""

import numpy as np
from scipy.interpolate import BSpline
from scipy.linalg import null_space

from bmacollin._common import Floats
from bmacollin.formula.terms import check_width
from bmacollin.formula.values import Memory, Value, numbers, whole


def scale(x: Value, center: Value = True, scale: Value = True, *, memory: Memory) -> Floats:
    """Return ``(x - center) / scale``. TRUE stands for the mean, and for the sd."""
    values = numbers(x)
    if not memory:
        memory["center"] = values.mean() if center is True else numbers(center)
        spread = np.sqrt(np.sum((values - memory["center"]) ** 2) / (len(values) - 1))
        memory["scale"] = spread if scale is True else numbers(scale or 1.0)
        if np.ndim(memory["center"]) or np.ndim(memory["scale"]):
            raise ValueError("center and scale must be single numbers")
    return (values - memory["center"]) / memory["scale"]


def center(x: Value, *, memory: Memory) -> Floats:
    """Return x minus its mean."""
    return scale(x, scale=False, memory=memory)


def poly(x: Value, degree: Value = 1, raw: bool = False, *, memory: Memory) -> Floats:
    """Return polynomials up to a degree, orthonormal on the fitted rows unless `raw`.

    They follow Stieltjes's recurrence, ``p[j + 1] ∝ (x - a[j]) p[j] - b[j] p[j - 1]``.
    """
    values = numbers(x)
    count = whole("the degree", degree, 1)
    check_width(count)
    if not memory and count >= len(np.unique(values)):
        raise ValueError("the degree must be below the number of distinct values")
    rows = memory.setdefault("rows", len(values))
    if raw:
        return values[:, None] ** np.arange(1, count + 1)
    columns = [np.zeros(len(values)), np.full(len(values), rows**-0.5)]
    length = 0.0
    for j in range(count):
        memory.setdefault(f"a{j}", values @ columns[-1] ** 2)
        column = (values - memory[f"a{j}"]) * columns[-1] - length * columns[-2]
        length = memory.setdefault(f"b{j}", float(np.linalg.norm(column)))
        columns.append(column / length)
    return np.column_stack(columns[2:])


def _splines(values: Floats, inner: int, knots: Value | None, degree: int) -> BSpline:
    """Return the B-splines on the range of the values, with so many knots at their quantiles."""
    check_width(inner + degree)
    if knots is None:
        knots = np.quantile(values, np.linspace(0, 1, inner + 2)[1:-1])
    inside = np.sort(np.array(knots, float, ndmin=1))
    if not np.all((values.min() < inside) & (inside < values.max())):
        raise ValueError("its knots must lie strictly inside the data. Use fewer, or give knots=")
    ends = np.ones(degree + 1)
    all_knots = np.concatenate([values.min() * ends, inside, values.max() * ends])
    return BSpline(all_knots, np.eye(len(inside) + degree + 1), degree)


def bs(
    x: Value,
    df: Value | None = None,
    knots: Value | None = None,
    degree: Value = 3,
    *,
    memory: Memory,
) -> Floats:
    """Return a basis of B-splines, without the first, which the intercept makes up for."""
    values = numbers(x)
    if not memory:
        order = whole("degree", degree, 1)
        inner = 0 if df is None else whole("df", df, order) - order
        memory["splines"] = _splines(values, inner, knots, order)
    return memory["splines"](values)[:, 1:]


def ns(x: Value, df: Value = 1, knots: Value | None = None, *, memory: Memory) -> Floats:
    """Return a basis of natural cubic splines, which go on straight beyond the fitted range."""
    values = numbers(x)
    if not memory:
        memory["splines"] = _splines(values, whole("df", df, 1) - 1, knots, 3)
    splines = memory["splines"]
    ends = splines.t[[0, -1]]
    inside = np.clip(values, *ends)
    columns = splines(inside) + (values - inside)[:, None] * splines(inside, nu=1)
    curvature = splines(ends, nu=2)[:, 1:]
    return columns[:, 1:] @ null_space(curvature / abs(curvature).max(axis=1, keepdims=True))
