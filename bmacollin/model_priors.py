"""Priors on the models: ``weight = base(number of free terms) * det(R) ** power``."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np

from bmacollin._common import Array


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
