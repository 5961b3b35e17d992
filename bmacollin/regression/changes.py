"""Put into words how the conclusions of two fits differ."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from bmacollin._common import listing


def changed_conclusions(before: pd.DataFrame, after: pd.DataFrame, least: float) -> dict[str, str]:
    """Return a sentence for each coefficient whose conclusion changes.

    The tables have the columns term, inclusion, mean and sd. A term's verdict changes if its
    inclusion crosses 0.5 and moves by at least `least`.
    """
    sentences = {}
    crossed = set()
    for name in before.index[1:].intersection(after.index):
        old = before.loc[name]
        new = after.loc[name]
        moved = f"from {old['mean']:+.3g} to {new['mean']:+.3g}"
        if min(old["inclusion"], new["inclusion"]) > 0.5:
            clear = min(abs(old["mean"]) / old["sd"], abs(new["mean"]) / new["sd"]) > 1
            if old["mean"] * new["mean"] < 0 and clear:
                sentences[name] = f"The effect of {name} changes sign, {moved}."
            elif abs(old["mean"] - new["mean"]) > 8 * least * new["sd"]:
                sentences[name] = f"The effect of {name} moves {moved}."
        elif (
            max(old["inclusion"], new["inclusion"]) > 0.5
            and abs(old["inclusion"] - new["inclusion"]) >= least
            and old["term"] not in crossed
        ):
            crossed.add(old["term"])
            sentences[name] = (
                f"The inclusion probability of {old['term']} goes from {old['inclusion']:.2f} to "
                f"{new['inclusion']:.2f}, and the effect of {name} {moved}."
            )
    return sentences


def name_rows(index: pd.Index, positions: Sequence[int]) -> str:
    """Name some rows at the start of a sentence."""
    word = "Line" if index.name == "line" else "Row"
    return (
        f"{word}{'s' * (len(positions) > 1)} {listing([str(index[i]) for i in np.sort(positions)])}"
    )


def describe(
    index: pd.Index, positions: Sequence[int], is_gross: bool, changes: Sequence[str] | None
) -> str:
    """Say what is wrong with some rows. `changes` is None if the rest could not be fitted."""
    one = len(positions) == 1
    what = (
        f"{'is' if one else 'are'} far out of line with the rest"
        if is_gross
        else "pulls the fit hard"
    )
    them = "it" if one else "them"
    start = f"{name_rows(index, positions)} {what}, so check {them} for mistakes."
    if changes is None:
        return f"{start} The other rows cannot be fitted without {them}."
    if not changes:
        return f"{start} Leaving {them} out changes no conclusion."
    more = f" {len(changes) - 4} more change too." if len(changes) > 4 else ""
    return f"{start} Leaving {them} out changes the conclusions. {' '.join(changes[:4])}{more}"
