"""Quantising a model's vectors, n-grams and factors, and decoding them again."""

from dataclasses import replace
from typing import cast

import numpy as np

from .._quantization.int8 import Int8Matrix
from .._quantization.matrix import QuantizedMatrix, Vectors
from .._quantization.product import ProductMatrix
from .._utils.validation import check_integer
from .arrays import ModelArrays, StoredArrays
from .construction import for_serving


def quantized(
    arrays: StoredArrays, bytes_per_row: int | None, bytes_per_ngram: int | None, workers: int
) -> StoredArrays:
    """What `for_serving` keeps, as int8, or product-quantised to so many bytes a row."""
    if isinstance(arrays.vectors, QuantizedMatrix):
        raise ValueError(
            f"this model is already quantised ({arrays.vectors.kind}), and doing it twice would "
            "add the errors; quantise the original"
        )

    most = arrays.vectors.shape[1] + 1
    if bytes_per_row is not None:
        bytes_per_row = check_integer("bytes_per_row", bytes_per_row, 2, most)
    if bytes_per_ngram is not None:
        bytes_per_ngram = check_integer("bytes_per_ngram", bytes_per_ngram, 2, most)
        if arrays.subwords is None:
            raise ValueError("bytes_per_ngram does not apply to a model without subwords")
    elif bytes_per_row is not None:
        # N-grams outnumber words several times, and only unknown words are composed from them.
        bytes_per_ngram = max(2, (bytes_per_row + 1) // 2)

    def fit(vectors: Vectors, size: int | None) -> QuantizedMatrix:
        if size is None:
            return Int8Matrix.fit(vectors)
        return ProductMatrix.fit(vectors, size, workers=workers)

    kept = for_serving(arrays, None, subwords=True)
    vectors, subwords = fit(kept.vectors, bytes_per_row), kept.subwords
    if subwords is not None:
        rows, used = fit(subwords.vectors, bytes_per_ngram), subwords.used
        if used is not None:  # in ascending order, a file needs only a bit for each bucket
            order = np.argsort(used, kind="stable")
            rows, used = rows.take(order), used[order]
        subwords = replace(subwords, used=used, vectors=rows)
    factors = kept.factors and kept.factors.changed(
        lambda matrix: fit(matrix, bytes_per_row and min(bytes_per_row, matrix.shape[1] + 1))
    )
    return replace(kept, vectors=vectors, subwords=subwords, factors=factors)


def decoded(arrays: StoredArrays) -> ModelArrays:
    """The model in float32, for training, rotating or exporting it. Nothing else is copied."""
    if isinstance(arrays.vectors, QuantizedMatrix):
        arrays = replace(arrays, vectors=np.asarray(arrays.vectors))
    if (subwords := arrays.subwords) and isinstance(subwords.vectors, QuantizedMatrix):
        arrays = replace(arrays, subwords=replace(subwords, vectors=np.asarray(subwords.vectors)))
    if (factors := arrays.factors) and isinstance(factors.vectors, QuantizedMatrix):
        arrays = replace(arrays, factors=factors.changed(np.asarray))
    return cast(ModelArrays, arrays)
