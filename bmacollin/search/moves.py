"""Moving the chains: by informed, partly tempered flips, and by jumps between peaks.

Each step flips one term. With ``odds`` the posterior of the flipped model over the current one,
a term is picked in proportion to ``min(odds, 1)`` (Zanella 2020) plus a share of the weighted
tempered Gibbs rate (Zanella and Roberts 2019). The tempered part drops even a vital term now and
then, and any of its twins can then take its place. A chain is at a model in proportion to its
posterior times its summed rates, so each visit is weighted by one over that sum.

A chain that has just added a term goes on adding, and turns to dropping only as often as the rates
force it to, and likewise the other way (Gagnon and Maire 2020). It visits the same models as
often, but sweeps through their sizes where it would otherwise diffuse.

If the landscape only approximates the posterior, a run of flips is a proposal, which is accepted
or undone by Metropolis's rule (Liu 2001, section 9.4.3).
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from bmacollin._common import Bools, Floats
from bmacollin.models import Models
from bmacollin.search.batch import Batch
from bmacollin.search.chains import Chains, Landscape, State
from bmacollin.search.lists import fit_models

TEMPERING = 0.1
STAY = 0.01  # a small rate of staying put, so that no chain is periodic
URGENT_STAY = 0.3  # a larger one evens out the weights of the peaks, which jumps then cross freely
OFTEN = 0.1  # jumps that are accepted so often are worth as much time as the flips
PROPOSAL = 8  # steps that a proposal counts for, where the landscape is approximate
FLIP_SECONDS = 1e-6  # for one chain


class Rates(NamedTuple):
    """For each chain and term."""

    odds: Floats
    rate: Floats  # of flipping
    total: Floats  # for each chain, with its rate of staying put
    excess: Floats | float = 0.0  # the log of what odds that would overflow were divided by


class Stretch(NamedTuple):
    """What some steps gave. The sums are weighted, and shaped (chains, terms)."""

    inside: Floats  # of each term's probability of being in, given the others
    outside: Floats
    held: Floats  # of each term's indicator
    visits: Batch  # step by step, each with one model of every chain


class Mover:
    """A group of chains with its own random numbers.

    Attributes
    ----------
    pace : array
        A factor for each term's rate of flipping. A jump has that of its slowest term.
    jumps : array of bool
        Sets of terms, one a row, that may be flipped together.
    tilt : array
        What each term adds to an approximate landscape, to bring it nearer the posterior.
    acceptance : float
        The share of jumps that were accepted.
    urgent : bool
        Whether flips alone have left the chains stuck.
    heading : array
        For each chain, 1 if its last move added a term, -1 if it dropped one, and otherwise 0.
    """

    def __init__(self, landscape: Landscape, count: int, rng: np.random.Generator) -> None:
        space = landscape.space
        self.landscape = landscape
        self.rng = rng
        self.chains = Chains(landscape, np.zeros((count, space.terms), bool))
        self.pace = np.ones(space.terms)
        self.jumps = np.zeros((0, space.terms), bool)
        self.acceptance = OFTEN
        self.attempts = 0  # at jumping
        self.waited = 0  # flips since the last jump
        self.urgent = False
        self.heading = np.zeros(count, int)
        self.tilt = np.zeros(space.terms)
        self._seen: list[tuple[Bools, Floats]] = []
        self.length = 0  # of a proposal. It is set once, as it must not depend on the chains
        self._known: dict[bytes, tuple[float, float, float]] = {}
        # A random walk starts the chains far apart, but clear of the nearly saturated models.
        roomy = len(space.owner) <= space.max_columns
        for _ in range(min(space.terms, 30 if roomy else 1 + space.max_columns // 10, 30)):
            allowed = self.chains.neighbours().allowed
            term = np.argmax(allowed * rng.random(allowed.shape), axis=1)
            self.chains.flip(term, allowed[self.chains.rows, term])

    def _rates(self) -> Rates:
        allowed, log_odds = self.chains.neighbours()
        if self.tilt.any():
            log_odds += np.where(self.chains.holds, -self.tilt, self.tilt)
        # A model with such neighbours has no weight, but their ratios say where to go next.
        excess = np.maximum(log_odds.max(axis=1) - 600, 0)
        if excess.any():
            log_odds = (
                log_odds - excess[:, None] if self.landscape.is_exact else log_odds.clip(max=600)
            )
        odds = np.exp(np.maximum(log_odds, -600)) * allowed
        # Each part satisfies rate(a to b) / rate(b to a) = odds, as detailed balance requires.
        rate = np.minimum(odds, 1)
        if self.landscape.is_exact:  # an approximation is at its worst where tempering goes
            holds = self.chains.holds
            weighted = np.maximum(holds, odds * ~holds) + 2 / len(self.pace) * (1 + odds)
            rate += TEMPERING * weighted * allowed
        rate *= self.pace
        return Rates(odds, rate, rate.sum(axis=1) + (URGENT_STAY if self.urgent else STAY), excess)

    def _flip(self, rates: Rates) -> None:
        """Choose between adding and dropping, then a term, and flip it."""
        holds = self.chains.holds
        dropping = np.einsum("ct,ct->c", rates.rate, holds)
        adding = np.einsum("ct,ct->c", rates.rate, ~holds)
        turn, pick, stay = self.rng.random((3, len(holds)))
        adds = np.select(
            [self.heading > 0, self.heading < 0],
            [turn * dropping < adding, turn * adding >= dropping],
            turn * (adding + dropping) < adding,
        )
        cumulative = np.cumsum(rates.rate * (holds != adds[:, None]), axis=1)
        beyond = cumulative > pick[:, None] * cumulative[:, -1:]
        moves = beyond[:, -1] & (stay * rates.total < adding + dropping)
        self.chains.flip(beyond.argmax(axis=1), moves)
        self.heading = np.where(moves, 2 * adds - 1, self.heading)

    def _accept(self, log_new: Floats, log_old: Floats) -> Bools:
        return log_new >= log_old + np.log1p(-self.rng.random(len(log_old)))

    def run(self, steps: int) -> Stretch:
        """Take about so many steps."""
        self.heading[:] = 0  # the rates may have changed
        if not self.landscape.is_exact:
            return self._run_corrected(steps)
        inside = np.zeros(self.chains.holds.shape)
        outside = np.zeros(self.chains.holds.shape)
        states = []
        weights = []
        for _ in range(steps):
            self._jump_if_due(1)
            holds = self.chains.holds
            rates = self._rates()
            states.append(self.chains.state())
            weights.append(1 / rates.total)
            share = weights[-1][:, None] / (1 + rates.odds)
            inside += np.maximum(holds, rates.odds * ~holds) * share
            outside += np.maximum(~holds, rates.odds * holds) * share
            self._flip(rates)
        held = np.einsum("sc,sct->ct", weights, [state.holds for state in states])
        visits = self.landscape.score(State(*map(np.concatenate, zip(*states, strict=True))))
        visits.log_weight = np.log(np.concatenate(weights))
        return Stretch(inside, outside, held, visits)

    def _run_corrected(self, steps: int) -> Stretch:
        """Only the ends of proposals count, as only they are scored exactly."""
        inside = np.zeros(self.chains.holds.shape)
        outside = np.zeros(self.chains.holds.shape)
        visits = []
        for _ in range(0, steps, PROPOSAL):
            self._jump_if_due(PROPOSAL)
            self._propose()
            holds = self.chains.holds
            visit = self.score(holds)
            log_weight = np.where(
                visit.log_posterior > -np.inf, -np.log(self._rates().total), -np.inf
            )
            visits.append(replace(visit, log_weight=log_weight))
            inside += holds * np.exp(log_weight)[:, None]
            outside += ~holds * np.exp(log_weight)[:, None]
        return Stretch(inside, outside, inside, Batch.join(visits))

    def settle_in(self) -> None:
        """Jump several times, so that the chains share out the peaks before anything is counted."""
        for _ in range(min(4 * len(self.jumps), 16)):
            self._jump()
            for _ in range(2 * self.landscape.is_exact):
                self._flip(self._rates())

    def _jump_if_due(self, flips: int) -> None:
        self.waited += flips
        if len(self.jumps) and self.waited >= self._cycle():
            self._jump()
            self.waited = 0

    def _cycle(self) -> int:
        """Return the number of flips between jumps."""
        if not self.landscape.is_exact:
            return PROPOSAL * (1 if self.acceptance > OFTEN else 4)
        cost = 3 + int(self.jumps.sum(axis=1).max(initial=0))  # of a jump, in flips
        if self.urgent and self.acceptance > OFTEN / 10:
            return cost if self.acceptance > OFTEN else 3 * cost
        return 12 * cost

    def score(self, holds: Bools) -> Batch:
        """Score models exactly, and remember them."""
        landscape = self.landscape
        models = Models.from_dense(holds)
        keys = [word.tobytes() for word in models.words]
        new = list({key: i for i, key in enumerate(keys) if key not in self._known}.values())
        self._known |= {keys[i]: (np.inf, -np.inf, -np.inf) for i in new}
        for fits, batch in fit_models(landscape.space, landscape.likelihood, models[new]):
            values = zip(batch.misfit, batch.log_bayes_factor, batch.log_posterior, strict=True)
            self._known |= {
                keys[new[row]]: value for row, value in zip(fits.rows, values, strict=True)
            }
        misfit, log_bayes_factor, log_posterior = np.array([self._known[key] for key in keys]).T
        columns = holds @ landscape.space.widths
        return Batch(models, columns, misfit, log_bayes_factor, log_posterior, log_posterior)

    def _excess(self) -> Floats:
        """Return each chain's log posterior, less what the tilted landscape makes of it."""
        holds = self.chains.holds
        excess = self.score(holds).log_posterior - self.chains.current().log_posterior
        self._seen = [*self._seen[-40:], (holds.copy(), excess)]
        return excess - holds @ self.tilt

    def calibrate(self) -> None:
        """Set the tilt, by regressing the landscape's recent errors on the terms held."""
        if self._seen:
            holds, excess = map(np.concatenate, zip(*self._seen, strict=True))
            known = np.isfinite(excess)
            varied = np.flatnonzero(holds.var(axis=0) > 2 / len(holds))
            x = holds[np.ix_(known, varied)] * 1.0
            x -= x.sum(axis=0) / max(len(x), 1)
            # The ridge pulls towards the tilt so far, for terms that have seldom changed.
            residual = excess[known] - holds[known] @ self.tilt
            self.tilt[varied] += np.linalg.solve(x.T @ x + np.eye(len(varied)), x.T @ residual)

    def _propose(self) -> None:
        """Take some flips, and keep them with the probability that corrects the landscape."""
        start = self.chains.holds.copy()
        before = self._excess()
        # Flips are far cheaper than an exact fit, so take many. A few short runs keep the chains
        # moving where the landscape is poor.
        if not self.length:
            seconds = self.landscape.likelihood.seconds(self.chains.columns.mean())
            self.length = int(np.clip(seconds / FLIP_SECONDS, PROPOSAL, 6 * PROPOSAL))
        for _ in range(self.length if self.rng.random() < 0.7 else PROPOSAL // 2):
            self._flip(self._rates())
        self._settle(start, self._accept(self._excess(), before))

    def _settle(self, start: Bools, accepted: Bools) -> None:
        self.chains.move_to(np.where(accepted[:, None], self.chains.holds, start))
        self.heading[:] = 0

    def _log_density(self) -> Floats:
        """Return the log of each chain's posterior times its summed rates."""
        chains = self.chains
        here = chains.current() if self.landscape.is_exact else self.score(chains.holds)
        rates = self._rates()
        # Without tempering, no rate grows with the odds.
        return here.log_posterior + np.log(rates.total) + self.landscape.is_exact * rates.excess

    def _jump(self) -> None:
        """Flip whole sets of terms, by Metropolis's rule. A flip undoes itself, so is symmetric."""
        start = self.chains.holds.copy()
        before = self._log_density()
        pace = np.where(self.jumps, self.pace, np.inf).min(axis=1) ** 2
        proposed = start ^ self.rng.choice(self.jumps, len(start), p=pace / pace.sum())
        admissible = self.landscape.space.weigh(Models.from_dense(proposed)) > -np.inf
        self.chains.move_to(np.where(admissible[:, None], proposed, start))
        accepted = self._accept(self._log_density(), before)
        self._settle(start, accepted)
        # A long average, since it sets the wait for the next jump. If the last jump did, a chain
        # would get its chance to leave a low peak sooner than its chance to enter one.
        self.attempts += 1
        self.acceptance += (np.mean(accepted & admissible) - self.acceptance) / self.attempts
