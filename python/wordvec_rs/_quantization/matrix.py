"""What every quantised matrix has: a row is its codes' vector, times a scale, times a basis."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass, fields, replace
from typing import Any, ClassVar, TypeAlias, TypeVar

import numpy as np
from numpy.typing import DTypeLike, NDArray

from .._utils.arrays import Doubles, Floats, Rows, blocks

Selected: TypeAlias = Rows | tuple[int, int]
"""Rows as the kernels take them: listed, or the start and the end of a range."""
_Self = TypeVar("_Self", bound="QuantizedMatrix")

_CACHED_CELLS = 1 << 18
"""A block of this many numbers stays in the cache from one step of NumPy's to the next."""


@dataclass(frozen=True, eq=False)
class QuantizedMatrix(ABC):
    """Indexing by rows, and `np.asarray`, decode it to float32."""

    codes: NDArray[Any]
    basis: Floats | None
    """(dim, dim). None is the identity."""

    _BY_ROW: ClassVar[tuple[str, ...]]
    """The fields that have an entry for each row."""

    @property
    @abstractmethod
    def dim(self) -> int: ...

    @property
    @abstractmethod
    def kind(self) -> str:
        """How the rows are stored, in a few words."""

    @abstractmethod
    def _unscaled(self, rows: slice | Rows) -> Floats:
        """Fresh rows, before their scales and the basis."""

    @abstractmethod
    def _scales(self, rows: slice | Rows) -> Floats: ...

    @abstractmethod
    def _scan(self, queries: Floats, rows: Selected, workers: int) -> Floats:
        """(rows, queries): the dot products with `_unscaled`, straight from the codes."""

    @abstractmethod
    def norms(self) -> Doubles:
        """The length of every decoded row."""

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.codes), self.dim

    @property
    def nbytes(self) -> int:
        return sum(tensor.nbytes for tensor in self.to_tensors("").values())

    def __len__(self) -> int:
        return len(self.codes)

    def __getitem__(self, rows: int | np.integer[Any] | slice | NDArray[Any]) -> Floats:
        if isinstance(rows, int | np.integer):
            return np.asarray(self[np.array([rows])][0])
        decoded = self._unscaled(rows)
        if self.basis is not None:
            decoded = decoded @ self.basis
        decoded *= self._scales(rows)[:, None]
        return decoded

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        if copy is False:
            raise ValueError("a quantised matrix cannot be decoded without a copy")
        decoded = np.empty(self.shape, dtype or np.float32)
        for run in small_blocks(*self.shape):
            decoded[run] = self[run]
        return decoded

    def take(self: _Self, rows: slice | Rows) -> _Self:
        """Some of the rows, still quantised."""
        by_row = {name: getattr(self, name) for name in self._BY_ROW}
        return replace(self, **{name: v[rows] for name, v in by_row.items() if v is not None})

    def products(self, queries: Floats, rows: slice | Rows, workers: int = 1) -> Floats:
        """(queries, rows) dot products, without decoding the rows."""
        if self.basis is not None:
            queries = queries @ self.basis.T
        products = self._scan(np.ascontiguousarray(queries), selected(rows, len(self)), workers).T
        products *= self._scales(rows)
        return products

    def to_tensors(self, name: str) -> dict[str, NDArray[Any]]:
        """Tensors whose names are `name`, a dot and a field's."""
        held = {field.name: getattr(self, field.name) for field in fields(self)}
        return {f"{name}.{field}": value for field, value in held.items() if value is not None}

    def _unscaled_norms(self) -> Doubles:
        norms = np.empty(len(self))
        for run in small_blocks(*self.shape):
            rows = self._unscaled(run)
            norms[run] = np.sqrt(np.einsum("ij,ij->i", rows, rows))
        return norms


Vectors: TypeAlias = Floats | QuantizedMatrix


def take(vectors: Vectors, rows: slice | Rows) -> Vectors:
    """Some rows of a matrix, stored as it is."""
    return vectors.take(rows) if isinstance(vectors, QuantizedMatrix) else vectors[rows]


def selected(rows: slice | Rows, count: int) -> Selected:
    return (
        rows.indices(count)[:2]
        if isinstance(rows, slice)
        else np.require(rows, np.int64, ["C", "A"])
    )


def small_blocks(rows: int, dim: int) -> Iterator[slice]:
    return blocks(rows, dim, max(256 * dim, _CACHED_CELLS))


def directions(rows: Floats) -> tuple[Floats, Doubles]:
    """The rows at length 1, and their lengths. A zero row stays zero."""
    lengths: Doubles = np.sqrt(np.einsum("ij,ij->i", rows, rows, dtype=np.float64))
    if not np.isfinite(lengths).all():
        raise ValueError("vectors that are not finite cannot be quantised")
    units = np.empty(rows.shape, np.float32)
    np.divide(rows, np.where(lengths > 0, lengths, 1)[:, None], out=units, casting="same_kind")
    return units, lengths


def sample(vectors: Vectors, most: int, seed: int) -> Floats:
    """The directions of at most so many random rows, without the zero rows."""
    count, dim = vectors.shape
    rows = np.sort(np.random.default_rng(seed).choice(count, min(count, most), replace=False))
    parts = [directions(vectors[rows[run]]) for run in blocks(len(rows), dim)]
    return np.concatenate([np.empty((0, dim), np.float32), *(u[n > 0] for u, n in parts)])
