"""Notebook 13's credible sets, found for many data sets at once, are those of a fit."""

import nbformat
import numpy as np
import pandas as pd
from scipy.special import softmax

import bmacollin as bc
from bmacollin.compendium.files import HOME


def test_the_notebooks_sets_are_those_of_a_fit():
    cells = nbformat.read(HOME / "notebooks/13_rivals.ipynb", 4).cells
    notebook = {"bc": bc, "np": np}
    exec(next(cell.source for cell in cells if "def credible_sets" in cell.source), notebook)
    rng = np.random.default_rng(0)
    grid = bc.study.thesis_grid()
    cases = grid[bc.study.approximate(grid).group != "SS"][::150]
    names = np.array(["a", "b", "c"])
    sizes = set()
    same = []
    for beta, corr in zip(cases.beta, cases.corr, strict=True):
        X = rng.multivariate_normal(np.zeros(3), corr, 100)
        y = X @ beta + rng.standard_normal(100)
        bic = []
        for model in notebook["models"]:
            columns = np.column_stack([np.ones(100), X[:, model]])
            bic.append(100 * np.log(np.linalg.lstsq(columns, y)[1][0]) + model.sum() * np.log(100))
        probability = softmax(-np.array(bic) / 2)
        given = notebook["credible_sets"](probability[None])[0]
        ours = {tuple(names[members]) for members in notebook["sets"][given]}
        data = pd.DataFrame(X, columns=names).assign(y=y)
        fit = bc.fit("y ~ .", data, prior=bc.BIC(), model_prior=bc.Uniform())
        theirs = set(fit.credible_sets().terms)
        # A fit favours near twins, which the model probabilities alone do not show.
        twins = abs(np.corrcoef(X.T) - np.eye(3)).max() >= 0.9
        # Here all three reach the level with a factor under 10^0.5. A fit may credit a pair's.
        borderline = 0.95 <= 1 - probability[0] < 0.957
        assert ours == theirs or twins or borderline
        same.append(ours == theirs)
        sizes.update(map(len, ours))
    assert np.mean(same) > 0.98
    assert sizes >= {1, 2}
