"""Read an expression by R's rules of precedence, and write it out again.

Python's own parser will not do: it reads ``a > 1 & b < 2`` and ``x^2`` as something else.
"""

import re
from collections.abc import Collection
from dataclasses import dataclass

from bmacollin._common import suggest


@dataclass(frozen=True)
class Column:
    """A column of the data."""

    name: str


@dataclass(frozen=True)
class Constant:
    """A number, a label, TRUE or FALSE, with its spelling."""

    value: float | str | bool
    text: str


@dataclass(frozen=True)
class Call:
    """A function or an operator, with its arguments. Brackets are the function "("."""

    function: str
    arguments: tuple["Node", ...] = ()
    keywords: tuple[tuple[str, "Node"], ...] = ()


Node = Column | Constant | Call

DOT = Call(".")
CONSTANTS: dict[str, float | bool] = {
    **dict.fromkeys(["TRUE", "True", "T"], True),
    **dict.fromkeys(["FALSE", "False", "F"], False),
    **dict.fromkeys(["pi", "np.pi"], 3.141592653589793),
    **dict.fromkeys(["Inf", "np.inf"], float("inf")),
}
# From the loosest to the tightest.
BINARY = {"~": 0, "|": 1, "&": 2, "+": 5, "-": 5, "*": 6, "/": 6, ":": 8, "^": 10}
BINARY |= dict.fromkeys(["==", "!=", "<", "<=", ">", ">="], 4)
BINARY |= dict.fromkeys(["%in%", "%%", "%/%"], 7)
UNARY = {"!": 3, "-": 9, "+": 9}
SPELLINGS = {"**": "^", "%": "%%", "//": "%/%", "−": "-"}

TOKEN = re.compile(
    r"""`(?P<quoted>[^`]*)`
    | (?P<label>'[^']*'|"[^"]*")
    | (?P<number>(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?)L?(?![\w.])
    | (?P<name>(?:[\w.]|[^\s\x00-\x7f−])+)
    | (?P<symbol>%in%|%%|%/%|\*\*|//|[=!<>]=|\S)""",
    re.VERBOSE,
)


class Parser:
    """A precedence-climbing parser, which knows the names of the data's columns."""

    def __init__(self, text: str, columns: Collection[str]) -> None:
        self.text = text
        self.columns = columns
        self.tokens = list(TOKEN.finditer(text))
        self.position = 0

    def parse(self) -> Node:
        """Return the whole text as a tree."""
        node = self._expression(0)
        if self.position < len(self.tokens):
            raise self._unexpected()
        return node

    def _symbol(self, ahead: int = 0) -> str:
        """Return the operator or bracket that comes next, or nothing if something else does."""
        if self.position + ahead >= len(self.tokens):
            return ""
        symbol = self.tokens[self.position + ahead]["symbol"] or ""
        return SPELLINGS.get(symbol, symbol)

    def _take(self, symbol: str) -> bool:
        found = self._symbol() == symbol
        self.position += found
        return found

    def _unexpected(self) -> ValueError:
        problem = "it ends too soon"
        if self.position < len(self.tokens):
            problem = f"{self.tokens[self.position][0]!r} is out of place"
        return ValueError(f"cannot read the formula {self.text!r}: {problem}{self._backticks()}")

    def _backticks(self) -> str:
        """Advise backticks if the formula holds a column's name without those that it needs."""
        for name in self.columns:
            if name in self.text and quote(name) not in self.text:
                return f". Put a name with spaces or symbols in backticks: {quote(name)}"
        return ""

    def _expression(self, least: int) -> Node:
        """Read operands for as long as the operators between them bind at least this tightly."""
        node = self._operand()
        while BINARY.get(operator := self._symbol(), -1) >= least:
            self.position += 1
            tighter = BINARY[operator] + (operator != "^")  # a^b^c is a^(b^c)
            node = Call(operator, (node, self._expression(tighter)))
        return node

    def _operand(self) -> Node:
        if (operator := self._symbol()) in UNARY:
            self.position += 1
            return Call(operator, (self._expression(UNARY[operator]),))
        if self._take("("):
            inner = self._expression(1)
            if not self._take(")"):
                raise self._unexpected()
            return Call("(", (inner,))
        if self._take("["):
            return self._call("c", "]")
        if operator or self.position == len(self.tokens):
            raise self._unexpected()
        token = self.tokens[self.position]
        self.position += 1
        if token["label"]:
            return Constant(token["label"][1:-1], repr(token["label"][1:-1]))
        if token["number"]:
            return Constant(float(token["number"]), token["number"])
        if token["name"] and self._take("("):
            return self._call(token["name"], ")")
        return self._name(token["name"] or token["quoted"])

    def _name(self, name: str) -> Node:
        if name in self.columns:
            return Column(name)
        if name in CONSTANTS:
            return Constant(CONSTANTS[name], name)
        if name == ".":
            return DOT
        if name.startswith("contr."):
            raise ValueError(
                f"{name} is not supported. A factor's coding does not change any probability or "
                "prediction: to choose its baseline, write relevel(g, ref='a')"
            )
        hint = suggest(name, self.columns) + self._backticks().removeprefix(".")
        raise ValueError(f"the data has no column {name!r}. {hint}")

    def _call(self, function: str, closing: str) -> Call:
        arguments: list[Node] = []
        keywords: list[tuple[str, Node]] = []
        while not self._take(closing):
            if (arguments or keywords) and not self._take(","):
                raise self._unexpected()
            if self._symbol(ahead=1) == "=":
                name = self.tokens[self.position][0]
                self.position += 2
                keywords.append((name, self._expression(1)))
            else:
                arguments.append(self._expression(1))
        return Call(function, tuple(arguments), tuple(keywords))


def quote(name: str) -> str:
    """Return a column's name as a formula must spell it."""
    token = TOKEN.fullmatch(name)
    return name if token and token["name"] else f"`{name}`"


def spell(node: Node, as_label: bool = False) -> str:
    """Write an expression as it can be typed, or as tables label it: with no backticks."""
    if isinstance(node, Column):
        return node.name if as_label else quote(node.name)
    if isinstance(node, Constant):
        return node.text
    parts = [spell(argument, as_label) for argument in node.arguments]
    if node == DOT:
        return "."
    if node.function in UNARY and len(parts) == 1:
        return node.function + parts[0]
    if node.function in BINARY:
        tight = {":": ":", "^": " ** " if as_label else "^"}
        return tight.get(node.function, f" {node.function} ").join(parts)
    parts += [f"{name}={spell(value, as_label)}" for name, value in node.keywords]
    return f"{node.function.strip('(')}({', '.join(parts)})"


def columns_in(*nodes: Node) -> list[str]:
    """Return the names of the columns that some expressions use, in order and once each."""
    names: list[str] = []
    for node in nodes:
        if isinstance(node, Column):
            names.append(node.name)
        elif isinstance(node, Call):
            names += columns_in(*node.arguments, *(value for _, value in node.keywords))
    return list(dict.fromkeys(names))
