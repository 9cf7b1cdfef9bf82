"""What the core's trainer needs for a classifier, and what is made of its tables."""

import math
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .. import _core
from .._embeddings import Embeddings
from .._model.huffman import fasttext_tree
from .._model.report import Report
from .._train.method import Method, Tables, Training, digest
from .._train.settings import LossSettings, RowLists, SgdSettings
from .._utils.arrays import Floats, Rows
from .._utils.resources import Resources
from ..corpus import Corpus, Reading
from . import first_rows, stability
from .arrays import ClassifierArrays
from .examples import Labeling
from .features import Encoded, TextFeatures, choose_features, encoded
from .labels import Labels
from .model import Classifier
from .options import ClassifierOptions

INPUT_RATES = {"hinge": 0.3, "softmax": 4, "one-vs-all": 5, "hierarchical": 2, "negative": 2}
"""Under TF-IDF, what `learning_rate=1` stands for. A logit has further to go than a margin."""
_UNTRAINED_HINGE = 0.5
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
    values: Floats | None = None
    weights: Floats | None = None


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
            "init_hash": None if self._init is None else digest(self._init._vectors),
        }

    def start(self) -> Training:
        with self._resources.progress.timing("preparing"):
            trainer = self._trainer()
            init, features = self._init, self.features
            if features.rule.is_tfidf:
                codes = first_rows.fix_outputs(trainer, self._options, self._tree)
                if init is not None:
                    rows = first_rows.regressed(init, features, self._corpus, self._labels, codes)
                    trainer.write("inputs", *rows)
            elif init is not None:
                for rows in first_rows.copied(init, features):
                    trainer.write("inputs", *rows)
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
        self.features, frequencies = self._choose_features()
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

    def _choose_features(self) -> tuple[TextFeatures, NDArray[np.uint32]]:
        return choose_features(self._corpus, self._options, self._init, self._resources)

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
