"""Model-averaged predictions of a probability or a rate."""

from collections.abc import Callable
from functools import cached_property

import numpy as np
from scipy.special import logsumexp, roots_hermitenorm

from bmacollin._common import Floats
from bmacollin.design.design import NewRows
from bmacollin.likelihoods.glm import Generalised
from bmacollin.regression.coefficients import Coefficients, tails
from bmacollin.regression.mixture import Mixture
from bmacollin.regression.predictions import Predictions

NODES, NODE_WEIGHTS = roots_hermitenorm(12)


class Rates(Predictions):
    """Each model predicts from its own coefficients, and the predictions are averaged."""

    def __init__(self, coefficients: Coefficients, likelihood: Generalised) -> None:
        super().__init__(coefficients)
        self.likelihood = likelihood
        self.family = likelihood.distribution

    @cached_property
    def mixture(self) -> Mixture:
        """The models that predict. A large data set makes do with fewer."""
        return self.coefficients.mixture if self.likelihood.newton.z.size < 10**5 else self.brief

    @cached_property
    def means(self) -> Floats:
        """The coefficients of each component, shaped (coefficients, components)."""
        identity = np.eye(len(self.likelihood.newton.z))
        return self.mixture.in_blocks(
            lambda rows: self.mixture.project(identity[rows]).location, len(identity)
        )

    def _by_row(self, z: Floats, offset: Floats, work: Callable[[Floats, slice], Floats]) -> Floats:
        means = self.means
        return self.mixture.in_blocks(
            lambda rows: work(z[rows] @ means + offset[rows, None], rows), len(z)
        )

    def fitted(self, z: Floats, offset: Floats) -> Floats:
        return self._by_row(z, offset, lambda eta, _: self.family.mean(eta) @ self.mixture.weight)

    def table(self, rows: NewRows, level: float | None, for_new: bool) -> dict[str, Floats]:
        if for_new:
            raise ValueError(
                f"interval='new' applies only to the normal family. The {self.likelihood.family} "
                "family gives intervals for the probability or rate: use interval='mean'"
            )
        mean = self.fitted(rows.z, rows.offset)
        no_noise = np.zeros(len(mean))

        def variance(block: slice) -> Floats:
            students = self.students(self.brief, rows.z[block], no_noise[block])
            location = students.location + rows.offset[block, None]
            gaps = (
                self.family.mean(location + x * students.scale) - mean[block, None] for x in NODES
            )
            with np.errstate(over="ignore"):  # a rate that the data hardly bound has no finite sd
                square = sum(
                    weight * gap**2 for weight, gap in zip(NODE_WEIGHTS, gaps, strict=True)
                )
            return students.average(square / NODE_WEIGHTS.sum())

        table = {"mean": mean, "sd": np.sqrt(self.brief.in_blocks(variance, len(mean)))}
        if level is not None:
            ends = rows.offset + self.quantiles(rows.z, no_noise, tails(level)).T
            with np.errstate(over="ignore"):
                table["lower"], table["upper"] = self.family.mean(ends)
        return table

    def log_score(self, rows: NewRows, y: Floats) -> Floats:
        if self.likelihood.family == "quasipoisson":
            raise ValueError(
                "log_score does not apply to the quasipoisson family: it has no density"
            )

        def score(eta: Floats, block: slice) -> Floats:
            with np.errstate(over="ignore"):
                log_density = y[block, None] * eta - self.family.curve(eta).cumulant
            return logsumexp(log_density, axis=1, b=self.mixture.weight)

        return self._by_row(rows.z, rows.offset, score) + self.family.constant(y)
