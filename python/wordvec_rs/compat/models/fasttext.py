"""`FastText`, its vectors, and Facebook's file format."""

from __future__ import annotations

import codecs
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any, TypeVar

import numpy as np
from numpy.typing import DTypeLike

from ...weights import Subwords, Weights, composed, ngram_buckets
from .._types import AnyPath, Array, PathOrFile
from ..queries import unit
from ..sentences import MAX_WORDS_IN_BATCH
from ..storage import overwritten
from ._vocabulary import TrimRule
from .keyedvectors import KeyedVectors, with_random_rows
from .word2vec import FAST_VERSION as FAST_VERSION
from .word2vec import Word2Vec

_Self = TypeVar("_Self", bound="FastTextKeyedVectors")
_NOT_WORD2VECS = ("self", "__class__", "word_ngrams", "min_n", "max_n", "bucket")


class FastTextKeyedVectors(KeyedVectors):
    """Vectors for any word, composed from its character n-grams."""

    compatible_hash = True
    _awaits_training = False
    """Set while training is about to replace `vectors`, and nothing can read them before."""

    def __init__(
        self,
        vector_size: int,
        min_n: int,
        max_n: int,
        bucket: int,
        count: int = 0,
        dtype: DTypeLike = np.float32,
    ) -> None:
        super().__init__(vector_size, count, dtype)
        self.min_n, self.max_n = min_n, max_n
        self.bucket = bucket if max_n >= max(min_n, 1) else 0
        self.vectors_vocab = np.zeros((count, vector_size), np.float32)
        """Each word's own row. Call `adjust_vectors` after changing it or `vectors_ngrams`."""
        self.vectors_vocab_lockf = np.ones(1, np.float32)
        self.vectors_ngrams_lockf = np.ones(1, np.float32)
        self._subwords = self._table(np.zeros(0, np.uint32), np.zeros((0, vector_size), np.float32))

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_subwords": (self._subwords.used, self._subwords.vectors)}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._subwords = self._table(*state["_subwords"])

    def _table(self, used: Array | None, vectors: Array) -> Subwords:
        return Subwords(max(self.min_n, 1), self.max_n, self.bucket, used, vectors)

    @property
    def vectors_ngrams(self) -> Array:
        """A row for every bucket. Until this is first read, only those in use take memory."""
        if self._subwords.used is not None:
            table = np.zeros((self.bucket, self.vector_size), np.float32)
            table[self._subwords.used] = self._subwords.vectors
            self.vectors_ngrams = table
        return self._subwords.vectors

    @vectors_ngrams.setter
    def vectors_ngrams(self, table: Array) -> None:
        if table.shape != (shape := (self.bucket, self.vector_size)):
            raise ValueError(f"vectors_ngrams must have the shape {shape}, not {table.shape}")
        self._subwords = self._table(None, np.require(table, np.float32, ["C", "A"]))

    @property
    def buckets_word(self) -> list[Array]:
        """The buckets of each word's n-grams."""
        if not self.bucket:
            return [np.zeros(0, np.uint32)] * len(self)
        buckets, starts = ngram_buckets(self.index_to_key, self._subwords)
        return np.split(buckets, starts[1:].astype(np.int64))[:-1]

    def recalc_char_ngram_buckets(self) -> None:
        """`buckets_word` is never cached."""

    def __contains__(self, word: object) -> bool:
        return bool(self.bucket) or word in self.key_to_index

    def get_vector(self, word: Any, norm: bool = False) -> Array:
        """An unknown word with no trained n-gram gets zeros."""
        if word in self.key_to_index or not self.bucket or not isinstance(word, str):
            return super().get_vector(word, norm)
        if (vector := self._subwords.compose(word)) is None:
            return np.zeros(self.vector_size, np.float32)
        return unit(vector) if norm else vector

    def get_sentence_vector(self, sentence: Sequence[Any]) -> Array:
        return self.get_mean_vector(sentence)

    def adjust_vectors(self) -> None:
        """Compose `vectors` again from `vectors_vocab` and `vectors_ngrams`."""
        self.vectors = self.vectors_vocab
        if self.bucket:
            self.vectors = composed(self.index_to_key, self.vectors_vocab, self._subwords)

    def resize_vectors(self, seed: int | None = 0) -> None:
        self.vectors_vocab = with_random_rows(self.vectors_vocab, len(self), seed)
        if self.bucket and (used := self._subwords.used) is not None:
            is_new = np.zeros(self.bucket, bool)
            is_new[ngram_buckets(self.index_to_key, self._subwords)[0]] = True
            is_new[used] = False
            used = np.concatenate([used, np.flatnonzero(is_new).astype(np.uint32)])
            seed = None if seed is None else seed + 1
            rows = with_random_rows(self._subwords.vectors, len(used), seed)
            self._subwords = self._table(used, rows)
        self.allocate_vecattrs()
        if self._awaits_training:
            self.vectors = self.vectors_vocab.copy()
        else:
            self.adjust_vectors()

    def _reorder(self, rows: Array) -> None:
        super()._reorder(rows)
        self.vectors_vocab = self.vectors_vocab[rows]

    def _clear(self) -> None:
        super()._clear()
        self.vectors_vocab = self.vectors.copy()
        self._subwords = self._table(np.zeros(0, np.uint32), self.vectors.copy())

    def _take(self, weights: Weights) -> None:
        super()._take(weights)
        self._awaits_training = False
        if weights.subwords is None or weights.own_vectors is None:
            self.vectors_vocab = self.vectors
            return
        self.vectors_vocab = overwritten(self.vectors_vocab, weights.own_vectors)
        rows = overwritten(self._subwords.vectors, weights.subwords.vectors)
        self._subwords = replace(weights.subwords, vectors=rows)

    def _weights(self) -> Weights:
        weights = super()._weights()
        if not self.bucket:
            return weights
        own = self.vectors_vocab if len(self.vectors_vocab) == len(weights.vectors) else None
        return replace(weights, subwords=self._subwords, own_vectors=own)

    @classmethod
    def _restore(cls: type[_Self], weights: Weights, state: dict[str, Any]) -> _Self:
        table, own = weights.subwords, weights.own_vectors
        keyed = cls(weights.vectors.shape[1], *(table.rule if table else (0, 0, 0)))
        keyed._fill(weights, state)
        keyed._subwords = table or keyed._subwords
        keyed.vectors_vocab = own if table and own is not None else weights.vectors
        return keyed


class FastText(Word2Vec):
    """gensim's `FastText`, which has `Word2Vec`'s defaults rather than Facebook's."""

    wv: FastTextKeyedVectors
    _keyed_class = FastTextKeyedVectors

    def __init__(
        self,
        sentences: Any = None,
        corpus_file: AnyPath | None = None,
        sg: int = 0,
        hs: int = 0,
        vector_size: int = 100,
        alpha: float = 0.025,
        window: int = 5,
        min_count: int = 5,
        max_vocab_size: int | None = None,
        word_ngrams: int = 1,
        sample: float = 1e-3,
        seed: int | None = 1,
        workers: int = 3,
        min_alpha: float = 0.0001,
        negative: int = 5,
        ns_exponent: float = 0.75,
        cbow_mean: int = 1,
        hashfxn: Any = hash,
        epochs: int = 5,
        null_word: int = 0,
        min_n: int = 3,
        max_n: int = 6,
        sorted_vocab: int = 1,
        bucket: int = 2_000_000,
        trim_rule: TrimRule | None = None,
        batch_words: int = MAX_WORDS_IN_BATCH,
        callbacks: Iterable[Any] = (),
        max_final_vocab: int | None = None,
        shrink_windows: bool = True,
    ) -> None:
        shared = {name: value for name, value in locals().items() if name not in _NOT_WORD2VECS}
        _check_word_ngrams(word_ngrams)
        self.word_ngrams = word_ngrams
        self.wv = FastTextKeyedVectors(int(vector_size), min_n, max_n, bucket)
        has_corpus = sentences is not None or corpus_file is not None
        self.wv._awaits_training = has_corpus and not callbacks and type(self) is FastText
        super().__init__(**shared)
        if self.wv._awaits_training:  # there was nothing to learn
            self.wv._awaits_training = False
            self.wv.adjust_vectors()

    @staticmethod
    def load_fasttext_format(model_file: AnyPath, encoding: str = "utf8") -> FastText:
        return load_facebook_model(model_file, encoding)

    def _input_sizes(self, matrix: int) -> dict[str, int]:
        sizes = {"syn0_vocab": matrix}
        if self.wv.bucket:
            sizes["syn0_ngrams"] = 4 * self.wv.bucket * self.vector_size
            sizes["buckets_word"] = 64 + sum(100 + each.nbytes for each in self.wv.buckets_word)
        return sizes

    def _frozen_keys(self) -> list[Any]:
        if (self.wv.vectors_vocab_lockf != 1).any() or (self.wv.vectors_ngrams_lockf != 1).any():
            raise NotImplementedError(
                "vectors_vocab_lockf and vectors_ngrams_lockf must stay 1; "
                "wordvec_rs.train(init=..., freeze=...) can keep words fixed"
            )
        return []


def ft_ngram_hashes(word: str, minn: int, maxn: int, num_buckets: int) -> list[int]:
    """The bucket of each of a word's n-grams."""
    table = Subwords(max(minn, 1), maxn, num_buckets, None, np.zeros((0, 0), np.float32))
    return [bucket for _, bucket in table.ngrams(word)]


def _check_word_ngrams(word_ngrams: int) -> None:
    if word_ngrams != 1:
        raise NotImplementedError(f"word_ngrams must be 1, as in gensim, not {word_ngrams}")


def _read(path: AnyPath, encoding: str) -> Weights:
    weights = Weights.load(path, format="fasttext", encoding=encoding, errors="backslashreplace")
    return weights.writable()


def load_facebook_vectors(path: AnyPath, encoding: str = "utf-8") -> FastTextKeyedVectors:
    return FastTextKeyedVectors._restore(_read(path, encoding), {})


def load_facebook_model(path: AnyPath, encoding: str = "utf-8") -> FastText:
    """A model from fastText's `.bin`, ready to train further."""
    if not (weights := _read(path, encoding)).options:
        raise NotImplementedError(
            f"{path} is a supervised model; load_facebook_vectors gives its word vectors"
        )
    # gensim takes `negative` from the file even where fastText did not use it.
    return FastText._restore(
        weights, {"attributes": {"negative": weights.options.get("negative", 0)}}
    )


def save_facebook_model(
    model: FastText,
    path: PathOrFile,
    encoding: str = "utf-8",
    lr_update_rate: int = 100,
    word_ngrams: int = 1,
) -> None:
    _check_word_ngrams(word_ngrams)
    if codecs.lookup(encoding).name != "utf-8":
        raise NotImplementedError(
            f"n-grams are hashed as UTF-8, so encoding cannot be {encoding!r}"
        )
    model._weights().to_embeddings(copy=False).export(path, "fasttext")
