"""Priors on the coefficients: how a model's fit and size turn into evidence.

Throughout, ``rss`` is a model's residual sum of squares as a share of the null model's
(``1 - R²``), ``k`` is its number of columns, ``n`` is the number of rows, and ``df`` is the null
model's residual degrees of freedom (``n - 1`` with an intercept).
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from bmacollin._common import Floats, Ints, check_between


class Evidence(NamedTuple):
    """What a prior makes of each model.

    The posterior mean is ``1 - t`` times the least-squares estimate, with ``t = 1 / (1 + g)``.
    Storing ``t`` rather than ``1 - t`` keeps its digits when g is huge.
    """

    log_bayes_factor: Floats  # against the null model
    t: Floats | float = 0.0  # posterior mean of t
    t2: Floats | float = 0.0  # posterior mean of t²


class Prior(ABC):
    """A prior on the coefficients. Subclass `Criterion`, `PointG` or `MixtureOfG` to add one."""

    @abstractmethod
    def evidence(self, rss: Floats, k: Ints, n: int, df: int) -> Evidence:
        """Return the evidence for models with these fits and sizes."""

    def for_sample(self, n: int, df: int) -> Callable[[Floats, Ints], Evidence]:
        """Return `evidence` as a function of ``(rss, k)``, to be called many times."""
        return partial(self.evidence, n=n, df=df)

    def shrinkage(
        self, evidence: Evidence, rss: Floats, k: Ints, n: int, df: int
    ) -> tuple[Floats, Floats]:
        """Return the posterior of t as values and probabilities, each (models, points)."""
        t = np.broadcast_to(evidence.t, rss.shape)[:, None]
        return t, np.ones(t.shape)

    def __repr__(self) -> str:
        return f"{type(self).__name__}()"


class Criterion(Prior):
    """An information criterion, ``n log(RSS / n) + penalty``, used as -2 log evidence.

    Coefficients keep their least-squares estimates and standard errors.
    """

    @abstractmethod
    def penalty(self, k: Ints, n: int) -> Floats:
        """Return the penalty for k columns."""

    def evidence(self, rss: Floats, k: Ints, n: int, df: int) -> Evidence:
        return Evidence(-n / 2 * np.log(rss) - self.penalty(k, n) / 2)


@dataclass(frozen=True)
class BIC(Criterion):
    """The Bayesian information criterion, ``n log(RSS / n) + k log n``.

    References
    ----------
    Raftery (1995). Bayesian model selection in social research. Sociological Methodology 25,
    111-163.

    Examples
    --------
    The log Bayes factor of a model with R² = 0.5 and 2 columns, on 30 rows:

    >>> evidence = bc.BIC().evidence(np.array([0.5]), np.array([2]), n=30, df=29)
    >>> evidence.log_bayes_factor.round(2)
    array([7.])
    """

    def penalty(self, k: Ints, n: int) -> Floats:
        return k * np.log(n)


@dataclass(frozen=True)
class AIC(Criterion):
    """Akaike's information criterion, ``n log(RSS / n) + 2k``.

    References
    ----------
    Akaike (1974). A new look at the statistical model identification. IEEE Transactions on
    Automatic Control 19, 716-723.

    Examples
    --------
    The log Bayes factor of a model with R² = 0.5 and 2 columns, on 30 rows:

    >>> evidence = bc.AIC().evidence(np.array([0.5]), np.array([2]), n=30, df=29)
    >>> evidence.log_bayes_factor.round(2)
    array([8.4])
    """

    def penalty(self, k: Ints, n: int) -> Floats:
        return 2.0 * k


class PointG(Prior):
    """Zellner's prior, ``beta ~ N(0, g sigma² (X'X)⁻¹)``, with one value of g for each model.

    The Bayes factor is ``(1 + g)^((df - k) / 2) (1 + g (1 - R²))^(-df / 2)``.
    """

    @abstractmethod
    def choose_g(self, rss: Floats, k: Ints, n: int, df: int) -> Floats | float:
        """Return g."""

    def evidence(self, rss: Floats, k: Ints, n: int, df: int) -> Evidence:
        g = self.choose_g(rss, k, n, df)
        log_bf = (df - k) * (np.log1p(g) / 2) - df / 2 * np.log(1 + g * rss)
        t = 1 / (1 + g)
        return Evidence(log_bf, t, t**2)


@dataclass(frozen=True)
class GPrior(PointG):
    """Zellner's g-prior with a fixed g. See `PointG` for the Bayes factor.

    Parameters
    ----------
    g : float, optional
        The default is n, which makes the prior worth one observation.

    References
    ----------
    Zellner (1986). On assessing prior distributions and Bayesian regression analysis with g-prior
    distributions. In Bayesian Inference and Decision Techniques, 233-243. North-Holland.

    Examples
    --------
    The log Bayes factor of a model with R² = 0.5 and 2 columns, on 30 rows:

    >>> evidence = bc.GPrior(g=100).evidence(np.array([0.5]), np.array([2]), n=30, df=29)
    >>> evidence.log_bayes_factor.round(2)
    array([5.29])
    """

    g: float | None = None

    def __post_init__(self) -> None:
        if self.g is not None:
            check_between("g", self.g, 0)

    def choose_g(self, rss: Floats, k: Ints, n: int, df: int) -> float:
        return float(self.g or n)

    def __repr__(self) -> str:
        return f"GPrior(g={self.g or 'n'})"


@dataclass(frozen=True)
class EmpiricalBayes(PointG):
    """Local empirical Bayes: each model takes its best g, ``max(F - 1, 0)``.

    References
    ----------
    Liang, Paulo, Molina, Clyde and Berger (2008). Mixtures of g priors for Bayesian variable
    selection. Journal of the American Statistical Association 103, 410-423.

    Examples
    --------
    The log Bayes factor of a model with R² = 0.5 and 2 columns, on 30 rows:

    >>> evidence = bc.EmpiricalBayes().evidence(np.array([0.5]), np.array([2]), n=30, df=29)
    >>> evidence.log_bayes_factor.round(2)
    array([6.41])
    """

    def choose_g(self, rss: Floats, k: Ints, n: int, df: int) -> Floats:
        f_statistic = (1 - rss) / rss * (df - k) / np.maximum(k, 1)
        return np.maximum(f_statistic - 1, 0)
