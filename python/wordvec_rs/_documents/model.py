"""What `train_documents` returns."""

from __future__ import annotations

from functools import cached_property
from typing import Any

from .._embeddings import Embeddings
from .._io.open_files import PathOrFile
from .._model.quantization import decoded
from .._model.report import Report
from .._options import OPTIONS
from .._query.sif import SifWeights, warn_of_empty
from .._utils.arrays import Floats
from .._utils.resources import Resources
from ..corpus import Corpus, Source
from . import storage
from .options import inference_options
from .paragraph_vectors import Documents, Inference
from .sif import Whitening, weighted_sums


class DocumentVectors:
    """A vector for each document of a corpus, and the means to give one to any other text."""

    def __init__(
        self, documents: Embeddings, words: Embeddings, whitening: Whitening | None = None
    ) -> None:
        self._documents, self._words, self._whitening = documents, words, whitening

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
        steps: dict[str, Any] = {}
        for name, value in {"epochs": epochs, "learning_rate": learning_rate}.items():
            if value is not None and self._whitening:
                raise ValueError(f"{name} does not apply to method='sif', which takes no steps")
            steps |= {} if value is None else {name: OPTIONS[name].check(name, value)}
        resources = Resources.resolve(workers, progress=progress)
        corpus = self._read(texts, reading, resources)
        if self._whitening:
            # Version 1 of the file has no such option.
            sublinear = self._documents._arrays.options.get("sublinear_tf", False)
            sums = weighted_sums(self._words, corpus, self._weights, sublinear, resources.workers)
            warn_of_empty(~sums.any(axis=1), "texts")
            return self._whitening.apply(sums)
        documents = Documents.of(corpus, self._words._arrays.vocabulary)
        warn_of_empty(documents.are_empty(), "texts")
        steps = self._words._arrays.options | steps  # loading has checked the words' options
        first = steps["learning_rate"]
        schedule = steps["epochs"], first, min(first, steps["min_learning_rate"])
        with resources.progress.phase("inferring", corpus.tokens) as phase:
            return self._inference(documents, schedule, resources.workers, phase.advance)

    def _read(self, texts: Source, reading: dict[str, Any], resources: Resources) -> Corpus:
        corpus = Corpus.read_new(texts, self._documents._arrays.reading(**reading), resources)
        require_same_kind(self._words, corpus)
        return corpus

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

    @classmethod
    def load(cls, path: PathOrFile, mmap: bool = True) -> DocumentVectors:
        """Open what `save` wrote."""
        return cls._from_stored(storage.read(path, mmap))

    def _stored(self) -> storage.Stored:
        return storage.Stored(self._documents._arrays, self._words._arrays, self._whitening)

    @classmethod
    def _from_stored(cls, stored: storage.Stored) -> DocumentVectors:
        wrap = Embeddings._from_arrays
        return cls(wrap(stored.documents), wrap(stored.words), stored.whitening)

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
