"""Checks of the arrays that choose documents, or that spell out a corpus."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .._utils.arrays import read_only


def checked_indices(indices: ArrayLike | slice, documents: int) -> NDArray[np.int64]:
    """Numbers from 0, from numbers that may count from the end, a slice or a mask."""
    if isinstance(indices, slice):
        return np.arange(*indices.indices(documents), dtype=np.int64)
    chosen = _integers("indices", indices, "iub")
    if chosen.dtype == bool:
        if len(chosen) != documents:
            raise IndexError(f"a mask of {len(chosen):,} does not fit {documents:,} documents")
        return np.flatnonzero(chosen).astype(np.int64)
    for index in (chosen.min(), chosen.max()) if len(chosen) else ():
        if not -documents <= int(index) < documents:
            raise IndexError(f"there is no document {index}: the corpus has {documents:,}")
    return chosen.astype(np.int64) % max(1, documents)


def checked_ids(ids: ArrayLike, keys: int) -> NDArray[np.uint32]:
    rows = _integers("ids", ids)
    for row in (rows.min(), rows.max()) if len(rows) else ():
        if not 0 <= int(row) < keys:
            raise ValueError(f"the id {row} is not the row of one of the {keys:,} keys")
    return read_only(rows, np.uint32)


def checked_ends(name: str, ends: ArrayLike, tokens: int) -> NDArray[np.uint64]:
    positions = _integers(name, ends)
    first, last = positions[[0, -1]].tolist() if len(positions) else (0, 0)
    if first < 0 or last != tokens or (positions[1:] < positions[:-1]).any():
        raise ValueError(f"{name} must never fall, and must finish at the {tokens:,} tokens' end")
    return read_only(positions, np.uint64)


def checked_weights(weights: ArrayLike, tokens: int) -> NDArray[np.float32]:
    with np.errstate(over="ignore"):
        values = read_only(weights, np.float32)
    if values.shape != (tokens,) or not ((values > 0) & (values < np.inf)).all():
        raise ValueError(f"weights must be a finite number above 0 for each of {tokens:,} tokens")
    return values


def _integers(name: str, values: Any, kinds: str = "iu") -> NDArray[Any]:
    is_array = hasattr(values, "__array__") or not hasattr(values, "__iter__")
    array = np.asarray(values if is_array else list(values))
    if array.ndim != 1 or (len(array) and array.dtype.kind not in kinds):
        raise TypeError(f"{name} must be a flat sequence of integers, not {values!r:.60}")
    return array
