"""The parts of the study's figures, for a notebook that draws its own."""

from bmacollin.study.figures import agreement, boxes, densities, split
from bmacollin.study.figures import plot_coefficients as histograms

__all__ = ["agreement", "boxes", "densities", "histograms", "split"]
