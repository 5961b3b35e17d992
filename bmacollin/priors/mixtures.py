"""Priors that put a distribution on Zellner's g (Liang et al. 2008).

With ``f = R² / (1 - R²)``, the Bayes factor at a given g is ``rss^(-df / 2)`` times
``(1 + g)^(-k / 2) (1 + f / (1 + g))^(-df / 2)``. Only the second part needs integrating. It depends
on a model through k and f alone, so one table serves a billion models.
"""

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy.special import softmax

from bmacollin._common import Floats, Ints, check_between
from bmacollin.priors.coefficients import Evidence, Prior
from bmacollin.priors.table import EvidenceTable, Integrals

SHARED = 8  # so many sizes share one exponential
NEGLIGIBLE = 45  # an integrand this far below its peak, in logs, adds nothing
ONE_PEAK = 4  # with a smaller scale² n, the Zellner-Siow integrand can be flat or have two peaks


def _log_likelihood(g: Floats, f: Floats, k: Ints | int, df: int) -> Floats:
    return -k / 2 * np.log1p(g) - df / 2 * np.log1p(f / (1 + g))


class MixtureOfG(Prior):
    """A g-prior with a prior on g. Subclass it and write `log_density` to add one."""

    @abstractmethod
    def log_density(self, g: Floats, n: int) -> Floats:
        """Return the log prior density of g. It must be smooth and integrate to 1."""

    def typical_g(self, n: int) -> float:
        """Return a g beyond which the prior density only falls."""
        return n

    def evidence(self, rss: Floats, k: Ints, n: int, df: int) -> Evidence:
        return self.for_sample(n, df)(rss, k)

    def for_sample(self, n: int, df: int) -> Callable[[Floats, Ints], Evidence]:
        return EvidenceTable(self.integrate, n, df)

    def integrate(self, f: Floats, sizes: range, n: int, df: int, fineness: int) -> Integrals:
        """Return the log integral, E(t) and E(t²), each shaped (sizes, f). The f are in order.

        The trapezoid rule in log g converges geometrically once its step resolves the peak,
        whose width is about ``sqrt(2 / k)``.
        """
        step = min(0.4, 1.3 / np.sqrt(sizes[-1] + 3)) / fineness
        furthest = np.log(self.typical_g(n) + max(n, df) * f.max())  # no peak lies beyond it
        log_g = np.arange(-25, furthest + 42, step)
        floor = -50 - 6 * furthest  # negligible at any power; underflow is slow
        stride = int(0.4 / step)
        parts = []
        for near in np.array_split(f, max(1, len(f) // 32)) if stride > 3 else [f]:
            # A fine grid is mostly wasted on a narrow peak, so a coarse one finds the peak first.
            window = self._window(log_g, stride, near, sizes, n, df) if stride > 3 else log_g
            null = self._log_integrand(window, near[:, None], 0, n, df)
            parts.append(_trapezoid(null, window, step, sizes, floor))
        return Integrals(*np.concatenate(parts, axis=-1))

    def _log_integrand(self, log_g: Floats, f: Floats, k: Ints | int, n: int, df: int) -> Floats:
        g = np.exp(log_g)
        return _log_likelihood(g, f, k, df) + self.log_density(g, n) + log_g

    def _window(
        self, log_g: Floats, stride: int, f: Floats, sizes: range, n: int, df: int
    ) -> Floats:
        """Return the part of a grid that matters for these f and sizes."""
        extremes = np.array([sizes[0], sizes[-1] + 4])  # t² weighs like four more columns
        coarse = self._log_integrand(log_g[::stride], f[:, None], extremes[:, None, None], n, df)
        matters = coarse > coarse.max(axis=-1, keepdims=True) - NEGLIGIBLE
        points = np.flatnonzero(matters.any(axis=(0, 1)))
        return log_g[max(points[0] - 1, 0) * stride : (points[-1] + 1) * stride + 1]

    def shrinkage(
        self, evidence: Evidence, rss: Floats, k: Ints, n: int, df: int
    ) -> tuple[Floats, Floats]:
        t = np.where(k > 0, np.clip(evidence.t, 1e-150, 1 - 1e-9), 0.5)  # the null model has no g
        # The points lie around the mean of t, about as widely as the posterior of log g.
        centre = np.log(1 / t - 1)
        lognormal_variance = np.log(np.maximum(evidence.t2 / t**2, 1))
        width = np.sqrt(np.maximum(2 / (k + 1), lognormal_variance))
        x = np.linspace(-3.6, 3.6, 25)  # sinh spreads the points out into the long tails
        log_g = centre[:, None] + width[:, None] * np.sinh(x)
        f = 1 / rss - 1
        log_weight = self._log_integrand(log_g, f[:, None], k[:, None], n, df) + np.log(np.cosh(x))
        return 1 / (1 + np.exp(log_g)), softmax(log_weight, axis=1)


def _trapezoid(null: Floats, log_g: Floats, step: float, sizes: range, floor: float) -> Floats:
    """Return the three `Integrals`, shaped (3, sizes, f), from the log integrand at k = 0."""
    t = 1 / (1 + np.exp(log_g))
    # Each further column multiplies the integrand by sqrt(t). So neighbouring sizes share one
    # exponential, and the moments of t are ratios of integrals two and four sizes apart.
    powers = step * t[:, None] ** (np.arange(SHARED + 4) / 2)
    parts = []
    for k in sizes[::SHARED]:
        log_integrand = null + k / 2 * np.log(t)
        peak = log_integrand.max(axis=1, keepdims=True)
        sums = np.exp(np.maximum(log_integrand - peak, floor)) @ powers
        total = sums[:, :SHARED]
        mean_t = sums[:, 2 : SHARED + 2] / total
        mean_t2 = sums[:, 4:] / total
        parts.append(np.stack([peak + np.log(total), mean_t, mean_t2]).mT)
    return np.concatenate(parts, axis=1)[:, : len(sizes)]


@dataclass(frozen=True)
class ZellnerSiow(MixtureOfG):
    """The Zellner-Siow Cauchy prior: ``1 / g ~ Gamma(1/2, rate scale² n / 2)``.

    Parameters
    ----------
    laplace : bool
        Use Laplace's approximation in g, as the lecture does. The mean shrinkage is then a ratio
        of two such approximations, and is treated as known in sds and intervals. It needs a
        clear peak, so a scale below 1 must leave ``scale² n`` at 4 or more.
    scale : float
        The Cauchy scale of the standardised effects, from 0.001 to 1000. JASP uses 0.354.

    References
    ----------
    Zellner and Siow (1980). Posterior odds ratios for selected regression hypotheses. In
    Bayesian Statistics, 585-603. Valencia University Press.

    Examples
    --------
    The log Bayes factor of a model with R² = 0.5 and 2 columns, on 30 rows:

    >>> evidence = bc.ZellnerSiow().evidence(np.array([0.5]), np.array([2]), n=30, df=29)
    >>> evidence.log_bayes_factor.round(2)
    array([5.67])
    """

    laplace: bool = False
    scale: float = 1.0

    def __post_init__(self) -> None:
        if self.laplace not in (True, False):
            raise ValueError(
                f"laplace must be True or False, not {self.laplace!r}. Give a scale by name, as in "
                "ZellnerSiow(scale=0.354)"
            )
        check_between("scale", self.scale, 0)
        if not 0.001 <= self.scale <= 1000:
            raise ValueError(f"scale must be from 0.001 to 1000, not {self.scale!r}")

    def __repr__(self) -> str:
        scale = "" if self.scale == 1 else f", scale={self.scale}"
        return f"{type(self).__name__}(laplace={self.laplace}{scale})"

    def typical_g(self, n: int) -> float:
        return max(1, self.scale**2) * n

    def log_density(self, g: Floats, n: int) -> Floats:
        rate = self.scale**2 * n / 2
        return np.log(rate / np.pi) / 2 - 1.5 * np.log(g) - rate / g

    def for_sample(self, n: int, df: int) -> Callable[[Floats, Ints], Evidence]:
        if self.laplace and self.scale < 1 and self.scale**2 * n < ONE_PEAK:
            raise ValueError(
                f"Laplace's approximation fails for a scale as small as {self.scale} on {n} rows. "
                "Use the Zellner-Siow prior without it"
            )
        table = super().for_sample(n, df)
        return partial(_with_known_t, table) if self.laplace else table

    def integrate(self, f: Floats, sizes: range, n: int, df: int, fineness: int) -> Integrals:
        if not self.laplace:
            return super().integrate(f, sizes, n, df, fineness)
        k = np.array(sizes)[:, None]
        plain = self._laplace(f, k, n, df, power=0)
        shrunk = self._laplace(f, k, n, df, power=1)
        t = -np.expm1(shrunk - plain)
        return Integrals(plain, t, t**2)

    def _laplace(self, f: Floats, k: Ints, n: int, df: int, power: int) -> Floats:
        """Approximate the log integral, with the integrand multiplied by (g / (1 + g))^power."""
        # Up to a constant, the log integrand is a log(1 + g) + b log(1 + f + g) + c log g - d / g.
        a = (df - k) / 2 - power
        b = -df / 2
        c = power - 1.5
        d = self.scale**2 * n / 2
        log_g = np.full((len(k), len(f)), 30.0)
        step = 30.0
        for _ in range(57):  # bisection for the mode, with the slope in a form that does not cancel
            g = np.exp(log_g)
            slope = (a + b - b * f / (1 + f + g)) / (1 + g) + c / g + d / g**2
            log_g += step * np.sign(slope)
            step /= 2
        curvature = (a + b - b * f * (2 + f + 2 * g) / (1 + f + g) ** 2) / (1 + g) ** 2
        curvature += c / g**2 + 2 * d / g**3
        peak = _log_likelihood(g, f, k, df) + self.log_density(g, n) - power * np.log1p(1 / g)
        return peak + np.log(2 * np.pi / curvature) / 2

    def shrinkage(
        self, evidence: Evidence, rss: Floats, k: Ints, n: int, df: int
    ) -> tuple[Floats, Floats]:
        if self.laplace:  # t is treated as known
            return Prior.shrinkage(self, evidence, rss, k, n, df)
        return super().shrinkage(evidence, rss, k, n, df)


def _with_known_t(table: Callable[[Floats, Ints], Evidence], rss: Floats, k: Ints) -> Evidence:
    evidence = table(rss, k)
    t = np.maximum(evidence.t, 0)  # in a nearly saturated model, Laplace's t can be negative
    return Evidence(evidence.log_bayes_factor, t, t**2)


@dataclass(frozen=True)
class HyperG(MixtureOfG):
    """The hyper-g prior: density ``(a - 2) / 2 * (1 + g)^(-a / 2)``.

    Parameters
    ----------
    a : float
        Above 2, or the prior is improper.

    References
    ----------
    Liang, Paulo, Molina, Clyde and Berger (2008). Mixtures of g priors for Bayesian variable
    selection. Journal of the American Statistical Association 103, 410-423.

    Examples
    --------
    The log Bayes factor of a model with R² = 0.5 and 2 columns, on 30 rows:

    >>> evidence = bc.HyperG(a=3).evidence(np.array([0.5]), np.array([2]), n=30, df=29)
    >>> evidence.log_bayes_factor.round(2)
    array([5.36])
    """

    a: float = 3

    def __post_init__(self) -> None:
        check_between("a", self.a, 2)

    def log_density(self, g: Floats, n: int) -> Floats:
        return np.log((self.a - 2) / 2) - self.a / 2 * np.log1p(g)


@dataclass(frozen=True)
class HyperGN(HyperG):
    """The hyper-g/n prior: `HyperG` for g / n, which makes it consistent under the null model.

    References
    ----------
    Liang, Paulo, Molina, Clyde and Berger (2008). Mixtures of g priors for Bayesian variable
    selection. Journal of the American Statistical Association 103, 410-423.

    Examples
    --------
    The log Bayes factor of a model with R² = 0.5 and 2 columns, on 30 rows:

    >>> evidence = bc.HyperGN(a=3).evidence(np.array([0.5]), np.array([2]), n=30, df=29)
    >>> evidence.log_bayes_factor.round(2)
    array([5.47])
    """

    def log_density(self, g: Floats, n: int) -> Floats:
        return super().log_density(g / n, n) - np.log(n)
