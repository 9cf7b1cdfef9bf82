"""Making the arrays that an `Embeddings` holds: from a user's vectors, read-only, or cut down."""

from collections.abc import Iterable, Mapping
from dataclasses import fields, replace
from typing import Any, NoReturn, TypeVar, cast

import numpy as np
from numpy.lib.stride_tricks import as_strided
from numpy.typing import ArrayLike

from .._utils.arrays import Rows, blocks
from .._vocabulary import Vocabulary, in_id_order
from .arrays import ModelArrays, StoredArrays
from .factors import Factors
from .features import Features
from .pending import Pending
from .states import State
from .subwords import Subwords
from .tree import Tree

_Held = TypeVar("_Held")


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


def as_read_only(held: _Held) -> _Held:
    """The same arrays, as views that, unlike plain ones, refuse `flags.writeable = True`."""
    changed: Any = held
    if isinstance(held, np.ndarray):
        changed = as_strided(np.require(held, None, ["C", "A", "E"]), writeable=False)
    elif isinstance(held, tuple):
        changed = tuple(map(as_read_only, held))
    elif isinstance(held, ModelArrays | State | Tree | Subwords | Pending | Features | Factors):
        parts = {each.name: as_read_only(getattr(held, each.name)) for each in fields(held)}
        changed = replace(held, **parts)
    return cast(_Held, changed)


def for_serving(arrays: StoredArrays, rows: Rows | None, subwords: bool) -> StoredArrays:
    """Only what lookups, searches and `encode` need, for the words in `rows`, or for all."""
    slim = replace(arrays, states=(), pending=None, attachments=None)
    if not subwords:
        options = {n: v for n, v in arrays.options.items() if n not in ("subwords", "buckets")}
        slim = replace(slim, subwords=None, options=options)
    return slim if rows is None else slim.take(rows)


class ReadOnlyList(list[Any]):
    """A model's own list of its words. Sorting or shuffling it would mislabel every row."""

    def _refuse(self, *_: object, **__: object) -> NoReturn:
        raise TypeError("a model's words cannot be changed; list(model.words) is a copy that can")

    append = clear = extend = insert = pop = remove = reverse = sort = _refuse
    __setitem__ = __delitem__ = __iadd__ = __imul__ = _refuse

    def __reduce__(self) -> tuple[Any, ...]:
        return list, (list(self),)
