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
from bmacollin.search.screening import strengths
from bmacollin.space.teams import forward_paths

DEPTH = 12  # a peak lower than the highest by more than this, in log posterior, is passed over
VALLEY = 4  # flips cross a shallower one by themselves
TEAM = 12  # the most columns in a team
TRIED = (24, 4, 4, 4)  # teams to climb from: beside a model, then beside the best teams too
SHORTLIST = 300  # teams that are ranked again beside the best
MOST_PEAKS = 24


class Peaks(NamedTuple):
    """Models that no flip improves, highest first."""

    holds: Bools
    height: Floats  # the log posterior, up to a constant


def jumps(landscape: Landscape, peaks: Peaks) -> Bools:
    """Return the sets of terms whose flipping leads from the highest peak across a deep valley.

    The depth is that of the path which always makes the best of the flips that remain.
    """
    differences = peaks.holds[1:] ^ peaks.holds[0]
    if not len(differences) or not landscape.is_exact:
        return differences
    chains = Chains(landscape, peaks.holds[1:])
    remaining = differences.copy()
    level = np.zeros(len(differences))
    deep = np.zeros(len(differences), bool)
    while remaining.any():
        allowed, log_odds = chains.neighbours()
        log_odds = np.where(allowed & remaining, log_odds, -np.inf)
        term = log_odds.argmax(axis=1)
        going = remaining.any(axis=1)
        level[going] += log_odds[going, term[going]]
        deep |= level < -VALLEY
        chains.flip(term, going & ~deep)
        remaining[chains.rows, term] = False
        remaining[deep] = False
    return differences[deep]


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


def _highest(landscape: Landscape, *found: Peaks) -> Peaks:
    """Return the peaks that are high enough, leaving out those that others lead to anyway."""
    holds = np.vstack([peaks.holds for peaks in found])
    height = np.concatenate([peaks.height for peaks in found])
    order = np.argsort(-height, kind="stable")
    kept = [order[0]]
    for i in order[height[order] > height.max() - DEPTH]:
        added = np.sum(holds[i] & ~holds[kept], axis=1)
        dropped = np.sum(~holds[i] & holds[kept], axis=1)
        # Tempering alone swaps one term for another.
        near = (np.maximum(added, dropped) <= landscape.is_exact).any()
        # The jumps to the peaks before it lead to any mixture of them.
        changed = holds[i] ^ holds[kept[0]]
        jumps = holds[kept] ^ holds[kept[0]]
        parts = jumps[~(jumps & ~changed).any(axis=1)]
        mixture = np.array_equal(parts.sum(axis=0), changed)
        if not (near or mixture) and len(kept) < MOST_PEAKS:
            kept.append(i)
    return Peaks(holds[kept], height[kept])


def _promising(landscape: Landscape, teams: Bools, base: Bools) -> Bools:
    """Return the teams that gain most by working together beside a model, best first."""
    teams = teams[(teams & ~base).any(axis=1)]
    if not len(teams):
        return teams
    together = heights(landscape, base | teams)
    alone = Chains(landscape, base[None]).neighbours().log_odds[0] * ~base
    # Against its best member, for a team can hide behind one that does nearly as well.
    synergy = together - np.max(teams * alone, axis=1)
    size = np.sum(teams & ~base, axis=1)
    synergy -= size * np.median(alone)  # forgive what any useless term would cost
    order = np.argsort(-synergy, kind="stable")
    return teams[order[together[order] > -np.inf]]


def _from_teams(landscape: Landscape, teams: Bools, base: Bools) -> list[Peaks]:
    """Climb from a model joined by each promising team, and by several at once.

    Each of several teams may be worth too little while the others' effects pass for noise.
    """
    joined = np.zeros_like(base)
    starts = []
    for tried in TRIED:
        teams = _promising(landscape, teams, base | joined)[:SHORTLIST]
        if not len(teams):
            break
        starts.append(joined | teams[:tried])
        joined = joined | teams[0]
    if not starts:
        return []
    pinned = np.vstack(starts)
    return [climb(landscape, base | pinned, pinned)]


def _from_afar(landscape: Landscape) -> Peaks:
    """Climb from the terms that matter most when all are fitted together."""
    space = landscape.space
    wide = len(space.owner) > space.max_columns
    strength = strengths(landscape.likelihood.cross, wide)
    ranked = space.owner[np.argsort(-strength, kind="stable")]
    lengths = np.unique(np.geomspace(1, min(len(ranked), max(space.max_columns, 1)), 24).round())
    nested = [space.with_parents(ranked[: int(length)]) for length in lengths]
    holds = Models.from_lists([[], *nested], space.terms).dense()
    height = heights(landscape, holds)
    starts = [0, *np.argsort(-height)[:2]]
    if wide:  # there, a model that is too large is the safer start
        starts += np.searchsorted(lengths, np.array([0.3, 0.5]) * space.max_columns).tolist()
    return climb(landscape, holds[[i for i in starts if i == 0 or height[i] > -np.inf]])


def explore(landscape: Landscape, teams: Bools, reached: Peaks, known: Peaks | None) -> Peaks:
    """Add to the peaks that chains have `reached` those that the teams lead to."""
    if known is not None:
        peaks = _highest(landscape, known, reached)
        return (
            _follow(landscape, teams, peaks) if peaks.height[0] > known.height[0] + 1e-6 else peaks
        )
    nothing = np.zeros(landscape.space.terms, bool)
    peaks = _follow(
        landscape, teams, _highest(landscape, reached, *_from_teams(landscape, teams, nothing))
    )
    return explore(landscape, teams, _from_afar(landscape), peaks)


def _follow(landscape: Landscape, teams: Bools, peaks: Peaks) -> Peaks:
    """Try the teams beside the highest peak. One may show only once another is in."""
    record = -np.inf
    while peaks.height[0] > record + 1e-6:
        record = peaks.height[0]
        peaks = _highest(landscape, peaks, *_from_teams(landscape, teams, peaks.holds[0]))
    return peaks
