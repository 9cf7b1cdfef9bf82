from collections.abc import Callable
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from .._cooccurrence.counting import Window
from .._cooccurrence.matrix import Budget, Cells
from ..corpus._windows import Stream

_Arrays: TypeAlias = tuple[NDArray[np.uint64], NDArray[np.uint32], NDArray[np.float32]]

def count_cooccurrences(
    stream: Stream,
    *,
    words: int,
    window: Window | None,
    budget: Budget,
    advance: Callable[[int, float | None], None],
) -> _Arrays:
    """The fields of `Cells`. With no `window`, each sentence is a basket."""

def segment_length(tokens: int, sentences: int, working: int) -> int:
    """How many tokens are counted at once. If that is not all of them, partial sums spill."""

def reindex_cooccurrences(
    counts: Cells, places: NDArray[np.uint32], words: int, budget: Budget
) -> _Arrays: ...
def sparse_product(
    cells: Cells, dense: NDArray[np.float32], workers: int, transposed_rows: int | None = None
) -> NDArray[np.float32]:
    """The cells, or their transpose if its height is given, times a matrix of 16 columns."""
