"""A posterior by sampling: run many chains until they agree, and say how well they do."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from joblib import Parallel, delayed
from scipy.special import logsumexp

from bmacollin._common import Array, check_between, check_whole
from bmacollin.parallel import progress
from bmacollin.search.lists import Listed
from bmacollin.search.moves import Mover, Visits, unpack
from bmacollin.search.posterior import Posterior, Source
from bmacollin.search.space import Space

MIN_STEPS = 256
RHAT_LIMIT = 1.05
PIECE = 64  # steps between looks at the progress bar, and at Ctrl-C


@dataclass(frozen=True)
class MCMC:
    """Settings for the sampler, to pass as ``search=``.

    Parameters
    ----------
    tolerance : float
        Stop once every inclusion probability has a standard error below this, and R-hat is
        below 1.05.
    max_steps : int
        Stop after this many steps of each chain in any case.
    chains : int
        Independent chains. Their spread gives the errors, so at least 16 are needed.
    """

    tolerance: float = 0.005
    max_steps: int = 20_000
    chains: int = 128

    def __post_init__(self) -> None:
        check_between("tolerance", self.tolerance, 0, 1)
        check_whole("max_steps", self.max_steps, 100)
        check_whole("chains", self.chains, 16)


class Round(NamedTuple):
    """A stretch of the run. The other fields are as `Mover.run` returns them."""

    start: int
    sums: Array
    visits: Visits


class Sampled(Posterior):
    """A posterior estimated by sampling. At least the first sixth of each chain is discarded."""

    error: Array
    rhat: Array

    def __init__(self, space: Space, settings: MCMC, seed: int, jobs: int) -> None:
        self.space, self.settings, self.seed, self.jobs = space, settings, seed, jobs
        self._rng, self.steps, self.converged = np.random.default_rng(seed), 0, False
        terms = len(space.widths)
        salt, attention = self._rng.integers(2**63, size=terms), np.ones(terms)
        # Threads pay only when each has large arrays to work on.
        groups = np.array_split(
            range(settings.chains), np.clip(settings.chains * terms >> 15, 1, 8)
        )
        streams = zip(groups, self._rng.spawn(len(groups)), strict=True)
        movers = [Mover(space, len(group), salt, rng) for group, rng in streams]
        self._rounds: list[Round] = []
        pool = Parallel(jobs if len(movers) > 1 else 1, backend="threading")
        with pool, progress("sampling models", settings.max_steps) as bar:
            while self.steps < settings.max_steps and not self.converged:
                self._run(movers, attention, pool, bar)
                self._assess()
                # Terms whose estimates are still noisy get more of the flips.
                doubt = np.maximum(self.error / max(self.error.max(), 1e-300), 0.1)
                attention = attention**0.7 * doubt**0.3
        self._singular = any(mover.chains.met_singular for mover in movers)

    def _run(self, movers: list[Mover], attention: Array, pool: Parallel, bar: Any) -> None:
        """Lengthen the run by a fifth, and forget its earliest rounds."""
        start, sums, visits = self.steps, np.zeros(1), []
        self.steps = min(start + max(start // 5, 48), self.settings.max_steps)
        for done in range(start, self.steps, PIECE):
            length = min(PIECE, self.steps - done)
            results = pool(delayed(mover.run)(length, attention) for mover in movers)
            sums = sums + np.concatenate([part for part, _ in results], axis=1)
            visits += [part for _, part in results]
            bar.update(length)
        seen = Visits.join(visits)
        if start and seen.bits.nbytes > 2**23:
            seen = seen.condensed(self.emphasis(), self._rng)
        kept = [earlier for earlier in self._rounds if earlier.start >= self.steps / 6]
        self._rounds = [*kept, Round(start, sums, seen)]

    def _assess(self) -> None:
        """Pool the chains, and take the error from how much they disagree."""
        inside, outside = np.sum([r.sums for r in self._rounds], axis=0)
        weight, count = inside + outside, len(inside)
        total = weight.sum(axis=0)
        self._inclusion, self._exclusion = inside.sum(axis=0) / total, outside.sum(axis=0) / total
        residual = inside - weight * self._inclusion
        self.error = np.sqrt(np.sum(residual**2, axis=0) * count / (count - 1)) / total
        each = inside / weight
        within = np.maximum(np.mean(each * (1 - each), axis=0), 1e-3)
        self.rhat = np.sqrt(1 + each.var(axis=0, ddof=1) / within)
        small = self.error.max() < self.settings.tolerance and self.rhat.max() < RHAT_LIMIT
        self.converged = bool(small and self.steps >= MIN_STEPS)

    def describe(self) -> str:
        """Say how the run ended."""
        ending = "its errors were small" if self.converged else "its step cap, NOT converged"
        advice = "" if self.converged else " For a longer run, pass search=bc.MCMC(max_steps=...)."
        return (
            f"The sampler stopped {'when' if self.converged else 'at'} {ending}: "
            f"{self.settings.chains} chains of {self.steps:,} steps, largest Monte Carlo error "
            f"{self.error.max():.2g}, largest R-hat {self.rhat.max():.3f}.{advice}"
        )

    @cached_property
    def source(self) -> Source:  # type: ignore[override]
        """The visited models, with their weights."""
        visits = Visits.join(r.visits for r in self._rounds)
        visits = visits.condensed(self.emphasis(), np.random.default_rng([self.seed, 1]))
        self._rounds = []
        with np.errstate(divide="ignore"):
            log_weight = np.log(visits.weight)
        return Listed(self.space, unpack(visits.bits, len(self.space.widths)), log_weight)

    @property
    def inclusion(self) -> Array:
        """Averages of conditional probabilities, which vary less than counts of visits do."""
        return self._inclusion

    @property
    def exclusion(self) -> Array:
        return self._exclusion

    @property
    def met_singular(self) -> bool:
        return self._singular

    @cached_property
    def log_normaliser(self) -> float:
        """Scaled so that the best models have, together, the share of the weight that they got."""
        best = self.moments.best
        log_share = logsumexp(best.log_weight) - self.moments.log_total
        return float(logsumexp(best.log_posterior) - log_share)

    def repeat(self, space: Space) -> Posterior:
        return Sampled(space, self.settings, self.seed, self.jobs)
