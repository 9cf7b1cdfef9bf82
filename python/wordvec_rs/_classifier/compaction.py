"""A large TF-IDF classifier in a quarter of the room, at the same accuracy."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from .._quantization.int8 import Int8Matrix
from .._quantization.matrix import small_blocks
from .._utils.arrays import Floats, Rows
from .arrays import ClassifierArrays
from .features import TextFeatures

_ALWAYS_KEPT = 30_000
_KEPT_SHARE = 0.6
_SAMPLE = 2000
_LEAST_BYTES = 1 << 20
_LARGEST_CODE = 127


def squared_lengths(rows: Floats) -> Floats:
    return np.asarray(np.einsum("ij,ij->i", rows, rows))


def least_kept(features: TextFeatures, read: Callable[[Rows], Floats]) -> float:
    """The squared length of the shortest n-gram's row that is worth keeping, by a sample."""
    ngrams = np.flatnonzero(features.is_ngram)
    if len(ngrams) <= _ALWAYS_KEPT:
        return 0.0
    squares = squared_lengths(read(ngrams[:: len(ngrams) // _SAMPLE].copy()))
    return float(np.quantile(squares, 1 - max(_KEPT_SHARE, _ALWAYS_KEPT / len(ngrams))))


def compacted(arrays: ClassifierArrays) -> ClassifierArrays:
    """Without the n-grams that matter least, and with a byte for each number of the others."""
    features, inputs = arrays.features, arrays.dense_inputs
    least = least_kept(features, inputs.__getitem__)
    rows = np.flatnonzero((squared_lengths(inputs) >= least) | ~features.is_ngram)
    if len(rows) < len(features):
        features = features.select(rows)
    kept = inputs[rows] if inputs.nbytes < _LEAST_BYTES else _rounded(inputs, rows)
    report = arrays.report
    report = report and replace(report, details=report.details | {"features": len(rows)})
    return replace(arrays, features=features, inputs=kept, report=report)


def _rounded(inputs: Floats, rows: Rows) -> Int8Matrix:
    """A fitted basis would not pay, and prediction could not read the rows in place."""
    dim = inputs.shape[1]
    codes, scales = np.empty((len(rows), dim), np.int8), np.empty(len(rows), np.float32)
    for run in small_blocks(len(rows), dim):
        block = inputs[rows[run]]
        scales[run] = steps = np.abs(block).max(axis=1) / _LARGEST_CODE
        block /= np.maximum(steps, np.finfo(np.float32).tiny)[:, None]
        codes[run] = np.rint(block, out=block)
    return Int8Matrix(codes, None, scales, None)
