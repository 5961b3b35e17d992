"""The model space of a design."""

import numpy as np
from scipy.special import logit

from bmacollin._common import Floats, check_whole
from bmacollin.design.basis import ImpreciseError
from bmacollin.design.design import Design
from bmacollin.priors.models import ModelPrior
from bmacollin.regressions import cross_products
from bmacollin.space.dependence import find_dependence
from bmacollin.space.space import Space


def make_space(design: Design, model_prior: ModelPrior, max_size: int | None = None) -> Space:
    """Return the models that a design's free terms can make."""
    if max_size is not None:
        check_whole("max_size", max_size, 0)
    largest = len(design.free) if max_size is None else int(max_size)
    room = design.n - 1 - design.fixed_columns
    if room < 1:
        raise ValueError(f"the terms in `always` have more than n - 2 = {design.n - 2} columns")
    widths = design.widths[design.free]
    owner = np.repeat(np.arange(len(widths)), widths)
    coordinates = design.basis.coordinates[:, design.fixed_columns :]
    noise = design.basis.noise[design.fixed_columns :]
    try:
        dependence = find_dependence(coordinates, noise, owner, room, largest)
    except ImpreciseError as error:
        raise design.too_close(design.free[owner[list(error.columns)]]) from None
    parents = [design.free_number[design.formula.parents[term]] for term in design.free]
    return Space(
        gram=cross_products(coordinates, dependence.fragile),
        widths=widths,
        parents=[numbers[numbers >= 0].tolist() for numbers in parents],
        dependence=dependence,
        max_size=largest,
        max_columns=room - 1,  # with more, nothing is left to estimate the noise
        model_prior=model_prior,
        term_weights=_term_weights(design, model_prior.term_rates()),
    )


def _term_weights(design: Design, rates: dict[str, float]) -> Floats:
    """Return each free term's log prior odds, which are zero unless it has a rate of its own."""
    terms = design.formula.find(rates)
    weights = np.zeros(len(design.terms))
    for term, rate in zip(terms, rates.values(), strict=True):
        name = design.terms[term]
        if design.forced[term]:
            raise ValueError(f"{name!r} is in every model, so it cannot have a rate")
        if terms.count(term) > 1:
            raise ValueError(f"{name!r} is given more than one rate")
        weights[term] = logit(rate)
    return weights[design.free]
