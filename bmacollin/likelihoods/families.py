"""The binomial and Poisson distributions, each with its canonical link."""

from abc import ABC, abstractmethod
from typing import NamedTuple

import numpy as np
from scipy.special import expit, gammaln, logit, xlogy

from bmacollin._common import Floats


class Curve(NamedTuple):
    """The cumulant function b at some linear predictors, and its first two derivatives.

    The log likelihood of a row is ``y eta - b(eta)``, up to a constant.
    """

    cumulant: Floats
    mean: Floats
    variance: Floats


class Family(ABC):
    """An exponential family."""

    trials: float  # that an added half of an event brings with it

    @abstractmethod
    def link(self, mean: Floats) -> Floats:
        """Return the linear predictor that gives this mean."""

    @abstractmethod
    def mean(self, eta: Floats) -> Floats:
        """Return the mean at a linear predictor."""

    @abstractmethod
    def curve(self, eta: Floats) -> Curve:
        """Return the cumulant function and its derivatives."""

    @abstractmethod
    def constant(self, y: Floats) -> Floats:
        """Return the part of the log likelihood that is free of eta."""

    @abstractmethod
    def saturated(self, y: Floats) -> float:
        """Return the highest possible sum of ``y eta - b(eta)``."""


class Binomial(Family):
    """One trial in each row, with the logit link."""

    trials = 1

    def link(self, mean: Floats) -> Floats:
        return logit(mean)

    def mean(self, eta: Floats) -> Floats:
        return expit(eta)

    def curve(self, eta: Floats) -> Curve:
        odds = np.exp(eta)
        total = odds + 1
        cumulant = np.log(total)
        if cumulant.max(initial=0) == np.inf:  # rare, and these forms are slower
            return Curve(np.logaddexp(0, eta), expit(eta), expit(eta) * expit(-eta))
        mean = np.divide(odds, total, out=odds)
        return Curve(cumulant, mean, np.divide(mean, total, out=total))

    def constant(self, y: Floats) -> Floats:
        return np.zeros(len(y))

    def saturated(self, y: Floats) -> float:
        return 0.0


class Poisson(Family):
    """Counts, with the log link."""

    trials = 0

    def link(self, mean: Floats) -> Floats:
        return np.log(mean)

    def mean(self, eta: Floats) -> Floats:
        return np.exp(eta)

    def curve(self, eta: Floats) -> Curve:
        mean = np.exp(eta)
        return Curve(mean, mean, mean)

    def constant(self, y: Floats) -> Floats:
        return -gammaln(y + 1)

    def saturated(self, y: Floats) -> float:
        return float(np.sum(xlogy(y, y) - y))
