"""The keys of a bare matrix: a list, or a file with a line for each row."""

import os
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

from .._io.text_files import parse_json
from .._model.arrays import ModelArrays
from .._model.construction import from_vectors
from .._utils.arrays import Floats
from ..corpus._records import Layout, TextTable, tables_of
from . import keys
from .keys import Decoding, RawKeys
from .streams import open_source
from .table_layout import KEY_NAME

Words: TypeAlias = str | os.PathLike[str] | Iterable[Any]

NO_KEYS = "this matrix has no keys; pass words=, a file or a list of them"
OWN_KEYS = "this file has keys of its own, and words= is for a matrix without any"
OWN_SUFFIX = ".words.txt"
_WORD_AND_NUMBER = re.compile(r"([^ ]+) (\d{1,18}) *", re.ASCII)
_LINES_TO_BE_SURE = 10


@dataclass(frozen=True)
class KeyList:
    """A row of cells for each key, perhaps after a header; or the caller's own keys."""

    entries: list[Any] | Mapping[Any, int]
    file: str | None = None
    decoding: Decoding | None = None

    def label(self, vectors: Floats, name: str) -> ModelArrays:
        """`name` is that of the matrix's file."""
        entries, names = self.entries, []
        if self.decoding and isinstance(entries, list) and len(entries) == len(vectors) + 1:
            # The projector's metadata has a header exactly when it has several columns.
            first = entries[0]
            is_names = len(first) > 1 and (not first[0] or not any(map(str.isdigit, first)))
            if is_names or KEY_NAME.fullmatch(first[0]):
                names, *entries = entries
        if len(entries) != len(vectors):
            raise ValueError(
                f"{name} has {len(vectors):,} rows, but {self.file or 'words='} has "
                f"{len(entries):,} keys"
            )
        counts = None
        if self.decoding:
            words, counts = _words_and_counts(list(entries), names)
            vocabulary, kept = keys.decode(
                RawKeys.of_text(words), self.decoding, lambda row: f"{self.file}: key {row + 1}"
            )
            entries, vectors = list(vocabulary), vectors[kept]
            counts = counts and np.array(counts)[kept].tolist()
        try:
            return from_vectors(entries, vectors, counts, copy=False)
        except (TypeError, ValueError) as error:
            kind = ValueError if self.file else type(error)
            raise kind(f"{name}: {error}") from None


def read(words: Words, decoding: Decoding, *, expect_counts: bool = False) -> KeyList:
    if not isinstance(words, str | os.PathLike):
        if not isinstance(words, Iterable) or isinstance(words, set | frozenset | bytes):
            raise TypeError(f"words must be a path or a list of keys, not {type(words).__name__}")
        return KeyList(words if isinstance(words, Mapping) else list(words))
    name, suffixes = os.fspath(words), Path(words).suffixes
    if suffixes[-1:] == [".npy"]:
        return KeyList(np.load(words, allow_pickle=False).tolist(), name)
    with open_source(words, decoding) as source:
        if ".csv" in suffixes:
            layout = Layout("csv", errors="surrogateescape", header=False, trim=False)
            tables = (t for t in tables_of(source, layout) if isinstance(t, TextTable))
            return KeyList([row for t in tables for _, row in t.rows()], name, source.decoding)
        lines = list(source.lines())
    if ".json" in suffixes:
        listed = parse_json("".join(lines), name)
        if not isinstance(listed, list | dict):
            raise source.error("expected a list of keys, or an object of keys and their rows")
        return KeyList(listed, name)
    lines = [line.rstrip("\r\n") for line in lines if line.strip(" \t\r\n")]
    rows = [line.split("\t") for line in lines]
    # Titles such as "Apollo 13" look like a word and its count, but not in every line of a list.
    if not name.endswith(OWN_SUFFIX) and (
        expect_counts or "vocab" in Path(name).name or len(lines) >= _LINES_TO_BE_SURE
    ):
        pairs = [list(m.groups()) for line in lines if (m := _WORD_AND_NUMBER.fullmatch(line))]
        if len({word for word, _ in pairs}) == len(lines):
            rows = pairs
    return KeyList(rows, name, source.decoding)


def _words_and_counts(
    rows: list[list[str]], names: list[str]
) -> tuple[list[str], list[int] | None]:
    columns = [list(column) for column in zip(*rows, strict=False)]
    integers = {
        n: list(map(int, column))
        for n, column in enumerate(columns)
        if all(cell.isdecimal() and len(cell) < 19 for cell in column)
    }
    positions = [n for n in integers if sorted(integers[n]) == list(range(len(rows)))]

    def fitness(n: int) -> tuple[bool, ...]:
        return n not in positions, any(
            map(KEY_NAME.fullmatch, names[n : n + 1])
        ) and n not in integers

    key = max(range(len(columns)), key=fitness)
    if key == 0 and len(columns) > 1 and integers.get(0) == list(range(1, len(rows) + 1)):
        key = 1  # R's row numbers
    words = columns[key]
    if len(columns) == 2 and (numbers := integers.get(1 - key)):
        if 1 - key in positions and not names:
            return [word for _, word in sorted(zip(numbers, words, strict=True))], None
        if key == 0 and all(a >= b for a, b in pairwise(numbers)) and not names:
            return words, numbers
    return words, None


def beside(matrix: Path) -> Path:
    """Where `export` puts the keys of a matrix."""
    return matrix.with_name(matrix.name.removesuffix(".npy") + OWN_SUFFIX)
