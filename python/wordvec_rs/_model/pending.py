"""Words that updates have seen, but too rarely so far to be in the vocabulary."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from .._io.tensorfile import Tensors, checked
from .._utils.arrays import Floats, Rows
from .._vocabulary import Vocabulary

LEAST_WORDS, WORDS_PER_ROW = 1_000_000, 10
"""How many are counted: at least so many, and so many for each word of the vocabulary."""
LEAST_VECTORS = 100_000
"""How many have a vector, unless the vocabulary has more words."""


@dataclass(frozen=True)
class Pending:
    words: Vocabulary
    """With their counts, the most recently seen first."""
    vectors: Floats
    """What the first of them have learnt so far. A word that has learnt nothing has zeros."""

    def counted_with(self, words: Vocabulary) -> Vocabulary:
        """A corpus's words, with the pending counts added to their own."""
        if words.counts is None or self.words.counts is None:
            return words
        # Row -1, of a word that is not pending, reads the 0.
        earlier = np.append(self.words.counts, 0)[self.words.find_all(words)]
        return words.with_counts(words.counts + earlier)

    def trained(self, words: Vocabulary) -> tuple[Rows, Rows]:
        """The rows of those `words` that have a vector here, and the rows of those vectors."""
        rows = words.find_all(self.words.head(len(self.vectors)))
        places = np.flatnonzero((rows >= 0) & self.vectors.any(axis=1))
        return rows[places], places

    def take(self, rows: Rows) -> Pending:
        """`rows` ascend."""
        return Pending(self.words.take(rows), self.vectors[rows[rows < len(self.vectors)]])

    def after(self, words: Vocabulary, left_out: Rows, vocabulary_size: int) -> Pending:
        """The table after an update on `words`, of which the rows `left_out` did not join.

        When it is full, the words seen longest ago lose their vectors, and then their counts.
        """
        absent = self.words.take(np.flatnonzero(words.find_all(self.words) < 0))
        kept = self.counted_with(words).take(left_out).extended(absent)
        kept = kept.head(max(LEAST_WORDS, WORDS_PER_ROW * vocabulary_size))
        rows, places = self.trained(kept.head(vector_capacity(vocabulary_size)))
        vectors = np.zeros((rows.max(initial=-1) + 1, self.vectors.shape[1]), np.float32)
        vectors[rows] = self.vectors[places]
        return Pending(kept, vectors)

    def with_first(self, vectors: Floats) -> Pending:
        return Pending(self.words, np.concatenate([vectors, self.vectors[len(vectors) :]]))

    def to_tensors(self) -> Tensors:
        return {"vectors": self.vectors, **self.words.to_tensors()}

    @classmethod
    def from_tensors(cls, tensors: Tensors, is_text: bool, dim: int) -> Pending:
        words = Vocabulary.from_tensors(tensors)
        vectors = checked(tensors, "vectors", np.float32, (None, dim))
        if words.counts is None or words.is_text != is_text or len(vectors) > len(words):
            raise ValueError("its pending words do not fit their counts, their vectors or its keys")
        return cls(words, vectors)

    def __len__(self) -> int:
        return len(self.words)


def vector_capacity(vocabulary_size: int) -> int:
    return max(LEAST_VECTORS, vocabulary_size)
