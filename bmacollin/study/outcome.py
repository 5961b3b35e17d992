"""What BMA does on average, and the thesis's ways of judging it."""

from dataclasses import dataclass
from functools import cached_property
from itertools import combinations

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import logsumexp

from bmacollin._common import Bools, Floats, Ints
from bmacollin.kernel import membership
from bmacollin.study.scenarios import Scenarios

GROUPS = ("SS", "SD", "DS", "DD")

# Probabilities closer than this are tied, so that rounding error never picks a winner.
TIE = 1e-12


def model_order(p: int) -> Ints:
    """Return the kernel's number for each model, in the thesis's order."""
    members = membership(p)
    return np.lexsort([*members.T[::-1], members.sum(axis=1)])


def model_matrix(p: int) -> Bools:
    """Return which predictors each model holds, as a (2**p, p) array of booleans.

    Parameters
    ----------
    p : int
        Number of predictors. Models are ordered by size, then as binary numbers. At p = 3 that
        is the thesis's M1 to M8: 000, 001, 010, 100, 011, 101, 110, 111.

    Examples
    --------
    >>> bc.study.model_matrix(2).astype(int).tolist()
    [[0, 0], [0, 1], [1, 0], [1, 1]]
    """
    return membership(p)[model_order(p)]


def model_number(beta: Floats) -> Ints:
    """Return the kernel's number for each case's true model."""
    return (beta != 0) @ (1 << np.arange(beta.shape[-1]))


def importance_succeeds(inclusion: Floats, beta: Floats, axis: int) -> Bools:
    """Return whether the real predictors, and only they, are more likely in than out."""
    right_side = np.where(beta != 0, 1, -1)
    return np.asarray((right_side * (inclusion - 0.5) > TIE).all(axis=axis))


def best_rival(log_probability: Floats, truth: Ints) -> Ints:
    """Return the most probable model other than the true one, given one row for each case."""
    # Models that the prior rules out must still rank above the true one.
    others = np.maximum(log_probability, np.finfo(float).min)
    others[np.arange(len(others)), truth] = -np.inf
    return others.argmax(axis=1)


@dataclass(frozen=True, repr=False, eq=False)
class Outcome:
    """The average result of BMA. Every array has one row per case.

    Attributes
    ----------
    scenarios : Scenarios
    log_model_probability : array of shape (cases, 2**p)
        Log of the average posterior probability, in the order of `model_matrix`.
    coef : array of shape (cases, p)
        Average of the model-averaged coefficients.
    """

    scenarios: Scenarios
    log_model_probability: Floats
    coef: Floats

    def __repr__(self) -> str:
        counts = ", ".join(f"{group} {np.sum(self.group == group):,}" for group in GROUPS)
        return f"{type(self).__name__}({len(self.scenarios):,} cases: {counts})"

    @cached_property
    def model_probability(self) -> Floats:
        """Average posterior probability of each model."""
        return np.exp(self.log_model_probability)

    @cached_property
    def inclusion(self) -> Floats:
        """Average inclusion probability: the sum over the models that hold the predictor."""
        return np.minimum(self.model_probability @ model_matrix(self.scenarios.p), 1)

    @cached_property
    def log_odds(self) -> Floats:
        """``log(inclusion / (1 - inclusion))``, each side summed from its own models.

        Subtracting from 1 would leave no correct digit when inclusion is within 1e-16 of 1.
        It is infinite for a predictor that a selecting method chose always, or never.
        """
        log_p = self.log_model_probability
        columns = []
        for holds in model_matrix(self.scenarios.p).T:
            columns.append(logsumexp(log_p[:, holds], axis=1) - logsumexp(log_p[:, ~holds], axis=1))
        return np.column_stack(columns)

    @cached_property
    def true_model(self) -> Ints:
        """The true model's column in `model_probability`."""
        return np.argsort(model_order(self.scenarios.p))[model_number(self.scenarios.beta)]

    @cached_property
    def rival(self) -> Ints:
        """The column of the most probable model other than the true one."""
        return best_rival(self.log_model_probability, self.true_model)

    @cached_property
    def margin(self) -> Floats:
        """Probability of the true model minus that of its best rival; exactly 0 for a tie."""
        probability = self.model_probability
        case = np.arange(len(self.scenarios))
        margin = probability[case, self.true_model] - probability[case, self.rival]
        return np.where(abs(margin) > TIE, margin, 0.0)

    @cached_property
    def top_models(self) -> Bools:
        """Booleans that mark each case's most probable model, or all that tie for it."""
        return self.model_probability >= self.model_probability.max(axis=1, keepdims=True) - TIE

    @cached_property
    def group(self) -> NDArray[np.str_]:
        """S (successful) or D (dangerous), first for model selection, then variable importance.

        Selection succeeds when the margin is positive. Importance succeeds when inclusion is
        above 0.5 for the real predictors and below it for the rest. A tie is dangerous.
        """
        important = importance_succeeds(self.inclusion, self.scenarios.beta, axis=1)
        selected = self.margin > 0
        return np.where(selected, np.where(important, "SS", "SD"), np.where(important, "DS", "DD"))

    @property
    def bias(self) -> Floats:
        """The thesis's approximate bias D: average coefficient minus true coefficient."""
        return self.coef - self.scenarios.beta

    def to_frame(self) -> pd.DataFrame:
        """Return one row for each case, with its truth and its results.

        Returns
        -------
        DataFrame
            Columns beta1, ..., r12, ..., determinant, group, margin, inclusion1, ..., coef1, ...
            and bias1, .... With ten predictors or more, correlations are named like r1_10.

        Examples
        --------
        >>> case = bc.study.Scenarios([1, 0.4, 0], bc.study.correlation(0.5, 0.5, 0.9))
        >>> bc.study.approximate(case).to_frame()[["beta2", "r23", "group"]]
           beta2  r23 group
        0    0.4  0.9    SS
        """
        cases = self.scenarios
        joint = "_" if cases.p > 9 else ""
        pairs = combinations(range(cases.p), 2)
        return pd.DataFrame(
            {
                **numbered("beta", cases.beta),
                **{f"r{i + 1}{joint}{j + 1}": cases.corr[:, i, j] for i, j in pairs},
                "determinant": cases.determinant,
                "group": self.group,
                "margin": self.margin,
                **numbered("inclusion", self.inclusion),
                **numbered("coef", self.coef),
                **numbered("bias", self.bias),
            }
        )


def numbered(name: str, values: Floats | Ints) -> dict[str, Floats | Ints]:
    """Name the column of each predictor, counting from 1."""
    return {f"{name}{j}": column for j, column in enumerate(values.T, start=1)}


def check_comparable(outcome: Outcome, reference: Outcome) -> None:
    """Refuse outcomes that cannot be set side by side, case by case."""
    if outcome.coef.shape != reference.coef.shape:
        raise ValueError(
            "the outcomes must be for the same cases, "
            f"not {outcome.scenarios!r} and {reference.scenarios!r}"
        )


def odds_ratio(outcome: Outcome, reference: Outcome, log: bool = False) -> Floats:
    """Return the inclusion odds in one outcome over those in another (chapter 5's OR).

    Parameters
    ----------
    outcome, reference : Outcome
        Results for the same cases.
    log : bool
        Return natural logs, which stay finite where the ratio itself would round to 0.

    Returns
    -------
    array of shape (cases, p)
        ``[a / (1 - a)] / [b / (1 - b)]`` for inclusion probabilities a and b. It is 1 where they
        are equal, and otherwise 0 or infinite where one of them is exactly 0 or 1.

    Examples
    --------
    >>> case = bc.study.Scenarios([1, 0.4, 0], bc.study.correlation(0.5, 0.5, 0.9))
    >>> bc.study.odds_ratio(bc.study.expect(case), bc.study.approximate(case))[:, 1:].round(1)
    array([[0.4, 1.2]])
    """
    check_comparable(outcome, reference)
    differ = outcome.log_odds != reference.log_odds  # so that infinity is not taken from itself
    difference = np.subtract(
        outcome.log_odds, reference.log_odds, out=np.zeros(differ.shape), where=differ
    )
    return difference if log else np.exp(difference)


def confusion(rows: Outcome, columns: Outcome) -> pd.DataFrame:
    """Count cases by their group in two outcomes, as in Table 5.1.

    Parameters
    ----------
    rows, columns : Outcome
        Results for the same cases. Empty groups keep their row and column.

    Examples
    --------
    >>> case = bc.study.Scenarios([1, 0.4, 0], bc.study.correlation(0.5, 0.5, 0.9))
    >>> small = bc.study.Scenarios(case.beta, case.corr, n=10)
    >>> bc.study.confusion(bc.study.approximate(case), bc.study.approximate(small))
        SS  SD  DS  DD
    SS   0   1   0   0
    SD   0   0   0   0
    DS   0   0   0   0
    DD   0   0   0   0
    """
    check_comparable(rows, columns)
    counts = pd.crosstab(rows.group, columns.group).rename_axis(index=None, columns=None)
    return counts.reindex(index=GROUPS, columns=GROUPS, fill_value=0)
