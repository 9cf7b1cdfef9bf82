"""An encoder that is trained by contrast, on documents or on pairs.

A word starts as the sum of its n-grams' random rows, at the length of its IDF, which is TF-IDF in
few dimensions. The core moves the words. Each n-gram then takes a share of what its words have
learned, and gives it to all of them. That scores as well as moving n-grams in every batch, in a
quarter of the time.
"""

from __future__ import annotations

import math
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .. import _core
from .._embeddings import Embeddings
from .._model.arrays import ModelArrays
from .._model.report import Report
from .._model.subwords import Subwords
from .._options import Given
from .._train.method import Method, Tables, Training, digest
from .._train.settings import SgdSettings
from .._utils.arrays import Floats
from .._utils.resources import Resources
from .._vocabulary import Vocabulary
from ..corpus import Corpus
from .encoder import Encoder, Pooling, Spelling, Texts
from .frequencies import TermFrequencies
from .model import DocumentVectors, document_arrays
from .options import contrastive_options
from .terms import Terms

_PASSAGE_TOKENS = 1000
_QUERY_TOKENS = 12, 48
_TOKENS_PER_BATCH = 8192
"""What the core's schedule counts for a batch."""
_SHARED_CHANGE = 1.5
"""What a word takes from its n-grams, beside its own change."""
_LEADING_WEIGHT = 0.15
"""The share of the loss that falls on the first quarter of the vectors."""
_GAIN_POWER, _LEAST_GAIN = 0.5, 0.2
_WORD_LABELS = 1 << 31
"""Above every bucket. From here on, labels give random rows to words that have no n-grams."""


class Examples(NamedTuple):
    ids: NDArray[np.uint32]
    ends: NDArray[np.uint64]
    are_pairs: bool


class Level(NamedTuple):
    dim: int
    scale: float
    weight: float


class Settings(NamedTuple):
    batch: int
    levels: list[Level]
    sublinear: bool
    passage: int
    query: tuple[int, int]


class ContrastiveSetup(NamedTuple):
    texts: Examples
    weights: Floats
    chances: Floats
    settings: Settings
    sgd: SgdSettings


def levels_of(dim: int, scale: float) -> list[Level]:
    """The whole vector and its first quarter, in whole cache lines."""
    part = dim // 64 * 16
    leading = [Level(part, scale, _LEADING_WEIGHT)] if part else []
    return [*leading, Level(dim, scale, 1 - len(leading) * _LEADING_WEIGHT)]


class Contrastive(Method[DocumentVectors]):
    def __init__(
        self,
        documents: Texts,
        keys: Vocabulary,
        given: Given,
        resources: Resources,
        pairs: Corpus | None = None,
    ) -> None:
        """In `pairs`, queries and answers take turns. Without them, the documents are learned."""
        self._corpus = corpus = documents.tokens if pairs is None else pairs
        self._examples = Examples(corpus.ids, corpus.document_ends, pairs is not None)
        self._documents, self._resources = documents, resources
        self.keys = self._names = keys
        self._init: Encoder | None = given["init"]._encoder if "init" in given else None
        self._options = options = contrastive_options(
            given, corpus, pairs is not None, self._init and self._init.words
        )
        kept = corpus.kept(options.min_count, options.max_vocab)
        self._words = corpus.vocabulary.head(kept)
        self.report = Report(
            tokens=corpus.tokens,
            sentences=corpus.sentences,
            words=kept,
            words_dropped=corpus.distinct - kept,
            tokens_dropped=corpus.tokens - int(corpus.counts[:kept].sum()),
            fingerprint=corpus.fingerprint,
        )

    def identity(self) -> dict[str, Any]:
        return self._options.stored() | {
            "corpus_fingerprint": self._corpus.fingerprint,
            "document_ends_hash": digest(self._examples.ends),
            "pairs": self._examples.are_pairs,
            "init_hash": self._init and digest(self._init.words.vectors),
        }

    def start(self) -> Training:
        options, resources, count = self._options, self._resources, len(self._words)
        what, advice = f"training {count:,} words at dim={options.dim}", "lower max_vocab or dim"
        # Beside the table: where it started, the n-grams, and the changes of both.
        resources.require(5 * 4 * count * options.dim, what, advice)
        with resources.progress.timing("preparing"):
            texts = self._corpus.documents
            holders = TermFrequencies.of(self._corpus).holders(len(self._corpus.vocabulary))[:count]
            self._prepare(np.log((texts + 1) / (holders + 0.5)).astype(np.float32))
            in_batch = min(texts, options.batch_size * (1 + self._examples.are_pairs))
            settings = Settings(
                options.batch_size,
                levels_of(options.dim, options.scale),
                self._start.pooling.sublinear_tf,
                _PASSAGE_TOKENS,
                _QUERY_TOKENS,
            )
            chances = (holders * in_batch / texts).clip(max=1).astype(np.float32)
            sgd = SgdSettings.of(options, resources.workers)
            trainer = _core.Trainer(
                "contrastive",
                ContrastiveSetup(self._examples, self._weights, chances, settings, sgd),
                require=lambda tables, rest: resources.require(tables + rest, what, advice),
            )
            trainer.write("words", np.arange(count), self._first)
        worst_loss = math.log(options.batch_size) + options.scale
        steps = trainer.steps_per_epoch
        return Training(trainer, options, worst_loss, steps, "batches", _TOKENS_PER_BATCH)

    def _prepare(self, idfs: Floats) -> None:
        """Give each word a weight, and a first row of about length 1."""
        words, most_idf = self._words, math.log((self._corpus.documents + 1) / 1.5)
        self._start = start = self._init or self._untrained(most_idf)
        ngrams = start.words.subwords
        self._spelling = spelling = ngrams and Spelling(words, ngrams.rule)
        if spelling:
            self._ngrams, sizes = start.ngram_rows(spelling.buckets), spelling.sizes
            first = spelling.compose(self._ngrams, self._resources.workers)
        else:
            first, sizes = np.empty((len(words), start.dim), "f"), np.zeros(len(words), "f")
        bare = np.flatnonzero(sizes == 0)
        labels = _WORD_LABELS + len(start.words.vocabulary) + bare
        first[bare] = start.random_rows(labels.astype(np.uint32))
        weights = idfs * np.float32(start.pooling.unknown_weight / most_idf)

        self._old_rows = rows = start.words.vocabulary.find_all(words)
        known = start.words.vectors[rows[rows >= 0]]
        weights[rows >= 0] = lengths = _lengths(known)
        first[rows >= 0] = known / np.where(lengths > 0, lengths, 1)[:, None]
        self._first, self._weights, self._holding = first, weights, np.exp(-idfs)

    def _untrained(self, most_idf: float) -> Encoder:
        options, words = self._options, self._words.head(0)
        nothing, ngrams = np.empty((0, options.dim), np.float32), None
        if options.subwords:
            ngrams = Subwords(*options.subwords, options.buckets, np.empty(0, np.uint32), nothing)
        pooling = Pooling(
            unknown_weight=most_idf,
            seed=options.seed,
            trained_dim=options.dim,
        )
        stored = self._corpus.reading.stored | {"dim": options.dim, "pooling": pooling.stored()}
        return Encoder(
            ModelArrays(words, nothing, (), ngrams, options=stored, phrases=self._corpus.phrases)
        )

    def finish(self, tables: Tables, report: Report) -> DocumentVectors:
        old, blend, vectors = self._start.words, self._options.blend, tables["words"]
        vectors -= self._first
        weights = self._weights * self._gains(vectors) ** (_GAIN_POWER * (1 - blend))
        vectors *= blend
        ngrams = old.subwords
        if ngrams and self._spelling:
            shared = self._spelling.share(vectors)
            shared *= _SHARED_CHANGE
            vectors += self._spelling.compose(shared, self._resources.workers)
            shared += self._ngrams
            idle = np.flatnonzero(~np.isin(ngrams.buckets_of_rows(), self._spelling.buckets))
            used = np.concatenate([self._spelling.buckets, ngrams.buckets_of_rows()[idle]])
            ngrams = replace(ngrams, used=used, vectors=_stacked(shared, ngrams.vectors[idle]))
        vectors += self._first
        # Training lengthens the words of a topic. All of that growth would drown exact matches.
        lengths = _lengths(vectors)
        vectors *= (weights / np.sqrt(np.where(lengths > 0, lengths, 1)))[:, None]

        # An earlier model's words keep their rows, which a tokenizer's ids stand for.
        rows, words = self._old_rows, self._words
        if len(old.vocabulary):
            trained, vectors = vectors, np.concatenate([old.vectors, vectors[rows < 0]])
            vectors[rows[rows >= 0]] = trained[rows >= 0]
            words = old.vocabulary.extended(words.take(np.flatnonzero(rows < 0)))
        arrays = replace(old, vocabulary=words, vectors=vectors, subwords=ngrams, report=report)
        documents, resources, words_of = self._documents, self._resources, Embeddings._from_arrays
        with resources.progress.timing("indexing"):
            encoded = Encoder(arrays).encode(documents.tokens, resources)
            options = self._options.stored() | documents.words.reading.stored
            own = document_arrays(self._names, encoded, documents.words, options, report)
            terms = Terms.of(documents.words, resources)
        return DocumentVectors(words_of(own), words_of(arrays), terms=terms)

    def _gains(self, changes: Floats) -> Floats:
        """A word that goes with a topic is pulled one way, and travels far. Where little of its new
        direction is kept, that distance still says how much it should weigh."""
        distances = _lengths(changes)
        usual = float(np.average(distances, weights=self._holding))
        relative = distances / usual if usual else np.ones_like(distances)
        return np.asarray((relative + _LEAST_GAIN) / (1 + _LEAST_GAIN), np.float32)


def _lengths(rows: Floats) -> Floats:
    lengths: Floats = np.sqrt(np.einsum("ij,ij->i", rows, rows))
    return lengths


def _stacked(top: Floats, bottom: Floats) -> Floats:
    return np.concatenate([top, bottom]) if len(bottom) else top
