"""The diagnostic's measurements, turned into sentences that a reader can act on."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from bmacollin._common import Floats, listing
from bmacollin.design.design import Design
from bmacollin.diagnostics.collinearity import Resemblance, beyond_chance, cliques, links
from bmacollin.regression.fit import Fit
from bmacollin.regression.overview import masked_sentences, spell_model
from bmacollin.space.space import Space

STAND_IN = 0.8  # the correlation at which one term can pass for another
HIGH_VIF = 10
MINORITY_SIGN = 0.05


class Finding(NamedTuple):
    """A row of `Diagnosis.findings`."""

    kind: str
    terms: tuple[str, ...]
    message: str
    mutual: bool = True  # or else it is about the first of the terms


def dependent_sets(design: Design, space: Space) -> Iterator[Finding]:
    """Name the terms that are exactly collinear."""
    for numbers in space.dependence.sets:
        terms = tuple(design.terms[term] for term in design.free[list(numbers)])
        message = f"{listing(terms)} are exactly collinear, so no data can separate them. Drop one."
        yield Finding("dependent set", terms, message)


def stand_ins(design: Design, resemblance: Resemblance) -> Iterator[Finding]:
    """Name the terms that can pass for each other, or for a mixture of others."""
    names = np.array(design.terms, object)
    strong = links(resemblance, design.n, STAND_IN)
    for group in cliques(strong):
        among = resemblance.correlation[np.ix_(group, group)]
        closest = among.flat[abs(among).argmax()]
        message = (
            f"{listing(list(names[group]))} can stand in for each other (correlation "
            f"{'as strong as ' * (len(group) > 2)}{closest:.3f}). Judge them together, rather than "
            "one by one."
        )
        yield Finding("stand-in", tuple(names[group]), message)
    vif = resemblance.vif
    r2 = 1 - vif ** (-1.0 / resemblance.widths)
    others = np.maximum(resemblance.widths.sum() - resemblance.widths, 1)
    hidden = (r2 >= 1 - 1 / HIGH_VIF) & np.isfinite(vif) & ~strong.any(axis=1)
    for term in np.flatnonzero(hidden & beyond_chance(r2, others, design.n, len(vif))):
        mixture = list(names[np.argsort(-resemblance.partial[term])[: min(3, len(names) - 1)]])
        message = (
            f"{names[term]} is nearly a combination of other terms (VIF {vif[term]:.0f}), chiefly "
            f"{listing(mixture)}. Its effect is hard to tell from theirs."
        )
        yield Finding("stand-in", (names[term], *mixture), message, mutual=False)


def smallest_effects(design: Design, smallest: pd.Series) -> Iterator[Finding]:
    """Say how large an effect must be for BMA to keep it."""
    smallest = smallest[~design.forced]
    kept = smallest[np.isfinite(smallest)]
    if len(kept):
        message = (
            f"With {design.n:,} rows, BMA is expected to keep a lone effect once it reaches "
            f"{kept.min():.2f} residual sds for the easiest term, and {kept.max():.2f} for the "
            f"hardest ({kept.idxmax()}). If smaller effects matter to you, get more rows or force "
            "the term into every model."
        )
        yield Finding("smallest effect", (kept.idxmax(),), message)
    if lost := tuple(smallest.index[np.isinf(smallest)]):
        message = f"No lone effect, however large, would lift {listing(lost, 'or')} above 0.5."
        yield Finding("smallest effect", lost, f"{message} Do not read that as no effect.")


def masked_groups(fit: Fit) -> Iterator[Finding]:
    """Name the credible sets whose members hide each other."""
    for terms, message in masked_sentences(fit.credible_sets(), fit.inclusion).items():
        yield Finding("masked group", terms, message)


def signs(fit: Fit) -> Iterator[Finding]:
    """Name the likely coefficients whose sign depends on the other terms."""
    coefficients = fit.coefficients
    mixture = coefficients.mixture
    design = fit.design
    narrow = np.append(False, design.widths[design.owner] <= 8)
    likely = np.flatnonzero((coefficients.inclusion > 0.5) & narrow)

    def positive_share(block: slice) -> Floats:
        rows = likely[block]
        slabs = mixture.given(
            mixture.project(coefficients.targets[rows].toarray()), coefficients.term[rows]
        )
        return np.column_stack(
            [slabs.average(1.0 * (sign * slabs.location > 0)) for sign in (1, -1)]
        )

    for row, (up, down) in zip(likely, mixture.in_blocks(positive_share, len(likely)), strict=True):
        if min(up, down) > MINORITY_SIGN:
            message = (
                f"{coefficients.names[row]} is probably in the model, but its sign depends on what "
                f"else is: positive in {up:.0%} of those models and negative in {down:.0%}, by "
                "probability. Do not interpret the sign of its average."
            )
            yield Finding("sign", (fit.terms[design.owner[row - 1]],), message)


def median_model(fit: Fit) -> Iterator[Finding]:
    """Say if the median model is not the most probable one."""
    best = fit.top(1)["terms"].iloc[0]
    median = tuple(fit.inclusion.index[fit.inclusion > 0.5 + 1e-12])
    if differ := tuple(term for term in fit.terms if (term in best) != (term in median)):
        message = (
            f"The median model ({spell_model(median)}) and the most probable one "
            f"({spell_model(best)}) differ on {listing(differ)}. Neither is a safe summary: "
            "predict with the average."
        )
        yield Finding("median model", differ, message)


def recovery(table: pd.DataFrame) -> Iterator[Finding]:
    """Say how often the plausible models would be found, if they were true."""
    best = table["terms"][0]
    rate = table["recovered"][0]
    message = (
        f"If the most probable model ({spell_model(best)}) were true, BMA would rank it first in "
        f"about {rate:.0%} of new data sets with these predictors. "
    )
    message += (
        "So such a model is usually found." if rate >= 0.5 else "So it is one candidate of many."
    )
    missed = table[1:][table["recovered"][1:] < 0.5]
    if len(missed):
        rivals = [f"{spell_model(row.terms)} ({row.recovered:.0%})" for row in missed.itertuples()]
        message += (
            f" Other plausible models would be found less than half the time: {'; '.join(rivals)}."
        )
    yield Finding("recovery", best, message)
