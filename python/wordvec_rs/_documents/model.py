"""What `train_documents` returns."""

from __future__ import annotations

import os
from collections.abc import Iterable
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any, Literal

from .. import _core
from .._embeddings import Embeddings
from .._io.atomic import AnyPath
from .._io.open_files import PathOrFile
from .._model.arrays import ModelArrays
from .._model.quantization import decoded
from .._model.report import Report
from .._options import OPTIONS
from .._query.neighbors import Nearest
from .._query.sif import SifWeights, warn_of_empty
from .._utils.arrays import Floats, blocks, unit
from .._utils.errors import NoTrainingData
from .._utils.resources import Resources, count_workers
from .._utils.validation import check_choice, check_integer, check_number
from .._vocabulary import Key, Vocabulary
from ..corpus import Corpus, Source
from . import model2vec, storage
from .encoder import Encoder, Texts
from .keys import read_keyed
from .options import inference_options
from .paragraph_vectors import Documents, Inference
from .search import RANKINGS, Groups, Ranking, as_queries, rank
from .sif import Whitening, weighted_sums
from .terms import Terms
from .tokenizer import Tokenizer


class DocumentVectors:
    """A vector for each document of a corpus, and the means to give one to any other text."""

    def __init__(
        self,
        documents: Embeddings,
        words: Embeddings,
        whitening: Whitening | None = None,
        terms: Terms | None = None,
    ) -> None:
        self._documents, self._words = documents, words
        self._whitening, self._terms = whitening, terms

    @property
    def documents(self) -> Embeddings:
        """A row for each document, in the order of the corpus."""
        return self._documents

    @property
    def words(self) -> Embeddings:
        return self._words

    @property
    def dim(self) -> int:
        return self._documents.dim

    @property
    def options(self) -> dict[str, Any]:
        """A copy of the resolved options."""
        return self._documents.options

    @property
    def report(self) -> Report | None:
        return self._documents.report

    def __repr__(self) -> str:
        sizes = f"{len(self._documents):,} documents, {len(self._words):,} words, dim {self.dim}"
        return f"<DocumentVectors: {sizes}, {self.options['method']}>"

    def infer(
        self,
        texts: Source,
        *,
        epochs: int | None = None,
        learning_rate: float | None = None,
        workers: int | None = None,
        progress: bool | None = False,
        **reading: Any,
    ) -> Floats:
        """A float32 row for each text, which depends on nothing but that text and the model.

        `texts` is any corpus, and is split as the first one was. `reading` has the options of
        `Corpus`, such as `field`. For DBOW and DM, `epochs` and `learning_rate` are by default
        those of training. A text with no known word gets zeros, with a warning.
        """
        resources = Resources.resolve(workers, progress=progress)
        read = self._read(texts, reading, resources)
        return self._infer(read, resources, epochs=epochs, learning_rate=learning_rate)

    def _infer(self, texts: Texts, resources: Resources, **given: Any) -> Floats:
        steps = {n: OPTIONS[n].check(n, value) for n, value in given.items() if value is not None}
        for name in () if self._method in ("dbow", "dm") else steps:
            raise ValueError(
                f"{name} does not apply to method={self._method!r}, which takes no steps"
            )
        vectors = self._encode(texts, resources, **steps)
        warn_of_empty(~vectors.any(axis=1), "texts")
        return vectors

    def index(
        self,
        corpus: Source,
        *,
        keys: Iterable[Key] | str | int | None = None,
        workers: int | None = None,
        memory: int | str | None = None,
        temp_dir: AnyPath | None = None,
        progress: bool | None = None,
        **reading: Any,
    ) -> DocumentVectors:
        """The same encoder over other documents, in the place of these. Nothing is trained.

        `keys` and `reading` are as for `train_documents`.
        """
        resources = Resources.resolve(workers, memory, temp_dir, progress)
        reading = {name: value for name, value in reading.items() if value is not None}
        texts, names = read_keyed(
            corpus, keys, reading, resources, partial(self._read, resources=resources)
        )
        if not texts.words.tokens:
            raise NoTrainingData("the corpus is empty: it has 0 tokens")
        vectors = self._encode(texts, resources)
        options = self.options | texts.words.reading.stored
        own = document_arrays(names, vectors, texts.words, options, self.report)
        terms = Terms.of(texts.words, resources)
        return DocumentVectors(Embeddings._from_arrays(own), self._words, self._whitening, terms)

    def search(
        self,
        queries: Source,
        k: int = 10,
        *,
        ranking: Ranking = "hybrid",
        workers: int | None = None,
        **reading: Any,
    ) -> Nearest:
        """The k best documents for each query, with their scores.

        `queries` is one text, or any source of them, in which a file is a `pathlib.Path`.
        `ranking` is by the "cosine" of the vectors, by "bm25", or by both: the sum of their
        standard scores. A query with no known word finds nothing.
        """
        k = check_integer("k", k, 1, 2**32)
        check_choice("ranking", ranking, RANKINGS)
        resources = Resources.resolve(workers, progress=False)
        texts = self._read(as_queries(queries, reading), reading, resources)
        return self._search(texts, k, ranking, resources)

    def _search(self, texts: Texts, k: int, ranking: Ranking, resources: Resources) -> Nearest:
        if ranking == "bm25" or not len(self._documents):
            self._require_terms("search")
        vectors = None if ranking == "bm25" else self._encode(texts, resources)
        terms = None if ranking == "cosine" else self._terms
        return rank(self._documents._index, terms, texts.words, vectors, k)

    def duplicates(self, threshold: float = 0.8, *, workers: int | None = None) -> Groups:
        """The keys of each group of near-copies, in the order of the corpus.

        Two documents are near-copies if they share `threshold` of their words, in any order.
        """
        threshold = check_number("threshold", threshold, 0.5, 1)
        terms = self._require_terms("duplicates")
        firsts = _core.near_copies(terms, threshold, count_workers(workers))
        return Groups.of(firsts, self._documents._arrays.vocabulary)

    def truncate(self, dim: int) -> DocumentVectors:
        """A smaller model, of the first `dim` numbers of every vector."""
        dim = check_integer("dim", dim, 1, self.dim)
        encoder, old = self._encoder.truncated(dim), decoded(self._documents._arrays)
        vectors = old.vectors[:, :dim].copy()
        for run in blocks(*vectors.shape) if encoder.pooling.normalize else ():
            vectors[run] = unit(vectors[run])
        documents = replace(old, vectors=vectors, options=old.options | {"dim": dim})
        return self._from_stored(storage.Stored(documents, encoder.words, None, self._terms))

    def _require_terms(self, purpose: str) -> Terms:
        if self._terms is None:
            lack = "was saved before models kept their documents' words"
            raise ValueError(
                f"this model {lack if len(self._documents) else 'has no documents'}; "
                f"for {purpose}, use the model that index(corpus) gives"
            )
        return self._terms

    def _read(self, source: Source, reading: dict[str, Any], resources: Resources) -> Texts:
        how = self._documents._arrays.reading(**reading)
        if self._tokenizer:
            return self._tokenizer.read(source, how, resources)
        corpus = Corpus.read_new(source, how, resources)
        require_same_kind(self._words, corpus)
        return Texts(corpus, corpus)

    def _encode(self, texts: Texts, resources: Resources, **steps: Any) -> Floats:
        corpus = texts.tokens
        if self._method in storage.STATIC_METHODS:
            return self._encoder.encode(corpus, resources)
        if self._whitening:
            # Version 1 of the file has no such option.
            sublinear = self._documents._arrays.options.get("sublinear_tf", False)
            sums = weighted_sums(self._words, corpus, self._weights, sublinear, resources.workers)
            return self._whitening.apply(sums)
        documents = Documents.of(corpus, self._words._arrays.vocabulary)
        steps = self._words._arrays.options | steps  # loading has checked the words' options
        first = steps["learning_rate"]
        schedule = steps["epochs"], first, min(first, steps["min_learning_rate"])
        with resources.progress.phase("inferring", corpus.tokens) as phase:
            return self._inference(documents, schedule, resources.workers, phase.advance)

    @property
    def _method(self) -> str:
        return str(self._documents._arrays.options["method"])

    @cached_property
    def _encoder(self) -> Encoder:
        if self._method not in storage.STATIC_METHODS:
            raise ValueError(
                f"this needs a contrastive or a pretrained model, not {self._method!r}; "
                "train one with method='contrastive'"
            )
        return Encoder(decoded(self._words._arrays))

    @cached_property
    def _tokenizer(self) -> Tokenizer | None:
        return Tokenizer.of(self._encoder) if self._method in storage.STATIC_METHODS else None

    @cached_property
    def _weights(self) -> SifWeights:
        return SifWeights(
            self._words._arrays.vocabulary, self.options["smoothing"], is_settled=True
        )

    @cached_property
    def _inference(self) -> Inference:
        return Inference(decoded(self._words._arrays), inference_options(self._words.options))

    def save(self, path: PathOrFile) -> None:
        """Write one file, to a path atomically or to an open binary file."""
        storage.write(path, self._stored())

    def export(self, folder: AnyPath, format: Literal["model2vec"] = "model2vec") -> None:
        """Write the encoder, without the documents, for model2vec and sentence-transformers."""
        check_choice("format", format, ("model2vec",))
        model2vec.write(Path(folder), self._encoder, self._terms)

    @classmethod
    def load(cls, path: PathOrFile, mmap: bool = True) -> DocumentVectors:
        """Open what `save` wrote, or the folder of a static model of model2vec or of
        sentence-transformers. That has no documents until `index` gives it some."""
        if isinstance(path, str | os.PathLike) and Path(path).is_dir():
            return cls._from_stored(model2vec.read(Path(path)))
        return cls._from_stored(storage.read(path, mmap))

    def _stored(self) -> storage.Stored:
        documents, words = self._documents._arrays, self._words._arrays
        return storage.Stored(documents, words, self._whitening, self._terms)

    @classmethod
    def _from_stored(cls, stored: storage.Stored) -> DocumentVectors:
        wrap = Embeddings._from_arrays
        return cls(wrap(stored.documents), wrap(stored.words), stored.whitening, stored.terms)

    def __getstate__(self) -> Any:
        return storage.to_tensors(self._stored())

    def __setstate__(self, state: Any) -> None:
        vars(self).update(vars(self._from_stored(storage.from_tensors(*state))))


def require_same_kind(words: Embeddings, corpus: Corpus) -> None:
    """17 is never "17", and every token would be passed over as unknown."""
    is_text = words._arrays.vocabulary.is_text
    if len(corpus.vocabulary) and corpus.vocabulary.is_text != is_text:
        ours, theirs = ("strings", "integers") if is_text else ("integers", "strings")
        raise TypeError(f"the model's words are {ours}, but these texts hold {theirs}")


def document_arrays(
    keys: Vocabulary,
    vectors: Floats,
    corpus: Corpus,
    options: dict[str, Any],
    report: Report | None,
) -> ModelArrays:
    """The report also counts the documents, and those that have no vector."""
    report, empty = report or Report(), len(keys) - int(vectors.any(axis=1).sum())
    report = replace(report, details=report.details | {"documents": len(keys), "empty": empty})
    return ModelArrays(keys, vectors, phrases=corpus.phrases, options=options, report=report)
