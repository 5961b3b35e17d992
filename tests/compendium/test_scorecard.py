"""The scorecard's verdicts, and its guard on our own numbers."""

import copy

import pandas as pd
import pytest

from bmacollin.compendium import scorecard
from bmacollin.compendium.files import HOME


@pytest.mark.parametrize(
    ("printed", "ours", "sd", "expected"),
    [
        ("0.33", 0.329, None, "exact"),
        ("0.330", 0.329, None, "differs"),
        ("1343", 1344, None, "differs"),
        ("Low", "Lower", None, "differs"),
        ("1000", 1040, 10, "within Monte Carlo error"),  # 4 sd of one side, 2.8 of the difference
        ("1000", 1045, 10, "differs"),
    ],
)
def test_verdicts(printed, ours, sd, expected):
    assert scorecard.verdict(printed, ours, sd) == expected


@pytest.fixture
def stored(monkeypatch):
    monkeypatch.chdir(HOME)
    baseline = scorecard.load_baseline()
    return scorecard.load_records(baseline), baseline


def test_the_guard_fires_on_a_changed_count_and_beyond_six_sd(stored):
    records, baseline = stored
    assert scorecard.drift(records, baseline) == []
    changed = copy.deepcopy(records)
    changed["04_grid"]["exact"]["SS"] += 1
    assert len(scorecard.drift(changed, baseline)) == 1
    cell = baseline["05_simulation"]["simulated"]["SS SS"]
    for distance, problems in [(5.9, 0), (-6.1, 1), (float("nan"), 1)]:
        records["05_simulation"]["simulated"]["SS SS"] = cell["mean"] + distance * cell["sd"]
        assert len(scorecard.drift(records, baseline)) == problems


def test_other_settings_get_no_verdict(stored):
    records, baseline = stored
    records["05_simulation"]["settings"]["n"] = 50
    card = scorecard.compare(scorecard.load_published(), records, baseline)
    assert set(card.verdict[card.source == "thesis"]) == {"does not apply"}


def test_missing_numbers_name_the_notebook_to_run(stored, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(FileNotFoundError, match=r"04_grid\.ipynb.* first"):
        scorecard.load_records(stored[1])


def test_a_simulated_number_is_judged_by_its_own_spread():
    row = {"source": "s", "notebook": "a", "where": "w", "quantity": "q", "key": "x", "cause": ""}
    published = pd.DataFrame([row | {"printed": "10.0"}, row | {"printed": "20.0"}])
    records = {"a": {"settings": {}, "exact": {}, "simulated": {"x": 11.0}}}
    baseline = {"a": {"settings": {}, "exact": {}, "simulated": {"x": {"mean": 12, "sd": 0.5}}}}
    card = scorecard.compare(published, records, baseline)
    assert list(card.verdict) == ["within Monte Carlo error", "differs"]
    assert list(card.iloc[1][["ours", "sd of difference", "cause"]]) == [
        "11.00",
        "0.71",
        "Unknown.",
    ]
    assert list(scorecard.distances(published, baseline)["sds away"]) == pytest.approx([-3.9, 15.9])
