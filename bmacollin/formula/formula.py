"""A formula, bound to a data set: from rows to a response and a matrix of predictors."""

from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from itertools import product
from math import prod
from typing import NamedTuple

import numpy as np
import pandas as pd

from bmacollin._common import Floats, suggest
from bmacollin.formula.factors import categorical
from bmacollin.formula.functions import evaluate
from bmacollin.formula.syntax import Call, Column, Node, Parser, columns_in, spell
from bmacollin.formula.terms import (
    Term,
    check_margins,
    check_width,
    expand,
    parents,
    spell_term,
)
from bmacollin.formula.values import (
    Memory,
    Value,
    is_boolean,
    is_numeric,
    labels,
    numbers,
    row_name,
)

MAX_CELLS = 2**29  # rows times columns: 4 GiB


class Part(NamedTuple):
    """One variable's share of a term."""

    variable: Node
    first: int  # of its columns. It is 1 if a factor's baseline is left out
    names: list[str]


class Formula:
    """A formula, read against the names of a data set's columns.

    Attributes
    ----------
    text, response : str
    terms : list of str
    parents : list of lists
        For each term, the numbers of those that a model must hold with it.
    response_variables, predictor_variables : list of str
        The columns of the data that each side uses.
    columns : list of str
        The names of the predictors' columns. They are known once `predictors` has been called.
    widths : array
        The number of columns in each term, likewise.
    """

    def __init__(self, text: str, columns: Sequence[str], not_in_dot: Collection[str]) -> None:
        shape = ValueError(f"the formula must look like 'y ~ x1 + x2' or 'y ~ .', not {text!r}")
        if not isinstance(text, str) or "~" not in text or text.strip().startswith("~"):
            raise shape
        tree = Parser(text, dict.fromkeys(columns)).parse()
        if not isinstance(tree, Call) or tree.function != "~":
            raise shape
        self.left, right = tree.arguments
        if _calls(self.left, "~"):
            raise shape
        self.text = text
        self.response = spell(self.left, as_label=True)
        self.response_variables = columns_in(self.left)
        skip = {*not_in_dot, *self.response_variables}
        terms = expand(right, [name for name in columns if name not in skip])
        self.offsets = [term[0] for term in terms if _is_offset(term)]
        self.products = [term for term in terms if not _is_offset(term)]
        if not self.products:
            raise ValueError(f"the formula {text!r} has no predictors")
        self.variables = list(dict.fromkeys(node for term in self.products for node in term))
        self.predictor_variables = columns_in(*self.variables, *self.offsets)
        self.terms = _name_terms(self.products)
        self.parents = parents(self.products)
        self.levels: dict[Node, pd.Index] = {}
        self._memories: dict[Node, Memory] = {}
        self._parts: list[list[Part]] = []

    def find(self, names: str | Iterable[str]) -> list[int]:
        """Return the numbers of the named terms. Spacing, quotes and backticks do not matter."""

        def plain(name: str) -> tuple[str, ...]:
            name = name.replace("^", "**").replace("`", "").replace('"', "'")
            return tuple(sorted("".join(name.split()).split(":")))

        exact = {term: i for i, term in enumerate(self.terms)}
        wanted = [names] if isinstance(names, str) else list(map(str, names))
        if not all(name in exact for name in wanted):
            loose = {plain(term): i for term, i in exact.items()}
            exact = {name: loose[plain(name)] for name in wanted if plain(name) in loose} | exact
        for name in wanted:
            if name not in exact:
                raise ValueError(f"the formula has no term {name!r}. {suggest(name, self.terms)}")
        return [exact[name] for name in wanted]

    def value(self, node: Node, data: pd.DataFrame) -> Value:
        """Return the value of an expression in each row."""
        for name in columns_in(node):
            if name not in data:
                raise ValueError(f"the data has no column {name!r}, which the formula uses")
        value = evaluate(node, data, self._memories)
        if isinstance(value, list) or np.ndim(value) == 0:
            raise ValueError(f"{spell(node)} is a constant: it must have a value for each row")
        return value

    def outcome(self, data: pd.DataFrame) -> Floats:
        """Return the response."""
        return self._one_column(self.left, data)

    def offset(self, data: pd.DataFrame) -> Floats:
        """Return the sum of the offsets: what every model adds with a coefficient of 1."""
        total = np.zeros(len(data))
        for node in self.offsets:
            assert isinstance(node, Call)
            total = total + self._one_column(node.arguments[0], data)
        return total

    def _one_column(self, node: Node, data: pd.DataFrame) -> Floats:
        value = self.value(node, data)
        if np.ndim(value) > 1 or (isinstance(node, Call) and not is_numeric(value)):
            raise ValueError(f"{spell(node)} must be one column of numbers")
        return _finite(numbers(value)[:, None], [spell(node, as_label=True)], data.index)[:, 0]

    def predictors(self, data: pd.DataFrame) -> Floats:
        """Return the predictors' columns. The first call fixes levels and transformations."""
        values = {node: self.value(node, data) for node in self.variables}
        if not self._parts:
            self._lay_out(values, len(data))
        blocks = {node: self._block(node, value, data.index) for node, value in values.items()}
        x = np.empty((len(data), len(self.columns)), order="F")
        end = 0
        for parts, width in zip(self._parts, self.widths, strict=True):
            columns = blocks[parts[0].variable][:, parts[0].first :]
            for part in parts[1:]:
                block = blocks[part.variable][:, part.first :]
                with np.errstate(all="ignore"):
                    pairs = block[:, :, None] * columns[:, None, :]
                columns = pairs.reshape(len(data), block.shape[1] * columns.shape[1])
            x[:, end : end + width] = columns
            end += width
        return _finite(x, self.columns, data.index)

    def _lay_out(self, values: dict[Node, Value], rows: int) -> None:
        """Fix each factor's levels, and each term's columns."""
        for node, value in values.items():
            if not is_numeric(value):
                self.levels[node] = categorical(value).categories
            elif is_boolean(value):
                self.levels[node] = pd.Index([False, True])
        check_margins(self.products, set(self.levels))
        present = {frozenset(term) for term in [(), *self.products]}
        # A factor needs no column for its baseline if the rest of the term is in the formula.
        self._parts = [
            [self._part(node, values[node], frozenset(term) - {node} in present) for node in term]
            for term in self.products
        ]
        widths = [prod(len(part.names) for part in parts) for parts in self._parts]
        check_width(sum(widths))
        if rows * sum(widths) > MAX_CELLS:
            raise ValueError(
                f"{rows:,} rows by {sum(widths):,} columns is over the limit of {MAX_CELLS:,} cells"
            )
        self.widths = np.array(widths)
        self.columns = []
        for term, parts in zip(self.terms, self._parts, strict=True):
            combinations = product(*(part.names for part in reversed(parts)))
            names = [":".join(reversed(combination)) for combination in combinations]
            self.columns += [term] if names == [term.replace("`", "")] else names

    def _part(self, node: Node, value: Value, has_margin: bool) -> Part:
        name = spell(node, as_label=True)
        if node not in self.levels:
            if np.ndim(value) == 1:
                return Part(node, 0, [name])
            return Part(node, 0, [f"{name}[{j + 1}]" for j in range(np.shape(value)[1])])
        levels = self.levels[node]
        if len(levels) == 1:
            raise ValueError(f"the predictor {name!r} is constant")
        if not has_margin:
            return Part(node, 0, [f"{name}[{level}]" for level in levels])
        if is_numeric(value):  # booleans
            return Part(node, 1, [name])
        return Part(node, 1, [f"{name}[T.{level}]" for level in levels[1:]])

    def _block(self, node: Node, value: Value, index: pd.Index) -> np.ndarray:
        """Return a variable as columns: its numbers, or an indicator of each level."""
        if node not in self.levels:
            block = numbers(value)
            return block if block.ndim == 2 else block[:, None]
        levels = self.levels[node]
        if levels.dtype == bool and is_numeric(value):
            truth = numbers(value)
            if np.isin(truth, [0, 1]).all():
                return truth[:, None] == [0, 1]
        position = levels.get_indexer(np.asarray(value, object))
        if (position < 0).any():  # 2 and "2" are one level
            by_label = {name: i for i, name in enumerate(labels(levels))}
            position = np.array([by_label.get(name, -1) for name in labels(value)])
        if (position < 0).any():
            row = int(position.argmin())
            name = ", ".join(map(repr, columns_in(node)))
            raise ValueError(
                f"column {name} has the level {labels(value)[row]!r} in {row_name(index, row)}, "
                "which the fitted data did not have"
            )
        return (np.arange(len(levels))[:, None] == position).T

    def empty_cells(self, term: int, data: pd.DataFrame) -> list[str]:
        """Name the combinations of a term's levels that no row has."""
        nodes = [node for node in self.products[term] if node in self.levels]
        seen = set(zip(*(labels(self.value(node, data)) for node in nodes), strict=True))
        return [
            ", ".join(
                f"{spell(node, True)} = {level}" for node, level in zip(nodes, cell, strict=True)
            )
            for cell in product(*(labels(self.levels[node]) for node in nodes))
            if cell and cell not in seen
        ]

    def without(self, names: Collection[str]) -> str | None:
        """Return the formula less every term that uses these columns, if any term is left."""
        dropped = [term for term in self.products if set(columns_in(*term)) & set(names)]
        kept = [spell_term(term) for term in self.products if term not in dropped]
        if not kept:
            return None
        rebuilt = f"{spell(self.left)} ~ {' + '.join([*kept, *map(spell, self.offsets)])}"
        subtracted = " - ".join([self.text.strip(), *map(spell_term, dropped)])
        return min(subtracted, rebuilt, key=len)

    def bare_columns(self) -> set[str]:
        """Return the columns that are variables as they stand, with no function around them."""
        bare = set()
        for node in self.variables:
            while _calls(node, "I"):
                assert isinstance(node, Call)
                node = node.arguments[0]
            if isinstance(node, Column):
                bare.add(node.name)
        return bare


def _calls(node: Node, function: str) -> bool:
    return isinstance(node, Call) and node.function == function and len(node.arguments) > 0


def _is_offset(term: Term) -> bool:
    return len(term) == 1 and _calls(term[0], "offset")


def _name_terms(terms: list[Term]) -> list[str]:
    """Label the terms. Backticks stay only where a column's name reads like another term."""
    names = [spell_term(term, as_label=True) for term in terms]
    count = Counter(names)
    return [n if count[n] == 1 else spell_term(term) for n, term in zip(names, terms, strict=True)]


def _finite(values: Floats, names: list[str], index: pd.Index) -> Floats:
    if not np.isfinite(values).all():
        row, column = np.argwhere(~np.isfinite(values))[0]
        raise ValueError(
            f"column {names[column]!r} is {values[row, column]} in {row_name(index, row)}"
        )
    return values
