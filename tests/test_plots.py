"""Plots and HTML, with names as people give them."""

import matplotlib.pyplot as plt
import numpy as np
from oracle import collinear

import bmacollin as bc


def test_names_stay_text_in_html_and_plots():
    name = r"<script>$\bad$`+`"
    data = collinear(0, p=2).assign(**{name: lambda d: d.x0 + 1e-5 * d.x1**2})
    fit = bc.fit("y ~ .", data)
    diagnosis = bc.diagnose(fit)
    for html in (fit.summary()._repr_html_(), diagnosis._repr_html_()):
        assert "&lt;script&gt;" in html and "<script>" not in html
    ax = plt.subplots()[1]
    assert bc.plots.model_space(fit, ax=ax) is ax
    for drawn in (ax, bc.plots.coefficients(fit), bc.plots.overview(fit), diagnosis.plot()):
        np.ravel(drawn)[0].figure.draw_without_rendering()  # bad mathematics would raise here
    plt.close("all")
