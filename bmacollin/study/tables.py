"""The thesis's tables, for any number of predictors and any truth. A group may be empty."""

import numpy as np
import pandas as pd

from bmacollin.study.outcome import GROUPS, Outcome, confusion, model_matrix, numbered


def top_model_table(outcome: Outcome) -> pd.DataFrame:
    """Count the cases in which each model is the most probable, as in Table 4.1.

    Parameters
    ----------
    outcome : Outcome
        Cases in which models tie get a row of their own.
    """
    models = model_matrix(outcome.scenarios.p).astype(int)
    names = [f"M{k + 1}" for k in range(len(models))]
    table = pd.DataFrame(numbered("X", models), names).astype(str)
    table = table.reindex([*names, "tied"], fill_value="").rename_axis("Model")
    tied = outcome.top_models.sum(axis=1) > 1
    table["Frequency as HPM"] = [*outcome.top_models[~tied].sum(axis=0), tied.sum()]
    table["Percentage as HPM"] = (100 * table["Frequency as HPM"] / len(tied)).round(2)
    return table


def group_table(outcome: Outcome) -> pd.DataFrame:
    """Count the cases in each of the four groups, with totals, as in Table 4.2.

    Parameters
    ----------
    outcome : Outcome
    """
    counts = np.reshape([np.sum(outcome.group == name) for name in GROUPS], (2, 2))
    columns = ["Importance successful", "Importance dangerous"]
    table = pd.DataFrame(counts, ["Successful", "Dangerous"], columns)
    table["Total"] = table.sum(axis=1)
    table.loc["Total"] = table.sum()
    return table.rename_axis("Model selection")


def profile_table(outcome: Outcome, large: float = 0.5) -> pd.DataFrame:
    """Describe each group's real coefficients and determinants, as in Table 4.3.

    Parameters
    ----------
    outcome : Outcome
    large : float
        A coefficient is High in a group if it exceeds this in size in over half of the cases, Low
        if it does in under a quarter, and otherwise Lower.
    """

    def word(share: float) -> str:
        return "High" if share > 0.5 else "Lower" if share >= 0.25 else "Low"

    beta = pd.DataFrame(numbered("beta", outcome.scenarios.beta))
    real = beta.loc[:, beta.any()]
    group = pd.Categorical(outcome.group, GROUPS)
    share = (real.abs() > large).groupby(group, observed=False).mean()
    determinant = pd.Series(outcome.scenarios.determinant).groupby(group, observed=False)
    table = share.map(word, na_action="ignore").rename_axis("Group")
    table["Median determinant"] = determinant.median()
    return table.join(share.add_prefix("Share of large "))


def confusion_table(outcome: Outcome, reference: Outcome) -> pd.DataFrame:
    """Return `confusion` with totals and the percentage that agree, as in Table 5.1.

    Parameters
    ----------
    outcome, reference : Outcome
        Results for the same cases. The reference's groups are the rows.
    """
    counts = confusion(reference, outcome)
    table = counts.assign(Total=counts.sum(axis=1))
    correct = 100 * np.diag(counts) / table.Total
    table.loc["Total"] = table.sum()
    table["Percentage correct"] = correct.round(2)
    return table
