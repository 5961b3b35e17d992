"""Bayes factors for terms and events, with no more digits than are known."""

import numpy as np
import pandas as pd

from bmacollin._common import Floats
from bmacollin.search.posterior import RESOLUTION, Chances

WORDS = {10**0.5: "minimal", 10: "substantial", 100: "strong", np.inf: "decisive"}


def jeffreys(bayes_factor: float) -> str:
    """Put a Bayes factor into words, on Jeffreys' scale.

    Parameters
    ----------
    bayes_factor : float
        For a hypothesis. The evidence is minimal up to 10^0.5, substantial up to 10, strong up to
        100 and decisive beyond. Below 1, the same words describe the evidence against.

    References
    ----------
    Jeffreys (1961), *Theory of Probability*, 3rd edition, appendix B.

    Examples
    --------
    >>> bc.jeffreys(0.02)
    'strong evidence against'
    """
    if np.isnan(bayes_factor):
        return "not tested"
    if bayes_factor < 0:
        raise ValueError(f"a Bayes factor cannot be negative, as {bayes_factor} is")
    strength = max(bayes_factor, 1 / max(bayes_factor, 1e-300))
    word = next(word for limit, word in WORDS.items() if strength <= limit)
    return f"{word} evidence {'for' if bayes_factor >= 1 else 'against'}"


def significant(value: float, error: float) -> float:
    """Round a value to the place of its error's first digit."""
    if not (np.isfinite(value) and 0 < error < np.inf):
        return value
    return round(float(value), -int(np.floor(np.log10(error))))


def bayes_factors(after: Chances, before: Floats, sampled: bool, conditional: bool) -> pd.DataFrame:
    """Return posterior odds over prior odds. `before` has rows of prior (yes, no).

    For a sample, a probability too near 0 or 1 to measure gives only a bound. If `conditional`,
    small probabilities were computed at every step rather than counted, and so can be trusted.
    """
    with np.errstate(all="ignore"):
        prior_log_odds = np.where(
            before.min(axis=1) > 0, np.log(before[:, 0] / before[:, 1]), np.nan
        )
        log_factor = after.log_yes - after.log_no - prior_log_odds
        columns = {"Bayes factor": np.exp(log_factor), "log Bayes factor": log_factor}
    bound = np.full(len(before), "")
    if sampled:
        likely = after.log_yes > after.log_no
        smaller = np.exp(np.minimum(after.log_yes, after.log_no))
        floor = np.where(conditional & ~likely & (smaller > 0), 0, RESOLUTION)
        unknown = (smaller <= np.maximum(3 * after.error, floor)) & ~np.isnan(prior_log_odds)
        smaller = np.where(unknown, np.clip(smaller + 3 * after.error, floor, 0.5), smaller)
        with np.errstate(all="ignore"):
            log_factor = np.where(likely, 1, -1) * np.log((1 - smaller) / smaller) - prior_log_odds
            factor = np.exp(log_factor)
            error = factor * after.error / (smaller * (1 - smaller))
        bound = np.where(unknown, np.where(likely, ">", "<"), "")
        place = np.where(unknown, factor, error)
        columns = {
            "Bayes factor": np.array(list(map(significant, factor, place))),
            "Bayes factor error": np.array(list(map(significant, error, error / 10))),
            "bound": bound,
            "log Bayes factor": np.array(list(map(significant, log_factor, place / factor / 2))),
        }
        columns["Bayes factor error"][unknown] = np.nan
    words = list(map(_in_words, columns["Bayes factor"], bound))
    return pd.DataFrame(columns | {"evidence": np.array(words, str)})


def _in_words(factor: float, bound: str) -> str:
    words = jeffreys(factor)
    if not bound or (words.startswith("decisive") and (factor > 1) == (bound == ">")):
        return words
    return f"at least {words}" if (factor > 1) == (bound == ">") else "not resolved by the sample"
