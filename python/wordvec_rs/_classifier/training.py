"""`train_classifier`: from labelled texts and the user's options to a classifier."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import replace
from typing import Any, Literal, NoReturn

import numpy as np

from .._embeddings import Embeddings, load, require_model
from .._io.atomic import AnyPath
from .._options import READING, Given, arguments, resolve
from .._train.driver import drive
from .._train.epochs import Epoch
from .._train.host import Host
from .._train.method import Validation, digest
from .._train.running import Destination, Running
from .._utils.resources import Resources
from .._utils.validation import check_count, check_number
from ..corpus import Corpus, Format, Reading, StopWords, Tokenize
from .examples import PREFIX, Batch, Labeling, labeled_batches
from .labels import LabelCollector
from .method import ClassifierMethod, Examples
from .model import Classifier
from .options import FASTTEXTS_NAMES, PATIENCE, DataSize, classifier_options, default_splitting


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
    field: str | int | None = None,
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
    output: AnyPath | Destination | None = None,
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
    given = arguments(locals(), FASTTEXTS_NAMES)
    options, running = classifier_options(given), resolve(Running, given)
    if patience is not None and validation is None:
        raise ValueError("patience applies only with validation=")
    epochs_to_wait = check_count("patience", given.get("patience", PATIENCE))
    labeling = Labeling(label, label_prefix, label_separator, unlabeled)
    pretrained = _pretrained(init)
    if pretrained is not None and options.weighting == "mean":
        if dim not in (None, pretrained.dim):
            raise ValueError(f"dim={dim} differs from the {pretrained.dim} dimensions of init")
        given["dim"] = pretrained.dim

    def read(host: Host) -> ClassifierMethod:
        resources = host.resources
        reading = _reading(source, given, host.settled if "tokenize" in host.settled else None)
        batches = labeled_batches(source, labels, labeling, reading, resources)
        held_out: list[Batch] = []
        if isinstance(validation, float | int):
            share = check_number("validation", validation, 0, 0.9, above=True)
            batches = _holding_out(batches, share, options.seed, held_out)
        elif validation is not None:
            held_out = _read_validation(validation, labeling, reading, resources)
        examples = _examples(batches, reading, labeling, options.min_label_count, resources)
        size = DataSize(
            examples.corpus.documents, examples.corpus.tokens, len(examples.labels.names)
        )
        method = ClassifierMethod(examples, classifier_options(given, size), pretrained, resources)
        if held_out:
            method.validation = _validation(held_out, epochs_to_wait, resources.workers)
        return method

    return drive(read, running)


def _reading(source: Any, given: Given, resumed: Mapping[str, Any] | None) -> Reading:
    defaults = source.options if isinstance(source, Corpus) else resumed
    splitting = {**(defaults or default_splitting(classifier_options(given))), "boundary": "line"}
    return Reading.of(splitting, **{name: given[name] for name in READING if name in given})


def _examples(
    batches: Iterable[Batch],
    reading: Reading,
    labeling: Labeling,
    min_label_count: int,
    resources: Resources,
) -> Examples:
    collector = LabelCollector()
    splitting = replace(reading, field=None, format=None, encoding="utf-8")
    corpus = Corpus.read(collector.texts(batches), resources, splitting)
    labels, has_label = collector.finish(min_label_count)
    if not has_label.all():
        corpus = corpus.select(has_label, temp_dir=resources.temp_dir)
    return Examples(corpus, labels, reading, labeling)


def _validation(batches: list[Batch], patience: int, workers: int) -> Validation[Classifier]:
    def accuracy(classifier: Classifier) -> float:
        return classifier._evaluate(batches, 1, 0.0, workers).accuracy

    hashes = (digest(ascii((batch.texts, batch.labels)).encode()).encode() for batch in batches)
    return Validation(accuracy, patience, digest(*hashes))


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
