"""The examples in the docstrings are true."""

import doctest
import importlib
import pkgutil

import numpy as np
import pandas as pd
import pytest

import bmacollin as bc

NAMES = [m.name for m in pkgutil.walk_packages(bc.__path__, "bmacollin.") if "__" not in m.name]
MODULES = list(map(importlib.import_module, NAMES))
EXAMPLES = [
    example
    for module in MODULES
    for example in doctest.DocTestFinder().find(module, extraglobs={"bc": bc, "np": np, "pd": pd})
    if example.examples
]


@pytest.mark.parametrize("example", EXAMPLES, ids=lambda example: example.name)
def test_example(example):
    with np.printoptions(legacy=False):
        assert (
            doctest.DocTestRunner(optionflags=doctest.NORMALIZE_WHITESPACE).run(example).failed == 0
        )
