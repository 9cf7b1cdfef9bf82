"""What a recommender should beat: popularity, counts of what comes next, item-kNN and EASE."""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from .._cooccurrence.sessions import session_matrix
from .._cooccurrence.sparse import Sparse
from .._evaluate.next_items import rows_of, steps_of
from .._query.recommendation import Histories
from .._utils.arrays import Floats, blocks
from .._utils.resources import Resources
from .._vocabulary import Vocabulary
from ..corpus import Corpus

Scorer: TypeAlias = Callable[[Histories], Floats]
"""Gives each item's scores in a row, with a column for each history."""

NAMES = ("popularity", "next_counts", "item_knn", "ease")
LARGEST_EASE = 8_000
"""EASE inverts a matrix as wide as the items or the sessions, whichever are fewer."""


class Baselines:
    """Each of `NAMES` is a method that fits a `Scorer`. Items are rows of `keys`."""

    def __init__(self, train: Corpus, keys: Vocabulary, ordered: bool) -> None:
        self._train, self._ordered, self._resources = train, ordered, Resources.resolve()
        self._items = rows_of(train, keys)
        self.counts = np.bincount(self._items + 1, minlength=len(keys) + 1)[1:]
        columns = keys.find_all(train.vocabulary)
        matrix = session_matrix(train, columns, len(keys), self._resources.workers)
        self._matrix = matrix.with_values(np.ones(len(matrix.cells.values)))
        self._sessions = np.bincount(matrix.cells.columns, minlength=len(keys)).astype(np.float32)
        self.ease_size = min(matrix.height, matrix.width)
        # Popularity breaks every ranker's ties, and none offers an item that it never saw.
        self.tie_break = np.where(self.counts, 1e-6 * self.counts / self.counts.max(), -np.inf)

    def popularity(self) -> Scorer:
        return lambda histories: np.zeros((len(self.counts), len(histories)), np.float32)

    def next_counts(self) -> Scorer:
        """How often each item followed the last one: a Markov chain."""
        steps, size = steps_of(self._train, last_only=False)[0], len(self.counts)
        present, following = self._items[steps - 1], self._items[steps]
        known = (present >= 0) & (following >= 0)
        starts, columns, values = Sparse.of(
            present[known], following[known], None, (size, size)
        ).cells

        def scores(histories: Histories) -> Floats:
            found = np.zeros((size, len(histories)), np.float32)
            for number, last in zip(*histories.seen("last"), strict=True):
                span = slice(starts[last], starts[last + 1] if last >= 0 else 0)
                found[columns[span], number] = values[span]
            return found

        return scores

    def item_knn(self) -> Scorer:
        """The cosine of two items' sets of sessions, summed over the history's other items."""
        scales = self._sessions.clip(min=1) ** -0.5
        matrix = self._matrix.with_values(scales[self._matrix.cells.columns])

        def scores(histories: Histories) -> Floats:
            queries = self._queries(histories)
            return matrix.gram(queries) - queries

        return scores

    def ease(self) -> Scorer:
        """Steck's (2019): B = I - P / diag(P), where P is the inverse of XᵀX + λI."""
        matrix, size = self._matrix, self.ease_size
        self._resources.require(
            28 * size**2, f"EASE's {size:,} x {size:,} matrix", "leave it out of baselines="
        )
        ridge = 20 * float(np.sqrt(self._sessions[self._sessions > 0].mean()))
        is_tall = size == matrix.width
        inner = np.eye(size, dtype=np.float32)
        for run in blocks(size, max(matrix.height, matrix.width) // 4):
            part = inner[:, run]
            gram = matrix.gram(part) if is_tall else matrix.times(matrix.transposed_times(part))
            inner[:, run] = gram + ridge * part
        inverse = np.linalg.inv(inner)

        # With fewer sessions than items, λP = I - Xᵀ(XXᵀ + λI)⁻¹X by Woodbury's identity.
        def times(dense: Floats) -> Floats:
            if is_tall:
                return np.asarray(inverse @ dense)
            return dense - matrix.transposed_times(inverse @ matrix.times(dense))

        diagonal = inverse.diagonal().copy() if is_tall else np.ones(matrix.width, np.float32)
        for run in () if is_tall else blocks(size, matrix.width // 4):
            terms = matrix.transposed_times(inverse[:, run]) * matrix.dense_rows(run)
            diagonal -= terms.sum(axis=1)

        def scores(histories: Histories) -> Floats:
            queries = self._queries(histories)
            return np.asarray(queries - times(queries) / diagonal[:, None])

        return scores

    def _queries(self, histories: Histories) -> Floats:
        """Events weigh as they do in `recommend`."""
        numbers, rows, shares = histories.shares(self._ordered)
        queries = np.zeros((len(self.counts), len(histories)), np.float32)
        np.add.at(queries, (rows, numbers), shares)
        return queries
