"""Priors that put a distribution on Zellner's g (Liang et al. 2008).

With ``f = R² / (1 - R²)``, the Bayes factor at a given g is ``rss^(-df / 2)`` times
``(1 + g)^(-k / 2) (1 + f / (1 + g))^(-df / 2)``. Only the second part needs integrating. It depends
on a model through k and f alone, so one table serves a billion models.
"""

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.special import softmax

from bmacollin._common import Array, check_between
from bmacollin.priors.coefficients import Evidence, Prior
from bmacollin.priors.table import EvidenceTable


def _log_likelihood(g: Array, f: Array, k: Array | int, df: int) -> Array:
    return -k / 2 * np.log1p(g) - df / 2 * np.log1p(f / (1 + g))


class MixtureOfG(Prior):
    """A g-prior with a prior on g. Subclass it and write `log_density` to add one."""

    @abstractmethod
    def log_density(self, g: Array, n: int) -> Array:
        """Return the log prior density of g. It must be smooth and integrate to 1."""

    def evidence(self, rss: Array, k: Array, n: int, df: int) -> Evidence:
        return self.for_sample(n, df)(rss, k)

    def for_sample(self, n: int, df: int) -> Callable[[Array, Array], Evidence]:
        return EvidenceTable(self.integrate, n, df)

    def integrate(self, f: Array, sizes: int, n: int, df: int, fineness: int) -> Array:
        """Return the log integral, E(t) and E(t²) for k = 1 to `sizes`, shaped (f, sizes, 3).

        The trapezoid rule in log g converges geometrically once its step resolves the peak,
        whose width is about ``sqrt(2 / k)``.
        """
        step = min(0.4, 1.3 / np.sqrt(sizes + 3)) / fineness
        furthest = np.log(n + n * f.max())  # no peak lies beyond it
        log_g = np.arange(-25, furthest + 42, step)
        g = np.exp(log_g)
        t = 1 / (1 + g)
        shared = _log_likelihood(g, f[:, None], 0, df) + self.log_density(g, n) + log_g
        # Each further column multiplies the integrand by sqrt(t), so eight sizes and their
        # moments share one exponential.
        powers = step * t[:, None] ** (np.arange(12) / 2)
        bands, floor = [], -50 - 6 * furthest  # negligible at any power; underflow is slow
        for k in range(1, sizes + 1, 8):
            log_integrand = shared + k / 2 * np.log(t)
            peak = log_integrand.max(axis=1, keepdims=True)
            sums = np.exp(np.maximum(log_integrand - peak, floor)) @ powers
            total = sums[:, :8]
            bands.append(
                np.dstack([peak + np.log(total), sums[:, 2:10] / total, sums[:, 4:] / total])
            )
        return np.hstack(bands)[:, :sizes]

    def shrinkage(self, rss: Array, k: Array, n: int, df: int) -> tuple[Array, Array]:
        _, t, t2 = self.evidence(rss, k, n, df)
        t = np.where(k > 0, np.clip(t, 1e-150, 1 - 1e-9), 0.5)  # the null model has no g
        width = np.sqrt(np.maximum(2 / (k + 1), np.log(np.maximum(t2 / t**2, 1))))
        x = np.linspace(-3.6, 3.6, 25)  # sinh spreads the points out into the long tails
        log_g = np.log(1 / t - 1)[:, None] + width[:, None] * np.sinh(x)
        g = np.exp(log_g)
        log_weight = _log_likelihood(g, (1 / rss - 1)[:, None], k[:, None], df)
        log_weight += self.log_density(g, n) + log_g + np.log(np.cosh(x))
        return 1 / (1 + g), softmax(log_weight, axis=1)


@dataclass(frozen=True)
class ZellnerSiow(MixtureOfG):
    """The Zellner-Siow Cauchy prior: ``1 / g ~ Gamma(1/2, rate n/2)``.

    Parameters
    ----------
    laplace : bool
        Use Laplace's approximation in g, as the lecture does. The mean shrinkage is then a ratio
        of two such approximations, and is treated as known in sds and intervals.
    """

    laplace: bool = False

    def __post_init__(self) -> None:
        if self.laplace not in (True, False):
            raise ValueError(f"laplace must be True or False, not {self.laplace!r}")

    def log_density(self, g: Array, n: int) -> Array:
        return np.log(n / (2 * np.pi)) / 2 - 1.5 * np.log(g) - n / (2 * g)

    def for_sample(self, n: int, df: int) -> Callable[[Array, Array], Evidence]:
        table = super().for_sample(n, df)

        def capped(rss: Array, k: Array) -> Evidence:
            """In a nearly saturated model, Laplace's shrinkage can come out above 1."""
            log_bayes_factor, t, _ = table(rss, k)
            return Evidence(log_bayes_factor, t := np.maximum(t, 0), t**2)

        return capped if self.laplace else table

    def integrate(self, f: Array, sizes: int, n: int, df: int, fineness: int) -> Array:
        if not self.laplace:
            return super().integrate(f, sizes, n, df, fineness)
        f, k = f[:, None], np.arange(1, sizes + 1)
        plain, shrunk = (self._laplace(f, k, n, df, power) for power in (0, 1))
        t = -np.expm1(shrunk - plain)
        return np.dstack([plain, t, t**2])

    def _laplace(self, f: Array, k: Array, n: int, df: int, power: int) -> Array:
        """Approximate the log integral, with the integrand multiplied by (g / (1 + g))^power."""
        # Up to a constant, the log integrand is a log(1 + g) + b log(1 + f + g) + c log g - n / 2g.
        a, b, c = (df - k) / 2 - power, -df / 2, power - 1.5
        log_g, half = np.full((len(f), len(k)), 30.0), 30.0
        for _ in range(57):  # bisection for the mode, with the slope in a form that does not cancel
            g = np.exp(log_g)
            slope = (a + b - b * f / (1 + f + g)) / (1 + g) + c / g + n / (2 * g**2)
            log_g, half = log_g + half * np.sign(slope), half / 2
        bend = (a + b - b * f * (2 + f + 2 * g) / (1 + f + g) ** 2) / (1 + g) ** 2
        bend += c / g**2 + n / g**3
        peak = _log_likelihood(g, f, k, df) + self.log_density(g, n) - power * np.log1p(1 / g)
        return peak + np.log(2 * np.pi / bend) / 2

    def shrinkage(self, rss: Array, k: Array, n: int, df: int) -> tuple[Array, Array]:
        return (Prior if self.laplace else MixtureOfG).shrinkage(self, rss, k, n, df)


@dataclass(frozen=True)
class HyperG(MixtureOfG):
    """The hyper-g prior: density ``(a - 2) / 2 * (1 + g)^(-a / 2)``.

    Parameters
    ----------
    a : float
        Above 2, or the prior is improper.
    """

    a: float = 3

    def __post_init__(self) -> None:
        check_between("a", self.a, 2)

    def log_density(self, g: Array, n: int) -> Array:
        return np.log((self.a - 2) / 2) - self.a / 2 * np.log1p(g)


@dataclass(frozen=True)
class HyperGN(HyperG):
    """The hyper-g/n prior: `HyperG` for g / n, which makes it consistent under the null model."""

    def log_density(self, g: Array, n: int) -> Array:
        return super().log_density(g / n, n) - np.log(n)
