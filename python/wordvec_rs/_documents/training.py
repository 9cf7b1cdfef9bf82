"""`train_documents`: from any corpus to a vector for each of its documents."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial
from typing import Any, Literal, NoReturn

import numpy as np

from .._embeddings import Embeddings, require_model
from .._io.atomic import AnyPath
from .._options import Given, reading_in, resolve
from .._query.sif import warn_of_empty
from .._train.driver import drive
from .._train.epochs import Epoch
from .._train.host import Host
from .._train.method import Method
from .._train.methods.word2vec import Word2Vec
from .._train.running import Destination, Running
from .._vocabulary import Key, Vocabulary
from ..corpus import Boundary, Corpus, Format, Phrases, Reading, StopWords, Tokenize
from .continued import go_on
from .contrastive import Contrastive
from .encoder import Texts
from .keys import read_keyed
from .methods import Paragraphs, WeightedMeans
from .model import DocumentVectors
from .options import (
    ContrastiveOptions,
    SifOptions,
    check_for_init,
    check_options,
    document_arguments,
    document_options,
    epochs_for,
    words_request,
)
from .storage import STATIC_METHODS


def train_documents(
    corpus: Any,
    *,
    method: Literal["contrastive", "sif", "dbow", "dm"] | None = None,
    keys: Iterable[Key | list[Key]] | str | int | None = None,
    init: DocumentVectors | None = None,
    scale: float | None = None,
    batch_size: int | None = None,
    blend: float | None = None,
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
    subwords: tuple[int, int] | Literal[False] | None = None,
    buckets: int | None = None,
    seed: int | None = None,
    deterministic: bool | None = None,
    field: str | int | None = None,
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
    output: AnyPath | Destination | None = None,
    checkpoint: AnyPath | None = None,
    checkpoint_every: float | None = None,
    progress: bool | None = None,
    on_epoch: Callable[[Epoch], object] | None = None,
    **unknown: NoReturn,
) -> DocumentVectors:
    """Train a vector for each document: a record, an element of a list, a file, or else a line.

    "contrastive", the default, trains an encoder with which a few words of a document find the
    rest of it. "sif" is a weighted mean of word vectors: those of `words`, or else those that
    `word_method` trains. An option that only it has implies it. `train_words` adds skip-gram to
    "dbow". `keys` names the documents, as a list or as a field of the records; by default they are
    numbered from 0. The other options are as for `train`.

    `init` is trained further. A contrastive or a pretrained one takes any documents. A "dbow" or
    "dm" model keeps its words and its keys, and `keys` then gives each document one of those, or a
    list of them.
    """
    given = document_arguments(locals())
    running = resolve(Running, given)
    if init is not None:
        if not is_static(init):
            return go_on(init, corpus, given, running)
        check_for_init(given)
    if words is not None:
        require_model(words, "words")
    check_options(given)

    def read(host: Host) -> Method[DocumentVectors]:
        own = document_options(given, host.settled.get("method"))
        texts, names = _read(corpus, given, host)
        if isinstance(own, ContrastiveOptions):
            return Contrastive(texts, names, given, host.resources)
        source = texts.words
        if isinstance(own, SifOptions) and words is not None:
            return WeightedMeans(source, names, own, words, host.resources)
        data = words_request(own, given).data(source, host.resources)
        if isinstance(own, SifOptions) and own.word_method == "skipgram":
            return WeightedMeans(source, names, own, Word2Vec(data), host.resources)
        if epochs is None:
            data = replace(data, options=replace(data.options, epochs=epochs_for(source.tokens)))
        return Paragraphs(source, names, own, data)

    model = drive(read, running)
    warn_of_empty(~np.any(model.documents._vectors, axis=1), "documents")
    return model


def is_static(model: object) -> bool:
    return isinstance(model, DocumentVectors) and model.options["method"] in STATIC_METHODS


def read_texts(source: Any, reading: dict[str, Any], given: Given, host: Host) -> Texts:
    """With every word kept, and split as `init` or `words` need, if they are given."""
    if "init" in given:
        texts: Texts = given["init"]._read(source, reading, host.resources)
        return texts
    if isinstance(source, Corpus):
        corpus = Corpus.read_new(source, Reading(**reading), host.resources)
    elif "words" in given:
        corpus = host.read(source, given["words"]._arrays.reading(**{"boundary": "line"} | reading))
    else:
        # Titles have no punctuation to tell by, and a query must match them in any case.
        is_for_search = isinstance(
            document_options(given, host.settled.get("method")), ContrastiveOptions
        )
        how = replace(Reading.of(host.settled, **reading), assumes_prose=is_for_search)
        corpus = host.read(source, how)
    return Texts(corpus, corpus)


def _read(source: Any, given: Given, host: Host) -> tuple[Texts, Vocabulary]:
    read = partial(read_texts, given=given, host=host)
    texts, keys = read_keyed(source, given.get("keys"), reading_in(given), host.resources, read)
    if texts.documents == 1 and "words" not in given:
        raise ValueError(
            "the corpus is one document, and vectors are learnt by telling several apart; pass a "
            "list of texts, a file with one on each line, a folder, or records with field="
        )
    return texts, keys
