"""Making the arrays that an `Embeddings` holds: from a user's vectors, read-only, or cut down."""

from collections.abc import Iterable, Mapping
from dataclasses import fields, replace
from typing import Any, NoReturn, TypeVar

import numpy as np
from numpy.lib.stride_tricks import as_strided
from numpy.typing import ArrayLike

from .._quantization.matrix import Vectors, take
from .._utils.arrays import Rows, blocks, read_only
from .._vocabulary import Vocabulary, in_id_order
from .arrays import ModelArrays, StoredArrays, Tree
from .features import Features
from .pending import Pending
from .subwords import Subwords

_Holder = TypeVar("_Holder", bound=StoredArrays | Subwords[Vectors] | Tree | Pending | Features)


def from_vectors(
    words: Iterable[Any] | Mapping[Any, int],
    vectors: ArrayLike,
    counts: ArrayLike | None,
    copy: bool,
) -> ModelArrays:
    keys = in_id_order(words)
    if isinstance(words, Mapping) and len(keys) != len(words):
        raise ValueError(f"no word has the id {keys.index(None)}")
    if counts is not None:
        given = np.asarray(counts)
        if given.dtype.kind not in "iu" or (given < 0).any():
            raise ValueError("counts must be integers from 0 up")
        counts = given.astype(np.int64)
    vocabulary = Vocabulary.from_keys(keys, counts)
    matrix = np.asarray(vectors)
    if matrix.dtype.kind not in "fiub":
        raise TypeError(f"vectors must be real numbers, not {matrix.dtype}")
    if matrix.ndim != 2 or len(matrix) != len(keys) or not matrix.size:
        raise ValueError(
            f"vectors must be a non-empty matrix with a row for each of the {len(keys):,} words, "
            f"not of shape {matrix.shape}"
        )
    with np.errstate(over="ignore"):
        matrix = matrix.astype(np.float32, order="C", copy=copy)
    for run in blocks(*matrix.shape):
        if not (finite := np.isfinite(matrix[run])).all():
            row = run.start + int(finite.all(axis=1).argmin())
            raise ValueError(f"the vector of {keys[row]!r} (row {row}) is not finite in float32")
    return ModelArrays(vocabulary, matrix)


def as_read_only(holder: _Holder) -> _Holder:
    """The same arrays, as views that stay read-only."""
    changes: dict[str, Any] = {}
    for field in fields(holder):
        value = getattr(holder, field.name)
        if isinstance(value, np.ndarray):
            # Unlike a plain view, this one refuses `flags.writeable = True`.
            changes[field.name] = as_strided(read_only(value, value.dtype), writeable=False)
        elif isinstance(value, Subwords | Tree | Pending | Features):
            changes[field.name] = as_read_only(value)
    return replace(holder, **changes)


def for_serving(arrays: StoredArrays, rows: Rows | None, subwords: bool) -> StoredArrays:
    """Only what lookups, searches and `encode` need, for the words in `rows`, or for all."""
    options = dict(arrays.options)
    if not subwords:
        options = {name: v for name, v in options.items() if name not in ("subwords", "buckets")}
    return ModelArrays(
        arrays.vocabulary if rows is None else arrays.vocabulary.take(rows),
        arrays.vectors if rows is None else take(arrays.vectors, rows),
        subwords=arrays.subwords if subwords else None,
        features=arrays.features
        if rows is None
        else arrays.features and arrays.features.take(rows),
        phrases=arrays.phrases,
        options=options,
        report=arrays.report,
    )


class ReadOnlyList(list[Any]):
    """A model's own list of its words. Sorting or shuffling it would mislabel every row."""

    def _refuse(self, *_: object, **__: object) -> NoReturn:
        raise TypeError("a model's words cannot be changed; list(model.words) is a copy that can")

    append = clear = extend = insert = pop = remove = reverse = sort = _refuse
    __setitem__ = __delitem__ = __iadd__ = __imul__ = _refuse

    def __reduce__(self) -> tuple[Any, ...]:
        return list, (list(self),)
