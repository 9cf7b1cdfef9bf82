"""Session factors: a linear model, of low rank, of which items share a session or a history.

X has a row for each session, of length 1, and each item's column is divided by count^¼. With
XᵀX ≈ V S Vᵀ, the factors are F = V √(S / (S + λ)): ridge regression of each item on all items, as
in EASE, kept to the leading directions. Item i adds count_i^-¼ F_i·F_j to the score of item j.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any, Generic, cast

import numpy as np
from numpy.typing import NDArray

from .._quantization.matrix import take
from .._utils.arrays import Floats, Rows
from .subwords import Storage


@dataclass(frozen=True, eq=False)
class Factors(Generic[Storage]):
    vectors: Storage
    """(V, rank): F, scaled so that the mean event scores its own item 1."""
    gains: Floats
    """(rank,): what turns the columns of `vectors` into V √S, to which an update adds."""

    def take(self, rows: Rows | slice) -> Factors[Storage]:
        return replace(self, vectors=cast(Storage, take(self.vectors, rows)))


def damped(amounts: NDArray[Any]) -> Floats:
    """Counts and weights span orders of magnitude, and enter by their fourth roots."""
    return np.asarray(np.sqrt(np.sqrt(amounts)), np.float32)
