"""`Fit`: a design and a posterior, and every question that can be put to them."""

import warnings
from collections.abc import Hashable
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from bmacollin._common import Floats, check_between, check_choice, check_whole
from bmacollin.design.design import Design, NewRows
from bmacollin.design.rows import Weights
from bmacollin.likelihoods.glm import Generalised
from bmacollin.models import Models
from bmacollin.regression import changes, overview, paper, ranking, sets, terms
from bmacollin.regression.coefficients import Coefficients
from bmacollin.regression.influence import Influence, Suspects
from bmacollin.regression.outside import Extent, ExtrapolationWarning
from bmacollin.regression.predictions import Predictions
from bmacollin.regression.problem import Problem, Settings
from bmacollin.regression.rates import Rates
from bmacollin.regression.sensitivity import quicker, sensitivity
from bmacollin.regression.summary import lay_out
from bmacollin.regression.terms import Terms, by_term
from bmacollin.search.enumeration import exact_posterior
from bmacollin.search.lists import Listed
from bmacollin.search.posterior import Posterior
from bmacollin.space.prior import PriorProbabilities


class RowCheck(NamedTuple):
    """The result of `Fit.check_rows`."""

    rows: list[Hashable]  # their labels in the data's index
    changes: list[str]  # a sentence for each conclusion that changes without them
    without: "Fit | None"  # None if the other rows cannot be fitted
    message: str


class Fit:
    """The result of `bmacollin.fit`.

    Attributes
    ----------
    formula, prior, model_prior
        As given.
    family : {"normal", "binomial", "poisson", "quasipoisson"}
    terms : list of str
    n, dropped : int
        Rows used, and rows dropped for missing values.
    n_models : int
        The number of models averaged: all admissible ones, or those kept from the sample.
    search : {"enumerate", "mcmc"}
    converged : bool
        False only if the sampler gave up before its errors were small.
    notes : list of str
        Whatever qualifies the result. The summary shows them.
    design : Design
    posterior : Posterior
    settings : Settings
    whole : Fit
        The fit that `select` or `occam` made this one from, or else itself.
    """

    def __init__(
        self,
        design: Design,
        posterior: Posterior,
        settings: Settings,
        notes: list[str],
        whole: "Fit | None" = None,
    ) -> None:
        self.design = design
        self.posterior = posterior
        self.settings = settings
        self.notes = notes
        self._whole = whole
        self.formula = design.formula.text
        self.family = posterior.likelihood.family
        self.terms = list(design.terms)
        self.n = design.n
        self.dropped = design.dropped
        self.n_models = posterior.count
        self.prior = posterior.likelihood.prior
        self.model_prior = posterior.space.model_prior
        self.search = self.whole.posterior.accuracy.method
        self.converged = self.whole.posterior.accuracy.converged

    @classmethod
    def of(cls, design: Design, settings: Settings) -> "Fit":
        """Fit a design."""
        posterior, notes = Problem.pose(design, settings).solve()
        return cls(design, posterior, settings, notes)

    def __repr__(self) -> str:
        return f"Fit({self.formula!r}, n={self.n}, {self.prior}, {self.model_prior})"

    @property
    def whole(self) -> "Fit":
        return self._whole or self

    @cached_property
    def prior_probabilities(self) -> PriorProbabilities:
        """The probabilities of the free terms before the data."""
        if self._whole:
            return self._whole.prior_probabilities
        return PriorProbabilities(self.posterior.space, self.posterior.seed)

    @cached_property
    def coefficients(self) -> Coefficients:
        """The posterior of the coefficients, behind `coef`, `density` and `sample`."""
        return Coefficients(self.design, self.posterior)

    @cached_property
    def _predictions(self) -> Predictions:
        likelihood = self.posterior.likelihood
        if isinstance(likelihood, Generalised):
            return Rates(self.coefficients, likelihood)
        return Predictions(self.coefficients)

    # Terms

    @property
    def inclusion(self) -> pd.Series:
        """Each term's posterior probability of being in the model."""
        return by_term(self.design, self.posterior.inclusion, "inclusion", self.design.forced)

    @property
    def prior_inclusion(self) -> pd.Series:
        """Each term's prior probability of being in the model, given the constraints."""
        return by_term(self.design, self.prior_probabilities.inclusion, "prior", self.design.forced)

    @property
    def inclusion_error(self) -> pd.Series:
        """The Monte Carlo standard error of `inclusion`: zero after enumeration."""
        return by_term(self.design, self.posterior.accuracy.error, "error", 0)

    @property
    def rhat(self) -> pd.Series:
        """Agreement between chains, ``sqrt(1 + between / within variance)``. 1 is perfect."""
        return by_term(self.design, self.posterior.accuracy.rhat, "rhat", 1)

    def inclusion_table(self) -> pd.DataFrame:
        """Return each term's prior and posterior inclusion, with its Bayes factor in words too.

        The Bayes factor is the posterior odds of inclusion over the prior odds. Its natural log is
        given too, as it may be too large for a float. A sampled fit adds errors, and where it
        knows only a bound, "bound" holds > or <.
        """
        parts = [self.prior_inclusion, self.inclusion]
        if self.posterior.accuracy.method == "mcmc":
            parts += [self.inclusion_error, self.rhat]
        if self.whole is self:
            parts.append(terms.term_factors(self.design, self.posterior, self.prior_probabilities))
        return pd.concat(parts, axis=1)

    def probability(self, any_of: Terms = (), all_of: Terms = (), none_of: Terms = ()) -> float:
        """Return the summed posterior probability of the models that meet every condition.

        Parameters
        ----------
        any_of, all_of, none_of : str or list of str
            The model holds at least one, all, or none of these terms.

        Examples
        --------
        >>> fit = bc.fit("y ~ .", bc.datasets.load("hald"))
        >>> round(fit.probability(all_of=["x2", "x4"]), 2)
        0.19
        """
        event = terms.make_event(self.design, any_of, all_of, none_of)
        return float(np.exp(terms.chances_of(self.posterior, event).log_yes[0]))

    def evidence(self, any_of: Terms = (), all_of: Terms = (), none_of: Terms = ()) -> pd.Series:
        """Return an event's prior and posterior probability, and the rest of `inclusion_table`.

        Parameters
        ----------
        any_of, all_of, none_of : str or list of str
            As in `probability`.
        """
        self._refuse_if_chosen("Bayes factor")
        event = terms.make_event(self.design, any_of, all_of, none_of)
        return terms.event_evidence(self.posterior, self.prior_probabilities, event)

    def bayes_factor(self, any_of: Terms = (), all_of: Terms = (), none_of: Terms = ()) -> float:
        """Return an event's posterior odds over its prior odds, or NaN if it was certain.

        For a sampled fit it may be only a bound: `evidence` says so.

        Parameters
        ----------
        any_of, all_of, none_of : str or list of str
            As in `probability`.
        """
        return float(self.evidence(any_of, all_of, none_of)["Bayes factor"])

    def credible_sets(self, level: float = 0.95) -> pd.DataFrame:
        """Return disjoint sets of terms that each hold a real effect, with this probability.

        A set S is given if ``P(the model holds one of S | y) >= level``, no term can be spared
        from it, and the data raised its odds by a factor of at least 10^0.5. A clear term is a set
        of one, and twins that hide each other are one set.

        Parameters
        ----------
        level : float

        Returns
        -------
        DataFrame
            Columns terms, probability and prior, and for a sampled fit error. Small sets are first.

        References
        ----------
        Wang, Sarkar, Carbonetto and Stephens (2020), *JRSS B* 82, define credible sets.

        Examples
        --------
        >>> fit = bc.fit("y ~ .", bc.datasets.load("hald"))
        >>> list(fit.credible_sets().terms)
        [('x1',), ('x2', 'x4')]
        """
        check_between("level", level, 0, 1)
        self._refuse_if_chosen("credible set")
        if level not in self._sets:
            self._sets[level] = sets.credible_sets(self.posterior, self.prior_probabilities, level)
        table = pd.DataFrame(self._sets[level], columns=sets.CredibleSet._fields)
        names = [self.terms[term] for term in self.design.free]
        table["terms"] = [tuple(names[term] for term in each.terms) for each in self._sets[level]]
        table = table.astype(
            {"terms": object, "probability": float, "prior": float, "error": float}
        )
        return table if self.search == "mcmc" else table.drop(columns="error")

    @cached_property
    def _sets(self) -> dict[float, list[sets.CredibleSet]]:
        return {}

    def _refuse_if_chosen(self, what: str) -> None:
        if self.whole is not self:
            raise ValueError(f"models chosen by the data give no {what}: ask the full fit")

    def joint_inclusion(self) -> pd.DataFrame:
        """Return the probability that each pair of terms is in the model together."""
        return terms.joint_inclusion(self.design, self.posterior)

    def size_distribution(self) -> pd.DataFrame:
        """Return the prior and posterior probability of each number of terms, forced ones too."""
        return terms.size_distribution(self.design, self.posterior, self.prior_probabilities)

    # Models

    def top(self, count: int = 5, by: str = "probability") -> pd.DataFrame:
        """Return the best models. For a sampled fit they are the best among the models visited.

        Parameters
        ----------
        count : int
        by : {"probability", "Bayes factor", "R2", "adjusted R2", "Cp", "AIC", "BIC"}
            A binary or count response has "deviance" in the place of R² and Cp.

        Returns
        -------
        DataFrame
            "Bayes factor" is against the most probable model, and the null model holds only the
            forced terms. With q coefficients, counting the intercept,
            ``Cp = RSS / s²(full model) + 2q - n``, ``AIC = n log(RSS / n) + 2q`` and
            ``BIC = n log(RSS / n) + q log n``.

        Examples
        --------
        >>> bc.fit("y ~ .", bc.datasets.load("hald")).top(1).terms[1]
        ('x1', 'x2')
        """
        table = ranking.top(self.design, self.posterior, count, by)
        return table.rename_axis("rank" + self._among_visited)

    @property
    def _among_visited(self) -> str:
        return " among the models visited" if self.search == "mcmc" else ""

    def select(self, rule: str = "hpm") -> "Fit":
        """Return a fit that holds one model. Its intervals ignore the uncertainty of that choice.

        Parameters
        ----------
        rule : {"hpm", "mpm", "bpm"}
            The highest-probability model; the median-probability model, of the terms with
            inclusion above 0.5; or the best predictive model, whose fitted values are closest
            to the averaged ones.
        """
        rule = str(rule).lower()
        check_choice("rule", rule, ranking.RULES)
        complete = self.whole is self and self.search == "enumerate"
        model = ranking.select(self.design, self.posterior, rule, complete)
        note = f"Only the {ranking.RULES[rule]} model{self._among_visited}"
        return self._only(model, f"{note}, as if it were known to be true.")

    def occam(self, ratio: float = 20) -> "Fit":
        """Return a fit restricted to Occam's window, with probabilities renormalised.

        Parameters
        ----------
        ratio : float
            Keep the models that are at least ``1 / ratio`` as probable as the best.

        References
        ----------
        Madigan and Raftery (1994), *JASA* 89.
        """
        models = ranking.window(self.posterior, ratio)
        return self._only(
            models, f"Only Occam's window{self._among_visited}, with ratio {ratio:g}."
        )

    def _only(self, models: Models, note: str) -> "Fit":
        old = self.posterior
        new = exact_posterior(
            old.space, old.likelihood, Listed(old.space, models), old.seed, old.jobs
        )
        return Fit(self.design, new, self.settings, [*self.notes, note], self.whole)

    # Coefficients

    def coef(
        self, level: float | None = 0.95, conditional: bool = False, ratio: bool = False
    ) -> pd.DataFrame:
        """Return the posterior of the coefficients, on the original scale.

        Parameters
        ----------
        level : float or None
            Probability of the equal-tailed interval. None skips the intervals.
        conditional : bool
            Condition each coefficient on its term being in the model. Otherwise a model without
            the term counts as zero, so an interval can end at exactly zero.
        ratio : bool
            For a binary or count response, give odds or rate ratios: the columns are then ratio,
            which is ``exp(mean)``, lower and upper.

        Returns
        -------
        DataFrame
            Columns mean, sd, lower and upper, with "Intercept" first.
            ``mean = sum(P(model) E(beta | model))``, and sd includes the spread between models.
            A sampled fit adds error, the Monte Carlo standard error of the mean.

        Examples
        --------
        >>> bc.fit("y ~ .", bc.datasets.load("hald")).coef().loc["x1"].round(1).tolist()
        [1.4, 0.4, 0.0, 2.0]
        """
        table = self.coefficients.table(level, conditional)
        if not ratio:
            return table
        if self.family == "normal":
            raise ValueError("ratio=True gives odds or rate ratios, which the normal family lacks")
        with np.errstate(over="ignore"):
            return np.exp(table.filter(["mean", "lower", "upper"])).rename(
                columns={"mean": "ratio"}
            )

    def table(self, level: float = 0.95) -> pd.DataFrame:
        """Return the table for a paper: one row for each coefficient, by falling inclusion.

        Parameters
        ----------
        level : float
            Probability of the interval.

        Returns
        -------
        DataFrame
            The term, its inclusion and Bayes factor; the columns of `coef`; "P(positive)", the
            probability of a positive sign given that the term is in; and "standardised", which is
            ``mean sd(x) / sd(y)``, or ``mean sd(x)`` for a binary or count response.

        Examples
        --------
        >>> list(bc.fit("y ~ .", bc.datasets.load("hald")).table().index)
        ['Intercept', 'x1', 'x2', 'x4', 'x3']
        """
        return paper.paper_table(self.design, self.coefficients, self.inclusion_table(), level)

    def sensitivity(self) -> pd.DataFrame:
        """Return inclusion and coefficients as fitted, and with one prior changed at a time.

        Returns
        -------
        DataFrame
            A row for each coefficient. Its columns have two levels: "inclusion", "mean" or "sd",
            and then the prior. ``attrs["left out"]`` says why any prior could not be used. If the
            fit was sampled, the others come from shorter runs, with errors of up to 0.02.
        """
        return sensitivity(self.design, self.whole.posterior, self.settings)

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
        return self.coefficients.density(column, points)

    def sample(self, draws: int = 1000, seed: int = 0) -> pd.DataFrame:
        """Draw from the posterior: a model, then its shrinkage, sigma and coefficients.

        Parameters
        ----------
        draws : int
        seed : int

        Returns
        -------
        DataFrame
            One row per draw: the coefficients as in `coef`, then, for the normal family, "sigma".
        """
        check_whole("draws", draws, 1)
        check_whole("seed", seed, 0)
        names = [*self.design.coefficients, self.design.label("sigma")]
        table = pd.DataFrame(self.coefficients.draw(draws, seed), columns=names)
        return table if self.family == "normal" else table.iloc[:, :-1]

    # Predictions

    def fitted(self) -> pd.DataFrame:
        """Return the averaged fitted value, and the residual, of each row that was fitted."""
        design = self.design
        values = self._predictions.fitted(design.standardise(design.x), design.offset)
        return pd.DataFrame({"fitted": values, "residual": design.y - values}, design.data.index)

    def predict(
        self,
        new: pd.DataFrame,
        level: float | None = 0.95,
        interval: str | None = None,
        weights: Weights = None,
        original: bool = False,
    ) -> pd.DataFrame:
        """Return model-averaged predictions of the response, as the formula transforms it.

        Parameters
        ----------
        new : DataFrame
        level : float or None
            Probability of the equal-tailed interval. None skips the intervals.
        interval : {"new", "mean"}, optional
            Whether sd and the interval are for a new observation, or for its mean. The default is
            "new" for the normal family. The others have only "mean": the probability or rate.
        weights : str or array_like, optional
            The new rows' weights, on the scale of the fitted ones. The default is their own
            column of weights if they have one, and else the average fitted weight.
        original : bool
            Undo a log or square root of the response. The columns are then median, lower and upper.

        Returns
        -------
        DataFrame
            Columns mean, sd, lower and upper, on the index of `new`.
            ``mean = sum(P(model) E(y | x, model))``. Rows that are `outside` draw a warning.

        Examples
        --------
        >>> hald = bc.datasets.load("hald")
        >>> bc.fit("y ~ .", hald).predict(hald[:1]).round().iloc[0].tolist()
        [79.0, 4.0, 72.0, 86.0]
        """
        if interval is None:
            interval = "new" if self.family == "normal" else "mean"
        check_choice("interval", interval, ("new", "mean"))
        weights = weights if interval == "new" else self.design.mean_weight
        rows = self.design.new_rows(new, weights, with_response=False)
        make = self._predictions.original if original else self._predictions.table
        table = _on_index(make(rows, level, interval == "new"), rows, new.index)
        far = np.flatnonzero(self._extent.excludes(rows)).tolist()
        if far:
            names = changes.name_rows(rows.data.index, far)
            message = f"{names}: far outside the fitted data, where the model may not hold"
            warnings.warn(message, ExtrapolationWarning, stacklevel=2)
        return table

    @cached_property
    def _extent(self) -> Extent:
        return Extent(self.design)

    def outside(self, new: pd.DataFrame) -> pd.Series:
        """Mark the rows that lie far outside the fitted data.

        Such a row is beyond some column's range by over half that range, or has over four times
        the largest fitted leverage, as one that defies the correlations does.

        Parameters
        ----------
        new : DataFrame
        """
        rows = self.design.new_rows(new, self.design.mean_weight, with_response=False)
        far = np.zeros(len(new), bool)
        far[rows.complete] = self._extent.excludes(rows)
        return pd.Series(far, new.index, name="outside")

    def log_score(self, new: pd.DataFrame, weights: Weights = None) -> pd.Series:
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
        rows = self.design.new_rows(new, weights, with_response=True)
        scores = self._predictions.log_score(rows, self.design.response.encode(rows.data))
        return _on_index({"log score": scores}, rows, new.index)["log score"]

    # Rows

    @cached_property
    def _influence(self) -> tuple[pd.DataFrame, Suspects]:
        influence = Influence(self.design, self.whole.posterior)
        return influence.table, influence.suspects

    def influence(self) -> pd.DataFrame:
        """Return how far each row pulls the fit.

        Returns
        -------
        DataFrame
            On the data's index: leverage h; residual, studentised with the row left out; and cook,
            Cook's distance ``r² h / (q s² (1 - h)²)``. They are those of the full model or, if it
            would use over 60% of the degrees of freedom, of the terms with inclusion above 0.25.

        References
        ----------
        Cook and Weisberg (1982), *Residuals and Influence in Regression*.
        """
        return self._influence[0].copy()

    def outliers(self) -> list[Hashable]:
        """Return the labels of up to five rows whose response or predictors look like mistakes."""
        return list(self.design.data.index[sorted(self._influence[1].gross)])

    def check_rows(self) -> RowCheck | None:
        """Refit without the `outliers`, or without a row that pulls hard, and say what changes.

        Returns
        -------
        RowCheck or None
            It has `rows`, `changes`, a fit `without` them, and a `message`. It is None if no row is
            an outlier, and none with a Cook's distance above 1 changes a conclusion.
        """
        return self.whole._row_check  # noqa: SLF001 (it is a Fit too)

    @cached_property
    def _row_check(self) -> RowCheck | None:
        gross, heavy = self._influence[1]
        rows = sorted(gross or heavy)
        if not rows:
            return None
        try:
            without = Fit.of(self.design.without(rows), quicker(self.settings, self.posterior))
        except ValueError:
            without = None
        found = None
        if without:
            before, after = (
                paper.brief_table(f.design, f.coefficients, f.inclusion) for f in (self, without)
            )
            found = list(
                changes.changed_conclusions(before, after, least=0.25 if gross else 0.5).values()
            )
        if not (gross or found):
            return None
        index = self.design.data.index
        message = changes.describe(index, rows, bool(gross), found)
        return RowCheck(list(index[rows]), found or [], without, message)

    def summary(self) -> str:
        """Return a report that reads well in a terminal and in Jupyter."""
        space = self.posterior.space
        about = f"{self.n:,} {'weighted ' * self.design.weighted}rows; "
        about += f"{self.family} family; " if self.family != "normal" else ""
        about += f"priors {self.prior} and {self.model_prior}"
        about += f"; max_size={space.max_size}." if space.max_size < space.terms else "."
        accuracy = self.whole.posterior.accuracy
        how = f"Enumerated all {self.n_models:,} admissible models."
        if self.search == "mcmc":
            how = f"Sampled the models by MCMC. {overview.describe_run(accuracy)}"
        if self.whole is not self:
            how = "Sampled the models by MCMC." if self.search == "mcmc" else ""
            how = f"{how} Restricted to {self.n_models:,} of the models.".strip()
        notes = [note for note in self.notes if note not in how]

        tables = {"Terms": overview.shown_terms(self.inclusion_table(), notes)}
        if self.whole is self and len(found := self.credible_sets()):
            masked = overview.masked_sentences(found, self.inclusion)
            notes += [f"Masked group: {sentence}" for sentence in masked.values()]
            tables["95% credible sets: each holds a real effect with this probability"] = (
                overview.shown_sets(found, notes)
            )
        rows = overview.shown_coefficients(self.design, list(tables["Terms"].index), notes)
        scale = {"normal": "", "binomial": " (log odds)"}.get(self.family, " (log rate)")
        coefficients = f"Coefficients{scale}, with 95% intervals"
        tables[coefficients] = self.coefficients.table(0.95, False, rows)
        overview.note_spikes(tables[coefficients], notes)
        tables["Best models" + self._among_visited] = overview.shown_models(self.top(5))
        if self.whole is self and (check := self.check_rows()):
            notes.insert(0, check.message)
            if check.changes and (other := check.without):
                brief = paper.brief_table(other.design, other.coefficients, other.inclusion)
                title = "The answer without the rows named in the notes"
                tables[title] = brief.filter(tables[coefficients].index, axis=0).drop(
                    columns="term"
                )
        return lay_out([f"Bayesian model averaging: {self.formula}", about, how], tables, notes)


def _on_index(columns: dict[str, Floats], rows: NewRows, index: pd.Index) -> pd.DataFrame:
    """Put results for the complete rows on the index of all, with the others missing."""
    table = pd.DataFrame(columns, np.flatnonzero(rows.complete))
    return table.reindex(range(len(index))).set_axis(index)
