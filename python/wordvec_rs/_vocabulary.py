"""The keys of a model or a corpus, held in arrays rather than in Python objects."""

from __future__ import annotations

import operator
import reprlib
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from itertools import compress
from typing import Any, TypeAlias, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _core
from ._io.tensorfile import checked
from ._utils.arrays import Rows, plain_list, read_only

Key: TypeAlias = str | int
PackedKeys: TypeAlias = tuple[NDArray[np.uint8], NDArray[np.uint64]]
"""`(data, offsets)`: key k is the bytes `data[offsets[k]:offsets[k + 1]]`."""
_Error = TypeVar("_Error", bound=Exception)

DROPPED = 0xFFFFFFFF
"""In a table from a corpus's ids to a vocabulary's rows, a word that has no row."""

_SUGGESTIONS = 3
_KEYS_PER_BATCH = 4096


class Vocabulary:
    """An immutable sequence of keys, all strings or all 64-bit integers, with optional counts."""

    def __init__(
        self,
        data: NDArray[np.uint8],
        offsets: NDArray[np.uint64] | None,
        counts: ArrayLike | None,
        table: _core.KeyTable | None = None,
        fold: Callable[[str], str] | None = None,
    ) -> None:
        self._data, self._offsets, self._fold = data, offsets, fold
        self._length = len(data) // 8 if offsets is None else len(offsets) - 1
        self._table = table or _core.KeyTable(data, offsets, None)
        self._counts = None if counts is None else read_only(counts, np.int64)
        if self._counts is not None and self._counts.shape != (self._length,):
            raise ValueError(
                f"{self._length:,} keys cannot have counts of shape {self._counts.shape}"
            )

    @classmethod
    def from_keys(cls, keys: Iterable[Any], counts: ArrayLike | None = None) -> Vocabulary:
        """Check and pack a user's keys. A repeated key is an error."""
        if isinstance(keys, str | bytes):
            raise TypeError(f"expected a list of words, not the one string {reprlib.repr(keys)}")
        listed = keys.tolist() if isinstance(keys, np.ndarray) else list(keys)
        kinds = set(map(type, listed))
        if all(issubclass(kind, str) for kind in kinds):
            encoded = [key.encode("utf-8", "surrogateescape") for key in listed]
            offsets = np.cumsum([0, *map(len, encoded)], dtype=np.uint64)
            vocabulary = cls.from_utf8(np.frombuffer(b"".join(encoded), np.uint8), offsets, counts)
        elif all(issubclass(kind, int | np.integer) and kind is not bool for kind in kinds):
            try:
                vocabulary = cls.from_integers(np.array(list(map(int, listed)), np.int64), counts)
            except OverflowError:
                raise ValueError("integer keys must fit in 64 bits, with a sign") from None
        else:
            names = " and ".join(sorted(kind.__name__ for kind in kinds))
            raise TypeError(f"keys must be all strings or all integers, not {names}")
        if len(repeats := vocabulary.repeated_rows()):
            key = vocabulary[repeats[0]]
            raise ValueError(f"{key!r} is the key of rows {vocabulary.find(key)} and {repeats[0]}")
        return vocabulary

    @classmethod
    def from_utf8(
        cls, utf8: NDArray[np.uint8], offsets: NDArray[np.uint64], counts: ArrayLike | None = None
    ) -> Vocabulary:
        """Key r is `utf8[offsets[r]:offsets[r + 1]]`. Lookups find a repeated key's first row."""
        if not len(offsets) or offsets[0] != 0 or offsets[-1] != len(utf8):
            raise ValueError("the offsets of the keys do not span their bytes")
        return cls(read_only(utf8, np.uint8), read_only(offsets, np.uint64), counts)

    @classmethod
    def from_integers(cls, integers: Rows, counts: ArrayLike | None = None) -> Vocabulary:
        return cls(read_only(integers, np.int64).view(np.uint8), None, counts)

    @property
    def counts(self) -> NDArray[np.int64] | None:
        return self._counts

    @property
    def is_text(self) -> bool:
        return self._offsets is not None

    @property
    def utf8(self) -> NDArray[np.uint8]:
        if self._offsets is None:
            raise TypeError("these keys are integers, not text")
        return self._data

    @property
    def offsets(self) -> NDArray[np.uint64]:
        if self._offsets is None:
            raise TypeError("these keys are integers, not text")
        return self._offsets

    @property
    def packed(self) -> PackedKeys:
        return self.utf8, self.offsets

    @property
    def integers(self) -> NDArray[np.int64]:
        if self.is_text:
            raise TypeError("these keys are text, not integers")
        return self._data.view(np.int64)

    def __len__(self) -> int:
        return self._length

    def __getitem__(self, row: int | np.integer[Any]) -> Any:
        return self.keys_at([range(self._length)[row]])[0]

    def __iter__(self) -> Iterator[Any]:
        for start in range(0, self._length, _KEYS_PER_BATCH):
            yield from self.keys_at(np.arange(start, min(start + _KEYS_PER_BATCH, self._length)))

    def __contains__(self, key: object) -> bool:
        return self._table.find(key) >= 0 or self.find(key) >= 0

    def __repr__(self) -> str:
        return f"<Vocabulary of {self._length:,} {'words' if self.is_text else 'integers'}>"

    def __reduce__(self) -> tuple[Any, ...]:
        if self.is_text:
            return Vocabulary.from_utf8, (self.utf8, self.offsets, self.counts)
        return Vocabulary.from_integers, (self.integers, self.counts)

    def keys_at(self, rows: ArrayLike) -> list[Any]:
        """The keys of many rows, as plain Python values."""
        rows = np.ascontiguousarray(rows, np.int64)
        return self._table.words(rows) if self.is_text else self.integers[rows].tolist()

    def folding(self, fold: Callable[[str], str]) -> Vocabulary:
        """The same keys for queries: a word that is not among them is looked up as `fold(word)`."""
        return Vocabulary(self._data, self._offsets, self._counts, self._table, fold)

    def as_read(self, key: Any) -> Any:
        """The key that a query for `key` stands for, whether or not it is here."""
        if self._fold and isinstance(key, str) and self._table.find(key) < 0:
            return self._fold(key)
        return key

    def find(self, key: object) -> int:
        """The key's row, or -1."""
        row = self._table.find(key)
        if row < 0 and self._fold and isinstance(key, str):
            return self._table.find(self._fold(key))
        return row

    def find_all(self, keys: Collection[Any] | Vocabulary) -> Rows:
        if not isinstance(keys, Vocabulary):
            rows = self._table.find_all(keys)
        elif keys.is_text == self.is_text:
            rows = self._table.find_table(keys._table)
        else:
            return np.full(len(keys), -1, np.int64)
        if self._fold and len(absent := (rows < 0).nonzero()[0]):
            if isinstance(keys, Vocabulary):
                found = keys.keys_at(absent)
            else:
                found = list(compress(keys, (rows < 0).tolist()))
            # Most words are folded already, which one call shows for all of them.
            text = "\n".join(key for key in found if isinstance(key, str))
            if self._fold(text) != text:
                rows[absent] = list(map(self.find, found))
        return rows

    def index(self, key: object) -> int:
        if (row := self.find(key)) < 0:
            raise self.unknown(key)
        return row

    def rows_of(self, keys: Sequence[Any]) -> Rows:
        """The rows of keys that must all be here."""
        rows = self.find_all(keys)
        if (rows < 0).any():
            raise self.unknown(keys[int((rows < 0).argmax())])
        return rows

    def unknown(self, key: object, reason: str = "is not in the vocabulary") -> KeyError:
        """The error for a key that is absent, with what the user may have meant."""
        key = key.item() if isinstance(key, np.generic) else key
        message = f"{key!r:.200} {reason}"
        if not isinstance(key, str if self.is_text else int):
            message += f"; its keys are {'strings' if self.is_text else 'integers'}"
        elif self.is_text and (rows := self._table.spelled_like(self.as_read(key), _SUGGESTIONS)):
            message += f"; did you mean {' or '.join(map(repr, self.keys_at(rows)))}?"
        return about_words(KeyError(message), [key])

    def repeated_rows(self) -> Rows:
        """The rows whose key an earlier row has too."""
        return np.flatnonzero(self.find_all(self) != np.arange(self._length))

    def head(self, n: int) -> Vocabulary:
        if n >= self._length:
            return self
        counts = None if self.counts is None else self.counts[:n]
        if not self.is_text:
            return self.from_integers(self.integers[:n], counts)
        return Vocabulary(
            self.utf8[: self.offsets[n]], self.offsets[: n + 1], counts, None, self._fold
        )

    def take(self, rows: ArrayLike) -> Vocabulary:
        rows = np.ascontiguousarray(rows, np.int64)
        counts = None if self.counts is None else self.counts[rows]
        if self.is_text:
            return self.from_utf8(*self._table.take(rows), counts)
        return self.from_integers(self.integers[rows], counts)

    def with_counts(self, counts: ArrayLike | None) -> Vocabulary:
        return Vocabulary(self._data, self._offsets, counts, self._table)

    def extended(self, other: Vocabulary) -> Vocabulary:
        """These keys, then the other's. It has counts if both do."""
        if not len(other):
            return self
        if self.is_text != other.is_text:
            raise TypeError("keys must be all strings or all integers, not both")
        counts = None
        if self.counts is not None and other.counts is not None:
            counts = np.concatenate([self.counts, other.counts])
        if not self.is_text:
            return self.from_integers(np.concatenate([self.integers, other.integers]), counts)
        offsets = np.concatenate([self.offsets, other.offsets[1:] + self.offsets[-1]])
        return self.from_utf8(np.concatenate([self.utf8, other.utf8]), offsets, counts)

    def union(self, other: Vocabulary) -> Vocabulary:
        """These keys, then those of the other's that are not among them."""
        return self.extended(other.take(np.flatnonzero(self.find_all(other) < 0)))

    def to_tensors(self) -> dict[str, NDArray[Any]]:
        """Tensors whose names all begin with "keys."."""
        tensors: dict[str, NDArray[Any]] = {
            "keys.index": self._table.index(),
            "keys.checksum": np.array([self._table.checksum()], np.uint64),
        }
        if self.is_text:
            tensors |= {"keys.utf8": self.utf8, "keys.offsets": self.offsets}
        else:
            tensors["keys.integers"] = self.integers
        if self.counts is not None:
            tensors["keys.counts"] = self.counts
        return tensors

    @classmethod
    def from_tensors(cls, tensors: Mapping[str, NDArray[Any]]) -> Vocabulary:
        """The inverse of `to_tensors`. Other tensors are ignored."""

        def stored(name: str, dtype: type[np.generic]) -> NDArray[Any]:
            return read_only(checked(tensors, f"keys.{name}", dtype, (None,)), dtype)

        if "keys.integers" in tensors:
            keys = cls.from_integers(stored("integers", np.int64))
        else:
            keys = cls.from_utf8(stored("utf8", np.uint8), stored("offsets", np.uint64))
        table = _core.KeyTable(keys._data, keys._offsets, stored("index", np.uint32))
        if stored("checksum", np.uint64).tolist() != [table.checksum()]:
            raise ValueError("the keys are corrupt: they do not match their checksum")
        counts = stored("counts", np.int64) if "keys.counts" in tensors else None
        return cls(keys._data, keys._offsets, counts, table)


def about_words(error: _Error, words: Iterable[object]) -> _Error:
    """Record in `error.words` which words were missing, for callers that report and go on."""
    vars(error)["words"] = list(words)
    return error


def in_id_order(vocabulary: Iterable[Any] | Mapping[Any, int]) -> list[Any]:
    """Someone's vocabulary as a list, from a sequence or a {word: id} map. A gap holds None."""
    if isinstance(vocabulary, str | bytes | set | frozenset):
        kind = type(vocabulary).__name__
        raise TypeError(f"expected a list of words or a {{word: id}} mapping, not a {kind}")
    if not isinstance(vocabulary, Mapping):
        return plain_list(vocabulary)
    by_id: dict[int, Any] = {}
    for word, row in vocabulary.items():
        if not isinstance(row, int | np.integer) or row < 0:
            raise ValueError(f"the id of {word!r} must be an integer from 0 up, not {row!r:.80}")
        if by_id.setdefault(operator.index(row), word) is not word:
            raise ValueError(f"{by_id[int(row)]!r} and {word!r} share the id {row}")
    words: list[Any] = [None] * (max(by_id, default=-1) + 1)
    for row, word in by_id.items():
        words[row] = word
    return words
