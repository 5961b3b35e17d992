"""Priors on the models: ``weight = base(number of free terms) * det(R) ** power``."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np
from scipy.special import betaln

from bmacollin._common import Array, check_between
from bmacollin.priors.coefficients import Prior


class ModelPrior(ABC):
    """A prior on the models. Subclass it and write `log_weight` to add one."""

    power: float = 0.0  # of the correlation determinant

    @abstractmethod
    def log_weight(self, size: Array, p: int) -> Array:
        """Return the log weight of one model with `size` of the p free terms, up to a constant."""

    def __repr__(self) -> str:
        return f"{type(self).__name__}()"


@dataclass(frozen=True)
class Uniform(ModelPrior):
    """Every admissible model is equally likely."""

    def log_weight(self, size: Array, p: int) -> Array:
        return np.zeros(np.shape(size))


@dataclass(frozen=True)
class Bernoulli(ModelPrior):
    """Terms enter independently: ``weight = rate^size (1 - rate)^(p - size)``.

    Parameters
    ----------
    rate : float
        Each term's prior inclusion probability.
    """

    rate: float = 0.5

    def __post_init__(self) -> None:
        check_between("rate", self.rate, 0, 1)

    def log_weight(self, size: Array, p: int) -> Array:
        return size * np.log(self.rate) + (p - size) * np.log1p(-self.rate)


@dataclass(frozen=True)
class BetaBinomial(ModelPrior):
    """Bernoulli with a beta prior on its rate: ``weight = B(a + size, b + p - size)``.

    Parameters
    ----------
    a, b : float
        With both at 1, every model size is equally likely.
    """

    a: float = 1
    b: float = 1

    def __post_init__(self) -> None:
        check_between("a", self.a, 0)
        check_between("b", self.b, 0)

    def log_weight(self, size: Array, p: int) -> Array:
        return betaln(self.a + size, self.b + (p - size))


@dataclass(frozen=True)
class Dilution(ModelPrior):
    """George's (2010) dilution prior: ``weight = base weight * det(R)^power``.

    R is the correlation matrix of the model's columns, so redundant models lose weight. The
    columns of each term are orthonormalised first.

    Parameters
    ----------
    base : ModelPrior
    power : float
        Zero gives the base prior.
    """

    base: ModelPrior = BetaBinomial()
    power: float = 0.5

    def __post_init__(self) -> None:
        if not isinstance(self.base, ModelPrior) or self.base.power:
            raise ValueError(f"base must be a prior on size, such as Uniform(), not {self.base!r}")
        if self.power != 0:
            check_between("power", self.power, 0)

    def log_weight(self, size: Array, p: int) -> Array:
        return self.base.log_weight(size, p)


def check_priors(prior: object, model_prior: object) -> None:
    """Refuse arguments that are not priors of the right kind."""
    if not isinstance(prior, Prior):
        raise ValueError(f"prior must be a prior such as bc.ZellnerSiow(), not {prior!r}")
    if not isinstance(model_prior, ModelPrior):
        raise ValueError(f"model_prior must be one such as bc.Uniform(), not {model_prior!r}")
