"""`train_documents(init=)`: more epochs of DBOW or DM, on an earlier model's words and keys."""

from dataclasses import replace
from itertools import chain
from typing import Any

import numpy as np

from .._embeddings import Embeddings
from .._model.quantization import decoded
from .._model.report import Report
from .._model.states import Word2VecState
from .._options import Given, Word2VecOptions, reading_in, word_options
from .._train.driver import drive_update
from .._train.host import Host
from .._train.method import Method, Tables, Training
from .._train.methods.word2vec import TrainerSpec
from .._train.running import Running
from .._utils.progress import log
from .._vocabulary import Vocabulary
from ..corpus import Corpus
from .methods import word_arrays
from .model import DocumentVectors
from .options import SHARED, document_options
from .paragraph_vectors import Tags, paragraph_training

_SETTLED = ("method", "train_words", "loss", "dim", "min_count", "max_vocab", "subwords", "buckets")


def go_on(init: DocumentVectors, source: Any, given: Given, running: Running) -> DocumentVectors:
    """Data with nothing to train on gives `init` back."""
    if not isinstance(init, DocumentVectors) or init.options.get("method") not in ("dbow", "dm"):
        raise TypeError(
            "init must be a DocumentVectors of method 'contrastive', 'dbow' or 'dm', or a "
            "pretrained one"
        )
    for name in given.keys() & {*_SETTLED, "checkpoint"}:
        raise ValueError(f"{name} does not apply with init=, whose words and method are kept")
    kept: Given = {
        name: init.options[name] for name in ("method", "train_words") if name in init.options
    }
    document_options({**given, **kept})  # refuses what does not apply to the method
    options = word_options({n: given[n] for n in SHARED if n in given}, init.words.options)
    assert isinstance(options, Word2VecOptions)

    def read(host: Host) -> Continued:
        corpus = init._read(source, reading_in(given), host.resources).words
        known, first_run = init.documents._arrays.vocabulary, init.words.report or Report()
        if "keys" not in given and first_run.fingerprint != corpus.fingerprint:
            raise ValueError(
                "these are not the texts that init= was trained on, so keys= must say which of its "
                "documents each one is; for vectors of new texts, use infer"
            )
        tags = _tags(given.get("keys", known), known)
        if len(tags.starts) - 1 != corpus.documents:
            raise ValueError(f"{len(tags.starts) - 1:,} keys for {corpus.documents:,} documents")
        return Continued(init, corpus, tags, options, host)

    def unchanged(message: str) -> DocumentVectors:
        log.warning(message)
        return init

    return drive_update(read, running, unchanged)


def _tags(keys: Any, known: Vocabulary) -> Tags:
    if isinstance(keys, str | int):
        raise TypeError("with init=, keys must list a key, or a list of keys, for each document")
    lists = [each if isinstance(each, list | tuple) else [each] for each in keys]
    rows = known.rows_of(list(chain.from_iterable(lists))).astype(np.uint32)
    return Tags(rows, np.cumsum([0, *map(len, lists)], dtype=np.uint64), len(known))


class Continued(Method[DocumentVectors]):
    def __init__(
        self,
        init: DocumentVectors,
        corpus: Corpus,
        tags: Tags,
        options: Word2VecOptions,
        host: Host,
    ) -> None:
        self._documents, self._words = decoded(init.documents._arrays), decoded(init.words._arrays)
        self._corpus, self._tags, self._options, self._host = corpus, tags, options, host
        self.keys, self._terms = self._documents.vocabulary, init._terms
        self.report = Report(
            tokens=corpus.tokens, sentences=corpus.sentences, words=len(init.words)
        )

    def start(self) -> Training:
        words, counts = self._words, self._words.vocabulary.counts
        tree = words.word2vec.tree if "hierarchical" in self._options.losses else None
        assert counts is not None
        children = tree.children if tree else None
        self._spec = spec = TrainerSpec(
            self._options, words.vocabulary, counts, None, None, children
        )
        train_words = self._documents.options.get("train_words", False)
        resources = self._host.resources
        training = paragraph_training(self._corpus, self._tags, spec, train_words, resources)
        tables: dict[str, Any] = {"documents": self._documents.vectors, "words": words.vectors}
        tables |= {"contexts": words.context_vectors, "nodes": tree and tree.vectors}
        for name, (rows, _) in training.trainer.shapes().items():
            training.trainer.write(name, np.arange(rows), tables[name])
        return training

    def finish(self, tables: Tables, report: Report) -> DocumentVectors:
        old, tree = self._words, self._words.word2vec.tree
        state = Word2VecState(
            tables.get("contexts", old.context_vectors),
            tree and replace(tree, vectors=tables.get("nodes", tree.vectors)),
        )
        vectors = tables.get("words", old.vectors)
        if old.report:  # `train_documents` made the words, and under DBOW they follow their outputs
            vectors = word_arrays(self._spec, tables, self._host.resources.workers).vectors
        words = replace(old, vectors=vectors, states=(state,))
        documents = replace(self._documents, vectors=tables["documents"], report=report)
        wrap = Embeddings._from_arrays
        return DocumentVectors(wrap(documents), wrap(words), terms=self._terms)
