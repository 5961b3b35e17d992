"""The verdict on collinearity, and whatever else undermines a result."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from scipy.special import betaincc

from bmacollin._common import Floats, listing
from bmacollin.compendium.report.effects import standing
from bmacollin.compendium.report.methods import is_routine
from bmacollin.compendium.report.words import Point, chance, name_rows, number
from bmacollin.diagnostics.report import Diagnosis
from bmacollin.regression.fit import Fit
from bmacollin.regression.overview import describe_run

SHIFT = 0.2  # an inclusion that crosses 0.5 by moving less was undecided all along
PATTERN_P = 0.001
PATTERN_CORRELATION = 0.15
NOTHING = Point(
    "The checks raise no warning.",
    "They looked for rows that decide the answer, and tried other priors: the assumptions made "
    "before seeing the data. They cannot see a missing column, or rows that are not independent.",
)


def collinearity(fit: Fit, diagnosis: Diagnosis) -> Point:
    """Say whether collinearity makes the result unsafe, and for which terms."""
    groups = standing(fit)
    unsettled = {*groups.probable, *groups.undecided}
    harmed: list[str] = []
    alike: list[str] = []
    for kind, terms in zip(diagnosis.findings["kind"], diagnosis.findings["terms"], strict=True):
        if kind in ("dependent set", "masked group"):
            harmed += terms
        elif kind == "stand-in":
            (harmed if unsettled.intersection(terms) else alike).extend(terms)
    if harmed := [term for term in dict.fromkeys(harmed) if term not in groups.clear]:
        text = (
            "Other terms carry much the same information, so the data cannot say which deserves "
            "the credit. A real effect can then have a low inclusion probability, and its size is "
            "uncertain. Predictions for rows like the fitted ones suffer much less."
        )
        return Point(f"Collinearity is a problem for {listing(harmed)}.", text, "Collinearity")
    if len(fit.design.columns) >= fit.n - 1:
        text = (
            "With so few rows, any term can be imitated by a mixture of the others. Only large "
            "effects can be found, so a low inclusion probability does not rule a term out."
        )
        return Point("Collinearity may be hiding effects.", text, "Collinearity")
    if alike:
        text = (
            f"{listing(list(dict.fromkeys(alike)))} overlap with other terms, yet none of them is "
            "left undecided. The overlap does widen intervals, and could hide a small effect."
        )
        return Point("Collinearity is present, but the answer stands.", text, "Collinearity")
    text = "No term was found to stand in for another."
    correlation = diagnosis.terms["correlation"]
    if correlation.abs().max() >= 0.005:
        term = correlation.abs().idxmax()
        other = diagnosis.terms["stand-ins"][term][0]
        text += f" The closest are {term} and {other}, with correlation "
        text += f"{number(correlation[term], 2)}."
    return Point("Collinearity is not a problem here.", text, "Collinearity")


def _rows(fit: Fit) -> Iterator[Point]:
    check = fit.check_rows()
    if not check:
        return
    rows = name_rows(check.rows, fit.design.data.index)
    if check.without and not check.changes:
        text = f"Leaving out {rows} changes no conclusion, but the values are far out of line."
        yield Point(f"Check {rows} for mistakes.", text, "The rows")
    else:
        yield Point(f"The answer depends on {rows}.", check.message, "The rows")


def _is_pattern(a: Floats, b: Floats) -> bool:
    """Say whether a correlation is both strong enough to see and beyond chance."""
    r = np.corrcoef(a, b)[0, 1]
    p = betaincc(0.5, len(a) / 2 - 1, r**2)
    return bool(abs(r) > PATTERN_CORRELATION and p < PATTERN_P)


def _residuals(fit: Fit) -> Iterator[Point]:
    """Look for a curve, as Tukey's test for non-additivity does, and for a fan."""
    table = fit.fitted()
    fitted = table["fitted"]
    residual = table["residual"] * np.sqrt(fit.design.weight)
    if fit.family != "normal" or residual.std() < 1e-8 * fitted.std() or not fitted.std():
        return
    z = ((fitted - fitted.mean()) / fitted.std(ddof=0)).to_numpy()
    bend = z**2 - 1 - np.mean(z**3) * z  # the part of the square that no line can fit
    if bend.std() > 1e-6 and _is_pattern(bend, residual.to_numpy()):
        text = "A transformed response, a squared term or an interaction may fit better."
        yield Point("The relationship looks curved.", text, "The rows")
    if _is_pattern(z, residual.abs().rank().to_numpy()):
        text = "Intervals are then too narrow for some rows. A log of the response often helps."
        yield Point("The misses are larger at one end of the range.", text, "The rows")


def _priors(fit: Fit, sensitivity: pd.DataFrame) -> Iterator[Point]:
    inclusion = by_term(fit, sensitivity["inclusion"])
    if inclusion.shape[1] == 1:
        text = "So it is not known how far the answer rests on the assumptions made beforehand."
        yield Point("No other prior could be checked.", text, "The priors")
    low = inclusion.min(axis=1)
    high = inclusion.max(axis=1)
    crossing = inclusion.index[(low <= 0.5) & (high > 0.5) & (high - low > SHIFT)]
    if len(crossing):
        ranges = [f"{term} ({chance(low[term])} to {chance(high[term])})" for term in crossing]
        text = (
            "Under other priors, which are the assumptions made before seeing the data, the "
            f"inclusion probability falls on both sides of 0.5 for {listing(ranges)}."
        )
        yield Point("Some conclusions depend on the priors.", text, "The priors")
    mean = sensitivity["mean"].loc[fit.design.columns]
    likely = fit.inclusion.to_numpy()[fit.design.owner] > 0.5
    if turning := list(mean.index[likely & (mean.min(axis=1) < 0) & (mean.max(axis=1) > 0)]):
        text = f"Other priors change the sign of {listing(turning)}."
        yield Point("Some directions depend on the priors.", text, "The priors")


def by_term(fit: Fit, by_coefficient: pd.DataFrame) -> pd.DataFrame:
    """Keep one row for each term, from a table that is the same for all of a term's columns."""
    terms = pd.Index(fit.terms, name="term")[fit.design.owner]
    return by_coefficient.loc[fit.design.columns].set_axis(terms)[~terms.duplicated()]


def _notes(fit: Fit) -> Iterator[Point]:
    """Pass on the fit's notes, apart from those that the report words for itself."""
    if not fit.converged:
        text = (
            "The search through the models stopped before its estimates had settled. Use fewer "
            "terms, or limit the size of the models."
        )
        yield Point("The numbers are rough.", text, "Methods")
    if len(fit.design.columns) >= fit.n - 1:
        text = "Only a few large effects can be found, and the priors count for much."
        yield Point("There are too few rows for so many terms.", text)
    elsewhere = [] if fit.converged else [describe_run(fit.posterior.accuracy)]
    elsewhere += fit.design.response.notes if fit.family == "binomial" else []
    for note in fit.notes:
        if note not in elsewhere and not is_routine(note):
            yield Point("", note)


def cautions(fit: Fit, sensitivity: pd.DataFrame) -> list[Point]:
    """Return all that undermines the result, the gravest first."""
    return [*_rows(fit), *_notes(fit), *_residuals(fit), *_priors(fit, sensitivity)]


def in_short(verdict: Point, found: list[Point]) -> list[Point]:
    """Sum up the cautions and the verdict on collinearity, for the top of the report."""
    warning = Point(NOTHING.lead, "")
    if found:
        leads = [point.lead or point.text.partition(". ")[0].rstrip(".") + "." for point in found]
        warning = Point("Take care.", " ".join(leads), "What could undermine this")
    return [warning, Point(verdict.lead, "(Collinearity is overlap among predictors.)")]
