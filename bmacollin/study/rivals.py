"""The lecture's rivals to BMA, each on a whole batch of data sets at once.

A rival takes ``[X y]'[X y]``, shaped (p + 1, p + 1, batch), which it overwrites, with the number
of rows and the null model's degrees of freedom. It returns coefficients, shaped (p, batch), that
are exactly zero for the predictors that it leaves out. `simulate` defines each one.
"""

import numpy as np
from scipy.special import stdtrit

from bmacollin._common import Floats, Ints

LEVEL = 0.05  # of each two-sided t-test
MOVES = 50  # for each predictor. Paths are far shorter: this only ends a cycle caused by rounding


def sweep(a: Floats, column: int | Ints) -> None:
    """Move a column into the model, or out of it: the same column, or one for each data set.

    Afterwards ``a[-1, -1]`` is the RSS. For the columns in the model, ``a`` holds ``-(X'X)^-1``,
    and ``a[:, -1]`` their coefficients. For the others it holds the residuals' cross-products.

    References
    ----------
    Goodnight (1979). A tutorial on the SWEEP operator. The American Statistician 33, 149-158.
    """
    each = slice(None) if isinstance(column, int) else np.arange(a.shape[-1])
    old = a[:, column, each].copy()
    pivot = old[column, each]  # negative if the column is leaving
    slope = old / pivot
    for row, entry in zip(a, old, strict=True):
        row -= entry * slope
    new = old / abs(pivot)
    new[column, each] = -1 / pivot
    a[:, column, each] = new
    a.swapaxes(0, 1)[:, column, each] = new


def _full_model(a: Floats) -> Floats:
    for column in range(len(a) - 1):
        sweep(a, column)
    return a


def _critical_f(df: int | Ints) -> Floats:
    return stdtrit(df, 1 - LEVEL / 2) ** 2


def t_tests(a: Floats, n: int, df: int) -> Floats:
    """Keep the full model's significant coefficients."""
    a = _full_model(a)
    coef = a[:-1, -1]
    residual_df = df - len(coef)
    variance = np.diagonal(a).T[:-1] * (a[-1, -1] / -residual_df)
    return coef * (coef**2 > _critical_f(residual_df) * variance)


def stepwise(a: Floats, n: int, df: int) -> Floats:
    """Drop the weakest predictor if it is not significant, or else add the strongest if it is."""
    p = len(a) - 1
    critical = _critical_f(df - np.arange(p + 1))  # by the size of the larger model
    coef = np.zeros((p, a.shape[-1]))
    going = np.arange(a.shape[-1])  # the data sets that are still in `a`
    for _ in range(MOVES * p):
        diagonal = np.diagonal(a).T[:-1]
        inside = diagonal < 0
        coef[:, going] = a[:-1, -1] * inside
        size = inside.sum(axis=0)
        larger = np.minimum(size + 1, p)
        rss = a[-1, -1]
        change = a[:-1, -1] ** 2 / abs(diagonal)  # in the RSS, if that predictor moves
        loss = np.where(inside, change, np.inf)
        gain = np.where(inside, 0, change)
        least = loss.min(axis=0)
        most = gain.max(axis=0)
        drop = least * (df - size) < critical[size] * rss
        add = most * (df - larger) > critical[larger] * (rss - most)
        moving = np.flatnonzero(drop | add)
        if not moving.size:
            break
        column = np.where(drop, loss == least, gain == most).take(moving, axis=-1).argmax(axis=0)
        a = a.take(moving, axis=-1)
        going = going[moving]
        sweep(a, column)
    return coef


def lasso(a: Floats, n: int, df: int) -> Floats:
    """Follow the lasso's path from knot to knot, and keep the knot with the least BIC.

    Between knots, ``a[:, -1] + penalty * slope`` gives the coefficient of each predictor in the
    model, and ``x'(y - Xb)`` for each of the others. One leaves when the first reaches zero, and
    one enters when the second reaches the penalty in size.

    References
    ----------
    Efron, Hastie, Johnstone and Tibshirani (2004). Least angle regression. Annals of Statistics
    32, 407-499. Zou, Hastie and Tibshirani (2007). On the "degrees of freedom" of the lasso.
    Annals of Statistics 35, 2173-2192.
    """
    p = len(a) - 1
    variance = _full_model(a.copy())[-1, -1] / (df - p)
    best = np.zeros((p, a.shape[-1]))
    least_bic = np.full(a.shape[-1], np.inf)
    sign = np.zeros_like(best)  # of each coefficient, and 0 outside the model
    going = np.arange(a.shape[-1])  # the data sets that are still in `a`
    for _ in range(MOVES * p):
        end = a[:-1, -1]  # where this stretch of the path would end, with no penalty
        slope = np.einsum("ijb,jb->ib", a[:-1, :-1], sign)
        inside = sign != 0
        speed = np.where(inside, sign * slope, 1 - np.sign(end) * slope)
        will_move = (sign * end <= 0) & (speed > 0)
        knots = np.divide(abs(end), speed, out=np.zeros_like(end), where=will_move)
        penalty = knots.max(axis=0)
        moves = will_move & (knots == penalty)

        coef = (end + penalty * slope) * (inside & ~moves)
        rss = a[-1, -1] - penalty**2 * (sign * slope).sum(axis=0)
        bic = rss / variance[going] + np.log(n) * (coef != 0).sum(axis=0)
        better = np.flatnonzero(bic < least_bic[going])
        best[:, going[better]] = coef.take(better, axis=-1)
        least_bic[going[better]] = bic[better]

        moving = np.flatnonzero(penalty > 0)
        if not moving.size:
            break
        column = moves.take(moving, axis=-1).argmax(axis=0)
        sign[column, moving] = np.sign(end[column, moving]) * ~inside[column, moving]
        sign = sign.take(moving, axis=-1)
        a = a.take(moving, axis=-1)
        going = going[moving]
        sweep(a, column)
    return best


RIVALS = {"stepwise": stepwise, "lasso": lasso, "t-tests": t_tests}
