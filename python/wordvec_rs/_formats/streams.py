"""Bytes in and out: a file read once from its start, and a file written in blocks."""

import codecs
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import IO, cast

import numpy as np
from numpy.typing import DTypeLike

from .. import _core
from .._io.atomic import replacing
from .._io.compression import COMPRESSORS, Stream
from .._io.open_files import PathOrFile, is_path, name_of
from .._utils.arrays import Floats, blocks
from ..corpus._files import File, one_file
from ..corpus._records import Layout
from ..corpus._text import file_lines
from .keys import Decoding
from .zipped import vector_member

BLOCK_BYTES = 1 << 21


class Source:
    """A file's content, which can be looked at before it is read, and errors that name it."""

    def __init__(
        self, name: str, file: IO[bytes], plain_path: Path | None, decoding: Decoding
    ) -> None:
        self.name, self.decoding = name, decoding
        self.plain_path = plain_path
        """A regular file that holds exactly this content, if there is one."""
        self.offset = 0
        self._file, self._ahead = file, b""
        self._size = plain_path.stat().st_size if plain_path else None

    def error(self, message: str) -> ValueError:
        return ValueError(f"{self.name}: {message}")

    def cut_short(self, message: str) -> ValueError:
        """An error whose cause tells callers that the file ended early."""
        error = self.error(message)
        error.__cause__ = EOFError()
        return error

    def may_hold(self, size: int) -> bool:
        """False if fewer than `size` bytes are left, which only a plain file can tell ahead."""
        return self._size is None or size <= self._size - self.offset

    def peek(self, size: int = BLOCK_BYTES) -> bytes:
        while len(self._ahead) < size and (more := self._fetch(size - len(self._ahead))):
            self._ahead += more
        return self._ahead[:size]

    def read(self, size: int = BLOCK_BYTES) -> bytes:
        """The next `size` bytes; fewer only at the end."""
        block = self.peek(size)
        self._ahead = self._ahead[size:]
        self.offset += len(block)
        return block

    def as_file(self) -> IO[bytes]:
        """For a reader that calls only `read(size)`."""
        return cast(IO[bytes], self)

    def read_exactly(self, size: int, what: str) -> bytes:
        if len(block := self.read(size)) < size:
            raise self.cut_short(f"byte {self.offset}: the file ends in the middle of {what}")
        return block

    def read_rest(self) -> bytearray:
        content = bytearray()
        while block := self.read():
            content += block
        return content

    def lines(self) -> Iterator[str]:
        """Bytes that are not UTF-8 are kept, so that a key can be decoded as the user asks."""
        file = File(self.name, b"", Stream(self.read))
        return (line + "\n" for line in file_lines(file, Layout(errors="surrogateescape")))

    def skip(self, size: int, what: str) -> None:
        if self.plain_path and self._file.seekable() and self.may_hold(size):
            self.offset, self._ahead = self._file.seek(self.offset + size), b""
            return
        for done in range(0, size, BLOCK_BYTES):
            self.read_exactly(min(BLOCK_BYTES, size - done), what)

    def read_floats(self, rows: int, dim: int, what: str, dtype: DTypeLike = "<f4") -> Floats:
        """Read a matrix into aligned memory. An archive's size is unknown, so there it grows."""
        size = np.dtype(dtype).itemsize
        total, step = rows * dim, BLOCK_BYTES // size
        values = np.empty(0 if self._size is None else total, np.float32)
        for start in range(0, total, step):
            end, offset = min(start + step, total), self.offset
            stored = np.frombuffer(self.read_exactly(size * (end - start), what), dtype)
            with np.errstate(over="ignore"):
                block = stored.astype(np.float32, copy=False)
            if not (finite := np.isfinite(block)).all():
                place = offset + size * int(finite.argmin())
                raise self.error(f"byte {place}: {what} holds a number that is not finite")
            if end > len(values):
                values.resize(min(2 * end, total), refcheck=False)
            values[start:end] = block
        return values.reshape(rows, dim)

    def _fetch(self, size: int) -> bytes:
        try:
            return self._file.read(size)
        except UnicodeError as error:
            raise self.error(f"{error}; check encoding=, or pass errors=") from error


@contextmanager
def open_source(
    target: PathOrFile, decoding: Decoding, member: str | None = None
) -> Iterator[Source]:
    """The content of a path or an open file, out of its compression or its zip archive."""
    with one_file(target, partial(vector_member, member)) as file:
        name = name_of(target) if file.path else file.name
        source = Source(name, cast(IO[bytes], file.stream), file.path, decoding)
        if member is not None and Path(file.name) == Path(name_of(target)):
            raise source.error("member= applies only to a zip archive")
        if not decoding.keeps_ascii:
            recoded = codecs.EncodedFile(
                source.as_file(), "utf-8", decoding.encoding, decoding.errors
            )
            source = Source(name, recoded, None, Decoding("utf-8", decoding.errors))
        yield source


def row_blocks(rows: int, dim: int) -> Iterator[slice]:
    return blocks(rows, dim, BLOCK_BYTES // 4)


def loadable_blocks(matrix: Floats) -> Iterator[tuple[slice, Floats]]:
    """Runs of rows to write as float32. Refuses what the readers would."""
    if not 1 <= (dim := matrix.shape[1]) <= _core.MAX_FILE_DIM:
        raise ValueError(
            f"a vector file holds 1 to {_core.MAX_FILE_DIM} dimensions, not {dim}; use save()"
        )
    for rows in row_blocks(*matrix.shape):
        block = np.require(matrix[rows], np.float32, ["C", "A"])
        if not (finite := np.isfinite(block)).all():
            row = rows.start + int(finite.all(axis=1).argmin())
            raise ValueError(f"row {row} is not finite, so the file could not be loaded")
        yield rows, block


def write_blocks(path: PathOrFile, blocks: Iterable[bytes]) -> None:
    """Write atomically, compressing if a path ends like an archive's."""
    compress = COMPRESSORS.get(Path(path).suffix.lower() if is_path(path) else "", bytes)
    with replacing(path) as file:
        for block in blocks:
            file.write(compress(block))
