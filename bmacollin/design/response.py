"""What kind of response is it, and is it fit for that family?"""

from collections.abc import Callable

import numpy as np
import pandas as pd

from bmacollin._common import Floats, check_choice
from bmacollin.formula.factors import categorical
from bmacollin.formula.formula import Formula
from bmacollin.formula.functions import evaluate
from bmacollin.formula.syntax import Call, Node, columns_in
from bmacollin.formula.values import is_boolean, is_numeric, label, labels, numbers, row_name

FAMILIES = ("normal", "binomial", "poisson", "quasipoisson")
FEWEST_EVENTS = 3
INVERSES: dict[str, Callable[[Floats], Floats]] = {
    "log": np.exp,
    "log2": np.exp2,
    "log10": lambda values: 10**values,
    "log1p": np.expm1,
    "sqrt": lambda values: np.maximum(values, 0) ** 2,
}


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
            raise ValueError(
                f"the binomial family needs two values, and {name!r} has more. For counts of "
                "successes, give each trial a row. For several labels, pick the event, as in "
                f"({name} == 'a') ~ ..."
            )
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
        elif family == "auto" and _looks_like_counts(self.y, bool(formula.offsets)):
            self.notes.append(
                f"{name} looks like counts, which normal errors can suit badly. If it is a "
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

    @property
    def inverse(self) -> Callable[[Floats], Floats] | None:
        """The function that undoes a log or square root of the response, if it has one."""
        return _inverse(self.formula.left) if self.family == "normal" else None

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


def _looks_like_counts(y: Floats, has_offset: bool) -> bool:
    """Large counts are near enough to normal, unless an offset shows that rates are meant."""
    whole = y.min() >= 0 and not np.any(y % 1)
    small = np.median(y) <= 10 and (y.min() == 0 or y.var() > y.mean() / 2)
    return bool(whole and (small or has_offset))


def _unwrapped(node: Node) -> Node:
    while isinstance(node, Call) and node.function in ("I", "("):
        node = node.arguments[0]
    return node


def _inverse(node: Node) -> Callable[[Floats], Floats] | None:
    node = _unwrapped(node)
    if not isinstance(node, Call) or node.function.removeprefix("np.") not in INVERSES:
        return None
    undo = INVERSES[node.function.removeprefix("np.")]
    arguments = [*node.arguments, *(value for _, value in node.keywords)]
    bases = arguments[1:]
    if columns_in(*bases):
        return None
    scale = np.log(numbers(evaluate(bases[0], {}, {}))) if bases else 1
    inner = _unwrapped(arguments[0])
    shift = 0.0
    if isinstance(inner, Call) and inner.function == "+":  # as in log(y + 1)
        constants = [part for part in inner.arguments if not columns_in(part)]
        shift = sum(float(numbers(evaluate(part, {}, {}))) for part in constants)
    return lambda values: undo(values * scale) - shift
