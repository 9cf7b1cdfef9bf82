"""`train_classifier`: from labelled texts and the user's options to a classifier."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from numbers import Real
from tempfile import TemporaryFile
from typing import Any, Literal, NoReturn

from .._embeddings import Embeddings, load, require_model
from .._io.atomic import AnyPath
from .._options import READING, Given, arguments, resolve
from .._train.driver import drive
from .._train.epochs import Epoch
from .._train.host import Host
from .._train.method import Validation
from .._train.running import Destination, Running
from .._utils.resources import Resources
from .._utils.validation import check_count, check_number
from ..corpus import Corpus, Format, Reading, StopWords, Tokenize
from .examples import LabeledTexts, Labeling, labeled_batches
from .fasttext_files import check_name
from .held_out import HeldOut
from .labels import LabelCollector
from .method import ClassifierMethod, Examples
from .model import Classifier
from .options import FASTTEXTS_NAMES, PATIENCE, DataSize, classifier_options, default_splitting
from .texts import PREFIX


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
    label: str | int | None = None,
    label_prefix: str = PREFIX,
    label_separator: str | None = None,
    unlabeled: Literal["error", "skip", "keep"] = "error",
    check_labels: bool = True,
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
    returns the best epoch's classifier. Labels that look like a mistake, such as scores, are
    refused unless `check_labels` is false.
    """
    given = arguments(locals(), FASTTEXTS_NAMES)
    options, running = classifier_options(given), resolve(Running, given)
    if isinstance(output, str | os.PathLike):
        check_name(output, is_quantized=False, is_exported=False)
    if patience is not None and validation is None:
        raise ValueError("patience applies only with validation=")
    epochs_to_wait = check_count("patience", given.get("patience", PATIENCE))
    labeling = Labeling(label, label_prefix, label_separator, unlabeled, check_labels)
    pretrained = _pretrained(init)
    if pretrained is not None and options.weighting == "mean":
        if dim not in (None, pretrained.dim):
            raise ValueError(f"dim={dim} differs from the {pretrained.dim} dimensions of init")
        given["dim"] = pretrained.dim

    def read(host: Host) -> ClassifierMethod:
        resources = host.resources
        reading = _reading(source, given, host.settled if "tokenize" in host.settled else None)
        batches = labeled_batches(source, labels, labeling, reading, resources)
        if validation is not None:
            held_out = HeldOut(files.enter_context(TemporaryFile(dir=resources.temp_dir)))  # noqa: SIM115
            if isinstance(validation, Real):
                share = check_number("validation", validation, 0, 0.9, above=True)
                batches = held_out.take_share(batches, share, options.seed)
            else:
                for batch in _validation_batches(validation, labeling, reading, resources):
                    held_out.add(batch)
        examples = read_examples(batches, reading, labeling, options.min_label_count, resources)
        corpus = examples.corpus
        size = DataSize(corpus.documents, corpus.tokens, len(examples.labels.names))
        method = ClassifierMethod(examples, classifier_options(given, size), pretrained, resources)
        if validation is not None:
            accuracy = partial(_accuracy, held_out, resources)
            method.validation = Validation(accuracy, epochs_to_wait, held_out.fingerprint)
        return method

    with ExitStack() as files:
        return drive(read, running)


def _reading(source: Any, given: Given, resumed: Mapping[str, Any] | None) -> Reading:
    defaults = source.options if isinstance(source, Corpus) else resumed
    splitting = {**(defaults or default_splitting(classifier_options(given))), "boundary": "line"}
    return Reading.of(splitting, **{name: given[name] for name in READING if name in given})


def read_examples(
    batches: Iterable[LabeledTexts],
    reading: Reading,
    labeling: Labeling,
    min_label_count: int,
    resources: Resources,
) -> Examples:
    collector = LabelCollector(labeling)
    splitting = replace(reading, field=None, format=None, encoding="utf-8")
    corpus = Corpus.read(collector.texts(batches), resources, splitting)
    labels, is_left = collector.finish(min_label_count)
    if not is_left.all():
        corpus = corpus.select(is_left, temp_dir=resources.temp_dir)
    return Examples(corpus, labels, reading, labeling)


def _accuracy(held_out: HeldOut, resources: Resources, classifier: Classifier) -> float:
    return classifier._evaluate(held_out, 1, 0.0, resources.workers).accuracy


def _pretrained(init: Any) -> Embeddings | None:
    if init is None:
        return None
    model: Embeddings = load(init) if isinstance(init, str | os.PathLike) else init
    require_model(model, "init")
    return model


def _validation_batches(
    validation: Any, labeling: Labeling, reading: Reading, resources: Resources
) -> Iterator[LabeledTexts]:
    if isinstance(validation, tuple):  # texts and labels, even where training read records
        labeling, reading = replace(labeling, label=None), replace(reading, field=None)
    return labeled_batches(validation, None, labeling, reading, resources)
