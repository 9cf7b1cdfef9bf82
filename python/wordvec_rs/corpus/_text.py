"""A file's text: as pieces of UTF-8 that the core can split independently, or as lines."""

import codecs
import io
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple, Protocol, cast

import numpy as np
from numpy.typing import NDArray

from .. import _core
from .._io.compression import Stream
from .._io.text_files import MAX_LINE_BYTES, too_long
from ._files import CHUNK_BYTES, File, to_utf8
from ._reading import Reading

_LEAST_PIECE = 1 << 16
# Text that goes on for this long without whitespace is not held back any further.
_LONGEST_RUN = 1 << 26
_PROBED_BYTES = 1024


class Decoding(Protocol):
    """What a `Reading` and a `Layout` both say of a file."""

    @property
    def format(self) -> str | None: ...
    @property
    def encoding(self) -> str: ...
    @property
    def errors(self) -> str: ...


def is_utf8(encoding: str) -> bool:
    return codecs.lookup(encoding).name in ("utf-8", "utf-8-sig")


@dataclass(frozen=True)
class Piece:
    """`whole[:size]`, which starts and stops where text may be cut or its file does."""

    name: str
    whole: bytes
    size: int
    ends_file: bool
    lines_before: Callable[[], int]
    """Counts the lines of the file that came before, which only an error needs."""

    @property
    def text(self) -> NDArray[np.uint8]:
        return np.frombuffer(self.whole, np.uint8, self.size)

    def where(self, offset: int) -> str:
        line = self.lines_before() + _count_lines(self.text[:offset]) + 1
        return f"{self.name}, line {line}"

    def undecodable(self, offset: int) -> ValueError:
        return undecodable(self.where(offset), bytes(self.text[offset : offset + 1]), "UTF-8")


class _Cut(NamedTuple):
    """Where text may be cut."""

    last: Callable[[bytes], int]
    """The last such place, or 0."""
    is_by_line: bool

    def overdue(self, size: int, where: Callable[[], str]) -> bool:
        """Whether so many bytes with no such place are cut anyway. A line never is."""
        if self.is_by_line and size > MAX_LINE_BYTES:
            raise too_long(where())
        return not self.is_by_line and size > _LONGEST_RUN


def _count_lines(text: NDArray[np.uint8]) -> int:
    starts = range(0, len(text), CHUNK_BYTES)
    return sum(int(np.count_nonzero(text[at : at + CHUNK_BYTES] == ord("\n"))) for at in starts)


def undecodable(where: str, culprit: bytes, encoding: str) -> ValueError:
    return ValueError(
        f"{where}: the byte 0x{culprit[:1].hex()} is not valid {encoding} text; name the file's "
        'encoding, as with encoding="latin-1" or encoding="utf-16", or pass errors="replace"'
    )


def _refuse_binary(file: File, encoding: str, errors: str) -> None:
    """UTF-16 without a byte-order mark can pass for UTF-8, but for its zero bytes."""
    is_checked = errors == "strict" and is_utf8(encoding) and not file.is_decoded
    if is_checked and (at := file.head.find(0, 0, _PROBED_BYTES)) >= 0:
        line = file.head.count(b"\n", 0, at) + 1
        raise undecodable(f"{file.name}, line {line}", b"\0", "UTF-8")


def file_pieces(file: File, reading: Reading, size: int) -> Iterator[Piece]:
    """A file in pieces of up to about `size` bytes, cut where its tokens allow."""
    cut = _Cut(partial(_last_cut, reading.boundary), is_by_line=False)
    return _pieces(file, reading.encoding, reading.errors, size, cut)


def line_runs(file: File, encoding: str, errors: str, size: int) -> Iterator[Piece]:
    """A file in at least one piece of whole lines, to which `errors` has been applied."""
    for piece in _pieces(file, encoding, errors, size, _Cut(_last_line_end, is_by_line=True)):
        yield piece if _core.is_utf8(piece.text) else repaired(piece, errors)


def file_lines(file: File, how: Decoding, is_limited: bool = True) -> Iterator[str]:
    """A file's lines, without their line breaks."""
    unfinished: list[str] = []
    number = 1
    for chunk in text_chunks(file, how.encoding, how.errors):
        *lines, last = chunk.split("\n")
        if lines:
            lines[0] = "".join([*unfinished, lines[0]])
            unfinished, number = [], number + len(lines)
        unfinished.append(last)
        if is_limited and sum(map(len, unfinished)) > MAX_LINE_BYTES:
            raise too_long(f"{file.name}, line {number}")
        yield from lines
    if last_line := "".join(unfinished):
        yield last_line


def text_chunks(file: File, encoding: str, errors: str) -> Iterator[str]:
    """A file's text, cut anywhere, with a line feed for each line break."""
    _refuse_binary(file, encoding, errors)
    encoding = "utf-8" if file.is_decoded else encoding
    for number, chunk in enumerate(_decoded(file.stream.read, file.name, encoding, errors, None)):
        yield chunk if number else chunk.removeprefix("\ufeff")


def _decoded(
    read: Callable[[int], bytes], name: str, encoding: str, errors: str, newline: str | None
) -> Iterator[str]:
    line = 1

    def read_and_count(size: int) -> bytes:
        nonlocal line
        line += _count_lines(np.frombuffer(data := read(size), np.uint8))
        return data

    text = io.TextIOWrapper(cast(Any, Stream(read_and_count)), encoding, errors, newline)
    try:
        yield from iter(partial(text.read, CHUNK_BYTES // 4), "")
    except UnicodeDecodeError as error:
        rest = error.object[error.start :]
        line -= rest.count(b"\n")
        raise undecodable(f"{name}, line {line}", rest, encoding) from None
    except UnicodeError as error:
        raise ValueError(f"{name}: {error}; pass another encoding=") from None


def _pieces(file: File, encoding: str, errors: str, size: int, cut: _Cut) -> Iterator[Piece]:
    _refuse_binary(file, encoding, errors)
    if file.path and is_utf8(encoding) and (file.span or file.path.stat().st_size > CHUNK_BYTES):
        span = file.span or (0, file.path.stat().st_size)
        return _plain_pieces(file.name, file.path, span, size, cut)
    chunks = file.chunks
    if not file.is_decoded and not is_utf8(encoding):
        chunks = map(to_utf8, _decoded(file.stream.read, file.name, encoding, errors, ""))
    return _streamed_pieces(file.name, chunks, size if cut.is_by_line else _LEAST_PIECE, cut)


def _last_cut(boundary: str, text: bytes) -> int:
    return _core.last_cut(np.frombuffer(text, np.uint8), boundary) or 0


def _last_line_end(text: bytes) -> int:
    return text.rfind(b"\n") + 1 or text.rfind(b"\r") + 1


def _plain_pieces(
    name: str, path: Path, span: tuple[int, int], size: int, cut: _Cut
) -> Iterator[Piece]:
    """Each piece is read from where the last was cut, so no text is joined or counted. A mapping
    would save the one copy, but kill the process if the file shrank."""
    (start, end), wanted = span, size
    with path.open("rb") as stream:
        while start < end:
            stream.seek(start)
            text = stream.read(count := min(wanted, end - start))
            if len(text) < count:
                raise OSError(f"{name} shrank while it was being read")
            is_last, before = start + count == end, partial(_lines_before, path, start)
            whole = Piece(name, text, count, is_last, before)
            kept = count if is_last else cut.last(text)
            if kept or cut.overdue(count, partial(whole.where, 0)):
                yield replace(whole, size=kept or count)
                start, wanted = start + (kept or count), size
            else:
                wanted = min(2 * wanted, MAX_LINE_BYTES + size)


def _lines_before(path: Path, end: int) -> int:
    with path.open("rb") as stream:
        sizes = (min(CHUNK_BYTES, end - at) for at in range(0, end, CHUNK_BYTES))
        return sum(stream.read(size).count(b"\n") for size in sizes)


def _streamed_pieces(name: str, chunks: Iterable[bytes], least: int, cut: _Cut) -> Iterator[Piece]:
    held: list[bytes] = []
    size = lines = 0
    for chunk in chunks:
        held.append(chunk)
        size += len(chunk)
        if size < least:
            continue
        last = cut.last(chunk)
        if last or cut.overdue(size - least, partial(_last_line, name, lines, held)):
            whole, kept = b"".join(held), size - len(chunk) + last if last else size
            yield (piece := Piece(name, whole, kept, False, partial(int, lines)))
            held, size, lines = [whole[kept:]], size - kept, lines + _count_lines(piece.text)
    yield Piece(name, b"".join(held), size, True, partial(int, lines))


def _last_line(name: str, before: int, chunks: list[bytes]) -> str:
    line = before + sum(chunk.count(b"\n") for chunk in chunks) + 1
    return f"{name}, line {line}"


def transcode(lines: Iterable[bytes], name: str, how: Decoding) -> Iterator[bytes]:
    """Lines in the source's encoding, as UTF-8. Those that are UTF-8 already are checked later."""
    if is_utf8(how.encoding):
        yield from lines
        return
    decoder = codecs.getincrementaldecoder(how.encoding)(how.errors)
    for number, line in enumerate(lines, 1):
        try:
            yield to_utf8(decoder.decode(line))
        except UnicodeDecodeError as error:
            culprit = error.object[error.start :]
            raise undecodable(f"{name}, line {number}", culprit, how.encoding) from None


def repaired(piece: Piece, errors: str) -> Piece:
    """The piece after Python's error handler has dealt with what is not UTF-8."""
    try:
        text = to_utf8(str(piece.text.data, "utf-8", errors))
    except UnicodeDecodeError as error:
        raise piece.undecodable(error.start) from None
    return Piece(piece.name, text, len(text), piece.ends_file, piece.lines_before)
