"""A corpus, as the series of parts that the encoder takes."""

import os
from collections.abc import Iterable, Iterator, Set
from enum import Enum, auto
from pathlib import Path
from typing import Any, AnyStr, NamedTuple, TypeAlias, cast

import numpy as np

from .._utils.resources import Resources
from . import _text as text
from ._columns import Column, Packed, numbered
from ._files import CHUNK_BYTES, File
from ._reading import Reading, as_token_list
from ._records import check_is_text, read_columns
from ._sources import (
    BareColumn,
    Content,
    Items,
    Matrix,
    SourceKind,
    WholeTable,
    as_path,
    contents,
    kind_of,
    names_a_file,
    refuse_file_names,
    refuse_table,
)

_PIECE_BYTES = 1 << 18


class Text(NamedTuple):
    """Some of a text file, for the core to split."""

    piece: text.Piece
    lines_are_documents: bool


class Lines(NamedTuple):
    """The lines of a text file, for a function to split."""

    lines: Iterable[str]
    are_documents: bool


class Records(NamedTuple):
    """Texts or token lists, each of which is a document."""

    column: Column
    are_lines: bool = False
    """Whether the texts are the lines of one text, so that a paragraph may span several."""


class Lists(NamedTuple):
    """Token lists, each with its number in the source."""

    lists: Iterable[tuple[int, list[Any]]]


class Mark(Enum):
    END_OF_SENTENCE = auto()
    END_OF_DOCUMENT = auto()
    SECOND_FILE = auto()
    """The lines so far were no documents after all, and make one."""
    SENTENCES_ARE_DOCUMENTS = auto()


Part: TypeAlias = Text | Lines | Records | Lists | Matrix | Mark


def parts_of(source: Any, reading: Reading, resources: Resources) -> Iterator[Part]:
    """For a source that is `checked`. A part that is lazy must be used up before the next."""
    if reading.field is not None:
        batches = read_columns(source, [reading.field], reading, resources)
        return (Records(column) for (column,) in batches)
    memory = resources.memory_limit
    found = contents(source, memory, lambda shard: shard.files(reading, memory))
    if kind_of(source) is SourceKind.FILES:
        return _lone_files(cast(Iterator[File], found), reading)
    return _Items(reading).parts(found)


def _lone_files(files: Iterator[File], reading: Reading) -> Iterator[Part]:
    """A path or stream that is the whole corpus. Its documents are files if there are several.

    A streamed archive shows that only after its first file, whose lines are documents till then.
    """
    by_line, count = reading.boundary in ("line", "sentence"), 0
    for count, file in enumerate(files, 1):
        if count == 2:
            yield Mark.SECOND_FILE
        yield from _file_parts(file, reading, by_line and count == 1)
    if count < 2 and not by_line:
        yield Mark.SENTENCES_ARE_DOCUMENTS


def _file_parts(file: File, reading: Reading, by_line: bool) -> Iterator[Part]:
    check_is_text(file, reading)
    if callable(reading.tokenize):
        yield Lines(text.file_lines(file, reading, is_limited=not file.path), by_line)
        yield Mark.END_OF_SENTENCE if by_line else Mark.END_OF_DOCUMENT
    else:
        yield from (Text(piece, by_line) for piece in text.file_pieces(file, reading, _PIECE_BYTES))


class _Items:
    """Goes through an iterable, and numbers its items for errors."""

    def __init__(self, reading: Reading) -> None:
        self._reading, self._count = reading, 0

    def parts(self, found: Iterator[Content]) -> Iterator[Part]:
        for content in found:
            match content:
                case File():
                    yield from _file_parts(content, self._reading, by_line=False)
                    self._count += 1
                case WholeTable(table):
                    refuse_table(table)
                case BareColumn(batches):
                    yield from self._lines(batches)
                case Matrix():
                    yield content
                case Items(kind, items) if issubclass(kind, str | bytes):
                    yield from self._lines(self._columns(items, issubclass(kind, bytes)))
                case Items(kind, items) if kind is Column:
                    yield from map(Records, items)
                case Items(kind, items):
                    yield Lists(self._lists(items, kind is list))

    def _lines(self, columns: Iterator[Column]) -> Iterator[Part]:
        yield from (Records(column, are_lines=True) for column in columns)
        if self._reading.boundary in ("paragraph", "file"):
            yield Mark.END_OF_SENTENCE

    def _columns(self, lines: Iterator[Any], are_bytes: bool) -> Iterator[Column]:
        if are_bytes:
            ended = (line.removesuffix(b"\n") + b"\n" for line in lines)
            lines = text.transcode(ended, "the corpus", self._reading)
        for batch in _batches(lines):
            where = numbered("the corpus, line", self._count + 1)
            yield Column(Packed.of_utf8(batch) if are_bytes else batch, where)
            self._count += len(batch)

    def _lists(self, items: Iterator[Any], are_lists: bool) -> Iterator[tuple[int, list[Any]]]:
        for number, item in enumerate(items, self._count):
            yield number, item if are_lists else as_token_list(item, f"corpus item {number}")
        self._count = number + 1


def _batches(lines: Iterable[AnyStr]) -> Iterator[list[AnyStr]]:
    batch, size = [], 0
    for line in lines:
        batch.append(line)
        size += len(line) + 64  # with the object's own size
        if size > CHUNK_BYTES:
            yield batch
            batch, size = [], 0
    yield batch


def checked(source: Any) -> Any:
    """Refuse what is surely a mistake, and return a path, an array or another source."""
    if isinstance(source, str | os.PathLike):
        return Path(as_path(source) if isinstance(source, str) else source)
    if kind_of(source) is not SourceKind.ITEMS:
        return source
    is_sequence = hasattr(source, "__iter__") or hasattr(source, "__getitem__")
    if isinstance(source, bytes | bytearray) or not is_sequence:
        raise TypeError(
            "a corpus is a path, an open file, an iterable of lines or of token lists, or a 2-D "
            f"array of integers, not {type(source).__name__}"
        )
    if isinstance(source, Set) and all(isinstance(item, str | Path) for item in source):
        source = sorted(source, key=str)
    if isinstance(source, list | tuple) and source:
        if all(map(names_a_file, source)):
            refuse_file_names(source[0])
        if isinstance(source[0], os.PathLike):
            for item in source:
                if isinstance(item, os.PathLike):
                    Path(item).stat()  # a missing last file should not cost the hours before it
    if hasattr(source, "__array__") and getattr(source, "ndim", 0) == 2:
        return source if isinstance(source, np.ma.MaskedArray) else np.asarray(source)
    return source
