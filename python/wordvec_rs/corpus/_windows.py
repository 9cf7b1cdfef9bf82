"""A corpus as windows slide over it, and how far they reach."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ._corpus import Corpus

MAX_REACH = 10_000


class Stream(NamedTuple):
    ids: NDArray[np.uint32]
    sentence_ends: NDArray[np.uint64]
    rows: NDArray[np.uint32]
    """The model's row for each id. An id whose row is DROPPED, or that has none, is skipped."""


def window_reach(corpus: Corpus, window: int | None) -> int:
    """Neighbours on each side. None, or a window above `MAX_REACH`, spans the longest sentence."""
    if window is not None and window <= MAX_REACH:
        return window
    longest = int(np.diff(corpus.sentence_ends, prepend=np.uint64(0)).max(initial=1))
    if longest > MAX_REACH:
        option = "context='sentence'" if window is None else f"window={window}"
        raise ValueError(
            f"{option} pairs every token of a sentence with every other, and takes "
            f"sentences of up to {MAX_REACH:,} tokens; this corpus has one of {longest:,}"
        )
    return longest
