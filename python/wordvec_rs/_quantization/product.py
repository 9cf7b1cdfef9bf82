"""Product quantisation: each stretch of a row is a byte that names one of 256 centroids.

Directions are quantised, and lengths get a byte of their own, as in fastText. Rows are first turned
to their principal axes, which are dealt so that each stretch has a like share of the variance (the
parametric form of Ge, He, Ke and Sun's optimised product quantisation).
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .. import _core
from .._io.tensorfile import checked
from .._utils.arrays import Doubles, Floats, Rows, blocks
from .._utils.validation import check_integer
from .matrix import QuantizedMatrix, Selected, Vectors, directions, sample

CENTROIDS = 256
_SAMPLE = 128 * CENTROIDS
_ITERATIONS = 20
_ROWS_PER_DIMENSION = 16
"""With fewer rows than this for each dimension, a basis would take more than it saves."""


@dataclass(frozen=True, eq=False)
class ProductMatrix(QuantizedMatrix):
    """Columns `bounds[s]:bounds[s + 1]` of row r are those of `centroids[codes[r, s]]`.

    The row is then multiplied by `scale_levels[scale_codes[r]]` and by `basis`, which is a
    rotation, where those are present.
    """

    centroids: Floats
    """(256, dim): row c holds centroid c of every sub-vector, side by side."""
    bounds: Rows
    scale_codes: NDArray[np.uint8] | None = None
    scale_levels: Floats | None = None

    _BY_ROW = ("codes", "scale_codes")

    @classmethod
    def fit(
        cls,
        vectors: Vectors,
        bytes_per_row: int,
        *,
        rotate: bool = True,
        seed: int = 0,
        workers: int = 1,
    ) -> ProductMatrix:
        """One of the bytes is the scale. The result is the same for any `workers`."""
        count, dim = vectors.shape
        parts = check_integer("bytes_per_row", bytes_per_row, 2, dim + 1) - 1
        bounds = np.arange(parts + 1, dtype=np.int64) * dim // parts
        rows, basis = sample(vectors, _SAMPLE, seed), None
        if rotate and parts > 1 and len(rows) >= _ROWS_PER_DIMENSION * dim:
            basis = _balanced_axes(rows, bounds)
            rows = rows @ basis.T
        centroids = _k_means(rows, bounds, seed, workers)
        quantizer = _core.ProductQuantizer(centroids, bounds.tolist())
        codes, lengths = np.empty((count, parts), np.uint8), np.empty(count)
        for run in blocks(count, dim):
            rows, lengths[run] = directions(vectors[run])
            rows = rows if basis is None else rows @ basis.T
            codes[run] = quantizer.encode(rows, workers)
        unscaled = cls(codes, basis, centroids, bounds)
        # Centroids are means, and so shorter than their rows. Each row gets its own length back.
        norms = unscaled.norms()
        scales = np.divide(lengths, norms, out=np.zeros(count), where=norms > 0)
        scale_codes, scale_levels = _levels(scales)
        return replace(unscaled, scale_codes=scale_codes, scale_levels=scale_levels)

    @classmethod
    def from_tensors(
        cls, tensors: Mapping[str, NDArray[Any]], name: str, shape: tuple[int | None, int | None]
    ) -> ProductMatrix:
        def stored(field: str, dtype: type[np.generic], *shape: int | None) -> NDArray[Any]:
            tensor = checked(tensors, f"{name}.{field}", dtype, shape)
            if dtype is np.float32 and not np.isfinite(tensor).all():
                raise ValueError(f"the tensor '{name}.{field}' is not finite")
            return tensor

        centroids = stored("centroids", np.float32, CENTROIDS, shape[1])
        codes, dim = stored("codes", np.uint8, shape[0], None), centroids.shape[1]
        bounds = stored("bounds", np.int64, codes.shape[1] + 1)
        if bounds[0] != 0 or bounds[-1] != dim or (bounds[1:] <= bounds[:-1]).any():
            raise ValueError(f"the sub-vectors of {name!r} do not divide its columns")
        basis = stored("basis", np.float32, dim, dim) if f"{name}.basis" in tensors else None
        if f"{name}.scale_codes" not in tensors and f"{name}.scale_levels" not in tensors:
            return cls(codes, basis, centroids, bounds)
        scale_codes = stored("scale_codes", np.uint8, len(codes))
        scale_levels = stored("scale_levels", np.float32, CENTROIDS)
        return cls(codes, basis, centroids, bounds, scale_codes, scale_levels)

    @property
    def dim(self) -> int:
        return int(self.centroids.shape[1])

    @property
    def kind(self) -> str:
        return f"{self.codes.shape[1] + (self.scale_codes is not None)} bytes a row"

    def norms(self) -> Doubles:
        # A row's squared length is the dot product of ones with its centroids' squares.
        ones, squares = np.ones((1, self.dim), np.float32), self.centroids**2
        quantizer = _core.ProductQuantizer(squares, self.bounds.tolist())
        sums = quantizer.products(ones, self.codes, (0, len(self)), 1)
        return np.asarray(np.sqrt(sums[:, 0], dtype=np.float64) * np.abs(self._scales(slice(None))))

    def _unscaled(self, rows: slice | Rows) -> Floats:
        codes = np.ascontiguousarray(self.codes[rows])
        return _core.ProductQuantizer(self.centroids, self.bounds.tolist()).decode(codes)

    def _scales(self, rows: slice | Rows) -> Floats:
        if self.scale_codes is None or self.scale_levels is None:
            return np.ones(len(self.codes[rows]), np.float32)
        return self.scale_levels[self.scale_codes[rows]]

    def _scan(self, queries: Floats, rows: Selected, workers: int) -> Floats:
        quantizer = _core.ProductQuantizer(self.centroids, self.bounds.tolist())
        return quantizer.products(queries, self.codes, rows, workers)


def _balanced_axes(rows: Floats, bounds: Rows) -> Floats:
    """The principal axes, in an order that evens out the sub-vectors' products of variances.

    A sub-vector's error goes with that product, to the power of one over its width.
    """
    variances, axes = np.linalg.eigh(np.cov(rows.T))
    logs = np.log(np.maximum(variances, 0) + 1e-6 * variances.mean() + 1e-30)
    widths = np.diff(bounds)
    filled, loads, order = np.zeros_like(widths), np.zeros(len(widths)), np.empty(len(logs), int)
    for axis in reversed(range(len(logs))):
        part = np.where(filled < widths, loads / widths, np.inf).argmin()
        order[bounds[part] + filled[part]] = axis
        filled[part] += 1
        loads[part] += logs[axis] - logs[0]
    return axes[:, order].T.astype(np.float32, order="C")


def _k_means(rows: Floats, bounds: Rows, seed: int, workers: int) -> Floats:
    """Lloyd's algorithm, for every sub-vector at once."""
    random, dim = np.random.default_rng(seed), rows.shape[1]
    if len(rows) <= CENTROIDS:
        return np.resize(rows, (CENTROIDS, dim))
    centroids = rows[random.choice(len(rows), CENTROIDS, replace=False)]
    columns = rows.T.astype(np.float64, order="C")
    for _ in range(_ITERATIONS):
        codes = _core.ProductQuantizer(centroids, bounds.tolist()).encode(rows, workers)
        for part, nearest in enumerate(codes.T.astype(np.intp, order="C")):
            sizes = np.bincount(nearest, minlength=CENTROIDS)
            span, unused = slice(*bounds[part : part + 2]), np.flatnonzero(sizes == 0)
            sums = [np.bincount(nearest, column, CENTROIDS) for column in columns[span]]
            centroids[:, span] = (sums / np.maximum(sizes, 1)).T
            centroids[unused, span] = rows[random.integers(len(rows), size=len(unused)), span]
    return centroids


def _levels(scales: Doubles) -> tuple[NDArray[np.uint8], Floats]:
    """A byte for each scale, and what each byte stands for. 0 stands for exactly 0."""
    codes, levels = np.zeros(len(scales), np.uint8), np.zeros(CENTROIDS, np.float32)
    if not len(logs := np.log(scales[scales > 0])):
        return codes, levels
    if len(steps := np.unique(logs)) >= CENTROIDS:
        # Even steps bound the relative error, and quantiles refine it where most rows are.
        quantiles = np.quantile(logs, np.linspace(0, 1, CENTROIDS // 2 + 1)[1:-1])
        steps = np.union1d(quantiles, np.linspace(steps[0], steps[-1], CENTROIDS // 2))
    codes[scales > 0] = 1 + np.searchsorted((steps[1:] + steps[:-1]) / 2, logs)
    levels[1 : len(steps) + 1] = np.exp(steps).clip(max=np.finfo(np.float32).max)
    return codes, levels
