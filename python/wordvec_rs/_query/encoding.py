"""Inputs for other models: row ids, sentence vectors and embedding tables."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray

from .._utils.arrays import Floats, Rows, blocks, unit
from .._utils.extras import extra
from .._utils.tables import data_frame
from .._utils.validation import check_choice
from .._vocabulary import in_id_order
from ..corpus import Source, split_texts
from .filters import find_keys
from .index import VectorIndex, Word
from .sif import SifWeights, warn_of_empty

Sentences: TypeAlias = Source
Unknown: TypeAlias = Literal["error", "skip"]
Weighting: TypeAlias = Literal["equal", "sif"]


def encode(
    index: VectorIndex, sentences: Sentences, unknown: Unknown | int, **reading: Any
) -> list[Rows]:
    if isinstance(unknown, bool) or not (
        isinstance(unknown, int | np.integer) or unknown in ("error", "skip")
    ):
        raise ValueError(f"unknown must be 'error', 'skip' or the id to use, not {unknown!r}")
    encoded, vocabulary = [], index.arrays.vocabulary
    for number, tokens in enumerate(_split(index, sentences, reading)):
        rows = vocabulary.find_all(tokens) if unknown == "error" else find_keys(vocabulary, tokens)
        missing = rows < 0
        if unknown == "skip":
            rows = rows[~missing]
        elif unknown != "error":
            rows[missing] = unknown
        elif missing.any():
            raise vocabulary.unknown(
                tokens[missing.argmax()],
                f"in sentence {number} is not in the vocabulary (unknown='skip' drops such words, "
                "and unknown=<id> replaces them)",
            )
        encoded.append(rows)
    return encoded


def mean_vectors(
    index: VectorIndex,
    sentences: Sentences,
    normalize: bool,
    unknown: Unknown,
    weighting: Weighting,
    **reading: Any,
) -> Floats:
    check_choice("unknown", unknown, ("skip", "error"))
    check_choice("weighting", weighting, ("equal", "sif"))
    weights = SifWeights(index.vocabulary) if weighting == "sif" else None
    means, counts = [], []
    for tokens in _split(index, sentences, reading):
        total, count = np.zeros(index.dim), 0
        for run in blocks(len(tokens), index.dim):
            if unknown == "error":
                vectors, rows = index.lookup_all(tokens[run])
            else:
                table, found, rows = _table(index, tokens[run])
                vectors, rows = table[found], rows[found]
            terms = unit(vectors) if normalize else vectors
            terms = terms * weights.of(rows)[:, None] if weights else terms
            total += terms.sum(axis=0, dtype=np.float64)
            count += len(vectors)
        means.append((total / max(count, 1)).astype(np.float32))
        counts.append(count)
    warn_of_empty(np.array(counts) == 0, "sentences")
    return np.array(means, np.float32).reshape(len(means), index.dim)


def matrix_for(
    index: VectorIndex, vocabulary: Iterable[Word] | Mapping[Any, int]
) -> tuple[Floats, NDArray[np.bool_]]:
    return _table(index, in_id_order(vocabulary))[:2]


def unit_vectors(index: VectorIndex) -> Floats:
    vectors = np.empty(index.matrix.shape, np.float32)
    for run in blocks(len(vectors), index.dim):
        vectors[run] = unit(index.matrix.rows(run))
    return vectors


def to_pandas(index: VectorIndex) -> Any:
    with extra("pandas", "to_pandas"):
        import pandas as pd

    words = data_frame({"word": list(index.vocabulary)})["word"]
    return pd.DataFrame(index.matrix.rows(slice(None)), index=words, copy=True)


def _split(index: VectorIndex, texts: Source, given: dict[str, Any]) -> Iterator[list[Any]]:
    return split_texts(texts, index.reading(given), index.arrays.vocabulary)


def _table(index: VectorIndex, words: list[Any]) -> tuple[Floats, NDArray[np.bool_], Rows]:
    rows = find_keys(index.vocabulary, words)
    found = rows >= 0
    matrix = (
        index.matrix.rows(rows) if found.any() else np.empty((len(rows), index.dim), np.float32)
    )
    matrix[~found] = 0
    if index.subwords is not None:
        for place in np.flatnonzero(~found):
            if (vector := index.compose(words[place])) is not None:
                matrix[place], found[place] = vector, True
    return matrix, found, rows
