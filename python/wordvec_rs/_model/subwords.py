"""The vectors of character n-grams, from which any word's vector can be composed."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, Generic, TypeVar

import numpy as np
from numpy.typing import NDArray

from .. import _core
from .._quantization.matrix import QuantizedMatrix, Vectors
from .._utils.arrays import Floats, Rows
from .._vocabulary import PackedKeys
from .composition import RowLists, compose, decompose, row_sums

if TYPE_CHECKING:  # defaults reach `typing` in Python 3.13
    import typing_extensions

    Storage = typing_extensions.TypeVar("Storage", bound=Vectors, default=Floats, covariant=True)
    """How a model's vectors and n-grams are stored: as float32, unless an annotation says so."""
else:
    Storage = TypeVar("Storage", covariant=True)

LONGEST_NGRAM = 255
"""In characters. Without a limit, a word's n-grams would grow as the square of its length."""
END_OF_SENTENCE = "</s>"
"""fastText gives this word no n-grams, and so do we. gensim gives it some."""


def ngram_buckets(
    keys: PackedKeys, rule: tuple[int, int, int]
) -> tuple[NDArray[np.uint32], NDArray[np.uint64]]:
    """`(buckets, starts)`: the n-grams of key k are in `buckets[starts[k]:starts[k + 1]]`."""
    data, offsets = keys
    buckets, starts = _core.Ngrams(*rule).buckets(keys)
    wanted = np.frombuffer(END_OF_SENTENCE.encode(), np.uint8)
    rows = np.flatnonzero(np.diff(offsets) == len(wanted))
    letters = data[offsets[rows].astype(np.intp)[:, None] + np.arange(len(wanted))]
    for row in rows[(letters == wanted).all(axis=1)]:
        start, end = starts[row : row + 2]
        buckets = np.concatenate([buckets[:start], buckets[end:]])
        starts = np.concatenate([starts[: row + 1], starts[row + 1 :] - (end - start)])
    return buckets, starts


@dataclass(frozen=True, eq=False)
class Subwords(Generic[Storage]):
    min_n: int
    max_n: int
    buckets: int
    used: NDArray[np.uint32] | None
    """Row i of `vectors` belongs to bucket `used[i]`. None means every bucket, in order."""
    vectors: Storage

    @property
    def rule(self) -> tuple[int, int, int]:
        return self.min_n, self.max_n, self.buckets

    @cached_property
    def _by_bucket(self) -> tuple[NDArray[np.uint32], Rows]:
        assert self.used is not None
        rows = np.argsort(self.used, kind="stable")
        return self.used[rows], rows

    def rows_of(self, buckets: NDArray[np.integer[Any]]) -> Rows:
        """Each bucket's row in `vectors`, or -1 if it is unused."""
        if self.used is None:
            return np.array(buckets, np.int64)
        if not len(self.used):
            return np.full(len(buckets), -1, np.int64)
        ascending, rows = self._by_bucket
        places = np.searchsorted(ascending, np.asarray(buckets, np.uint32)).clip(max=len(rows) - 1)
        return np.where(ascending[places] == buckets, rows[places], -1)

    def buckets_of_rows(self) -> NDArray[np.uint32]:
        return np.arange(self.buckets, dtype=np.uint32) if self.used is None else self.used

    def bucket_rows(self, buckets: slice) -> Floats:
        """A stretch of the full table, in which an unused bucket is a zero row."""
        rows = self.rows_of(np.arange(buckets.start, buckets.stop, dtype=np.uint32))
        block = np.zeros((len(rows), self.vectors.shape[1]), np.float32)
        block[rows >= 0] = self.vectors[rows[rows >= 0]]
        return block

    def ngrams(self, word: str) -> list[tuple[str, int]]:
        """Each n-gram of `<word>` with its bucket."""
        if word == END_OF_SENTENCE:
            return []
        try:
            return _core.Ngrams(*self.rule).of(word.encode("utf-8", "surrogateescape"))
        except UnicodeEncodeError:  # half a surrogate pair, which no corpus can have held
            return []

    def compose(self, word: str) -> Floats | None:
        """An unknown word's vector: the mean of its n-grams, an unused bucket counting as zeros."""
        rows = self.rows_of(np.array([bucket for _, bucket in self.ngrams(word)], np.uint32))
        if not (rows >= 0).any():
            return None
        table: Vectors = self.vectors
        if isinstance(table, QuantizedMatrix):  # decode only the word's own rows
            distinct = np.unique(rows[rows >= 0])
            table, rows = table[distinct], np.where(rows < 0, -1, np.searchsorted(distinct, rows))
        starts = np.array([0, len(rows)], np.uint64)
        _, sums, lengths = next(row_sums(1, table, lambda _: (rows, starts)))
        return np.asarray(sums[0] / lengths[0])

    def word_vectors(self: "Subwords", keys: PackedKeys, own: Floats) -> Floats:
        """The vectors of words that have rows of their own."""
        return compose(own, self.vectors, self._lists(keys))

    def own_rows(self: "Subwords", keys: PackedKeys, vectors: Floats, own: Floats | None) -> Floats:
        """Rows from which `word_vectors` gives `vectors`.

        They are `own`, except where that is missing or would compose otherwise, as for a key that
        was hashed in another encoding.
        """
        if own is None:
            return decompose(vectors, self.vectors, self._lists(keys))
        rows = self.word_vectors(keys, own)
        rows -= vectors
        largest = np.maximum(vectors.max(axis=1), -vectors.min(axis=1))
        wrong = np.abs(rows, out=rows).max(axis=1) > 1e-5 * largest
        if wrong.any():
            rows = self.own_rows(keys, vectors, None)
        np.copyto(rows, own, where=~wrong[:, None])
        return rows

    def _lists(self, keys: PackedKeys) -> RowLists:
        data, offsets = keys

        def lists(words: slice) -> tuple[Rows, NDArray[np.uint64]]:
            block = data, offsets[words.start : words.stop + 1]
            buckets, starts = ngram_buckets(block, self.rule)
            return self.rows_of(buckets), starts

        return lists
