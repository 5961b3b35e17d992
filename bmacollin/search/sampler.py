"""A posterior by sampling: run many chains until they agree, and say how well they do."""

from dataclasses import dataclass

import numpy as np
from joblib import Parallel, delayed
from scipy.special import logsumexp, softmax

from bmacollin._common import check_between, check_whole
from bmacollin.likelihoods.base import Likelihood
from bmacollin.models import Models
from bmacollin.parallel import progress
from bmacollin.search import modes, posterior
from bmacollin.search.audit import Audit
from bmacollin.search.batch import Batch
from bmacollin.search.chains import Landscape
from bmacollin.search.lists import Stored
from bmacollin.search.moves import Mover
from bmacollin.search.posterior import Accuracy, Posterior
from bmacollin.search.rounds import Estimates, Round, Visits, drifts, estimate, visited_models
from bmacollin.space.space import Space

WARM_UP = 32  # steps before the first look for peaks
MIN_STEPS = 256
LONG_MEMORY = 90  # steps for which a chain recalls a term, beyond which flips need help
RHAT_LIMIT = 1.05
PATIENCE = 300_000  # steps times terms: a few seconds, within which no run gives up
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
        Stop after this many steps of each chain in any case. A run that plainly could not
        converge by then stops sooner.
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


class Sampler:
    """One run. At least the first sixth of each chain is discarded."""

    def __init__(self, space: Space, likelihood: Likelihood, settings: MCMC, seed: int) -> None:
        self.landscape = Landscape(space, likelihood)
        self.settings = settings
        self.rng = np.random.default_rng(seed)
        # Threads pay only when each has large arrays to work on.
        threads = np.clip(settings.chains * space.terms >> 15, 1, 8)
        self.chains_of = np.array_split(np.arange(settings.chains), threads)
        streams = zip(self.chains_of, self.rng.spawn(threads), strict=True)
        self.movers = [Mover(self.landscape, len(chains), rng) for chains, rng in streams]
        self.teams = modes.find_teams(self.landscape)
        self.audit = Audit(space, self.rng)
        self.peaks: modes.Peaks | None = None
        self.rounds: list[Round] = []
        self.steps = 0
        self.neglects_peaks = False
        self.estimates: Estimates | None = None

    def run(self, jobs: int) -> Accuracy:
        """Lengthen the run by a fifth at a time, until it has converged or reached its cap."""
        pool = Parallel(jobs if len(self.movers) > 1 else 1, backend="threading")
        with pool, progress("sampling models", self.settings.max_steps) as bar:
            pool(delayed(mover.run)(WARM_UP) for mover in self.movers)
            for _ in range(0 if self.landscape.is_exact else 2):
                for mover in self.movers:
                    mover.calibrate()
                pool(delayed(mover.run)(WARM_UP) for mover in self.movers)
            self._survey()
            next_survey = 2 * MIN_STEPS
            while True:
                start = self.steps
                self.steps = min(start + max(start // 5, 48), self.settings.max_steps)
                self._extend(start, pool)
                bar.update(self.steps - start)
                accuracy = self._assess()
                if self.steps == self.settings.max_steps or self._hopeless(accuracy):
                    return accuracy
                if self._found_higher() or (self.steps >= next_survey and not accuracy.converged):
                    next_survey = 2 * self.steps
                    self._survey()
                elif accuracy.converged:
                    return accuracy
                self._adapt(accuracy)

    def _hopeless(self, accuracy: Accuracy) -> bool:
        """Say whether the chains disagree so much that even the whole run could not settle it."""
        share = self.steps / self.settings.max_steps
        too_noisy = accuracy.error.max() * np.sqrt(share) > self.settings.tolerance
        stuck = accuracy.rhat.max() > 1.2 and self.steps >= 4 * MIN_STEPS and share >= 0.05
        cut_off = accuracy.cut_off and self.steps >= MIN_STEPS
        cheap = self.landscape.is_exact and self.steps * self.landscape.space.terms < PATIENCE
        return bool(too_noisy and (stuck or cut_off) and not cheap)

    def _adapt(self, accuracy: Accuracy) -> None:
        """Give more of the flips to terms whose estimates are noisy, and jump if they are stuck."""
        noisiness = np.maximum(accuracy.error / max(accuracy.error.max(), 1e-300), 0.1)
        memory = (1 - accuracy.rhat**-2) * self.steps
        for mover in self.movers:
            mover.calibrate()
            mover.pace = mover.pace**0.7 * noisiness**0.3
            mover.urgent |= self.neglects_peaks or bool(mover.jumps[:, memory > LONG_MEMORY].any())

    def _found_higher(self) -> bool:
        assert self.peaks is not None
        highest = max(mover.chains.current().log_posterior.max() for mover in self.movers)
        return highest > self.peaks.height[0] + 2

    def _survey(self) -> None:
        """Look for peaks, set the jumps, and rescue the chains that are lost in the foothills."""
        holds = np.vstack([mover.chains.holds for mover in self.movers])
        reached = modes.climb(self.landscape, holds)
        known = self.peaks
        self.peaks = peaks = modes.explore(self.landscape, self.teams, reached, known)
        if known and peaks.height[0] > known.height[0] + 2:
            self.rounds = []  # they did not know of the highest peak
        lost = reached.height < peaks.height[0] - modes.DEPTH
        if not self.rounds:  # later on, moving a chain would bias the result
            places = self.rng.choice(len(peaks.height), lost.sum(), p=softmax(peaks.height))
            holds[lost] = peaks.holds[places]
            # With a chain on every high peak, one that is hard to reach cannot go unweighed.
            high = peaks.holds[peaks.height > peaks.height[0] - modes.DEPTH / 2][: len(holds) // 4]
            holds[: len(high)] = high
        space = self.landscape.space
        outer = [space.with_parents([term]) for term in self.landscape.outer]
        outer += [[term] for term in self.landscape.outer if space.parents[term]]
        jumps = np.vstack(
            [modes.jumps(self.landscape, peaks), Models.from_lists(outer, space.terms).dense()]
        )
        for mover, chains in zip(self.movers, self.chains_of, strict=True):
            mover.jumps = jumps
            mover.chains.reset(holds[chains])
            if not self.rounds:
                mover.settle_in()

    def _extend(self, start: int, pool: Parallel) -> None:
        """Run the chains up to `steps`, and forget the earliest rounds."""
        inside = np.zeros((self.settings.chains, self.landscape.space.terms))
        outside = np.zeros(inside.shape)
        held = np.zeros(inside.shape)
        parts = []
        for done in range(start, self.steps, PIECE):
            length = min(PIECE, self.steps - done)
            stretches = pool(delayed(mover.run)(length) for mover in self.movers)
            for stretch, chains in zip(stretches, self.chains_of, strict=True):
                inside[chains] += stretch.inside
                outside[chains] += stretch.outside
                held[chains] += stretch.held
                parts.append(Visits(stretch.visits, np.resize(chains, len(stretch.visits))))
        visits = Visits.join(parts)
        if self.estimates and visits.batch.models.words.nbytes > 2**23:
            visits = visits.condensed(self.estimates.inclusion, self.rng)
        kept = [earlier for earlier in self.rounds if earlier.start >= self.steps / 6]
        self.rounds = [*kept, Round(start, inside, outside, held, visits)]

    def _assess(self) -> Accuracy:
        """Bring the estimates up to date, and say how good they are."""
        assert self.peaks is not None
        while len(self.rounds) > 1 and drifts(self.rounds[0], self.rounds[-1]):
            del self.rounds[0]
        self.estimates = estimate(self.rounds)
        inclusion, exclusion, error, rhat, _ = self.estimates
        tolerance = self.settings.tolerance
        error = np.maximum(error, posterior.RESOLUTION * np.minimum(inclusion, exclusion))
        cut_off = False
        if self.landscape.is_exact:  # otherwise the peaks' heights are only approximate
            visits = Batch.join([each.visits.batch for each in self.rounds])
            shortfall = self.audit.shortfall(visits, self.peaks, inclusion)
            error = np.maximum(error, shortfall.of_peaks + shortfall.of_crowd)
            cut_off = bool(shortfall.of_crowd.max() > tolerance)
            self.neglects_peaks = bool(shortfall.of_peaks.max() > tolerance)
        counted = self.steps - self.rounds[0].start
        long_enough = self.steps >= MIN_STEPS and counted >= MIN_STEPS * 0.75
        agreed = error.max() < tolerance and rhat.max() < RHAT_LIMIT
        converged = bool(agreed and long_enough and inclusion.any())
        return Accuracy("mcmc", error, rhat, converged, self.settings.chains, self.steps, cut_off)


def sampled_posterior(
    space: Space, likelihood: Likelihood, settings: MCMC, seed: int, jobs: int
) -> Posterior:
    """Return a posterior estimated by sampling."""
    sampler = Sampler(space, likelihood, settings, seed)
    accuracy = sampler.run(jobs)
    assert sampler.estimates is not None
    batch, shares = visited_models(sampler.rounds, sampler.estimates, sampler.rng)
    best = batch[np.argsort(-batch.log_posterior, kind="stable")[: posterior.KEPT]]
    return Posterior(
        space=space,
        likelihood=likelihood,
        source=Stored(batch),
        seed=seed,
        jobs=jobs,
        accuracy=accuracy,
        count=len(batch),
        log_total=0.0,
        log_normaliser=_log_normaliser(best, len(batch)),
        best=best,
        inclusion=sampler.estimates.inclusion,
        exclusion=sampler.estimates.exclusion,
        shares=shares,
    )


def _log_normaliser(best: Batch, visited: int) -> float:
    """Scale the posterior so that the best models have, together, the weight that they got."""
    share = logsumexp(best.log_weight)
    return float(logsumexp(best.log_posterior) - max(share, -np.log(2 * visited)))
