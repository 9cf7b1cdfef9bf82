"""The one interface through which searches read a model's vectors, however they are stored."""

from typing import Protocol, TypeAlias

import numpy as np

from .. import _core
from .._quantization.matrix import QuantizedMatrix, Vectors, selected, small_blocks
from .._quantization.product import ProductMatrix
from .._utils.arrays import Doubles, Floats, Rows

Selection: TypeAlias = slice | Rows

_MOST_QUERIES_IN_PLACE = 8
"""For more queries, it pays to gather or decode rows for a matrix product."""
_BYTES_PER_THREAD = 1 << 22
"""Starting a thread takes about a tenth of the time of reading this much."""


class Matrix(Protocol):
    """A vector for each word."""

    is_quantized: bool

    @property
    def shape(self) -> tuple[int, ...]: ...

    def rows(self, selection: Selection | int) -> Floats:
        """Some of the vectors. An array of rows gives a copy; anything else must not be written."""

    def norms(self) -> Doubles:
        """The length of every row."""

    def products(
        self, queries: Floats, selection: Selection, scales: Floats | None = None
    ) -> Floats:
        """A fresh (queries, rows) block of dot products, each times its row's entry in `scales`."""

    def weighted_sum(self, weights: Floats) -> Floats:
        """The sum of all rows, each times its weight."""


def as_matrix(vectors: Vectors) -> Matrix:
    return CodedMatrix(vectors) if isinstance(vectors, QuantizedMatrix) else DenseMatrix(vectors)


class DenseMatrix:
    """Vectors that are stored as float32."""

    is_quantized = False

    def __init__(self, vectors: Floats) -> None:
        self._vectors = vectors
        self.shape: tuple[int, ...] = vectors.shape

    def rows(self, selection: Selection | int) -> Floats:
        return self._vectors[selection]

    def norms(self) -> Doubles:
        vectors = self._vectors
        norms: Doubles = np.sqrt(np.einsum("ij,ij->i", vectors, vectors), dtype=np.float64)
        # Squares can leave float32's range where the numbers themselves do not.
        extreme = np.flatnonzero(~((norms > 1e-15) & (norms < 1e15)))
        for rows in np.array_split(extreme, len(extreme) // 1024 + 1):
            norms[rows] = np.linalg.norm(vectors[rows].astype(np.float64), axis=1)
        return norms

    def products(
        self, queries: Floats, selection: Selection, scales: Floats | None = None
    ) -> Floats:
        if isinstance(selection, slice):
            vectors = self._vectors[selection]
            # Scale whichever is smaller: the block of vectors or the block of products.
            if scales is not None and len(queries) > vectors.shape[1]:
                return queries @ (vectors * scales[:, None]).T
            products = queries @ vectors.T
        elif len(queries) > _MOST_QUERIES_IN_PLACE:
            products = _products_by_block(self._vectors, queries, selection)
        else:
            workers = _workers(len(selection) * queries.nbytes)
            rows, queries = selected(selection, self.shape[0]), np.ascontiguousarray(queries)
            products = _core.float_products(queries, self._vectors, rows, workers).T
        if scales is not None:
            products *= scales
        return products

    def cosines(self, directions: Floats, selection: Selection) -> Floats | None:
        """A few unit vectors' cosines, with the rows measured in the same pass. None if there are
        many, or if some row is too long or too short for that."""
        if len(directions) > _MOST_QUERIES_IN_PLACE:
            return None
        rows = selected(selection, self.shape[0])
        count = rows[1] - rows[0] if isinstance(rows, tuple) else len(rows)
        workers = _workers(count * directions.nbytes)
        cosines = _core.float_cosines(
            np.ascontiguousarray(directions), self._vectors, rows, workers
        )
        return None if np.isnan(cosines).any() else cosines.T

    def weighted_sum(self, weights: Floats) -> Floats:
        return weights @ self._vectors


class CodedMatrix:
    """Vectors that stay quantised: no more than a block of them is ever decoded."""

    is_quantized = True

    def __init__(self, vectors: QuantizedMatrix) -> None:
        self._vectors = vectors
        self.shape: tuple[int, ...] = vectors.shape

    def rows(self, selection: Selection | int) -> Floats:
        return self._vectors[selection]

    def norms(self) -> Doubles:
        return self._vectors.norms()

    def products(
        self, queries: Floats, selection: Selection, scales: Floats | None = None
    ) -> Floats:
        vectors = self._vectors
        rows = range(len(vectors))[selection] if isinstance(selection, slice) else selection
        if len(queries) > _MOST_QUERIES_IN_PLACE and isinstance(vectors, ProductMatrix):
            products = _products_by_block(vectors, queries, np.asarray(rows, np.int64))
        else:
            workers = _workers(len(rows) * len(queries) * vectors.dim)
            products = vectors.products(queries, selection, workers)
        if scales is not None:
            products *= scales
        return products

    def weighted_sum(self, weights: Floats) -> Floats:
        total = np.zeros(self._vectors.dim, np.float32)
        for run in small_blocks(*self._vectors.shape):
            total += weights[run] @ self._vectors[run]
        return total


def _products_by_block(vectors: Vectors, queries: Floats, rows: Rows) -> Floats:
    products = np.empty((len(queries), len(rows)), np.float32)
    for run in small_blocks(len(rows), vectors.shape[1]):
        products[:, run] = queries @ vectors[rows[run]].T
    return products


def _workers(bytes_read: int) -> int:
    wanted = bytes_read // _BYTES_PER_THREAD
    return min(wanted, _core.usable_cpus()) if wanted > 1 else 1
