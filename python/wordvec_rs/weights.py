"""The weight matrices of word2vec and fastText, to read, to change, or to make a model of."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _formats as formats
from ._embeddings import Embeddings
from ._io.open_files import PathOrFile
from ._model import huffman, subwords
from ._model.arrays import ModelArrays, StoredArrays
from ._model.features import Features
from ._model.pending import Pending
from ._model.quantization import decoded
from ._model.report import Report
from ._model.states import State, Word2VecState
from ._model.subwords import Subwords
from ._model.summation import exported, separated
from ._model.tree import Tree
from ._utils.arrays import Floats, Rows
from ._vocabulary import PackedKeys, Vocabulary
from .corpus import Phrases

__all__ = ["Subwords", "Tree", "Weights", "composed", "huffman_tree", "ngram_buckets"]

_MATRICES = ("vectors", "context_vectors", "own_vectors")
_HOLDERS = ("tree", "subwords", "features", "pending")
"""The fields that have `vectors` of their own."""


@dataclass(frozen=True, eq=False)
class Weights:
    """What skip-gram, CBOW and fastText train, in float32. It needs `words` and `vectors`."""

    words: Collection[Any]
    vectors: Floats
    """Each word's input row, or with `subwords` the mean of its own row and its n-grams."""
    counts: NDArray[np.int64] | None = None
    context_vectors: Floats | None = None
    tree: Tree | None = None
    subwords: Subwords | None = None
    own_vectors: Floats | None = None
    """With `subwords` or `features`, each word's own row."""
    options: dict[str, Any] = field(default_factory=dict)
    report: Report | None = None
    attachments: dict[str, NDArray[np.uint8]] = field(default_factory=dict)
    """Bytes of your own, by name, which the native file keeps."""
    phrases: Phrases | None = None
    features: Features | None = None
    pending: Pending | None = None
    """The words that updates have seen too rarely so far."""
    other_states: tuple[State, ...] = ()
    """GloVe's biases, or the singular values of SVD."""

    @classmethod
    def of(cls, model: Embeddings, *, combined: bool = False) -> Weights:
        """A model's weights, not copied. Of a model with `combine="sum"` they are the rows that
        were trained, or with `combined` the sums that it searches, without any output rows."""
        model._index.is_lent = True
        return cls._of(model._arrays, combined)

    @classmethod
    def load(cls, path: PathOrFile, *, combined: bool = False, **reading: Any) -> Weights:
        """The same from a file, with the options of `wordvec_rs.load`. A foreign file's matrices
        are writable as they are read, so they need no copy."""
        return cls._of(formats.read(path, **reading), combined)

    @classmethod
    def _of(cls, stored: StoredArrays, combined: bool) -> Weights:
        arrays = (exported if combined else separated)(decoded(stored))
        words, own = arrays.vocabulary, arrays.word2vec.own_vectors
        if arrays.subwords and own is None:
            own = arrays.subwords.own_rows(_packed(words), arrays.vectors, None)
        return cls(
            words,
            arrays.vectors,
            words.counts,
            arrays.context_vectors,
            arrays.word2vec.tree,
            arrays.subwords,
            own if arrays.subwords or arrays.features else None,
            dict(arrays.options),
            arrays.report,
            dict(arrays.attachments or {}),
            arrays.phrases,
            arrays.features,
            arrays.pending,
            tuple(state for state in arrays.states if not isinstance(state, Word2VecState)),
        )

    def matrices(self) -> list[Floats]:
        """Every matrix that is there."""
        held = (getattr(self, name) for name in (*_MATRICES, *_HOLDERS))
        found = (getattr(each, "vectors", each) for each in held)
        return [matrix for matrix in found if matrix is not None]

    def writable(self) -> Weights:
        """The same, with a copy in place of each matrix that is read-only."""
        return self._with(lambda matrix: matrix if matrix.flags.writeable else np.array(matrix))

    def to_embeddings(self, copy: bool = True) -> Embeddings:
        """A model of these weights. Without `copy`, leave them unchanged while it is in use."""
        fit = self._with(lambda matrix: np.require(matrix, np.float32, ["C", "A"]))
        fit = fit._with(np.array) if copy else fit
        words = Vocabulary.from_keys(self.words, self.counts)
        states = [replace(each, context_vectors=fit.context_vectors) for each in fit.other_states]
        fit._check_shapes(states)
        if not states or fit.tree or fit.own_vectors is not None:
            states.insert(0, Word2VecState(fit.context_vectors, fit.tree, fit.own_vectors))
        arrays: ModelArrays = ModelArrays(
            words,
            fit.vectors,
            tuple(states),
            fit.subwords,
            fit.features,
            fit.pending,
            phrases=self.phrases,
            options=dict(self.options),
            report=self.report,
            attachments=self.attachments or None,
        )
        return Embeddings._from_arrays(arrays)

    def _with(self, change: Callable[[Floats], Floats]) -> Weights:
        changes: dict[str, Any] = {}
        for name in _MATRICES:
            if (matrix := getattr(self, name)) is not None:
                changes[name] = change(matrix)
        for name in _HOLDERS:
            if (holder := getattr(self, name)) is not None:
                changes[name] = replace(holder, vectors=change(holder.vectors))
        return replace(self, **changes)

    def _check_shapes(self, states: list[Any]) -> None:
        rows = dict.fromkeys(_MATRICES, len(self.words))
        rows["tree"] = len(self.words) - 1
        rows["subwords"] = len(self.subwords.buckets_of_rows()) if self.subwords else 0
        for name, count in rows.items():
            matrix = getattr(held := getattr(self, name), "vectors", held)
            if matrix is not None and matrix.shape != (shape := (count, self.vectors.shape[-1])):
                raise ValueError(f"{name} has the shape {matrix.shape}; the keys need {shape}")
        for part in filter(None, (self.features, *states)):  # each checks itself as it is read
            part.from_tensors(part.to_tensors(), *self.vectors.shape)
        if self.pending is not None:
            Pending.from_tensors(
                self.pending.to_tensors(), self.pending.words.is_text, self.vectors.shape[1]
            )


def huffman_tree(counts: NDArray[np.int64], old: Rows | None = None) -> Rows:
    """The `children` of a `Tree` for these counts, with ties broken as by gensim. The `old`
    children, of a tree over the first words, keep their places."""
    if old is None:
        return huffman.gensim_tree(counts)
    return huffman.extended_tree(old, np.arange(len(old) + 1), counts)


def ngram_buckets(
    words: Iterable[str], table: Subwords
) -> tuple[NDArray[np.uint32], NDArray[np.uint64]]:
    """`(buckets, starts)`: the n-grams of word w are in `buckets[starts[w]:starts[w + 1]]`."""
    return subwords.ngram_buckets(_packed(words), table.rule)


def composed(words: Iterable[str], own_vectors: Floats, table: Subwords) -> Floats:
    """Each word's vector: the mean of its own row and its n-grams."""
    return table.word_vectors(_packed(words), own_vectors)


def _packed(words: Iterable[Any]) -> PackedKeys:
    vocabulary = words if isinstance(words, Vocabulary) else Vocabulary.from_keys(words)
    if not vocabulary.is_text:
        raise TypeError("subwords need tokens that are strings: integers have no n-grams")
    return vocabulary.packed
