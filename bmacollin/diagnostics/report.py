"""`diagnose`: the measurements, turned into sentences that a reader can act on."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from html import escape
from textwrap import fill
from typing import Any

import numpy as np
import pandas as pd

from bmacollin._common import Array, check_whole
from bmacollin.design.rows import as_frame
from bmacollin.diagnostics.collinearity import beyond_chance, cliques, inflation, links, similarity
from bmacollin.diagnostics.trials import Trials
from bmacollin.parallel import run_blocks
from bmacollin.regression.design import Design
from bmacollin.regression.estimates import Fit
from bmacollin.regression.fitting import prepare
from bmacollin.search.space import Space
from bmacollin.summary import listing, masked_sentences

STAND_IN = 0.8  # the correlation at which one term can pass for another
HIGH_VIF = 10
MINORITY_SIGN = 0.05

Finding = tuple[str, tuple[str, ...], str]


@dataclass(repr=False)
class Diagnosis:
    """The result of `diagnose`.

    Attributes
    ----------
    findings : DataFrame
        Columns kind, terms and message. The kinds are "dependent set", "stand-in", "smallest
        effect" and, for a fit, "masked group", "sign", "median model" and "recovery".
    terms : DataFrame
        For each term: "VIF"; its closest "stand-ins" and its "correlation" with the first; the
        "smallest effect" that BMA keeps; and, for a fit, its "effect if included". Effects are in
        residual sds per sd of the term.
    recovery : DataFrame or None
        For a fit's plausible models: terms, probability, and how often each is "recovered".
    """

    findings: pd.DataFrame
    terms: pd.DataFrame
    recovery: pd.DataFrame | None = None

    def plot(self, ax: Any = None) -> Any:
        """Draw each term's smallest effect on matplotlib axes, and return them."""
        from bmacollin.plots import smallest_effects

        return smallest_effects(self, ax)

    def __repr__(self) -> str:
        lines = (f"[{row.kind}] {row.message}" for row in self.findings.itertuples())
        return "\n".join(fill(line, 100, subsequent_indent="    ") for line in lines)

    def _repr_html_(self) -> str:
        items = (
            f"<li><b>{r.kind}</b>: {escape(r.message)}</li>" for r in self.findings.itertuples()
        )
        return f'<ul class="mathjax_ignore tex2jax_ignore">{"".join(items)}</ul>'


def diagnose(
    subject: Fit | pd.DataFrame, seed: int = 0, jobs: int = -1, **options: Any
) -> Diagnosis:
    """Say where collinearity makes BMA's answers unsafe.

    Parameters
    ----------
    subject : Fit or DataFrame
        A fit, or the predictors alone, before any response exists.
    seed : int
        For the simulated responses.
    jobs : int
        Number of workers, or -1 for all cores. It does not change the result.
    **options
        With a DataFrame: `prior`, `model_prior`, `always`, `max_size`, `weights` and `missing`,
        as in `fit`. A fit brings its own.

    Returns
    -------
    Diagnosis

    Notes
    -----
    The smallest effect b of a term solves ``E(inclusion | X, beta = b sigma / sd(term)) = 0.5``,
    with every other coefficient zero. X alone cannot call an analysis safe: any design loses
    effects that are small enough, and collinearity raises that bar.
    """
    check_whole("seed", seed, 0)
    fit = subject._whole if isinstance(subject, Fit) else None
    if fit and options:
        raise ValueError(f"a fit brings its own settings: leave out {', '.join(options)}")
    design, space = (
        (fit._design, fit._posterior.space) if fit else _without_response(subject, **options)
    )
    names, alike, (vif, partial) = (
        np.array(design.terms, object),
        similarity(space),
        inflation(space),
    )
    trials = Trials(space, design.coordinates, alike, seed)
    smallest = list(
        run_blocks(trials.smallest_effect, range(len(names)), jobs, "diagnosing", local=True)
    )
    closest = [tuple(names[j] for j in np.argsort(-row)[:3] if row[j] > 1e-8) for row in alike]
    columns = {"VIF": vif, "stand-ins": closest, "correlation": alike.max(axis=1)}
    terms = pd.DataFrame(
        columns | {"smallest effect": smallest}, pd.Index(design.terms, name="term")
    )
    findings, recovery = list(_from_x(design, space, alike, partial, terms)), None
    if isinstance(fit, Fit):
        terms["effect if included"] = _effects(fit)
        recovery = _recovery(fit, trials)
        findings = [*_from_fit(fit, recovery), *findings]
    return Diagnosis(pd.DataFrame(findings, columns=["kind", "terms", "message"]), terms, recovery)


def _without_response(data: Any, **options: Any) -> tuple[Design, Space]:
    data = as_frame(data, "subject, if it is not a fit,")
    name = "y" * (1 + max(map(len, data), default=0))  # unlike any column's
    placeholder = np.random.default_rng(2018).laplace(size=len(data))
    return prepare(f"{name} ~ .", data.assign(**{name: placeholder}), **options)


def _from_x(
    design: Design, space: Space, alike: Array, partial: Array, table: pd.DataFrame
) -> Iterator[Finding]:
    names, vif, smallest = table.index, table.VIF.to_numpy(), table["smallest effect"]
    for terms in design.dependent_sets():
        message = f"{listing(terms)} are exactly collinear, so no data can separate them. Drop one."
        yield "dependent set", terms, message
    strong = links(space, alike, STAND_IN)
    for group in cliques(strong):
        terms, most = tuple(names[group]), strong[np.ix_(group, group)].max()
        yield (
            "stand-in",
            terms,
            (
                f"{listing(terms)} can stand in for each other (correlation up to {most:.3f}). "
                "Judge them together, with probability(any_of=...), rather than one by one."
            ),
        )
    others = len(space.owner) - space.widths
    r2 = 1 - vif ** (-1.0 / space.widths)
    hidden = (r2 >= 1 - 1 / HIGH_VIF) & np.isfinite(vif) & ~strong.any(axis=1)
    hidden &= (space.needs + space.needs.T).sum(axis=1) == 0  # there, VIF depends on the coding
    for term in np.flatnonzero(
        hidden & beyond_chance(r2, np.maximum(others, 1), space.n, len(vif))
    ):
        mix = [names[j] for j in np.argsort(-partial[term])[:3]]
        yield (
            "stand-in",
            (names[term], *mix),
            (
                f"{names[term]} is nearly a combination of other terms (VIF {vif[term]:.0f}), "
                f"chiefly {listing(mix)}. A low inclusion probability does not show that it has "
                "no effect."
            ),
        )
    kept = smallest[np.isfinite(smallest) & ~space.forced]
    if len(kept):
        yield (
            "smallest effect",
            (kept.idxmax(),),
            (
                f"With {space.n} rows, BMA is expected to keep a lone effect once it reaches "
                f"{kept.min():.2f} residual sds for the easiest term, and {kept.max():.2f} for "
                f"the hardest ({kept.idxmax()}). If smaller effects matter to you, get more rows "
                "or force the term in with always=."
            ),
        )
    if lost := tuple(names[np.isinf(smallest)]):
        message = f"No lone effect, however large, would lift {listing(lost, 'or')} above 0.5."
        yield "smallest effect", lost, f"{message} Do not read that as no effect."


def _effects(fit: Fit) -> Array:
    m = fit._posterior.moments
    length = np.sqrt(fit._posterior.space.columns @ m.mean**2) / np.where(
        m.inclusion > 0, m.inclusion, np.nan
    )
    return length / np.sqrt(m.variance * (fit.n - 1))


def _median(fit: Fit) -> Fit | None:
    with suppress(ValueError):  # it can be singular or too large
        return fit.select("mpm")
    return None


def _recovery(fit: Fit, trials: Trials) -> pd.DataFrame:
    posterior = fit._posterior
    best = posterior.moments.best.members
    truths = [posterior.restrict(best[[i]]) for i in range(min(3, best.shape[0]))]
    truths += [median._posterior] if (median := _median(fit)) else []
    rows = {
        fit._names(truth.moments.best.members)[0]: [
            np.exp(truth.log_normaliser - posterior.log_normaliser),
            trials.recovery(truth, best[:200]),
        ]
        for truth in truths
    }
    return pd.DataFrame(
        [[k, *v] for k, v in rows.items()], columns=["terms", "probability", "recovered"]
    )


def _from_fit(fit: Fit, recovery: pd.DataFrame) -> Iterator[Finding]:
    for terms, message in masked_sentences(fit):
        yield "masked group", terms, message
    owner, inclusion = fit._posterior.space.owner, fit.inclusion
    likely = np.flatnonzero(inclusion.to_numpy()[owner] > 0.5)
    for column in np.array_split(likely, 1 + len(likely) // 32):
        rows = column + 1
        slabs = fit._detailed.project(
            *(fit._coefficients[key][rows] for key in ("targets", "extra"))
        )
        weight = fit._detailed.given(slabs, owner[column]).weight
        shares = (np.sum(weight * (sign * slabs.location > 0), axis=1) for sign in (1, -1))
        for j, up, down in zip(column, *shares, strict=True):
            if min(up, down) > MINORITY_SIGN:
                yield (
                    "sign",
                    (fit.terms[owner[j]],),
                    (
                        f"{fit._design.columns[j]} is probably in the model, but its sign depends "
                        f"on what else is: positive in {up:.0%} of those models and negative in "
                        f"{down:.0%}, by probability. Do not interpret the sign of its average."
                    ),
                )
    best, median = recovery.terms[0], tuple(inclusion.index[inclusion > 0.5 + 1e-12])
    if differ := tuple(term for term in fit.terms if (term in best) != (term in median)):
        yield (
            "median model",
            differ,
            (
                f"The median model ({_model(median)}) and the most probable one ({_model(best)}) "
                f"differ on {listing(differ)}. Neither is a safe summary: predict with the "
                "average."
            ),
        )
    rates = recovery.recovered
    message = (
        f"If the most probable model ({_model(best)}) were true, BMA would rank it first in about "
        f"{rates[0]:.0%} of new responses for this X. "
    )
    if others := [f"{rate:.0%}" for rate in rates[1:]]:
        message += f"For other plausible models that is {listing(others)}. "
    sure = rates.min() >= 0.5
    message += "This X can tell them apart." if sure else "So treat it as one candidate of many."
    yield "recovery", best, message


def _model(terms: Sequence[str]) -> str:
    return " + ".join(terms) or "intercept only"
