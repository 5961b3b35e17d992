"""What the project says about itself is true."""

import re
import tomllib

import yaml

import bmacollin as bc
from bmacollin.cli import main
from bmacollin.compendium.files import HOME

PROJECT = tomllib.loads((HOME / "pyproject.toml").read_text("utf-8"))["project"]


def test_the_citation_has_this_version():
    assert yaml.safe_load((HOME / "CITATION.cff").read_bytes())["version"] == bc.__version__


def test_every_dependency_is_pinned():
    pinned = re.findall(r"(?m)^[\w-]+(?===)", (HOME / "requirements.txt").read_text("utf-8"))
    assert {re.match(r"[\w-]+", line)[0] for line in PROJECT["dependencies"]} <= set(pinned)


def test_a_working_copy_has_the_terms_of_every_data_set(tmp_path):
    assert main(["new", str(tmp_path)]) == 0
    assert (tmp_path / "data/licences/MIT.txt").read_bytes() == (HOME / "LICENSE").read_bytes()
    notice = (tmp_path / "data/licences/NOTICE.md").read_text("utf-8")
    data = {path.name for path in tmp_path.glob("data/raw/*.csv")}
    assert set(re.findall(r"`(\w+\.csv)`", notice)) == data
    for licence in re.findall(r"\(([\w-]+)\.txt\)", notice):
        assert (tmp_path / f"data/licences/{licence}.txt").is_file()
        assert licence in PROJECT["license"]
