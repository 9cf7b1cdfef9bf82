"""A document as the weighted mean of its words, less what all documents have in common.

Arora et al. remove the first principal component. Here each mean is scaled to length 1 and centred,
and then every component is shrunk by a power of its variance.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from .._embeddings import Embeddings
from .._model.arrays import ModelArrays
from .._query.sif import SifWeights
from .._utils.arrays import Floats, blocks, unit
from ..corpus import Corpus
from .frequencies import TermFrequencies
from .options import SifOptions

_CENTROID_POWER = 0.8
"""Below 1, since the mean of many documents is shorter than that of a few even within a topic."""


def weighted_sums(
    words: Embeddings, corpus: Corpus, weights: SifWeights, sublinear: bool, workers: int
) -> Floats:
    """A row for each document. With subwords, a word outside the vocabulary counts too."""
    if not len(corpus.vocabulary):
        return np.zeros((corpus.documents, words.dim), np.float32)
    rows = words._arrays.vocabulary.find_all(corpus.vocabulary)
    used = np.arange(len(rows)) if words._arrays.subwords else np.flatnonzero(rows >= 0)
    table = words.matrix_for(corpus.vocabulary.keys_at(used))[0]
    table *= weights.of(rows[used])[:, None]
    places = np.full(len(rows), -1, np.int64)
    places[used] = np.arange(len(used))
    return TermFrequencies.of(corpus, places, sublinear).sum_words(table, workers)


def refined(words: ModelArrays, corpus: Corpus, options: SifOptions, workers: int) -> Floats:
    """Word vectors after `refine` rounds, in each of which a word moves to the centroid of its
    documents. That of a word which all topics use is near zero, so it then weighs little."""
    vectors, count = words.vectors, len(words.vocabulary)
    rows = words.vocabulary.find_all(corpus.vocabulary)
    frequencies = TermFrequencies.of(corpus, rows, options.sublinear_tf)
    weights = SifWeights(words.vocabulary, options.smoothing).of(np.arange(count))[:, None]
    totals = frequencies.sum_documents(np.ones((corpus.documents, 1), np.float32), count)
    for _ in range(options.refine):
        documents = frequencies.sum_words(vectors * weights, workers)
        Whitening.fit(documents, options.whiten).apply(documents)
        for run in blocks(*documents.shape):
            documents[run] = unit(documents[run])
        vectors = frequencies.sum_documents(documents, count)
        vectors /= totals.clip(min=1) ** _CENTROID_POWER
    return vectors


@dataclass(frozen=True)
class Whitening:
    mean: Floats
    matrix: Floats
    """(dim, dim) and symmetric, so that documents stay in the space of the words."""

    @classmethod
    def fit(cls, sums: Floats, power: float) -> Whitening:
        """A `power` of 1 would give every direction the same variance."""
        count, dim = int(sums.any(axis=1).sum()), sums.shape[1]
        total, squares = np.zeros(dim), np.zeros((dim, dim))
        for run in blocks(*sums.shape):
            rows = unit(sums[run])
            total += rows.sum(axis=0)
            squares += rows.T @ rows
        # Few documents say little about either moment, so both are drawn towards doing nothing.
        mean = total / (count + 1)
        variances, axes = np.linalg.eigh(squares / (count + 1) - np.outer(mean, mean))
        variances = variances.clip(min=0) / (variances.mean() or 1) + dim / (count + 1)
        scales = (variances / variances.mean()) ** (-power / 2)
        return cls(mean.astype(np.float32), ((axes * scales) @ axes.T).astype(np.float32))

    def apply(self, sums: Floats) -> Floats:
        """In place. Zeros stay zeros, and float64 keeps a row the same in a batch of any size."""
        for run in blocks(*sums.shape):
            is_known = sums[run].any(axis=1, keepdims=True)
            sums[run] = np.where(is_known, (unit(sums[run]) - self.mean) @ self.matrix, 0)
        return sums
