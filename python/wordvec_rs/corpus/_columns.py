"""One field of consecutive records, as Python values or packed as the core reads it."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property, lru_cache
from itertools import islice, pairwise
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .. import _core
from .._io.text_files import parse_json

_FEWEST_COUNTED = 1 << 16


class Kind(IntEnum):
    """What a record holds. `src/corpus/column.rs` has the same numbers."""

    ABSENT = 0
    NULL = 1
    TEXT = 2
    STRINGS = 3
    INTEGERS = 4
    OTHER = 5
    """Anything else, as its JSON."""


@dataclass(frozen=True, eq=False)
class Packed:
    """Record r has the values `starts[r]:starts[r + 1]`, and value v the bytes
    `data[offsets[v]:offsets[v + 1]]`. Without offsets, each value is an 8-byte integer."""

    kinds: NDArray[np.uint8]
    starts: NDArray[np.uint64]
    data: NDArray[np.uint8]
    offsets: NDArray[np.uint64] | None
    inner_nulls: int = 0
    """The nulls that were left out of lists."""
    are_lines: bool = False
    """Whether the texts are the lines of one text, so that a paragraph may span several."""

    @classmethod
    def of_texts(
        cls, data: NDArray[np.uint8], sizes: ArrayLike, is_null: NDArray[np.bool_] | None = None
    ) -> Packed:
        """`data` holds every record's text, and `sizes` the bytes of each."""
        return cls.of_offsets(data, starts_of(sizes), is_null)

    @classmethod
    def of_offsets(
        cls, data: NDArray[np.uint8], offsets: NDArray[np.uint64], is_null: NDArray[np.bool_] | None
    ) -> Packed:
        records = len(offsets) - 1
        starts = _counting(max(records, _FEWEST_COUNTED).bit_length())[: records + 1]
        return cls(_kinds(Kind.TEXT, records, is_null), starts, data, offsets)

    @classmethod
    def of_utf8(cls, texts: Sequence[bytes], is_null: NDArray[np.bool_] | None = None) -> Packed:
        sizes = np.fromiter(map(len, texts), np.uint64, len(texts))
        return cls.of_texts(np.frombuffer(b"".join(texts), np.uint8), sizes, is_null)

    @classmethod
    def of_strings(cls, texts: Sequence[str | None]) -> Packed:
        present: Any = texts
        try:
            joined, is_null = "".join(present), None
        except TypeError:
            present = [text or "" for text in texts]
            joined, is_null = "".join(present), np.array([text is None for text in texts])
        if joined.isascii():
            sizes = np.fromiter(map(len, present), np.uint64, len(present))
            return cls.of_texts(np.frombuffer(joined.encode(), np.uint8), sizes, is_null)
        return cls.of_utf8([text.encode("utf-8", "surrogateescape") for text in present], is_null)

    @classmethod
    def of_lists(
        cls,
        tokens: Packed | NDArray[np.integer[Any]],
        lengths: ArrayLike,
        is_null: NDArray[np.bool_] | None = None,
        inner_nulls: int = 0,
    ) -> Packed:
        """`tokens` holds every record's tokens, as texts or integers."""
        starts = starts_of(lengths)
        if isinstance(tokens, Packed):
            kind, data, offsets = Kind.STRINGS, tokens.data, tokens.offsets
        else:
            kind, data, offsets = Kind.INTEGERS, as_int64(tokens).view(np.uint8), None
        return cls(_kinds(kind, len(starts) - 1, is_null), starts, data, offsets, inner_nulls)

    def __len__(self) -> int:
        return len(self.kinds)

    @property
    def nbytes(self) -> int:
        return self.data.nbytes + self.starts.nbytes

    @property
    def nulls(self) -> int:
        return int(np.count_nonzero(self.kinds <= Kind.NULL)) + self.inner_nulls

    @property
    def is_scalar(self) -> bool:
        """Whether no record holds a list of tokens."""
        lists = np.uint8(Kind.STRINGS), np.uint8(Kind.INTEGERS)
        return self.offsets is not None and not any(kind in self.kinds for kind in lists)

    @property
    def bounds(self) -> NDArray[np.uint64]:
        """Where each record's bytes start and end, if it `is_scalar`."""
        assert self.offsets is not None
        return self.offsets if len(self.offsets) == len(self.starts) else self.offsets[self.starts]

    def to_arrow(self) -> Any:
        """None unless the records are all texts or all numbers."""
        import pyarrow as pa

        is_json = (self.kinds == Kind.OTHER).any()
        if not self.is_scalar or (is_json and (self.kinds == Kind.TEXT).any()):
            return None
        is_valid = np.packbits(self.kinds > Kind.NULL, bitorder="little")
        buffers = list(map(pa.py_buffer, (is_valid, self.bounds, self.data)))
        texts = pa.Array.from_buffers(pa.large_string(), len(self), buffers)
        for kind in (pa.int64(), pa.float64()) if is_json else (texts.type,):
            with suppress(pa.ArrowInvalid):
                return texts.cast(kind)
        return None

    def to_list(self, errors: str = "surrogateescape") -> list[Any]:
        if errors == "surrogateescape" and self.is_scalar and Kind.OTHER not in self.kinds:
            listed: list[Any] = _core.unpack_texts(self.data, self.bounds)
            for row in np.flatnonzero(self.kinds <= Kind.NULL).tolist():
                listed[row] = None
            return listed
        data = self.data.tobytes()
        offsets = range(0, len(data) + 1, 8) if self.offsets is None else self.offsets.tolist()

        def record(kind: int, start: int, stop: int) -> Any:
            if kind <= Kind.NULL:
                return None
            if kind == Kind.INTEGERS:
                return np.frombuffer(data, "<i8", stop - start, offsets[start]).tolist()
            bounds = pairwise(offsets[start : stop + 1])
            texts = [data[first:end].decode("utf-8", errors) for first, end in bounds]
            if kind == Kind.STRINGS:
                return texts
            return (
                texts[0] if kind == Kind.TEXT else mended(parse_json(texts[0], "a record"), errors)
            )

        bounds = self.starts.tolist()
        return list(map(record, self.kinds.tolist(), bounds, bounds[1:]))


class Array:
    """Rows of a column in memory, which are converted only to what a caller asks for. This class
    serves lists and NumPy's arrays, and `_tables.py` has one for each library of tables."""

    def __init__(self, own: Any) -> None:
        self.own = own

    def __len__(self) -> int:
        return len(self.own)

    @property
    def nbytes(self) -> int:
        """An estimate from the first values."""
        sizes = [
            len(v) if isinstance(v, str | list | np.ndarray) else 8 for v in islice(self.own, 100)
        ]
        return len(self) * (64 + 8 * sum(sizes) // max(1, len(sizes)))

    def cut(self, rows: slice) -> Array:
        return type(self)(self.own[rows])

    def values(self) -> Packed | list[Any]:
        return list(self.own)

    def numbers(self) -> np.ma.MaskedArray[Any, Any] | None:
        """The values, if their type is one of integers or floats."""
        own = self.own
        is_numeric = isinstance(own, np.ndarray) and own.ndim == 1 and own.dtype.kind in "iuf"
        return np.ma.asarray(own) if is_numeric else None

    def distinct(self) -> tuple[Any, list[Any]] | None:
        """Each row's place among the different values, or -1, and those values. None unless that
        is quicker than `values`."""
        return None

    def to_arrow(self) -> Any:
        import pyarrow as pa

        own = self.own
        if isinstance(own, np.ndarray) and own.dtype.kind == "M":
            own = own.astype("datetime64[us]", casting="same_kind")
        return pa.array(own, from_pandas=True)


class Column:
    """One field of consecutive records. An iterable of these is a source for `Corpus`."""

    def __init__(
        self,
        values: Packed | list[Any] | Array,
        where: Callable[[int], str],
        is_cells: bool = False,
    ) -> None:
        self._given = values
        self.array = values if isinstance(values, Array) else None
        self.where = where
        """Names a record for an error, as with its file and line."""
        self.is_cells = is_cells
        """Whether the values are cells of delimited text, which have no types."""

    def __len__(self) -> int:
        return len(self._given)

    @cached_property
    def values(self) -> Packed | list[Any]:
        return self._given.values() if isinstance(self._given, Array) else self._given

    def to_list(self) -> list[Any]:
        """Each record's value, with None for a null. A CSV file's values are all strings."""
        return self.values.to_list() if isinstance(self.values, Packed) else self.values

    def to_arrow(self) -> Any:
        """The values as a pyarrow array, of their own type if they have one."""
        import pyarrow as pa

        if isinstance(self._given, Packed) and (array := self._given.to_arrow()) is not None:
            return array
        try:
            return (Array(self.to_list()) if self.array is None else self.array).to_arrow()
        except (pa.ArrowInvalid, pa.ArrowTypeError, OverflowError) as error:
            raise TypeError(
                f"{self.where(0)} and below: a column's values must be of one type ({error}); "
                "convert them, as with .astype(str)"
            ) from None


def mended(value: Any, errors: str) -> Any:
    """A string, or lists of them, after `errors` has dealt with halves of surrogate pairs."""
    if errors in ("strict", "surrogateescape"):
        return value
    if isinstance(value, list):
        return [mended(each, errors) for each in value]
    if not isinstance(value, str) or value.isascii():
        return value
    return value.encode("utf-8", "surrogatepass").decode("utf-8", errors)


def numbered(name: str, first: int) -> Callable[[int], str]:
    """A `where` for records that are numbered from `first`, as in "the table, row 7"."""
    return lambda record: f"{name} {first + record}"


def starts_of(lengths: ArrayLike) -> NDArray[np.uint64]:
    lengths = np.asarray(lengths)
    starts = np.zeros(len(lengths) + 1, np.uint64)
    np.cumsum(lengths, dtype=np.uint64, out=starts[1:])
    return starts


def as_int64(integers: NDArray[Any]) -> NDArray[np.int64]:
    if integers.dtype.kind == "u" and integers.max(initial=0) >= 2**63:
        raise ValueError(
            f"the token {integers.max()} does not fit a signed 64-bit integer; "
            "pass array.view(np.int64)"
        )
    return np.require(integers, np.int64, ["C", "A"])


@lru_cache(maxsize=2)
def _counting(bits: int) -> NDArray[np.uint64]:
    """Batches of texts all have the starts 0, 1, 2, and so share them."""
    return np.arange(1 << bits, dtype=np.uint64)


def _kinds(kind: Kind, records: int, is_null: NDArray[np.bool_] | None) -> NDArray[np.uint8]:
    kinds = np.full(records, kind, np.uint8)
    if is_null is not None:
        kinds[is_null] = Kind.NULL
    return kinds
