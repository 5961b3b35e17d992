"""Numbers and names, as a reader who does not program would write them."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from bmacollin._common import listing


class Point(NamedTuple):
    """A few sentences of plain text. The lead is shown in bold."""

    lead: str
    text: str
    section: str = ""  # the heading of its details


def plain(text: str) -> str:
    """Write powers as a formula does."""
    return text.replace(" ** ", "^")


def number(value: float, digits: int = 3) -> str:
    """Write a number to a few significant digits, with an exponent only if it is extreme."""
    if np.isnan(value):
        return ""
    if np.isinf(value):
        text = "∞" if value > 0 else "-∞"
    elif value and not 1e-5 <= abs(value) < 1e9:
        mantissa, exponent = f"{value:.1e}".split("e")
        raised = str(int(exponent)).translate(str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹"))
        text = f"{mantissa} × 10{raised}"
    elif value == round(value):
        text = f"{int(value):,}"
    else:
        places = digits - 1 - int(np.floor(np.log10(abs(value))))
        text = f"{value:,.{max(places, 0)}f}"
    return text.replace("-", "−")


def chance(probability: float) -> str:
    """Write a probability, never rounding it to a certainty."""
    if np.isnan(probability):
        return ""
    if probability > 0.99:
        return "over 0.99"
    return "under 0.01" if probability < 0.01 else f"{probability:.2f}"


def counted(count: int, noun: str) -> str:
    """Write "1 row" or "2 rows"."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def name_rows(labels: Sequence[object], index: pd.Index) -> str:
    """Name rows as the file does: by their names, or else by their lines."""
    noun = "line" if index.name == "line" else "row"
    return f"{noun}{'s' if len(labels) > 1 else ''} {listing([str(each) for each in labels])}"
