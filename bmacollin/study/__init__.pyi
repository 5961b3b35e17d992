from .approximation import Approximation, approximate
from .averaging import Average
from .expectation import expect
from .figures import plot_agreement, plot_bias, plot_coefficients, plot_margins, plot_odds_ratios
from .outcome import GROUPS, Outcome, confusion, model_matrix, odds_ratio
from .scenarios import Scenarios, correlation, grid, r23_bounds, thesis_grid
from .simulation import simulate
from .tables import confusion_table, group_table, profile_table, top_model_table

__all__ = [
    "GROUPS",
    "Approximation",
    "Average",
    "Outcome",
    "Scenarios",
    "approximate",
    "confusion",
    "confusion_table",
    "correlation",
    "expect",
    "grid",
    "group_table",
    "model_matrix",
    "odds_ratio",
    "plot_agreement",
    "plot_bias",
    "plot_coefficients",
    "plot_margins",
    "plot_odds_ratios",
    "profile_table",
    "r23_bounds",
    "simulate",
    "thesis_grid",
    "top_model_table",
]
