"""Rows as a signed byte for each number, and a scale for each row.

Plain rounding loses one or two of every hundred nearest neighbours. Word vectors vary much more in
some directions than in others, and two steps use that to lose about half as many:

- The codes are taken in a basis that whitens the rows, so that every byte uses its whole range.
- Each rounding error is carried into the numbers that are still to be rounded, which moves it to
  the directions in which queries hardly vary (noise shaping, or Babai's nearest plane).
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .. import _core
from .._io.tensorfile import checked
from .._utils.arrays import Doubles, Floats, Rows
from .matrix import QuantizedMatrix, Selected, Vectors, directions, sample, small_blocks

_LARGEST = 127
_SAMPLE = 1 << 15
_ROWS_PER_DIMENSION = 64
"""With fewer rows than this for each dimension, a basis would add over 6% to the size."""
_FLOOR = 0.05
"""This share of the mean variance is added in every direction, for rows unlike the sample's."""
_EVEN_SPECTRUM = 0.9
"""If the variances' geometric mean is above this share of their mean, rounding is as good."""
_COLUMNS_PER_STEP = 16


@dataclass(frozen=True, eq=False)
class Int8Matrix(QuantizedMatrix):
    """Row r is `scales[r] * codes[r] @ basis`."""

    scales: Floats
    code_norms: Floats | None
    """With a basis, the length of each `codes[r] @ basis`, which is slow to compute."""

    _BY_ROW = ("codes", "scales", "code_norms")

    @classmethod
    def fit(cls, vectors: Vectors, seed: int = 0) -> Int8Matrix:
        count, dim = vectors.shape
        basis, feedback = _design(sample(vectors, _SAMPLE, seed), count)
        inverse = None if basis is None else np.linalg.inv(basis.astype(float)).astype(np.float32)
        codes, scales = np.empty((count, dim), np.int8), np.empty(count, np.float32)
        code_norms = None if basis is None else np.empty(count, np.float32)
        for run in small_blocks(count, dim):
            rows, lengths = directions(vectors[run])
            if inverse is not None:
                rows = rows @ inverse
            steps = np.abs(rows).max(axis=1) / _LARGEST
            rows /= np.where(steps > 0, steps, 1)[:, None]
            rows = np.rint(rows) if feedback is None else _round_with_feedback(rows, feedback)
            codes[run], scales[run] = rows, steps * lengths
            if basis is not None and code_norms is not None:
                code_norms[run] = np.linalg.norm(rows @ basis, axis=1)
        return cls(codes, basis, scales, code_norms)

    @classmethod
    def from_tensors(
        cls, tensors: Mapping[str, NDArray[Any]], name: str, shape: tuple[int | None, int | None]
    ) -> Int8Matrix:
        codes = checked(tensors, f"{name}.codes", np.int8, shape)
        count, dim = codes.shape
        basis = code_norms = None
        if f"{name}.basis" in tensors or f"{name}.code_norms" in tensors:
            basis = checked(tensors, f"{name}.basis", np.float32, (dim, dim))
            code_norms = checked(tensors, f"{name}.code_norms", np.float32, (count,))
            if not np.isfinite(basis).all():
                raise ValueError(f"the basis of {name!r} is not finite")
        scales = checked(tensors, f"{name}.scales", np.float32, (count,))
        return cls(codes, basis, scales, code_norms)

    @property
    def dim(self) -> int:
        return int(self.codes.shape[1])

    @property
    def kind(self) -> str:
        return "int8"

    def norms(self) -> Doubles:
        unscaled = self._unscaled_norms() if self.code_norms is None else self.code_norms
        return np.asarray(np.abs(self.scales, dtype=np.float64) * unscaled)

    def _unscaled(self, rows: slice | Rows) -> Floats:
        return self.codes[rows].astype(np.float32)

    def _scales(self, rows: slice | Rows) -> Floats:
        return self.scales[rows]

    def _scan(self, queries: Floats, rows: Selected, workers: int) -> Floats:
        return _core.row_products(queries, self.codes, rows, workers)


def _design(rows: Floats, count: int) -> tuple[Floats | None, Floats | None]:
    """The basis and the feedback for `count` rows like these. None where one would not pay."""
    dim = rows.shape[1]
    if len(rows) <= 2 * dim:
        return None, None
    moments = (rows.T @ rows).astype(np.float64) / len(rows) + np.eye(dim) * _FLOOR / dim
    variances, axes = np.linalg.eigh(moments)
    if np.exp(np.log(variances).mean()) > _EVEN_SPECTRUM * variances.mean():
        return None, None
    # An error e changes the order of scores by about eᵀ C e, for the queries' covariance C.
    mean = rows.mean(axis=0, dtype=np.float64)
    cost, basis = moments - np.outer(mean, mean), None
    if count >= _ROWS_PER_DIMENSION * dim:
        # The cosine transform spreads each principal axis over all the bytes. It also makes the
        # cost nearly a Toeplitz matrix, under which every byte's error costs about the same.
        whitening = _cosine_transform(dim) @ (axes * np.sqrt(variances)).T
        cost, basis = whitening @ cost @ whitening.T, whitening.astype(np.float32, order="C")
    # cost = U Uᵀ with U upper triangular, so term j of |eᵀU|² holds only the errors up to e[j].
    upper = np.linalg.cholesky(cost[::-1, ::-1])[::-1, ::-1]
    return basis, (upper / np.diag(upper)).T.astype(np.float32, order="C")


def _cosine_transform(dim: int) -> Doubles:
    """The orthogonal matrix of the DCT-IV."""
    places = np.arange(dim) + 0.5
    return np.asarray(np.sqrt(2 / dim) * np.cos(np.pi / dim * np.outer(places, places)))


def _round_with_feedback(rows: Floats, feedback: Floats) -> Floats:
    """Round column j after adding `feedback[j, i]` times the error of each column i before it."""
    columns = rows.T.copy()
    errors = np.empty_like(columns)
    for start in range(0, len(columns), _COLUMNS_PER_STEP):
        carried = feedback[start : start + _COLUMNS_PER_STEP, :start] @ errors[:start]
        for j, wanted in enumerate(carried, start):
            wanted += columns[j] + feedback[j, start:j] @ errors[start:j]
            rounded = np.minimum(np.maximum(np.rint(wanted), -_LARGEST), _LARGEST)
            errors[j], columns[j] = columns[j] - rounded, rounded
    return columns.T
