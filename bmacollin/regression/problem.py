"""From a design and some settings to a posterior, with whatever qualifies it."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from bmacollin._common import check_whole
from bmacollin.design.design import Design
from bmacollin.likelihoods.base import Likelihood
from bmacollin.likelihoods.glm import Generalised
from bmacollin.likelihoods.normal import Normal
from bmacollin.parallel import check_jobs
from bmacollin.priors.coefficients import Criterion, Prior
from bmacollin.priors.models import ModelPrior, check_priors
from bmacollin.regression.overview import UNSEEN, describe_run
from bmacollin.search.choice import check_search, find_posterior
from bmacollin.search.posterior import Posterior
from bmacollin.search.sampler import MCMC
from bmacollin.space.build import make_space
from bmacollin.space.space import Space

LIKELIHOODS: dict[str, type[Normal | Generalised]] = {
    "normal": Normal,
    "binomial": Generalised,
    "poisson": Generalised,
    "quasipoisson": Generalised,
}


@dataclass(frozen=True)
class Settings:
    """The arguments of `bmacollin.fit` that are not about the data."""

    prior: Prior
    model_prior: ModelPrior
    max_size: int | None
    search: str | MCMC
    seed: int
    jobs: int

    def __post_init__(self) -> None:
        check_priors(self.prior, self.model_prior)
        check_whole("seed", self.seed, 0)
        check_jobs(self.jobs)


class Problem(NamedTuple):
    """All that a search needs, and the data that it came from."""

    design: Design
    space: Space
    likelihood: Likelihood
    settings: Settings

    @classmethod
    def pose(cls, design: Design, settings: Settings) -> "Problem":
        """Make the space and the likelihood, refusing requests that have no sensible answer."""
        space = make_space(design, settings.model_prior, settings.max_size)
        check_search(settings.search, space)
        nearly_saturated = _most_columns(space) > 0.75 * (space.max_columns + 1)
        if isinstance(settings.prior, Criterion) and settings.max_size is None and nearly_saturated:
            raise ValueError(
                f"with {len(design.columns)} columns and {design.n} rows, {settings.prior} puts "
                "nearly all its weight on models that fit the noise. Set max_size, or use a "
                "g-prior such as ZellnerSiow()."
            )
        likelihood = LIKELIHOODS[design.response.family]
        return cls(
            design, space, likelihood(design, settings.prior, space.dependence.fragile), settings
        )

    def solve(self) -> tuple[Posterior, list[str]]:
        """Run the search. Return the posterior and the notes."""
        design, space, likelihood, settings = self
        posterior = find_posterior(space, likelihood, settings.search, settings.seed, settings.jobs)
        notes = [
            "These terms are exactly collinear, so models that hold them all get prior zero: "
            f"{', '.join(design.terms[term] for term in design.free[list(terms)])}."
            for terms in space.dependence.sets
        ]
        if _most_columns(space) > space.max_columns:
            notes.append(
                f"Models with more than n - 2 = {design.n - 2} columns are too large for the data, "
                "and get prior zero."
            )
        notes += design.notes + likelihood.notes
        if not posterior.accuracy.converged:
            notes.append(describe_run(posterior.accuracy))
        if posterior.accuracy.method == "mcmc":
            notes.append(UNSEEN)
        return posterior, notes


def _most_columns(space: Space) -> int:
    """Return the columns of the widest model, if the data set no limit."""
    sizes = np.arange(min(space.terms, space.max_size) + 1)
    allowed = np.asarray(space.model_prior.log_weight(sizes, space.terms)) > -np.inf
    return int(np.sort(space.widths)[::-1][: sizes[allowed].max(initial=0)].sum())
