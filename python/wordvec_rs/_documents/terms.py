"""Which words each document has, for BM25 and for near-copies."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .. import _core
from .._io.tensorfile import Tensors, checked
from .._utils.arrays import Floats
from .._utils.resources import Resources
from .._vocabulary import Vocabulary
from ..corpus import Corpus
from .frequencies import TermFrequencies

_STEM_LETTERS = 5
"""Truncation is a stemmer that needs no language, and scores as well as one for English does."""
_CODE = re.compile(r"[\d_./:@]")


@dataclass(frozen=True, eq=False)
class Terms:
    """Word w is in `documents[starts[w]:starts[w + 1]]`, as often as `counts` says."""

    vocabulary: Vocabulary
    starts: NDArray[np.uint64]
    documents: NDArray[np.uint32]
    counts: NDArray[np.uint16]
    lengths: NDArray[np.uint32]
    """The tokens of each document."""

    @classmethod
    def of(cls, corpus: Corpus, resources: Resources) -> Terms:
        words = corpus.vocabulary.with_counts(None)
        lengths = np.diff(corpus.document_ends, prepend=np.uint64(0)).clip(max=2**32 - 1)
        postings = TermFrequencies.of(corpus).inverted(len(words), resources)
        return cls(words, *postings, lengths.astype(np.uint32))

    def to_tensors(self) -> Tensors:
        arrays = {name: held for name, held in vars(self).items() if isinstance(held, np.ndarray)}
        return self.vocabulary.to_tensors() | {f"postings.{n}": held for n, held in arrays.items()}

    @classmethod
    def from_tensors(cls, tensors: Mapping[str, NDArray[Any]], documents: int) -> Terms:
        words = Vocabulary.from_tensors(tensors)
        starts = checked(tensors, "postings.starts", np.uint64, (len(words) + 1,))
        return cls(
            words,
            starts,
            checked(tensors, "postings.documents", np.uint32, (int(starts[-1]),)),
            checked(tensors, "postings.counts", np.uint16, (int(starts[-1]),)),
            checked(tensors, "postings.lengths", np.uint32, (documents,)),
        )

    def bm25(self, queries: list[list[Any]], by_stem: bool = False) -> Floats:
        """Each query's score for every document. `by_stem` counts words of one stem as one."""
        rows_of = self._of_stem if by_stem else self._of_word
        return _core.bm25(self, [list(map(rows_of, query)) for query in queries])

    def full_scores(self, queries: list[list[Any]]) -> Floats:
        """What BM25 would give a document of average length that has each word of a query once."""
        rows = self.vocabulary.find_all([word for query in queries for word in query])
        holders = np.where(rows < 0, 0, self.starts[rows + 1] - self.starts[rows])
        idfs = np.log((len(self.lengths) + 1) / (holders + 0.5))
        owners = np.repeat(np.arange(len(queries)), list(map(len, queries)))
        return np.bincount(owners, idfs, len(queries)).astype(np.float32)

    def sublinear_shares(self) -> Floats:
        """For each word, its sum of 1 + ln n over its sum of counts n."""
        starts, counts = self.starts.astype(np.int64), self.counts.astype(np.float32)
        shares, held = np.ones(len(starts) - 1, np.float32), np.flatnonzero(np.diff(starts))
        sums = (np.add.reduceat(each, starts[held]) for each in (1 + np.log(counts), counts))
        shares[held] = np.divide(*sums)
        return shares

    def _of_word(self, word: Any) -> list[int]:
        return [row] if (row := self.vocabulary.find(word)) >= 0 else []

    def _of_stem(self, word: Any) -> list[int]:
        return self._stems.get(word[:_STEM_LETTERS], []) if _has_stem(word) else self._of_word(word)

    @cached_property
    def _stems(self) -> dict[str, list[int]]:
        stems: dict[str, list[int]] = {}
        for row, word in enumerate(self.vocabulary):
            if _has_stem(word):
                stems.setdefault(word[:_STEM_LETTERS], []).append(row)
        return stems


def _has_stem(word: Any) -> bool:
    """Codes and numbers must match exactly."""
    return isinstance(word, str) and len(word) >= _STEM_LETTERS and not _CODE.search(word)
