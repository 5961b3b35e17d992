"""BMA as a scikit-learn regressor."""

from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from bmacollin import MCMC, ModelPrior, fit
from bmacollin._common import Floats
from bmacollin.priors.coefficients import Prior


class BMARegressor(RegressorMixin, BaseEstimator):
    """Linear regression averaged over all subsets of the features.

    Parameters
    ----------
    prior, model_prior, max_size, search, seed, jobs
        As in `bmacollin.fit`. None stands for its default.
    select : {"hpm", "mpm", "bpm"}, optional
        Predict with that single model instead of the average.

    Attributes
    ----------
    fit_ : Fit
        Its terms are named x0, x1, and so on, by position.
    coef_, intercept_, inclusion_
        Posterior means and inclusion probabilities. A feature that is constant, as a dummy can be
        within one fold, gets zero for both.

    References
    ----------
    Hoeting, Madigan, Raftery and Volinsky (1999). Bayesian model averaging: a tutorial.
    Statistical Science 14, 382-417.

    Examples
    --------
    >>> rng = np.random.default_rng(0)
    >>> X = rng.normal(size=(100, 3))
    >>> y = 2 * X[:, 0] + rng.normal(size=100)
    >>> bc.sklearn.BMARegressor().fit(X, y).inclusion_ > 0.5
    array([ True, False, False])
    """

    def __init__(
        self,
        prior: Prior | None = None,
        model_prior: ModelPrior | None = None,
        max_size: int | None = None,
        select: str | None = None,
        search: str | MCMC = "auto",
        seed: int = 0,
        jobs: int = -1,
    ) -> None:
        self.prior = prior
        self.model_prior = model_prior
        self.max_size = max_size
        self.select = select
        self.search = search
        self.seed = seed
        self.jobs = jobs

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Fit to features X, shaped (rows, features), and a response y."""
        features, response = validate_data(
            self, X, y, dtype=float, y_numeric=True, ensure_min_samples=4
        )
        varies = np.ptp(features, axis=0) > 0
        data = pd.DataFrame(features).add_prefix("x").loc[:, varies].assign(y=response)
        settings = self.get_params(deep=False)
        del settings["select"]
        options = {name: value for name, value in settings.items() if value is not None}
        self.fit_ = fit("y ~ .", data, family="normal", **options)
        if self.select is not None:
            self.fit_ = self.fit_.select(self.select)
        mean = self.fit_.coef(level=None)["mean"].to_numpy()
        self.intercept_ = mean[0]
        self.coef_ = np.zeros(len(varies))
        self.coef_[varies] = mean[1:]
        self.inclusion_ = np.zeros(len(varies))
        self.inclusion_[varies] = self.fit_.inclusion
        return self

    def predict(self, X: ArrayLike) -> Floats:
        """Return the posterior mean, ``intercept_ + X coef_``."""
        check_is_fitted(self)
        return validate_data(self, X, dtype=float, reset=False) @ self.coef_ + self.intercept_
