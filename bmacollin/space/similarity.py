"""How alike two terms are."""

import numpy as np

from bmacollin._common import Floats, Ints
from bmacollin.space.space import Space


def canonical_correlations(gram: Floats, spans: list[Ints]) -> Floats:
    """Return the size of the correlation between each pair of terms: the largest, for factors.

    Each span numbers one term's columns, which are orthonormal.
    """
    first = np.array([span[0] for span in spans], int)
    alike = abs(gram[np.ix_(first, first)]).astype(float)
    wide = [i for i, span in enumerate(spans) if len(span) > 1]
    for i in wide:
        block = gram[spans[i]].astype(float)
        alike[i] = np.linalg.norm(block[:, first], axis=0)
        alike[i, wide] = [np.linalg.norm(block[:, spans[j]], 2) if j != i else 1 for j in wide]
        alike[:, i] = alike[i]
    return np.minimum(alike, 1)


def similarity(space: Space, terms: Ints) -> Floats:
    """Return the `canonical_correlations` of some free terms, given the forced ones."""
    return canonical_correlations(space.gram, [space.spans[term] for term in terms])
