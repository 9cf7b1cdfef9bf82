"""`train_classifier` and `train_regressor`: from labelled texts and options to a model."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from numbers import Real
from tempfile import TemporaryFile
from typing import Any, Literal, NoReturn

import numpy as np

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
from .calibrated import CalibratedMethod
from .examples import LabeledTexts, Labeling, labeled_batches
from .fasttext_files import check_name
from .held_back import most_texts
from .held_out import HeldOut
from .labels import LabelCollector, Labels
from .method import ClassifierMethod, Examples, RegressorMethod, TextMethod
from .model import Classifier
from .native import check_regressor_name
from .options import (
    FASTTEXTS_NAMES,
    PATIENCE,
    ClassifierOptions,
    DataSize,
    classifier_options,
    default_splitting,
    regressor_options,
)
from .regressor import Regressor
from .texts import PREFIX


def train_classifier(
    source: Any,
    labels: Any = None,
    *,
    weights: Any = None,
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

    A soft label is a dict of probabilities, as `{"good": 0.8, "bad": 0.2}`. `weights` has a number
    for each text, or names the field that does.

    Options left as None are chosen from the data, and `classifier.options` shows the result.
    `init` gives pretrained word vectors. `validation` is more examples, or the share of these to
    hold out: training then stops after `patience` epochs without a better accuracy on them, and
    returns the best epoch's classifier. Labels that look like a mistake, such as scores, are
    refused unless `check_labels` is false.
    """
    given = arguments(locals(), FASTTEXTS_NAMES)
    options = classifier_options(given)
    if isinstance(output, str | os.PathLike):
        check_name(output, is_quantized=False, is_exported=False)
    labeling = Labeling(
        label, label_prefix, label_separator, unlabeled, check_labels, weights=weights
    )
    kind = CalibratedMethod if options.loss == "hinge" else ClassifierMethod
    classifier: Classifier = _train(kind, classifier_options, source, labels, labeling, given)
    return classifier


def train_regressor(
    source: Any,
    values: Any = None,
    *,
    weights: Any = None,
    epochs: int | None = None,
    learning_rate: float | None = None,
    min_learning_rate: float | None = None,
    dropout: float | None = None,
    word_ngrams: int | None = None,
    subwords: tuple[int, int] | Literal[False] | None = None,
    buckets: int | None = None,
    min_count: int | None = None,
    max_vocab: int | None = None,
    seed: int | None = None,
    deterministic: bool | None = None,
    init: Embeddings | AnyPath | None = None,
    validation: Any = None,
    patience: int | None = None,
    field: str | int | None = None,
    label: str | int | None = None,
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
) -> Regressor:
    """Train a model that gives a text a number, by least squares: on texts and their `values`, or
    on records, whose `field` holds the text and whose `label` holds the number.

    The options are those of `train_classifier`. With `validation`, the best epoch is that of the
    least squared error.
    """
    given = arguments(locals(), FASTTEXTS_NAMES)
    if isinstance(output, str | os.PathLike):
        check_regressor_name(output)
    labeling = Labeling(
        label, unlabeled=unlabeled, check_labels=False, is_regression=True, weights=weights
    )
    regressor: Regressor = _train(
        RegressorMethod, regressor_options, source, values, labeling, given
    )
    return regressor


def _train(
    kind: Callable[..., TextMethod[Any]],
    options_of: Callable[[Given, DataSize | None], ClassifierOptions],
    source: Any,
    labels: Any,
    labeling: Labeling,
    given: Given,
) -> Any:
    options, running = options_of(given, None), resolve(Running, given)
    validation = given.get("validation")
    if "patience" in given and validation is None:
        raise ValueError("patience applies only with validation=")
    patience = check_count("patience", given.get("patience", PATIENCE))
    pretrained = _pretrained(given.get("init"))
    if pretrained is not None and options.weighting == "mean":
        if (dim := given.get("dim")) not in (None, pretrained.dim):
            raise ValueError(f"dim={dim} differs from the {pretrained.dim} dimensions of init")
        given = {**given, "dim": pretrained.dim}

    def read(host: Host) -> TextMethod[Any]:
        resources, resumed = host.resources, host.settled
        reading = _reading(source, given, options, resumed if "tokenize" in resumed else None)
        batches = labeled_batches(source, labels, labeling, reading, resources)
        held_out = None
        if validation is not None:
            held_out = HeldOut(files.enter_context(TemporaryFile(dir=resources.temp_dir)))  # noqa: SIM115
            if isinstance(validation, Real):
                share = check_number("validation", validation, 0, 0.9, above=True)
                batches = held_out.take_share(batches, share, options.seed)
            else:
                for batch in _validation_batches(validation, labeling, reading, resources):
                    held_out.add(batch)
        examples = read_examples(batches, reading, labeling, options.min_label_count, resources)
        size = DataSize(
            examples.corpus.documents, examples.corpus.tokens, len(examples.labels.names)
        )
        chosen = options_of({"dim": resumed.get("dim"), **given}, size)
        method = kind(examples, chosen, pretrained, resources)
        if held_out is not None:
            name, score = ("r2", _r2) if labeling.is_regression else ("accuracy", _accuracy)
            scorer = partial(score, held_out, resources)
            method.validation = Validation(scorer, patience, held_out.fingerprint, name)
        if isinstance(method, CalibratedMethod):
            if held_out is not None:
                method.calibrate_on(*_to_calibrate_on(held_out, examples, resources))
            elif resumed.get("holds_back", "dim" not in resumed):  # a resumed run does as it did
                method.hold_back()
        return method

    with ExitStack() as files:
        return drive(read, running)


def _reading(
    source: Any, given: Given, options: ClassifierOptions, resumed: Mapping[str, Any] | None
) -> Reading:
    defaults = source.options if isinstance(source, Corpus) else resumed
    splitting = {**(defaults or default_splitting(options)), "boundary": "line"}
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


def _r2(held_out: HeldOut, resources: Resources, regressor: Regressor) -> float:
    result = regressor._evaluate(held_out, resources.workers)
    return -(result.rmse**2) if result.r2 is None else result.r2


def _to_calibrate_on(
    held_out: HeldOut, examples: Examples, resources: Resources
) -> tuple[Corpus, Labels]:
    """Some validation texts, of those whose labels the classifier has."""
    names = examples.labels.names
    collector = LabelCollector(examples.labeling, names)
    texts = collector.texts(held_out.sample(most_texts(len(names))))
    splitting = replace(examples.reading, field=None, format=None, encoding="utf-8")
    corpus, labels = Corpus.read_new(texts, splitting, resources), collector.collected()
    unseen = np.arange(corpus.documents).repeat(labels.lengths)[labels.rows >= len(names)]
    usable = np.setdiff1d(np.arange(corpus.documents), unseen)
    labels = replace(labels.select(usable), names=names)
    return corpus.select(usable, temp_dir=resources.temp_dir), labels


def _pretrained(init: Any) -> Embeddings | None:
    if init is None:
        return None
    model: Embeddings = load(init) if isinstance(init, str | os.PathLike) else init
    require_model(model, "init")
    return model


def _validation_batches(
    validation: Any, labeling: Labeling, reading: Reading, resources: Resources
) -> Iterator[LabeledTexts]:
    labeling = replace(labeling, weights=None)
    if isinstance(validation, tuple):  # texts and labels, even where training read records
        labeling, reading = replace(labeling, label=None), replace(reading, field=None)
    return labeled_batches(validation, None, labeling, reading, resources)
