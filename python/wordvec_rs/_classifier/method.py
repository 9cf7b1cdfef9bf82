"""What the core's trainer needs for a classifier, and what is made of its tables."""

import math
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .. import _core
from .._embeddings import Embeddings
from .._model.huffman import fasttext_tree
from .._model.report import Report
from .._train.method import Method, Model, Tables, Training, digest
from .._train.settings import LossSettings, RowLists, SgdSettings
from .._utils.arrays import Floats, Rows
from .._utils.resources import Resources
from ..corpus import Corpus, Reading
from . import first_rows
from .arrays import ClassifierArrays
from .compaction import compacted
from .examples import Labeling
from .features import BIAS_WEIGHT, TextFeatures, choose_features, encoded
from .labels import Labels
from .model import Classifier
from .options import SQUARED, ClassifierOptions
from .regressor import Regressor

INPUT_RATES = {
    "hinge": 0.3,
    SQUARED: 0.3,
    "softmax": 4,
    "one-vs-all": 5,
    "hierarchical": 2,
    "negative": 2,
}
"""Under TF-IDF, what `learning_rate=1` stands for. A logit has further to go than a margin."""
_UNTRAINED_QUADRATIC = 0.5
_TOKENS_PER_EXAMPLE = 64
"""The schedule shares out work by tokens of word2vec, and an example costs about so many."""
_MOST_LABELS = 12
_BINARY_LOSSES = {"hinge": "hinge", "one-vs-all": "logistic", SQUARED: SQUARED}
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
    overlap: float | None
    example_tokens: int
    input_radius: float
    input_rate: float
    output_rate: float
    losses: LossSettings
    sgd: SgdSettings


class LabelLists(NamedTuple):
    lists: RowLists
    counts: NDArray[np.uint64]
    same_label: float
    tree: Rows | None
    values: Floats | None
    weights: Floats | None


class ClassifierSetup(NamedTuple):
    settings: ClassifierSettings
    examples: _core.Examples
    frequencies: NDArray[np.uint32]
    labels: LabelLists


class TextMethod(Method[Model]):
    """What classifiers and regressors share."""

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
        if labels.values is not None and options.loss in ("hierarchical", "negative"):
            raise ValueError(
                f'loss={options.loss!r} cannot learn from probabilities; pass loss="softmax"'
            )
        self._corpus, self._labels = corpus, labels
        self._options, self._init, self._resources = options, init, resources
        self._tokenize = self._reading.tokenize if callable(self._reading.tokenize) else None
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
        graded = {"values_hash": labels.values, "weights_hash": labels.weights}
        facts = {name: digest(array) for name, array in graded.items() if array is not None}
        return (
            self._stored_options
            | facts
            | {
                "corpus_fingerprint": self._corpus.fingerprint,
                "labels_hash": digest(
                    repr(labels.names).encode(), labels.rows, labels.starts, ends
                ),
                "init_hash": None if self._init is None else digest(self._init._vectors),
            }
        )

    def start(self) -> Training:
        with self._resources.progress.timing("preparing"):
            self.features, self._frequencies = self._choose_features()
            init, features, labels = self._init, self.features, self._trained_labels()
            resources = self._resources
            self._examples = _core.Examples(
                features.featurizer,
                encoded(self._corpus),
                resources.memory_limit // _RESIDENT_SHARE,
                resources.temp_dir,
                resources.workers,
            )
            trainer = self._trainer(labels, self._options)
            if features.rule.is_tfidf:
                codes = first_rows.fix_outputs(trainer, self._options, self._tree)
                if init is not None:
                    rows = first_rows.regressed(init, features, self._corpus, labels, codes)
                    trainer.write("inputs", *rows)
            elif init is not None:
                for rows in first_rows.copied(init, features):
                    trainer.write("inputs", *rows)
        visits, untrained = self._corpus.documents, self._untrained_loss()
        if labels.weights is not None:
            visits = int(np.ceil(labels.weights.astype(np.float32)).sum(dtype=float))
        return Training(trainer, self._options, untrained, visits, "texts", _TOKENS_PER_EXAMPLE)

    def _trained_labels(self) -> Labels:
        """As the epochs are to see them."""
        return self._labels

    def _arrays(self, tables: Tables, report: Report) -> ClassifierArrays:
        trained = (report.tokens - report.tokens_dropped) * len(report.loss)
        details = report.details | {"features": len(self.features)}
        return ClassifierArrays(
            self.features,
            tables["inputs"],
            tables["contexts" if self._tree is None else "nodes"],
            self._labels.names,
            self._labels.counts,
            self._tree,
            dict(self._stored_options),
            replace(report, tokens_trained=trained, details=details),
        )

    def _trainer(self, labels: Labels, options: ClassifierOptions) -> _core.Trainer:
        features, resources = self.features, self._resources
        lists, counts = RowLists(labels.rows, labels.starts), labels.counts.astype(np.uint64)
        values, weights = (
            None if each is None else each.astype(np.float32)
            for each in (labels.values, labels.weights)
        )
        setup = ClassifierSetup(
            settings=self._settings(options, resources.workers),
            examples=self._examples,
            frequencies=self._frequencies,
            labels=LabelLists(lists, counts, self._same_label(), self._tree, values, weights),
        )
        # Validation holds the best epoch's tables, and a snapshot of the present ones.
        copies, also = (3, ", with validation,") if self.validation else (1, "")
        what = f"training {len(features):,} features at dim={options.dim}{also}"
        advice = "lower dim, buckets or word_ngrams, or raise min_count"
        return _core.Trainer(
            "classifier",
            setup,
            require=lambda tables, rest: resources.require(copies * tables + rest, what, advice),
        )

    def _same_label(self) -> float:
        """The chance that two texts have the same label. Where few labels are scored, a batch gains
        nothing, and an infinite one keeps each text apart."""
        shares = self._labels.shares
        is_shared = self._options.loss in ("hierarchical", "negative")
        return math.inf if is_shared else float(shares @ shares)

    def _choose_features(self) -> tuple[TextFeatures, NDArray[np.uint32]]:
        return choose_features(self._corpus, self._options, self._init, self._resources)

    def _settings(self, options: ClassifierOptions, workers: int) -> ClassifierSettings:
        labels, loss = self._labels, options.loss
        is_mean = options.weighting == "mean"
        input_rate, most_labels = (1.0, 1) if is_mean else (INPUT_RATES[loss], _MOST_LABELS)
        overlap = None
        if loss in ("hinge", SQUARED) and (idf := self.features.idf) is not None:
            overlap = _overlap(idf, self._frequencies / self._corpus.documents)
        negative = options.negative if loss == "negative" else 0
        takes_all = loss in _BINARY_LOSSES or labels.values is not None
        return ClassifierSettings(
            one_vs_all=_BINARY_LOSSES.get(loss),
            dropout=options.dropout,
            most_labels=len(labels.names) if takes_all else most_labels,
            overlap=overlap,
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
        if options.loss in ("hinge", SQUARED):
            return _UNTRAINED_QUADRATIC
        if self._init is not None:  # long vectors make the first steps noisy, with no lasting harm
            return math.inf
        decisions = {
            "one-vs-all": labels * self._corpus.documents / len(self._labels.rows),
            "negative": 1 + options.negative,
        }
        return math.log(2) * decisions.get(options.loss, 2 + math.log2(labels))


def _overlap(idf: Floats, shares: NDArray[np.float64]) -> float:
    """About the mean product of two texts' weights. `shares` says how many of the texts have each
    feature, of which the first is the bias."""
    means = shares[1:] * idf[1:]
    return float(idf[0] ** 2 + means @ means / max(float(means @ idf[1:]), 1e-9))


class ClassifierMethod(TextMethod[Classifier]):
    def draft(self, tables: Tables, report: Report) -> Classifier:
        return Classifier(self._arrays(tables, report), self._tokenize)

    def finish(self, tables: Tables, report: Report) -> Classifier:
        arrays = self._arrays(tables, report)
        return Classifier(
            compacted(arrays) if arrays.features.rule.is_tfidf else arrays, self._tokenize
        )


class RegressorMethod(TextMethod[Regressor]):
    """It trains on values with a mean of 0 and a variance of 1, so that their unit is no matter."""

    def _trained_labels(self) -> Labels:
        values, weights = self._labels.values, self._labels.weights
        assert values is not None
        self._mean = float(np.average(values, weights=weights))
        spread = math.sqrt(np.average((values - self._mean) ** 2, weights=weights))
        self._unit = max(spread, 1e-7 * abs(self._mean)) or 1.0
        return replace(self._labels, values=(values - self._mean) / self._unit)

    def finish(self, tables: Tables, report: Report) -> Regressor:
        tables["contexts"] *= self._unit
        tables["inputs"][0] += self._mean / BIAS_WEIGHT / tables["contexts"][0]
        return Regressor(self._arrays(tables, report), self._tokenize)
