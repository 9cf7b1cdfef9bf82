"""A classifier's input rows, as a model of word vectors."""

import numpy as np

from .._model.arrays import ModelArrays
from .._model.states import Word2VecState
from .._model.subwords import Subwords
from ..corpus._reading import SPLITTING
from .arrays import ClassifierArrays


def word_arrays(arrays: ClassifierArrays) -> ModelArrays:
    """A word's vector points where the word, with its subwords, moves a text's hidden vector."""
    features, inputs = arrays.features, arrays.dense_inputs
    rule, words = features.rule, features.words
    if features.idf is not None:
        inputs = inputs * features.idf[:, None]
    own = inputs[features.rows_of(np.arange(len(words), dtype=np.uint32))]
    options = {name: arrays.options.get(name) for name in SPLITTING}
    options = {name: value for name, value in options.items() if value is not None}
    if not rule.max_n or not rule.buckets:
        return ModelArrays(words, own, options=options)
    if features.used is None:
        used, table = None, inputs[len(words) :]
    else:
        is_ngram = features.used >= len(words)
        used, table = features.used[is_ngram] - np.uint32(len(words)), inputs[is_ngram]
    if rule.is_tfidf:
        table = table * np.float32(rule.weighting["tfidf"]["subword"])
    subwords = Subwords(max(rule.min_n, 1), rule.max_n, rule.buckets, used, table)
    vectors = subwords.word_vectors(words.packed, own)
    return ModelArrays(words, vectors, (Word2VecState(own_vectors=own),), subwords, options=options)
