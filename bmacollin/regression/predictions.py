"""Model-averaged predictions of a normal response."""

from functools import cached_property

import numpy as np

from bmacollin._common import Floats
from bmacollin.design.design import NewRows
from bmacollin.regression.coefficients import Coefficients, tails
from bmacollin.regression.mixture import Mixture
from bmacollin.regression.students import Students

BRIEF = 2**12  # components are enough for predictions on which the models mostly agree
DIVERSE = 0.7  # beyond this `Students.diversity`, they do not


class Predictions:
    """The posterior of ``z . coefficients``, plus normal noise of variance ``noise sigma²``."""

    def __init__(self, coefficients: Coefficients) -> None:
        self.coefficients = coefficients
        self.posterior = coefficients.posterior

    @cached_property
    def brief(self) -> Mixture:
        """A smaller mixture than that of the coefficients."""
        return Mixture(self.posterior, BRIEF, cover_rare=False)

    def moments(self, z: Floats, noise: Floats) -> tuple[Floats, Floats]:
        """Return the exact mean and sd for each row."""
        moments = self.posterior.moments
        variance = np.einsum("rp,rp->r", z @ moments.covariance, z) + noise * moments.variance
        return (z @ moments.mean).astype(float), np.sqrt(np.maximum(variance, 0)).astype(float)

    def students(self, mixture: Mixture, z: Floats, noise: Floats) -> Students:
        """Return the distribution for each row."""
        return mixture.project(z, noise).matched(*self.moments(z, noise))

    def quantiles(self, z: Floats, noise: Floats, levels: tuple[float, ...]) -> Floats:
        """Return the quantiles of each row, shaped (rows, levels)."""
        result = self._quantiles(self.brief, z, noise, levels)
        diverse = result[:, -1] > DIVERSE
        if diverse.any():
            detailed = self.coefficients.mixture
            result[diverse] = self._quantiles(detailed, z[diverse], noise[diverse], levels)
        return result[:, :-1]

    def _quantiles(
        self, mixture: Mixture, z: Floats, noise: Floats, levels: tuple[float, ...]
    ) -> Floats:
        """Return the quantiles, followed by `Students.diversity`."""

        def work(rows: slice) -> Floats:
            students = self.students(mixture, z[rows], noise[rows])
            ends = [students.quantile(np.full(len(z[rows]), level)) for level in levels]
            return np.column_stack([*ends, students.diversity()])

        return mixture.in_blocks(work, len(z))

    def fitted(self, z: Floats, offset: Floats) -> Floats:
        """Return the mean of the response in each row."""
        return offset + (z @ self.posterior.moments.mean).astype(float)

    def table(self, rows: NewRows, level: float | None, for_new: bool) -> dict[str, Floats]:
        """Return the columns of `Fit.predict`."""
        noise = for_new / rows.weight
        mean, sd = self.moments(rows.z, noise)
        table = {"mean": rows.offset + mean, "sd": sd}
        if level is not None:
            table["lower"], table["upper"] = (
                rows.offset + self.quantiles(rows.z, noise, tails(level)).T
            )
        return table

    def original(self, rows: NewRows, level: float | None, for_new: bool) -> dict[str, Floats]:
        """Return quantiles, which survive a change of scale as a mean would not."""
        response = self.posterior.likelihood.design.response
        if response.inverse is None:
            raise ValueError(
                f"original=True undoes a log, log1p or sqrt of a normal response, and "
                f"{response.formula.response!r} is none of those"
            )
        levels = (0.5,) if level is None else (0.5, *tails(level))
        values = rows.offset + self.quantiles(rows.z, for_new / rows.weight, levels).T
        with np.errstate(over="ignore"):
            return dict(zip(["median", "lower", "upper"], response.inverse(values), strict=False))

    def log_score(self, rows: NewRows, y: Floats) -> Floats:
        """Return the log density of each response."""
        mixture = self.coefficients.mixture

        def work(block: slice) -> Floats:
            students = self.students(mixture, rows.z[block], 1 / rows.weight[block])
            return students.log_density(y[block] - rows.offset[block])

        return mixture.in_blocks(work, len(y))
