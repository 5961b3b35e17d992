"""Plots that split a study's cases into the groups SS, SD, DS and DD. A group may be empty."""

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap, LogNorm, to_rgb
from matplotlib.figure import Figure
from scipy.ndimage import gaussian_filter1d

from bmacollin._common import Array
from bmacollin.study.outcome import Outcome
from bmacollin.style import GROUP_COLOURS, REFERENCE


def boxes(ax: Axes, samples: dict[str, Array], ylabel: str, reference: float | None = 0) -> None:
    """Draw one box per sample, in its group's colour if it is named after a group."""
    drawn = ax.boxplot(
        list(samples.values()),
        tick_labels=list(samples),
        widths=0.6,
        patch_artist=True,
        medianprops={"color": "black"},
        flierprops={"marker": ".", "markersize": 3.5, "alpha": 0.4, "markerfacecolor": "0.2"}
        | {"markeredgewidth": 0, "rasterized": True},
    )
    for box, name in zip(drawn["boxes"], samples, strict=True):
        box.set_facecolor(GROUP_COLOURS.get(name, "0.8"))
    if reference is not None:
        ax.axhline(reference, **REFERENCE)
    ax.set_ylabel(ylabel)


def split(values: Array, group: Array) -> dict[str, Array]:
    """Return the values of each group."""
    return {name: values[group == name] for name in GROUP_COLOURS}


def densities(ax: Axes, values: Array, group: Array, xlabel: str, limit: float) -> None:
    """Draw each group's density on (-limit, limit), with a Gaussian kernel of sd limit / 50.

    The scale is logarithmic, or the peak of SS at zero would flatten every other curve.
    """
    limit = max(limit, 1e-6)
    ax.set(xlim=(-limit, limit), ylim=(0.02 / limit, 25 / limit))
    ax.set(xlabel=xlabel, ylabel="Density (log scale)", yscale="log")
    edges = np.linspace(-limit, limit, 802)
    for (name, sample), dashes in zip(
        split(values, group).items(), "- -- -. -".split(), strict=True
    ):
        heights = np.histogram(sample, edges)[0] / max(len(sample), 1) / (edges[1] - edges[0])
        smooth = gaussian_filter1d(heights, 8, mode="constant")
        ax.plot((edges[1:] + edges[:-1]) / 2, smooth, dashes, color=GROUP_COLOURS[name], label=name)
    ax.axvline(0, **REFERENCE)


def agreement(x: Array, y: Array, group: Array, xlabel: str, ylabel: str) -> Figure:
    """Draw y against x for each group, binned so that density shows, with the line y = x."""
    fig, axes = plt.subplots(2, 2, figsize=(7.2, 6))
    for ax, (name, colour) in zip(axes.flat, GROUP_COLOURS.items(), strict=True):
        a, b = x[group == name], y[group == name]
        ax.set(title=f"{name}: {len(a):,} cases", xlabel=xlabel, ylabel=ylabel, aspect="equal")
        if len(a):
            low, high = min(a.min(), b.min()) - 0.01, max(a.max(), b.max()) + 0.01
            counts, edges, _ = np.histogram2d(a, b, np.linspace(low, high, 71))
            pale = 0.7 + 0.3 * np.array(to_rgb(colour))
            shades = LinearSegmentedColormap.from_list(name, [pale, colour, "0.1"])
            scale = LogNorm(1, max(counts.max(), 10))
            mesh = ax.pcolormesh(edges, edges, counts.T, cmap=shades, norm=scale, rasterized=True)
            fig.colorbar(mesh, ax=ax, label="Cases", shrink=0.75, format="%g").minorticks_off()
            ax.axline((low, low), slope=1, **REFERENCE)
    return fig


def histograms(outcome: Outcome, name: str) -> Figure:
    """Draw how many of one group's cases have each value of beta1, and of beta2."""
    fig, axes = plt.subplots(1, 2, figsize=(7.2, 2.5), sharey=True)
    for i, ax in enumerate(axes):
        beta = outcome.scenarios.beta[:, i]
        values = np.unique(beta)
        counts = [np.sum((beta == value) & (outcome.group == name)) for value in values]
        ax.bar(values, counts, 0.8 * np.diff(values).min(initial=1), color=GROUP_COLOURS[name])
        ax.set(xlabel=rf"$\beta_{i + 1}$", ylim=(0, None), title=f"Group {name}" if i == 0 else "")
        ax.set_xticks(ticks := values[:: 1 + len(values) // 13], [f"{v:g}" for v in ticks])
        ax.tick_params(axis="x", labelsize=8)
    axes[0].set_ylabel("Cases")
    return fig
