"""The functions and operators that a formula may use, and the evaluation of an expression.

Each one either works row by row, or keeps what it learnt from the fitted rows in a `memory`. So
a row's value never depends on which other rows are predicted with it.
"""

from collections.abc import Callable, Mapping
from functools import partial, reduce
from inspect import signature

import numpy as np
import pandas as pd
from scipy.special import expit, logit

from bmacollin._common import Bools, Floats, suggest
from bmacollin.formula import curves, factors
from bmacollin.formula.syntax import Column, Constant, Node, spell
from bmacollin.formula.values import Memory, Value, is_numeric, labels, numbers, whole

Function = Callable[..., Value]


def _identity(x: Value) -> Value:
    return x


def _log(x: Value, base: Value | None = None) -> Floats:
    return np.log(numbers(x)) / (1 if base is None else np.log(numbers(base)))


def _round(x: Value, digits: Value = 0) -> Floats:
    return np.round(numbers(x), whole("digits", digits, -300))


def _ifelse(test: Value, yes: Value, no: Value) -> np.ndarray:
    convert = numbers if is_numeric(yes) and is_numeric(no) else labels
    condition = numbers(test)
    if np.isnan(condition).any():
        raise ValueError("its test is not a number in some rows")
    return np.where(condition != 0, convert(yes), convert(no))


def _equal(a: Value, b: Value) -> Bools:
    if is_numeric(a) and is_numeric(b):
        return _compare(np.equal, a, b)
    if isinstance(a, list) or isinstance(b, list):
        raise ValueError("to compare with several values, write g %in% c('a', 'b')")
    return labels(a) == labels(b)


def _compare(ufunc: np.ufunc, *values: Value) -> Bools:
    """Apply a comparison or a logical operator, which would turn NaN into an answer."""
    arrays = [numbers(value) for value in values]
    if any(np.isnan(array).any() for array in arrays):
        raise ValueError("it compares something that is not a number in some rows")
    return ufunc(*arrays)


def _combine(*values: Value) -> list[Value]:
    items = [item for value in values for item in (value if isinstance(value, list) else [value])]
    if any(np.ndim(item) for item in items):
        raise ValueError("c() takes single numbers or labels, not columns")
    return items


def _sequence(start: Value, to: Value, by: Value = 1.0) -> list[Value]:
    first, last, step = (float(numbers(value)) for value in (start, to, by))
    if not step or not 0 <= (last - first) / step < 1e5:
        raise ValueError("the sequence must lead from its start to its end in under 100,000 steps")
    return list(first + step * np.arange(int((last - first) / step + 1e-10) + 1))


def _summary(statistic: Function, x: Value, *, na_rm: bool = False, memory: Memory) -> Value:
    if not memory:
        memory["value"] = statistic(numbers(x))
    return memory["value"]


def _quantile(x: Value, probs: Value | None = None, *, memory: Memory) -> Value:
    if not memory:
        shares = np.linspace(0, 1, 5) if probs is None else np.array(probs, float)
        memory["value"] = np.quantile(numbers(x), shares).tolist()
    return memory["value"]


def _elementwise(ufunc: np.ufunc, *values: Value) -> Floats:
    if len(values) != ufunc.nin:  # NumPy would write its result into the next one
        raise ValueError(f"it takes {ufunc.nin} argument(s), not {len(values)}")
    return ufunc(*map(numbers, values))


def _plus(a: Value, b: Value = 0.0) -> Floats:
    return numbers(a) + numbers(b)


def _minus(a: Value, b: Value | None = None) -> Floats:
    return -numbers(a) if b is None else numbers(a) - numbers(b)


_SAME_NAME = "log2 log10 log1p exp expm1 sqrt abs sign floor trunc sin cos tan sinh cosh tanh"
ELEMENTWISE = {name: getattr(np, name) for name in _SAME_NAME.split()} | {
    "*": np.multiply,
    "/": np.divide,
    "^": np.power,
    "%%": np.mod,
    "%/%": np.floor_divide,
    "asin": np.arcsin,
    "acos": np.arccos,
    "atan": np.arctan,
    "asinh": np.arcsinh,
    "ceiling": np.ceil,
    "as.integer": np.trunc,
    "as.numeric": np.positive,
    "qlogis": logit,
    "plogis": expit,
}
COMPARISONS = {
    "<": np.less,
    "<=": np.less_equal,
    ">": np.greater,
    ">=": np.greater_equal,
    "&": np.logical_and,
    "|": np.logical_or,
    "!": np.logical_not,
}
SUMMARIES: dict[str, Function] = {
    "mean": np.mean,
    "median": np.median,
    "min": np.min,
    "max": np.max,
    "sum": np.sum,
    "sd": partial(np.std, ddof=1),
    "var": partial(np.var, ddof=1),
    "np.std": np.std,
    "np.var": np.var,
}
FUNCTIONS: dict[str, Function] = {
    **{name: partial(_elementwise, ufunc) for name, ufunc in ELEMENTWISE.items()},
    **{name: partial(_compare, ufunc) for name, ufunc in COMPARISONS.items()},
    **{name: partial(_summary, statistic) for name, statistic in SUMMARIES.items()},
    **dict.fromkeys(["C", "factor", "as.factor", "ordered", "as.character"], factors.factor),
    "(": _identity,
    "I": _identity,
    "+": _plus,
    "-": _minus,
    "==": _equal,
    "!=": lambda a, b: ~_equal(a, b),
    "%in%": lambda x, values: np.isin(labels(x), labels(values)),
    ":": _sequence,
    "seq": _sequence,
    "c": _combine,
    "log": _log,
    "round": _round,
    "ifelse": _ifelse,
    "np.where": _ifelse,
    "pmin": lambda *values: reduce(np.minimum, map(numbers, values)),
    "pmax": lambda *values: reduce(np.maximum, map(numbers, values)),
    "quantile": _quantile,
    "relevel": factors.relevel,
    "cut": factors.cut,
    "interaction": factors.interaction,
    "center": curves.center,
    "scale": curves.scale,
    "poly": curves.poly,
    "bs": curves.bs,
    "ns": curves.ns,
}

ACROSS_ROWS = "rank lag lead diff cumsum cumprod cummax cummin sort rev order shift roll ave length"
ADVICE = {
    **dict.fromkeys(
        ACROSS_ROWS.split(),
        "A row's prediction would depend on the other rows. Make it a column of the data, or use "
        "center() or scale(), which remember the fitted rows.",
    ),
    **dict.fromkeys(["s", "cr", "cs", "cc", "rcs", "lo"], "For a curve, write ns(x, df=4)."),
    **dict.fromkeys(["Treatment", "treatment", "Sum"], "Write relevel(g, ref='a')."),
    "ln": "Write log(x).",
    "clip": "Write pmin(pmax(x, low), high).",
    "standardize": "Write scale(x).",
    "Q": "Put the name in `backticks`.",
    "na": "Pass missing='drop', or fill in the column first.",
    "cbind": "There is one response. For successes and failures, give each trial a row.",
    "offset": "It must stand alone on the right, as in y ~ x + offset(log(t)).",
    ".": "'.' stands for terms, so it cannot be inside a function or on the left.",
}


def _find(name: str) -> Function:
    plain = name.removeprefix("np.").removeprefix("splines.")
    if function := FUNCTIONS.get(name) or FUNCTIONS.get(plain):
        return function
    ufunc = getattr(np, plain, None) if name.startswith("np.") else None
    if isinstance(ufunc, np.ufunc) and ufunc.signature is None and ufunc.nout == 1:
        return partial(_elementwise, ufunc)
    owner, _, method = name.rpartition(".")
    advice = ADVICE.get(method or name)
    if not advice and owner and method in FUNCTIONS:
        advice = f"Write {method}({owner})."
    advice = advice or suggest(name, (known for known in FUNCTIONS if known[0].isalpha()))
    raise ValueError(f"a formula cannot use {name}(). {advice}")


def evaluate(node: Node, data: Mapping[str, pd.Series], memories: dict[Node, Memory]) -> Value:
    """Return the value of an expression. The first evaluation fills `memories`."""
    if isinstance(node, Column):
        return data[node.name]
    if isinstance(node, Constant):
        return node.value
    function = _find(node.function)
    arguments = [evaluate(argument, data, memories) for argument in node.arguments]
    keywords: dict[str, Value | Memory] = {
        name.replace(".", "_"): evaluate(value, data, memories) for name, value in node.keywords
    }
    parameters = signature(function).parameters
    if "memory" in parameters:
        keywords["memory"] = memories.setdefault(node, {})
    try:
        with np.errstate(all="ignore"):  # the caller names the row of any value that is not finite
            return function(*arguments, **keywords)
    except ValueError as error:
        raise ValueError(f"cannot evaluate {spell(node)}: {error}") from None
    except TypeError:
        names = ", ".join(name.replace("_", ".") for name in parameters if name != "memory")
        raise ValueError(
            f"cannot evaluate {spell(node)}: the form is {node.function}({names})"
        ) from None
