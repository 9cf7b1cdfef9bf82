"""`train_classifier`: from labelled texts and the user's options to a classifier."""

from __future__ import annotations

import hashlib
import os
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from typing import Any, Literal, NoReturn

import numpy as np

from .. import _core
from .._embeddings import Embeddings, load, require_model
from .._io.atomic import AnyPath
from .._model.report import Report
from .._train.checkpoint import LossTotals, checkpoint_in
from .._train.epochs import Epoch, Run, mean_loss
from .._train.training import check_running
from .._utils.progress import log
from .._utils.resources import Resources
from .._utils.validation import check_count, check_number
from ..corpus import Corpus, Format, Reading, StopWords, Tokenize
from .arrays import ClassifierArrays
from .examples import PREFIX, Batch, Labeling, labeled_batches
from .labels import LabelCollector, Labels
from .method import ClassifierMethod
from .model import Classifier
from .options import DataSize, fit_to_data, resolve

PATIENCE = 5


def train_classifier(
    source: Any,
    labels: Any = None,
    *,
    preset: Literal["fasttext"] | None = None,
    loss: Literal["hinge", "softmax", "hierarchical", "one-vs-all", "negative"] | None = None,
    weighting: Literal["tfidf", "mean"] | None = None,
    dim: int | None = None,
    epochs: int | None = None,
    learning_rate: float | None = None,
    min_learning_rate: float | None = None,
    dropout: float | None = None,
    word_ngrams: int | None = None,
    subwords: tuple[int, int] | Literal[False] | None = None,
    buckets: int | None = None,
    min_count: int | None = None,
    max_vocab: int | None = None,
    min_label_count: int | None = None,
    negative: int | None = None,
    seed: int | None = None,
    deterministic: bool | None = None,
    init: Embeddings | AnyPath | None = None,
    validation: Any = None,
    patience: int | None = None,
    field: str | None = None,
    label: str | None = None,
    label_prefix: str = PREFIX,
    label_separator: str | None = None,
    unlabeled: Literal["error", "skip"] = "error",
    format: Format | None = None,
    tokenize: Tokenize | None = None,
    lowercase: bool | None = None,
    stop_words: StopWords | None = None,
    encoding: str = "utf-8",
    errors: str = "strict",
    workers: int | None = None,
    memory: int | str | None = None,
    temp_dir: AnyPath | None = None,
    checkpoint: AnyPath | None = None,
    checkpoint_every: float | None = None,
    progress: bool | None = None,
    on_epoch: Callable[[Epoch], object] | None = None,
    **unknown: NoReturn,
) -> Classifier:
    """Train a text classifier on fastText's `__label__` lines, on texts and their `labels`, or on
    records, whose `field` holds the text and whose `label` holds one label or a list.

    Options left as None are chosen from the data, and `classifier.options` shows the result.
    `init` gives pretrained word vectors. `validation` is more examples, or the share of these to
    hold out: training then stops after `patience` epochs without a better accuracy on them, and
    returns the best epoch's classifier.
    """
    given = {name: value for name, value in locals().items() if name != "unknown"}
    if isinstance(source, Corpus):
        stored = {name: source.options.get(name) for name in ("tokenize", "lowercase")}
        stored["tokenize"] = (
            _already_split if stored["tokenize"] == "custom" else stored["tokenize"]
        )
        given |= {name: value for name, value in stored.items() if given[name] is None}
        stop_words = source.options.get("stop_words") if stop_words is None else stop_words
    options = resolve(given, unknown)
    check_running({name: value for name, value in given.items() if value is not None})
    if patience is not None and validation is None:
        raise ValueError("patience applies only with validation=")
    patience = PATIENCE if patience is None else check_count("patience", patience)
    init = _pretrained(init)
    if init is not None and options["weighting"] == "mean":
        if dim not in (None, init.dim):
            raise ValueError(f"dim={dim} differs from the {init.dim} dimensions of init")
        options["dim"] = init.dim
    resources = Resources.resolve(workers, memory, temp_dir, progress)
    labeling = Labeling(label, label_prefix, label_separator, unlabeled)
    splitting = {name: options[name] for name in ("tokenize", "lowercase")}
    splitting |= {"stop_words": Reading(stop_words=stop_words).stop_words, "errors": errors}
    reading = Reading(field=field, format=format, encoding=encoding, **splitting)
    function = reading.tokenize if callable(reading.tokenize) else None
    options |= reading.stored | {"label_prefix": label_prefix, "label_separator": label_separator}
    del options["boundary"]
    _core.kernel_name()  # refuses a wrong WORDVEC_RS_SIMD before any work

    with checkpoint_in(checkpoint, checkpoint_every) as saved:
        batches = labeled_batches(source, labels, labeling, reading, resources)
        held_out: list[Batch] = []
        if isinstance(validation, float | int):
            share = check_number("validation", validation, 0, 0.9, above=True)
            batches = _holding_out(batches, share, options["seed"], held_out)
        elif validation is not None:
            held_out = _read_validation(validation, labeling, reading, resources)
        collector = LabelCollector()
        corpus = Corpus.read(collector.texts(batches), resources, **splitting)
        targets, has_label = collector.finish(options["min_label_count"])
        if not has_label.all():
            corpus = corpus.select(has_label, temp_dir=temp_dir)
        size = DataSize(corpus.documents, corpus.tokens, len(targets.names))
        options = fit_to_data(options, size) | {"multi_label": len(targets.rows) > size.examples}
        with resources.progress.timing("preparing"):
            method = ClassifierMethod(corpus, targets, options, init, resources)
        if saved:
            saved.identify(options | _identity(corpus, targets, init, options, resources))
        stopping = EarlyStopping(held_out, patience, resources.workers)

        def describe(arrays: ClassifierArrays, epochs: list[LossTotals]) -> Classifier:
            report = _report(corpus, arrays, epochs, resources, threads)
            return Classifier(replace(arrays, report=report), function)

        def after_epoch(epoch: Epoch) -> None:
            if held_out:
                stopping.judge(epoch)
            if on_epoch:
                on_epoch(epoch)

        threads = int(method.trainer.facts()["threads"])
        ceiling = method.loss_ceiling
        run = Run(method, method, options, resources, describe, ceiling, after_epoch, saved)
        return stopping.best_of(run.to_the_end())


class EarlyStopping:
    def __init__(self, batches: list[Batch], patience: int, workers: int) -> None:
        self._batches, self._patience, self._workers = batches, patience, workers
        self._scores: list[float] = []
        self._best: Classifier | None = None
        self._best_epoch = 0

    def judge(self, epoch: Epoch) -> None:
        classifier: Classifier = epoch.snapshot()
        accuracy = classifier._evaluate(self._batches, 1, 0.0, self._workers).accuracy
        log.info("epoch %d: validation accuracy %.4f", epoch.number, accuracy)
        # Of equals the later is kept, whose learning rate was lower.
        if accuracy >= max(self._scores, default=0):
            self._best, self._best_epoch = classifier, epoch.number
        self._scores.append(accuracy)
        if len(self._scores) - 1 - int(np.argmax(self._scores)) >= self._patience:
            epoch.stop()

    def best_of(self, last: Classifier) -> Classifier:
        if self._best is None or last.report is None:
            return last
        facts = {"validation_accuracy": self._scores, "best_epoch": self._best_epoch}
        report = replace(last.report, details=last.report.details | facts)
        return Classifier(replace(self._best._arrays, report=report), last._tokenize)


def _already_split(text: str) -> NoReturn:
    raise ValueError("the Corpus was split by a function; apply it, and pass lists of tokens")


def _pretrained(init: Any) -> Embeddings | None:
    if init is None:
        return None
    model: Embeddings = load(init) if isinstance(init, str | os.PathLike) else init
    require_model(model, "init")
    return model


def _read_validation(
    validation: Any, labeling: Labeling, reading: Reading, resources: Resources
) -> list[Batch]:
    if isinstance(validation, tuple):  # texts and labels, even where training read records
        labeling, reading = replace(labeling, label=None), replace(reading, field=None)
    return list(labeled_batches(validation, None, labeling, reading, resources))


def _holding_out(
    batches: Iterable[Batch], share: float, seed: int, held_out: list[Batch]
) -> Iterator[Batch]:
    random = np.random.default_rng(seed)
    for batch in batches:
        is_held = random.random(len(batch.texts)) < share
        if is_held.any():
            held_out.append(batch.select(np.flatnonzero(is_held).tolist()))
        yield batch.select(np.flatnonzero(~is_held).tolist())
    if not held_out:
        raise ValueError(f"validation={share} holds out none of so few texts; raise it")


def _identity(
    corpus: Corpus,
    labels: Labels,
    init: Embeddings | None,
    options: dict[str, Any],
    resources: Resources,
) -> dict[str, Any]:
    """What a checkpoint must share with the call that resumes it, beside the options."""
    digest = hashlib.blake2b(repr(labels.names).encode(), digest_size=8)
    for array in (labels.rows, labels.starts, corpus.document_ends):
        digest.update(array.data)
    vectors = None if init is None else np.ascontiguousarray(init.vectors).data
    return {
        "corpus_fingerprint": corpus.fingerprint,
        "labels_hash": digest.hexdigest(),
        "init_hash": vectors and hashlib.blake2b(vectors, digest_size=8).hexdigest(),
        "workers": resources.workers if options["deterministic"] else None,
    }


def _report(
    corpus: Corpus,
    arrays: ClassifierArrays,
    epochs: list[LossTotals],
    resources: Resources,
    threads: int,
) -> Report:
    kept = corpus.kept(arrays.options["min_count"], arrays.options["max_vocab"])
    dropped = corpus.tokens - int(corpus.counts[:kept].sum())
    return Report(
        tokens=corpus.tokens,
        sentences=corpus.sentences,
        tokens_trained=(corpus.tokens - dropped) * len(epochs),
        words=kept,
        words_dropped=corpus.distinct - kept,
        tokens_dropped=dropped,
        loss=[mean_loss(totals) for totals in epochs],
        seconds=dict(resources.progress.seconds),
        kernel=_core.kernel_name(),
        workers=resources.workers,
        version=_core.__version__,
        fingerprint=corpus.fingerprint,
        details={
            "examples": corpus.documents,
            "labels": len(arrays.labels),
            "features": len(arrays.features),
            "threads": threads,
        },
    )
