"""Session factors: a linear model, of low rank, of which items share a session or a history.

X has a row for each session, of length 1, and each item's column is divided by count^¼. With
XᵀX ≈ V S Vᵀ, the factors are F = V √(S / (S + λ)): ridge regression of each item on all items, as
in EASE, kept to the leading directions. Item i adds count_i^-¼ F_i·F_j to the score of item j.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Generic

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
    directions: Storage | None = None
    """(V, dim), of length 1: what cosines are taken of, where the model's vectors are input rows.
    Those of rare items say little but what side features they have."""

    def matrices(self) -> dict[str, Storage]:
        named = {"vectors": self.vectors, "directions": self.directions}
        return {name: matrix for name, matrix in named.items() if matrix is not None}

    def take(self, rows: Rows | slice) -> Factors[Storage]:
        return self.changed(lambda matrix: take(matrix, rows))

    def changed(self, change: Callable[[Storage], Any]) -> Factors[Any]:
        return replace(self, **{name: change(each) for name, each in self.matrices().items()})


def damped(amounts: NDArray[Any]) -> Floats:
    """Counts and weights span orders of magnitude, and enter by their fourth roots."""
    return np.asarray(np.sqrt(np.sqrt(amounts)), np.float32)
