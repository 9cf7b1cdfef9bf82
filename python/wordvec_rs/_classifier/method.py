"""What the core's trainer needs for a classifier, and what is made of its tables."""

import math
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .. import _core
from .._embeddings import Embeddings
from .._formats.keys import converted
from .._model.huffman import fasttext_tree
from .._model.report import Report
from .._model.subwords import END_OF_SENTENCE
from .._train.method import Method, Tables, Training, digest
from .._train.settings import LossSettings, RowLists, SgdSettings
from .._utils.arrays import Floats, Rows
from .._utils.resources import Resources
from .._vocabulary import Vocabulary
from ..corpus import Corpus, Reading
from . import pretrained, stability
from .arrays import ClassifierArrays, Encoded, FeatureRule, Features, encoded
from .examples import Labeling
from .labels import Labels
from .model import Classifier
from .options import ClassifierOptions

INPUT_RATES = {"hinge": 0.3, "softmax": 4, "one-vs-all": 5, "hierarchical": 2, "negative": 2}
"""Under TF-IDF, what `learning_rate=1` stands for. A logit has further to go than a margin."""
_LOGITS_PER_MARGIN = 5
_UNTRAINED_HINGE = 0.5
_NGRAM_FACTORS = {"subword": 0.3, "word_ngram": 0.5}
_BIAS_WEIGHT = 0.3
_SHARED_COORDINATE = 0.3
_TOKENS_PER_EXAMPLE = 64
"""The schedule shares out work by tokens of word2vec, and an example costs about so many."""
_MOST_LABELS = 12
_BINARY_LOSSES = {"hinge": "hinge", "one-vs-all": "logistic"}
_RESIDENT_SHARE = 8


class Examples(NamedTuple):
    """Texts with their labels, and how both were read."""

    corpus: Corpus
    labels: Labels
    reading: Reading
    labeling: Labeling


class ClassifierSettings(NamedTuple):
    """`src/classifier/objective.rs` explains each."""

    one_vs_all: str | None
    dropout: float
    most_labels: int
    batch_examples: int
    most_in_flight: int | None
    example_tokens: int
    input_radius: float
    input_rate: float
    output_rate: float
    losses: LossSettings
    sgd: SgdSettings


class LabelLists(NamedTuple):
    lists: RowLists
    counts: NDArray[np.uint64]
    tree: Rows | None


class ClassifierSetup(NamedTuple):
    settings: ClassifierSettings
    featurizer: _core.Featurizer
    documents: Encoded
    frequencies: NDArray[np.uint32]
    labels: LabelLists
    resident: int
    """Bytes of the examples that stay in memory. The rest go to `temp_dir`."""
    temp_dir: Path


class ClassifierMethod(Method[Classifier]):
    def __init__(
        self,
        examples: Examples,
        options: ClassifierOptions,
        init: Embeddings | None,
        resources: Resources,
    ) -> None:
        corpus, labels, self._reading, labeling = examples
        if options.loss not in _BINARY_LOSSES and not np.diff(labels.starts).all():
            raise ValueError(
                f"loss={options.loss!r} cannot learn from texts that have no label; "
                'pass loss="one-vs-all"'
            )
        self._corpus, self._labels = corpus, labels
        self._options, self._init, self._resources = options, init, resources
        self._tree = fasttext_tree(labels.counts) if options.loss == "hierarchical" else None
        splitting = {name: v for name, v in self._reading.stored.items() if name != "boundary"}
        self._stored_options = options.stored() | splitting
        self._stored_options |= {
            "label_prefix": labeling.label_prefix,
            "label_separator": labeling.label_separator,
            "multi_label": not labels.exclude_each_other,
        }
        kept = corpus.kept(options.min_count, options.max_vocab)
        self.keys = labels.names
        self.report = Report(
            tokens=corpus.tokens,
            sentences=corpus.sentences,
            words=kept,
            words_dropped=corpus.distinct - kept,
            tokens_dropped=corpus.tokens - int(corpus.counts[:kept].sum()),
            fingerprint=corpus.fingerprint,
            details={"examples": corpus.documents, "labels": len(labels.names)},
        )

    def identity(self) -> dict[str, Any]:
        labels, ends = self._labels, self._corpus.document_ends
        return self._stored_options | {
            "corpus_fingerprint": self._corpus.fingerprint,
            "labels_hash": digest(repr(labels.names).encode(), labels.rows, labels.starts, ends),
            "init_hash": None if self._init is None else digest(self._init.vectors),
        }

    def start(self) -> Training:
        with self._resources.progress.timing("preparing"):
            trainer = self._trainer()
            self._start_rows(trainer)
        texts, untrained = self._corpus.documents, self._untrained_loss()
        return Training(trainer, self._options, untrained, texts, "texts", _TOKENS_PER_EXAMPLE)

    def finish(self, tables: Tables, report: Report) -> Classifier:
        trained = (report.tokens - report.tokens_dropped) * len(report.loss)
        details = report.details | {"features": len(self.features)}
        arrays = ClassifierArrays(
            self.features,
            tables["inputs"],
            tables["contexts" if self._tree is None else "nodes"],
            self._labels.names,
            self._labels.counts,
            self._tree,
            dict(self._stored_options),
            replace(report, tokens_trained=trained, details=details),
        )
        tokenize = self._reading.tokenize
        return Classifier(arrays, tokenize if callable(tokenize) else None)

    def _trainer(self) -> _core.Trainer:
        corpus, labels, resources = self._corpus, self._labels, self._resources
        options = self._options
        self.features, frequencies = _features(corpus, options, self._init, resources)
        lists = RowLists(labels.rows, labels.starts)
        setup = ClassifierSetup(
            settings=self._settings(frequencies, resources.workers),
            featurizer=self.features.featurizer,
            documents=encoded(corpus),
            frequencies=frequencies,
            labels=LabelLists(lists, labels.counts.astype(np.uint64), self._tree),
            resident=resources.memory_limit // _RESIDENT_SHARE,
            temp_dir=resources.temp_dir,
        )
        # Validation holds the best epoch's tables, and a snapshot of the present ones.
        copies, also = (3, ", with validation,") if self.validation else (1, "")
        what = f"training {len(self.features):,} features at dim={options.dim}{also}"
        advice = "lower dim, buckets or word_ngrams, or raise min_count"
        return _core.Trainer(
            "classifier",
            setup,
            require=lambda tables, rest: resources.require(copies * tables + rest, what, advice),
        )

    def _start_rows(self, trainer: _core.Trainer) -> None:
        corpus, labels, options, init = self._corpus, self._labels, self._options, self._init
        if self.features.rule.is_tfidf:
            codes = self._start_outputs(trainer) * (
                1 if options.loss == "hinge" else _LOGITS_PER_MARGIN
            )
            if init is not None:
                codes = pretrained.label_codes(codes, self._tree)
                start = pretrained.regressed(init, self.features, corpus, labels, codes)
                trainer.write("inputs", *start)
        elif init is not None:
            for rows, vectors in pretrained.copied(init, self.features):
                trainer.write("inputs", rows, vectors)

    def _settings(self, frequencies: NDArray[np.uint32], workers: int) -> ClassifierSettings:
        labels, options, loss = self._labels, self._options, self._options.loss
        if options.deterministic:
            workers = stability.deterministic_workers(labels, options, workers)
        is_mean = options.weighting == "mean"
        input_rate, most_labels = (1.0, 1) if is_mean else (INPUT_RATES[loss], _MOST_LABELS)
        batch, in_flight = stability.batch_examples(labels, options, workers), None
        if loss == "hinge" and (idf := self.features.idf) is not None:
            input_rate *= stability.hinge_damping(labels, options)
            overlap = stability.overlap(idf, frequencies / self._corpus.documents)
            most, in_flight = stability.hinge_batches(labels, options, input_rate, overlap)
            batch = min(batch, most)
        negative = options.negative if loss == "negative" else 0
        return ClassifierSettings(
            one_vs_all=_BINARY_LOSSES.get(loss),
            dropout=options.dropout,
            most_labels=len(labels.names) if loss in _BINARY_LOSSES else most_labels,
            batch_examples=batch,
            most_in_flight=in_flight,
            example_tokens=_TOKENS_PER_EXAMPLE,
            input_radius=1 / options.dim if is_mean else 0,
            input_rate=input_rate,
            output_rate=1 if is_mean else 0,
            losses=LossSettings(negative, ns_exponent=0.5, softmax=loss == "softmax"),
            sgd=SgdSettings.of(options, workers),
        )

    def _untrained_loss(self) -> float:
        """For each label of a text. Steps are bounded, so a run can diverge and stay finite."""
        labels, options = len(self._labels.names), self._options
        if options.loss == "hinge":
            return _UNTRAINED_HINGE
        if self._init is not None:  # long vectors make the first steps noisy, with no lasting harm
            return math.inf
        decisions = {
            "one-vs-all": labels * self._corpus.documents / len(self._labels.rows),
            "negative": 1 + options.negative,
        }
        return math.log(2) * decisions.get(options.loss, 2 + math.log2(labels))

    def _start_outputs(self, trainer: _core.Trainer) -> Floats:
        name = "contexts" if self._tree is None else "nodes"
        rows, dim = trainer.shapes()[name]
        codes = _output_codes(rows, dim, self._options.seed)
        if self._options.loss in ("one-vs-all", "negative"):
            # From even odds, the many absent labels would make the first steps huge.
            if rows > dim:
                codes[:, 0] = _SHARED_COORDINATE
            absent = self._options.negative if self._options.loss == "negative" else rows
            odds = np.full(rows, -math.log(absent))
            bias = np.linalg.lstsq(codes, odds, rcond=None)[0] / _BIAS_WEIGHT
            trainer.write("inputs", np.arange(1), bias[None].astype(np.float32))
        trainer.write(name, np.arange(rows), codes)
        return codes


def _output_codes(rows: int, dim: int, seed: int) -> Floats:
    """Unit rows that are orthogonal, or as nearly so as `dim` allows. Over orthogonal ones, the
    classifier is an ordinary linear model."""
    draws = np.random.default_rng(seed).standard_normal((max(rows, dim), min(rows, dim)))
    if rows <= dim:
        return np.linalg.qr(draws)[0].T.astype(np.float32)
    codes = np.linalg.qr(draws)[0]
    codes /= np.linalg.norm(codes, axis=1, keepdims=True)
    return codes.astype(np.float32)


def _features(
    corpus: Corpus, options: ClassifierOptions, init: Embeddings | None, resources: Resources
) -> tuple[Features, NDArray[np.uint32]]:
    """The features that get rows, the bias first and then the commonest, and how many texts have
    each."""
    kept = corpus.vocabulary.head(corpus.kept(options.min_count, options.max_vocab))
    words = converted(kept, str, "the texts")
    words = _extended(words, Vocabulary.from_keys([END_OF_SENTENCE], [corpus.documents]))
    if init is not None:
        pretrained = converted(init._arrays.vocabulary, str, "init")
        words = _extended(words, pretrained.with_counts(np.ones(len(pretrained))))
    min_n, max_n = options.subwords or (0, 0)
    buckets = options.buckets if max_n or options.word_ngrams > 1 else 0
    resources.require(
        8 * (len(words) + buckets), f"counting n-grams in {buckets:,} buckets", "lower buckets"
    )
    rule = FeatureRule(min_n, max_n, buckets, options.word_ngrams, "mean")
    counts = Features(rule, words, None).featurizer.frequencies(encoded(corpus), resources.workers)
    is_tfidf = options.weighting == "tfidf"
    is_used = counts >= (2 if is_tfidf else 1)
    is_used[: len(words)] = True
    used = np.flatnonzero(is_used).astype(np.uint32)
    used = used[np.argsort(~counts[used], kind="stable")]
    end = np.uint32(words.find(END_OF_SENTENCE))
    used = np.concatenate([[end], used[used != end]])
    if not is_tfidf:
        return Features(rule, words, used), counts[used]
    idf = 1 + np.log((1 + corpus.documents) / (1.0 + counts[used]))
    idf[0] = _BIAS_WEIGHT
    rule = replace(rule, weighting={"tfidf": _NGRAM_FACTORS})
    return Features(rule, words, used, idf.astype(np.float32)), counts[used]


def _extended(words: Vocabulary, more: Vocabulary) -> Vocabulary:
    return words.extended(more.take(np.flatnonzero(words.find_all(more) < 0)))
