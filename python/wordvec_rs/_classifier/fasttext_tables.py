"""A model's rows as fastText numbers them: its words, and then every bucket or the kept ones."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from .. import _core
from .._formats import fasttext_outputs
from .._formats.keys import RawKeys
from .._model.arrays import ModelArrays
from .._model.states import Word2VecState
from .._model.subwords import END_OF_SENTENCE, Subwords
from .._quantization.matrix import Vectors
from .._utils.arrays import Floats, Rows
from .._vocabulary import Vocabulary
from .arrays import ClassifierArrays
from .features import FeatureRule, TextFeatures


@dataclass(frozen=True)
class FastTextTables:
    features: TextFeatures
    input_rows: Callable[[Rows], Floats]
    outputs: Callable[[], Floats]
    is_quantized: bool = False

    @classmethod
    def of_classifier(cls, arrays: ClassifierArrays) -> "FastTextTables":
        features, inputs = arrays.features, arrays.inputs

        def input_rows(ids: Rows) -> Floats:
            return _rows_or_zeros(inputs, ids if features.rule.is_pruned else features.rows_of(ids))

        def outputs() -> Floats:
            """fastText puts a tree's root last, before a row that it does not use."""
            rows = arrays.dense_outputs
            return rows if arrays.tree is None else np.pad(rows[::-1], ((0, 1), (0, 0)))

        return cls(features, input_rows, outputs, arrays.quantization is not None)

    @classmethod
    def of_word_vectors(cls, arrays: ModelArrays) -> "FastTextTables":
        words, subwords, own = arrays.vocabulary, arrays.subwords, arrays.word2vec.own_vectors
        if own is None:
            keys, composed = RawKeys.of(words), arrays.vectors
            own = subwords.own_rows(keys, composed, None) if subwords else composed

        def input_rows(ids: Rows) -> Floats:
            is_word = ids < len(words)
            rows = _rows_or_zeros(own, np.where(is_word, ids, -1))
            if subwords:
                buckets = subwords.rows_of(ids[~is_word] - len(words))
                rows[~is_word] = _rows_or_zeros(subwords.vectors, buckets)
            return rows

        def outputs() -> Floats:
            return fasttext_outputs.join(arrays, _counts(words))[0]

        rule = FeatureRule(*(subwords.rule if subwords else (0, 0, 0)), 1, "mean")
        return cls(TextFeatures(rule, words, None), input_rows, outputs)

    @property
    def words(self) -> Vocabulary:
        return self.features.words

    def __len__(self) -> int:
        rule = self.features.rule
        return len(self.features) if rule.is_pruned else len(self.words) + rule.buckets

    def subwords(self, word: str) -> list[tuple[str, int]]:
        """The word, if it is known, and then its n-grams, each with its row."""
        rule, own = self.features.rule, self.words.find(word)
        found = [(word, own)] if own >= 0 else []
        if rule.max_n and rule.buckets and word != END_OF_SENTENCE:
            utf8 = word.encode("utf-8", "surrogateescape")
            ngrams = _core.Ngrams(rule.min_n, rule.max_n, rule.buckets).of(utf8)
            ids = np.array([len(self.words) + bucket for _, bucket in ngrams], np.uint32)
            rows = self.features.rows_of(ids) if rule.is_pruned else ids
            found += [(n[0], row) for n, row in zip(ngrams, rows.tolist(), strict=True) if row >= 0]
        return found

    def subword_id(self, ngram: str) -> int:
        if not (buckets := self.features.rule.buckets):
            raise ValueError("this model has no n-grams")
        return (
            len(self.words) + _core.ngram_hash(ngram.encode("utf-8", "surrogateescape")) % buckets
        )

    def checked(self, inputs: Any, outputs: Any) -> tuple[Floats, Floats]:
        """Copies of two matrices that are to take the place of these."""
        inputs, outputs = (np.array(each, np.float32, order="C") for each in (inputs, outputs))
        dim = max(1, inputs.shape[-1]) if inputs.ndim else 1
        shapes = (len(self), dim), (len(self.outputs()), dim)
        if (inputs.shape, outputs.shape) != shapes:
            raise ValueError(
                f"the matrices must be {shapes[0]} and {shapes[1]}, not {inputs.shape} and "
                f"{outputs.shape}"
            )
        if not np.isfinite([inputs.min(), inputs.max(), outputs.min(), outputs.max()]).all():
            raise ValueError("the matrices must be finite")
        return inputs, outputs


def classifier_with(arrays: ClassifierArrays, inputs: Any, outputs: Any) -> ClassifierArrays:
    """The classifier with other matrices, in fastText's layout."""
    inputs, outputs = FastTextTables.of_classifier(arrays).checked(inputs, outputs)
    features = arrays.features
    return replace(
        arrays,
        features=features if features.rule.is_pruned else replace(features, used=None),
        inputs=inputs,
        outputs=outputs if arrays.tree is None else outputs[-2::-1].copy(),
        options=arrays.options | {"dim": inputs.shape[1]},
    )


def word_vectors_with(arrays: ModelArrays, inputs: Any, outputs: Any) -> ModelArrays:
    """The same for a model of words."""
    inputs, outputs = FastTextTables.of_word_vectors(arrays).checked(inputs, outputs)
    words, is_tree = arrays.vocabulary, arrays.word2vec.tree is not None
    own = vectors = inputs[: len(words)]
    subwords = arrays.subwords and Subwords(*arrays.subwords.rule, None, inputs[len(words) :])
    if subwords:
        vectors = subwords.word_vectors(words.packed, own)
    context, tree = fasttext_outputs.split(outputs, _counts(words), is_tree, negative=1)
    state = Word2VecState(context, tree, own_vectors=own if subwords else None)
    options = arrays.options | {"dim": inputs.shape[1]}
    return ModelArrays(words, vectors, (state,), subwords, options=options, report=arrays.report)


def _counts(words: Vocabulary) -> Rows:
    return np.arange(len(words), 0, -1) if words.counts is None else words.counts


def _rows_or_zeros(matrix: Vectors, rows: Rows) -> Floats:
    block = np.zeros((len(rows), matrix.shape[1]), np.float32)
    block[rows >= 0] = matrix[rows[rows >= 0]]
    return block
