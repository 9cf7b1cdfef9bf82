from collections.abc import Sequence
from typing import Any, TypeAlias, final

import numpy as np
from numpy.typing import NDArray

_Floats: TypeAlias = NDArray[np.float32]
_Rows: TypeAlias = NDArray[np.int64]
_Selected: TypeAlias = _Rows | tuple[int, int]

@final
class TopK:
    """Each query's k highest scores. Ties go to the lower column; NaN and -inf never qualify.

    `excluded` is some queries, a column that each must not get, and the ascending columns that no
    query may get.
    """

    def __new__(
        cls, queries: int, k: int, excluded: tuple[_Rows, _Rows, _Rows] | None = None
    ) -> TopK: ...
    def offer(self, scores: NDArray[np.floating[Any]], first_column: int) -> None:
        """Take in a C-contiguous (queries, columns) block. Blocks come in the order of columns."""

    def offer_products(
        self, queries: _Floats, vectors: _Floats, scales: _Floats, first_column: int, workers: int
    ) -> None:
        """Take in each query's dot products with a block of vectors, times `scales`."""

    def finish(self) -> tuple[_Rows, NDArray[np.float64]]:
        """k columns and scores for each query, best first, padded with -1 and NaN."""

def row_products(
    queries: _Floats, matrix: _Floats | NDArray[np.int8], rows: _Selected, workers: int
) -> _Floats:
    """(rows, queries) dot products. `rows` lists them, or is the start and the end of a range."""

def float_cosines(directions: _Floats, vectors: _Floats, rows: _Selected, workers: int) -> _Floats:
    """The same, each over its row's length. NaN where float32 cannot measure that."""

@final
class ProductQuantizer:
    """Columns `bounds[s]:bounds[s + 1]` of a row are those of the centroid in its byte s."""

    def __new__(cls, centroids: _Floats, bounds: Sequence[int]) -> ProductQuantizer: ...
    def encode(self, vectors: _Floats, workers: int) -> NDArray[np.uint8]: ...
    def decode(self, codes: NDArray[np.uint8]) -> _Floats: ...
    def products(
        self, queries: _Floats, codes: NDArray[np.uint8], rows: _Selected, workers: int
    ) -> _Floats: ...
