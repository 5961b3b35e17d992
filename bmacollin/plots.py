"""Plots of a fit. Each draws on the given matplotlib axes, or new ones, and returns them."""

from collections.abc import Sequence
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator
from scipy.special import ndtri

from bmacollin._common import Array
from bmacollin.drawing import MAX_TERMS, as_text, axes_for, fonts_for, leading, name_rows
from bmacollin.regression.fit import Fit
from bmacollin.regression.ranking import model_signs
from bmacollin.style import BLUE, GREEN, ORANGE, RED, REFERENCE

MAX_MODELS = 2**15
MAX_PANELS = 24
LABELLED = 3  # the worst rows of a plot
DOTS: dict[str, Any] = {"color": BLUE, "markeredgewidth": 0, "rasterized": True}


def _rows(fit: Fit, sort: bool) -> tuple[list[str], str]:
    """Return the terms to show, and words for what that leaves out."""
    keep, which = leading(fit.inclusion)
    values = fit.inclusion[keep]
    return list(
        (values.sort_values(ascending=False, kind="stable") if sort else values).index
    ), which


def model_space(fit: Fit, count: int = 20, ax: Axes | None = None, sort: bool = False) -> Axes:
    """Show which terms the best models hold, with their signs. A model's width is its probability.

    Parameters
    ----------
    fit : Fit
    count : int
        Number of models.
    ax : Axes, optional
    sort : bool
        Order the terms by falling inclusion.
    """
    top = fit.top(count)
    names, which = _rows(fit, sort)
    signs = model_signs(fit.design, fit.posterior, list(top["terms"]))[names].T
    ax = axes_for(ax, len(names) + 2)
    edges = np.append(0, top["probability"].cumsum())
    kinds = {"Out": "0.93", "Positive": BLUE, "Negative": RED, "In, with several columns": "0.45"}
    codes = np.select([signs == 1, signs == -1, signs.isna()], [1, 2, 3])
    colours = ListedColormap(list(kinds.values()))
    rows = np.arange(len(names) + 1) - 0.5
    ax.pcolormesh(
        edges, rows, codes, cmap=colours, vmin=0, vmax=3, edgecolors="white", linewidth=0.4
    )
    name_rows(ax, names)
    patches = [Patch(color=colour, label=kind) for kind, colour in kinds.items()]
    shown = [patches[code] for code in np.unique(codes) if code]
    if shown:
        ax.legend(
            handles=shown,
            loc="lower right",
            bbox_to_anchor=(1, 1),
            ncols=3,
            frameon=False,
            fontsize="small",
            borderaxespad=0,
        )
    visited = " visited" * (fit.search == "mcmc")
    share = f"{100 * min(edges[-1], 1):.{2 if edges[-1] < 0.1 else 3}g}%"
    ax.set_xlabel(f"Cumulative posterior probability{which}")
    ax.set_title(f"The best {len(top)} models{visited} hold {share} of the probability", pad=20)
    return ax


def _mark_sets(ax: Axes, fit: Fit, names: list[str]) -> None:
    """Write a letter beside the members of each credible set."""
    found = fit.credible_sets()["terms"] if fit.whole is fit else []
    found = [terms for terms in found if not set(terms).isdisjoint(names)]
    for number, terms in enumerate(found):
        letter = chr(ord("A") + number % 26) + "′" * (number // 26)
        for row in np.flatnonzero(np.isin(names, terms)).tolist():
            ax.text(1.02, row, letter, color=GREEN, weight="bold", va="center", fontsize="small")
    if len(found):
        label = "95% credible sets"
        ax.text(
            1.07,
            0.5,
            label,
            color=GREEN,
            rotation=90,
            va="center",
            fontsize="small",
            transform=ax.transAxes,
        )


def inclusion(fit: Fit, ax: Axes | None = None, sort: bool = False) -> Axes:
    """Show each term's inclusion probability as a bar, and its prior value as a tick.

    Letters mark the members of each 95% credible set.

    Parameters
    ----------
    fit : Fit
    ax : Axes, optional
    sort : bool
        Order the terms by falling inclusion.
    """
    keep, which = _rows(fit, sort)
    values = fit.inclusion[keep]
    ax = axes_for(ax, len(values))
    rows = range(len(values))
    error = 2 * fit.inclusion_error[keep] if fit.search == "mcmc" else None
    ax.barh(rows, values, color=BLUE, xerr=error)
    ax.plot(fit.prior_inclusion[keep], rows, "|", color=ORANGE, markersize=9, markeredgewidth=2)
    name_rows(ax, list(values.index))
    _mark_sets(ax, fit, list(values.index))
    ax.set(
        xlim=(0, 1.01),
        xlabel="Posterior (bar) and prior (tick) probability",
        title=f"Inclusion{which}",
    )
    return ax


def coefficients(
    fit: Fit, columns: Sequence[str] | None = None, axes: Any = None, sort: bool = False
) -> Array:
    """Show each coefficient's posterior: a spike at zero, and a curve for the rest.

    The spike's height is the probability of zero. The curve's peak is scaled to the remainder.

    Parameters
    ----------
    fit : Fit
    columns : list of str, optional
        Rows of `Fit.coef`. The default is the slopes: at most the 24 most probable.
    axes : array of Axes, optional
        At least one for each column.
    sort : bool
        Order the default columns by falling inclusion.
    """
    left_out = False
    if columns is None:
        chance = fit.inclusion.to_numpy()[fit.design.owner]
        chosen = np.argsort(-chance, kind="stable")[:MAX_PANELS]
        columns = [fit.design.columns[i] for i in (chosen if sort else np.sort(chosen))]
        left_out = len(chance) > MAX_PANELS
    columns = [columns] if isinstance(columns, str) else columns
    if axes is None:
        across = min(len(columns), 3 if len(columns) < 10 else 4)
        down = -(-len(columns) // across)
        axes = plt.subplots(
            down, across, figsize=(0.8 + 2 * across, 0.4 + 1.7 * down), layout="constrained"
        )[1]
    axes = np.atleast_1d(axes)
    if axes.size < len(columns):
        raise ValueError(f"{len(columns)} coefficients need as many axes, not {axes.size}")
    for ax, name in zip(axes.flat, columns, strict=False):
        curve = fit.density(name, 120)
        if (inside := curve.attrs["inclusion"]) > 0 and curve.max() > 0:
            ax.fill_between(
                curve.index, curve * inside / curve.max(), color=BLUE, alpha=0.6, linewidth=0
            )
        if inside < 1:
            ax.plot([0, 0], [0, 1 - inside], color=RED, linewidth=2, marker="o", markevery=[1])
        ax.set_title(as_text(name), family=fonts_for(name))
        ax.set(ylim=(0, 1.07), xlabel="Coefficient")
        ax.xaxis.set_major_locator(MaxNLocator(3))
        ax.ticklabel_format(axis="x", scilimits=(-3, 5))
    for ax in axes.flat[:: axes.shape[-1]]:
        ax.set_ylabel("Probability")
    for ax in axes.flat[len(columns) :]:
        ax.set_visible(False)
    if left_out:
        title = f"The {MAX_PANELS} most probable of the {len(fit.design.columns):,} coefficients"
        axes.flat[0].figure.suptitle(title)
    return axes


def _scatter(ax: Axes, x: pd.Series, y: pd.Series, badness: pd.Series) -> None:
    """Draw a point for each row, and label the worst."""
    ax.plot(x, y, "o", alpha=np.clip(300 / len(x), 0.05, 0.8), **DOTS)
    worst = np.argsort(-np.nan_to_num(badness.to_numpy()), kind="stable")[:LABELLED]
    middle = (x.min() + x.max()) / 2
    for place, row in enumerate(worst[np.argsort(y.to_numpy()[worst])]):
        inward = 1 if x.iloc[row] < middle else -1
        ax.annotate(
            as_text(x.index[row]),
            (x.iloc[row], y.iloc[row]),
            (5 * inward, 4 * (place - 1)),
            textcoords="offset points",
            ha="left" if inward > 0 else "right",
            va="center",
            fontsize="small",
            family=fonts_for(x.index[row]),
        )
    ax.margins(0.07)


def residuals(fit: Fit, ax: Axes | None = None) -> Axes:
    """Show the residuals against the averaged fit, and label the largest.

    Parameters
    ----------
    fit : Fit
    ax : Axes, optional
    """
    ax = axes_for(ax, 11)
    table = fit.fitted()
    _scatter(ax, table["fitted"], table["residual"], abs(table["residual"]))
    if fit.family == "binomial":  # single rows can only lie on two lines
        bins = table["fitted"].rank(method="first") * min(int(np.sqrt(fit.n)), 20) // (fit.n + 1)
        means = table.groupby(bins.to_numpy()).mean()
        ax.plot(
            means["fitted"], means["residual"], "s-", color=ORANGE, label="Mean of similar rows"
        )
        ax.legend(fontsize="small", frameon=False)
    ax.axhline(0, **REFERENCE)
    response = fit.design.formula.response
    ax.set_xlabel(f"Averaged fit of {as_text(response)}", family=fonts_for(response))
    ax.set(ylabel="Residual", title="Residuals")
    return ax


def qq(fit: Fit, ax: Axes | None = None) -> Axes:
    """Show the studentised residuals of `Fit.influence` against normal quantiles.

    Parameters
    ----------
    fit : Fit
    ax : Axes, optional
    """
    ax = axes_for(ax, 11)
    residual = fit.influence()["residual"].dropna()
    expected = ndtri((residual.rank(method="first") - 0.5) / len(residual))
    _scatter(ax, expected, residual, abs(residual))
    ax.axline((0, 0), slope=1, **REFERENCE)
    ax.set(xlabel="Normal quantile", ylabel="Studentised residual", title="Normal Q-Q")
    return ax


def leverage(fit: Fit, ax: Axes | None = None) -> Axes:
    """Show each row's residual against its leverage, and label the largest Cook's distances.

    Parameters
    ----------
    fit : Fit
    ax : Axes, optional
    """
    ax = axes_for(ax, 11)
    table = fit.influence().dropna()
    _scatter(ax, table["leverage"], table["residual"], table["cook"])
    ax.axhline(0, **REFERENCE)
    ax.set(xlabel="Leverage", ylabel="Studentised residual", title="Influence")
    return ax


def overview(fit: Fit, axes: Any = None) -> Array:
    """Show the lecture's four panels: residuals, model probability, evidence by size, inclusion.

    Parameters
    ----------
    fit : Fit
    axes : array of four Axes, optional
    """
    if axes is None:
        tall = max(1, min(len(fit.terms), MAX_TERMS) / 15)
        axes = plt.subplots(
            2, 2, figsize=(8, 3 + 3 * tall), height_ratios=[1, tall], layout="constrained"
        )[1]
    if (axes := np.asarray(axes)).size != 4:
        raise ValueError(f"the overview needs 4 axes, not {axes.size}")
    first, second, third, fourth = axes.flat
    residuals(fit, first)
    top = fit.top(MAX_MODELS)
    which = "" if len(top) == fit.n_models else f" (best {len(top):,})"
    which = " (best visited)" if fit.search == "mcmc" else which
    second.plot(
        top.index, top.probability.cumsum(), color=BLUE, marker="o" if len(top) < 100 else ""
    )
    second.set(xlabel="Rank of model", ylabel="Cumulative probability", ylim=(0, 1.03))
    second.xaxis.set_major_locator(MaxNLocator(integer=True))
    if len(top) >= 100:
        second.set_xscale("log")
    second.set_title(f"Model probabilities{which}")

    size = top.terms.map(len) + np.random.default_rng(0).uniform(-0.2, 0.2, len(top))
    crowd = {"alpha": np.clip(500 / len(top), 0.1, 0.8), "markersize": 5 if len(top) < 100 else 3}
    third.plot(size, top["log BF vs null"], "o", **crowd, **DOTS)
    third.xaxis.set_major_locator(MaxNLocator(integer=True))
    third.set(
        xlabel="Number of terms",
        ylabel="Log Bayes factor against the null",
        title=f"Evidence by size{which}",
    )
    inclusion(fit, fourth)
    return axes
