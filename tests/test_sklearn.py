"""The scikit-learn adapter."""

import numpy as np
import pytest
from oracle import collinear
from sklearn.utils.estimator_checks import check_estimator

import bmacollin as bc
from bmacollin.sklearn import BMARegressor


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
def test_check_estimator_fails_only_on_a_noiseless_response():
    results = check_estimator(BMARegressor(), on_fail=None)
    failed = {r["check_name"]: str(r["exception"]) for r in results if r["status"] == "failed"}
    assert list(failed) == ["check_regressors_no_decision_function"]
    assert all("copy of the response" in message for message in failed.values())


def test_the_regressor_predicts_as_the_fit_does():
    data = collinear(0)
    x = data.drop(columns="y").assign(constant=1.0)
    for rule, fit in [(None, bc.fit("y ~ .", data)), ("hpm", bc.fit("y ~ .", data).select("hpm"))]:
        predicted = BMARegressor(select=rule).fit(x, data.y).predict(x)
        assert np.allclose(predicted, fit.predict(data, None)["mean"])
