"""Maximum likelihood for many generalised linear models at once, by Newton's method.

The models of a batch have equally many columns, and lie along the last axis of each array.
"""

from collections.abc import Callable
from functools import cached_property
from typing import NamedTuple

import numpy as np

from bmacollin._common import Bools, Floats, Ints
from bmacollin.likelihoods.families import Family
from bmacollin.regressions import cholesky, invert

TIGHT = 1e-9  # a fit is done when Newton's step would lower the deviance by less
MOST_STEPS = 200
FEW_COLUMNS = 28  # with no more, one product of matrices gives every model's information
ROWS = 1024  # in hand at once
TILE = 2**16  # rows times models in hand at once


class NotConvergedError(ValueError):
    """Newton's method did not find the maximum for a model with these columns."""

    def __init__(self, columns: list[int]) -> None:
        super().__init__(columns)
        self.columns = columns


class Local(NamedTuple):
    """The deviance of some models at their present coefficients, and its local shape."""

    deviance: Floats
    system: Floats  # (k, k + 1, models): the information, and then the score


class Solution(NamedTuple):
    """Fitted models."""

    deviance: Floats
    estimate: Floats  # (k, models)
    root: Floats  # (k, k, models): the Cholesky factor of the information
    separated: Bools  # whether the likelihood goes on rising for ever in some direction


def back_substitute(root: Floats) -> Floats:
    """Solve each upper triangular system, whose right side is its last column."""
    k = len(root)
    solution = root[:, k].copy()
    for j in range(k - 1, -1, -1):
        solution[j] -= np.einsum("cb,cb->b", root[j, j + 1 : k], solution[j + 1 :])
        solution[j] /= root[j, j]
    return solution


class Newton:
    """The rows of a regression. `z` holds its columns as rows, and they are of length 1."""

    def __init__(self, family: Family, z: Floats, y: Floats, offset: Floats) -> None:
        self.family = family
        self.z = z
        self.y = y
        self.offset = offset
        self.gram = z @ z.T
        self.with_y = z @ y
        self.saturated = family.saturated(y) - y @ offset
        # Rounding limits how well a deviance can be known.
        self.rounding = 1e-14 * (abs(self.saturated) + y.sum() + len(y))

    @cached_property
    def pairs(self) -> Floats:
        """The products of each pair of columns, shaped (rows, pairs)."""
        first, second = np.triu_indices(len(self.z))
        products = np.empty((len(self.y), len(first)), self.z.dtype)
        for start in range(0, len(self.y), ROWS):
            z = self.z[:, start : start + ROWS]
            products[start : start + ROWS] = (z[first] * z[second]).T
        return products

    @cached_property
    def rough(self) -> "Newton":
        """The same problem in single precision, which is twice as quick."""
        single = np.float32
        rough = Newton(self.family, self.z.astype(single), self.y, self.offset.astype(single))
        rough.with_y = self.with_y
        return rough

    def improve(self, columns: Ints, start: Floats) -> Floats:
        """Take one rough step, where it is modest. It needs no safeguard, as `solve` follows."""
        root = cholesky(self.rough.local(columns, start, None).system, len(columns))
        with np.errstate(all="ignore"):
            modest = np.einsum("kb,kb->b", root[:, -1], root[:, -1]) < len(self.y) / 4
            return np.where(modest, start + back_substitute(root), start)

    def local(self, columns: Ints, coefficients: Floats, extra: Floats | None) -> Local:
        """Evaluate models. `extra`, shaped (models, rows), adds so many halves of an event."""
        k, count = columns.shape
        few = len(self.z) <= FEW_COLUMNS and len(self.y) * len(self.z) ** 2 <= 2**26
        by_pairs = few and extra is None and count >= 8
        step = max(TILE // min(len(self.y), ROWS) // (1 if by_pairs else max(k // 2, 1)), 1)
        cumulant = np.zeros(count)
        system = np.zeros((k, k + 1, count))
        with np.errstate(all="ignore"):  # a step that goes too far is halved
            if by_pairs:
                self._add_by_pairs(columns, coefficients, step, cumulant, system)
            else:
                self._add_by_models(columns, coefficients, extra, step, cumulant, system)
            with_y = self.with_y[columns]
            system[:, k] += with_y
            likelihood = np.einsum("kb,kb->b", with_y, coefficients) - cumulant
        return Local(2 * (self.saturated - likelihood), system)

    def _add_by_pairs(
        self, columns: Ints, coefficients: Floats, step: int, cumulant: Floats, system: Floats
    ) -> None:
        k, count = columns.shape
        each = np.arange(count)
        dense = np.zeros((count, len(self.z)), self.z.dtype)
        dense[each, columns] = coefficients
        expected = np.zeros_like(dense)
        products = np.zeros((count, self.pairs.shape[1]), self.z.dtype)
        has_offset = self.offset.any()
        for start in range(0, len(self.y), ROWS):
            rows = slice(start, start + ROWS)
            z = np.ascontiguousarray(self.z[:, rows])
            for first in range(0, count, step):
                models = slice(first, first + step)
                eta = dense[models] @ z
                curve = self.family.curve(eta + self.offset[rows] if has_offset else eta)
                cumulant[models] += curve.cumulant.sum(axis=1)
                expected[models] += curve.mean @ z.T
                products[models] += curve.variance @ self.pairs[rows]
        system[:, k] = -expected[each, columns]
        row_start = np.append(0, np.arange(len(self.z) - 1, 0, -1).cumsum())
        for j in range(k):
            places = each * products.shape[1] + row_start[columns[j]] + columns[j:]
            system[j, j:k] = products.take(places)

    def _add_by_models(
        self,
        columns: Ints,
        coefficients: Floats,
        extra: Floats | None,
        step: int,
        cumulant: Floats,
        system: Floats,
    ) -> None:
        k, count = columns.shape
        for start in range(0, len(self.y), ROWS):
            rows = slice(start, start + ROWS)
            for first in range(0, count, step):
                models = slice(first, first + step)
                x = self.z[columns[:, models].T, rows]
                eta = (coefficients[:, models].T[:, None] @ x)[:, 0] + self.offset[rows]
                loss, mean, variance = self.family.curve(eta)
                if extra is not None:
                    added = extra[models, rows]
                    trials = 1 + self.family.trials * added
                    loss = trials * loss - added / 2 * eta
                    mean = trials * mean - added / 2
                    variance = trials * variance
                cumulant[models] += loss.sum(axis=1)
                system[:, k, models] -= (x @ mean[..., None])[..., 0].T
                system[:, :k, models] += ((x * variance[:, None]) @ x.mT).T

    def solve(
        self,
        columns: Ints,
        start: Floats,
        safe: Floats,
        safe_deviance: float = np.inf,
        tolerance: Callable[[Floats], Floats | float] = lambda _: TIGHT,
        extra: Floats | None = None,
    ) -> Solution:
        """Fit models with these columns, in rising order, shaped (k, models).

        A step that raises the deviance is halved. The first is from `safe` to `start`.
        `tolerance` is told all the deviances so far, and says how precisely each is needed.
        """
        k, count = columns.shape
        result = Solution(
            np.full(count, np.inf),
            np.empty((k, count)),
            np.empty((k, k, count)),
            np.zeros(count, bool),
        )
        active = np.arange(count)
        here = start
        last = np.broadcast_to(safe, start.shape)
        last_deviance = np.full(count, safe_deviance)
        for iteration in range(MOST_STEPS):
            own = columns[:, active]
            deviance, system = self.local(own, here, None if extra is None else extra[active])
            diagonal = np.arange(k), np.arange(k)
            system[diagonal] += 1e-14 * system[diagonal].max(axis=0) + 1e-30  # for separation
            root = cholesky(system, k)
            with np.errstate(all="ignore"):
                step = back_substitute(root)
                fall = np.einsum("kb,kb->b", root[:, k], root[:, k])
            # Separation makes the coefficients huge, and the deviance a difference of huge sums.
            rounding = self.rounding + 1e-15 * np.einsum(
                "kb,kb->b", abs(self.with_y[own]), abs(last)
            )
            good = (deviance <= last_deviance + 100 * rounding + TIGHT) & np.isfinite(fall)
            result.deviance[active] = np.where(good, deviance - fall, np.inf)
            needed = np.broadcast_to(tolerance(result.deviance), count)[active]
            near = np.flatnonzero(good & (fall <= np.maximum(needed, 0.1)))
            moving = np.zeros(len(active), bool)
            moving[near] = self._moves_rows(own[:, near], step[:, near])
            # Closer to a limit than this, the information is singular and the steps are noise.
            needed = np.where(moving, np.clip(needed, 1e-6, 1e-5), needed) + rounding
            done = np.flatnonzero(good & (fall <= needed))
            result.separated[active[done]] = moving[done]
            result.estimate[:, active[done]] = here[:, done] + step[:, done]
            result.root[..., active[done]] = root[:, :k, done]
            going = np.ones(len(active), bool)
            going[done] = False
            if not going.any():
                return result
            if iteration % 2:  # towards a limit each step gains only a factor e, so take several
                step *= np.where(moving & (fall > 1e-5) & (fall < 0.05), 6, 1)
            following = np.where(good, here + step, (here + last) / 2)
            last = np.where(good, here, last)[:, going]
            last_deviance = np.where(good, deviance, last_deviance)[going]
            here = following[:, going]
            active = active[going]
        raise NotConvergedError(columns[:, active[0]].tolist())

    def _moves_rows(self, columns: Ints, step: Floats) -> Bools:
        """Under separation, each step moves some linear predictor by 1 or more, to little gain."""
        moving = np.abs(step).sum(axis=0) ** 2 > 0.5  # a quick bound, as the columns have length 1
        gram = self.gram[columns[:, None, moving], columns[:, moving]]
        moving[moving] = np.einsum("ib,ijb,jb->b", step[:, moving], gram, step[:, moving]) > 0.5
        return moving

    def stabilised(self, columns: Ints, safe: Floats) -> Solution:
        """Fit after adding half an event to each row, times its leverage, and half a non-event.

        The estimates are always finite. For a factor they are those of Firth (1993), which add a
        half to each count.
        """
        parts = []
        step = max(2**22 // (len(self.y) * len(columns)), 1)
        for first in range(0, columns.shape[1], step):
            own = columns[:, first : first + step]
            inverse_root = invert(cholesky(self.gram[own[:, None], own], len(own)))
            leverage = np.sum((inverse_root.T @ self.z[own.T]) ** 2, axis=1)
            start = np.repeat(safe, own.shape[1], axis=1)
            parts.append(self.solve(own, start, safe, extra=leverage))
        return Solution(*(np.concatenate(field, axis=-1) for field in zip(*parts, strict=True)))
