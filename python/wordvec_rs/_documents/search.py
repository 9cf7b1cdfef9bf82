"""Ranking documents by cosine, by BM25 or by both, and the groups that `duplicates` gives."""

from __future__ import annotations

from collections.abc import Mapping
from itertools import islice
from typing import Any, Literal, TypeAlias, get_args

import numpy as np
from numpy.typing import NDArray

from .._query.index import VectorIndex
from .._query.neighbors import Nearest
from .._query.top_k import Ranked, TopK
from .._utils.arrays import Floats, blocks, unit
from .._utils.tables import Columns, Table, Tabular, columns_of
from .._vocabulary import Vocabulary
from ..corpus import Column, Corpus
from .terms import Terms

Ranking: TypeAlias = Literal["hybrid", "cosine", "bm25"]
RANKINGS = get_args(Ranking)

_OF_STEMS = 2 / 3
"""In the hybrid, the share of BM25 in which the words of one stem count as one."""
_ENOUGH_OF_A_QUERY = 1 / 3


def as_queries(queries: Any, reading: Mapping[str, Any]) -> Any:
    """A string is a query, even if a file has that name."""
    if reading.get("field") is not None:
        return queries
    texts = [queries] if isinstance(queries, str) else queries
    is_plain = isinstance(texts, list | tuple) and set(map(type, texts)) == {str}
    return [Column(list(texts), "query {}".format)] if is_plain else queries


def rank(
    index: VectorIndex, terms: Terms | None, queries: Corpus, vectors: Floats | None, k: int
) -> Nearest:
    """By the `terms` of the documents, by the `vectors` of the queries, or by both."""
    rows = np.full((queries.documents, k), -1, np.int64)
    best, tokens = np.full(rows.shape, np.nan, np.float32), queries.token_lists()
    scales = None if vectors is None else index.inverse_norms()
    for run in blocks(queries.documents, index.size):
        count = run.stop - run.start
        words = list(islice(tokens, count)) if terms else []
        if vectors is None or scales is None:
            assert terms
            scores = terms.bm25(words)
            is_found = scores > 0
        else:
            directions = unit(vectors[run]).astype(np.float32)
            scores = index.matrix.products(directions, slice(None), scales).clip(-1, 1)
            is_found = directions.any(axis=1, keepdims=True) & (scales > 0)
            if terms:
                exact = terms.bm25(words)
                is_found |= exact > 0
                scores = _standardized(scores) + _lexical(terms, words, exact)
        top = TopK(count, min(k, index.size))
        top.offer(np.ascontiguousarray(np.where(is_found, scores, np.float32("nan"))), 0)
        rows[run, : index.size], best[run, : index.size] = Ranked.of(top, count)
    return Nearest(rows, best, index.vocabulary)


def _lexical(terms: Terms, queries: list[list[Any]], exact: Floats) -> Floats:
    """BM25's part of the hybrid. It counts for less if no document has much of the query, as when
    that is in another language: a match is then mostly chance."""
    scores = (1 - _OF_STEMS) * exact + _OF_STEMS * terms.bm25(queries, by_stem=True)
    enough = _ENOUGH_OF_A_QUERY * terms.full_scores(queries)
    trust = scores.max(axis=1) / np.maximum(enough, scores.max(axis=1)).clip(min=1e-30)
    return np.asarray(_standardized(scores) * trust[:, None] ** 2, np.float32)


def _standardized(scores: Floats) -> Floats:
    """In place. A rare name stands far above the other documents, and so outweighs the cosine."""
    scores -= scores.mean(axis=1, keepdims=True)
    deviations = np.sqrt(np.einsum("ij,ij->i", scores, scores) / scores.shape[1])
    scores /= np.where(deviations > 1e-6, deviations, np.inf)[:, None]
    return scores


class Groups(Tabular, list[list[Any]]):
    """An ordinary list, with a list of keys for each group."""

    __slots__ = ()

    @classmethod
    def of(cls, firsts: NDArray[np.uint32], keys: Vocabulary) -> Groups:
        """`firsts` has the first row of each row's group."""
        rows = np.flatnonzero(np.bincount(firsts)[firsts] > 1)
        groups: dict[int, list[Any]] = {}
        for first, key in zip(firsts[rows].tolist(), keys.keys_at(rows), strict=True):
            groups.setdefault(first, []).append(key)
        return cls(groups.values())

    def to_columns(self) -> Columns:
        rows = ((place, key) for place, group in enumerate(self) for key in group)
        return columns_of(("group", "key"), rows)

    def tables(self, shown: int = 20) -> list[Table]:
        return [Table.of(self.to_columns(), shown, title=f"{len(self):,} groups of near-copies")]
