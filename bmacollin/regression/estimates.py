"""A fit's answers about coefficients and predictions."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from bmacollin._common import Array, check_between, check_choice, check_whole, suggest
from bmacollin.parallel import run_blocks
from bmacollin.regression.mixture import Mixture, Students, spike_quantile
from bmacollin.regression.models import Models

BLOCK = 2**19  # rows times components in hand at once


class Fit(Models):
    """The result of `bmacollin.fit`.

    Attributes
    ----------
    formula, prior, model_prior
        As given.
    terms : list of str
    n, dropped : int
        Rows used, and rows dropped for missing values.
    search : {"enumerate", "mcmc"}
    converged : bool
        False only if the sampler reached its step cap before its errors were small.
    notes : list of str
        Whatever qualifies the result. The summary shows them.
    """

    @cached_property
    def _detailed(self) -> Mixture:
        return Mixture(self._posterior, 2**16, cover_rare=True)

    @cached_property
    def _brief(self) -> Mixture:
        """Enough for predictions on which the models mostly agree."""
        return Mixture(self._posterior, 2**12, cover_rare=False)

    def _in_blocks(self, work: Callable[[slice], Array], rows: int, mixture: Mixture) -> Array:
        step = 1 + BLOCK // len(mixture.weight)
        blocks = [slice(i, i + step) for i in range(0, max(rows, 1), step)]
        return np.concatenate(
            list(run_blocks(work, blocks, self._posterior.jobs, "intervals", local=True))
        )

    def _linear(self, targets: Array, extra: Array) -> tuple[Array, Array]:
        """Return the mean and mean square of ``target . beta`` plus ``extra sigma²`` of noise."""
        m = self._posterior.moments
        square = np.einsum("rp,rp->r", targets @ m.second, targets) + extra * m.variance
        return targets @ m.mean, square

    @cached_property
    def _coefficients(self) -> dict[str, Array]:
        """Each coefficient as a function of the standardised ones, and its moments if included."""
        d, m = self._design, self._posterior.moments
        targets = np.vstack(
            [-d.basis.centre @ d.basis.transform, d.basis.transform.toarray()[d.basis.kept]]
        )
        extra = np.append(1 / self.n, np.zeros(len(d.columns)))
        term = np.append(-1, self._posterior.space.owner)
        inclusion = np.append(m.inclusion, 1)[term]
        mean, square = self._linear(targets, extra) / np.where(inclusion > 0, inclusion, np.inf)
        sd = np.sqrt(np.maximum(square - mean**2, 0))
        return dict(targets=targets, extra=extra, term=term, inclusion=inclusion, mean=mean, sd=sd)

    def _slabs(self, rows: Any) -> Students:
        """Return the posterior of some coefficients, given that they are in the model."""
        c = {name: values[rows] for name, values in self._coefficients.items()}
        students = self._detailed.project(c["targets"], c["extra"])
        return self._detailed.given(students, c["term"]).matched(c["mean"], c["sd"])

    def coef(self, level: float | None = 0.95, conditional: bool = False) -> pd.DataFrame:
        """Return the posterior of the coefficients, on the original scale.

        Parameters
        ----------
        level : float or None
            Probability of the equal-tailed interval. None skips the intervals.
        conditional : bool
            Condition each coefficient on its term being in the model. Otherwise a model without
            the term counts as zero, so an interval can end at exactly zero.

        Returns
        -------
        DataFrame
            Columns mean, sd, lower and upper, with "Intercept" first.
            ``mean = sum(P(model) E(beta | model))``, and sd includes the spread between models.
        """
        c, d = self._coefficients, self._design
        held = np.where(c["inclusion"] > 0, 1, np.nan) if conditional else c["inclusion"]
        table = {"mean": held * c["mean"]}
        table["sd"] = np.sqrt(held * (c["sd"] ** 2 + (1 - held) * c["mean"] ** 2))
        if level is not None:
            tails = _tails(level)
            rows = np.flatnonzero(held > tails[0])  # the others' intervals are the spike alone

            def ends(block: slice) -> Array:
                slabs = self._slabs(rows[block])
                return np.column_stack([spike_quantile(slabs, held[rows[block]], q) for q in tails])

            interval = np.outer(held, [0, 0])
            interval[rows] = self._in_blocks(ends, len(rows), self._detailed)
            table["lower"], table["upper"] = interval.T
        return self._original_scale(table, d.coefficients, c["term"] < 0)

    def _original_scale(self, table: dict[str, Array], index: Any, centred: Any) -> pd.DataFrame:
        scale, centre = self._design.y_scale, self._design.y_centre * centred
        return pd.DataFrame(
            {n: v * scale + centre * (n != "sd") + 0 for n, v in table.items()}, index
        )

    def density(self, column: str, points: int = 200) -> pd.Series:
        """Return a coefficient's posterior density apart from its spike at zero.

        Parameters
        ----------
        column : str
            A row of `coef`.
        points : int
            Number of values, evenly spread over all but 0.2% of the curve's mass.

        Returns
        -------
        Series
            Indexed by the coefficient's value. It integrates to the inclusion probability, which
            is kept in ``attrs["inclusion"]``.
        """
        d, names = self._design, self._design.coefficients
        if column not in names:
            raise ValueError(f"there is no coefficient {column!r}. {suggest(column, names)}")
        row = names.index(column)
        slab, inclusion = self._slabs([row]), self._coefficients["inclusion"][row]
        low, high = (slab.quantile(np.array([q]))[0] for q in (0.001, 0.999))
        x = np.linspace(low, high, points)
        height = inclusion * np.exp(slab.log_density(x)) / d.y_scale
        curve = pd.Series(height, x * d.y_scale + d.y_centre * (row == 0), name=column)
        curve.attrs["inclusion"] = inclusion
        return curve

    def fitted(self) -> pd.DataFrame:
        """Return the averaged fitted value, and the residual, of each row that was fitted."""
        d = self._design
        values = (
            d.offset
            + d.y_centre
            + d.y_scale * (d.standardise(d.x)[:, 1:] @ self._posterior.moments.mean)
        )
        return pd.DataFrame({"fitted": values, "residual": d.y - values}, d.index)

    def _new_rows(self, new: Any, weights: Any, noise: bool) -> tuple[Array, Array, pd.DataFrame]:
        """Return standardised rows, and their variance beyond the slopes' in units of sigma²."""
        rows = self._design.new_rows(new, weights, with_response=False)
        return rows.z[:, 1:], 1 / self.n + noise / rows.weight, rows.data

    def _predictive(self, mixture: Mixture, z: Array, extra: Array) -> Students:
        mean, square = self._linear(z, extra)
        return mixture.project(z, extra).matched(mean, np.sqrt(np.maximum(square - mean**2, 0)))

    def _ends(self, mixture: Mixture, z: Array, extra: Array, level: float) -> Array:
        """Return each row's lower end, upper end and `Students.diversity`."""

        def work(rows: slice) -> Array:
            students = self._predictive(mixture, z[rows], extra[rows])
            ends = [students.quantile(np.full(len(z[rows]), q)) for q in _tails(level)]
            return np.column_stack([*ends, students.diversity()])

        return self._in_blocks(work, len(z), mixture)

    def predict(
        self,
        new: pd.DataFrame,
        level: float | None = 0.95,
        interval: str = "new",
        weights: Any = None,
    ) -> pd.DataFrame:
        """Return model-averaged predictions of the response, as the formula transforms it.

        Parameters
        ----------
        new : DataFrame
        level : float or None
            Probability of the equal-tailed interval. None skips the intervals.
        interval : {"new", "mean"}
            Whether sd and the interval are for a new observation, or for its mean.
        weights : str or array_like, optional
            The new rows' weights, on the scale of the fitted ones. The default is their average.

        Returns
        -------
        DataFrame
            Columns mean, sd, lower and upper, on the index of `new`.
            ``mean = sum(P(model) E(y | x, model))``.
        """
        check_choice("interval", interval, ("new", "mean"))
        asked = self._design.new_rows(new, weights, with_response=False)
        index = new.index
        z, extra, new = self._new_rows(new, weights, interval == "new")
        mean, square = self._linear(z, extra)
        table = {"mean": mean, "sd": np.sqrt(np.maximum(square - mean**2, 0))}
        if level is not None:
            ends = self._ends(self._brief, z, extra, level)
            if (diverse := ends[:, 2] > 0.7).any():  # the models disagree, so use more of them
                ends[diverse] = self._ends(self._detailed, z[diverse], extra[diverse], level)
            table["lower"], table["upper"], _ = ends.T
        result = self._original_scale(table, np.flatnonzero(asked.complete), centred=True)
        result[result.columns.drop("sd")] += asked.offset[:, None]
        return result.reindex(range(len(index))).set_axis(index)

    def log_score(self, new: pd.DataFrame, weights: Any = None) -> pd.Series:
        """Return the log predictive density of each new row's response. Higher is better.

        Parameters
        ----------
        new : DataFrame
            With the response as well as the predictors.
        weights : str or array_like, optional
            As in `predict`.

        Returns
        -------
        Series
            ``log(sum(P(model) p(y | x, model)))``. Its sum or mean scores the whole set.
        """
        d, mixture = self._design, self._detailed
        z, extra, new = self._new_rows(new, weights, noise=True)
        y = (d.formula.outcome(new) - d.y_centre) / d.y_scale

        def score(rows: slice) -> Array:
            return self._predictive(mixture, z[rows], extra[rows]).log_density(y[rows])

        scores = self._in_blocks(score, len(z), mixture) - np.log(d.y_scale)
        return pd.Series(scores, new.index, name="log score")

    def sample(self, draws: int = 1000, seed: int = 0) -> pd.DataFrame:
        """Draw from the posterior: a model, then its shrinkage, sigma and coefficients.

        Parameters
        ----------
        draws : int
        seed : int

        Returns
        -------
        DataFrame
            One row per draw: the coefficients as in `coef`, then "sigma".
        """
        check_whole("draws", draws, 1)
        check_whole("seed", seed, 0)
        d, rng = self._design, np.random.default_rng(seed)
        beta, sigma = self._detailed.draw(draws, rng)
        values = np.column_stack([beta @ self._coefficients["targets"].T, sigma]) * d.y_scale
        values[:, 0] += d.y_centre + values[:, -1] * rng.standard_normal(draws) / np.sqrt(self.n)
        return pd.DataFrame(values, columns=[*d.coefficients, d.label("sigma")])

    def summary(self) -> str:
        """Return a report that reads well in a terminal and in Jupyter."""
        from bmacollin.summary import summarise  # it builds on this module

        return summarise(self)

    def __repr__(self) -> str:
        return f"Fit({self.formula!r}, n={self.n}, {self.prior}, {self.model_prior})"


def _tails(level: float) -> tuple[float, float]:
    check_between("level", level, 0, 1)
    return (1 - level) / 2, (1 + level) / 2
