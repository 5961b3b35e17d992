"""The report's sentences follow from data whose truth is known."""

import re

import numpy as np
import pandas as pd
import pytest

import bmacollin as bc
from bmacollin.compendium.analysis import MODEL_PRIORS, PRIORS
from bmacollin.compendium.report import cautions, effects, methods
from bmacollin.compendium.report.words import chance, number


@pytest.fixture
def data():
    rng = np.random.default_rng(3)
    frame = pd.DataFrame(rng.normal(size=(300, 4)), columns=["a", "b", "c", "noise"])
    return frame.assign(g=rng.choice(["p", "q"], 300))


def effect(fit, term):
    """Return the sentence on a term, and its estimate."""
    text = {point.lead: point.text for point in effects.effects(fit, fit.table())}[f"{term}:"]
    estimate = re.search(r"(−?[\d.]+)( times as high)? \(95%", text)[1]
    return text, float(estimate.replace("−", "-"))


def warnings_of(fit):
    return [point.lead for point in cautions.cautions(fit, fit.sensitivity())]


@pytest.mark.parametrize(
    ("value", "text"),
    [(-0.8612, "−0.861"), (1234.5678, "1,235"), (0.0, "0"), (3e-7, "3.0 × 10⁻⁷"), (np.inf, "∞")],
)
def test_numbers_keep_their_sign_and_size(value, text):
    assert number(value) == text


def test_a_probability_is_never_rounded_to_certainty():
    assert [chance(p) for p in (0.001, 0.5, 0.999)] == ["under 0.01", "0.50", "over 0.99"]


def test_an_effect_has_its_direction_and_a_step_that_the_data_span(data):
    data = data.assign(y=5 - 2 * data.a + 3 * (data.g == "q") + data.noise / 10, a=100 * data.a)
    fit = bc.fit("y ~ a + b + g", data)
    text, estimate = effect(fit, "a")
    assert text.startswith("An increase of 100 goes with lower y")
    assert estimate == pytest.approx(-2, abs=0.03)
    text, estimate = effect(fit, "g")
    assert text.startswith("“q” rather than “p” goes with higher y")
    assert estimate == pytest.approx(3, abs=0.05)
    assert effects.standing(fit) == (["a", "g"], [], [], ["b"])
    assert warnings_of(fit) == []


def test_logs_become_ratios(data):
    data = data.assign(x=np.exp(data.a), y=np.exp(2 * data.a + data.noise / 10))
    text, estimate = effect(bc.fit("log(y) ~ log(x) + b", data), "log(x)")
    assert text.startswith("A 10% increase in x goes with a higher typical y")
    assert estimate == pytest.approx(1.1**2, abs=0.01)


@pytest.mark.parametrize("family", ["binomial", "poisson", "quasipoisson"])
def test_a_factors_ratio_is_that_of_its_groups(data, family):
    rng = np.random.default_rng(0)
    rate = np.where(data.g == "q", 0.7, 0.3)
    data["y"] = rng.binomial(1, rate) if family == "binomial" else rng.poisson(10 * rate)
    means = data.groupby("g").y.mean()
    means = means / (1 - means) if family == "binomial" else means
    fit = bc.fit("y ~ g", data, bc.BIC(), family=family)
    assert effect(fit, "g")[1] == pytest.approx(means.q / means.p, rel=0.01)


def test_parts_of_curves_and_interactions_are_not_read_alone(data):
    data["y"] = data.a + data.a**2 + data.b * (1 + (data.g == "q")) + data.noise / 10
    fit = bc.fit("y ~ a + I(a^2) + b * g", data)
    assert "part of a curve" in effect(fit, "a")[0]
    assert "where g is p" in effect(fit, "b")[0]
    assert effect(fit, "b")[1] == pytest.approx(1, abs=0.05)


def test_noise_is_no_finding_even_if_the_prior_likes_it(data):
    fit = bc.fit("noise ~ a + b", data, model_prior=bc.Bernoulli({"a": 0.999}))
    assert fit.inclusion["a"] > 0.95
    assert effects.answers(fit)[0].text.startswith("Nothing is shown")


def test_the_verdict_names_twins_and_clears_independent_terms(data):
    data = data.assign(twin=data.a + data.c / 1000, y=data.a + data.b + data.noise)
    for formula, verdict in [("a + b", "not a problem here."), ("a + twin + b", "for a and twin.")]:
        fit = bc.fit(f"y ~ {formula}", data)
        assert cautions.collinearity(fit, bc.diagnose(fit, jobs=1)).lead.endswith(verdict)


def test_a_mistyped_row_is_named_with_the_answer_without_it(data):
    data["y"] = data.a + data.noise / 2
    data.loc[7, ["a", "y"]] = [200, -1]
    fit = bc.fit("y ~ a + b", data)
    assert warnings_of(fit)[0] == "The answer depends on row 7."
    without = effects.answers(fit)[1]
    assert without.lead == "The answer without row 7."
    assert without.text.startswith("y is clearly related to a.")


def test_a_curve_and_a_fan_are_noticed(data):
    curved = data.assign(y=data.a + data.a**2 / 3 + data.noise / 2)
    assert "The relationship looks curved." in warnings_of(bc.fit("y ~ a", curved))
    fan = data.assign(y=data.a + data.noise * np.exp(data.a / 2))
    assert any("misses are larger" in lead for lead in warnings_of(bc.fit("y ~ a", fan)))


def test_every_prior_is_described_and_every_citation_has_its_source(data):
    choices = [{"prior": make()} for make in PRIORS.values()]
    choices += [{"model_prior": make()} for make in MODEL_PRIORS.values()]
    for choice in [*choices, {"search": "mcmc"}]:
        text = methods.paragraph(bc.fit("noise ~ a + b", data, **choice))
        assert "custom" not in text
        assert len(methods.sources(text)) == len(set(re.findall(r"\([A-Z][^()]* \d{4}\)", text)))
