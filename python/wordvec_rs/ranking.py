"""The k best columns of a score matrix that is seen one block at a time."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from .arrays import Rows

Scores: TypeAlias = NDArray[np.floating[Any]]

_FEWEST_GROUPS = 256


class Leaders:
    """Keeps each query's k highest scores. Ties go to the lower column; -inf never qualifies.

    Nearly every score is below its query's k-th best so far, and costs one comparison.
    """

    def __init__(self, queries: int, k: int) -> None:
        self._k = k
        self._to_beat = np.full((queries, 1), -np.inf)
        self._entries: list[tuple[Rows, Rows, Scores]] = []
        self._unsorted = 0

    def offer(self, scores: Scores, first_column: int) -> None:
        """Take in a (queries, columns) block. Blocks come in the order of their columns."""
        to_beat, places = self._to_beat.astype(scores.dtype), self._to_beat.size * self._k
        if not self._entries:
            to_beat = _below_kth_best(scores, self._k)
        hits = np.flatnonzero(scores > to_beat)
        if self._entries and len(hits) > 4 * places:
            hits = np.flatnonzero(scores > np.maximum(to_beat, _below_kth_best(scores, self._k)))
        queries, columns = np.divmod(hits, scores.shape[1])
        self._entries.append((queries, columns + first_column, scores.take(hits)))
        self._unsorted += len(queries)
        if self._unsorted >= places:
            self._settle()

    def finish(self) -> tuple[Rows, Rows, Scores]:
        """The query, column and score of every leader: by query, and best first within one."""
        if self._unsorted or len(self._entries) > 1:
            self._settle()
        return self._entries[0]

    def _settle(self) -> None:
        queries, columns, scores = map(np.concatenate, zip(*self._entries, strict=True))
        # The sort is stable, so equal scores stay in column order; narrow integers sort by radix.
        order = np.lexsort((-scores, queries.astype(np.min_scalar_type(len(self._to_beat)))))
        entries = np.bincount(queries)
        ranks = np.arange(len(order)) - (entries.cumsum() - entries).repeat(entries)
        last, kept = order[ranks == self._k - 1], order[ranks < self._k]
        self._to_beat[queries[last], 0] = scores[last]
        self._entries = [(queries[kept], columns[kept], scores[kept])]
        self._unsorted = 0


def _below_kth_best(scores: Scores, k: int) -> Scores:
    """For each row, a number that its k highest scores all exceed, and few others do."""
    queries, columns = scores.shape
    if columns <= k:
        return np.full((queries, 1), -np.inf, scores.dtype)
    # The maxima of k disjoint groups are k scores, so the k-th best is at least their least.
    groups = max(_FEWEST_GROUPS, 4 * k)
    if (size := columns // groups) > 1:
        scores = scores[:, : size * groups].reshape(queries, size, groups).max(axis=1)
    bound: Scores = np.nextafter(np.partition(scores, -k, axis=1)[:, -k, None], -np.inf)
    return bound
