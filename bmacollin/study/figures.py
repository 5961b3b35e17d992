"""The thesis's figures, which split cases into SS, SD, DS and DD. A group may be empty."""

from collections.abc import Sequence

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap, LogNorm, to_rgb
from matplotlib.figure import Figure
from numpy.typing import NDArray
from scipy.ndimage import gaussian_filter1d

from bmacollin._common import Floats, check_choice
from bmacollin.study.approximation import Approximation
from bmacollin.study.outcome import GROUPS, Outcome, check_comparable, odds_ratio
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
    fig, axes = plt.subplots(2, 2, figsize=(7.2, 6), layout="constrained")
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


def _panels(count: int, height: float) -> list[Axes]:
    """Return the axes of a new figure, three to a row."""
    columns = min(count, 3)
    rows = -(-count // columns)
    fig = plt.figure(figsize=(min(7.6, 3.6 * columns), height * rows), layout="constrained")
    return [fig.add_subplot(rows, columns, i + 1) for i in range(count)]


def _figure(ax: Axes) -> Figure:
    fig = ax.get_figure(root=True)
    assert fig is not None
    return fig


def _title(ax: Axes, text: str) -> None:
    panels = _figure(ax).axes
    letter = f"({chr(ord('a') + panels.index(ax) % 26)}) " if len(panels) > 1 else ""
    ax.set_title(letter + text, fontsize=10)


def _kind(outcome: Outcome) -> str:
    return "Predicted" if isinstance(outcome, Approximation) else "Simulated"


def _reference_kind(reference: Outcome, outcome: Outcome) -> str:
    return "Reference" if _kind(reference) == _kind(outcome) else _kind(reference)


def _mean(outcome: Outcome, symbol: str) -> str:
    """Return the thesis's notation for the average of an estimate."""
    return rf"\tilde{{E}}(\hat{symbol})" if isinstance(outcome, Approximation) else rf"\bar{symbol}"


def _margin_label(outcome: Outcome) -> str:
    return "$m(" + _mean(outcome, r"\pi") + ")$"


def _bias_label(outcome: Outcome, predictor: int) -> str:
    return "$D(" + _mean(outcome, rf"\beta_{{{predictor}}}") + ")$"


def plot_margins(outcome: Outcome, ax: Axes | None = None) -> Figure:
    """Draw a box of each group's margins, as in Figure 4.1 (a).

    Parameters
    ----------
    outcome : Outcome
    ax : Axes, optional
    """
    ax = ax or _panels(1, 3.4)[0]
    boxes(ax, split(outcome.margin, outcome.group), f"Margin {_margin_label(outcome)}")
    ax.set_xlabel("Group")
    _title(ax, f"{_kind(outcome)} margin")
    return _figure(ax)


def plot_bias(
    outcome: Outcome, reference: Outcome | None = None, axes: Sequence[Axes] | None = None
) -> Figure:
    """Draw each group's density of the bias in each coefficient, as in Figures 4.1 and 5.3.

    Parameters
    ----------
    outcome : Outcome
    reference : Outcome, optional
        Results for the same cases, whose groups are used. The scale then covers all of its biases,
        and 99% of the outcome's.
    axes : sequence of Axes, optional
        One for each predictor.
    """
    reference = reference or outcome
    check_comparable(outcome, reference)
    p = outcome.scenarios.p
    panels = _panels(p, 3) if axes is None else list(axes)
    if len(panels) != p:
        raise ValueError(f"axes must hold one for each of the {p} predictors, not {len(panels)}")
    limit = max(abs(reference.bias).max(), float(np.quantile(abs(outcome.bias), 0.99)))
    for j, ax in enumerate(panels, start=1):
        densities(ax, outcome.bias[:, j - 1], reference.group, _bias_label(outcome, j), limit)
        _title(ax, rf"{_kind(outcome)} bias of $\beta_{{{j}}}$")
    panels[-1].legend(handlelength=1.2, handletextpad=0.4, borderaxespad=0, loc="upper right")
    return _figure(panels[0])


def plot_odds_ratios(outcome: Outcome, reference: Outcome) -> Figure:
    """Draw boxes of each predictor's `odds_ratio`, as in Figure 5.2.

    Parameters
    ----------
    outcome, reference : Outcome
        Results for the same cases, split by the reference's groups. A ratio of 0 or infinity, from
        a predictor that was chosen never or always, is drawn on a marked line beyond the rest.
    """
    log_ratios = odds_ratio(outcome, reference, log=True) / np.log(10)
    panels = _panels(outcome.scenarios.p, 3.4)
    for j, (ax, values) in enumerate(zip(panels, log_ratios.T, strict=True), start=1):
        finite = np.append(values[np.isfinite(values)], 0)
        gap = 0.15 * max(np.ptp(finite), 1)
        low, high = finite.min() - gap, finite.max() + gap
        samples = split(values.clip(low, high), reference.group)
        boxes(ax, samples, rf"$\log_{{10}} \mathrm{{OR}}_{{{j}}}$")
        for infinity, edge, label in [(-np.inf, low, r"$-\infty$"), (np.inf, high, r"$+\infty$")]:
            if infinity in values:
                ax.axhline(edge, color="0.35", linewidth=0.8, linestyle=":")
                ax.text(1.01, edge, label, transform=ax.get_yaxis_transform(), va="center")
        ax.set_xlabel(f"{_reference_kind(reference, outcome)} group")
        _title(ax, f"$X_{{{j}}}$")
    return _figure(panels[0])


def plot_agreement(outcome: Outcome, reference: Outcome, predictor: int | None = None) -> Figure:
    """Draw one outcome's margins or biases against another's, as in Figures 5.1 and B.1 to B.3.

    Parameters
    ----------
    outcome, reference : Outcome
        Results for the same cases, split by the reference's groups.
    predictor : int, optional
        Draw the bias in this coefficient, counting from 1, in place of the margin.
    """
    check_comparable(outcome, reference)
    pair = reference, outcome
    if predictor is None:
        x, y = (each.margin for each in pair)
        xlabel, ylabel = (f"margin {_margin_label(each)}" for each in pair)
    elif predictor in range(1, outcome.scenarios.p + 1):
        x, y = (each.bias[:, predictor - 1] for each in pair)
        xlabel, ylabel = (_bias_label(each, predictor) for each in pair)
    else:
        raise ValueError(f"predictor must be from 1 to {outcome.scenarios.p}, not {predictor!r}")
    xlabel = f"{_reference_kind(reference, outcome)} {xlabel}"
    return agreement(x, y, reference.group, xlabel, f"{_kind(outcome)} {ylabel}")


def plot_coefficients(outcome: Outcome, group: str) -> Figure:
    """Count a group's cases by the value of each real coefficient, as in Figures A.2 to A.5.

    Parameters
    ----------
    outcome : Outcome
    group : {"SS", "SD", "DS", "DD"}
    """
    check_choice("group", group, GROUPS)
    real = np.flatnonzero(outcome.scenarios.beta.any(axis=0)).tolist() or [0]
    panels = _panels(len(real), 2.5)
    for i, ax in zip(real, panels, strict=True):
        values, codes = np.unique(outcome.scenarios.beta[:, i], return_inverse=True)
        counts = np.bincount(codes, outcome.group == group)
        if len(values) > 50:  # not a grid, so neighbouring values share a bar
            counts, edges = np.histogram(values, 20, weights=counts)
            values = (edges[1:] + edges[:-1]) / 2
        ax.bar(values, counts, 0.8 * np.diff(values).min(initial=1), color=GROUP_COLOURS[group])
        ax.sharey(panels[0])
        ax.set_xlabel(rf"$\beta_{{{i + 1}}}$")
        ticks = values[:: 1 + len(values) // (13 if len(real) < 3 else 6)]  # more would overlap
        ax.set_xticks(ticks, [f"{tick:.3g}" for tick in ticks])
        ax.tick_params(axis="x", labelsize=8)
    panels[0].set(title=f"Group {group}", ylabel="Cases", ylim=(0, None))
    return _figure(panels[0])
