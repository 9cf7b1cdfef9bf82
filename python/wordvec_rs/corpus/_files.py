"""The files that a path or a stream stands for: itself, or those of a folder or an archive."""

from __future__ import annotations

import io
import os
import stat
import tempfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing, contextmanager, nullcontext
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import IO, Any, cast
from urllib.parse import unquote

from .._io.archives import is_clutter, kind_of, parts_of
from .._io.compression import Stream, compression_of, decompressed, read_fully
from .._io.open_files import PathOrFile, binary_file, is_path, name_of
from . import _archives as archives
from ._archives import Choice, Expansion

CHUNK_BYTES = 1 << 20
HEAD_BYTES = 1 << 16


@dataclass(frozen=True)
class File:
    """An open file, decompressed. It can be read once, before the next file is asked for."""

    name: str
    head: bytes
    """Its first `HEAD_BYTES`, which tell its format."""
    stream: Stream
    """All its bytes."""
    path: Path | None = None
    """Given if it is a regular file that is not compressed, which can be mapped."""
    is_decoded: bool = False
    """It was opened as text, so its bytes are UTF-8 whatever its encoding was."""
    span: tuple[int, int] | None = None
    """The bytes of `path` that the stream gives, for a shard."""
    partitions: Mapping[str, str | None] = field(default_factory=dict)
    """The values that Hive's folders, such as `day=1`, give to all its records."""

    @property
    def chunks(self) -> Iterator[bytes]:
        return iter(partial(self.stream.read, CHUNK_BYTES), b"")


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
    if isinstance(source, str | os.PathLike):
        for path in paths_at(root := Path(source)):
            yield from (with_partitions(file, root) for file in _files_at(path, memory))
        return
    name = str(getattr(source, "name", "the stream"))
    if isinstance(source.read(0), str):
        head = to_utf8(source.read(HEAD_BYTES))
        yield File(name, head, Stream(lambda size: to_utf8(source.read(size)), head), None, True)
    else:
        yield from (with_partitions(file, name) for file in _files_in(source, name, memory))


@contextmanager
def one_file(target: PathOrFile, choose: Choice) -> Iterator[File]:
    """The file itself, or the chosen member of a zip archive. No other archive is opened."""
    if is_path(target):
        files = _files_at(Path(target), 0, choose)
    else:
        files = _files_in(binary_file(target, "read"), name_of(target), 0, choose=choose)
    with closing(cast(Any, files)):
        yield next(files)


def with_partitions(file: File, root: Path | str) -> File:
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
        is_packed = compression_of(head) or kind_of(head)
        yield None if is_packed else File(str(path), head, Stream(stream.read, head), path)


def _files_at(path: Path, memory: int, choose: Choice | None = None) -> Iterator[File]:
    with path.open("rb") as stream:
        yield from _files_in(stream, str(path), memory, path if path.is_file() else None, choose)


def _files_in(
    stream: IO[bytes],
    name: str,
    memory: int,
    path: Path | None = None,
    choose: Choice | None = None,
    outer: Expansion | None = None,
) -> Iterator[File]:
    """`outer` is given for a member of an archive."""
    start = stream.tell() if _can_seek(stream) and not outer else None
    read: Callable[[int], bytes] = stream.read
    head = read_fully(read, HEAD_BYTES)
    if is_compressed := compression_of(head) is not None:
        read = decompressed(cast(IO[bytes], Stream(read, head)), name).read
        head = read_fully(read, HEAD_BYTES)
    kind = kind_of(head)
    if not kind or (choose and (outer or kind == "tar")):
        read = outer.counted(read) if outer and is_compressed else read
        # A terminal that is read again after its end waits for more.
        rest = read if len(head) == HEAD_BYTES else lambda _: b""
        yield File(name, head, Stream(rest, head), None if is_compressed else path)
        return

    def rewound() -> IO[bytes]:
        if start is None:
            return cast(IO[bytes], Stream(read, head))
        stream.seek(start)
        return decompressed(stream, name) if is_compressed else stream

    size = None if start is None else stream.seek(0, io.SEEK_END) - start
    expansion = outer.within(name) if outer else Expansion.of(name, size)
    content = nullcontext(stream)
    if kind == "zip" and (start is None or is_compressed):
        content = cast(Any, seekable(File(name, head, Stream(expansion.counted(rewound().read)))))
    with content as whole:
        if kind == "zip":
            members = archives.zip_members(whole, name, expansion, choose)
        elif start is None:
            members = archives.tar_members(rewound(), name, expansion)
        else:
            members = archives.sorted_tar_members(rewound, name, expansion, memory // 8)
        for member, opened in members:
            yield from _files_in(opened, f"{name}/{member}", memory, None, choose, expansion)


def _can_seek(stream: IO[bytes]) -> bool:
    # A file that decompresses as it is read can seek too, but its end is not its size on disk.
    return isinstance(stream, io.BufferedReader | io.BufferedRandom | io.BytesIO) and (
        stream.seekable()
    )


def to_utf8(text: str) -> bytes:
    """Bytes that `errors="surrogateescape"` let through become those bytes again."""
    return text.encode("utf-8", "surrogateescape")
