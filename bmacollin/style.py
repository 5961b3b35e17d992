"""One look for every figure. The colours are Okabe and Ito's, safe for colour-blind readers."""

from typing import Any

from cycler import cycler

BLUE, ORANGE, GREEN, RED, PINK, SKY = "#0072B2 #E69F00 #009E73 #D55E00 #CC79A7 #56B4E9".split()
GROUP_COLOURS = {"SS": BLUE, "SD": GREEN, "DS": ORANGE, "DD": RED}
REFERENCE: dict[str, Any] = {"color": "0.35", "linewidth": 0.8, "linestyle": "--"}

STYLE: dict[str, Any] = {
    "axes.prop_cycle": cycler(color=[BLUE, ORANGE, GREEN, RED, PINK, SKY, "0.2"]),
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.titlelocation": "left",
    "axes.titlesize": 10,
    "figure.constrained_layout.use": True,
    "figure.figsize": (6.5, 3.6),
    "font.size": 9.5,
    "legend.frameon": False,
    "lines.markersize": 4.5,
    "pdf.fonttype": 42,
}
