"""The example data sets."""

import pytest

import bmacollin as bc


def test_mortality_without_a_copy_or_a_network_says_what_to_do(monkeypatch, tmp_path):
    def offline(*_, **__):
        raise ConnectionError

    monkeypatch.setenv("BMACOLLIN_DATA", str(tmp_path))
    monkeypatch.setattr("pooch.retrieve", offline)
    with pytest.raises(bc.datasets.DataUnavailableError, match="BMACOLLIN_DATA"):
        bc.datasets.load("mortality")
    (tmp_path / "ex1217.rda").write_text("something else")
    with pytest.raises(ValueError, match="checksum"):
        bc.datasets.load("mortality")
