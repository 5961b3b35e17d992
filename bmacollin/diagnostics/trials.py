"""BMA on responses simulated for the X that is at hand."""

from collections.abc import Callable
from functools import cache
from itertools import combinations
from typing import Any

import numpy as np
from scipy.optimize import brentq
from scipy.sparse import csr_array
from scipy.special import gammaln, ndtri, softmax
from scipy.stats import qmc

from bmacollin._common import Array
from bmacollin.kernel import membership
from bmacollin.search.lists import solve
from bmacollin.search.posterior import Posterior
from bmacollin.search.resampling import thin
from bmacollin.search.space import Space

DRAWS = 128  # responses behind a smallest effect
NEAR = 4  # stand-ins whose every combination is tried
FAR = 16  # random sets of the other terms, roughly


class Trials:
    """Simulations for one design. `x` holds its columns in an orthonormal basis of their span."""

    def __init__(self, space: Space, x: Array, alike: Array, seed: int) -> None:
        self.space, self.x, self.alike, self.seed = space, x, alike, seed
        self.even = ndtri(qmc.Sobol(NEAR + 1, rng=seed).random(DRAWS) + 2.0**-31).T

    def _scores(
        self, members: csr_array, signal: Array, noise: Array, rng: np.random.Generator
    ) -> Callable[[float], Array]:
        """Return a function of b: the (models, draws) log posterior if ``y = b signal + noise``.

        Each RSS is a quadratic in b, so trying another b needs no new regression.
        """
        s, y = self.space, np.column_stack([signal, noise])
        outside = 2 * rng.standard_gamma((s.n - 1 - len(y)) / 2, noise.shape[1])
        total = signal @ y, np.sum(noise**2, axis=0) + outside
        with_y, parts = self.x.T @ y, []
        for solved in solve(s, members, s.cross):
            c = with_y[solved.columns.T]
            b = np.ascontiguousarray(solved.least_squares()[1].T) @ c
            explained = (c[:, None, :, 0] @ b)[:, 0], np.sum(c * b, axis=1)[:, 1:]
            about = np.broadcast_arrays(
                solved.rows, len(solved.columns), solved.size, solved.log_det
            )
            parts.append((total[0] - explained[0], total[1] - explained[1], *about))
        mixed, pure, rows, k, size, log_det = map(np.concatenate, zip(*parts, strict=True))

        def at(b: float) -> Array:
            rss = b**2 * mixed[:, :1] + 2 * b * mixed[:, 1:] + pure
            rss /= b**2 * total[0][0] + 2 * b * total[0][1:] + total[1]
            scores = np.full((members.shape[0], noise.shape[1]), -np.inf)
            rss = rss.clip(s.least_rss, 1)
            scores[rows], _ = s.score(rss, k[:, None], size[:, None], log_det[:, None])
            return scores

        return at

    def smallest_effect(self, term: int) -> float:
        """Return the effect, in residual sds per sd of the term, with average inclusion 0.5.

        The other coefficients are zero. Inclusion is summed over every combination of the term and
        its closest stand-ins, and over an importance sample of the remaining terms.
        """
        s, rng = self.space, np.random.default_rng([self.seed, term])
        if s.forced[term]:
            return 0.0
        parents = [parent for parent in s.parents[term] if not s.forced[parent]]
        others = [
            t
            for t in np.argsort(-self.alike[term])
            if not s.forced[t] and t not in (term, *parents)
        ]
        spare = max(NEAR - len(parents), 0)
        near, (far, log_count) = (
            [term, *parents, *others[:spare]],
            self._far_sets(others[spare:], rng),
        )
        dense = np.tile(s.forced, (len(far), 2 ** len(near), 1))
        dense[:, :, near] = membership(len(near))
        for block, terms in zip(dense, far, strict=True):
            block[:, terms] = True
        holds, log_count = dense[..., term].ravel(), log_count.repeat(2 ** len(near))

        # For a factor, take the contrast that the other terms mimic best.
        own = slice(s.starts[term], s.starts[term + 1])
        signal = self.x[:, own] @ np.linalg.svd(s.cross[own, :-1], full_matrices=False).U[:, 0]
        # Noise along the term and its stand-ins matters most, so it is spread out evenly.
        axes = np.linalg.qr(np.column_stack([signal, self.x[:, s.starts[near[1 : NEAR + 1]]]])).Q
        noise = rng.standard_normal((len(self.x), DRAWS))
        noise += axes @ (self.even[: axes.shape[1]] - axes.T @ noise)
        scores = self._scores(
            csr_array(dense.reshape(len(holds), -1), dtype=float), signal, noise, rng
        )

        @cache
        def excess(b: float) -> float:
            return softmax(scores(b) + log_count[:, None], axis=0)[holds].sum() / DRAWS - 0.500001

        low = 0.0
        for high in (2.0, 3.5, 6.0, 12.0, 50.0, 1000.0):
            if excess(high) > 0:
                b = brentq(excess, low, high, rtol=0.01) if excess(low) < 0 else 0
                return b / np.sqrt(s.n - 1)
            low = high
        return np.inf

    def _far_sets(self, terms: list[int], rng: np.random.Generator) -> tuple[list[Any], Array]:
        """Return random sets of terms, and the log of the number of sets that each stands for."""
        s, size = self.space, np.arange(min(len(terms), self.space.largest) + 1)
        log_sets = gammaln(len(terms) + 1) - gammaln(size + 1) - gammaln(len(terms) - size + 1)
        # Favour the sizes that would be probable beside one real term.
        k = np.minimum(size + 1 + s.widths[s.forced].sum(), s.max_columns)
        typical = (s.n - 1 - k) / (s.n + 6)
        wanted = FAR * softmax((s.score(typical, k, size + 1, 0)[0] + log_sets) / 2)
        wanted[0] = max(wanted[0], 1)
        kept = thin(wanted, FAR, rng)
        sets, log_count = [], []
        for i in np.flatnonzero(kept > 1e-3):
            count = int(min(np.ceil(kept[i]), np.round(np.exp(min(log_sets[i], 9)))))
            order = np.tile(rng.permutation(terms).astype(int), count)  # covers the terms evenly
            sets += [order[j * i : (j + 1) * i] for j in range(count)]
            log_count += [log_sets[i] + np.log(kept[i] / wanted[i] / count)] * count
        return sets, np.array(log_count)

    def recovery(self, truth: Posterior, rivals: csr_array, draws: int = 400) -> float:
        """Return how often a model would be the most probable, if it were true with its estimates.

        It competes with `rivals`, and with itself after adding, swapping or dropping terms.
        """
        s, rng, m = self.space, np.random.default_rng(self.seed), truth.moments
        inside = set(m.best.members.indices.tolist())
        free, rest = inside - set(np.flatnonzero(s.forced)), set(s.free.tolist()) - inside
        models = [inside, *(inside | {new} for new in rest), *(inside - {old} for old in free)]
        models += [inside - set(pair) for pair in combinations(free, 2)][:200]
        for old in free:
            closest = sorted(rest, key=lambda new: -self.alike[old, new])[: 300 // len(free) + 1]
            models += [inside - {old} | {new} for new in closest]
        models += [set(row.tolist()) for row in np.split(rivals.indices, rivals.indptr[1:-1])]
        members = s.members(list(dict.fromkeys(tuple(sorted(model)) for model in models)))
        noise = rng.standard_normal((len(self.x), draws))
        scores = self._scores(members, self.x @ m.mean / np.sqrt(m.variance), noise, rng)(1.0)
        tied = scores > scores.max(axis=0) - 1e-6  # exact twins share the win
        return float(np.mean(tied[0] / tied.sum(axis=0)))
