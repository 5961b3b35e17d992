"""Choose between enumerating and sampling."""

from bmacollin._common import check_choice
from bmacollin.likelihoods.base import Likelihood
from bmacollin.search.enumeration import enumeration_seconds, every_model, exact_posterior
from bmacollin.search.posterior import Posterior
from bmacollin.search.sampler import MCMC, sampled_posterior
from bmacollin.space.space import Space

AUTO_LIMIT = 2**25  # the most models that "auto" enumerates at once
ENUMERATION_LIMIT = 2**32
# Estimates for one core, which depend on the problem and not on the machine.
AUTO_SECONDS = 30
RESCUE_SECONDS = 300


def check_search(search: str | MCMC, space: Space) -> None:
    """Refuse a search that is unknown, or that could not finish."""
    if not isinstance(search, MCMC):
        check_choice("search", search, ("auto", "enumerate", "mcmc"))
    if search == "enumerate" and space.count > ENUMERATION_LIMIT:
        raise ValueError(
            f"about 10^{len(str(space.count)) - 1} models are too many to enumerate (the limit is "
            "2**32). Use search='mcmc', or set max_size."
        )


def find_posterior(
    space: Space, likelihood: Likelihood, search: str | MCMC, seed: int, jobs: int
) -> Posterior:
    """Run the search. "auto" enumerates if that is quick, or bearable once sampling has failed."""

    def within(models: int, seconds: float) -> bool:
        possible = search == "auto" and space.count <= models
        return possible and enumeration_seconds(space, likelihood) <= seconds

    quick = within(AUTO_LIMIT, AUTO_SECONDS if likelihood.is_quadratic else AUTO_SECONDS / 6)
    if not (search == "enumerate" or quick or not space.terms):
        settings = search if isinstance(search, MCMC) else MCMC()
        affordable = within(ENUMERATION_LIMIT, RESCUE_SECONDS)
        if affordable:  # there is no point in trying for longer than enumeration would take
            settings = MCMC(max_steps=4000)
        sampled = sampled_posterior(space, likelihood, settings, seed, jobs)
        if sampled.accuracy.converged or not affordable:
            return sampled
    return exact_posterior(space, likelihood, every_model(space, likelihood), seed, jobs)
