"""DBOW and DM: what the core needs to train them, and to infer them for new texts."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .. import _core
from .._model.arrays import ModelArrays
from .._options import Word2VecOptions
from .._train.method import Training
from .._train.methods.word2vec import TrainerSpec, Word2VecSetup, core_settings
from .._train.settings import RowLists
from .._utils.arrays import Floats, blocks
from .._utils.resources import Resources
from .._vocabulary import DROPPED, Vocabulary
from ..corpus import Corpus
from ..corpus._windows import MAX_REACH, Stream

MOST_EPOCHS = 10_000
"""Of inference. The number comes from a file, and must not keep a query busy for ever."""


class Tags(NamedTuple):
    """Document d trains the rows `rows[starts[d]:starts[d + 1]]` of a table of `size` rows."""

    rows: NDArray[np.uint32]
    starts: NDArray[np.uint64]
    size: int

    @classmethod
    def one_each(cls, documents: int) -> Tags:
        starts = np.arange(documents + 1, dtype=np.uint64)
        return cls(np.arange(documents, dtype=np.uint32), starts, documents)


class Documents(NamedTuple):
    """A corpus as the core reads it. No sentence runs on past the end of a document."""

    ids: NDArray[np.uint32]
    sentence_ends: NDArray[np.uint64]
    rows: NDArray[np.uint32]
    """The model's row for each id, or DROPPED."""
    ends: NDArray[np.uint64]

    @classmethod
    def of(cls, corpus: Corpus, words: Vocabulary) -> Documents:
        sentences, ends = corpus.sentence_ends, corpus.document_ends
        if not np.array_equal(sentences, ends):
            sentences = np.union1d(sentences, ends[ends > 0])
        rows = words.find_all(corpus.vocabulary)
        return cls(corpus.ids, sentences, np.where(rows < 0, DROPPED, rows).astype(np.uint32), ends)

    @property
    def stream(self) -> Stream:
        return Stream(self.ids, self.sentence_ends, self.rows)

    def are_empty(self) -> NDArray[np.bool_]:
        """Which have no word of the model."""
        is_known, has_words = np.append(self.rows != DROPPED, False), np.zeros(len(self.ends), bool)
        for run in blocks(len(self.ids), 4):
            before = np.insert(np.cumsum(is_known.take(self.ids[run], mode="clip")), 0, 0)
            first, last = np.searchsorted(self.ends, np.array([run.start, run.stop], np.uint64))
            ends = self.ends[first : last + 1].astype(np.int64).clip(max=run.stop) - run.start
            has_words[first : last + 1] |= np.diff(before[ends], prepend=0) > 0
        return ~has_words


class Tagged(NamedTuple):
    """Where documents end, and each one's tags in a table of `rows` rows."""

    ends: NDArray[np.uint64]
    tags: RowLists
    rows: int


class ParagraphSetup(NamedTuple):
    words: Word2VecSetup
    documents: Tagged
    skipgram: Word2VecSetup | None
    """Trains the words beside DBOW."""


def paragraph_training(
    corpus: Corpus, tags: Tags, spec: TrainerSpec, train_words: bool, resources: Resources
) -> Training:
    """`spec` has the options of skip-gram for DBOW, and those of CBOW for DM."""
    options, documents = spec.options, Documents.of(corpus, spec.vocabulary)
    lengths = np.diff(documents.ends.astype(np.int64), prepend=0)
    passes = np.diff(tags.starts).astype(np.int64) if options.method == "skipgram" else 1
    words = spec.setup(corpus, documents.rows, resources.workers)
    setup = ParagraphSetup(
        words=words._replace(stream=documents.stream),
        documents=Tagged(documents.ends, RowLists(tags.rows, tags.starts), tags.size),
        skipgram=words if train_words else None,
    )
    what = f"training {tags.size:,} documents at dim={options.dim}"
    advice = "lower dim, or train on a sample and infer the rest"
    trainer = _core.Trainer(
        "paragraph_vectors",
        setup,
        require=lambda tables, rest: resources.require(tables + rest, what, advice),
    )
    return Training(trainer, options, spec.untrained_loss, int((lengths * passes).sum()))


class Inference:
    """Holds a copy of the rows that it needs, padded as the kernels read them."""

    def __init__(self, words: ModelArrays, options: Word2VecOptions) -> None:
        """`options` are those of skip-gram for DBOW, and of CBOW for DM."""
        tables = [words.vectors] if options.method == "cbow" else []
        if options.loss != "hierarchical":
            assert words.context_vectors is not None
            tables.append(words.context_vectors)
        tree = words.word2vec.tree if "hierarchical" in options.losses else None
        tables += [tree.vectors] if tree else []
        assert words.vocabulary.counts is not None
        self._core = _core.Inference(
            core_settings(options, min(options.radius or MAX_REACH, MAX_REACH), 1),
            words.vocabulary.counts.astype(np.uint64),
            tree.children if tree else None,
            tables,
        )

    def __call__(
        self,
        documents: Documents,
        schedule: tuple[int, float, float],
        workers: int,
        advance: Callable[[int, float | None], None] | None = None,
    ) -> Floats:
        """`schedule` is the epochs, and the first and the last learning rate."""
        if not 0 <= schedule[0] <= MOST_EPOCHS:
            raise ValueError(
                f"inference takes at most {MOST_EPOCHS:,} epochs, not {schedule[0]:,}; "
                "pass epochs=, which is by default that of training"
            )
        workers = max(1, min(workers, len(documents.ends)))
        vectors = self._core.infer(
            documents.stream,
            documents.ends,
            epochs=schedule[0],
            rates=schedule[1:],
            workers=workers,
            advance=advance,
        )
        if not np.isfinite(vectors).all():
            raise FloatingPointError(f"inference diverged; lower learning_rate={schedule[1]}")
        return vectors

    def of_rows(
        self, texts: Sequence[Sequence[int]], schedule: tuple[int, float, float], workers: int
    ) -> Floats:
        """The same for texts of one sentence, given as the rows of their words."""
        ends = np.cumsum(list(map(len, texts)), dtype=np.uint64)
        rows, ids = np.unique(
            np.fromiter(chain.from_iterable(texts), np.uint32), return_inverse=True
        )
        documents = Documents(ids.astype(np.uint32), np.unique(ends[ends > 0]), rows, ends)
        return self(documents, schedule, workers)
