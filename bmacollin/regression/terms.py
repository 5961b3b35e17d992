"""What a posterior says about the terms, before and after the data."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from bmacollin._common import Floats
from bmacollin.design.design import Design
from bmacollin.models import Event, Models
from bmacollin.regression.evidence import bayes_factors
from bmacollin.search.posterior import Chances, Posterior
from bmacollin.space.prior import PriorProbabilities

Terms = str | Iterable[str]


def by_term(design: Design, values: Floats, name: str, others: Floats | float) -> pd.Series:
    """Return the free terms' values in a Series of all the terms."""
    every = np.array(np.broadcast_to(others, len(design.terms)), float)
    every[design.free] = values
    return pd.Series(every, pd.Index(design.terms, name="term"), name=name)


def names_of(design: Design, models: Models) -> list[tuple[str, ...]]:
    """Return the names of each model's terms, the forced ones too."""
    forced = np.flatnonzero(design.forced & (design.widths > 0)).tolist()
    free = design.free.tolist()
    numbers = (sorted([*forced, *(free[term] for term in terms)]) for terms in models.lists())
    return [tuple(design.terms[number] for number in held) for held in numbers]


def term_factors(design: Design, posterior: Posterior, prior: PriorProbabilities) -> pd.DataFrame:
    """Return the Bayes factor for each term, on the index of `by_term`."""
    before = np.column_stack([prior.inclusion, prior.exclusion])
    sampled = posterior.accuracy.method == "mcmc"
    conditional = posterior.likelihood.is_quadratic and not posterior.space.has_gaps
    table = bayes_factors(posterior.marginals, before, sampled, conditional)
    table = table.set_axis(design.free).reindex(range(len(design.terms)))
    table = table.fillna({"evidence": "not tested", "bound": ""})
    return table.set_axis(pd.Index(design.terms, name="term"))


def make_event(design: Design, any_of: Terms, all_of: Terms, none_of: Terms) -> Event | None:
    """Return an event about the free terms, or None if it is impossible."""
    some, every, none = (design.formula.find(names) for names in (any_of, all_of, none_of))
    if not (some or every or none):
        raise ValueError("name some terms in any_of, all_of or none_of")

    def free(terms: list[int]) -> tuple[int, ...]:
        return tuple(int(number) for number in design.free_number[terms] if number >= 0)

    never = ~design.forced & (design.free_number < 0)
    if design.forced[none].any() or never[every].any() or (some and never[some].all()):
        return None
    return Event(() if design.forced[some].any() else free(some), free(every), free(none))


def chances_of(posterior: Posterior, event: Event | None) -> Chances:
    """Return the posterior probability of one event."""
    if event is None:
        return Chances(np.array([-np.inf]), np.zeros(1), np.zeros(1))
    if sum(map(len, event)) != 1:
        return posterior.chances([event])
    term = list(sum(event, ()))
    log_yes, log_no, error = (values[term] for values in posterior.marginals)
    return Chances(log_no, log_yes, error) if event.none_of else Chances(log_yes, log_no, error)


def event_evidence(
    posterior: Posterior, prior: PriorProbabilities, event: Event | None
) -> pd.Series:
    """Return `Fit.evidence`."""
    after = chances_of(posterior, event)
    before = np.array([[0.0, 1.0]]) if event is None else prior.of([event])
    sampled = posterior.accuracy.method == "mcmc"
    values = {"prior": before[0, 0], "posterior": np.exp(after.log_yes[0])}
    if sampled:
        values["error"] = after.error[0]
    return pd.Series(values | bayes_factors(after, before, sampled, False).iloc[0].to_dict())


def joint_inclusion(design: Design, posterior: Posterior) -> pd.DataFrame:
    """Return `Fit.joint_inclusion`."""

    def pairs(models: Models, probability: Floats) -> Floats:
        counted = np.flatnonzero(probability > 1e-20)
        models = models[counted]
        probability = probability[counted]
        if models.terms > 64:
            return (models.sparse.T @ (models.sparse * probability[:, None])).toarray()
        root: Floats = np.sqrt(probability)[:, None] * models.dense()
        return root.T @ root

    free = posterior.average(pairs)
    alone = by_term(design, np.diagonal(free), "", design.forced).to_numpy()
    joint = np.outer(alone, alone)
    joint[np.ix_(design.free, design.free)] = free
    return pd.DataFrame(joint, design.terms, design.terms)


def size_distribution(
    design: Design, posterior: Posterior, prior: PriorProbabilities
) -> pd.DataFrame:
    """Return `Fit.size_distribution`."""
    count = len(design.free) + 1

    def by_size(models: Models, probability: Floats) -> Floats:
        return np.bincount(models.sizes, probability, count).astype(float)

    after = posterior.average(by_size)
    sizes = pd.RangeIndex(design.forced.sum(), design.forced.sum() + count, name="size")
    return pd.DataFrame({"prior": prior.sizes, "posterior": after}, sizes)
