"""A fit's answers about which terms and models are probable."""

from collections.abc import Callable, Iterable
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy.sparse import csr_array, issparse

from bmacollin._common import Array, check_between, check_choice, check_whole
from bmacollin.regression.design import Design
from bmacollin.search.batch import Batch
from bmacollin.search.events import Beforehand, Event, chances, size_chances
from bmacollin.search.lists import solve
from bmacollin.search.posterior import KEPT, Posterior
from bmacollin.search.sampler import Sampled

Terms = str | Iterable[str]
MAX_LISTED = 2**17  # models in a ranking or in Occam's window


def jeffreys(bayes_factor: float) -> str:
    """Put a Bayes factor into words, on Jeffreys' scale.

    Parameters
    ----------
    bayes_factor : float
        For a hypothesis. The evidence is minimal up to 10^0.5, substantial up to 10, strong up to
        100 and decisive beyond. Below 1, the same words describe the evidence against.
    """
    if np.isnan(bayes_factor):
        return "not tested"
    if bayes_factor < 0:
        raise ValueError(f"a Bayes factor cannot be negative, as {bayes_factor} is")
    strength = max(bayes_factor, 1 / max(bayes_factor, 1e-300))
    word = ("minimal", "substantial", "strong", "decisive")[
        np.searchsorted([10**0.5, 10, 100], strength)
    ]
    return f"{word} evidence {'for' if bayes_factor >= 1 else 'against'}"


def _odds_ratio(after: Array, before: Array) -> Array:
    """Return Bayes factors from rows of (yes, no). A certainty has none."""
    with np.errstate(all="ignore"):
        ratio = after[:, 0] / after[:, 1] * before[:, 1] / before[:, 0]
    return np.where(before.min(axis=1) > 0, ratio, np.nan)


class Models:
    """The half of `Fit` that is about terms and models."""

    def __init__(
        self, design: Design, posterior: Posterior, notes: list[str], whole: "Models | None" = None
    ) -> None:
        self._design, self._posterior, self._whole = design, posterior, whole or self
        self.formula, self.terms, self.notes = design.formula.text, list(design.terms), notes
        self.n, self.dropped = design.n, design.dropped
        self.prior, self.model_prior = posterior.space.prior, posterior.space.model_prior
        self.search = "mcmc" if isinstance(posterior, Sampled) else "enumerate"
        self.converged = self._whole._posterior.converged

    def _by_term(self, values: Any, name: str) -> pd.Series:
        return pd.Series(values, pd.Index(self.terms, name="term"), name=name, copy=True)

    def _names(self, members: csr_array) -> list[tuple[str, ...]]:
        rows = np.split(members.indices, members.indptr[1:-1])
        return [tuple(self.terms[term] for term in sorted(row)) for row in rows]

    @cached_property
    def _beforehand(self) -> Beforehand:
        return Beforehand(self._posterior) if self._whole is self else self._whole._beforehand

    @property
    def n_models(self) -> int:
        """The number of models averaged: all admissible ones, or those kept from the sample."""
        return self._posterior.moments.models

    @property
    def inclusion(self) -> pd.Series:
        """Each term's posterior probability of being in the model."""
        return self._by_term(self._posterior.inclusion, "inclusion")

    @property
    def prior_inclusion(self) -> pd.Series:
        """Each term's prior probability of being in the model, given the constraints."""
        return self._by_term(self._beforehand.inclusion, "prior")

    @property
    def inclusion_error(self) -> pd.Series:
        """The Monte Carlo standard error of `inclusion`: zero after enumeration."""
        return self._by_term(self._posterior.error, "error")

    @property
    def rhat(self) -> pd.Series:
        """Agreement between chains, ``sqrt(1 + between / within variance)``. 1 is perfect."""
        return self._by_term(self._posterior.rhat, "rhat")

    def inclusion_table(self) -> pd.DataFrame:
        """Return each term's prior and posterior inclusion, with its Bayes factor in words too.

        The Bayes factor is the posterior odds of inclusion over the prior odds.
        """
        table = pd.concat([self.prior_inclusion, self.inclusion], axis=1)
        if self.search == "mcmc":
            table = pd.concat([table, self.inclusion_error, self.rhat], axis=1)
        if self._whole is self:
            before = np.column_stack([table.prior, 1 - table.prior])
            after = np.column_stack([table.inclusion, self._posterior.exclusion])
            table["Bayes factor"] = _odds_ratio(after, before)
            table["evidence"] = table["Bayes factor"].map(jeffreys)
        return table

    def _event(self, *groups: Terms) -> Event:
        event = Event(*map(self._design.find, groups))
        if not any(event):
            raise ValueError("name some terms in any_of, all_of or none_of")
        return event

    def probability(self, any_of: Terms = (), all_of: Terms = (), none_of: Terms = ()) -> float:
        """Return the summed posterior probability of the models that meet every condition.

        Parameters
        ----------
        any_of, all_of, none_of : str or list of str
            The model holds at least one, all, or none of these terms.
        """
        return float(chances(self._posterior, [self._event(any_of, all_of, none_of)])[0, 0])

    def evidence(self, any_of: Terms = (), all_of: Terms = (), none_of: Terms = ()) -> pd.Series:
        """Return an event's prior and posterior probability, Bayes factor and Jeffreys' wording.

        Parameters
        ----------
        any_of, all_of, none_of : str or list of str
            As in `probability`.
        """
        if self._whole is not self:
            raise ValueError("models chosen by the data give no Bayes factor: ask the full fit")
        events = [self._event(any_of, all_of, none_of)]
        after, before = chances(self._posterior, events), self._beforehand.chances(events)
        factor = _odds_ratio(after, before)[0]
        values = [before[0, 0], after[0, 0], factor, jeffreys(factor)]
        return pd.Series(values, ["prior", "posterior", "Bayes factor", "evidence"])

    def bayes_factor(self, any_of: Terms = (), all_of: Terms = (), none_of: Terms = ()) -> float:
        """Return an event's posterior odds over its prior odds, or NaN if it was certain.

        Parameters
        ----------
        any_of, all_of, none_of : str or list of str
            As in `probability`.
        """
        return float(self.evidence(any_of, all_of, none_of)["Bayes factor"])

    def joint_inclusion(self) -> pd.DataFrame:
        """Return the probability that each pair of terms is in the model together."""

        def pairs(members: Any, p: Array) -> Array:
            if issparse(members):
                return (members.T @ (members * p[:, None])).toarray()
            root = members.toarray() * np.sqrt(p)[:, None]
            return root.T @ root

        return pd.DataFrame(self._posterior.average(pairs), self.terms, self.terms)

    def size_distribution(self) -> pd.DataFrame:
        """Return the prior and posterior probability of each number of terms, forced ones too."""
        sizes = {"prior": self._beforehand.sizes, "posterior": size_chances(self._posterior)}
        first = self._posterior.space.forced.sum()
        return pd.DataFrame(sizes, pd.RangeIndex(first, len(self.terms) + 1, name="size"))

    def _criteria(self) -> dict[str, tuple[int, Callable[[Batch], Array]]]:
        """Return each criterion, with 1 if more of it is better and -1 if less is."""
        n, (full_rss, rank) = self.n, self._design.full_fit
        full_variance = full_rss / (n - 1 - rank) if rank < n - 1 else np.nan
        log_scale = 2 * np.log(self._design.y_scale) - np.log(n)
        return {
            "R²": (1, lambda b: 1 - b.rss),
            "adjusted R²": (1, lambda b: 1 - b.rss * (n - 1) / (n - 1 - b.k)),
            "Cp": (-1, lambda b: b.rss / full_variance + 2 * (b.k + 1) - n),
            "AIC": (-1, lambda b: n * (np.log(b.rss) + log_scale) + 2 * (b.k + 1)),
            "BIC": (-1, lambda b: n * (np.log(b.rss) + log_scale) + np.log(n) * (b.k + 1)),
            "log BF vs null": (1, lambda b: b.log_bayes_factor),
        }

    def top(self, count: int = 5, by: str = "probability") -> pd.DataFrame:
        """Return the best models. For a sampled fit they are the best among the models visited.

        Parameters
        ----------
        count : int
        by : {"probability", "Bayes factor", "R2", "adjusted R2", "Cp", "AIC", "BIC"}

        Returns
        -------
        DataFrame
            "Bayes factor" is against the most probable model. With q coefficients, counting the
            intercept, ``Cp = RSS / s²(full model) + 2q - n``, ``AIC = n log(RSS / n) + 2q`` and
            ``BIC = n log(RSS / n) + q log n``.
        """
        check_whole("count", count, 1)
        posterior, criteria = self._posterior, self._criteria()
        if min(count, self.n_models) > MAX_LISTED:
            raise ValueError(f"at most {MAX_LISTED:,} models can be listed")
        keys = criteria | {"probability": (1, lambda b: b.log_posterior)}
        keys["Bayes factor"] = criteria["log BF vs null"]
        keys = {name.lower().replace("²", "2"): key for name, key in keys.items()}
        check_choice("by", by := str(by).lower().replace("²", "2").replace("_", " "), keys)
        (sign, key), best = keys[by], posterior.moments.best
        if np.isnan(key(best)).any():
            raise ValueError(
                "Cp needs the full model's variance, and there are too few rows for it"
            )
        known = by == "probability" and count <= KEPT
        batch = best if known else posterior.best(lambda b: sign * key(b), count)[0]
        batch = batch.take(np.arange(min(count, len(batch.rss))))
        with np.errstate(over="ignore"):
            factor = np.exp(batch.log_bayes_factor - best.log_bayes_factor[0])
        columns = {
            "terms": self._names(batch.members),
            "probability": np.exp(batch.log_posterior - posterior.log_normaliser),
            "Bayes factor": factor,
        }
        columns |= {name: function(batch) for name, (_, function) in criteria.items()}
        label = "rank among the models visited" if self.search == "mcmc" else "rank"
        return pd.DataFrame(columns, pd.RangeIndex(1, len(factor) + 1, name=label))

    def _only(self, members: csr_array, note: str) -> Self:
        visited = " It was chosen among the models visited." if self.search == "mcmc" else ""
        notes = [*self.notes, note + visited]
        return type(self)(self._design, self._posterior.restrict(members), notes, self._whole)

    def select(self, rule: str = "hpm") -> Self:
        """Return a fit that holds one model. Its intervals ignore the uncertainty of that choice.

        Parameters
        ----------
        rule : {"hpm", "mpm", "bpm"}
            The highest-probability model; the median-probability model, of the terms with
            inclusion above 0.5; or the best predictive model, whose fitted values are closest
            to the averaged ones.
        """
        names = {
            "hpm": "highest-probability",
            "mpm": "median-probability",
            "bpm": "best predictive",
        }
        check_choice("rule", rule := str(rule).lower(), names)
        posterior, space = self._posterior, self._posterior.space
        if rule == "mpm":
            members = space.members([np.flatnonzero(posterior.inclusion > 0.5 + 1e-12)])
            if not list(solve(space, members, space.cross)):
                terms = ", ".join(self._names(members)[0])
                raise ValueError(f"the median model ({terms}) is singular or too large")
        else:
            members = (posterior.moments.best if rule == "hpm" else posterior.closest()).members[:1]
        return self._only(members, f"Only the {names[rule]} model, as if it were known to be true.")

    def occam(self, ratio: float = 20) -> Self:
        """Return a fit restricted to Occam's window, with probabilities renormalised.

        Parameters
        ----------
        ratio : float
            Keep the models that are at least ``1 / ratio`` as probable as the best.
        """
        if ratio != 1:
            check_between("ratio", ratio, 1)
        batch = self._posterior.moments.best
        floor = batch.log_posterior[0] - np.log(ratio) - 1e-12
        if batch.log_posterior[-1] >= floor:
            batch, _ = self._posterior.best(
                lambda b: np.where(b.log_posterior >= floor, b.log_posterior, -np.inf),
                MAX_LISTED + 1,
            )
        inside = np.flatnonzero(batch.log_posterior >= floor)
        if len(inside) > MAX_LISTED:
            raise ValueError(f"the window holds over {MAX_LISTED:,} models: use a smaller ratio")
        return self._only(batch.members[inside], f"Only Occam's window, with ratio {ratio:g}.")
