"""The right side of a formula as a list of terms, and which terms need which.

This is the notation of Wilkinson and Rogers (1973). A term is a product of variables, and a
variable is a column or an expression such as ``log(x)``.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from itertools import combinations

from bmacollin.formula.syntax import DOT, Call, Column, Constant, Node, columns_in, spell

MAX_COLUMNS = 5000  # their cross-products take 200 MB

Term = tuple[Node, ...]
Terms = dict[frozenset[Node], Term]  # a:b and b:a are one term, spelt as it was first written

INTERCEPT: Terms = {frozenset(): ()}
NO_INTERCEPT = "every model has an intercept: remove the '- 1' or '0 +'"


def check_width(columns: int) -> None:
    """Refuse a formula that is too wide, before its columns are built."""
    if columns > MAX_COLUMNS:
        raise ValueError(
            f"the formula makes at least {columns:,} columns, and the limit is {MAX_COLUMNS:,}"
        )


def spell_term(term: Term, as_label: bool = False) -> str:
    """Write a term as a formula would."""
    return ":".join(spell(variable, as_label) for variable in term)


def expand(right: Node, dot: list[str]) -> list[Term]:
    """Return the terms, with main effects first. `dot` names the columns that ``.`` stands for."""
    terms = [term for term in _expand(right, dot).values() if term]
    check_width(len(terms))
    return sorted(terms, key=len)


def _expand(node: Node, dot: list[str]) -> Terms:
    if node == DOT:
        return _collect((Column(name),) for name in dot)
    if isinstance(node, Constant):
        if node.value == 1:
            return INTERCEPT
        if node.value == 0:
            raise ValueError(NO_INTERCEPT)
        raise ValueError(
            f"{node.text} is not a term. Put arithmetic inside I(), as in I(x / 2), and a "
            "column's name inside `backticks`"
        )
    if isinstance(node, Column):
        return _collect([(node,)])
    if node.function == "(":
        return _expand(node.arguments[0], dot)
    if node.function in ("+", "-"):
        return _sum(node, dot)
    if node.function == "^":
        return _power(node, dot)
    if node.function in ("*", ":", "/", "%in%") and not _is_membership(node):
        return _product(node, dot)
    if node.function == "|":
        raise ValueError(
            f"random effects such as ({spell(node)}) are not supported. For an intercept in each "
            f"group, add C({spell(node.arguments[1])}) and name it in always=. For 'or', write "
            f"I({spell(node)})"
        )
    return _collect([(node,)])


def _collect(terms: Iterable[Term]) -> Terms:
    collected: Terms = {}
    for term in terms:
        collected.setdefault(frozenset(term), tuple(dict.fromkeys(term)))
        if len(collected) > 10 * MAX_COLUMNS:  # a few may yet be subtracted, but not so many
            check_width(len(collected))
    return collected


def _is_membership(node: Call) -> bool:
    """Whether this is ``g %in% c('a', 'b')``, rather than one term nested in another."""
    return node.function == "%in%" and not columns_in(node.arguments[1])


def _sum(node: Node, dot: list[str]) -> Terms:
    # A loop, since a sum of thousands of terms is too deep for recursion.
    signed = []
    while isinstance(node, Call) and node.function in ("+", "-"):
        signed.append((node.function, node.arguments[-1]))
        node = node.arguments[0] if len(node.arguments) == 2 else Constant(1.0, "1")
    terms = dict(_expand(node, dot))
    for sign, operand in reversed(signed):
        for key, term in _expand(operand, dot).items():
            if sign == "+":
                terms.setdefault(key, term)
            elif term:
                terms.pop(key, None)
            else:
                raise ValueError(NO_INTERCEPT)
    return terms


def _cross(left: Terms, right: Terms) -> Terms:
    return _collect(a + b for a in left.values() for b in right.values())


def _not_arithmetic(node: Call) -> ValueError:
    return ValueError(
        f"{spell(node)} adds nothing: outside I(), '{node.function}' combines terms and is not "
        f"arithmetic. Write I({spell(node).replace(':', ' * ')})"
    )


def _product(node: Call, dot: list[str]) -> Terms:
    if any(isinstance(operand, Constant) for operand in node.arguments):
        raise _not_arithmetic(node)
    left, right = (_expand(operand, dot) for operand in node.arguments)
    if len(left) == len(right) == 1 and min(right) <= min(left):
        raise _not_arithmetic(node)
    if node.function == "/":
        outer = _collect([sum(left.values(), ())])
        return _collect([*left.values(), *_cross(outer, right).values()])
    if node.function == "%in%":
        return _cross(left, _collect([sum(right.values(), ())]))
    products = _cross(left, right)
    if node.function == ":":
        return products
    return _collect([*left.values(), *right.values(), *products.values()])


def _power(node: Call, dot: list[str]) -> Terms:
    base = _expand(node.arguments[0], dot)
    exponent = node.arguments[1]
    order = exponent.value if isinstance(exponent, Constant) else None
    if not isinstance(order, float) or not order.is_integer() or order < 1:
        raise _not_arithmetic(node)
    terms = base
    for _ in range(min(int(order), len(base)) - 1):
        terms = _collect([*terms.values(), *_cross(terms, base).values()])
    if len(terms) == len(base) and order > 1:
        raise _not_arithmetic(node)
    return terms


def parents(terms: Sequence[Term]) -> list[list[int]]:
    """Return, for each term, the others that a model must hold with it.

    Seen as monomials, they are those that divide it: the main effects of an interaction, and the
    lower powers of a power. Without them the fit would depend on where each scale has its zero.
    """
    monomials = []
    by_base = defaultdict(list)
    for number, term in enumerate(terms):
        monomial: Counter[Node | None] = Counter()
        for variable in term:
            base, degree = _as_power(variable)
            monomial[base] += degree
        monomials.append(monomial)
        by_base[frozenset(monomial)].append(number)
    found = []
    for monomial in monomials:
        candidates = (i for bases in _subsets(monomial) for i in by_base.get(bases, []))
        found.append(sorted(i for i in candidates if monomials[i] < monomial))
    return found


def _subsets(items: Iterable[Node | None]) -> list[frozenset[Node | None]]:
    items = list(items)
    sizes = range(1, len(items) + 1)
    return [frozenset(chosen) for size in sizes for chosen in combinations(items, size)]


def _as_power(node: Node) -> tuple[Node | None, int]:
    """Return (x, d) if the node is a polynomial of degree d in x. A constant is (None, 0)."""
    if isinstance(node, Column):
        return node, 1
    if isinstance(node, Constant) or node.function.removeprefix("np.") in CONSTANT_FUNCTIONS:
        return None, 0
    powers = [_as_power(argument) for argument in node.arguments]
    bases = {base for base, _ in powers} - {None}
    degrees = [degree for _, degree in powers]
    if not bases:
        return None, 0
    if len(bases) == 1:
        if node.function in ("I", "(", "center", "scale", "+", "-"):
            return bases.pop(), max(degrees)
        if node.function == "*" or (node.function == "/" and degrees[1] == 0):
            return bases.pop(), sum(degrees)
        if node.function == "np.square":
            return bases.pop(), 2 * degrees[0]
        last = node.arguments[-1]
        if node.function in ("^", "np.power") and isinstance(last, Constant):
            order = last.value
            if isinstance(order, float) and order.is_integer() and order > 0:
                return bases.pop(), degrees[0] * int(order)
    return node, 1


CONSTANT_FUNCTIONS = {"mean", "median", "sd", "std", "var", "min", "max", "sum", "quantile"}


def check_margins(terms: Sequence[Term], factors: set[Node]) -> None:
    """Refuse two interactions that share a part which the formula lacks.

    In ``g:z + h:z`` each term holds the common slope of z. Whichever was given it, the answer
    would depend on their order.
    """
    present = {frozenset(term) for term in terms}
    holding = defaultdict(list)
    for term in terms:
        for variable in term:
            holding[variable].append(frozenset(term))
    for term in terms:
        for dropped in _subsets(factors.intersection(term)):
            margin = tuple(variable for variable in term if variable not in dropped)
            if not margin or frozenset(margin) in present:
                continue
            holders = [other for other in holding[margin[0]] if other.issuperset(margin)]
            for other in holders:
                common = other.intersection(term)
                if not any(holder <= common for holder in holders):
                    rival = next(each for each in terms if frozenset(each) == other)
                    raise ValueError(
                        f"{spell_term(term)} and {spell_term(rival)} overlap in "
                        f"{spell_term(margin)}, so add '+ {spell_term(margin)}' to the formula"
                    )
