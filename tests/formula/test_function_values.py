"""Functions give R's values, which a comparison of rank and RSS cannot tell from a rescaling."""

import math
import statistics

import numpy as np
import pandas as pd
import pytest

import bmacollin as bc

X = [0.3, 1.0, 1.6, 2.2, 3.0, 4.7, 5.1, 6.9, 8.4]
DATA = pd.DataFrame({"x": X, "g": list("abc") * 3, "y": np.random.default_rng(0).normal(size=9)})


@pytest.mark.parametrize(
    ("expression", "by_hand"),
    [
        ("ceiling(x)", math.ceil),
        ("floor(x)", math.floor),
        ("as.integer(-x)", lambda x: int(-x)),
        ("x %% 2", lambda x: x % 2),
        ("x %/% 2", lambda x: x // 2),
        ("x / sd(x)", lambda x: x / statistics.stdev(X)),
        ("x / var(x)", lambda x: x / statistics.variance(X)),
        ("x - median(x)", lambda x: x - 3),
        ("x / max(x) + min(x)", lambda x: x / 8.4 + 0.3),
        ("x / sum(x) + mean(x)", lambda x: x / sum(X) + statistics.mean(X)),
    ],
)
def test_the_line_is_that_of_a_column_made_by_hand(expression, by_hand):
    term = f"I({expression})"
    fit = bc.fit(f"y ~ {term}", DATA, prior=bc.BIC(), always=term)
    slope, intercept = np.polyfit([by_hand(x) for x in X], DATA.y, 1)
    assert list(fit.coef()["mean"]) == pytest.approx([intercept, slope])


@pytest.mark.parametrize("ref", ["2", "'b'"])
def test_relevel_makes_the_intercept_that_levels_mean(ref):
    term = f"relevel(g, ref={ref})"
    fit = bc.fit(f"y ~ {term}", DATA, prior=bc.BIC(), always=term)
    assert fit.coef()["mean"].iloc[0] == pytest.approx(DATA.y[DATA.g == "b"].mean())
