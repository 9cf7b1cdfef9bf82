"""`train_documents`: from any corpus to a vector for each of its documents."""

from __future__ import annotations

import hashlib
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from typing import Any, Literal, NoReturn

import numpy as np

from .. import _core
from .._embeddings import Embeddings, require_model
from .._io.atomic import AnyPath
from .._model.arrays import ModelArrays, Tree
from .._model.report import Report
from .._options import READING
from .._query.index import unit
from .._query.sif import SifWeights, warn_of_empty
from .._train.checkpoint import Checkpoint, LossTotals, checkpoint_in
from .._train.data import TrainingData, prepare
from .._train.epochs import Epoch
from .._train.methods.word2vec import TrainerSpec
from .._train.training import check_running, described, identity_of, train_prepared
from .._utils.arrays import Floats, blocks
from .._utils.resources import Resources
from .._utils.warning import warn
from .._vocabulary import Key, Vocabulary
from ..corpus import Boundary, Corpus, Format, Phrases, StopWords, Tokenize, read_documents
from .keys import read_keyed
from .model import DocumentVectors, require_same_kind
from .options import AFTER_TRAINING, combined, epochs_for, resolve_own, word_options
from .paragraph_vectors import Inference, ParagraphVectors, Tags
from .sif import Whitening, refined, weighted_sums


def train_documents(
    corpus: Any,
    *,
    method: Literal["sif", "dbow", "dm"] | None = None,
    keys: Iterable[Key] | str | None = None,
    train_words: bool | None = None,
    words: Embeddings | None = None,
    word_method: Literal["dbow", "skipgram"] | None = None,
    smoothing: float | None = None,
    whiten: float | None = None,
    sublinear_tf: bool | None = None,
    refine: int | None = None,
    loss: Literal["negative", "hierarchical", "softmax"] | tuple[str, str] | None = None,
    dim: int | None = None,
    min_count: int | None = None,
    max_vocab: int | None = None,
    epochs: int | None = None,
    context: Literal["window", "left", "right", "sentence"] | None = None,
    window: int | None = None,
    shrink_windows: bool | None = None,
    negative: int | None = None,
    ns_exponent: float | None = None,
    sample: float | None = None,
    learning_rate: float | None = None,
    min_learning_rate: float | None = None,
    cbow_mean: bool | None = None,
    subwords: tuple[int, int] | None = None,
    buckets: int | None = None,
    seed: int | None = None,
    deterministic: bool | None = None,
    field: str | None = None,
    format: Format | None = None,
    tokenize: Tokenize | None = None,
    lowercase: bool | None = None,
    stop_words: StopWords | None = None,
    boundary: Boundary | None = None,
    padding: int | None = None,
    encoding: str | None = None,
    errors: str | None = None,
    phrases: Phrases | None = None,
    workers: int | None = None,
    memory: int | str | None = None,
    temp_dir: AnyPath | None = None,
    checkpoint: AnyPath | None = None,
    checkpoint_every: float | None = None,
    progress: bool | None = None,
    on_epoch: Callable[[Epoch], object] | None = None,
    **unknown: NoReturn,
) -> DocumentVectors:
    """Train a vector for each document: a record, an element of a list, a file, or else a line.

    "sif", the default, is a weighted mean of word vectors: those of `words`, or else those that
    `word_method` trains. `train_words` adds skip-gram to "dbow". `keys` names the documents, as a
    list or as a field of the records; by default they are numbered from 0. The other options are
    as for `train`.
    """
    arguments = {name: value for name, value in locals().items() if name != "unknown"}
    own = resolve_own(arguments, unknown)
    given = {name: value for name, value in arguments.items() if value is not None}
    options = word_options(own, given)
    check_running(given)
    if words is not None:
        require_model(words, "words")
    resources = Resources.resolve(workers, memory, temp_dir, progress)
    _core.kernel_name()  # refuses a wrong WORDVEC_RS_SIMD before any work
    with checkpoint_in(checkpoint, checkpoint_every) as saved:
        source, names = _read(corpus, given, resources)
        if source is not corpus:
            given = {name: given[name] for name in given if name not in READING}
        if words is None:
            data = prepare(source, given, options, None, resources, None)
            if own.get("word_method") == "skipgram":
                words = train_prepared(data, on_epoch, saved, None)
            elif epochs is None:
                data.options["epochs"] = epochs_for(source.tokens)
        if words is None:
            model = _paragraph_vectors(data, names, own, on_epoch, saved)
        else:
            model = _weighted_means(source, names, words, own, resources)
    warn_of_empty(~model.documents.vectors.any(axis=1), "documents")
    return model


def _read(source: Any, given: Mapping[str, Any], resources: Resources) -> tuple[Corpus, Vocabulary]:
    """The corpus, with every word kept, and its documents' keys."""
    reading = {name: given[name] for name in READING if name in given}

    def read(source: Any, reading: dict[str, Any]) -> Corpus:
        if (words := given.get("words")) is None:
            return (
                source if isinstance(source, Corpus) else Corpus.read(source, resources, **reading)
            )
        if isinstance(source, Corpus):
            return read_documents(source, {}, reading.pop("phrases", None), resources, **reading)
        phrases = reading.pop("phrases", words.phrases)
        return read_documents(source, words.options, phrases, resources, **reading)

    corpus, keys = read_keyed(source, given.get("keys"), reading, resources, read)
    if corpus.documents == 1:
        warn("the corpus is one document; pass a list of texts, a folder, or records with field=")
    return corpus, keys


def _weighted_means(
    corpus: Corpus, keys: Vocabulary, words: Embeddings, own: dict[str, Any], resources: Resources
) -> DocumentVectors:
    if not corpus.tokens:
        raise ValueError("the corpus is empty: it has 0 tokens")
    require_same_kind(words, corpus)
    resources.require(4 * len(keys) * words.dim, f"{len(keys):,} documents", "lower dim")
    weights = SifWeights(words._arrays.vocabulary, own["smoothing"])
    sums = weighted_sums(words, corpus, weights, own["sublinear_tf"], resources.workers)
    if (is_empty := ~sums.any(axis=1)).all():
        raise ValueError("no word of the corpus is in words=; check tokenize= and lowercase=")
    whitening = Whitening.fit(sums, own["whiten"])
    reading = {name: value for name, value in corpus.options.items() if name in READING}
    of_words = {name: value for name, value in words.options.items() if name not in READING}
    documents = ModelArrays(
        keys,
        whitening.apply(sums),
        phrases=corpus.phrases,
        options=combined(own, of_words | reading | {"dim": words.dim}),
        report=_counted(words.report or Report(), len(keys), int(is_empty.sum())),
    )
    return DocumentVectors(Embeddings._from_arrays(documents), words, whitening)


def _paragraph_vectors(
    data: TrainingData,
    keys: Vocabulary,
    own: dict[str, Any],
    on_epoch: Callable[[Epoch], object] | None,
    saved: Checkpoint | None,
) -> DocumentVectors:
    corpus, resources = data.source, data.resources
    assert isinstance(corpus, Corpus)
    if saved:
        ends = hashlib.blake2b(corpus.document_ends.data, digest_size=8).hexdigest()
        trained = {name: own[name] for name in own if name not in AFTER_TRAINING}
        saved.identify(identity_of(data) | trained | {"document_ends_hash": ends})
    with resources.progress.timing("preparing"):
        spec, tags = TrainerSpec.of(data.initial, data.options), Tags.one_each(len(keys))
        method = ParagraphVectors(corpus, tags, spec, own.get("train_words", False), resources)
        is_empty = method.documents.are_empty()
    data.report.details["threads"] = int(method.trainer.facts()["threads"])

    def describe(tables: dict[str, Floats], epochs: list[LossTotals]) -> DocumentVectors:
        arrays = _word_arrays(spec, tables, resources.workers)
        if own.get("refine"):
            arrays = replace(arrays, vectors=refined(arrays, corpus, own, resources.workers))
        words = described(data, arrays, epochs)
        if own["method"] == "sif":
            return _weighted_means(corpus, keys, words, own, resources)
        assert words.report is not None
        tables["documents"][is_empty] = 0
        documents = ModelArrays(
            keys,
            tables["documents"],
            phrases=corpus.phrases,
            options=combined(own, data.options),
            report=_counted(words.report, len(keys), int(is_empty.sum())),
        )
        return DocumentVectors(Embeddings._from_arrays(documents), words)

    return method.run(describe, on_epoch, saved)


def _word_arrays(spec: TrainerSpec, tables: Mapping[str, Floats], workers: int) -> ModelArrays:
    """DBOW alone has no input rows for words, so they get vectors in the documents' space: their
    output rows; or, under a tree, the vectors of texts of one word."""
    contexts = tables.get("contexts")
    tree = None if spec.children is None else Tree(spec.children, tables["nodes"])
    arrays = ModelArrays(spec.vocabulary, tables.get("words", tables["documents"]), contexts)
    arrays = replace(arrays, tree=tree)
    if "words" in tables:
        return arrays
    if contexts is not None:
        return replace(arrays, vectors=_directions(contexts))
    texts, options = [[row] for row in range(len(spec.vocabulary))], spec.options
    schedule = options["epochs"], options["learning_rate"], options["min_learning_rate"]
    infer = Inference(arrays, {**options, "sample": 0})
    return replace(arrays, vectors=_directions(infer.of_rows(texts, schedule, workers)))


def _directions(rows: Floats) -> Floats:
    """Output rows share a large mean, and their lengths follow their counts."""
    directions: Floats = rows - rows.mean(axis=0, dtype=np.float64).astype(np.float32)
    for run in blocks(*rows.shape):
        directions[run] = unit(directions[run])
    return directions


def _counted(report: Report, documents: int, empty: int) -> Report:
    return replace(report, details=report.details | {"documents": documents, "empty": empty})
