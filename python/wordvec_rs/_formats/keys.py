"""Between a file's keys, which are bytes, and a vocabulary's."""

from __future__ import annotations

import base64
import codecs
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .. import _core
from .._utils.warning import warn
from .._vocabulary import Vocabulary

_QUOTED = re.compile(rb'"((?:[^"]|""|(?<=\\)")*)"')
_INTEGER = re.compile(r"[-+]?[0-9]{1,19}")
_WHITESPACE = re.compile(r"\s", re.ASCII)


class RawKeys(NamedTuple):
    data: NDArray[np.uint8]
    offsets: NDArray[np.uint64]

    @classmethod
    def of(cls, vocabulary: Vocabulary) -> RawKeys:
        """UTF-8, with integer keys as decimals."""
        if not vocabulary.is_text:
            vocabulary = Vocabulary.from_keys([str(key) for key in vocabulary])
        return cls(vocabulary.utf8, vocabulary.offsets)

    @classmethod
    def of_bytes(cls, keys: list[bytes]) -> RawKeys:
        offsets = np.cumsum([0, *map(len, keys)], dtype=np.uint64)
        return cls(np.frombuffer(b"".join(keys), np.uint8), offsets)

    @classmethod
    def of_text(cls, keys: Iterable[str]) -> RawKeys:
        return cls.of_bytes([key.encode("utf-8", "surrogateescape") for key in keys])

    def cut(self, rows: slice) -> RawKeys:
        return RawKeys(self.data, self.offsets[rows.start : rows.stop + 1])

    def split(self) -> list[bytes]:
        data = self.data[: self.offsets[-1]].tobytes()
        return [data[start:end] for start, end in pairwise(self.offsets.tolist())]


@dataclass(frozen=True)
class Decoding:
    encoding: str
    errors: str

    def __post_init__(self) -> None:
        try:
            "".encode(self.encoding)
            codecs.lookup_error(self.errors)
        except LookupError as error:
            raise ValueError(str(error)) from None

    @property
    def is_utf8(self) -> bool:
        return codecs.lookup(self.encoding).name in ("utf-8", "utf-8-sig")

    @property
    def keeps_ascii(self) -> bool:
        """Whether rows can be split before their keys are decoded. In UTF-16 they cannot."""
        return self.is_utf8 or "0 \n".encode(self.encoding) == b"0 \n"


def decode(
    raw: RawKeys, decoding: Decoding, place: Callable[[int], str]
) -> tuple[Vocabulary, slice | NDArray[np.int64]]:
    """The vocabulary, and the rows that it keeps. `place(row)` names a row's file and line."""
    if decoding.is_utf8 and _core.are_distinct_utf8(raw):
        return Vocabulary.from_utf8(*raw), slice(None)
    stored = raw.split()
    first_rows: dict[bytes, int] = {}
    repeats = [row for row, key in enumerate(stored) if first_rows.setdefault(key, row) != row]
    if repeats:
        key = stored[repeats[0]].decode(decoding.encoding, "backslashreplace")
        fault = f"{place(repeats[0])}: duplicate key {key!r}"
        if len(repeats) > len(first_rows):
            raise ValueError(f"{fault}; most rows repeat one, so these may not be the keys")
        warn(f"{fault}; each key keeps its first vector (rows left out: {len(repeats):,})")
    words = _decode_distinct(first_rows, decoding, place)
    kept = np.fromiter(first_rows.values(), np.int64) if repeats else slice(None)
    return Vocabulary.from_keys(words), kept


def _decode_distinct(
    rows: dict[bytes, int], decoding: Decoding, place: Callable[[int], str]
) -> list[str]:
    words, damaged = [], []
    for key, row in rows.items():
        try:
            words.append(key.decode(decoding.encoding))
        except UnicodeDecodeError as error:
            if decoding.errors in ("strict", "surrogatepass"):
                raise ValueError(
                    f"{place(row)}: the key {key[:60]!r} is not valid {decoding.encoding}; "
                    'pass the file\'s encoding=, or errors="replace"'
                ) from error
            damaged.append((len(words), key))
            words.append(key.decode(decoding.encoding, "backslashreplace"))

    # A damaged key takes the spelling that `errors` gives it, unless another key has that one.
    taken, clashes = set(words), []
    for index, key in damaged:
        if (word := key.decode(decoding.encoding, decoding.errors)) not in taken:
            words[index] = word
            taken.add(word)
        elif word != words[index]:
            clashes.append(f"{place(rows[key])}: {word!r} is kept apart as {words[index]!r}")
    if clashes:
        warn(
            f"{clashes[0]}, since errors={decoding.errors!r} would merge different keys "
            f"({len(clashes):,} in all)"
        )
    return words


def encode(vocabulary: Vocabulary, format: str) -> RawKeys:
    """The keys for a format that has no quoting. Refuses any that would not read back."""
    raw = RawKeys.of(vocabulary)
    data = raw.data[: raw.offsets[-1]]
    separators = np.flatnonzero(np.isin(data, list(b" \t\n\r\v\f\0"))).astype(np.uint64)
    lengths = np.diff(raw.offsets)
    longest = _core.MAX_FILE_KEY_BYTES
    for rows, fault in (
        (np.searchsorted(raw.offsets, separators, "right") - 1, "holds ASCII whitespace or NUL"),
        (np.flatnonzero(lengths == 0), "is empty"),
        (np.flatnonzero(lengths > longest), f"is longer than {longest} bytes"),
    ):
        if len(rows):
            raise _unwritable(format, str(vocabulary[int(rows[0])]), fault)
    return raw


def refuse(vocabulary: Vocabulary, format: str, pattern: str, fault: str) -> None:
    """Stop an export at the first key in which `pattern` is found."""
    for key in filter(re.compile(pattern).search, map(str, vocabulary)):
        raise _unwritable(format, key, fault)


def _unwritable(format: str, key: str, fault: str) -> ValueError:
    remedy = 'pass replace_spaces="_"' if _WHITESPACE.search(key) else "rename such keys"
    return ValueError(
        f"the {format} format cannot store the key {key[:200]!r}, which {fault}; {remedy}, "
        "or use save(), which stores any key"
    )


def unquoted(raw: RawKeys, always_quoted: bool) -> RawKeys:
    """Without the quotes that pandas puts around keys with spaces, or R around all of them.

    Quotation marks are also common in words, so all the file's marks must fit that reading.
    """
    marks = np.flatnonzero(raw.data == ord('"'))[:1].astype(np.uint64)
    if not len(marks):
        return raw
    row = int(np.searchsorted(raw.offsets, marks, "right")[0]) - 1
    if not _QUOTED.fullmatch(raw.data[raw.offsets[row] : raw.offsets[row + 1]].tobytes()):
        return raw
    stored = raw.split()
    marked = [key for key in stored if b'"' in key]
    is_needed = any(b" " in key for key in marked)
    if not all(map(_QUOTED.fullmatch, marked)) or not (
        is_needed or (always_quoted and len(marked) == len(stored))
    ):
        return raw
    return RawKeys.of_bytes(
        [re.sub(rb'["\\]"', b'"', key[1:-1]) if b'"' in key else key for key in stored]
    )


def from_deeplearning4j(raw: RawKeys, place: Callable[[int], str]) -> RawKeys:
    """Its keys are in Base64 after `B64:`. Older releases only replaced their spaces."""
    stored = raw.split()
    for row, key in enumerate(stored):
        try:
            is_encoded = key.startswith(b"B64:")
            stored[row] = (
                base64.b64decode(key[4:], validate=True)
                if is_encoded
                else key.replace(b"_Az92_", b" ")
            )
        except ValueError:
            raise ValueError(f"{place(row)}: the key {key[:60]!r} is not Base64") from None
    return RawKeys.of_bytes(stored)


def converted(vocabulary: Vocabulary, kind: type, path: str) -> Vocabulary:
    """The same keys as integers or as strings."""
    if vocabulary.is_text == (kind is str):
        return vocabulary
    try:
        for row, key in enumerate(vocabulary if kind is int else ()):
            if not _INTEGER.fullmatch(str(key)):
                raise ValueError(f"the key {key!r:.80} of row {row + 1} is not an integer")
        return Vocabulary.from_keys(map(kind, vocabulary), vocabulary.counts)
    except ValueError as error:
        raise ValueError(f"{path}: with keys={kind.__name__}, {error}") from None


def without_spaces(vocabulary: Vocabulary, replacement: str) -> Vocabulary:
    """Each ASCII whitespace character becomes `replacement`. Two keys may not become one."""
    if not isinstance(replacement, str):
        raise TypeError(f'replace_spaces must be a string such as "_", not {replacement!r}')
    if not vocabulary.is_text:
        return vocabulary
    renamed: dict[str, str] = {}
    for key in map(str, vocabulary):
        if (
            first := renamed.setdefault(new := replacement.join(_WHITESPACE.split(key)), key)
        ) != key:
            raise ValueError(
                f"replace_spaces={replacement!r} would turn both {first!r} and {key!r} into {new!r}"
            )
    return Vocabulary.from_keys(renamed, vocabulary.counts)
