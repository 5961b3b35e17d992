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

from bmacollin._common import Array, check_between


class Evidence(NamedTuple):
    """What a prior makes of each model.

    The posterior mean is ``1 - t`` times the least-squares estimate, with ``t = 1 / (1 + g)``.
    Storing ``t`` rather than ``1 - t`` keeps its digits when g is huge.
    """

    log_bayes_factor: Array  # against the null model
    t: Array | float = 0.0  # posterior mean of t
    t2: Array | float = 0.0  # posterior mean of t²


class Prior(ABC):
    """A prior on the coefficients. Subclass `Criterion`, `PointG` or `MixtureOfG` to add one."""

    @abstractmethod
    def evidence(self, rss: Array, k: Array, n: int, df: int) -> Evidence:
        """Return the evidence for models with these fits and sizes."""

    def for_sample(self, n: int, df: int) -> Callable[[Array, Array], Evidence]:
        """Return `evidence` as a function of ``(rss, k)``, to be called many times."""
        return partial(self.evidence, n=n, df=df)

    def shrinkage(self, rss: Array, k: Array, n: int, df: int) -> tuple[Array, Array]:
        """Return the posterior of t as values and probabilities, each (models, points)."""
        t = np.broadcast_to(self.evidence(rss, k, n, df).t, rss.shape)[:, None]
        return t, np.ones(t.shape)

    def __repr__(self) -> str:
        return f"{type(self).__name__}()"


class Criterion(Prior):
    """An information criterion, ``n log(RSS / n) + penalty``, used as -2 log evidence.

    Coefficients keep their least-squares estimates and standard errors.
    """

    @abstractmethod
    def penalty(self, k: Array, n: int) -> Array:
        """Return the penalty for k columns."""

    def evidence(self, rss: Array, k: Array, n: int, df: int) -> Evidence:
        return Evidence(-n / 2 * np.log(rss) - self.penalty(k, n) / 2)


@dataclass(frozen=True)
class BIC(Criterion):
    """The Bayesian information criterion, ``n log(RSS / n) + k log n`` (Raftery 1995)."""

    def penalty(self, k: Array, n: int) -> Array:
        return k * np.log(n)


@dataclass(frozen=True)
class AIC(Criterion):
    """Akaike's information criterion, ``n log(RSS / n) + 2k``."""

    def penalty(self, k: Array, n: int) -> Array:
        return 2.0 * k


class PointG(Prior):
    """Zellner's prior, ``beta ~ N(0, g sigma² (X'X)⁻¹)``, with one value of g for each model.

    The Bayes factor is ``(1 + g)^((df - k) / 2) (1 + g (1 - R²))^(-df / 2)``.
    """

    @abstractmethod
    def choose_g(self, rss: Array, k: Array, n: int, df: int) -> Array | float:
        """Return g."""

    def evidence(self, rss: Array, k: Array, n: int, df: int) -> Evidence:
        g = self.choose_g(rss, k, n, df)
        log_bf = (df - k) * (np.log1p(g) / 2) - df / 2 * np.log(1 + g * rss)
        return Evidence(log_bf, t := 1 / (1 + g), t**2)


@dataclass(frozen=True)
class GPrior(PointG):
    """Zellner's g-prior with a fixed g. See `PointG` for the Bayes factor.

    Parameters
    ----------
    g : float, optional
        The default is n, which makes the prior worth one observation.
    """

    g: float | None = None

    def __post_init__(self) -> None:
        if self.g is not None:
            check_between("g", self.g, 0)

    def choose_g(self, rss: Array, k: Array, n: int, df: int) -> float:
        return float(self.g or n)

    def __repr__(self) -> str:
        return f"GPrior(g={self.g or 'n'})"


@dataclass(frozen=True)
class EmpiricalBayes(PointG):
    """Local empirical Bayes: each model takes its best g, ``max(F - 1, 0)`` (Liang et al. 2008)."""

    def choose_g(self, rss: Array, k: Array, n: int, df: int) -> Array:
        return np.maximum((1 - rss) / rss * (df - k) / np.maximum(k, 1) - 1, 0)
