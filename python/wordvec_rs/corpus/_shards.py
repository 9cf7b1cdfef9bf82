"""One of several parts of some text files, for workers that each read their own."""

import mmap
import operator
import os
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import IO

from .._io.compression import Stream
from .._utils.validation import check_integer
from ._files import File, files_of, open_plain, paths_at, with_partitions
from ._reading import Reading
from ._text import Decoding, is_utf8

# A sentence that goes on for longer than this is cut between two tokens.
_LONGEST_SENTENCE_BYTES = 1 << 20
_LINE_BREAK = rb"(?:\r\n|\n|\r(?!\n))"
_SENTENCE_ENDS = {
    "line": re.compile(_LINE_BREAK),
    "sentence": re.compile(_LINE_BREAK),
    "paragraph": re.compile(_LINE_BREAK + rb"[ \t\v\f]*" + _LINE_BREAK),
}
_SPACE, _TOKEN = re.compile(rb"\s"), re.compile(rb"\S")


class Shard:
    """The `index`-th of `count` parts of some files or folders, as a source for `Corpus`.

    Every token is in exactly one shard, and shards hold about equal numbers of bytes. A file that
    is compressed or not in UTF-8, an archive, and records other than JSON Lines go whole to one
    shard. A shard may be empty.
    """

    def __init__(
        self,
        paths: str | os.PathLike[str] | Iterable[str | os.PathLike[str]],
        index: int,
        count: int,
    ) -> None:
        listed = [paths] if isinstance(paths, str | os.PathLike) else paths
        # Workers have working folders of their own.
        self.paths = tuple(Path(path).absolute() for path in listed)
        self.count = check_integer("count", count, least=1)
        self.index = check_integer("index", index, least=0)
        if self.index >= self.count:
            raise ValueError(f"index must be below count ({count}), not {index}")

    def __repr__(self) -> str:
        return f"Shard({list(map(str, self.paths))}, {self.index}, {self.count})"

    def files(self, reading: Reading, memory: int) -> Iterator[File]:
        """This shard's files of text, each with its span of bytes if it has only some of them."""
        # A function needs whole lines.
        cut = partial(_cut, reading.boundary, callable(reading.tokenize))
        return self._files(memory, lambda _: is_utf8(reading.encoding), cut)

    def record_files(
        self, how: Decoding, memory: int, is_divisible: Callable[[File], bool]
    ) -> Iterator[File]:
        """Its files of records, of which some may be divided between any two lines."""
        cut = partial(_cut, None, True)
        return self._files(memory, lambda file: is_utf8(how.encoding) and is_divisible(file), cut)

    def _files(
        self,
        memory: int,
        is_divisible: Callable[[File], bool],
        cut: Callable[[mmap.mmap, int], int],
    ) -> Iterator[File]:
        paths = [
            (root, path, path.stat().st_size) for root in self.paths for path in paths_at(root)
        ]
        total = sum(map(operator.itemgetter(2), paths))
        start, stop = (total * index // self.count for index in (self.index, self.index + 1))
        for root, path, size in paths:
            if size and start < size and stop > 0:
                with open_plain(path) as file:
                    if file and is_divisible(file):
                        with path.open("rb") as stream:
                            with mmap.mmap(stream.fileno(), 0, access=mmap.ACCESS_READ) as text:
                                span = cut(text, start), cut(text, stop)
                            if span[0] < span[1]:
                                yield with_partitions(_part(file, stream, span), root)
                    elif start <= size // 2 < stop:
                        yield from (with_partitions(each, root) for each in files_of(path, memory))
            start, stop = start - size, stop - size


def _part(file: File, text: IO[bytes], span: tuple[int, int]) -> File:
    text.seek(span[0])
    stream = Stream(lambda size: text.read(min(size, span[1] - text.tell())))
    return replace(file, stream=stream, span=span)


def _cut(boundary: str | None, by_line: bool, text: mmap.mmap, at: int) -> int:
    """The first place from `at` where the file may be divided."""
    if not 0 < at < len(text):
        return 0 if at <= 0 else len(text)
    sentence_end, reach = _SENTENCE_ENDS.get(boundary or ""), at + _LONGEST_SENTENCE_BYTES
    if sentence_end and _has_several_sentences(text, sentence_end):
        if found := sentence_end.search(text, at, reach):
            return found.end()
        if reach >= len(text):
            return len(text)
    found = (_SENTENCE_ENDS["line"] if by_line else _SPACE).search(text, at)
    return found.end() if found else len(text)


def _has_several_sentences(text: mmap.mmap, sentence_end: re.Pattern[bytes]) -> bool:
    if len(text) > 2 * _LONGEST_SENTENCE_BYTES:
        return True  # or else one sentence, which is cut for its length
    first = _TOKEN.search(text)
    end = first and sentence_end.search(text, first.start())
    return bool(end and _TOKEN.search(text, end.end()))
