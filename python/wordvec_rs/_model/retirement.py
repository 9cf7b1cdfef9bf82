"""Taking words out of a model, with everything that further training needs left in."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np

from .._utils.validation import check_choice
from .._vocabulary import Vocabulary
from .arrays import StoredArrays


def without(
    arrays: StoredArrays, vocabulary: Vocabulary, words: Iterable[Any], missing: str
) -> StoredArrays:
    """`vocabulary` is that of `arrays`, as queries read it."""
    check_choice("missing", missing, ("error", "skip"))
    if isinstance(words, str | bytes) or not isinstance(words, Iterable):
        raise TypeError(f"expected a list of words, not {words!r:.80}")
    listed = words.tolist() if hasattr(words, "tolist") else list(words)
    pending, spellings = arrays.pending_or_empty(), list(map(vocabulary.as_read, listed))
    rows, places = vocabulary.find_all(spellings), pending.words.find_all(spellings)
    for place in np.flatnonzero((rows < 0) & (places < 0)):
        # A key of the wrong type would be skipped every night, and never retired.
        word = listed[place]
        fits = isinstance(word, str if vocabulary.is_text else int | np.integer)
        if missing == "error" or not fits:
            raise vocabulary.unknown(word)
    kept = np.setdiff1d(np.arange(len(vocabulary)), rows)
    if len(kept) < min(2, len(vocabulary)):
        raise ValueError(
            f"that would leave {len(kept)} of {len(vocabulary):,} words, and a model needs two"
        )
    pending = pending.take(np.setdiff1d(np.arange(len(pending)), places))
    return replace(arrays.take(kept), pending=pending or None)
