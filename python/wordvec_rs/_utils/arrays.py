"""Small facts about arrays that several modules rely on."""

from collections.abc import Iterator
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

Rows: TypeAlias = NDArray[np.int64]
Floats: TypeAlias = NDArray[np.float32]
Doubles: TypeAlias = NDArray[np.float64]

BLOCK_CELLS = 1 << 22
"""How many numbers a temporary array may hold: 16 MB of float32."""


def read_only(values: ArrayLike, dtype: DTypeLike) -> NDArray[Any]:
    """An aligned, C-contiguous view that cannot be written. It copies only if it must."""
    view: NDArray[Any] = np.require(values, dtype, ["C", "A", "E"]).view()
    view.flags.writeable = False
    return view


def blocks(rows: int, width: int, cells: int | None = None) -> Iterator[slice]:
    """Cut rows into runs of at most `cells` numbers (by default BLOCK_CELLS), or of one row."""
    step = max(1, (cells or BLOCK_CELLS) // max(1, width))
    return (slice(start, min(start + step, rows)) for start in range(0, rows, step))


def plain_list(values: Any) -> list[Any]:
    """A collection as a list of Python's own values, rather than NumPy's or Arrow's scalars."""
    if hasattr(type(values), "to_pylist"):
        return list(values.to_pylist())
    return list(values.tolist() if hasattr(type(values), "tolist") else values)


def unit(vectors: NDArray[np.floating[Any]]) -> Doubles:
    """Scale each vector to length 1. A zero vector stays zero."""
    wide = np.asarray(vectors, np.float64)
    norms = np.sqrt(np.einsum("...i,...i->...", wide, wide))[..., None]
    return np.asarray(wide / np.where(norms > 0, norms, 1))
