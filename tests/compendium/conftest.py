"""Fixtures for the compendium's tests."""

import pytest

from bmacollin.compendium.explorer import SLIDERS


@pytest.fixture
def small_explorer(monkeypatch):
    """Give the explorer a grid that takes no time to compute."""
    stops = {
        "n": (25, 100),
        "beta1": (0.2, 1),
        "beta2": (0.2, 0.4),
        "r12": (-0.7, 0.3, 0.5),
        "r13": (-0.3, 0.5),
        "r23": (-0.5, 0, 0.7),
    }
    for name, few in stops.items():
        monkeypatch.setitem(SLIDERS, name, SLIDERS[name]._replace(stops=few))
