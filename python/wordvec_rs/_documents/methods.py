"""The methods of `train_documents`."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from .._embeddings import Embeddings
from .._model.arrays import ModelArrays
from .._model.report import Report
from .._model.states import Word2VecState
from .._model.tree import Tree
from .._options import READING, Word2VecOptions
from .._query.sif import SifWeights
from .._train.data import TrainingData
from .._train.method import Method, Tables, Training, digest
from .._train.methods.word2vec import TrainerSpec, Word2Vec
from .._utils.arrays import Floats, blocks, unit
from .._utils.resources import Resources
from .._vocabulary import Vocabulary
from ..corpus import Corpus
from .model import DocumentVectors, document_arrays, require_same_kind
from .options import AFTER_TRAINING, DbowOptions, DocumentOptions, SifOptions
from .paragraph_vectors import Documents, Inference, Tags, paragraph_training
from .sif import Whitening, refined, weighted_sums
from .terms import Terms


class WeightedMeans(Method[DocumentVectors]):
    """SIF over word vectors that are used as they are, or that skip-gram trains first."""

    def __init__(
        self,
        corpus: Corpus,
        keys: Vocabulary,
        own: SifOptions,
        words: Embeddings | Word2Vec,
        resources: Resources,
    ) -> None:
        self._means_of = partial(_weighted_means, corpus, keys, own, resources=resources)
        self._words, self.keys, self.report = words, keys, words.report or Report()

    def identity(self) -> dict[str, Any]:
        return self._words.identity() if isinstance(self._words, Word2Vec) else super().identity()

    def start(self) -> Training | None:
        return self._words.start() if isinstance(self._words, Word2Vec) else None

    def finish(self, tables: Tables, report: Report) -> DocumentVectors:
        words = self._words
        return self._means_of(
            words.finish(tables, report) if isinstance(words, Word2Vec) else words
        )


class Paragraphs(Method[DocumentVectors]):
    """DBOW and DM, and SIF over the words that DBOW trains."""

    def __init__(
        self,
        corpus: Corpus,
        keys: Vocabulary,
        own: DocumentOptions,
        data: TrainingData[Word2VecOptions],
    ) -> None:
        self._corpus, self._keys, self._own, self._data = corpus, keys, own, data
        self.keys, self.report = keys, data.report
        with data.resources.progress.timing("preparing"):
            self._spec = TrainerSpec.of(data.initial, data.options)
            self._is_empty = Documents.of(corpus, data.initial.vocabulary).are_empty()

    def identity(self) -> dict[str, Any]:
        own = {name: v for name, v in self._own.stored().items() if name not in AFTER_TRAINING}
        ends = digest(self._corpus.document_ends)
        return self._data.identity() | own | {"document_ends_hash": ends}

    def start(self) -> Training:
        tags, resources = Tags.one_each(len(self._keys)), self._data.resources
        train_words = isinstance(self._own, DbowOptions) and self._own.train_words
        with resources.progress.timing("preparing"):
            return paragraph_training(self._corpus, tags, self._spec, train_words, resources)

    def finish(self, tables: Tables, report: Report) -> DocumentVectors:
        corpus, own, resources = self._corpus, self._own, self._data.resources
        arrays = word_arrays(self._spec, tables, resources.workers)
        if isinstance(own, SifOptions):
            if own.refine:
                arrays = replace(arrays, vectors=refined(arrays, corpus, own, resources.workers))
            words = self._data.model(arrays, report)
            return _weighted_means(corpus, self._keys, own, words, resources)
        tables["documents"][self._is_empty] = 0
        options = own.shown_with(self._data.stored_options)
        documents = document_arrays(self._keys, tables["documents"], corpus, options, report)
        words, terms = self._data.model(arrays, report), Terms.of(corpus, resources)
        return DocumentVectors(Embeddings._from_arrays(documents), words, terms=terms)


def _weighted_means(
    corpus: Corpus, keys: Vocabulary, own: SifOptions, words: Embeddings, resources: Resources
) -> DocumentVectors:
    if not corpus.tokens:
        raise ValueError("the corpus is empty: it has 0 tokens")
    require_same_kind(words, corpus)
    resources.require(4 * len(keys) * words.dim, f"{len(keys):,} documents", "lower dim")
    weights = SifWeights(words._arrays.vocabulary, own.smoothing)
    sums = weighted_sums(words, corpus, weights, own.sublinear_tf, resources.workers)
    if not sums.any():
        raise ValueError("no word of the corpus is in words=; check tokenize= and lowercase=")
    whitening = Whitening.fit(sums, own.whiten)
    of_words = {name: value for name, value in words.options.items() if name not in READING}
    options = own.shown_with(of_words | corpus.reading.stored | {"dim": words.dim})
    documents = document_arrays(keys, whitening.apply(sums), corpus, options, words.report)
    terms = Terms.of(corpus, resources)
    return DocumentVectors(Embeddings._from_arrays(documents), words, whitening, terms)


def word_arrays(spec: TrainerSpec, tables: Tables, workers: int) -> ModelArrays:
    """DBOW alone has no input rows for words, so they get vectors in the documents' space: their
    output rows; or, under a tree, the vectors of texts of one word."""
    contexts = tables.get("contexts")
    tree = None if spec.children is None else Tree(spec.children, tables["nodes"])
    vectors = tables.get("words", tables["documents"])
    arrays = ModelArrays(spec.vocabulary, vectors, (Word2VecState(contexts, tree),))
    if "words" in tables:
        return arrays
    if contexts is not None:
        return replace(arrays, vectors=_directions(contexts))
    texts, options = [[row] for row in range(len(spec.vocabulary))], spec.options
    schedule = options.epochs, options.learning_rate, options.min_learning_rate
    infer = Inference(arrays, replace(options, sample=0))
    return replace(arrays, vectors=_directions(infer.of_rows(texts, schedule, workers)))


def _directions(rows: Floats) -> Floats:
    """Output rows share a large mean, and their lengths follow their counts."""
    directions: Floats = rows - rows.mean(axis=0, dtype=np.float64).astype(np.float32)
    for run in blocks(*rows.shape):
        directions[run] = unit(directions[run])
    return directions
