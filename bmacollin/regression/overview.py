"""What goes into a fit's summary."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from bmacollin._common import Ints, listing
from bmacollin.design.design import Design
from bmacollin.regression.summary import show_factor
from bmacollin.search.posterior import Accuracy

MAX_ROWS = 50
FOLDED = 8  # a forced factor with more columns is one line

UNSEEN = "Sampling cannot prove that no probable model was missed."


def describe_run(accuracy: Accuracy) -> str:
    """Say how a sampler's run ended."""
    run = (
        f"{accuracy.chains} chains of {accuracy.steps:,} steps, largest Monte Carlo error "
        f"{accuracy.error.max():.2g}, largest R-hat {accuracy.rhat.max():.3f}"
    )
    if accuracy.converged:
        return f"The sampler stopped when its errors were small: {run}."
    if accuracy.cut_off:
        return (
            f"The sampler gave up, NOT converged: {run}. The evidence is so weak that models with "
            "nearly as many columns as rows, which fit any response, keep much of their prior "
            "weight. The chains could not reach them, so the results lean towards small models, "
            "by as much as the errors of inclusion show. Rule them out with max_size, at about a "
            "tenth of the rows."
        )
    return (
        f"The sampler gave up, NOT converged: {run}. Limit the models with max_size or, for a "
        "longer run, pass search=bc.MCMC(max_steps=...)."
    )


def spell_model(terms: Sequence[str]) -> str:
    """Write a model as the right side of a formula, cutting a long one short."""
    if len(terms) > 20:
        terms = [*terms[:16], f"{len(terms) - 16} more"]
    return " + ".join(terms) or "(intercept only)"


def masked_sentences(sets: pd.DataFrame, inclusion: pd.Series) -> dict[tuple[str, ...], str]:
    """Return the credible sets whose members hide each other, and what to make of each."""
    sentences = {}
    for terms, probability in zip(sets["terms"], sets["probability"], strict=True):
        most = inclusion[list(terms)].max()
        # Independent terms can add up to a likely set too, but twins do it by taking turns.
        take_turns = 1 - probability < np.prod(1 - inclusion[list(terms)]) / 2
        if len(terms) > 1 and most <= 0.9 and take_turns:
            shown = "over 0.999" if probability > 0.999 else f"{probability:.3f}"
            sentences[terms] = (
                f"{listing(terms)} mask each other: at least one is in the model with probability "
                f"{shown}, yet none alone is above {most:.2f}. Report them as a group, and do not "
                "drop them all."
            )
    return sentences


def shown_terms(table: pd.DataFrame, notes: list[str]) -> pd.DataFrame:
    """Return the rows and columns of `Fit.inclusion_table` to show, and note what is left out."""
    if len(table) > MAX_ROWS:
        keep = table["inclusion"].rank(method="first", ascending=False) <= MAX_ROWS // 2
        notes.append(f"The tables show the {keep.sum()} most probable of the {len(table):,} terms.")
        table = table[keep]
    if "Bayes factor" in table:
        table = table.assign(**{"Bayes factor": [show_factor(row) for _, row in table.iterrows()]})
    return table.drop(columns=["log Bayes factor", "Bayes factor error", "bound"], errors="ignore")


def shown_coefficients(design: Design, terms: Sequence[str], notes: list[str]) -> Ints:
    """Return the rows of `Fit.coef` to show for these terms, and note the factors left out."""
    shown = np.isin(design.terms, terms)
    crowded = design.widths[shown].sum() > MAX_ROWS
    folded = shown & (design.widths > FOLDED) & (design.forced | crowded)
    for term in np.flatnonzero(folded):
        role = "is in every model, with" if design.forced[term] else "has"
        notes.append(
            f"{design.terms[term]} {role} {design.widths[term]:,} coefficients. They are not shown "
            "here: coef() lists them."
        )
    return np.flatnonzero(np.append(True, (shown & ~folded)[design.owner]))


def shown_sets(sets: pd.DataFrame, notes: list[str]) -> pd.DataFrame:
    """Return the rows of `Fit.credible_sets` to show, and note what is left out."""
    if len(sets) > MAX_ROWS // 2:
        notes.append(f"Of the {len(sets)} credible sets, the {MAX_ROWS // 2} largest are shown.")
        sets = sets[-(MAX_ROWS // 2) :]
    shown = sets.drop(columns="terms").assign(terms=[listing(each, "or") for each in sets["terms"]])
    return shown.set_axis(range(1, len(shown) + 1))


def shown_models(top: pd.DataFrame) -> pd.DataFrame:
    """Return the columns of `Fit.top` to show."""
    numbers = top.filter(["probability", "error", "R²", "deviance"])
    return numbers.assign(terms=[spell_model(terms) for terms in top["terms"]])


def note_spikes(coefficients: pd.DataFrame, notes: list[str]) -> None:
    """Explain an interval of no width, if there is one."""
    if ((coefficients["lower"] == coefficients["upper"]) & (coefficients["mean"] != 0)).any():
        notes.append(
            "An interval from 0 to 0 means that the term is left out of so many models that over "
            "95% of its probability lies at exactly 0. The few that hold it give it a small mean."
        )
