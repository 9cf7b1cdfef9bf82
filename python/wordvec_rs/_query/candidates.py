"""Ranking the rows that a search may return, as blocked matrix products in bounded memory."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray

from .. import _core
from .._utils.arrays import BLOCK_CELLS, Doubles, Floats, Rows, blocks, unit
from .filters import Among, Exclude, Exclusions, Missing, choose
from .index import VectorIndex
from .matrix import Matrix, Selection
from .queries import Queries
from .top_k import Ranked, Ranking, Scores, TopK

Metric: TypeAlias = Literal["cosine", "dot", "euclidean"]
Scorer: TypeAlias = Callable[[Selection], Scores]
"""Scores some rows for each query. Higher is better."""

_QUERIES_PER_THREAD = 48
_QUERIES_PER_BLOCK = 32 * _QUERIES_PER_THREAD
_SCORES_PER_BLOCK = 1 << 19
_FEWEST_FUSED_QUERIES = 64
_MOST_FUSED_K = 256
_SPARE_ROWS = 12


@dataclass(frozen=True)
class Candidates:
    """The rows that a search may return, in ascending order. Each is a column of its scores."""

    index: VectorIndex
    count: int
    rows: Rows | None
    """None stands for the first `count` rows, which are read in place."""
    excluded: Exclusions
    _measured: list[Floats] = field(default_factory=list)

    @classmethod
    def select(
        cls,
        index: VectorIndex,
        among: Among = None,
        exclude: Exclude = None,
        missing: Missing = "error",
    ) -> "Candidates":
        count, rows = choose(index.vocabulary, among, "among", missing)
        excluded = Exclusions.of(index.vocabulary, exclude)
        return cls(index, count, rows, excluded)

    def inverse_norms(self) -> Floats:
        """Measured once for a search at most, however many runs of queries it has."""
        if not self._measured:
            self._measured.append(self.index.inverse_norms())
        return self._measured[0]

    def batches(
        self, queries: int, k: int, most: int | None = None
    ) -> Iterator[tuple[slice, "Candidates"]]:
        """Cut the queries into runs that are ranked together, each with its own exclusions."""
        self.excluded.require_queries(queries)
        fitting = _SCORES_PER_BLOCK // max(1, min(k, self.count))
        size = max(1, min(most or _QUERIES_PER_BLOCK, _QUERIES_PER_BLOCK, fitting))
        for start in range(0, queries, size):
            run = slice(start, min(start + size, queries))
            yield run, replace(self, excluded=self.excluded.of_queries(run))

    def nearest(
        self, vectors: Doubles, given: Rows, k: int, metric: Metric = "cosine"
    ) -> list[Ranking]:
        """The best rows for each vector. Query q never gets the rows `given[q]`."""
        return self.rank(Queries.of(vectors, given), k, metric).rankings()

    def rank(self, queries: Queries, k: int, metric: Metric) -> Ranked:
        vectors, matrix = queries.vectors, self.index.matrix
        is_usual = len(vectors) >= _FEWEST_FUSED_QUERIES and min(k, self.count) <= _MOST_FUSED_K
        is_fused = is_usual and _core.kernel_name() != "portable"
        if metric != "cosine":
            self.inverse_norms()  # refuses vectors that are not finite
        if metric == "euclidean":
            if is_fused and (found := self._closest_fused(queries, k)):
                return found
            rows, _ = self.best(_closeness_scorer(matrix, vectors), queries, k, copies=True)
            return self._by_distance(rows, vectors)
        directions = unit(vectors).astype(np.float32, order="C")  # so that no product overflows
        if is_fused:
            scales = self.inverse_norms() if metric == "cosine" else None
            rows, scores = self._best_fused(directions, queries, k, scales)
        elif metric == "cosine" and len(vectors) == 1 and not matrix.is_quantized:
            rows, scores = self._best_for_one(directions, queries, k)
        elif metric == "cosine":
            rows, scores = self.best(self.cosine_scorer(directions), queries, k)
        else:
            rows, scores = self.best(partial(matrix.products, directions), queries, k)
        if metric == "cosine":
            return Ranked(rows, np.minimum(np.maximum(scores, -1), 1))
        return Ranked(rows, scores * np.linalg.norm(vectors, axis=1)[:, None])

    def cosine_scorer(self, directions: Floats) -> Scorer:
        matrix = self.index.matrix
        return lambda rows: matrix.products(directions, rows, self.inverse_norms()[rows])

    def _best_for_one(self, direction: Floats, queries: Queries, k: int) -> Ranked:
        """Lent vectors are measured in the pass that scores them, which rounds unlike BLAS.

        So the winners always get that pass's scores, and a query always gives the same bits.
        """
        matrix, scorer = self.index.matrix, self.cosine_scorer(direction)

        def measuring(rows: Selection) -> Scores:
            found = matrix.cosines(direction, rows)
            return scorer(rows) if found is None else found

        if self.index.is_lent:
            return self.best(measuring, queries, k)
        rows, scores = self.best(scorer, queries, k + _SPARE_ROWS)
        winners = rows[rows >= 0]
        if len(winners) < k or (found := matrix.cosines(direction, winners)) is None:
            return self.best(measuring, queries, k)
        order = np.lexsort((winners, -found[0]))[None, :k]
        return Ranked(winners[order], found[0][order].astype(scores.dtype))

    def best(self, scorer: Scorer, queries: Queries, k: int, copies: bool = False) -> Ranked:
        """Each query's best rows. A scorer that `copies` its vectors gets fewer at a time."""
        top, width = self._top_k(queries, k), max(1, _SCORES_PER_BLOCK // len(queries.vectors))
        for start, block in self._blocks(width, copies):
            top.offer(np.ascontiguousarray(scorer(block)), start)
        return self._finish(top, queries)

    def _best_fused(
        self,
        vectors: Floats,
        queries: Queries,
        k: int,
        scales: Floats | None = None,
        transform: Callable[[Floats], Floats] | None = None,
    ) -> Ranked:
        """Like `best` for dot products, in a kernel that ranks them without storing them."""
        top, matrix = self._top_k(queries, k), self.index.matrix
        workers = min(_core.usable_cpus(), -(-len(vectors) // _QUERIES_PER_THREAD))
        copies = self.rows is not None or matrix.is_quantized or transform is not None
        for start, block in self._blocks(max(1, self.count), copies):
            rows = matrix.rows(block) if transform is None else transform(matrix.rows(block))
            factors = np.ones(len(rows), np.float32) if scales is None else scales[block]
            top.offer_products(vectors, rows, factors, start, workers)
        return self._finish(top, queries)

    def _closest_fused(self, queries: Queries, k: int) -> Ranked | None:
        """Shortlist rows in float32. None unless rounding provably kept no winner off a list."""
        dim = self.index.dim

        def lifted(rows: NDArray[np.floating[Any]]) -> Floats:
            """[v, -|v|²/2] around the centre. Its product with [q, 1] rises as |q - v| falls."""
            wide = np.empty((len(rows), dim + 1), np.float32)
            moved = np.subtract(rows, centre, out=wide[:, :dim], casting="same_kind")
            wide[:, dim] = np.einsum("ij,ij->i", moved, moved) / -2
            return wide

        if self.count < k + _SPARE_ROWS:
            return None
        with np.errstate(over="ignore", invalid="ignore"):
            centre = queries.vectors.mean(axis=0).astype(np.float32)
            asked = lifted(queries.vectors)
            asked[:, dim] = 1
            shortlist, _ = self._best_fused(asked, queries, k + _SPARE_ROWS, transform=lifted)
        rows, distances = self._by_distance(shortlist, queries.vectors)
        # A rival is within `reach` of the centre, which bounds the error of its score.
        reach = np.linalg.norm(queries.vectors - centre, axis=1) + distances[:, -1]
        error = (dim + 4) * 2.0**-22 * reach**2
        lead = (distances[:, -1] ** 2 - distances[:, k - 1] ** 2) / 2
        is_sure = (lead > 2 * error) & (reach > 1e-12) & (reach < 1e15)
        return Ranked(rows[:, :k], distances[:, :k]) if (is_sure | queries.empty).all() else None

    def _blocks(self, width: int, copies: bool) -> Iterator[tuple[int, Selection]]:
        if copies:
            width = min(width, max(1, BLOCK_CELLS // self.index.dim))
        for start in range(0, self.count, width):
            stop = min(start + width, self.count)
            yield start, slice(start, stop) if self.rows is None else self.rows[start:stop]

    def _top_k(self, queries: Queries, k: int) -> TopK:
        self.excluded.require_queries(len(queries.vectors))
        numbers, rows = map(
            np.concatenate, zip(queries.given, self.excluded.for_each(), strict=True)
        )
        for_all = np.sort(self._columns_of(self.excluded.for_all()))
        excluded = numbers, self._columns_of(rows), for_all
        return TopK(len(queries.vectors), max(1, min(k, self.count)), excluded)

    def _columns_of(self, rows: Rows) -> Rows:
        if self.rows is None or not self.count:
            return rows
        columns = np.searchsorted(self.rows, rows).clip(max=self.count - 1)
        return np.where(self.rows[columns] == rows, columns, -1).astype(np.int64, copy=False)

    def _finish(self, top: TopK, queries: Queries) -> Ranked:
        rows, scores = Ranked.of(top, len(queries.vectors))
        if self.rows is not None and self.count:
            rows = np.where(rows >= 0, self.rows[rows], -1)
        rows[queries.empty], scores[queries.empty] = -1, np.nan
        return Ranked(rows, scores)

    def _by_distance(self, rows: Rows, queries: Doubles) -> Ranked:
        """Measure the winners directly, so that equal vectors are at distance exactly 0."""
        distances = np.full(rows.shape, np.nan)
        numbers, places = np.nonzero(rows >= 0)
        for run in blocks(len(numbers), 4 * self.index.dim):
            at = numbers[run], places[run]
            gaps = self.index.matrix.rows(rows[at]) - queries[numbers[run]]
            distances[at] = np.linalg.norm(gaps, axis=1)
        order = np.lexsort((rows, distances))
        return Ranked(np.take_along_axis(rows, order, 1), np.take_along_axis(distances, order, 1))


def _closeness_scorer(matrix: Matrix, queries: Doubles) -> Scorer:
    def closeness(rows: Selection) -> Scores:
        # q.v - |v|^2 / 2 rises as |q - v| falls. The terms nearly cancel, hence float64.
        wide = matrix.rows(rows).astype(np.float64)
        scores = queries @ wide.T
        scores -= np.einsum("ij,ij->i", wide, wide) / 2
        return scores

    return closeness
