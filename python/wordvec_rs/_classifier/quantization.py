"""A small classifier: only the features that matter most, with their rows product-quantised."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from .._model.subwords import END_OF_SENTENCE
from .._quantization.int8 import Int8Matrix
from .._quantization.matrix import Vectors
from .._quantization.product import ProductMatrix
from .._utils.arrays import Floats, Rows
from .._utils.validation import check_count, check_integer
from .arrays import ClassifierArrays
from .features import TextFeatures

_BYTES_OF_FEATURES = 380_000
"""By default. A feature takes its row, its number and its weight."""
_BYTES_PER_ROW = 25
_MANY_OUTPUT_ROWS = 256


def quantized(
    arrays: ClassifierArrays, bytes_per_row: int | None, max_features: int | None, workers: int
) -> ClassifierArrays:
    dim = arrays.inputs.shape[1]
    if bytes_per_row is None:
        bytes_per_row = min(_BYTES_PER_ROW, 1 + -(-dim // 2))
    parts = check_integer("bytes_per_row", bytes_per_row, 2, dim + 1) - 1
    if max_features is None:
        max_features = _BYTES_OF_FEATURES // (bytes_per_row + 8)
    arrays = pruned(arrays, max_features)
    outputs: Vectors = arrays.outputs
    if len(outputs) >= _MANY_OUTPUT_ROWS:
        outputs = Int8Matrix.fit(outputs)
    inputs = _product_quantized(arrays.dense_inputs, parts, workers)
    return replace(arrays, inputs=inputs, outputs=outputs)


def pruned(arrays: ClassifierArrays, max_features: int) -> ClassifierArrays:
    """Only the features with the longest rows, words first as in a fastText file."""
    if arrays.quantization:
        raise ValueError(
            "this classifier is already quantised, and doing it twice would add the errors; "
            "quantise the original"
        )
    most, features = check_count("max_features", max_features), arrays.features
    importance = np.einsum("ij,ij->i", arrays.dense_inputs, arrays.dense_inputs)
    if features.rule.weighting == "mean" and most >= len(features.words) + features.rule.buckets:
        # Nothing is pruned, so a zero row still counts in the mean.
        kept, rows = without_zero_ngrams(features, importance == 0)
        return replace(arrays, features=kept, inputs=arrays.dense_inputs[rows])
    if (end := features.words.find(END_OF_SENTENCE)) >= 0:
        importance[features.rows_of(np.array([end]))] = np.inf
    rows = np.argsort(-importance, kind="stable")[:most]
    rows = rows[importance[rows] > 0]
    rows = rows[np.argsort(features.of_rows[rows])]
    old, count = features.of_rows[rows], len(features.words)
    words = features.words.take(old[old < count])
    words = words if arrays.from_fasttext else words.with_counts(None)
    used = np.concatenate([np.arange(len(words)), old[old >= count] - count + len(words)])
    rule = features.rule
    if not rule.is_tfidf:
        rule = replace(rule, weighting="mean_of_kept")
    idf = None if features.idf is None else features.idf[rows]
    kept = TextFeatures(rule, words, used.astype(np.uint32), idf)
    return replace(arrays, features=kept, inputs=arrays.dense_inputs[rows])


def without_zero_ngrams(
    features: TextFeatures, is_zero: NDArray[np.bool_]
) -> tuple[TextFeatures, Rows | slice]:
    """The same features under a plain mean, and the rows that they keep."""
    rows = np.flatnonzero(~is_zero | (features.of_rows < len(features.words)))
    if len(rows) == len(features):
        return features, slice(None)
    return replace(features, used=features.of_rows[rows]), rows


def _product_quantized(rows: Floats, parts: int, workers: int) -> ProductMatrix:
    """Every sub-vector but the last has one width, and there is no rotation, as fastText needs."""
    dim = rows.shape[1]
    width = -(-dim // parts)
    padded = np.pad(rows, ((0, 0), (0, -dim % width))) if dim % width else rows
    matrix = ProductMatrix.fit(padded, 1 + padded.shape[1] // width, rotate=False, workers=workers)
    return replace(
        matrix, centroids=matrix.centroids[:, :dim].copy(), bounds=matrix.bounds.clip(max=dim)
    )
