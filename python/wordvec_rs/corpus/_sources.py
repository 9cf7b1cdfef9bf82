"""Every kind of source, as one series of parts that the encoder takes."""

import os
from collections.abc import Iterable, Iterator, Mapping, Set
from enum import Enum, auto
from itertools import groupby
from pathlib import Path
from typing import IO, Any, AnyStr, NamedTuple, NoReturn, TypeAlias

import numpy as np
from numpy.typing import NDArray

from .._utils.resources import Resources
from . import _tables as tables
from . import _text as text
from ._columns import Column, Packed, numbered
from ._fields import choose_a_field
from ._files import CHUNK_BYTES, File, files_of, is_stream
from ._reading import Reading, as_token_list
from ._records import check_is_text, read_columns
from ._shards import Shard

Source: TypeAlias = str | os.PathLike[str] | IO[Any] | Shard | Iterable[Any]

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


class Matrix(NamedTuple):
    rows: NDArray[Any]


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
    if has_files(source):
        return _lone_files(source, reading, resources)
    return _Items(reading, resources).parts(source)


def has_files(source: Any) -> bool:
    return isinstance(source, os.PathLike | Shard) or is_stream(source)


def _files(source: Any, reading: Reading, resources: Resources) -> Iterator[File]:
    if isinstance(source, Shard):
        return source.files(reading, resources.memory_limit)
    return files_of(source, resources.memory_limit)


def _lone_files(source: Any, reading: Reading, resources: Resources) -> Iterator[Part]:
    """A path or stream that is the whole corpus. Its documents are files if there are several.

    A streamed archive shows that only after its first file, whose lines are documents till then.
    """
    by_line, count = reading.boundary in ("line", "sentence"), 0
    for count, file in enumerate(_files(source, reading, resources), 1):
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

    def __init__(self, reading: Reading, resources: Resources) -> None:
        self._reading, self._resources, self._count = reading, resources, 0

    def parts(self, source: Any) -> Iterator[Part]:
        if has_files(source):
            for file in _files(source, self._reading, self._resources):
                yield from _file_parts(file, self._reading, by_line=False)
        elif tables.is_column(source):
            yield from self._lines(tables.bare_columns(source))
        elif type(source) is np.ndarray and source.ndim == 2 and source.dtype.kind in "iuf":
            yield Matrix(source)
        else:
            for kind, items in groupby(source, type):
                yield from self._of_one_kind(kind, items)

    def _of_one_kind(self, kind: type, items: Iterator[Any]) -> Iterator[Part]:
        if issubclass(kind, str | bytes):
            yield from self._lines(self._columns(items, issubclass(kind, bytes)))
        elif kind is Column:
            yield from map(Records, items)
        elif (
            issubclass(kind, os.PathLike | Shard) or hasattr(kind, "read") or hasattr(kind, "tocsr")
        ):
            for item in items:
                yield from self.parts(item)
                self._count += 1
        else:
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


def names_a_file(text: object) -> bool:
    """A list of such strings was surely meant as files, and would be read as lines of text."""
    # On Windows, looking up a name that starts with two slashes would contact the host it names.
    if not isinstance(text, str) or text[:2].replace("\\", "/") == "//":
        return False
    return os.path.isfile(text)  # noqa: PTH113 (Path's raises for text too long to be a name)


def refuse_file_names(first: str) -> NoReturn:
    raise ValueError(
        f"every string in this list names a file, such as {first!r}, but strings in a list are "
        "lines of text; to read the files, pass [Path(name) for name in names]"
    )


def checked(source: Any, reading: Reading) -> Any:
    """Refuse what is surely a mistake, and return a path, an array or another source."""
    if isinstance(source, str | os.PathLike):
        if isinstance(source, str) and (not source or "\n" in source):
            raise ValueError(
                f"a lone string is a path, and {source[:40]!r} is not one; "
                "for text in memory, pass a list of lines, such as text.splitlines()"
            )
        return Path(source)
    if has_files(source):
        return source
    if tables.is_table(source) or isinstance(source, Mapping):
        if reading.field is not None:
            return source
        names = list(map(str, tables.field_names(source)))
        raise TypeError(
            f"a whole table is not a corpus, and {choose_a_field(names)}; or pass one column, or "
            'one list for each group, such as frame.groupby("user")["item"].agg(list)'
        )
    is_sequence = hasattr(source, "__iter__") or hasattr(source, "__getitem__")
    if isinstance(source, bytes | bytearray) or not (is_sequence or tables.is_column(source)):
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
