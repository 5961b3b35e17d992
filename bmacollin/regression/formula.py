"""An R-style formula applied to a data frame, refusing what formulaic would silently misread."""

import keyword
import re
import warnings
from typing import Any

import numpy as np
import pandas as pd
from formulaic import Formula as Parsed
from formulaic.errors import DataMismatchWarning, FormulaicError
from formulaic.transforms import TRANSFORMS

from bmacollin._common import Array, suggest
from bmacollin.regression.columns import as_numbers, as_variable, complete

FUNCTIONS = {"factor": TRANSFORMS["C"], "sqrt": np.sqrt, "log1p": np.log1p, "abs": np.abs}
TOKEN = re.compile(
    r"""`(?P<quoted>[^`]*)` | '[^']*' | "[^"]*" | (?P<caret>\^)
    | (?<![\w.])\d*\.?\d+\.?(?:[eE][-+]?\d+)?(?![\w.])  # a number
    | (?P<name>[\w.]+)(?P<call>\s*(?:\(|=(?!=)))?""",
    re.VERBOSE,
)
ALIAS = re.compile(r"_v\d+_")


class Formula:
    """A formula, bound to the columns of a data frame.

    Each column is given a plain alias before formulaic sees it. Names may then hold dots, spaces
    or anything else, and a name is never run as code.
    """

    def __init__(self, text: str, columns: list[str], not_in_dot: set[str]) -> None:
        if not isinstance(text, str) or text.count("~") != 1 or not text.split("~")[0].strip():
            raise ValueError(f"the formula must look like 'y ~ x1 + x2' or 'y ~ .', not {text!r}")
        self.text, self.alias = text, {name: f"_v{i}_" for i, name in enumerate(columns)}
        self.name = {alias: name for name, alias in self.alias.items()}
        left = self._rewrite(text.split("~")[0], [])
        self.response_variables = self._variables(left)
        skip = not_in_dot | set(self.response_variables)
        right = self._rewrite(text.split("~")[1], [c for c in columns if c not in skip])
        self.left, self.right = self._parse(f"{left} ~ {right}")
        if len(self.left) != 1:
            raise ValueError("the formula needs one response. For arithmetic, write I(a + b) ~ ...")
        if "1" not in map(str, self.right):
            raise ValueError("every model has an intercept: remove the '- 1' or '0 +'")
        if len(self.right) < 2:
            raise ValueError(f"the formula {text!r} has no predictors")
        terms = list(self.right)[1:]
        self.response = self._restore(self.left[0])
        self.terms = [self._restore(term) for term in terms]
        self.predictor_variables = self._variables(" ".join(map(str, terms)))
        self.as_factor = set(
            self._variables(" ".join(re.findall(r"\b(?:C|factor)\(_v\d+_", right)))
        )
        factors = [{factor.expr for factor in term.factors} for term in terms]
        self.parents = [
            [j for j in range(i) if factors[j] < own] if len(own) > 1 else []
            for i, own in enumerate(factors)
        ]
        self.levels: dict[str, pd.Index] = {}
        self.specs: dict[str, Any] = {}

    def _rewrite(self, text: str, dot: list[str]) -> str:
        def replace(match: re.Match[str]) -> str:
            name = match["quoted"] if match["name"] is None else match["name"]
            if name is None or match["call"]:
                return "**" if match["caret"] else match[0]  # in Python, ^ is not a power
            if name in self.alias:
                return self.alias[name]
            if name == ".":
                return f"({' + '.join(self.alias[column] for column in dot) or 1})"
            if (
                keyword.iskeyword(name)
                or name.startswith(("np.", "contr."))
                or name in ("Sum", "Poly")
            ):
                return match[0]
            hint = suggest(name, self.alias)
            odd = re.search(r"mean '[\w.]*[^\w.']", hint)
            ticks = " Put a name with spaces or symbols in `backticks`." if odd else ""
            raise ValueError(f"the data has no column {name!r}. {hint}{ticks}")

        return TOKEN.sub(replace, text)

    def _parse(self, text: str) -> Any:
        try:
            parsed = Parsed(text)
        except (FormulaicError, SyntaxError) as error:
            raise ValueError(
                f"cannot read the formula {self.text!r}: {self._why(error)}"
            ) from error
        if isinstance(parsed.lhs, tuple) or isinstance(parsed.rhs, tuple):
            raise ValueError(f"cannot read the formula {self.text!r}: '|' is not supported")
        return parsed.lhs, parsed.rhs

    def _variables(self, text: str) -> list[str]:
        return [self.name[alias] for alias in dict.fromkeys(ALIAS.findall(text))]

    def _restore(self, text: object) -> str:
        return ALIAS.sub(lambda match: self.name.get(match[0], match[0]), str(text))

    def _why(self, error: Exception) -> str:
        return self._restore(str(error).partition("\n")[0])

    def predictors(self, data: pd.DataFrame) -> Array:
        """Return the predictors' columns. The first call fixes levels and transformations."""
        first = "right" not in self.specs
        prepared = {}
        for name in self._present(self.predictor_variables, data):
            if first:
                prepared[name] = as_variable(data[name], name in self.as_factor)
                if isinstance(prepared[name].dtype, pd.CategoricalDtype):
                    self.levels[name] = prepared[name].cat.categories
            elif name in self.levels:
                prepared[name] = _known_levels(complete(data[name]), self.levels[name])
            else:
                prepared[name] = as_numbers(data[name])
        return self._evaluate("right", prepared, data.index)[:, 1:]

    def outcome(self, data: pd.DataFrame) -> Array:
        """Return the response."""
        names = self._present(self.response_variables, data)
        values = self._evaluate(
            "left", {name: as_numbers(data[name]) for name in names}, data.index
        )
        if values.shape[1] != 1:
            raise ValueError(f"the response {self.response!r} must be one column of numbers")
        return values[:, 0]

    def structure(self) -> tuple[list[str], Array]:
        """Return the names of the predictors' columns, and how many each term has."""
        spec = self.specs["right"]
        widths = np.array([len(part.columns) for part in spec.structure[1:]])
        return [self._restore(name) for name in spec.column_names[1:]], widths

    @staticmethod
    def _present(names: list[str], data: pd.DataFrame) -> list[str]:
        for name in names:
            if name not in data:
                raise ValueError(f"the data has no column {name!r}, which the formula uses")
        return names

    def _evaluate(self, side: str, columns: dict[str, pd.Series], index: pd.Index) -> Array:
        aliased = {self.alias[name]: column.values for name, column in columns.items()}
        frame = pd.DataFrame(aliased, pd.RangeIndex(len(index)), copy=False)
        recipe = self.specs.get(side) or getattr(self, side)
        try:
            with np.errstate(all="ignore"), warnings.catch_warnings():
                warnings.simplefilter("error", DataMismatchWarning)
                matrix = recipe.get_model_matrix(
                    frame, FUNCTIONS, output="numpy", na_action="ignore"
                )
        except (FormulaicError, DataMismatchWarning) as error:
            raise ValueError(f"cannot evaluate the formula: {self._why(error)}") from error
        self.specs.setdefault(side, matrix.model_spec)
        values = np.asarray(matrix.__wrapped__, float)
        if not np.isfinite(values).all():
            row, column = np.argwhere(~np.isfinite(values))[0]
            name = self._restore(matrix.model_spec.column_names[column])
            raise ValueError(f"column {name!r} is {values[row, column]} in row {index[row]}")
        return values


def _known_levels(column: pd.Series, levels: pd.Index) -> pd.Series:
    if len(unseen := column[~column.isin(levels)]):
        raise ValueError(
            f"column {column.name!r} has the level {unseen.tolist()[0]!r} in row "
            f"{unseen.index[0]}, which the fitted data did not have"
        )
    return column.astype(object).astype(pd.CategoricalDtype(levels))
