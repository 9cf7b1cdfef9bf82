"""The sparse matrix of documents by words, which is never stored, and products with it."""

from __future__ import annotations

import os
import tempfile
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from .. import _core
from .._utils.arrays import Floats, Rows
from .._utils.resources import Resources
from ..corpus import Corpus

_TOKENS_AT_ONCE = 1 << 17
_DOCUMENTS_AT_ONCE = 1 << 12
_SHARE_OF_MEMORY = 1 / 8


def zeros(shape: tuple[int, ...], dtype: DTypeLike, resources: Resources) -> NDArray[Any]:
    """For what grows with the corpus. A large array is mapped from a temporary file."""
    size = int(np.prod(shape)) * np.dtype(dtype).itemsize
    if size <= _SHARE_OF_MEMORY * resources.memory_limit:
        return np.zeros(shape, dtype)
    with tempfile.TemporaryFile(dir=resources.temp_dir) as file:
        if reserve := getattr(os, "posix_fallocate", None):  # or a full disk would be a crash
            reserve(file.fileno(), 0, size)
        return np.asarray(np.memmap(file, dtype, "w+", shape=shape))


class TermFrequencies:
    def __init__(
        self, ids: NDArray[Any], ends: NDArray[np.uint64], rows: Rows, sublinear: bool = False
    ) -> None:
        """`rows` has a table's row for each id, or -1."""
        # The last place serves the words that the corpus dropped.
        self._ids, self._rows, self._sublinear = ids, np.append(rows, -1), sublinear
        self._starts, self.documents = np.insert(ends, 0, 0), len(ends)
        marks = np.arange(0, len(ids), _TOKENS_AT_ONCE, dtype=np.uint64)
        steps = [*range(0, len(ends), _DOCUMENTS_AT_ONCE), len(ends)]
        cuts = np.union1d(np.searchsorted(self._starts, marks), steps)
        self._runs = [slice(*bounds) for bounds in pairwise(cuts.tolist())]

    @classmethod
    def of(
        cls, corpus: Corpus, rows: Rows | None = None, sublinear: bool = False
    ) -> TermFrequencies:
        """By default, the table is the corpus's own vocabulary."""
        rows = np.arange(len(corpus.vocabulary)) if rows is None else rows
        return cls(corpus.ids, corpus.document_ends, rows, sublinear)

    def _part(self, run: slice) -> _core.TermFrequencies:
        bounds = self._starts[run.start : run.stop + 1]
        tokens = self._rows.take(self._ids[bounds[0] : bounds[-1]], mode="clip")
        return _core.TermFrequencies(tokens, bounds - bounds[0], sublinear=self._sublinear)

    def sum_words(self, table: Floats, workers: int, sums: Floats | None = None) -> Floats:
        """A row for each document, which is added to `sums` if they are given."""
        rows = np.zeros((self.documents, table.shape[1]), np.float32) if sums is None else sums

        def fill(run: slice) -> None:
            rows[run] += self._part(run).sum_words(table)

        with ThreadPoolExecutor(workers) as pool:  # which starts no thread until it is used
            list((pool.map if min(workers, len(self._runs)) > 1 else map)(fill, self._runs))
        return rows

    def sum_documents(self, documents: Floats, words: int) -> Floats:
        """A row for each of the table's words."""
        sums = np.zeros((words, documents.shape[1]), np.float32)
        for run in self._runs:
            self._part(run).add_documents(documents[run], sums)
        return sums

    def holders(self, words: int) -> NDArray[np.uint64]:
        """How many documents have each word."""
        counts = np.zeros(words, np.uint64)
        for run in self._runs:
            self._part(run).count_documents(counts)
        return counts

    def inverted(
        self, words: int, resources: Resources
    ) -> tuple[NDArray[np.uint64], NDArray[np.uint32], NDArray[np.uint16]]:
        """Where each word's entries start; and in each entry, a document and the word's count."""
        starts = np.insert(np.cumsum(self.holders(words)), 0, 0)
        shape, places = (int(starts[-1]),), starts[:-1].copy()
        documents, counts = zeros(shape, np.uint32, resources), zeros(shape, np.uint16, resources)
        for run in self._runs:
            self._part(run).list_documents(run.start, places, documents, counts)
        return starts, documents, counts
