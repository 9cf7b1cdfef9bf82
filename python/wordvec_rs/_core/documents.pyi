from collections.abc import Callable, Sequence
from typing import final

import numpy as np
from numpy.typing import NDArray

from .._train.methods.word2vec import Word2VecSettings
from ..corpus._windows import Stream

@final
class Inference:
    """`tables` are the words' input rows, for DM alone, and then one for each loss."""

    def __new__(
        cls,
        settings: Word2VecSettings,
        counts: NDArray[np.uint64],
        tree: NDArray[np.int64] | None,
        tables: Sequence[NDArray[np.float32]],
    ) -> Inference: ...
    def infer(
        self,
        stream: Stream,
        document_ends: NDArray[np.uint64],
        *,
        epochs: int,
        rates: tuple[float, float],
        workers: int,
        advance: Callable[[int, float | None], None] | None,
    ) -> NDArray[np.float32]:
        """`rates` are the first and the last learning rate."""
