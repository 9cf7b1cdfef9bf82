"""`combine="sum"`: a word's vector as the sum of its input and context rows, and the way back.

A summed model holds its n-grams centred too, so whatever composes an unknown word, quantises or
exports needs no special case. Only prediction and training need `separated`.
"""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from .._utils.arrays import Floats, blocks
from .arrays import ModelArrays
from .subwords import Subwords

CONTEXT_WEIGHT = 0.8
"""The length of a word's context row in the sum, where that of its input row is 1."""
OWN_WEIGHT = 1 / 3
"""What a word's own row counts for in its input row, where each of its n-grams counts 1."""


def summed(
    arrays: ModelArrays, ngram_counts: NDArray[np.uint64] | None, old: ModelArrays | None
) -> ModelArrays:
    """Overwrites the n-grams, and the vectors that were composed of `ngram_counts` of them.

    An update takes the `old` model's centres, to stay in its space.
    """
    state = arrays.word2vec
    inputs, contexts = arrays.vectors, state.context_vectors
    assert contexts is not None
    if ngram_counts is None:
        own, vectors = inputs, inputs.copy()
    else:
        assert state.own_vectors is not None
        own, vectors = state.own_vectors, inputs
        for run in blocks(*vectors.shape):
            n = ngram_counts[run, None].astype(np.float32)
            vectors[run] = ((n + 1) * vectors[run] - (1 - OWN_WEIGHT) * own[run]) / (n + OWN_WEIGHT)
    if (centres := old.word2vec.centres if old else None) is None:
        centres = np.stack([_mean(rows, arrays.vocabulary.counts) for rows in (vectors, contexts)])
    for run in blocks(*vectors.shape):
        first, second = vectors[run] - centres[0], contexts[run] - centres[1]
        ratios = CONTEXT_WEIGHT * _lengths(first) / np.maximum(_lengths(second), 1e-12)
        ratios *= contexts[run].any(axis=1, keepdims=True)  # a row that was never trained
        vectors[run] = first + ratios * second
    if arrays.subwords:
        _centre(arrays.subwords, centres[0], old.subwords if old else None)
    return replace(
        arrays, vectors=vectors, states=(replace(state, own_vectors=own, centres=centres),)
    )


def separated(arrays: ModelArrays) -> ModelArrays:
    """The model that `combine="input"` would have given."""
    state, subwords, vocabulary = arrays.word2vec, arrays.subwords, arrays.vocabulary
    if state.centres is None or state.own_vectors is None:
        return arrays
    vectors, own = state.own_vectors, None
    if subwords is not None:
        subwords = replace(subwords, vectors=subwords.vectors + state.centres[0])
        vectors, own = (
            subwords.word_vectors(vocabulary.packed, vectors),
            vectors,
        )
    return replace(
        arrays,
        vectors=vectors,
        states=(replace(state, own_vectors=own, centres=None),),
        subwords=subwords,
        options=arrays.options | {"combine": "input"},
    )


def exported(arrays: ModelArrays) -> ModelArrays:
    """For a format with one vector a word. Beside a sum, the output rows would predict wrongly."""
    return arrays if arrays.word2vec.centres is None else replace(arrays, states=())


def _mean(rows: Floats, counts: NDArray[np.int64] | None) -> Floats:
    """Weighted by the root of the count. Unweighted, it would be that of the many rare words."""
    weights = np.ones(len(rows)) if counts is None else np.sqrt(np.maximum(counts, 1))
    total = sum(np.einsum("i,ij->j", weights[run], rows[run]) for run in blocks(*rows.shape))
    return np.asarray(total / weights.sum(), np.float32)


def _centre(subwords: Subwords, centre: Floats, old: Subwords | None) -> None:
    """(x + c) - c may round away from x, so a row that has not moved gets its old bits back."""
    table = subwords.vectors
    table -= centre
    if old is not None:
        buckets = old.buckets_of_rows()
        for run in blocks(*old.vectors.shape):
            rows, before = subwords.rows_of(buckets[run]), old.vectors[run]
            same = (table[rows] == before + centre - centre).all(axis=1)
            table[rows[same]] = before[same]


def _lengths(rows: Floats) -> Floats:
    return np.asarray(np.linalg.norm(rows, axis=1, keepdims=True))
