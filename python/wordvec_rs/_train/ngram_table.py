"""The table of n-gram rows: one for each bucket that some word uses."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from .._model import composition
from .._model.subwords import Subwords, ngram_buckets
from .._utils.arrays import Floats, Rows
from .._vocabulary import Vocabulary

BUSY_ROWS = 4096
"""These lead the table, most frequent first, since threads keep copies of its leading rows. The
others follow word by word, so that a word's rows share pages of memory."""


@dataclass(frozen=True)
class PartTable:
    """What words are made of, beside their own rows."""

    rows: NDArray[np.uint32]
    starts: NDArray[np.uint64]
    """Word w has the rows `rows[starts[w]:starts[w + 1]]`."""

    def __len__(self) -> int:
        raise NotImplementedError

    def __bool__(self) -> bool:
        return True

    def compose(self, own: Floats, vectors: Floats) -> Floats:
        return composition.compose(own, vectors, self._lists)

    def decompose(self, composed: Floats, vectors: Floats) -> Floats:
        return composition.decompose(composed, vectors, self._lists)

    def _lists(self, words: slice) -> tuple[Rows, NDArray[np.uint64]]:
        starts = self.starts[words.start : words.stop + 1]
        return self.rows[starts[0] : starts[-1]].astype(np.int64), starts - starts[0]


@dataclass(frozen=True)
class NgramTable(PartTable):
    rule: tuple[int, int, int]
    used: NDArray[np.uint32]
    """The bucket of each row."""

    @classmethod
    def of(
        cls,
        vocabulary: Vocabulary,
        counts: NDArray[np.int64],
        rule: tuple[int, int, int],
        old: Subwords | None,
    ) -> "NgramTable":
        """`old` buckets are kept too, so that the unknown words they served keep their vectors."""
        if not vocabulary.is_text:
            raise ValueError("subwords need text, and this corpus holds integers")
        buckets, starts = ngram_buckets(vocabulary.packed, rule)
        # `return_index` would take a stable sort, which is several times slower.
        used, places = np.unique(buckets, return_inverse=True)
        first_use = np.full(len(used), len(places))
        np.minimum.at(first_use, places, np.arange(len(places)))
        frequency = np.bincount(places, np.repeat(counts, np.diff(starts).astype(np.int64)))
        order = np.argsort(-frequency, kind="stable")
        rest = order[BUSY_ROWS:]
        rest[:] = rest[np.argsort(first_use[rest])]
        row_of = np.empty(len(used), np.uint32)
        row_of[order] = np.arange(len(used))
        idle = (
            np.sort(np.setdiff1d(old.buckets_of_rows(), used, assume_unique=True))
            if old
            else used[:0]
        )
        return cls(row_of[places], starts, rule, np.concatenate([used[order], idle]))

    def __len__(self) -> int:
        return len(self.used)

    def with_vectors(self, vectors: Floats) -> Subwords:
        return Subwords(*self.rule, self.used, vectors)
