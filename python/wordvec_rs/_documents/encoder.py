"""A static encoder: a text is the sum of its words' vectors, each of which holds its own weight.

A word outside the vocabulary is made of its character n-grams. One that training never saw has a
row that its hash decides, so even a new name matches itself.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Annotated, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .. import _core
from .._model.arrays import ModelArrays
from .._model.subwords import ngram_buckets
from .._options import Options, resolve
from .._options.resolver import flag, integer, number
from .._utils.arrays import Floats, blocks
from .._utils.resources import Resources
from .._vocabulary import Vocabulary
from ..corpus import Corpus
from .frequencies import TermFrequencies, zeros


class Texts(NamedTuple):
    """Documents as an encoder has read them."""

    words: Corpus
    tokens: Corpus
    """What the encoder sums: the words, unless it has a pretrained tokenizer."""

    @property
    def documents(self) -> int:
        return self.words.documents


@dataclass(frozen=True, kw_only=True)
class Pooling(Options):
    """How word vectors become a text's. The words' options hold this under "pooling"."""

    sublinear_tf: Annotated[bool, flag("count a word n times in a text as 1 + ln n")] = True
    normalize: Annotated[bool, flag("scale the sum to length 1, and not to the mean")] = True
    unknown_weight: Annotated[float, number("the length of a word made of random n-grams", 0)] = 1.0
    seed: Annotated[int, integer("of the rows of unseen n-grams", 0, 2**64 - 1)] = 0
    trained_dim: Annotated[int, integer("at which those have length 1", 1, 65_536)] = 1
    max_length: Annotated[int | None, integer("the most tokens of a pretrained tokenizer", 1)] = (
        None
    )
    skip_unknown: Annotated[bool, flag("leave out that tokenizer's unknown token")] = False


class Spelling:
    """The matrix of some words by their n-grams, in which each word has length 1."""

    def __init__(self, words: Vocabulary, rule: tuple[int, int, int]) -> None:
        buckets, starts = ngram_buckets(words.packed, rule)
        self.buckets, places, self.users = np.unique(buckets, False, True, True)
        self.sizes = np.diff(starts).astype(np.float32)
        self._scales = self.sizes.clip(min=1)[:, None] ** np.float32(-0.5)
        self._cells = TermFrequencies(places, starts[1:], np.arange(len(self.buckets)))

    def compose(self, ngrams: Floats, workers: int) -> Floats:
        """A row for each word, from one for each of `buckets`."""
        words = self._cells.sum_words(ngrams, workers)
        words *= self._scales
        return words

    def share(self, words: Floats) -> Floats:
        """A row for each of `buckets`: the mean of its shares in the words that have it."""
        ngrams = self._cells.sum_documents(words * self._scales, len(self.buckets))
        ngrams /= self.users.astype(np.float32)[:, None]
        return ngrams


@dataclass(frozen=True)
class Encoder:
    words: ModelArrays

    @cached_property
    def pooling(self) -> Pooling:
        return resolve(Pooling, {}, dict(self.words.options["pooling"]))

    @property
    def dim(self) -> int:
        return int(self.words.vectors.shape[1])

    def encode(self, corpus: Corpus, resources: Resources) -> Floats:
        """A row for each document. One with no word of the vocabulary gets zeros."""
        rows, sublinear = (
            self.words.vocabulary.find_all(corpus.vocabulary),
            self.pooling.sublinear_tf,
        )
        sums: Floats = zeros((corpus.documents, self.dim), np.float32, resources)
        known = TermFrequencies.of(corpus, rows, sublinear)
        known.sum_words(self.words.vectors, resources.workers, sums)
        has_words = np.asarray(sums.any(axis=1))
        if self.words.subwords and len(unknown := np.flatnonzero(rows < 0)):
            table = self.compose(corpus.vocabulary.take(unknown), resources.workers)
            places = np.where(rows < 0, np.cumsum(rows < 0) - 1, -1)
            TermFrequencies.of(corpus, places, sublinear).sum_words(table, resources.workers, sums)
        sizes = np.diff(corpus.document_ends, prepend=np.uint64(0)).astype(np.float32)
        for run in blocks(*sums.shape):
            if self.pooling.normalize:
                sizes[run] = np.sqrt(np.square(sums[run]).sum(axis=1))
            sums[run] /= np.where(has_words[run] & (sizes[run] > 0), sizes[run], np.inf)[:, None]
        return sums

    def compose(self, words: Vocabulary, workers: int) -> Floats:
        """The vectors of words outside the vocabulary."""
        assert self.words.subwords
        spelling = Spelling(words, self.words.subwords.rule)
        vectors = spelling.compose(self.ngram_rows(spelling.buckets), workers)
        vectors *= self.pooling.unknown_weight
        return vectors

    def ngram_rows(self, buckets: NDArray[np.uint32]) -> Floats:
        assert self.words.subwords
        rows, table = self.words.subwords.rows_of(buckets), self.random_rows(buckets)
        table[rows >= 0] = self.words.subwords.vectors[rows[rows >= 0]]
        return table

    def random_rows(self, labels: NDArray[np.uint32]) -> Floats:
        rows = _core.random_signs(labels, self.pooling.trained_dim, self.pooling.seed)
        return np.ascontiguousarray(rows[:, : self.dim])

    def truncated(self, dim: int) -> "Encoder":
        words, ngrams = self.words, self.words.subwords
        ngrams = ngrams and replace(ngrams, vectors=ngrams.vectors[:, :dim].copy())
        vectors, options = words.vectors[:, :dim].copy(), words.options | {"dim": dim}
        return Encoder(replace(words, vectors=vectors, subwords=ngrams, options=options))
