"""`diagnose`: where does collinearity make this analysis unsafe?"""

from dataclasses import dataclass
from html import escape
from textwrap import fill
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from bmacollin._common import Floats, check_whole
from bmacollin.design.design import Design
from bmacollin.design.rows import as_frame
from bmacollin.diagnostics import findings
from bmacollin.diagnostics.collinearity import Resemblance, measure
from bmacollin.diagnostics.trials import Trials
from bmacollin.likelihoods.normal import Normal
from bmacollin.models import Models
from bmacollin.parallel import run_blocks
from bmacollin.regression.fit import Fit
from bmacollin.regression.fitting import prepare
from bmacollin.regression.problem import Problem
from bmacollin.regression.ranking import median_model
from bmacollin.regression.terms import by_term, names_of
from bmacollin.search.enumeration import exact_posterior
from bmacollin.search.lists import Listed

if TYPE_CHECKING:
    from matplotlib.axes import Axes


NOTHING = "No term resembles another, and no group of terms hides an effect."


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
        residual sds per sd of the term. Only the normal family has them.
    recovery : DataFrame or None
        For a fit's plausible models: terms, probability, and how often each is "recovered".
    """

    findings: pd.DataFrame
    terms: pd.DataFrame
    recovery: pd.DataFrame | None = None

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Draw each term's smallest effect, or else its VIF, and return the axes."""
        from bmacollin.diagnostics.chart import smallest_effects  # matplotlib is slow to load

        return smallest_effects(self.terms, self.findings, ax)

    def __repr__(self) -> str:
        lines = (f"[{row.kind}] {row.message}" for row in self.findings.itertuples())
        return "\n".join(fill(line, 100, subsequent_indent="    ") for line in lines) or NOTHING

    def _repr_html_(self) -> str:
        items = (
            f"<li><b>{r.kind}</b>: {escape(r.message)}</li>" for r in self.findings.itertuples()
        )
        return f'<ul class="mathjax_ignore tex2jax_ignore">{"".join(items) or NOTHING}</ul>'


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

    References
    ----------
    Wang (2018), *Understanding Multicollinearity in Bayesian Model Averaging with BIC
    Approximation*, chapter 6, proposes such a diagnostic.

    Examples
    --------
    >>> found = bc.diagnose(bc.fit("y ~ .", bc.datasets.load("hald"))).findings
    >>> list(found.terms[found.kind == "masked group"])
    [('x2', 'x4')]
    """
    check_whole("seed", seed, 0)
    fit = subject.whole if isinstance(subject, Fit) else None
    if fit and options:
        raise ValueError(f"a fit brings its own settings: leave out {', '.join(options)}")
    if fit:
        design, space, likelihood = fit.design, fit.posterior.space, fit.posterior.likelihood
    else:
        design, space, likelihood, _ = _without_response(subject, **options)
    resemblance = measure(design)
    stand_ins = list(findings.stand_ins(design, resemblance))
    terms = _term_table(design, resemblance, stand_ins)
    found = (
        [*findings.masked_groups(fit), *findings.signs(fit), *findings.median_model(fit)]
        if fit
        else []
    )
    recovery = None
    last: list[findings.Finding] = []
    if isinstance(likelihood, Normal):
        trials = Trials(space, likelihood, seed)
        free = range(space.terms)
        sizes = list(run_blocks(trials.smallest_effect, free, jobs, "diagnosing", local=True))
        smallest = by_term(design, np.array(sizes), "", np.where(design.forced, 0, np.inf))
        terms["smallest effect"] = smallest * _per_sd(design)
        last += findings.smallest_effects(design, terms["smallest effect"])
        if fit:
            terms["effect if included"] = _effects(fit)
            recovery = _recovery(fit, trials)
            found += findings.recovery(recovery)
    found += [
        *findings.dependent_sets(design, space),
        *stand_ins,
        *last,
    ]
    return Diagnosis(
        pd.DataFrame(found, columns=findings.Finding._fields).drop(columns="mutual"),
        terms,
        recovery,
    )


def _without_response(data: object, **options: Any) -> Problem:
    frame = as_frame(data, "subject, if it is not a fit,")
    name = "y" * (1 + max(map(len, frame), default=0))  # unlike any column's
    placeholder = np.random.default_rng(2018).laplace(size=len(frame))
    return prepare(f"{name} ~ .", frame.assign(**{name: placeholder}), **options)


def _term_table(
    design: Design, resemblance: Resemblance, named: list[findings.Finding]
) -> pd.DataFrame:
    correlation = resemblance.correlation
    closest = np.argsort(-abs(correlation), axis=1, kind="stable")[:, :3]
    stand_ins = [
        tuple(design.terms[other] for other in others if abs(row[other]) > 1e-8)
        for row, others in zip(correlation, closest, strict=True)
    ]
    for finding in named:  # a term that a sentence names gets the stand-ins that it gives
        for term in finding.terms if finding.mutual else finding.terms[:1]:
            row = design.terms.index(term)
            others = sorted(
                design.formula.find(finding.terms), key=lambda j: -abs(correlation[row, j])
            )
            others.remove(row)
            stand_ins[row] = tuple(design.terms[other] for other in others)
            closest[row, 0] = others[0]
    first = np.take_along_axis(correlation, closest[:, :1], axis=1)[:, 0]
    columns = {"VIF": resemblance.vif, "stand-ins": stand_ins, "correlation": first}
    return pd.DataFrame(columns, pd.Index(design.terms, name="term"))


def _per_sd(design: Design) -> Floats:
    """Return the effect of one sd of each term, if its standardised coefficient is 1.

    A term with several columns counts by the length of their coefficients.
    """
    factor = np.ones(len(design.terms))
    free = np.flatnonzero(~design.forced[design.owner])
    original = np.flatnonzero(design.basis.kept)[free]
    own = design.basis.transform[original][:, design.fixed_columns :].diagonal()
    single = design.widths[design.owner[free]] == 1
    factor[design.owner[free[single]]] = abs(own * design.lengths[free])[single]
    return factor / np.sqrt(design.n - 1)


def _effects(fit: Fit) -> Floats:
    """Return each term's estimate if it is included, in residual sds per sd of the term."""
    design = fit.design
    coefficients = fit.coefficients
    effects = np.full(len(design.terms), np.nan)
    x = design.x[:, design.basis.kept]
    for term in np.unique(design.owner[coefficients.inclusion[1:] > 0]):
        own = design.owner == term
        slopes = coefficients.mean[1:][own]
        size = np.sqrt(np.cov(x[:, own] @ slopes, aweights=design.weight, bias=True))
        effects[term] = size * (np.sign(slopes[0]) if len(slopes) == 1 else 1)
    return effects * np.sqrt(design.n / (design.n - 1) / fit.posterior.moments.variance)


def _recovery(fit: Fit, trials: Trials) -> pd.DataFrame:
    """Try the three most probable models, and the median one."""
    posterior = fit.posterior
    space = posterior.space
    candidates = Models.join([posterior.best.models[:3], median_model(posterior)])
    candidates = candidates[space.weigh(candidates) > -np.inf]
    rows = {}
    for i, names in enumerate(names_of(fit.design, candidates)):
        if names not in rows:
            model = candidates[[i]]
            truth = exact_posterior(space, posterior.likelihood, Listed(space, model), 0, 1)
            slopes = truth.moments.mean[1 + fit.design.fixed_columns :].astype(float)
            signal = slopes / np.sqrt(truth.moments.variance)
            rate = trials.recovery(model.lists()[0], signal, posterior.best.models[:200])
            rows[names] = names, np.exp(truth.log_normaliser - posterior.log_normaliser), rate
    return pd.DataFrame(rows.values(), columns=["terms", "probability", "recovered"])
