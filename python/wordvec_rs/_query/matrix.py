"""How searches read a model's vectors, whether they are float32 or quantised."""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from .. import _core
from .._quantization.int8 import Int8Matrix
from .._quantization.matrix import QuantizedMatrix, Vectors, selected, small_blocks
from .._utils.arrays import Doubles, Floats, Rows

Selection: TypeAlias = slice | Rows

_MOST_QUERIES_IN_PLACE = 8
"""For more queries, it pays to gather or decode rows for a matrix product."""
_BYTES_PER_THREAD = 1 << 22
"""Starting a thread takes about a tenth of the time of reading this much."""


class Matrix:
    """A vector for each word. No more than a block of quantised ones is ever decoded."""

    def __init__(self, vectors: Vectors) -> None:
        self._vectors = vectors
        self.shape: tuple[int, ...] = vectors.shape
        self.is_quantized = isinstance(vectors, QuantizedMatrix)

    def rows(self, selection: Selection | int) -> Floats:
        """Some of the vectors. An array of rows gives a copy; anything else must not be written."""
        return self._vectors[selection]

    def norms(self) -> Doubles:
        if isinstance(vectors := self._vectors, QuantizedMatrix):
            return vectors.norms()
        norms: Doubles = np.sqrt(np.einsum("ij,ij->i", vectors, vectors), dtype=np.float64)
        # Squares can leave float32's range where the numbers themselves do not.
        extreme = np.flatnonzero(~((norms > 1e-15) & (norms < 1e15)))
        for rows in np.array_split(extreme, len(extreme) // 1024 + 1):
            norms[rows] = np.linalg.norm(vectors[rows].astype(np.float64), axis=1)
        return norms

    def products(
        self, queries: Floats, selection: Selection, scales: Floats | None = None
    ) -> Floats:
        """A fresh (queries, rows) block of dot products, each times its row's entry in `scales`."""
        vectors = self._vectors
        if isinstance(vectors, np.ndarray) and isinstance(selection, slice):
            # Scale whichever is smaller: the block of vectors or the block of products.
            if scales is not None and len(queries) > vectors.shape[1]:
                return queries @ (vectors[selection] * scales[:, None]).T
            products = queries @ vectors[selection].T
        elif len(queries) > _MOST_QUERIES_IN_PLACE and not isinstance(vectors, Int8Matrix):
            rows = np.asarray(self._listed(selection), np.int64)
            products = np.empty((len(queries), len(rows)), np.float32)
            for run in small_blocks(len(rows), vectors.shape[1]):
                products[:, run] = queries @ vectors[rows[run]].T
        elif isinstance(vectors, QuantizedMatrix):
            products = vectors.products(queries, selection, self._workers(selection, queries.size))
        else:
            products = self._scan(_core.row_products, queries, selection)
        if scales is not None:
            products *= scales
        return products

    def cosines(self, directions: Floats, selection: Selection) -> Floats | None:
        """Unit vectors' cosines with float32 rows, which are measured in the same pass.

        None if some row is too long or too short for that.
        """
        cosines = self._scan(_core.float_cosines, directions, selection)
        return None if np.isnan(cosines).any() else cosines

    def weighted_sum(self, weights: Floats) -> Floats:
        """The sum of all rows, each times its weight."""
        if isinstance(vectors := self._vectors, np.ndarray):
            return weights @ vectors
        total = np.zeros(vectors.dim, np.float32)
        for run in small_blocks(*vectors.shape):
            total += weights[run] @ vectors[run]
        return total

    def _scan(self, kernel: Callable[..., Floats], queries: Floats, selection: Selection) -> Floats:
        rows, workers = selected(selection, self.shape[0]), self._workers(selection, queries.nbytes)
        return kernel(np.ascontiguousarray(queries), self._vectors, rows, workers).T

    def _listed(self, selection: Selection) -> range | Rows:
        return range(self.shape[0])[selection] if isinstance(selection, slice) else selection

    def _workers(self, selection: Selection, bytes_per_row: int) -> int:
        wanted = len(self._listed(selection)) * bytes_per_row // _BYTES_PER_THREAD
        return min(wanted, _core.usable_cpus()) if wanted > 1 else 1
