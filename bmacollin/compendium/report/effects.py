"""What matters, and by how much."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from bmacollin._common import listing
from bmacollin.compendium.report.words import Point, chance, counted, name_rows, number
from bmacollin.design.design import Design
from bmacollin.formula.syntax import Call, Node, columns_in, spell
from bmacollin.regression.fit import Fit

CLEAR = 0.95
PROBABLE = 0.75
UNLIKELY = 0.25
SUPPORT = 3  # with a smaller Bayes factor, a high inclusion is the prior's doing
MAX_EFFECTS = 12


class Standing(NamedTuple):
    """The terms that models may hold or lack, by falling inclusion."""

    clear: list[str]
    probable: list[str]
    undecided: list[str]
    unlikely: list[str]


def standing(fit: Fit) -> Standing:
    """Sort the terms. A member of a credible set is never called unlikely."""
    table = fit.inclusion_table().iloc[fit.design.free]
    in_sets = {term for terms in fit.credible_sets()["terms"] for term in terms}
    groups = Standing([], [], [], [])
    for term, row in table.sort_values("inclusion", ascending=False, kind="stable").iterrows():
        supported = row["Bayes factor"] >= SUPPORT
        if supported and row["inclusion"] >= CLEAR:
            groups.clear.append(term)
        elif supported and row["inclusion"] >= PROBABLE:
            groups.probable.append(term)
        elif row["inclusion"] >= UNLIKELY or term in in_sets:
            groups.undecided.append(term)
        else:
            groups.unlikely.append(term)
    return groups


def _answer(fit: Fit) -> str:
    """Give the answer in a sentence or two."""
    groups = standing(fit)
    response = fit.design.formula.response
    sentences = []
    if groups.clear:
        sentences.append(f"{response} is clearly related to {listing(groups.clear)}.")
    if groups.probable:
        subject = "It is probably also" if groups.clear else f"{response} is probably"
        sentences.append(f"{subject} related to {listing(groups.probable)}.")
    for terms in fit.credible_sets()["terms"]:
        if set(terms) <= set(groups.undecided):
            sentences.append(f"At least one of {listing(terms)} matters, but it is unclear which.")
    if not sentences:
        beyond = ", beyond the terms kept in every model" if fit.design.forced.any() else ""
        sentences.append(f"Nothing is shown to be related to {response}{beyond}.")
        sentences.append("Effects too small for these data to show may still exist.")
    return " ".join(sentences)


def answers(fit: Fit) -> list[Point]:
    """Return the answer and, if a few rows decide it, the answer without them."""
    points = [Point("The answer.", _answer(fit))]
    check = fit.check_rows()
    if check and check.without and check.changes:
        lead = f"The answer without {name_rows(check.rows, fit.design.data.index)}."
        points.append(Point(lead, f"{_answer(check.without)} {check.changes[0]}"))
    return points


def what_matters(fit: Fit) -> Iterator[Point]:
    """List the terms by their standing, with their inclusion probabilities."""
    inclusion = fit.inclusion
    groups = standing(fit)
    leads = ["Clear evidence:", "Probable:", "Undecided:", "Little or no sign of an effect:"]
    for lead, terms in zip(leads, groups, strict=True):
        if terms:
            yield Point(lead, listing([f"{t} ({chance(inclusion[t])})" for t in terms]) + ".")
    if forced := list(inclusion.index[fit.design.forced]):
        yield Point("Kept in every model, and so not tested:", f"{listing(forced)}.")


def credible_sets(fit: Fit) -> Iterator[Point]:
    """Say what each 95% credible set holds."""
    sets = fit.credible_sets()
    alone = [terms[0] for terms in sets["terms"] if len(terms) == 1]
    if alone:
        yield Point("Sets of one term:", f"{listing(alone)}.")
    for terms, probability in zip(sets["terms"], sets["probability"], strict=True):
        if len(terms) > 1:
            text = (
                f"at least one matters (probability {chance(probability)}). Do not drop them all."
            )
            yield Point(f"{listing(terms, 'or')}:", text)
    if sets.empty:
        yield Point("There are none.", "The data lift no term, or small group, as high as that.")


class Change(NamedTuple):
    """A change in one predictor, and how far it moves that predictor's column."""

    words: str
    step: float


def _logged(node: Node) -> str | None:
    """Return the name of x, if this is the natural logarithm of x."""
    is_log = isinstance(node, Call) and node.function in ("log", "np.log")
    if isinstance(node, Call) and is_log and len(node.arguments) + len(node.keywords) == 1:
        return spell(node.arguments[0], as_label=True)
    return None


def _changes(design: Design, term: int) -> list[Change]:
    """Return a change for each column of a term, or none if a column cannot change by itself."""
    formula = design.formula
    node, *partners = formula.products[term]
    others = [other for other in formula.variables if other != node]
    shared = set(columns_in(node)) & set(columns_in(*others, *formula.offsets))
    if partners or shared or design.widths[term] != formula.widths[term]:
        return []
    if node in formula.levels:
        baseline, *levels = formula.levels[node]
        return [Change(f"“{level}” rather than “{baseline}”", 1) for level in levels]
    if design.widths[term] > 1:
        return []
    if inner := _logged(node):
        return [Change(f"A 10% increase in {inner}", np.log(1.1))]
    values = design.x[:, formula.widths[:term].sum()]
    if len(distinct := np.unique(values)) == 2:
        low, high = distinct
        return [Change(f"A value of {number(high)} rather than {number(low)}", high - low)]
    step = 10 ** np.floor(np.log10(2 * values.std()))  # a round number that the data span
    if not np.any(values % 1):
        step = max(step, 1)
    return [Change(f"An increase of {number(step, 1)}", step)]


def _where(design: Design, term: int) -> str:
    """Say where a main effect holds, if the term is also in interactions."""
    formula = design.formula
    (node,) = formula.products[term]
    partners = [other for each in formula.products if node in each for other in each]
    places = [
        f"{spell(other, True)} is {formula.levels[other][0] if other in formula.levels else 0}"
        for other in dict.fromkeys(partners)
        if other != node
    ]
    return f", where {listing(places)}," if places else ""


def _interval(row: pd.Series) -> str:
    return f"(95% interval {number(row['lower'])} to {number(row['upper'])})"


def _outcome(fit: Fit, row: pd.Series, step: float) -> str:
    """Say what a step in one column goes with, on the scale that is easiest to read."""
    response = fit.design.formula.response
    effect = row[["mean", "lower", "upper"]].astype(float) * step
    direction = "higher" if effect["mean"] > 0 else "lower"
    if fit.family == "binomial":
        subject = f"odds that {response} is {fit.design.response.levels[1]}"
    elif fit.family != "normal":
        subject = f"{'rate' if fit.design.formula.offsets else 'expected count'} of {response}"
    elif inner := _logged(fit.design.formula.left):
        subject = f"typical {inner}"
    else:
        return f"{direction} {response}: a change of {number(effect['mean'])} {_interval(effect)}"
    with np.errstate(over="ignore"):
        ratio = np.exp(effect)
    article = "" if fit.family == "binomial" else "a "
    size = f"{number(ratio['mean'])} times as high {_interval(ratio)}"
    return f"{article}{direction} {subject}: {size}"


def _effects_of(fit: Fit, term: int, lead: str, table: pd.DataFrame) -> Iterator[Point]:
    design = fit.design
    columns = [design.columns[i] for i in np.flatnonzero(design.owner == term)]
    changes = _changes(design, term)
    if len(columns) > (MAX_EFFECTS // 2 if changes else 1):
        yield Point(lead, f"Its effect takes {len(columns)} coefficients.", "The coefficients")
    elif not changes:
        row = table.loc[columns[0]]
        text = (
            f"Its coefficient is {number(row['mean'])} {_interval(row)}. It is part of a curve or "
            "an interaction, so read it with the other terms that use the same columns."
        )
        yield Point(lead, text)
    else:
        for column, change in zip(columns, changes, strict=True):
            row = table.loc[column]
            text = f"{change.words}{_where(design, term)} goes with "
            text += f"{_outcome(fit, row, change.step)}."
            if 0.05 < row["P(positive)"] < 0.95:
                text += " Even the direction is uncertain."
            yield Point(lead, text)


def effects(fit: Fit, table: pd.DataFrame) -> Iterator[Point]:
    """Put the effects of the terms with inclusion above 0.5 into words. `table` is `Fit.table`."""
    inclusion = fit.inclusion.to_numpy()
    order = np.lexsort([-inclusion, fit.design.forced])
    likely = [term for term in order if inclusion[term] > 0.5 and fit.design.widths[term]]
    undecided = standing(fit).undecided
    for term in likely[:MAX_EFFECTS]:
        name = fit.terms[term]
        lead = f"{name} (undecided):" if name in undecided else f"{name}:"
        yield from _effects_of(fit, term, lead, table)
    if rest := len(likely[MAX_EFFECTS:]):
        yield Point("And more:", f"{counted(rest, 'other term')} passed 0.5.", "The coefficients")
    if not likely:
        yield Point("None to report.", "No term is more likely to be in the model than out of it.")
