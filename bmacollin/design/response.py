"""What kind of response is it, and is it fit for that family?"""

import numpy as np
import pandas as pd

from bmacollin._common import Floats, check_choice
from bmacollin.formula.factors import categorical
from bmacollin.formula.formula import Formula
from bmacollin.formula.values import is_boolean, is_numeric, label, labels, row_name

FAMILIES = ("normal", "binomial", "poisson", "quasipoisson")
FEWEST_EVENTS = 3


class Response:
    """The left side of a formula, as numbers for one family.

    Attributes
    ----------
    family : str
    levels : list of str
        For the binomial family, the two values. The second is the event.
    notes : list of str
    """

    def __init__(self, formula: Formula, data: pd.DataFrame, family: str) -> None:
        check_choice("family", family, ("auto", *FAMILIES))
        self.formula = formula
        self.levels = self._values_if_few(data)
        name = formula.response
        self.family = family
        if family == "auto":
            self.family = "binomial" if len(self.levels) == 2 else "normal"
        if len(self.levels) == 1:
            raise ValueError(f"the response {name!r} is constant: it is always {self.levels[0]}")
        if self.family == "binomial" and len(self.levels) != 2:
            raise ValueError(f"the binomial family needs two values, and {name!r} has more")
        self.y = self.encode(data)
        self.notes = []
        if self.family == "binomial":
            self._check_events(self.y == 1, f"{name} = {self.levels[1]}")
            self._check_events(self.y == 0, f"{name} = {self.levels[0]}")
            self.notes.append(
                f"{name} has two values, so this is a logistic regression. The event is {name} = "
                f"{self.levels[1]}, as against {self.levels[0]}."
            )
        elif self.family != "normal":
            self._check_events(self.y > 0, f"{name} above 0")
        elif family == "auto" and _looks_like_small_counts(self.y):
            self.notes.append(
                f"{name} looks like small counts, which normal errors suit badly. If it is a "
                "count, choose the poisson family."
            )

    def _values_if_few(self, data: pd.DataFrame) -> list[str]:
        """Return the response's distinct values in order, or nothing if there are over two."""
        value = self.formula.value(self.formula.left, data)
        if not is_numeric(value):
            distinct = categorical(value).categories
            return list(labels(distinct)) if len(distinct) <= 2 else []
        y = self.formula.outcome(data)
        if len(np.unique(y[:100])) > 2 or len(distinct := np.unique(y)) > 2:
            return []
        return [str(bool(each)) if is_boolean(value) else label(each) for each in distinct]

    def _check_events(self, rows: np.ndarray, what: str) -> None:
        if rows.sum() < FEWEST_EVENTS:
            raise ValueError(
                f"too few events: only {rows.sum()} row(s) have {what}, and at least "
                f"{FEWEST_EVENTS} are needed"
            )

    def encode(self, data: pd.DataFrame) -> Floats:
        """Return the response of some rows, refusing a value that the family cannot have."""
        name = self.formula.response
        if self.family == "binomial":
            text = labels(self.formula.value(self.formula.left, data))
            if self.levels == ["False", "True"]:
                text = np.where(text == "1", "True", np.where(text == "0", "False", text))
            y = (text == self.levels[1]).astype(float)
            wrong = ~np.isin(text, self.levels)
            expected = " or ".join(self.levels)
        else:
            y = self.formula.outcome(data).copy()
            if self.family == "normal":
                return y
            text = y
            wrong = (y < 0) | (y % 1 != 0)
            expected = "a count: a whole number that is not negative"
        if wrong.any():
            row = int(wrong.argmax())
            raise ValueError(
                f"the {self.family} response {name!r} must be {expected}, but "
                f"{row_name(data.index, row)} has {label(text[row])}"
            )
        return y


def _looks_like_small_counts(y: Floats) -> bool:
    whole = y.min() >= 0 and not np.any(y % 1)
    return bool(whole and np.median(y) <= 10 and (y.min() == 0 or y.var() > y.mean() / 2))
