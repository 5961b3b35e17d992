"""BMA as a scikit-learn regressor."""

from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from bmacollin._common import Array
from bmacollin.regression.fitting import fit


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
    """

    def __init__(
        self,
        prior: Any = None,
        model_prior: Any = None,
        max_size: int | None = None,
        select: str | None = None,
        search: Any = "auto",
        seed: int = 0,
        jobs: int = -1,
    ) -> None:
        self.prior, self.model_prior, self.max_size = prior, model_prior, max_size
        self.select, self.search, self.seed, self.jobs = select, search, seed, jobs

    def fit(self, X: Any, y: Any) -> Self:
        """Fit to features X, shaped (rows, features), and a response y."""
        X, y = validate_data(self, X, y, dtype=float, y_numeric=True, ensure_min_samples=4)
        varies = np.ptp(X, axis=0) > 0
        data = pd.DataFrame(X).add_prefix("x").loc[:, varies].assign(y=y)
        options = {
            k: v for k, v in self.get_params(False).items() if v is not None and k != "select"
        }
        self.fit_ = fit("y ~ .", data, **options)
        if self.select is not None:
            self.fit_ = self.fit_.select(self.select)
        mean = self.fit_.coef(level=None)["mean"].to_numpy()
        self.intercept_, self.coef_, self.inclusion_ = (
            mean[0],
            np.zeros(len(varies)),
            np.zeros(len(varies)),
        )
        self.coef_[varies], self.inclusion_[varies] = mean[1:], self.fit_.inclusion
        return self

    def predict(self, X: Any) -> Array:
        """Return the posterior mean, ``intercept_ + X coef_``."""
        check_is_fitted(self)
        return validate_data(self, X, dtype=float, reset=False) @ self.coef_ + self.intercept_
