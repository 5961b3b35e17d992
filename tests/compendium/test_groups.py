"""The plots of a study's groups show each group's own cases."""

import matplotlib.pyplot as plt
import numpy as np
import pytest

import bmacollin as bc
from bmacollin.compendium import groups

GROUP = np.array(["SS", "DD", "SS"])


def test_each_density_peaks_at_its_groups_values_and_has_area_one():
    fig, ax = plt.subplots()
    groups.densities(ax, np.array([0.5, -0.25, 0.5]), GROUP, "bias", limit=1)
    curves = {line.get_label(): line.get_data() for line in ax.lines}
    plt.close(fig)
    for name, centre in [("SS", 0.5), ("DD", -0.25)]:
        x, height = curves[name]
        assert x[height.argmax()] == pytest.approx(centre, abs=0.01)
        assert np.trapezoid(height, x) == pytest.approx(1)
    assert not curves["SD"][1].any()


def test_agreement_puts_x_across_and_y_up():
    fig = groups.agreement(np.zeros(3), np.ones(3), GROUP, "x", "y")
    plt.close(fig)
    assert fig.axes[0].get_title() == "SS: 2 cases"
    top_left = fig.axes[0].collections[0].get_array()[-1, 0]
    assert top_left == 2


def test_empty_groups_still_plot():
    outcome = bc.study.approximate(bc.study.thesis_grid(betas=[1], correlations=[0], r23_points=1))
    left, right = plt.subplots(1, 2)[1]
    groups.boxes(left, groups.split(outcome.margin, outcome.group), "margin")
    groups.densities(right, outcome.bias[:, 0], outcome.group, "bias", 1)
    figure = groups.agreement(outcome.margin, outcome.margin, outcome.group, "x", "y")
    for drawn in (left.figure, figure, groups.histograms(outcome, "DD")):
        drawn.draw_without_rendering()
    assert figure.axes[3].get_title() == "DD: 0 cases"
    plt.close("all")
