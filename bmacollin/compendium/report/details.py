"""The report's tables, each after a few words on its columns."""

import warnings
from collections.abc import Hashable

import numpy as np
import pandas as pd

import bmacollin as bc
from bmacollin._common import listing
from bmacollin.compendium.report import show
from bmacollin.compendium.report.cautions import by_term
from bmacollin.compendium.report.effects import effects
from bmacollin.compendium.report.words import Point, chance, counted, name_rows, number
from bmacollin.diagnostics.report import Diagnosis
from bmacollin.formula.syntax import columns_in
from bmacollin.formula.values import is_numeric
from bmacollin.regression.fit import Fit
from bmacollin.regression.overview import spell_model

MAX_COLUMNS = 8  # of the user's rows, so that they fit on paper
MAX_FINDINGS = 15
MAX_PANELS = 9
PRIORS = {
    "Zellner-Siow": "allows for both small and very large effects",
    "g = n": "is worth one row of data",
    "hyper-g/n": "lets the data say how large effects tend to be",
    "BIC": "uses a common large-sample shortcut",
    "beta-binomial": "makes each number of terms equally likely",
    "uniform": "makes each model equally likely",
    "dilution": "gives less weight to models whose terms overlap",
}


def _used(fit: Fit) -> list[str]:
    """Return the columns of the data that the fit uses: the response, then the likeliest."""
    formula = fit.design.formula
    order = np.argsort(-fit.inclusion.to_numpy(), kind="stable")
    variables = [node for term in order for node in formula.products[term]]
    return columns_in(formula.left, *variables, *formula.offsets)


def _in_full(cells: pd.DataFrame) -> pd.DataFrame:
    """Write the user's values with every digit that a typing mistake could be in."""
    return cells.map(lambda x: f"{x:.10g}" if isinstance(x, float) else x, na_action="ignore")


def _unusual_rows(fit: Fit, labels: list[Hashable]) -> None:
    """Show some rows beside the median one, with the columns in which they stand out first."""
    used = fit.design.data[_used(fit)]
    numeric = _numeric(used)
    distance = ((numeric.loc[labels] - numeric.median()) / numeric.std()).abs().max()
    table = used.loc[labels].T.rename(columns=lambda label: name_rows([label], used.index))
    table = table.assign(median=numeric.median()).rename_axis(index="column", columns=None)
    order = distance.reindex(table.index).sort_values(ascending=False, kind="stable").index
    show.text("Here are the values, furthest out first, beside the median (middle) of all rows.")
    show.table(table.loc[order], "unusual_rows", _in_full(table.loc[order]))


def _numeric(frame: pd.DataFrame) -> pd.DataFrame:
    return frame[[name for name in frame if is_numeric(frame[name])]].astype(float)


def coefficients(table: pd.DataFrame, name: str = "coefficients") -> None:
    """Show and save `Fit.table`."""
    bound = table.get("bound", pd.Series("", table.index))
    factors = zip(bound, table["Bayes factor"].clip(1e-4, 1e6), strict=True)
    limits = {1e-4: "under 0.0001", 1e6: "over a million"}
    sides = {">": "over ", "<": "under ", "": ""}
    intervals = [
        f"{number(low)} to {number(high)}" if low or high else "0*"
        for low, high in zip(table["lower"], table["upper"], strict=True)
    ]
    columns = {
        "inclusion": table["inclusion"].map(chance).mask(table["Bayes factor"].isna(), "always"),
        "Bayes factor": [limits.get(value, sides[side] + number(value)) for side, value in factors],
        "mean": table["mean"],
        "sd": table["sd"],
        "95% interval": intervals,
        "P(positive)": table["P(positive)"].map(chance),
        "standardised": table["standardised"].map(lambda x: number(round(x, 3), 2)),
    }
    worded = pd.DataFrame(columns).rename_axis("coefficient")
    show.table(table.rename_axis("coefficient"), name, worded)
    if "0*" in intervals[: show.MAX_SHOWN]:
        show.text(
            "* Over 95% of the probability lies at exactly 0, because so few models hold the term. "
            "Those few still give it a small mean."
        )


def coefficient_key(fit: Fit) -> None:
    """Say what is particular to this fit's coefficients."""
    response = fit.design.formula.response
    scale = {"normal": response, "binomial": "the natural logarithm of the odds"}
    unit = scale.get(fit.family, "the natural logarithm of the expected count")
    text = f"A coefficient is the change in {unit} when its column rises by 1. "
    text += "The intercept is the value when every column is 0."
    if any("[T." in column for column in fit.design.columns):
        text += " A name such as group[T.b] compares category b with the first category of group."
    if any(len(term) > 1 for term in fit.design.formula.products):
        text += " A name such as a:b is an interaction: how much the effect of a changes with b."
    show.text(text)


def likeliest(table: pd.DataFrame) -> list[str]:
    """Return the coefficients to plot from `Fit.table`, and say so if that leaves some out."""
    slopes = list(table.index[table["standardised"].notna()])  # all but the intercept
    if len(slopes) > MAX_PANELS:
        show.text(f"These are the first {MAX_PANELS} of the {len(slopes):,} coefficients.")
    return slopes[:MAX_PANELS]


def models(fit: Fit) -> None:
    """Show and save the best models, and save the credible sets."""
    top = fit.top(10)
    table = top[["probability"]].assign(terms=top["terms"].map(spell_model)).rename_axis("rank")
    share = number(100 * min(top["probability"].sum(), 1))
    among = " among those that the search visited" if fit.search == "mcmc" else ""
    show.text(
        f"These are the {len(top)} most probable models{among}. Together they hold {share}% of "
        "the probability. The less they hold, the less any one model should be trusted."
    )
    show.table(table, "models")
    if len(sets := fit.credible_sets()):
        show.text("Here are the credible sets, with their probability after and before the data.")
        names = pd.Index([" or ".join(terms) for terms in sets["terms"]], name="set")
        table = sets[["probability", "prior"]].set_axis(names)
        table = table.set_axis(["after", "before"], axis=1)
        show.table(table, "credible_sets", table.map(chance))


def collinearity(diagnosis: Diagnosis) -> None:
    """Show and save the diagnostic's findings, and its table of terms."""
    found = diagnosis.findings
    messages = [Point("", message) for message in found["message"]]
    if len(messages) > MAX_FINDINGS:
        show.text(f"There are {len(messages)} remarks. The first {MAX_FINDINGS} follow.")
    show.points(messages[:MAX_FINDINGS])
    table = diagnosis.terms.sort_values("VIF", ascending=False, kind="stable")
    key = (
        "A term's stand-ins are the terms most like it, and the correlation is with the first of "
        "them: 0 is none, and 1 or −1 is perfect."
    )
    if "smallest effect" in table:
        key += (
            " The smallest effect is the least that would be expected to reach an inclusion of "
            "0.5. The effect if included is the estimate in the models that hold the term. Both "
            "are in residual sds per sd of the term."
        )
    show.text(key)
    stand_ins = [listing(terms) if terms else "" for terms in table["stand-ins"]]
    table = table.assign(**{"stand-ins": stand_ins})
    show.table(table, "collinearity", table.round(3))


def rows(fit: Fit) -> None:
    """Show the rows that pull hardest, any that look wrong, and the answer without those."""
    influence = fit.influence().sort_values("cook", ascending=False, kind="stable").head(5)
    influence = influence.rename(columns={"cook": "Cook's distance"})
    show.text("These rows have the largest Cook's distance.")
    show.table(influence.rename_axis(influence.index.name or "row"), "influence")
    check = fit.check_rows()
    if not check:
        show.text("No row looks like a gross mistake, and none was found to decide a conclusion.")
        return
    show.points([Point("Check the data.", check.message)], boxed=True)
    _unusual_rows(fit, check.rows)
    if check.without and check.changes:
        table = check.without.table()
        show.text(f"These are the effects without {name_rows(check.rows, fit.design.data.index)}.")
        show.points(effects(check.without, table))
        coefficients(table, "coefficients_without_rows")


def priors(fit: Fit, sensitivity: pd.DataFrame) -> None:
    """Show and save `Fit.sensitivity`, by falling inclusion."""
    inclusion = by_term(fit, sensitivity["inclusion"])
    inclusion = inclusion.sort_values("as fitted", ascending=False, kind="stable")
    key = [Point(name, f"{PRIORS[name]}.") for name in inclusion if name in PRIORS]
    for name, reason in sensitivity.attrs["left out"].items():
        key.append(Point(name, f"is left out: {reason.replace('()', '')}."))
    show.points(key)
    rough = " Those under other priors can be off by a few hundredths." * (fit.search == "mcmc")
    show.text(f"First the inclusion probabilities.{rough}")
    show.table(inclusion, "priors_inclusion", inclusion.map(chance))
    show.text("Then the mean of each coefficient.")
    order = sensitivity["inclusion", "as fitted"].sort_values(ascending=False, kind="stable").index
    show.table(sensitivity["mean"].loc[order].rename_axis("coefficient"), "priors_coefficients")


def predictions(fit: Fit, new: pd.DataFrame) -> None:
    """Show and save predictions for new rows, on the response's original scale if it has one."""
    formula = fit.design.formula
    original = fit.design.response.inverse is not None
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", bc.ExtrapolationWarning)  # the table marks those rows
        table = fit.predict(new, original=original)
    table = table.rename(columns={"mean": "prediction", "median": "prediction"})
    table = table[["prediction", "lower", "upper"]].rename_axis(new.index.name or "row")
    outside = fit.outside(new).to_numpy()
    lacking = table["prediction"].isna().to_numpy()
    table["warning"] = np.select([outside, lacking], ["far outside", "missing values"], "")

    holds = "a new row's own value"
    what = f"the expected {formula.response}"
    if original:
        what = f"the typical (median) value on the original scale, with {formula.response} undone"
    elif fit.family == "binomial":
        what = f"the probability that {formula.response} is {fit.design.response.levels[1]}"
        holds = "the true probability"
    elif fit.family != "normal":
        what = f"the expected count of {formula.response}"
        holds = "this long-run average, rather than a single new count,"
    show.text(
        f"The prediction is {what}. There is a 95% chance that {holds} lies between lower and "
        "upper, if the models are of the right form."
    )
    if outside.any():
        far = name_rows(list(new.index[outside]), new.index)
        lead = f"Far outside the fitted data: {far}."
        text = "Nothing like this was fitted, so trust neither the prediction nor its interval."
        show.points([Point(lead, text)], boxed=True)
    show.table(table, "predictions")


def data(fit: Fit, whole: pd.DataFrame) -> None:
    """Show and save the first rows of the file, and a description of the columns in use."""
    show.text(
        f"The file has {counted(len(whole), 'row')} and {counted(whole.shape[1], 'column')}. "
        "Check in these first rows that it was read as you meant it."
    )
    used = whole[_used(fit)]
    first = used.head().rename_axis(whole.index.name or "row")
    if used.shape[1] > MAX_COLUMNS:
        show.text(f"Of the {used.shape[1]} columns in use, only the likeliest are shown.")
    show.table(first, "first_rows", _in_full(first.iloc[:, :MAX_COLUMNS]))
    numeric = _numeric(used)
    columns = {
        "kind": pd.Series({name: "numbers" if name in numeric else "labels" for name in used}),
        "missing": used.isna().sum(),
        "distinct": used.nunique(),
        "mean": numeric.mean(),
        "sd": numeric.std(),
        "smallest": numeric.min(),
        "largest": numeric.max(),
    }
    show.text(
        "For each column in use, this counts the missing cells and the distinct values, and gives "
        "the mean, the standard deviation (sd) and the range of any numbers."
    )
    show.table(pd.DataFrame(columns, used.columns).rename_axis("column"), "columns")
