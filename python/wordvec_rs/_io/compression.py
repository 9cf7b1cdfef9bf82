"""gzip, bzip2, xz and Zstandard: known by their first bytes when read, by suffix when written."""

import bz2
import gzip
import io
import lzma
import os
import re
import zlib
from collections.abc import Callable
from functools import partial
from pathlib import Path, PurePath
from typing import IO, Any, BinaryIO, cast

from .. import _core

SIGNATURE_BYTES = 10
_BUFFER_BYTES = 1 << 17
_SIGNATURES = {
    "gzip": rb"\x1f\x8b",
    "bzip2": rb"BZh[1-9](1AY&SY|\x17rE8P\x90)",
    "xz": rb"\xfd7zXZ\x00",
    "Zstandard": rb"\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18",
}
# Each of these formats allows one stream after another, so blocks are compressed one by one.
COMPRESSORS: dict[str, Callable[[bytes], bytes]] = {
    ".gz": partial(gzip.compress, compresslevel=6, mtime=0),
    ".bz2": bz2.compress,
    ".xz": partial(lzma.compress, preset=1),
    ".zst": _core.zstd_frame,
}


def compression_of(head: bytes) -> str | None:
    """The format of a file that starts with these `SIGNATURE_BYTES` bytes."""
    return next((name for name, magic in _SIGNATURES.items() if re.match(magic, head)), None)


def compressor_like(head: bytes) -> Callable[[bytes], bytes] | None:
    """What writes the compression of a file that starts so, if it has one."""
    suffixes = {"gzip": ".gz", "bzip2": ".bz2", "xz": ".xz", "Zstandard": ".zst"}
    return COMPRESSORS[suffixes[name]] if (name := compression_of(head)) else None


def suffix_of(path: str | os.PathLike[str]) -> str:
    """A name's suffix in lower case, before that of any compression."""
    name = PurePath(os.fspath(path).lower())
    return (PurePath(name.stem) if name.suffix in COMPRESSORS else name).suffix


class Stream(io.RawIOBase):
    """A file made of a function that reads. `head` puts back bytes, since pipes cannot seek."""

    def __init__(
        self,
        read: Callable[[int], bytes],
        head: bytes = b"",
        close: Callable[[], None] | None = None,
    ) -> None:
        self._read, self._head, self._close = read, head, close

    def readable(self) -> bool:
        return True

    def read(self, size: int = -1) -> bytes:
        if size < 0:
            return self.readall()
        data = self._head or self._read(size)
        self._head = data[size:]
        return data[:size]

    def readinto(self, buffer: Any) -> int:
        data = self.read(len(buffer))
        buffer[: len(data)] = data
        return len(data)

    def close(self) -> None:
        if self._close:
            self._close()
        super().close()


def read_fully(read: Callable[[int], bytes], size: int) -> bytes:
    """Fewer than `size` bytes only at the end, though a pipe may give less at a time."""
    data = b""
    while len(data) < size and (more := read(size - len(data))):
        data += more
    return data


class _Decompressed(io.RawIOBase):
    """Turns each library's complaints about an archive into a ValueError that names the file."""

    def __init__(self, file: BinaryIO, name: str, compression: str) -> None:
        self._file, self._name, self._compression, self._position = file, name, compression, 0
        self._reader = (
            gzip.GzipFile(fileobj=file, mode="rb")
            if compression == "gzip"
            else _core.Decompressor(compression, file)
        )

    def readable(self) -> bool:
        return True

    def tell(self) -> int:
        return self._position

    def readinto(self, buffer: Any) -> int:
        try:
            data = self._reader.read(min(len(buffer), 1 << 20))
        except (EOFError, OSError, zlib.error) as error:
            if getattr(error, "errno", None):  # the disk failed, not the archive
                raise
            raise ValueError(
                f"{self._name}: this {self._compression} file is cut short or corrupt, "
                f"past offset {self._position:,} of its content ({error})"
            ) from None
        buffer[: len(data)] = data
        self._position += len(data)
        return len(data)

    def close(self) -> None:
        self._file.close()
        super().close()


def decompressed(file: IO[bytes], name: str, closes: bool = False) -> BinaryIO:
    """The rest of an open file, decompressed if need be. `closes` hands the file over."""
    head = read_fully(file.read, SIGNATURE_BYTES)
    whole = cast(
        BinaryIO, io.BufferedReader(Stream(file.read, head, file.close if closes else None))
    )
    if (compression := compression_of(head)) is None:
        return whole
    return io.BufferedReader(_Decompressed(whole, name, compression), _BUFFER_BYTES)


def is_compressed(path: str | os.PathLike[str]) -> bool:
    with Path(path).open("rb") as file:
        return compression_of(file.read(SIGNATURE_BYTES)) is not None


def open_decompressed(path: str | os.PathLike[str]) -> BinaryIO:
    """Open a file, compressed or not, for reading bytes. Only a plain regular file can seek."""
    if Path(path).is_file() and not is_compressed(path):
        return Path(path).open("rb")
    return decompressed(Path(path).open("rb"), str(path), closes=True)
