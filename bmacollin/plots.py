"""Plots of a fit. Each draws on the given matplotlib axes, or new ones, and returns them."""

from collections.abc import Sequence
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap
from matplotlib.ticker import MaxNLocator

from bmacollin._common import Array
from bmacollin.drawing import MAX_TERMS, as_text, axes_for, leading, name_rows
from bmacollin.regression.fit import Fit
from bmacollin.style import BLUE, GREEN, ORANGE, RED, REFERENCE

MAX_MODELS = 2**15


def model_space(fit: Fit, count: int = 20, ax: Axes | None = None) -> Axes:
    """Show which terms the best models hold. A model's width is its probability.

    Parameters
    ----------
    fit : Fit
    count : int
        Number of models.
    ax : Axes, optional
    """
    top, (keep, which) = fit.top(count), leading(fit.inclusion)
    names = list(fit.inclusion.index[keep])
    ax, edges = axes_for(ax, len(names)), np.append(0, top.probability.cumsum())
    held = np.array([[name in model for model in top.terms] for name in names])
    rows, colours = np.arange(len(names) + 1) - 0.5, ListedColormap(["0.93", BLUE])
    ax.pcolormesh(
        edges, rows, held, cmap=colours, vmin=0, vmax=1, edgecolors="white", linewidth=0.4
    )
    name_rows(ax, names)
    visited = " among the models visited" * (fit.search == "mcmc")
    ax.set(
        xlabel="Cumulative posterior probability",
        title=f"The best {len(top)} models{visited}{which}",
    )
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


def inclusion(fit: Fit, ax: Axes | None = None) -> Axes:
    """Show each term's inclusion probability as a bar, and its prior value as a tick.

    Letters mark the members of each 95% credible set.

    Parameters
    ----------
    fit : Fit
    ax : Axes, optional
    """
    keep, which = leading(fit.inclusion)
    values = fit.inclusion[keep]
    ax, rows = axes_for(ax, len(values)), range(len(values))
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


def coefficients(fit: Fit, columns: Sequence[str] | None = None, axes: Any = None) -> Array:
    """Show each coefficient's posterior: a spike at zero, and a curve for the rest.

    The spike's height is the probability of zero. The curve's peak is scaled to the remainder.

    Parameters
    ----------
    fit : Fit
    columns : list of str, optional
        Rows of `Fit.coef`. The default is the slopes: at most the 24 most probable.
    axes : array of Axes, optional
        At least one for each column.
    """
    if columns is None:
        chance = fit.inclusion.to_numpy()[fit.design.owner]
        columns = [fit.design.columns[i] for i in sorted(np.argsort(-chance, kind="stable")[:24])]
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
        ax.set(title=as_text(name), ylim=(0, 1.07), xlabel="Coefficient")
        ax.xaxis.set_major_locator(MaxNLocator(3))
        ax.ticklabel_format(axis="x", scilimits=(-3, 5))
    for ax in axes.flat[:: axes.shape[-1]]:
        ax.set_ylabel("Probability")
    for ax in axes.flat[len(columns) :]:
        ax.set_visible(False)
    return axes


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
    fitted, top = fit.fitted(), fit.top(MAX_MODELS)
    dots: dict[str, Any] = {"color": BLUE, "markeredgewidth": 0, "rasterized": True}
    first.plot(fitted.fitted, fitted.residual, "o", alpha=np.clip(300 / fit.n, 0.05, 0.8), **dots)
    first.axhline(0, **REFERENCE)
    first.set(
        xlabel=f"Averaged fit of {as_text(fit.design.formula.response)}",
        ylabel="Residual",
        title="Residuals",
    )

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
    third.plot(size, top["log BF vs null"], "o", **crowd, **dots)
    third.xaxis.set_major_locator(MaxNLocator(integer=True))
    third.set(
        xlabel="Number of terms",
        ylabel="Log Bayes factor against the null",
        title=f"Evidence by size{which}",
    )
    inclusion(fit, fourth)
    return axes
