"""The members of zip and tar archives, in the order of a folder's files, without unpacking."""

from __future__ import annotations

import io
import posixpath
import tarfile
import zipfile
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from itertools import accumulate
from typing import IO, Any, TypeAlias, cast

from .._io.archives import explained, is_wanted, opening, parts_of
from .._io.compression import Stream, read_fully
from .._utils.resources import format_bytes

Members: TypeAlias = Iterator[tuple[str, IO[bytes]]]
Choice: TypeAlias = Callable[[list[str], str], str]
"""Picks one of the members of the archive with this name."""

MAX_RATIO = 200
"""An archive may expand to this many times its size, or to `ALWAYS_ALLOWED` if that is more."""
ALWAYS_ALLOWED = 256 * 10**6
MAX_FROM_PIPE = 100 * 10**9
MAX_DEPTH = 4
_MOST_LINKS = 40
_OFFICE_MEMBERS = {"[Content_Types].xml", "META-INF/manifest.xml", "META-INF/container.xml"}


@dataclass(frozen=True)
class Expansion:
    """Counts what an archive expands to, with the archives and compressed files inside it."""

    name: str
    limit: int
    total: list[int]
    depth: int = 1

    @classmethod
    def of(cls, name: str, size: int | None) -> Expansion:
        limit = MAX_FROM_PIPE if size is None else max(ALWAYS_ALLOWED, MAX_RATIO * size)
        return cls(name, limit, [0])

    def within(self, name: str) -> Expansion:
        if self.depth == MAX_DEPTH:
            raise ValueError(f"{name}: archives may be nested {MAX_DEPTH} deep; unpack this one")
        return replace(self, depth=self.depth + 1)

    def add(self, size: int) -> None:
        self.total[0] += size
        if self.total[0] > self.limit:
            raise ValueError(
                f"{self.name} expands past the limit of {format_bytes(self.limit)} for an archive "
                "of its size; if you trust it, unpack it and read the folder"
            )

    def counted(self, read: Callable[[int], bytes]) -> Callable[[int], bytes]:
        def read_and_count(size: int) -> bytes:
            self.add(len(data := read(size)))
            return data

        return read_and_count


def _member(stream: IO[bytes], name: str) -> IO[bytes]:
    """A member's bytes, whose errors name the archive."""
    return cast(IO[bytes], Stream(explained(name)(stream.read)))


def zip_members(
    stream: IO[bytes], name: str, expansion: Expansion, choose: Choice | None = None
) -> Members:
    with opening(name), zipfile.ZipFile(stream) as archive:
        # Of members with one name, the last is the one that unpacking leaves.
        files = {m.filename: m for m in archive.infolist() if not m.is_dir()}
        if not choose and _OFFICE_MEMBERS.intersection(files):
            raise ValueError(f"{name} is an office document or an e-book; save it as text or CSV")
        chosen = [choose(list(files), name)] if choose else list(filter(is_wanted, files))
        # zipfile reads no more of a member than its stated size.
        expansion.add(sum(files[member].file_size for member in chosen))
        for member in sorted(chosen, key=parts_of):
            with archive.open(files[member]) as opened:
                yield member, _member(opened, name)


class _WholeHeader(tarfile.TarInfo):
    """tarfile takes a damaged or missing header for the archive's end, in silence."""

    @classmethod
    def fromtarfile(cls, archive: tarfile.TarFile) -> Any:
        try:
            return super().fromtarfile(archive)
        except tarfile.HeaderError as error:
            if type(error).__name__ == "EOFHeaderError":
                raise
            raise tarfile.ReadError(str(error)) from None


def tar_members(stream: IO[bytes], name: str, expansion: Expansion) -> Members:
    """In the order in which they are stored, for an archive that can be read only once."""
    seen = set()
    for member, opened in _tar_files(stream, name, expansion):
        if not is_wanted(member.name):
            continue
        if opened is None or _path(member.name) in seen:
            fault = "a link" if opened is None else "stored twice"
            raise ValueError(
                f"{name}: {member.name} is {fault}, which cannot be followed in a pipe or inside "
                "another archive; pass the archive's own path, or unpack it"
            )
        seen.add(_path(member.name))
        yield member.name, opened


def _path(member: str) -> tuple[str, ...]:
    return tuple(parts_of(posixpath.normpath(member)))


def _tar_files(
    stream: IO[bytes], name: str, expansion: Expansion | None
) -> Iterator[tuple[tarfile.TarInfo, IO[bytes] | None]]:
    """Files with their bytes, and links. Without `expansion`, they were counted before."""
    with explained(name), tarfile.open(fileobj=stream, mode="r|", tarinfo=_WholeHeader) as archive:
        for member in archive:
            if expansion:
                expansion.add(member.size + tarfile.BLOCKSIZE)
            if member.isfile() and (opened := archive.extractfile(member)):
                yield member, _member(opened, name)
            elif member.islnk() or member.issym():
                yield member, None
        # A compressed stream is checked at its end.
        while expansion and (rest := stream.read(1 << 20)):
            expansion.add(len(rest))


def _unpacked(listed: list[tarfile.TarInfo], name: str) -> list[tuple[str, int]]:
    """The files that unpacking would leave, by name, each with the member that has its bytes."""
    last = {_path(member.name): stored for stored, member in enumerate(listed)}

    def followed(stored: int) -> int:
        for _ in range(_MOST_LINKS):
            if (link := listed[stored]).isfile():
                return stored
            folder = posixpath.dirname(link.name) if link.issym() else ""
            target = posixpath.normpath(posixpath.join(folder, link.linkname))
            if target.startswith("../") or (stored := last.get(_path(target), -1)) < 0:
                break
        raise ValueError(f"{name}: {link.name} is a link to no file in it; unpack the archive")

    named = ((listed[stored].name, stored) for _, stored in sorted(last.items()))
    return [(member, followed(stored)) for member, stored in named if is_wanted(member)]


def sorted_tar_members(
    rewound: Callable[[], IO[bytes]], name: str, expansion: Expansion, memory: int
) -> Members:
    """By name. A compressed tar can only be read forward, so one pass lists its members, and each
    further pass holds back up to `memory` bytes of those that come before their turn."""
    listed = [member for member, _ in _tar_files(rewound(), name, expansion)]
    files = _unpacked(listed, name)
    turns: defaultdict[int, list[int]] = defaultdict(list)
    for turn, (_, stored) in enumerate(files):
        expansion.add(listed[stored].size if turns[stored] else 0)
        turns[stored].append(turn)
    bytes_before = [0, *accumulate(listed[stored].size for _, stored in files)]
    held: dict[int, IO[bytes]] = {}
    due = 0
    while due < len(files):
        due_before = due
        for stored, (member, opened) in enumerate(_tar_files(rewound(), name, None)):
            reach = bytes_before[due] + memory
            soon = [t for t in turns[stored] if t > due and bytes_before[t + 1] <= reach]
            now = [due] if due in turns[stored] else []
            if opened and soon:
                content = read_fully(opened.read, member.size)
                held |= {turn: io.BytesIO(content) for turn in now + soon}
            elif opened and now:
                held[due] = opened
            while due in held:
                yield files[due][0], held.pop(due)
                due += 1
        if due == due_before:
            raise ValueError(f"{name} changed while it was being read")
