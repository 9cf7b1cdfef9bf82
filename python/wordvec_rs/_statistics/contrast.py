"""The neighbours that set one group's use of a word apart from the other groups'."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from .._query.in_context import InContext
from .._query.neighbors import Neighbors
from .._query.search import named
from .._query.top_k import top_k
from .._utils.arrays import Rows, blocks, unit
from .comparison import WordComparison

_NEAR = 100
"""Such a neighbour is one of this many nearest to the group's vector."""


def neighbors_apart(
    context: InContext, results: Sequence[WordComparison], terms: Sequence[Rows], k: int
) -> Iterator[dict[Any, Neighbors]]:
    """For each term and group, the near words by their cosine, less its mean in the other groups.

    The candidates are the words that the map was fitted to, since rarer ones are mostly noise.
    """
    index, groups = context._index, results[0].groups
    directions = unit(index.matrix.rows(context.fitted)).astype(np.float32)
    for run in blocks(len(results), len(groups) * len(directions)):
        queries = unit(np.vstack([each.vectors for each in results[run]])).astype(np.float32)
        block = (queries @ directions.T).reshape(-1, len(groups), len(directions))
        for result, ids, cosines in zip(results[run], terms[run], block, strict=True):
            found = {group: Neighbors() for group in groups}
            compared = np.flatnonzero(result.documents >= 2)
            total = cosines[compared].sum(axis=0)
            for row in context._windows.rows[ids]:
                cosines[:, context.fitted == row] = -np.inf
            for place in compared if len(compared) >= 2 else ():
                near, own = top_k(cosines[place], max(_NEAR, k))
                gains = own - (total[near] - own) / (len(compared) - 1)
                best, gains = top_k(np.where(gains > 0, gains, -np.inf), k)
                found[groups[place]] = named(index, context.fitted[near[best]], gains)
            yield found
