"""What would BMA say, on average, if this were the truth?"""

from bmacollin.study.approximation import Approximation, approximate
from bmacollin.study.averaging import Average
from bmacollin.study.expectation import expect
from bmacollin.study.outcome import GROUPS, Outcome, confusion, model_matrix, odds_ratio
from bmacollin.study.scenarios import Scenarios, correlation, grid, r23_bounds, thesis_grid
from bmacollin.study.simulation import simulate

__all__ = [
    "GROUPS",
    "Approximation",
    "Average",
    "Outcome",
    "Scenarios",
    "approximate",
    "confusion",
    "correlation",
    "expect",
    "grid",
    "model_matrix",
    "odds_ratio",
    "r23_bounds",
    "simulate",
    "thesis_grid",
]
