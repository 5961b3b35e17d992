"""The examples in the docs run, and the reference is complete."""

import re
import shutil

import matplotlib.pyplot as plt
import pytest

import bmacollin as bc
from bmacollin.compendium.files import HOME

EXAMPLES = [
    p
    for p in [HOME / "README.md", *sorted(HOME.glob("docs/*.md"))]
    if "```python" in p.read_text("utf-8")
]


@pytest.mark.parametrize("path", EXAMPLES, ids=lambda path: path.name)
def test_examples_in_the_docs_run(path, tmp_path, monkeypatch):
    shutil.copytree(HOME / "data/raw", tmp_path / "data/raw")
    monkeypatch.chdir(tmp_path)
    space = {}
    for block in re.findall(r"(?s)```python\n(.*?)```", path.read_text("utf-8")):
        exec(block, space)
    plt.close("all")
    assert space["bc"] is bc


def test_the_api_reference_names_everything_public():
    text = (HOME / "docs/api.md").read_text("utf-8")
    methods = [name for name in dir(bc.Fit) if not name.startswith("_")]
    assert [
        n for n in [*bc.__all__, *bc.study.__all__, *methods] if not re.search(rf"\b{n}\b", text)
    ] == []
