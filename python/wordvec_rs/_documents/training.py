"""`train_documents`: from any corpus to a vector for each of its documents."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import replace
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
from .keys import read_keyed
from .methods import Paragraphs, WeightedMeans
from .model import DocumentVectors
from .options import SifOptions, document_arguments, document_options, epochs_for, words_request


def train_documents(
    corpus: Any,
    *,
    method: Literal["sif", "dbow", "dm"] | None = None,
    keys: Iterable[Key | list[Key]] | str | int | None = None,
    init: DocumentVectors | None = None,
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

    "sif", the default, is a weighted mean of word vectors: those of `words`, or else those that
    `word_method` trains. `train_words` adds skip-gram to "dbow". `keys` names the documents, as a
    list or as a field of the records; by default they are numbered from 0. The other options are
    as for `train`.

    `init`, a "dbow" or "dm" model, is trained further. It keeps its words and its keys, and
    `keys` then gives each document one of those, or a list of them.
    """
    given = document_arguments(locals())
    if init is not None:
        return go_on(init, corpus, given, resolve(Running, given))
    own, running = document_options(given), resolve(Running, given)
    if words is not None:
        require_model(words, "words")
    request = words_request(own, given)

    def read(host: Host) -> Method[DocumentVectors]:
        source, names = _read(corpus, given, host)
        if isinstance(own, SifOptions) and words is not None:
            return WeightedMeans(source, names, own, words, host.resources)
        data = request.data(source, host.resources)
        if isinstance(own, SifOptions) and own.word_method == "skipgram":
            return WeightedMeans(source, names, own, Word2Vec(data), host.resources)
        if epochs is None:
            data = replace(data, options=replace(data.options, epochs=epochs_for(source.tokens)))
        return Paragraphs(source, names, own, data)

    model = drive(read, running)
    warn_of_empty(~np.any(model.documents._vectors, axis=1), "documents")
    return model


def _read(source: Any, given: Given, host: Host) -> tuple[Corpus, Vocabulary]:
    """The corpus, with every word kept, and its documents' keys."""
    words: Embeddings | None = given.get("words")

    def read(source: Any, reading: dict[str, Any]) -> Corpus:
        if isinstance(source, Corpus):
            return Corpus.read_new(source, Reading(**reading), host.resources)
        if words is None:
            return host.read(source, Reading.of(host.settled, **reading))
        return host.read(source, words._arrays.reading(**{"boundary": "line"} | reading))

    corpus, keys = read_keyed(source, given.get("keys"), reading_in(given), host.resources, read)
    if corpus.documents == 1 and words is None:
        raise ValueError(
            "the corpus is one document, and vectors are learnt by telling several apart; pass a "
            "list of texts, a file with one on each line, a folder, or records with field="
        )
    return corpus, keys
