"""The table of coefficients that goes in a paper."""

import numpy as np
import pandas as pd

from bmacollin.design.design import Design
from bmacollin.regression.coefficients import Coefficients


def by_coefficient(design: Design, terms: pd.DataFrame) -> pd.DataFrame:
    """Give each coefficient its term's row of a table, with the term's name."""
    intercept = pd.DataFrame({"term": design.coefficients[:1], "inclusion": 1.0})
    rows = pd.concat([intercept, terms.iloc[design.owner].reset_index()])
    return rows.fillna({"bound": ""}).set_axis(design.coefficients)


def brief_table(design: Design, coefficients: Coefficients, inclusion: pd.Series) -> pd.DataFrame:
    """Return each coefficient's term, inclusion, mean and sd."""
    moments = coefficients.table(None, conditional=False)[["mean", "sd"]]
    return by_coefficient(design, inclusion.to_frame()).join(moments)


def paper_table(
    design: Design, coefficients: Coefficients, terms: pd.DataFrame, level: float
) -> pd.DataFrame:
    """Return `Fit.table`, given `Fit.inclusion_table`."""
    table = by_coefficient(design, terms.filter(["inclusion", "bound", "Bayes factor"]))
    table = table.join(coefficients.table(level, conditional=False))
    table["P(positive)"] = coefficients.positive()
    spread = design.lengths / np.sqrt(design.n - 1)
    if design.response.family == "normal":
        spread = design.lengths / np.linalg.norm(design.basis.response)
    table["standardised"] = np.append(np.nan, spread) * table["mean"]
    return table.sort_values("inclusion", ascending=False, kind="stable")
