"""The plots of a study's groups show each group's own cases."""

import subprocess
import sys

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


@pytest.mark.parametrize("p", [1, 5, 10])
def test_any_truth_and_a_selecting_method_can_be_drawn_and_tabled(p):
    beta = np.outer([0, 0.3, 2, 2], np.arange(p) % 2 == 0)
    cases = bc.study.Scenarios(beta, 0.5 + 0.5 * np.eye(p))
    bma, lasso = (bc.study.simulate(cases, 20, method=method) for method in ("bma", "lasso"))
    assert np.isinf(lasso.log_odds).any()
    ratios = bc.study.plot_odds_ratios(lasso, bma)
    assert r"$+\infty$" in [text.get_text() for text in ratios.axes[0].texts]
    assert len(ratios.axes) == len(bc.study.plot_bias(lasso, bma).axes) == p
    assert len(bc.study.plot_coefficients(lasso, "SS").axes) == (p + 1) // 2
    assert bc.study.plot_margins(lasso).axes[0].get_title() == "Simulated margin"
    assert r"beta_{1}" in bc.study.plot_agreement(lasso, bma, 1).axes[0].get_ylabel()
    plt.close("all")
    frame = lasso.to_frame()
    assert list(frame[f"inclusion{p}"]) == list(lasso.inclusion[:, -1])
    assert bc.study.top_model_table(lasso)["Frequency as HPM"].sum() == 4
    assert bc.study.group_table(lasso).iloc[0, 0] == sum(frame.group == "SS")
    assert bc.study.confusion_table(lasso, bma).Total.SS == sum(bma.group == "SS")
    share = bc.study.profile_table(lasso)["Share of large beta1"].SS
    assert share == np.mean(frame.beta1[frame.group == "SS"] > 0.5)


def test_a_study_loads_matplotlib_only_to_draw():
    code = (
        "import sys, bmacollin as bc\n"
        "bc.study.group_table(bc.study.simulate(bc.study.Scenarios([1], [[1]])))\n"
        "sys.exit('matplotlib' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
