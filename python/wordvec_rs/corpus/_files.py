"""The files that a path or a stream stands for: itself, or those of a folder or an archive."""

from __future__ import annotations

import io
import os
import stat
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import chain
from pathlib import Path
from typing import IO, Any
from urllib.parse import unquote

from .._io.archives import is_clutter, kind_of, parts_of
from .._io.compression import SIGNATURE_BYTES, Rewound, compression_of, decompressed
from . import _archives as archives
from ._archives import Expansion

CHUNK_BYTES = 1 << 20
HEAD_BYTES = 1 << 16


@dataclass(frozen=True)
class File:
    """An open file, decompressed. It can be read once, before the next file is asked for."""

    name: str
    head: bytes
    """Its first `HEAD_BYTES`, which tell its format."""
    chunks: Iterator[bytes]
    """All its bytes."""
    path: Path | None = None
    """Given if it is a regular file that is not compressed, which can be mapped."""
    is_decoded: bool = False
    """It was opened as text, so its bytes are UTF-8 whatever its encoding was."""
    span: tuple[int, int] | None = None
    """The bytes to read, for a shard."""
    partitions: Mapping[str, str | None] = field(default_factory=dict)
    """The values that Hive's folders, such as `day=1`, give to all its records."""


def is_stream(source: Any) -> bool:
    # A pandas Series may have the label "read", and the readers of tables have such a method.
    is_tabular = any(hasattr(type(source), name) for name in ("iloc", "schema", "get_chunk"))
    return not is_tabular and callable(getattr(source, "read", None))


def is_file_source(source: Any) -> bool:
    """Whether `files_of` takes it."""
    return isinstance(source, str | os.PathLike) or is_stream(source)


def paths_at(path: Path) -> Iterator[Path]:
    """The file itself, or a folder's files at any depth, by name and without hidden ones."""
    if not stat.S_ISDIR(path.stat().st_mode):
        yield path
        return
    for entry in sorted(path.iterdir(), key=lambda entry: entry.name):
        if not is_clutter(entry.name):
            yield from paths_at(entry)


def files_of(source: str | os.PathLike[str] | IO[Any], memory: int) -> Iterator[File]:
    """`memory` bounds what is held back to read an archive in order of name."""
    if not is_stream(source):
        assert isinstance(source, str | os.PathLike)
        for path in paths_at(root := Path(source)):
            with path.open("rb") as stream:
                for file in _files_in(stream, str(path), memory, path if path.is_file() else None):
                    yield with_partitions(file, root)
        return
    assert not isinstance(source, str | os.PathLike)
    name = str(getattr(source, "name", "the stream"))
    if isinstance(source.read(0), str):
        head = to_utf8(source.read(HEAD_BYTES))
        chunks = map(to_utf8, iter(partial(source.read, CHUNK_BYTES), ""))
        yield File(name, head, chain([head], chunks), is_decoded=True)
    else:
        yield from _files_in(source, name, memory)


def with_partitions(file: File, root: Path) -> File:
    folders = [part.partition("=") for part in parts_of(file.name.removeprefix(str(root)))[:-1]]
    partitions = {
        unquote(key): None if value == "__HIVE_DEFAULT_PARTITION__" else unquote(value)
        for key, equals, value in folders
        if key and equals
    }
    return replace(file, partitions=partitions) if partitions else file


@contextmanager
def seekable(file: File) -> Iterator[IO[bytes]]:
    """For a format that keeps its index at its end. A file that cannot seek is copied to disk."""
    with file.path.open("rb") if file.path else tempfile.TemporaryFile() as stream:
        if not file.path:
            stream.writelines(file.chunks)
            stream.seek(0)
        yield stream


@contextmanager
def open_plain(path: Path) -> Iterator[File | None]:
    """The file, if it is one that can be read from any position."""
    if not path.is_file():
        yield None
        return
    with path.open("rb") as stream:
        head = stream.read(HEAD_BYTES)
        is_packed = compression_of(head[:SIGNATURE_BYTES]) or kind_of(head)
        yield None if is_packed else File(str(path), head, chain([head], _chunks(stream)), path)


def _files_in(
    stream: IO[bytes],
    name: str,
    memory: int,
    path: Path | None = None,
    outer: Expansion | None = None,
) -> Iterator[File]:
    """`outer` is given for a member of an archive."""
    start = stream.tell() if not outer and _can_seek(stream) else None
    head = _read_head(stream)
    is_compressed = compression_of(head[:SIGNATURE_BYTES]) is not None
    content = stream
    if is_compressed:
        content = decompressed(_with_head(head, stream), name)
        head = _read_head(content)
    if not (kind := kind_of(head)):
        chunks = chain([head], _chunks(content)) if len(head) == HEAD_BYTES else iter([head])
        if outer and is_compressed:
            chunks = outer.counted(chunks)
        yield File(name, head, chunks, None if is_compressed else path)
        return
    content = _with_head(head, content)

    def rewound() -> IO[bytes]:
        stream.seek(start or 0)
        return decompressed(stream, name) if is_compressed else stream

    size = None if start is None else stream.seek(0, io.SEEK_END) - start
    expansion = outer.within(name) if outer else Expansion.of(name, size)
    if kind == "tar" and start is None:
        members = archives.tar_members(content, name, expansion)
    elif kind == "tar":
        members = archives.sorted_tar_members(rewound, name, expansion, memory // 8)
    elif start is None or is_compressed:
        whole = b"".join(expansion.counted(_chunks(content if start is None else rewound())))
        members = archives.zip_members(io.BytesIO(whole), name, expansion)
    else:
        members = archives.zip_members(stream, name, expansion)
    for member, opened in members:
        yield from _files_in(opened, f"{name}/{member}", memory, outer=expansion)


def _can_seek(stream: IO[bytes]) -> bool:
    # A file that decompresses as it is read can seek too, but its end is not its size on disk.
    return isinstance(stream, io.BufferedReader | io.BufferedRandom | io.BytesIO) and (
        stream.seekable()
    )


def _read_head(stream: IO[bytes]) -> bytes:
    """Fewer than `HEAD_BYTES` only at the stream's end, though a pipe may give less at a time."""
    head = b""
    while len(head) < HEAD_BYTES and (more := stream.read(HEAD_BYTES - len(head))):
        head += more
    return head


def _with_head(head: bytes, rest: IO[bytes]) -> IO[bytes]:
    return io.BufferedReader(Rewound(head, rest, closes=False))


def _chunks(stream: IO[bytes]) -> Iterator[bytes]:
    return iter(partial(stream.read, CHUNK_BYTES), b"")


def to_utf8(text: str) -> bytes:
    """Bytes that `errors="surrogateescape"` let through become those bytes again."""
    return text.encode("utf-8", "surrogateescape")
