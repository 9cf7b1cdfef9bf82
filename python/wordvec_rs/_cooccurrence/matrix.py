"""A word-by-context matrix of counts: its queries, its file, and its way to and from SciPy."""

from __future__ import annotations

import hashlib
import math
from collections.abc import Iterable, Iterator
from dataclasses import asdict, replace
from functools import cached_property
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .. import _core
from .._io.atomic import AnyPath
from .._io.tensorfile import Tensors, checked, load, named_under, prefixed, write_tensors
from .._model.report import Report
from .._utils.arrays import read_only
from .._utils.errors import NoTrainingData
from .._utils.extras import extra
from .._utils.resources import Resources
from .._utils.tables import Columns, Tabular, columns_of, data_frame
from .._vocabulary import Key, Vocabulary
from ..corpus import Phrases, Reading

_KIND, _VERSION = "co-occurrences", 1
_PHRASES = "phrases/"
_CELLS_PER_BAND = 1 << 19


class Budget(NamedTuple):
    """What one stage of the core may use."""

    workers: int
    working: int
    """Bytes for work in progress."""
    resident: int
    """Bytes of the result that may stay in memory. A larger result is mapped from a file."""
    temp_dir: Path


class Cells(NamedTuple):
    """Compressed sparse rows: row r is `starts[r]:starts[r + 1]`, by ascending column."""

    starts: NDArray[np.uint64]
    columns: NDArray[np.uint32]
    values: NDArray[np.float32]

    def bands(self) -> Iterator[tuple[slice, Cells]]:
        """Runs of rows, each small enough for temporary arrays, with starts counted from 0."""
        marks = np.arange(_CELLS_PER_BAND, len(self.values), _CELLS_PER_BAND, dtype=np.uint64)
        cuts = {0, len(self.starts) - 1, *np.searchsorted(self.starts, marks).tolist()}
        for first, last in pairwise(sorted(cuts)):
            starts = self.starts[first : last + 1]
            span = slice(starts[0], starts[-1])
            yield (
                slice(first, last),
                Cells(starts - starts[0], self.columns[span], self.values[span]),
            )

    def rows(self) -> NDArray[np.int64]:
        """The row of each cell."""
        return np.repeat(np.arange(len(self.starts) - 1), np.diff(self.starts).astype(np.int64))

    def check(self) -> None:
        """Refuse arrays that the core and SciPy could not safely read."""
        starts, words = self.starts, len(self.starts) - 1
        if starts[0] != 0 or starts[-1] != len(self.values) or (starts[1:] < starts[:-1]).any():
            raise ValueError("the rows do not span the cells")
        for _, band in self.bands():
            order = np.diff(band.rows() * words + band.columns)
            if (band.columns >= words).any() or (order <= 0).any():
                raise ValueError("a column is out of range or out of order")
            if not ((band.values > 0) & np.isfinite(band.values)).all():
                raise ValueError("a count is not a positive, finite number")


class Ratios(Tabular, dict[Any, float]):
    """An ordinary dict from each probe to its ratio."""

    def to_columns(self) -> Columns:
        return columns_of(("probe", "ratio"), self.items())


class Cooccurrences:
    """How often each word has each other word in its context. Rows are words, columns contexts.

    Made by `wv.cooccurrences`, `from_matrix` or `load`, for GloVe or SVD in `wv.train`.
    """

    def __init__(
        self,
        vocabulary: Vocabulary,
        cells: Cells,
        options: dict[str, Any],
        report: Report,
        phrases: Phrases | None = None,
        resources: Resources | None = None,
    ) -> None:
        self.vocabulary, self.options, self.report = vocabulary, options, report
        self.phrases = phrases
        self.cells = Cells(*(read_only(array, array.dtype) for array in cells))
        self._resources = resources

    def __getstate__(self) -> dict[str, Any]:
        state = {name: getattr(self, name) for name in ("options", "report", "phrases")}
        return state | {"vocabulary": self.vocabulary.to_tensors(), "cells": tuple(self.cells)}

    def __setstate__(self, state: dict[str, Any]) -> None:
        words = Vocabulary.from_tensors(state["vocabulary"])
        rest = (state[name] for name in ("options", "report", "phrases"))
        Cooccurrences.__init__(self, words, Cells(*state["cells"]), *rest)

    @classmethod
    def from_matrix(cls, words: Iterable[Key], matrix: Any) -> Cooccurrences:
        """Copy a square array or SciPy sparse matrix. `matrix[i, j]` counts context j of word i."""
        vocabulary = Vocabulary.from_keys(words)
        cells = _cells_of(matrix, vocabulary)
        digest = hashlib.blake2b(repr(list(vocabulary)).encode(), digest_size=16)
        for array in cells:
            digest.update(array.data)
        report = Report(
            words=len(vocabulary),
            fingerprint=digest.hexdigest(),
            details={"pairs": len(cells.values)},
        )
        return cls(vocabulary, cells, {}, report)

    @property
    def words(self) -> list[Any]:
        """The keys of the rows, and of the columns."""
        return list(self.vocabulary)

    @property
    def pairs(self) -> int:
        """How many cells are not zero."""
        return len(self.cells.values)

    @cached_property
    def totals(self) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        """The sum of each row, and of each column."""
        of_rows, of_columns = np.zeros(len(self)), np.zeros(len(self))
        for rows, band in self.cells.bands():
            of_rows[rows] = np.bincount(band.rows(), band.values, rows.stop - rows.start)
            of_columns += np.bincount(band.columns, band.values, len(self))
        return read_only(of_rows, np.float64), read_only(of_columns, np.float64)

    def __len__(self) -> int:
        return len(self.vocabulary)

    def __contains__(self, word: object) -> bool:
        return word in self._asked

    def __repr__(self) -> str:
        return f"<Cooccurrences of {len(self):,} words, {self.pairs:,} pairs>"

    def count(self, word: Key, context: Key) -> float:
        """X[word, context]. In a window, a neighbour at distance d counts 1/d."""
        row, column = self._asked.index(word), self._asked.index(context)
        start, end = self.cells.starts[row : row + 2].tolist()
        at = start + int(self.cells.columns[start:end].searchsorted(np.uint32(column)))
        return (
            float(self.cells.values[at]) if at < end and self.cells.columns[at] == column else 0.0
        )

    def probability(self, word: Key, context: Key) -> float:
        """P(context | word): the share of the word's row. 0 if the row is empty."""
        count = self.count(word, context)
        return count and count / float(self.totals[0][self._asked.index(word)])

    def pmi(self, word: Key, context: Key) -> float:
        """ln P(word, context) / (P(word) P(context)), unsmoothed: -inf for a pair never seen."""
        if not (probability := self.probability(word, context)):
            return -math.inf
        return math.log(probability * self._total / self.totals[1][self._asked.index(context)])

    @cached_property
    def _asked(self) -> Vocabulary:
        """The words, for queries, which are read as the corpus was."""
        return self.vocabulary.folding(Reading.of(self.options).fold)

    @cached_property
    def _total(self) -> float:
        return float(self.totals[0].sum())

    def ratio(self, a: Key, b: Key, probes: Iterable[Key]) -> Ratios:
        """P(probe | a) / P(probe | b) by probe: inf if only `a` has it, and nan if neither does."""
        if isinstance(probes, str):
            raise TypeError(f"probes must be a list of words, such as [{probes!r}]")
        with np.errstate(divide="ignore", invalid="ignore"):
            return Ratios(
                (probe, float(np.divide(self.probability(a, probe), self.probability(b, probe))))
                for probe in probes
            )

    def to_pandas(self) -> Any:
        """A `pandas.DataFrame` with the word, context and count of each cell that is not zero."""
        words, cells = np.array(self.words, object if self.vocabulary.is_text else None), self.cells
        return data_frame(
            {"word": words[cells.rows()], "context": words[cells.columns], "count": cells.values}
        )

    def to_scipy(self) -> Any:
        """A fresh float32 `scipy.sparse.csr_array`, in the order of `words`."""
        with extra("svd", "to_scipy"):
            from scipy.sparse import csr_array

        starts, columns, values = self.cells
        index = np.int32 if max(self.pairs, len(self)) < 2**31 else np.int64
        arrays = values.copy(), columns.astype(index), starts.astype(index)
        return csr_array(arrays, shape=(len(self), len(self)))

    def reindexed(
        self, vocabulary: Vocabulary, resources: Resources | None = None
    ) -> Cooccurrences:
        """The same cells, in the order of a vocabulary that has every word of this one."""
        places = vocabulary.find_all(self.vocabulary)
        if (places < 0).any():
            raise vocabulary.unknown(self.vocabulary[places.argmin()])
        resources = resources or self._resources or Resources.resolve()
        quarter = resources.memory_limit // 4
        budget = Budget(resources.workers, quarter, quarter // 2, resources.temp_dir)
        arrays = _core.reindex_cooccurrences(
            self.cells, places.astype(np.uint32), len(vocabulary), budget
        )
        report = replace(self.report, words=len(vocabulary))
        return type(self)(vocabulary, Cells(*arrays), self.options, report, self.phrases, resources)

    def save(self, path: AnyPath) -> None:
        tensors = self.vocabulary.to_tensors() | self.cells._asdict()
        if self.phrases is not None:
            tensors |= prefixed(_PHRASES, self.phrases.to_tensors())
        metadata = {"options": self.options, "report": asdict(self.report)}
        write_tensors(path, _KIND, _VERSION, tensors, metadata)

    @classmethod
    def load(cls, path: AnyPath, mmap: bool = True) -> Cooccurrences:
        def build(tensors: Tensors, metadata: dict[str, Any]) -> Cooccurrences:
            vocabulary = Vocabulary.from_tensors(tensors)
            columns = checked(tensors, "columns", np.uint32, (None,))
            starts = checked(tensors, "starts", np.uint64, (len(vocabulary) + 1,))
            cells = Cells(starts, columns, checked(tensors, "values", np.float32, columns.shape))
            cells.check()
            options, report = dict(metadata["options"]), Report.from_dict(metadata["report"])
            phrases = named_under(_PHRASES, tensors)
            table = Phrases.from_tensors(phrases) if phrases else None
            return cls(vocabulary, cells, options, report, table)

        return load(path, _KIND, _VERSION, build, mmap)

    def require_trainable(self) -> None:
        if len(self) < 2:
            raise ValueError(
                f"training needs at least two words, and the vocabulary has only {self.words}; "
                "lower min_count or use more text"
            )
        if not self.pairs:
            raise NoTrainingData(
                "no word occurs with another, so there is nothing to train on; if each line holds "
                'one word, use boundary="file"'
            )


def _cells_of(matrix: Any, vocabulary: Vocabulary) -> Cells:
    words, sparse = len(vocabulary), hasattr(matrix, "tocsr")
    matrix = matrix if sparse else np.asarray(matrix)
    if matrix.dtype.kind not in "biuf":
        raise TypeError(f"counts must be real numbers, not {matrix.dtype}")
    if matrix.shape != (words, words):
        raise ValueError(f"{words:,} words need a {words:,} x {words:,} matrix, not {matrix.shape}")
    if sparse:
        # As floats first, so that repeated entries cannot overflow a small integer as they add up.
        matrix = matrix.astype(np.float64).tocsr()
        matrix.sum_duplicates()
        starts, columns, values = matrix.indptr, matrix.indices, matrix.data
    else:
        rows, columns = matrix.nonzero()
        starts, values = np.searchsorted(rows, np.arange(words + 1)), matrix[rows, columns]
    if len(bad := np.flatnonzero(~((values >= 0) & (values <= np.finfo(np.float32).max)))):
        word = vocabulary[np.searchsorted(starts, bad[0], "right") - 1]
        raise ValueError(
            f"the count of ({word!r}, {vocabulary[columns[bad[0]]]!r}) is {values[bad[0]]}; "
            "counts must be finite in float32 and not negative"
        )
    values = values.astype(np.float32)
    kept = np.flatnonzero(values)
    starts = np.searchsorted(kept, starts).astype(np.uint64)
    return Cells(starts, columns[kept].astype(np.uint32), values[kept])
