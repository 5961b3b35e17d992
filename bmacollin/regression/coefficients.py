"""The posterior of the coefficients, on the scale of the user's own columns."""

from functools import cached_property

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.special import ndtr

from bmacollin._common import Floats, Ints, check_between, suggest
from bmacollin.design.design import Design
from bmacollin.regression.mixture import Mixture
from bmacollin.regression.students import Students
from bmacollin.search.posterior import Posterior

COMPONENTS = 2**16


def tails(level: float) -> tuple[float, float]:
    """Return the quantiles that end an equal-tailed interval."""
    check_between("level", level, 0, 1)
    return (1 - level) / 2, (1 + level) / 2


class Coefficients:
    """The intercept and the slopes. Each is a spike at zero, and a slab where its term is in.

    Attributes
    ----------
    names : list of str
    targets : sparse array
        Each coefficient, as a linear function of the standardised ones.
    term : array
        Each one's number among the free terms, or -1 if every model holds it.
    inclusion : array
        The probability of each slab.
    mean, sd : arrays
        Of each slab. They are zero if it has no probability.
    """

    def __init__(self, design: Design, posterior: Posterior) -> None:
        basis = design.basis
        self.posterior = posterior
        self.names = design.coefficients
        intercept = np.append(design.n**-0.5, -basis.centre @ basis.transform)
        slopes = basis.transform[np.flatnonzero(basis.kept)]
        slopes = sparse.csr_array(
            (slopes.data, slopes.indices + 1, slopes.indptr), (slopes.shape[0], len(intercept))
        )
        self.targets = sparse.vstack([sparse.csr_array(intercept[None]), slopes], format="csr")
        self.term = np.append(-1, design.free_number[design.owner])
        moments = posterior.moments
        self.inclusion = np.append(moments.inclusion, 1)[self.term]
        mean = self.targets @ moments.mean
        variance = np.sum((self.targets @ moments.covariance) * self.targets.toarray(), axis=1)
        share = np.where(self.inclusion > 0, self.inclusion, np.inf)
        self.mean = (mean / share).astype(float)
        between = (1 - self.inclusion) * self.mean**2
        self.sd = np.sqrt(np.maximum(variance / share - between, 0)).astype(float)

    @cached_property
    def mixture(self) -> Mixture:
        """The models behind intervals and draws."""
        return Mixture(self.posterior, COMPONENTS, cover_rare=True)

    def slabs(self, rows: Ints) -> Students:
        """Return the posterior of some coefficients, given that they are in the model."""
        students = self.mixture.project(self.targets[rows].toarray())
        return self.mixture.given(students, self.term[rows]).matched(self.mean[rows], self.sd[rows])

    def table(
        self, level: float | None, conditional: bool, rows: Ints | None = None
    ) -> pd.DataFrame:
        """Return `Fit.coef`, or some of its rows."""
        rows = np.arange(len(self.names)) if rows is None else rows
        inclusion = self.inclusion[rows]
        held = np.where(inclusion > 0, 1, np.nan) if conditional else inclusion
        mean = self.mean[rows]
        table = {"mean": held * mean}
        table["sd"] = np.sqrt(held * (self.sd[rows] ** 2 + (1 - held) * mean**2))
        if level is not None:
            table["lower"], table["upper"] = self._intervals(rows, held, level).T
        if self.posterior.accuracy.method == "mcmc":
            table["error"] = self._errors(rows, conditional)
        return pd.DataFrame(table, [self.names[row] for row in rows]) + 0  # no -0

    def _errors(self, rows: Ints, conditional: bool) -> Floats:
        """Return the Monte Carlo errors of the means."""
        error = self.posterior.error_of_mean(self.targets[rows])
        # A conditional mean is a ratio, whose error this bounds unless the two parts pull apart.
        return (
            error / np.where(self.inclusion[rows] > 0, self.inclusion[rows], np.nan)
            if conditional
            else error
        )

    def _intervals(self, rows: Ints, held: Floats, level: float) -> Floats:
        quantiles = tails(level)
        wide = np.flatnonzero(held > quantiles[0])  # the others' intervals are the spike alone

        def work(block: slice) -> Floats:
            slabs = self.slabs(rows[wide[block]])
            ends = [slabs.quantile_with_spike(held[wide[block]], q) for q in quantiles]
            return np.column_stack(ends)

        intervals = np.outer(held, [0, 0])
        intervals[wide] = self.mixture.in_blocks(work, len(wide))
        return intervals

    def positive(self) -> Floats:
        """Return each coefficient's probability of being positive, given that it is in."""
        with np.errstate(all="ignore"):
            shares = ndtr(self.mean / self.sd)  # good enough for a term that is hardly ever in
        rows = np.flatnonzero(self.inclusion > 0.005)
        shares[rows] = self.mixture.in_blocks(
            lambda block: self.slabs(rows[block]).above(0), len(rows)
        )
        return np.clip(shares, 0, 1)

    def density(self, name: str, points: int) -> pd.Series:
        """Return `Fit.density`."""
        if name not in self.names:
            raise ValueError(f"there is no coefficient {name!r}. {suggest(name, self.names)}")
        row = self.names.index(name)
        slab = self.slabs(np.array([row]))
        low, high = (slab.quantile(np.array([q]))[0] for q in (0.001, 0.999))
        x = np.linspace(low, high, points)
        curve = pd.Series(self.inclusion[row] * np.exp(slab.log_density(x)), x, name=name)
        curve.attrs["inclusion"] = self.inclusion[row]
        return curve

    def draw(self, count: int, seed: int) -> Floats:
        """Return rows of the coefficients, each followed by sigma."""
        standardised, sigma = self.mixture.draw(count, np.random.default_rng(seed))
        return np.column_stack([standardised @ self.targets.T, sigma])
