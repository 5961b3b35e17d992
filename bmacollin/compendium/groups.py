"""Plots that split a study's cases into the groups SS, SD, DS and DD. A group may be empty."""

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap, LogNorm, to_rgb
from matplotlib.figure import Figure
from numpy.typing import NDArray
from scipy.ndimage import gaussian_filter1d

from bmacollin._common import Floats
from bmacollin.study.outcome import Outcome
from bmacollin.style import GROUP_COLOURS, REFERENCE

DASHES = {"SS": "-", "SD": "--", "DS": "-.", "DD": "-"}
OUTLIERS = {
    "marker": ".",
    "markersize": 3.5,
    "alpha": 0.4,
    "markerfacecolor": "0.2",
    "markeredgewidth": 0,
    "rasterized": True,
}

Labels = NDArray[np.str_]


def boxes(ax: Axes, samples: dict[str, Floats], ylabel: str, reference: float | None = 0) -> None:
    """Draw one box per sample, in its group's colour if it is named after a group."""
    drawn = ax.boxplot(
        list(samples.values()),
        tick_labels=list(samples),
        widths=0.6,
        patch_artist=True,
        medianprops={"color": "black"},
        flierprops=OUTLIERS,
    )
    for box, name in zip(drawn["boxes"], samples, strict=True):
        box.set_facecolor(GROUP_COLOURS.get(name, "0.8"))
    if reference is not None:
        ax.axhline(reference, **REFERENCE)
    ax.set_ylabel(ylabel)


def split(values: Floats, group: Labels) -> dict[str, Floats]:
    """Return the values of each group."""
    return {name: values[group == name] for name in GROUP_COLOURS}


def densities(ax: Axes, values: Floats, group: Labels, xlabel: str, limit: float) -> None:
    """Draw each group's density on (-limit, limit), with a Gaussian kernel of sd limit / 50.

    The scale is logarithmic, or the peak of SS at zero would flatten every other curve.
    """
    limit = max(limit, 1e-6)
    ax.set(xlim=(-limit, limit), ylim=(0.02 / limit, 25 / limit))
    ax.set(xlabel=xlabel, ylabel="Density (log scale)", yscale="log")
    edges = np.linspace(-limit, limit, 802)
    centres = (edges[1:] + edges[:-1]) / 2
    for name, sample in split(values, group).items():
        counts, _ = np.histogram(sample, edges)
        heights = counts / max(len(sample), 1) / (edges[1] - edges[0])
        smooth = gaussian_filter1d(heights, 8, mode="constant")
        ax.plot(centres, smooth, DASHES[name], color=GROUP_COLOURS[name], label=name)
    ax.axvline(0, **REFERENCE)


def agreement(x: Floats, y: Floats, group: Labels, xlabel: str, ylabel: str) -> Figure:
    """Draw y against x for each group, binned so that density shows, with the line y = x."""
    fig, axes = plt.subplots(2, 2, figsize=(7.2, 6))
    for ax, name in zip(axes.flat, GROUP_COLOURS, strict=True):
        cases = group == name
        ax.set(title=f"{name}: {cases.sum():,} cases", xlabel=xlabel, ylabel=ylabel, aspect="equal")
        if cases.any():
            _binned_scatter(fig, ax, x[cases], y[cases], GROUP_COLOURS[name])
    return fig


def _binned_scatter(fig: Figure, ax: Axes, x: Floats, y: Floats, colour: str) -> None:
    low = min(x.min(), y.min()) - 0.01
    high = max(x.max(), y.max()) + 0.01
    counts, edges, _ = np.histogram2d(x, y, np.linspace(low, high, 71))
    pale = 0.7 + 0.3 * np.array(to_rgb(colour))
    shades = LinearSegmentedColormap.from_list("shades", [pale, colour, "0.1"])
    scale = LogNorm(1, max(counts.max(), 10))
    mesh = ax.pcolormesh(edges, edges, counts.T, cmap=shades, norm=scale, rasterized=True)
    fig.colorbar(mesh, ax=ax, label="Cases", shrink=0.75, format="%g").minorticks_off()
    ax.axline((low, low), slope=1, **REFERENCE)


def histograms(outcome: Outcome, name: str) -> Figure:
    """Draw how many of one group's cases have each value of beta1, and of beta2."""
    fig, axes = plt.subplots(1, 2, figsize=(7.2, 2.5), sharey=True)
    for i, ax in enumerate(axes):
        beta = outcome.scenarios.beta[:, i]
        values = np.unique(beta)
        counts = [np.sum((beta == value) & (outcome.group == name)) for value in values]
        ax.bar(values, counts, 0.8 * np.diff(values).min(initial=1), color=GROUP_COLOURS[name])
        ax.set(xlabel=rf"$\beta_{i + 1}$", ylim=(0, None), title=f"Group {name}" if i == 0 else "")
        ticks = values[:: 1 + len(values) // 13]  # more labels would overlap
        ax.set_xticks(ticks, [f"{tick:g}" for tick in ticks])
        ax.tick_params(axis="x", labelsize=8)
    axes[0].set_ylabel("Cases")
    return fig
