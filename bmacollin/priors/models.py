"""Priors on the models: ``weight = base(size) * (odds of each named term) * det(R) ** power``."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np
from scipy.special import betaln

from bmacollin._common import Floats, Ints, check_between
from bmacollin.priors.coefficients import Prior


class ModelPrior(ABC):
    """A prior on the models. Subclass it and write `log_weight` to add one."""

    power: float = 0.0  # of the correlation determinant

    @abstractmethod
    def log_weight(self, size: Ints, p: int) -> Floats:
        """Return the log weight of one model with `size` of the p free terms, up to a constant."""

    def term_rates(self) -> dict[str, float]:
        """Return rates for named terms. Holding one multiplies a weight by rate / (1 - rate)."""
        return {}

    def __repr__(self) -> str:
        return f"{type(self).__name__}()"


@dataclass(frozen=True)
class Uniform(ModelPrior):
    """Every admissible model is equally likely.

    Examples
    --------
    The weight of one model with none, one or both of two terms:

    >>> np.exp(bc.Uniform().log_weight(np.arange(3), p=2)).round(2)
    array([1., 1., 1.])
    """

    def log_weight(self, size: Ints, p: int) -> Floats:
        return np.zeros(np.shape(size))


@dataclass(frozen=True)
class Bernoulli(ModelPrior):
    """Terms enter independently: ``weight = rate^size (1 - rate)^(p - size)``.

    Parameters
    ----------
    rate : float or dict
        Each term's prior inclusion probability. A dict such as ``{"a": 0.9, "b": 0.2}`` gives
        the named terms their own rates, and the rest 0.5. Models that are not admissible still
        get no weight, so an interaction and its main effects end up with other probabilities.

    References
    ----------
    George and McCulloch (1993). Variable selection via Gibbs sampling. Journal of the American
    Statistical Association 88, 881-889.

    Examples
    --------
    The weight of one model with none, one or both of two terms:

    >>> np.exp(bc.Bernoulli(0.2).log_weight(np.arange(3), p=2)).round(2)
    array([0.64, 0.16, 0.04])
    """

    rate: float
    _named: tuple[tuple[str, float], ...] = field(init=False, default=())

    def __init__(self, rate: float | Mapping[str, float] = 0.5) -> None:
        if isinstance(rate, Mapping):
            for term, value in rate.items():
                check_between(f"the rate of {term!r}", value, 0, 1)
            named = sorted((str(term), float(value)) for term, value in rate.items())
            object.__setattr__(self, "_named", tuple(named))
            rate = 0.5
        check_between("rate", rate, 0, 1)
        object.__setattr__(self, "rate", rate)

    def __repr__(self) -> str:
        return f"{type(self).__name__}(rate={self.term_rates() or self.rate})"

    def term_rates(self) -> dict[str, float]:
        return dict(self._named)

    def log_weight(self, size: Ints, p: int) -> Floats:
        return size * np.log(self.rate) + (p - size) * np.log1p(-self.rate)


@dataclass(frozen=True)
class BetaBinomial(ModelPrior):
    """Bernoulli with a beta prior on its rate: ``weight = B(a + size, b + p - size)``.

    Parameters
    ----------
    a, b : float
        With both at 1, every model size is equally likely.

    References
    ----------
    Scott and Berger (2010). Bayes and empirical-Bayes multiplicity adjustment in the
    variable-selection problem. Annals of Statistics 38, 2587-2619.

    Examples
    --------
    The weight of one model with none, one or both of two terms:

    >>> np.exp(bc.BetaBinomial().log_weight(np.arange(3), p=2)).round(2)
    array([0.33, 0.17, 0.33])
    """

    a: float = 1
    b: float = 1

    def __post_init__(self) -> None:
        check_between("a", self.a, 0)
        check_between("b", self.b, 0)

    def log_weight(self, size: Ints, p: int) -> Floats:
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

    References
    ----------
    George (2010). Dilution priors: compensating for model space redundancy. IMS Collections 6,
    158-165.

    Examples
    --------
    Of two near twins only the first is real. Dilution takes weight from the model with both:

    >>> twins = bc.study.Scenarios([1, 0], [[1, 0.95], [0.95, 1]])
    >>> plain = bc.study.expect(twins, model_prior=bc.Uniform())
    >>> diluted = bc.study.expect(twins, model_prior=bc.Dilution(bc.Uniform()))
    >>> print(plain.model_probability[0, -1].round(2), diluted.model_probability[0, -1].round(2))
    0.14 0.05
    """

    base: ModelPrior = BetaBinomial()
    power: float = 0.5

    def __post_init__(self) -> None:
        if not isinstance(self.base, ModelPrior) or self.base.power:
            raise ValueError(f"base must be a prior on size, such as Uniform(), not {self.base!r}")
        if self.power != 0:
            check_between("power", self.power, 0)

    def log_weight(self, size: Ints, p: int) -> Floats:
        return self.base.log_weight(size, p)

    def term_rates(self) -> dict[str, float]:
        return self.base.term_rates()


def check_priors(prior: object, model_prior: object) -> None:
    """Refuse arguments that are not priors of the right kind."""
    if not isinstance(prior, Prior):
        raise ValueError(f"prior must be a prior such as bc.ZellnerSiow(), not {prior!r}")
    if not isinstance(model_prior, ModelPrior):
        raise ValueError(f"model_prior must be one such as bc.Uniform(), not {model_prior!r}")
