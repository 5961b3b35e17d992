"""What the searches and a fit ask of a likelihood.

Coefficients are those of `Design.standardise`: the intercept, the forced columns, the free ones.
Given a model and its shrinkage ``s = 1 - t``, the free ones have mean s times their estimates
and covariance ``s sigma²`` times the inverse of their information. The others have a flat prior.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from bmacollin._common import Floats, Ints
from bmacollin.design.design import Design
from bmacollin.models import Models
from bmacollin.priors.coefficients import Evidence, Prior


class Scores(NamedTuple):
    """How well some models fit."""

    columns: Ints  # free ones
    misfit: Floats  # in the likelihood's own terms: less is better
    evidence: Evidence


class Noise(NamedTuple):
    """Posterior means, for each model."""

    variance: Floats | float  # of sigma²
    shrunk: Floats | float  # of s sigma²


class Spread(NamedTuple):
    """Given a model and t, a coefficient is Student's t. Its scale² is a multiple of `scale2`."""

    scale2: Floats
    df: Floats
    inflation: float  # variance / scale²


class Projection(NamedTuple):
    """Linear functions of the coefficients. Each array broadcasts to (models, functions).

    The mean is ``fixed + s slope``, and the variance ``sigma² (fixed_variance + s variance)``.
    """

    fixed: Floats
    slope: Floats
    fixed_variance: Floats
    variance: Floats


@dataclass
class Sums:
    """Sums over weighted models, in units of ``exp(shift)``.

    `mean` and `square` are of the coefficients that vary between models, and their products.
    """

    shift: float
    weight: float
    inside: Floats  # the weight of the models with each term
    outside: Floats  # and without it
    variance: float  # of sigma²
    mean: Floats
    square: Floats

    def __add__(self, other: "Sums") -> "Sums":
        shift = max(self.shift, other.shift)
        a = np.exp(self.shift - shift)
        b = np.exp(other.shift - shift)
        return Sums(
            shift=shift,
            weight=a * self.weight + b * other.weight,
            inside=a * self.inside + b * other.inside,
            outside=a * self.outside + b * other.outside,
            variance=a * self.variance + b * other.variance,
            mean=a * self.mean + b * other.mean,
            square=a * self.square + b * other.square,
        )


class Moments(NamedTuple):
    """The posterior of all the coefficients, averaged over models."""

    mean: Floats
    covariance: Floats
    variance: float  # the mean of sigma²
    inclusion: Floats  # of the free terms, among the same models


class Fits(ABC):
    """Some models of a list, fitted.

    Attributes
    ----------
    rows : array
        Where they are in the list.
    scores : Scores
    """

    rows: Ints
    scores: Scores

    @abstractmethod
    def mean(self, weights: Floats) -> Floats:
        """Return `Sums.mean` for each column of (models, weightings) weights."""

    @abstractmethod
    def square(self, weight: Floats) -> Floats:
        """Return `Sums.square`."""

    @abstractmethod
    def project(self, targets: Floats) -> Projection:
        """Describe ``target . coefficients`` for each column of (coefficients, targets)."""

    @abstractmethod
    def draw(self, which: Ints, s: Floats, sigma: Floats, rng: np.random.Generator) -> Floats:
        """Return a row of coefficients for each entry of `which`, a position in `rows`."""


class Likelihood(ABC):
    """A family of distributions for the response, with a prior on the coefficients.

    Attributes
    ----------
    family : str
    cross : array
        Cross-products of the free columns and then a response, such that a model's residual sum
        of squares, put through `score`, gives its evidence. It guides the sampler.
    is_quadratic : bool
        Whether that is exact. If so, searches need not fit the models one by one.
    notes : list of str
    """

    family: str
    cross: Floats
    is_quadratic: bool

    def __init__(self, design: Design, prior: Prior) -> None:
        self.design = design
        self.prior = prior
        self.widths = design.widths[design.free]
        self.df = design.n - 1 - design.fixed_columns  # of the model with no free term
        self.notes: list[str] = []

    @abstractmethod
    def score(self, residual: Floats, columns: Ints) -> Scores:
        """Score models by what they leave of `cross`: (responses, responses, models)."""

    @abstractmethod
    def fit(self, models: Models) -> Iterator[Fits]:
        """Fit models that are not singular, in whatever groups suit."""

    @abstractmethod
    def seconds(self, columns: Floats) -> Floats:
        """Estimate the time to fit one model of each size. Only choices of method rest on it."""

    @abstractmethod
    def noise(self, scores: Scores) -> Noise:
        """Return the posterior means of the noise, in the units of `Sums`."""

    @abstractmethod
    def coefficients(self, mean: Floats) -> Floats:
        """Turn columns like `Sums.mean`, with a total weight of 1, into all the coefficients."""

    @abstractmethod
    def moments(self, sums: Sums) -> Moments:
        """Turn sums over models into posterior moments."""

    @abstractmethod
    def shrinkage(self, misfit: Floats, columns: Ints) -> tuple[Floats, Floats]:
        """Return the posterior of t as values and probabilities, each (models, points)."""

    @abstractmethod
    def spread(self, misfit: Floats, columns: Ints, t: Floats) -> Spread:
        """Return the posterior of the noise, given each model and t."""

    @abstractmethod
    def criteria(self, misfit: Floats, columns: Ints) -> dict[str, Floats]:
        """Return the classical criteria of some models, by name."""
