"""R's functions that make factors."""

from itertools import pairwise

import numpy as np
import pandas as pd

from bmacollin._common import suggest
from bmacollin.formula.values import Memory, Value, label, labels, numbers, whole

as_text = labels  # R's name for an argument below hides the function


def categorical(x: Value) -> pd.Categorical:
    """Return a value as a factor, with the levels that occur in it."""
    return pd.Categorical(x).remove_unused_categories()


def factor(
    x: Value,
    levels: list[Value] | None = None,
    labels: list[Value] | None = None,
    ordered: bool = False,
    *,
    memory: Memory,
) -> pd.Categorical:
    """Make a factor. Ordering one changes its coding in R, and no probability or prediction."""
    if levels is None and labels is None:
        return categorical(x)
    if not isinstance(levels or labels, list):
        raise ValueError("to choose the baseline, write relevel(g, ref='a')")
    known = memory.setdefault("levels", as_text(levels or categorical(x).categories))
    names = known if labels is None else as_text(labels)
    if len(names) != len(known):
        raise ValueError(f"it has {len(known)} levels and {len(names)} labels")
    text = as_text(x)
    position = pd.Index(known).get_indexer(text)
    if (position < 0).any():
        raise ValueError(f"{text[position.argmin()]!r} is not among its levels")
    return pd.Categorical(names[position], list(dict.fromkeys(names)))


def relevel(x: Value, ref: Value, *, memory: Memory) -> pd.Categorical:
    """Make `ref` the baseline. As in R, a number counts the levels and text names one."""
    values = categorical(x)
    if memory:  # new rows are matched to the fitted levels by name
        return values
    memory["fitted"] = True
    names = [label(level) for level in values.categories]
    if isinstance(ref, str) and ref not in names:
        raise ValueError(f"there is no level {ref!r}. {suggest(ref, names)}")
    first = names.index(ref) if isinstance(ref, str) else whole("ref", ref, 1) - 1
    if first >= len(names):
        raise ValueError(f"there are {len(names)} levels. To name one, write ref='{label(ref)}'")
    order = [first, *(i for i in range(len(names)) if i != first)]
    return values.reorder_categories(values.categories[order])


def cut(
    x: Value,
    breaks: Value,
    labels: list[Value] | None = None,
    include_lowest: bool = False,
    right: bool = True,
    *,
    memory: Memory,
) -> pd.Categorical:
    """Group numbers at the given breaks, or into so many equal parts of the fitted range."""
    values = numbers(x)
    if "edges" not in memory:
        if isinstance(breaks, list):
            edges = np.sort(np.array(breaks, float))
        else:
            edges = np.linspace(values.min(), values.max(), whole("breaks", breaks, 2) + 1)
            edges[[0, -1]] += np.ptp(values) * np.array([-0.001, 0.001])
        memory["edges"] = edges
    edges = memory["edges"]
    if labels is None:
        pattern = "({:.6g},{:.6g}]" if right else "[{:.6g},{:.6g})"
        labels = [pattern.format(low, high) for low, high in pairwise(edges)]
    if not isinstance(labels, list) or len(labels) != len(edges) - 1:
        raise ValueError(f"labels must name its {len(edges) - 1} groups")
    group = np.searchsorted(edges, values, "left" if right else "right") - 1
    if include_lowest:
        group[values == edges[0]] = 0
        group[values == edges[-1]] = len(labels) - 1
    outside = (group < 0) | (group >= len(labels))
    if outside.any():
        raise ValueError(
            f"{values[outside][0]:g} is outside its breaks. Start and end them with -Inf and Inf"
        )
    return pd.Categorical.from_codes(group, as_text(labels))


def interaction(*factors: Value) -> pd.Categorical:
    """Make one level of each combination of levels."""
    return categorical([", ".join(row) for row in zip(*map(labels, factors), strict=True)])
