"""What the core's objectives share. It reads each of these by the names of its fields."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._options.shared import Decaying


class SgdSettings(NamedTuple):
    dim: int
    learning_rate: float
    min_learning_rate: float
    epochs: int
    seed: int
    deterministic: bool
    workers: int
    in_turn: bool = False
    """Workers take turns on one thread, so that a test can repeat a lock-free run."""
    may_pack: bool = True
    """Off, tables stay float32, so that a test can compare the two."""

    @classmethod
    def of(cls, options: Decaying, workers: int) -> "SgdSettings":
        return cls(
            dim=options.dim,
            learning_rate=options.learning_rate,
            min_learning_rate=options.min_learning_rate,
            epochs=options.epochs,
            seed=options.seed,
            deterministic=options.deterministic,
            workers=workers,
        )


class LossSettings(NamedTuple):
    """With neither of these losses, or with a tree, there is hierarchical softmax."""

    negative: int
    ns_exponent: float
    softmax: bool


class RowLists(NamedTuple):
    """List i is `rows[starts[i]:starts[i + 1]]`."""

    rows: NDArray[np.uint32]
    starts: NDArray[np.uint64]
