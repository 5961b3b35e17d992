"""What Chromium shows in the explorer is what `bc.study` computes for that one case."""

import os
import shutil
import subprocess

import numpy as np
import pytest
from bs4 import BeautifulSoup

import bmacollin as bc
from bmacollin.compendium import explorer

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
needs_chromium = pytest.mark.skipif(not CHROMIUM, reason="Chromium is not on PATH")
METHODS = {"formula": bc.study.approximate, "expectation": bc.study.expect}


@pytest.fixture
def shown(small_explorer, tmp_path):
    """Open the explorer at an address, run a script as the reader, and return the document."""

    def load(address, script=""):
        page = tmp_path / "explorer.html"
        reader = f"<script>addEventListener('pageshow', () => {{ {script} }})</script>"
        page.write_bytes(explorer.explorer() + reader.encode())
        command = [CHROMIUM, "--headless", "--disable-background-networking", "--dump-dom"]
        command.append(f"--user-data-dir={tmp_path / 'profile'}")
        if os.name == "posix" and os.geteuid() == 0:
            command.append("--no-sandbox")
        command.append(f"{page.as_uri()}#{address}")
        done = subprocess.run(command, capture_output=True, check=True, timeout=120)
        return BeautifulSoup(done.stdout.decode(), "html.parser")

    return load


def column(page, method, quantity):
    cells = page.select(f"td[data-method={method}][data-quantity={quantity}]")
    return [float(cell.text.replace("−", "-")) for cell in cells]


def assert_shows(page, n, beta1, beta2, r12, r13, r23):
    case = bc.study.Scenarios([beta1, beta2, 0], bc.study.correlation(r12, r13, r23), n)
    for name, method in METHODS.items():
        outcome = method(case)
        assert column(page, name, "probability") == outcome.model_probability[0].round(2).tolist()
        assert column(page, name, "inclusion") == outcome.inclusion[0].round(2).tolist()
        assert column(page, name, "bias") == outcome.bias[0].round(2).tolist()
        assert page.find(id=f"{name}-group").text == outcome.group[0]
        here = f"translate({100 * r13:g},{-100 * r23:g})"
        assert page.select_one(f"#{name}-map .ring")["transform"] == here
        mark = page.select_one(f'#{name}-map .cases [transform="{here}"]')
        assert mark.text.strip() == outcome.group[0]
    assert page.find(id="impossible").text == ""


@needs_chromium
def test_it_shows_the_case_in_its_address(shown):
    page = shown("n=25&beta1=1&beta2=0.4&r12=-0.7&r13=0.5&r23=-0.5")
    assert_shows(page, 25, 1, 0.4, -0.7, 0.5, -0.5)
    points = page.select_one("#formula-map polygon")["points"].split()
    x, y = np.array([point.split(",") for point in points], float).T / 100
    assert np.linalg.det(bc.study.correlation(-0.7, x, -y)) == pytest.approx(0, abs=0.003)


@needs_chromium
def test_a_slider_changes_the_numbers_and_the_address(shown):
    move = """
        const slider = document.getElementById('beta1');
        slider.stepDown();
        for (const kind of ['input', 'change']) {
            slider.dispatchEvent(new Event(kind, {bubbles: true}));
        }
        document.title = location.hash;
    """
    page = shown("n=7&r12=<b>", move)  # neither is a stop, so both keep their starting values
    assert_shows(page, 100, 0.2, 0.2, 0.3, 0.5, 0.7)
    assert page.title.text == "#n=100&beta1=0.2&beta2=0.2&r12=0.3&r13=0.5&r23=0.7"


@needs_chromium
def test_a_singular_matrix_gets_a_reason_and_no_numbers(shown):
    page = shown("r12=0.5&r13=0.5&r23=-0.5")
    assert "exactly collinear" in page.find(id="impossible").text
    assert {cell.text for cell in page.select("tbody td")} == {"–"}


def test_the_whole_grid_fits_in_three_megabytes(monkeypatch):
    # The formula is far quicker than the expectation, and its numbers are about as long.
    monkeypatch.setitem(explorer.METHODS, "expectation", bc.study.approximate)
    assert len(explorer.explorer()) < 2_700_000
