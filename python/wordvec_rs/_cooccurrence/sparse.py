"""A sparse matrix of any shape, and its products with dense ones."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .. import _core
from .._utils.arrays import Floats, Rows
from .matrix import Cells

WIDTH = 16
"""The core multiplies by this many columns at a time."""
_CELLS_PER_THREAD = 1 << 17


@dataclass(frozen=True)
class Sparse:
    cells: Cells
    width: int
    workers: int = 1

    @classmethod
    def of(
        cls,
        rows: Rows,
        columns: Rows,
        values: NDArray[Any] | None,
        shape: tuple[int, int],
        workers: int = 1,
    ) -> Sparse:
        """The values of a repeated cell add up. None stands for ones."""
        height, width = shape
        places, inverse = np.unique(rows * width + columns, return_inverse=True)
        cells = Cells(
            np.searchsorted(places, np.arange(height + 1) * width).astype(np.uint64),
            (places % width).astype(np.uint32),
            np.bincount(inverse, values).astype(np.float32),
        )
        return cls(cells, width, workers)

    @property
    def height(self) -> int:
        return len(self.cells.starts) - 1

    def with_values(self, values: NDArray[Any]) -> Sparse:
        return replace(self, cells=self.cells._replace(values=values.astype(np.float32)))

    def dense_rows(self, run: slice) -> Floats:
        """Some consecutive rows, as the columns of a dense matrix."""
        starts = self.cells.starts[run.start : run.stop + 1].astype(np.int64)
        span, dense = slice(starts[0], starts[-1]), np.zeros((self.width, len(starts) - 1), "f")
        owners = np.repeat(np.arange(len(starts) - 1), np.diff(starts))
        dense[self.cells.columns[span], owners] = self.cells.values[span]
        return dense

    def times(self, dense: Floats) -> Floats:
        """M D."""
        return self._product(dense, None)

    def transposed_times(self, dense: Floats) -> Floats:
        """Mᵀ D."""
        return self._product(dense, self.width)

    def gram(self, dense: Floats) -> Floats:
        """Mᵀ M D."""
        return self.transposed_times(self.times(dense))

    def _product(self, dense: Floats, transposed_rows: int | None) -> Floats:
        workers = min(self.workers, 1 + len(self.cells.values) // _CELLS_PER_THREAD)

        def product(block: Floats) -> Floats:
            if block.shape[1] < WIDTH:
                block = np.pad(block, ((0, 0), (0, WIDTH - block.shape[1])))
            block = np.ascontiguousarray(block, np.float32)
            return _core.sparse_product(self.cells, block, workers, transposed_rows)

        if (count := dense.shape[1]) == WIDTH:
            return product(dense)
        result = np.empty((self.height if transposed_rows is None else self.width, count), "f")
        for start in range(0, count, WIDTH):
            run = slice(start, start + WIDTH)
            result[:, run] = product(dense[:, run])[:, : count - start]
        return result
