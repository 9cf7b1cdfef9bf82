"""To and from gensim's objects, in memory. Arrays are copied, because gensim writes to its own."""

from dataclasses import replace
from typing import Any, cast

import numpy as np

from .._model.arrays import ModelArrays
from .._model.composition import decompose
from .._model.report import Report
from .._model.states import Word2VecState
from .._model.subwords import END_OF_SENTENCE, Subwords
from .._model.tree import Tree
from .._utils.arrays import Floats, Rows
from .._vocabulary import Vocabulary
from .gensim_settings import has_subwords, options_of
from .streams import row_blocks


def to_gensim(arrays: ModelArrays) -> Any:
    """A `KeyedVectors`, or with subwords a `FastTextKeyedVectors`."""
    try:
        from gensim.models.fasttext import FastTextKeyedVectors
        from gensim.models.keyedvectors import KeyedVectors
    except ModuleNotFoundError as error:
        raise ModuleNotFoundError(
            "to_gensim() needs gensim; run: pip install gensim", name=error.name
        ) from error

    dim, subwords = arrays.vectors.shape[1], arrays.subwords
    keyed = KeyedVectors(dim) if subwords is None else FastTextKeyedVectors(dim, *subwords.rule)
    keyed.index_to_key = list(arrays.vocabulary)
    keyed.key_to_index = {key: row for row, key in enumerate(keyed.index_to_key)}
    keyed.next_index = len(keyed.index_to_key)
    keyed.vectors = np.array(arrays.vectors)
    if arrays.vocabulary.counts is not None:
        keyed.expandos["count"] = np.array(arrays.vocabulary.counts)
    if subwords is not None:
        raw = arrays.vocabulary.packed
        keyed.vectors_vocab = subwords.own_rows(raw, arrays.vectors, arrays.word2vec.own_vectors)
        keyed.vectors_ngrams = np.empty((keyed.bucket, dim), np.float32)
        for buckets in row_blocks(keyed.bucket, dim):
            keyed.vectors_ngrams[buckets] = subwords.bucket_rows(buckets)
        keyed.recalc_char_ngram_buckets()
        if (row := arrays.vocabulary.find(END_OF_SENTENCE)) >= 0:
            ngrams = keyed.buckets_word[row].astype(np.int64)
            lists = ngrams, np.array([0, len(ngrams)], np.uint64)
            vector = keyed.vectors[row : row + 1]
            keyed.vectors_vocab[row] = decompose(vector, keyed.vectors_ngrams, lambda _: lists)
    return keyed


def from_gensim(source: Any) -> ModelArrays:
    """Take a `Word2Vec` or `FastText` model with its settings, or the keyed vectors of one."""
    if hasattr(source, "dv"):
        raise TypeError(
            "a Doc2Vec has two sets of vectors; pass model.dv for its documents, or model.wv for "
            "its words"
        )
    if hasattr(source, "to_embeddings"):  # a model of `compat`
        return cast(ModelArrays, source.to_embeddings()._arrays)
    keyed = getattr(source, "wv", source)
    if not hasattr(keyed, "index_to_key"):
        raise TypeError(
            f"expected a gensim 4 model or KeyedVectors, not {type(source).__name__}; "
            "wordvec_rs.load opens files"
        )
    # gensim leaves a None key for each duplicate that it met in a file.
    rows = [row for row, key in enumerate(keyed.index_to_key) if key is not None]
    if not rows:
        raise ValueError("the gensim model has no vocabulary yet")
    counts = keyed.expandos.get("count")
    vocabulary = Vocabulary.from_keys(
        [keyed.index_to_key[row] for row in rows],
        None if counts is None else np.asarray(counts, np.int64)[rows],
    )

    def copy(owner: Any, name: str, rows: list[int] | None) -> Floats:
        matrix = np.asarray(getattr(owner, name), np.float32)
        if not np.isfinite([matrix.min(), matrix.max()]).all():
            raise ValueError(f"the gensim model's {name} holds numbers that are not finite")
        return np.ascontiguousarray(matrix.copy() if rows is None else matrix[rows])

    subwords = own = None
    if has_subwords(keyed):
        table = copy(keyed, "vectors_ngrams", None)
        subwords = Subwords(max(keyed.min_n, 1), keyed.max_n, keyed.bucket, None, table)
        own = copy(keyed, "vectors_vocab", rows)
        if (row := vocabulary.find(END_OF_SENTENCE)) >= 0:
            own[row] = keyed.vectors[rows[row]]
    has_context = len(getattr(source, "syn1neg", ())) == len(keyed.index_to_key)
    contexts, tree = copy(source, "syn1neg", rows) if has_context else None, None
    nodes = len(getattr(source, "syn1", ()))
    if getattr(source, "hs", False) and nodes == len(keyed.index_to_key) == len(rows) > 1:
        tree = Tree(_children(keyed), copy(source, "syn1", list(range(len(rows) - 2, -1, -1))))
    states = (Word2VecState(contexts, tree, own),)
    arrays = ModelArrays(vocabulary, copy(keyed, "vectors", rows), states, subwords)
    if not hasattr(source, "sg"):
        return arrays
    report = Report(
        tokens=int(source.corpus_total_words or 0),
        sentences=int(source.corpus_count or 0),
        words=len(rows),
        workers=max(int(source.workers), 0),
    )
    return replace(arrays, options=options_of(source), report=report)


def _children(keyed: Any) -> Rows:
    """The tree, from each word's `point` and `code`: its nodes, the root numbered last, and its
    turns."""
    words, paths = len(keyed.index_to_key), keyed.expandos["point"]
    nodes = words - 2 - np.concatenate(list(paths)).astype(np.int64)
    below = np.roll(nodes, -1)
    below[np.cumsum(list(map(len, paths))) - 1] = ~np.arange(words)
    children = np.zeros((words - 1, 2), np.int64)
    children[nodes, np.concatenate(list(keyed.expandos["code"]))] = below
    return children
