"""The picture of a diagnosis."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from bmacollin.drawing import axes_for, leading, name_rows
from bmacollin.style import BLUE, ORANGE, RED


def _inflation(vif: pd.Series, ax: Axes | None) -> Axes:
    """Show the variance inflation factors, for a family that has no smallest effects."""
    keep, which = leading(vif)
    ax = axes_for(ax, keep.sum())
    ax.barh(range(keep.sum()), vif[keep].clip(upper=1e6), color=BLUE)
    name_rows(ax, list(vif.index[keep]))
    ax.set(xlabel=f"Variance inflation factor{which}", xscale="log", xlim=(1, None))
    return ax


def smallest_effects(table: pd.DataFrame, findings: pd.DataFrame, ax: Axes | None) -> Axes:
    """Show the smallest effect that BMA keeps for each term, beside the fitted effects if any."""
    if "smallest effect" not in table:
        return _inflation(table["VIF"], ax)
    size = abs(table.get("effect if included", table["smallest effect"]))
    keep, which = leading(size.fillna(0))
    table = table[keep]
    alike = findings["terms"][findings["kind"].isin(["stand-in", "dependent set"])]
    flagged = table.index.isin(set().union(*alike))
    smallest = table["smallest effect"]
    rows = np.arange(len(table))
    ax = axes_for(ax, len(table) + 3)
    for label, colour, chosen in [
        ("Too small to keep", BLUE, ~flagged),
        ("The same, for a term with stand-ins", ORANGE, flagged),
    ]:
        chosen = chosen & np.isfinite(smallest)
        if chosen.any():
            ax.barh(rows[chosen], smallest[chosen], color=colour, label=label)
    for row in rows[np.isinf(smallest)]:
        place = ax.get_yaxis_transform()
        ax.text(0.01, row, "never kept alone", color=RED, va="center", transform=place)
    if "effect if included" in table:
        effect = table["effect if included"]
        for marker, sign, chosen in [("^", "positive", effect >= 0), ("v", "negative", effect < 0)]:
            if chosen.any():
                label = f"Estimate if included: {sign}"
                ax.plot(abs(effect[chosen]), rows[chosen], marker, color="black", label=label)
    name_rows(ax, list(table.index))
    ax.set(
        xlabel=f"Size of effect, in residual sds per sd of the term\n{which}".strip(),
        xlim=(0, None),
    )
    if ax.get_legend_handles_labels()[0]:
        ax.legend(
            loc="lower right", bbox_to_anchor=(1, 1), ncols=2, frameon=False, fontsize="small"
        )
    return ax
