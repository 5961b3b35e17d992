"""The ways of judging an outcome, on probabilities small enough to do by hand."""

import numpy as np
import pytest

from bmacollin import study

# The models are 00, 01, 10 and 11, and the true one is 10.
PROBABILITIES = {
    "SS": [0.1, 0.1, 0.7, 0.1],
    "SD": [0.05, 0.25, 0.4, 0.3],
    "DS": [0.35, 0.05, 0.3, 0.3],
    "DD": [0.1, 0.6, 0.2, 0.1],
}


def outcome(*groups):
    scenarios = study.Scenarios([[1, 0]] * len(groups), np.eye(2))
    log_probability = np.log([PROBABILITIES[group] for group in groups])
    return study.Outcome(scenarios, log_probability, np.tile([0.8, 0.1], (len(groups), 1)))


def test_the_odds_ratio_has_the_reference_below():
    expected = np.array([[(0.8 / 0.2) / (0.3 / 0.7), (0.2 / 0.8) / (0.7 / 0.3)]])
    assert study.odds_ratio(outcome("SS"), outcome("DD")) == pytest.approx(expected)
    assert study.odds_ratio(outcome("SS"), outcome("DD"), True) == pytest.approx(np.log(expected))


def test_confusion_has_the_first_outcome_in_its_rows():
    table = study.confusion(outcome("SS", "SS", "SD"), outcome("DD", "DD", "DS"))
    assert list(table.index) == list(table.columns) == ["SS", "SD", "DS", "DD"]
    assert table.to_numpy().tolist() == [[0, 0, 0, 2], [0, 0, 1, 0], [0] * 4, [0] * 4]


def test_groups_margins_and_bias():
    each = outcome(*PROBABILITIES)
    assert list(each.group) == list(PROBABILITIES)
    assert each.margin == pytest.approx([0.6, 0.1, -0.05, -0.4])
    assert each.bias[0] == pytest.approx([-0.2, 0.1])
