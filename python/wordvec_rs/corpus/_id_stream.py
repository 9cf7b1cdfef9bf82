"""The encoded form of a corpus: a counted vocabulary, an id for each token, and the positions at
which sentences and documents end."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .. import _core
from .._utils.arrays import read_only
from .._utils.resources import Resources
from .._vocabulary import Vocabulary
from ._reading import Tokenizer

_ENDS_PER_BATCH = 256


@dataclass(frozen=True, eq=False)
class IdStream:
    vocabulary: Vocabulary
    ids: NDArray[np.uint32]
    sentence_ends: NDArray[np.uint64]
    distinct: int
    highest_count: int
    """Known even when no word is kept."""
    fingerprint: str
    own_document_ends: NDArray[np.uint64] | None = None
    """None if each sentence is a document."""
    nulls: int = 0
    """How many null values were skipped."""
    preset: str | None = None
    """What `train` defaults to, as the maker of the corpus advises."""
    weights: NDArray[np.float32] | None = None
    """One for each token, above 0."""
    ordered: bool = True
    """Whether the order within a sentence means anything."""

    @classmethod
    def of(cls, encoded: _core.EncodedFields) -> IdStream:
        words, offsets, counts = encoded["words"], encoded["offsets"], encoded["counts"]
        if offsets is None:
            vocabulary = Vocabulary.from_integers(words.view("<i8"), counts)
        else:
            vocabulary = Vocabulary.from_utf8(words, offsets, counts)
        return cls(
            vocabulary,
            encoded["ids"],
            encoded["sentence_ends"],
            encoded["distinct"],
            encoded["highest_count"],
            encoded["fingerprint"],
            encoded["document_ends"],
        )

    @property
    def counts(self) -> NDArray[np.int64]:
        assert self.vocabulary.counts is not None
        return self.vocabulary.counts

    @property
    def keys(self) -> tuple[NDArray[np.uint8], NDArray[np.uint64] | None]:
        """The words as the core reads them: bytes, and offsets unless they are integers."""
        words = self.vocabulary
        return (words.utf8, words.offsets) if words.is_text else (words.integers.view("u1"), None)

    @property
    def document_ends(self) -> NDArray[np.uint64]:
        return self.sentence_ends if self.own_document_ends is None else self.own_document_ends

    def token_lists(self, ends: NDArray[np.uint64]) -> Iterator[list[Any]]:
        """The kept words before each of these ends."""
        start = 0
        for first in range(0, len(ends), _ENDS_PER_BATCH):
            for end in ends[first : first + _ENDS_PER_BATCH].tolist():
                ids = self.ids[start:end]
                yield self.vocabulary.keys_at(ids[ids < len(self.vocabulary)])
                start = end

    def select(self, documents: NDArray[np.int64] | None, temp_dir: Path) -> IdStream:
        """These documents or all of them, with the words counted and sorted afresh."""
        dropped = self.distinct - len(self.vocabulary)
        selected = _core.select_documents(self, documents, dropped_words=dropped, temp_dir=temp_dir)
        weights = self.weights
        if weights is not None and documents is not None:
            ends = self.document_ends.astype(np.int64)
            lengths = np.diff(ends, prepend=0)[documents]
            shifts = np.repeat(ends[documents] - lengths.cumsum(), lengths)
            weights = read_only(weights[np.arange(len(shifts)) + shifts], np.float32)
        made = IdStream.of(selected)
        return replace(made, preset=self.preset, weights=weights, ordered=self.ordered)

    def check_for_phrases(self) -> None:
        words = self.vocabulary
        if not words.is_text:
            raise TypeError("phrases need tokens that are strings, and these are integers")
        if len(words) < self.distinct:
            raise ValueError(
                f"phrases need every word, and this Corpus dropped {self.distinct - len(words):,}; "
                "build it with min_count=1 and no max_vocab, or pass its source"
            )

    def joined(
        self,
        table: _core.PhraseTable,
        resources: Resources,
        min_count: int = 1,
        max_vocab: int | None = None,
    ) -> IdStream:
        """The same sentences with the table's phrases joined, counted afresh."""
        self.check_for_phrases()
        if not len(self.ids):
            return self
        with resources.progress.phase("joining phrases", len(self.ids)) as phase:
            encoder = _core.Encoder(Tokenizer(), None, resources, phase.advance)
            encoder.add_joined(self, table)
            return replace(IdStream.of(encoder.finish(min_count, max_vocab)), nulls=self.nulls)
