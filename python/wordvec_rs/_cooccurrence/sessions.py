"""A corpus as a sparse matrix, with a row for each session and a column for each item."""

from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._utils.arrays import BLOCK_CELLS, Rows
from ..corpus import Corpus
from .matrix import Cells
from .sparse import Sparse


def session_ends(corpus: Corpus) -> Rows:
    """The end of each sentence. Where those are the documents, an empty one keeps its place."""
    documents = corpus.document_ends
    has_several = np.count_nonzero(np.diff(documents, prepend=np.uint64(0))) < corpus.sentences
    return (corpus.sentence_ends if has_several else documents).astype(np.int64)


def session_matrix(corpus: Corpus, columns: NDArray[Any], width: int, workers: int) -> Sparse:
    """Each cell is the sum of its events' weights, or their number.

    `columns` has that of each id. An id beyond it, or without one from 0 to `width`, is left out.
    """
    bounds, parts = np.append(0, session_ends(corpus)), []
    columns = np.append(columns.astype(np.int64), -1)
    marks = np.searchsorted(bounds, np.arange(0, corpus.tokens, BLOCK_CELLS // 4))
    for first, last in pairwise(sorted({0, *marks.tolist(), len(bounds) - 1})):
        span = slice(bounds[first], bounds[last])
        items = columns.take(corpus.ids[span], mode="clip")
        kept = (items >= 0) & (items < width)
        owners = np.repeat(np.arange(last - first), np.diff(bounds[first : last + 1]))
        weights = None if corpus.weights is None else corpus.weights[span][kept]
        parts.append(Sparse.of(owners[kept], items[kept], weights, (last - first, width)).cells)
    lengths = [np.zeros(1, np.uint64), *(np.diff(part.starts) for part in parts)]
    cells = Cells(
        np.concatenate(lengths).cumsum(),
        np.concatenate([part.columns for part in parts]),
        np.concatenate([part.values for part in parts]),
    )
    return Sparse(cells, width, workers)
