"""Smooth inverse frequency (Arora, Liang and Ma, 2017): a word's weight is a / (a + p)."""

import numpy as np
from numpy.typing import ArrayLike

from .._utils.arrays import Floats, Rows
from .._utils.warning import warn
from .._vocabulary import Vocabulary

SMOOTHING = 1e-3
"""The a. A word with this share of the corpus has half the weight of a rare one."""
_ROWS_NAMED = 5
_FEWEST_SORTED = 20
"""Fewer words may be in the order of the alphabet by chance."""


class SifWeights:
    def __init__(
        self, vocabulary: Vocabulary, smoothing: float = SMOOTHING, is_settled: bool = False
    ) -> None:
        """Without counts, ranks give them by Zipf's law. Stored documents have settled on that."""
        counts = vocabulary.counts
        if counts is None or not counts.any():
            if not is_settled:
                _check_order(vocabulary)
            counts = 10**12 // np.arange(1, len(vocabulary) + 1, dtype=np.int64)
        self._counts, self._scale = counts, smoothing * float(counts.sum())

    def of(self, rows: Rows) -> Floats:
        """A row of -1 is a word that was too rare to be counted."""
        counts = np.where(rows >= 0, self._counts[rows], 0)
        return (self._scale / (self._scale + counts)).astype(np.float32)


def _check_order(vocabulary: Vocabulary) -> None:
    remedy = "Embeddings(words, vectors, counts=) gives it counts"
    first = list(vocabulary.head(1000))
    if len(first) >= _FEWEST_SORTED and first == sorted(first):
        raise ValueError(
            "SIF weights need the words' frequencies, but the model has no counts, and its keys "
            f"are sorted, not in order of frequency; {remedy}"
        )
    warn(
        "the model has no counts, so its words are taken to be in order of frequency, as in "
        f"published vectors, and weighted by Zipf's law; {remedy}"
    )


def warn_of_empty(is_empty: ArrayLike, unit: str) -> None:
    if not len(rows := np.flatnonzero(is_empty)):
        return
    named = ", ".join(map(str, rows[:_ROWS_NAMED])) + (", ..." if len(rows) > _ROWS_NAMED else "")
    verb, noun = ("has", "row") if len(rows) == 1 else ("have", "rows")
    warn(
        f"{len(rows):,} of {np.size(is_empty):,} {unit} {verb} no known word, and so a vector of "
        f"zeros: {noun} {named}",
    )
