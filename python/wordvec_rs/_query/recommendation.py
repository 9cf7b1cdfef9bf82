"""What to offer after a history of items.

An item's score is its mean cosine with the history's items, plus what the session factors give it,
plus a little for its popularity. That is the dot product of a query vector and an item vector.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import partial
from itertools import chain, pairwise
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from .._cooccurrence.sessions import session_ends
from .._model.factors import damped
from .._utils.arrays import Doubles, Floats, Rows, blocks, plain_list
from .._utils.validation import check_choice, check_flag, check_integer
from .._vocabulary import Vocabulary
from ..corpus import Corpus
from .candidates import Candidates
from .filters import MISSING, Missing, find_keys, owners
from .index import VectorIndex, Word, is_word
from .matrix import Matrix, Selection
from .neighbors import Recommendations
from .queries import Queries

History: TypeAlias = Iterable[Word | tuple[Word, float]] | Mapping[Any, float]

_POPULARITY = 0.02
"""The score of one unit of ln(count), where a cosine counts 1."""


class _Blend(NamedTuple):
    """The event that is n-th from the end weighs n^-decay, in the cosines and in the factors."""

    cosine_decay: float
    factor_decay: float
    factor_weight: float


_NEXT, _WHOLE = _Blend(2, 1.5, 0.2), _Blend(0, 0, 5)


@dataclass(frozen=True)
class Histories:
    """History h is `rows[starts[h]:starts[h + 1]]`, oldest first. -1 is an unknown item."""

    rows: Rows
    weights: Doubles
    starts: Rows

    def __len__(self) -> int:
        return len(self.starts) - 1

    @classmethod
    def of(cls, vocabulary: Vocabulary, given: Any, missing: Missing = "skip") -> "Histories":
        check_choice("missing", missing, MISSING)
        find = partial(find_keys, vocabulary) if missing == "skip" else vocabulary.rows_of
        if isinstance(given, Corpus):
            return cls.of_corpus(given, find(given.words))
        if not _is_collection(given) or isinstance(given, Mapping) or hasattr(given, "columns"):
            raise TypeError(
                f"histories must be a list with a list or an {{item: weight}} mapping for each "
                f"user, or what wv.sessions gives, not {given!r:.60}; pass [history] for one user"
            )
        lists = list(map(_events, plain_list(given)))
        events = list(chain.from_iterable(lists))
        weights = np.ones(len(events))
        if any(issubclass(kind, tuple | list) for kind in set(map(type, events))):
            events, weights = _with_weights(events)
        return cls(find(events), weights, np.cumsum([0, *map(len, lists)]))

    @classmethod
    def of_corpus(cls, corpus: Corpus, rows: Rows) -> "Histories":
        """`rows` has that of each of its words."""
        weights = np.ones(corpus.tokens) if corpus.weights is None else corpus.weights.astype("d")
        events = np.append(rows, -1).take(corpus.ids, mode="clip")
        return cls(events, weights, np.append(0, session_ends(corpus)))

    def part(self, run: slice) -> "Histories":
        starts = self.starts[run.start : run.stop + 1]
        span = slice(starts[0], starts[-1])
        return Histories(self.rows[span], self.weights[span], starts - starts[0])

    def seen(self, which: str = "seen") -> tuple[Rows, Rows]:
        """Histories, and a row that each has: all those "seen", the "last" or "none"."""
        lengths = np.diff(self.starts)
        if which == "none":
            return lengths[:0], self.rows[:0]
        if which == "last":
            return np.flatnonzero(lengths), self.rows[self.starts[1:][lengths > 0] - 1]
        return owners(lengths), self.rows

    def shares(self, ordered: bool, decay: float = _NEXT.cosine_decay) -> tuple[Rows, Rows, Floats]:
        """Histories, a known row of each, and its share of the history."""
        numbers, rows = self.seen()
        back = self.starts[1:][numbers] - np.arange(len(rows))
        kept = (rows >= 0) & (self.weights > 0)
        numbers, rows, weights = numbers[kept], rows[kept], self.weights[kept]
        if ordered:
            shares = damped(weights) * back[kept] ** -float(decay)
        else:  # an item's events add up, as in training
            width = int(rows.max(initial=0)) + 1
            cells, inverse = np.unique(numbers * width + rows, return_inverse=True)
            (numbers, rows), shares = np.divmod(cells, width), damped(np.bincount(inverse, weights))
        return numbers, rows, (shares / np.bincount(numbers, shares)[numbers]).astype(np.float32)


def _is_collection(value: object) -> bool:
    return isinstance(value, Iterable) and not isinstance(value, str | bytes)


def _events(history: Any) -> list[Any]:
    if history is None or (isinstance(history, float) and history != history):
        return []
    if not _is_collection(history):
        raise TypeError(
            f"each history must be a list of items, not {history!r:.60}; pass [items] for one "
            "user, or [[item] for item in items] for a history of each"
        )
    return list(history.items()) if isinstance(history, Mapping) else plain_list(history)


def _with_weights(events: list[Any]) -> tuple[list[Any], Doubles]:
    pairs = [each if isinstance(each, tuple | list) else (each, 1) for each in events]
    for pair in pairs:
        is_pair = len(pair) == 2 and is_word(pair[0])
        if not (is_pair and isinstance(pair[1], int | float | np.number) and 0 <= pair[1] < 1e38):
            raise ValueError(
                f"an event is an item, or an item and a finite weight from 0 up, not {pair!r:.60}"
            )
    return [item for item, _ in pairs], np.array([weight for _, weight in pairs], np.float64)


def _directions(index: VectorIndex) -> tuple[Matrix, Floats]:
    """The rows that cosines are taken of, and their inverse lengths."""
    if (factors := index.arrays.factors) and factors.directions is not None:
        return Matrix(factors.directions), np.ones(index.size, np.float32)
    return index.matrix, index.inverse_norms()


def item_vectors(index: VectorIndex) -> Floats:
    factors, (matrix, scales) = index.arrays.factors, _directions(index)
    vectors = np.empty((index.size, _width(index)), np.float32)
    for run in blocks(*vectors.shape):
        vectors[run, : index.dim] = matrix.rows(run) * scales[run, None]
        if factors:
            vectors[run, index.dim : -1] = factors.vectors[run]
        vectors[run, -1] = _popularity(index, run)
    return vectors


def query_vectors(index: VectorIndex, histories: Histories, ordered: bool) -> Floats:
    return _queries(index, *_directions(index), histories, ordered)


def _queries(
    index: VectorIndex, matrix: Matrix, scales: Floats, histories: Histories, ordered: bool
) -> Floats:
    blend, factors = _NEXT if check_flag("ordered", ordered) else _WHOLE, index.arrays.factors
    queries = np.zeros((len(histories), _width(index)), np.float32)
    numbers, rows, shares = histories.shares(ordered, blend.cosine_decay)
    _add_rows(queries[:, : index.dim], matrix, numbers, rows, shares * scales[rows])
    if factors:
        numbers, rows, shares = histories.shares(ordered, blend.factor_decay)
        if (counts := index.vocabulary.counts) is not None:
            shares /= damped(counts[rows].clip(min=1))
        shares *= blend.factor_weight
        _add_rows(queries[:, index.dim : -1], Matrix(factors.vectors), numbers, rows, shares)
    queries[:, -1] = 1
    return queries


def _add_rows(sums: Floats, matrix: Matrix, numbers: Rows, rows: Rows, shares: Floats) -> None:
    for run in blocks(len(rows), 4 * sums.shape[1]):
        cuts = [0, *(np.flatnonzero(np.diff(numbers[run])) + 1).tolist(), run.stop - run.start]
        vectors, weights = matrix.rows(rows[run]), shares[run]
        for start, end in pairwise(cuts):
            sums[numbers[run.start + start]] += weights[start:end] @ vectors[start:end]


def _width(index: VectorIndex) -> int:
    return index.dim + (len(index.arrays.factors.gains) if index.arrays.factors else 0) + 1


def _popularity(index: VectorIndex, rows: Selection) -> Floats:
    if (counts := index.vocabulary.counts) is None:
        return np.zeros(1, np.float32)
    return np.asarray(_POPULARITY * np.log(counts[rows].clip(min=1), dtype=np.float32))


def recommend(
    candidates: Candidates, histories: Histories, k: int, ordered: bool, bars: str | None = None
) -> Recommendations:
    """`bars` is for `Histories.seen`: by default "last", or if unordered "seen"."""
    index, k = candidates.index, check_integer("k", k, 1, 2**32)
    rows = np.full((len(histories), k), -1, np.int64)
    scores, fallback = np.full(rows.shape, np.nan, np.float32), np.zeros(len(rows), bool)
    directions = _directions(index)
    for run, allowed in candidates.batches(len(histories), k):
        part = histories.part(run)
        vectors = _queries(index, *directions, part, ordered)
        barred = part.seen(bars or ("last" if ordered else "seen"))
        queries = Queries(vectors.astype(np.float64), barred, np.zeros(len(part), bool))
        found = allowed.best(partial(_scores, index, *directions, vectors), queries, k)
        width = found.rows.shape[1]
        rows[run, :width], scores[run, :width] = found
        fallback[run] = ~vectors[:, :-1].any(axis=1)
    return Recommendations(rows, scores, index.vocabulary, fallback)


def _scores(
    index: VectorIndex, matrix: Matrix, scales: Floats, queries: Floats, rows: Selection
) -> Floats:
    scores = matrix.products(queries[:, : index.dim], rows, scales[rows])
    if factors := index.arrays.factors:
        scores += Matrix(factors.vectors).products(queries[:, index.dim : -1], rows)
    scores += _popularity(index, rows)
    return scores
