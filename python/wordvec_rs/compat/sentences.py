"""gensim's corpus classes, and reading any of its corpora into a `Corpus`."""

import io
import os
import re
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path
from typing import IO, Any

import numpy as np

from .. import Corpus
from ..corpus import Boundary
from ._internals import NoTrainingData, open_decompressed, usable_cpus
from ._types import AnyPath

MAX_WORDS_IN_BATCH = 10_000

# `str.split` splits words at these too, and the mapped reader does not.
_OTHER_SPACES = "\x1c\x1d\x1e\x1f\x85\xa0\u1680\u2028\u2029\u202f\u205f\u3000"
_OTHER_SPACE = re.compile("|".join([*_OTHER_SPACES, *map(chr, range(0x2000, 0x200B))]).encode())


def split_lines(lines: Iterable[str | bytes]) -> Iterator[list[str]]:
    for number, line in enumerate(lines):
        text = line.decode() if isinstance(line, bytes) else line
        yield (text if number else text.removeprefix("\ufeff")).split()


def lines_of(path: AnyPath, encoding: str) -> Iterator[str]:
    """A text file, compressed or not, without byte-order marks."""
    with io.TextIOWrapper(open_decompressed(path), encoding) as file:
        for line in file:
            yield line.removeprefix("\ufeff")


class LineSentence:
    """A sentence a line, from a file's name or an open file. `limit` counts lines."""

    def __init__(
        self,
        source: AnyPath | IO[Any],
        max_sentence_length: int = MAX_WORDS_IN_BATCH,
        limit: int | None = None,
    ) -> None:
        if max_sentence_length < 1:
            raise ValueError(f"max_sentence_length must be at least 1, not {max_sentence_length}")
        self.source, self.max_sentence_length, self.limit = source, max_sentence_length, limit

    def __iter__(self) -> Iterator[list[str]]:
        if not isinstance(self.source, str | os.PathLike):
            self.source.seek(0)
            yield from self._sentences(self.source)
        for path in self._paths():
            with open_decompressed(path) as file:
                yield from self._sentences(file)

    def _paths(self) -> list[Path]:
        return [Path(self.source)] if isinstance(self.source, str | os.PathLike) else []

    def _sentences(self, file: IO[Any]) -> Iterator[list[str]]:
        for words in split_lines(islice(file, self.limit)):
            for start in range(0, len(words), self.max_sentence_length):
                yield words[start : start + self.max_sentence_length]


class PathLineSentences(LineSentence):
    """`LineSentence` over a folder's files, in the order of their names."""

    def __init__(
        self,
        source: AnyPath,
        max_sentence_length: int = MAX_WORDS_IN_BATCH,
        limit: int | None = None,
    ) -> None:
        super().__init__(source, max_sentence_length, limit)
        path = Path(source)
        if not path.exists():
            raise ValueError(f"{source} is neither a file nor a folder")
        self.input_files = sorted(map(str, path.iterdir() if path.is_dir() else [path]))

    def _paths(self) -> list[Path]:
        return list(map(Path, self.input_files))


class Text8Corpus(LineSentence):
    """A file as one run of words, whatever its lines."""

    def __init__(self, fname: AnyPath, max_sentence_length: int = MAX_WORDS_IN_BATCH) -> None:
        super().__init__(fname, max_sentence_length)
        self.fname = fname

    def _sentences(self, file: IO[Any]) -> Iterator[list[str]]:
        words = chain.from_iterable(split_lines(_whole_words(file)))
        while sentence := list(islice(words, self.max_sentence_length)):
            yield sentence


class BrownCorpus:
    """The Brown corpus's folder, as tokens of the form `word/tag` with two letters of the tag."""

    def __init__(self, dirname: AnyPath) -> None:
        self.dirname = dirname

    def __iter__(self) -> Iterator[list[str]]:
        files = filter(Path.is_file, sorted(Path(self.dirname).iterdir()))
        for line in chain.from_iterable(lines_of(path, "utf-8") for path in files):
            tagged = (token.split("/") for token in line.split() if token.count("/") == 1)
            if words := [f"{word.lower()}/{tag[:2]}" for word, tag in tagged if tag[:2].isalpha()]:
                yield words


def _whole_words(file: IO[bytes]) -> Iterator[bytes]:
    """Blocks that end between words, since the file may be one huge line."""
    rest = b""
    while block := file.read(1 << 16):
        block = rest + block
        end = max(block.rfind(b" "), block.rfind(b"\n")) + 1
        if end:
            yield block[:end]
        rest = block[end:]
    yield rest


@dataclass(frozen=True)
class Reading:
    """A corpus, encoded with every word kept."""

    corpus: Corpus | None
    """None if it has no token."""
    examples: int
    """Sentences, as gensim counts them."""
    origin: object
    """What tells that a later source is this one again, if that can be known."""

    @property
    def tokens(self) -> int:
        return 0 if self.corpus is None else self.corpus.tokens


def usable_workers(workers: int) -> int:
    """gensim's users ask for 3 threads or more whatever the machine; more than CPUs only slows."""
    return min(workers, usable_cpus())


def choose(sentences: Any, corpus_file: AnyPath | None, lines: Any = LineSentence) -> Any:
    """The one corpus that gensim's pair of arguments names. The class `lines` reads a file."""
    if (sentences is None) == (corpus_file is None):
        raise TypeError("pass either the corpus or corpus_file, and not both")
    if corpus_file is not None:
        if not Path(corpus_file).is_file():
            raise TypeError(f"corpus_file must be the path of a file, not {corpus_file!r}")
        return lines(corpus_file)
    if isinstance(sentences, str | os.PathLike):
        return lines(sentences)
    if not isinstance(sentences, Iterable | Corpus):
        raise TypeError(f"the corpus must be an iterable, not {sentences!r}")
    return sentences


def read(source: Any, workers: int | None, earlier: Reading | None = None) -> Reading:
    """Encode a source. Unchanged files, and an iterator spent on `earlier`, are not read again."""
    if isinstance(source, Corpus):
        return Reading(source, len(source.sentence_ends), None)
    origin: object = None
    if paths := _mappable_paths(source):
        stamps = [(path.resolve(), path.stat().st_size, path.stat().st_mtime_ns) for path in paths]
        origin = (type(source), stamps)
        if earlier and earlier.origin == origin:
            return earlier
        corpus = _encode(paths, workers, "file" if isinstance(source, Text8Corpus) else "line")
        if corpus is not None and not _OTHER_SPACE.search(corpus.vocabulary.utf8.tobytes()):
            lengths = np.diff(corpus.sentence_ends.astype(np.int64), prepend=0)
            return Reading(corpus, int(np.ceil(lengths / MAX_WORDS_IN_BATCH).sum()), origin)
    elif isinstance(source, Collection):
        return Reading(_encode(source, workers), len(source), None)

    sentences = iter(source)
    first = list(islice(sentences, 1))
    if not first and earlier and earlier.origin is source:
        return earlier
    examples = 0

    def counted() -> Iterator[Any]:
        nonlocal examples
        for sentence in chain(first, sentences):
            examples += 1
            yield sentence

    corpus = _encode(counted(), workers)
    return Reading(corpus, examples, origin or source)


def _encode(source: Any, workers: int | None, boundary: Boundary = "line") -> Corpus | None:
    try:
        return Corpus(
            source,
            format="text",
            tokenize="whitespace",
            lowercase=False,
            boundary=boundary,
            workers=workers,
            progress=False,
        )
    except NoTrainingData:
        return None


def _mappable_paths(source: object) -> list[Path]:
    """The files of a source that does nothing but split them at whitespace."""
    if not isinstance(source, LineSentence) or type(source).__iter__ is not LineSentence.__iter__:
        return []
    is_plain = source.limit is None and source.max_sentence_length == MAX_WORDS_IN_BATCH
    return source._paths() if is_plain else []
