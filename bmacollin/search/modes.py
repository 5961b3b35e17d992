"""Find the peaks of the posterior, also those that no single flip leads towards.

Terms that work only together are a small, nearly dependent set of columns: a team. Teams can be
found without the response. Climbing from each one shows whether it leads to a peak.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import betaincc

from bmacollin._common import Bools, Floats
from bmacollin.models import Models
from bmacollin.regressions import solve
from bmacollin.search.chains import Chains, Landscape
from bmacollin.space.teams import forward_paths

DEPTH = 12  # a peak lower than the highest by more than this, in log posterior, is passed over
TEAM = 6  # the most columns in a team
TRIED = 24  # teams to climb from, beside each model
MOST_PEAKS = 24


class Peaks(NamedTuple):
    """Models that no flip improves, highest first."""

    holds: Bools
    height: Floats  # the log posterior, up to a constant

    def jumps(self) -> Bools:
        """Return the sets of terms whose flipping leads from the highest peak to another."""
        differences = self.holds[1:] ^ self.holds[0]
        return differences[differences.sum(axis=1) > 2]  # tempering alone swaps twins


def find_teams(landscape: Landscape) -> Bools:
    """Return sets of terms, one a row, whose columns are more dependent than chance allows."""
    space = landscape.space
    columns = len(space.owner)
    steps = max(min(TEAM, columns, space.largest + 1, space.max_columns - 1) - 1, 1)
    paths = forward_paths(space.gram, steps)
    before = np.column_stack([np.ones(columns), paths.unexplained[:, :-1]])
    gain = np.clip(1 - paths.unexplained / np.maximum(before, 1e-300), 0, 1)
    df = np.maximum(space.max_columns - np.arange(steps), 1)
    # A team ends with a column that helps more than the best of many would by chance.
    ends = betaincc(0.5, df / 2, gain) * columns < 0.01
    teams = {(term,) for term in landscape.outer.tolist()}
    for column, step in zip(*np.nonzero(ends), strict=True):
        teams.add(tuple(space.owner[[column, *paths.picked[column, : step + 1]]].tolist()))
    # A term that needs others may be all that makes them worth having.
    teams |= {(term,) for term, parents in enumerate(space.parents) if parents}
    closed = sorted({tuple(space.with_parents(list(team))) for team in teams})
    return Models.from_lists(closed, space.terms).dense()


def heights(landscape: Landscape, holds: Bools) -> Floats:
    """Return the log posterior of models as the chains see it: minus infinity if inadmissible."""
    models = Models.from_dense(holds)
    likelihood = landscape.likelihood
    height = landscape.space.weigh(models)
    rows = np.flatnonzero(height > -np.inf)
    for group in solve(likelihood.cross, likelihood.widths, models[rows]):
        evidence = likelihood.score(group.residual, group.columns).evidence
        height[rows[group.rows]] += evidence.log_bayes_factor
    return height


def climb(landscape: Landscape, holds: Bools, pinned: Bools | None = None) -> Peaks:
    """Take the best flip until none helps. At first, leave the `pinned` terms alone."""
    chains = Chains(landscape, holds)
    anything = np.ones(holds.shape, bool)
    for movable in [anything] if pinned is None else [~pinned, anything]:
        for _ in range(3 * landscape.space.terms):
            log_odds = chains.neighbours().log_odds * movable
            term = log_odds.argmax(axis=1)
            better = log_odds[chains.rows, term] > 1e-6
            if not better.any():
                break
            chains.flip(term, better)
    return Peaks(chains.holds, chains.current().log_posterior)


def _highest(*found: Peaks) -> Peaks:
    """Return the distinct peaks that are high enough. If too many, those found first."""
    holds = np.vstack([peaks.holds for peaks in found])
    height = np.concatenate([peaks.height for peaks in found])
    kept = [int(height.argmax())]
    for i in np.argsort(-height, kind="stable"):
        apart = np.sum(holds[kept] ^ holds[i], axis=1).min() > 2
        if apart and height[i] > height[kept[0]] - DEPTH:
            kept.append(i)
    # A peak that is a mixture of those before it can be reached by their jumps, or by flips.
    novel = [kept[0]]
    for i in kept[1:]:
        if (
            np.sum(holds[i] & ~holds[novel].any(axis=0)) > 0
            or np.sum(holds[kept[0]] & ~holds[i]) > 1
        ):
            novel.append(i)
    novel = novel[:MOST_PEAKS]
    return Peaks(holds[novel], height[novel])


def _from_teams(landscape: Landscape, teams: Bools, base: Bools) -> list[Peaks]:
    """Climb from a model joined by each of the teams that gain most by working together."""
    teams = teams[(teams & ~base).any(axis=1)]
    if not len(teams):
        return []
    together = heights(landscape, base | teams)
    alone = Chains(landscape, base[None]).neighbours().log_odds[0] * ~base
    # Against its best member, for a team can hide behind one that does nearly as well.
    synergy = together - np.max(teams * alone, axis=1)
    size = np.sum(teams & ~base, axis=1)
    synergy -= size * np.median(alone)  # forgive what any useless term would cost
    chosen = np.argsort(-synergy, kind="stable")[:TRIED]
    teams = teams[chosen[together[chosen] > -np.inf]]
    return [climb(landscape, base | teams, teams)] if len(teams) else []


def _from_afar(landscape: Landscape) -> list[Peaks]:
    """Climb down from the full model, if there is one: it holds every team."""
    space = landscape.space
    full = np.ones((1, space.terms), bool)
    if heights(landscape, full)[0] == -np.inf:
        return []
    return [climb(landscape, full)]


def explore(landscape: Landscape, teams: Bools, reached: Peaks, known: Peaks | None) -> Peaks:
    """Add to the peaks that chains have `reached` those that the teams lead to."""
    nothing = np.zeros(landscape.space.terms, bool)
    if known is None:
        peaks = _highest(reached, *_from_afar(landscape), *_from_teams(landscape, teams, nothing))
    else:
        peaks = _highest(known, reached)
    record = -np.inf if known is None else known.height[0]
    while peaks.height[0] > record + 1e-6:  # the next team may show only once this one is in
        record = peaks.height[0]
        peaks = _highest(peaks, *_from_teams(landscape, teams, peaks.holds[0]))
    return peaks
