"""gensim's tagged documents, and reading them into a `Corpus` and their tags."""

from __future__ import annotations

import logging
import os
from collections import namedtuple
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

import numpy as np

from . import sentences as corpora
from ._internals import AnyPath, Tags, open_decompressed


# Untyped fields, as programs subclass it and pass it anything.
class TaggedDocument(namedtuple("TaggedDocument", "words tags")):
    """A document's tokens, and a list of the tags whose vectors it trains."""

    def __str__(self) -> str:
        return f"{type(self).__name__}<{self.words}, {self.tags}>"


class TaggedLineDocument:
    """A document a line, from a file's name or an open file, tagged with the line's number."""

    def __init__(self, source: AnyPath | IO[Any]) -> None:
        self.source = source

    def __iter__(self) -> Iterator[TaggedDocument]:
        if isinstance(self.source, str | os.PathLike):
            with open_decompressed(self.source) as file:
                yield from _numbered(file)
        else:
            self.source.seek(0)
            yield from _numbered(self.source)


def _numbered(lines: Iterable[Any]) -> Iterator[TaggedDocument]:
    for number, words in enumerate(corpora.split_lines(lines)):
        yield TaggedDocument(words, [number])


@dataclass(frozen=True)
class TaggedReading(corpora.Reading):
    tags: list[Any]
    """Every document's tags, end to end."""
    tag_counts: list[int]

    def keys(self) -> list[Any]:
        """gensim's rows: every integer up to the highest, and then the strings as they came."""
        distinct = dict.fromkeys(self.tags)
        numbers = [int(tag) for tag in distinct if isinstance(tag, int | np.integer)]
        names = [tag for tag in distinct if not isinstance(tag, int | np.integer)]
        if min(numbers, default=0) < 0:
            raise ValueError(f"an integer tag is a row, and cannot be {min(numbers)}; use strings")
        for name in names:
            if not isinstance(name, str):
                raise TypeError(f"a tag must be a string or an integer, not {name!r:.80}")
        return [*range(max(numbers, default=-1) + 1), *names]

    def rows_in(self, documents: Any) -> Tags:
        """As in gensim, a tag that `build_vocab` never saw is passed over."""
        rows = np.array([documents.get_index(tag, -1) for tag in self.tags], np.int64)
        kept_before = np.insert(np.cumsum(rows >= 0), 0, 0)
        starts = kept_before[np.cumsum([0, *self.tag_counts])].astype(np.uint64)
        return Tags(rows[rows >= 0].astype(np.uint32), starts, len(documents))


def choose(documents: Any, corpus_file: AnyPath | None) -> Iterable[Any]:
    """The one corpus that gensim's pair of arguments names."""
    if (documents is None) == (corpus_file is None):
        raise TypeError("pass either the documents or corpus_file, and not both")
    if corpus_file is not None:
        if not Path(corpus_file).is_file():
            raise TypeError(f"corpus_file must be the path of a file, not {corpus_file!r}")
        documents = TaggedLineDocument(corpus_file)
    if isinstance(documents, str) or not isinstance(documents, Iterable):
        raise TypeError(f"the documents must be an iterable of TaggedDocument, not {documents!r}")
    return documents


def read(documents: Iterable[Any], workers: int, earlier: corpora.Reading | None) -> TaggedReading:
    """An iterator that was spent on `earlier` is not read again."""
    tags: list[Any] = []
    tag_counts: list[int] = []

    def words() -> Iterator[Any]:
        for document in documents:
            if not hasattr(document, "words") or not hasattr(document, "tags"):
                raise TypeError(
                    f"document {len(tag_counts)} is {document!r:.60}; "
                    "make it a TaggedDocument(words, [tag])"
                )
            if isinstance(tokens := document.words, str):
                if not tag_counts:
                    logging.getLogger("wordvec_rs").warning(
                        "Each 'words' should be a list of words (usually unicode strings). The "
                        "first is one string, so each of its letters counts as a word"
                    )
                tokens = list(tokens)
            tags.extend(own := list(document.tags))
            tag_counts.append(len(own))
            yield tokens

    corpus = corpora.read(words(), workers).corpus
    if not tag_counts and isinstance(earlier, TaggedReading) and earlier.origin is documents:
        return earlier
    return TaggedReading(corpus, len(tag_counts), documents, tags, tag_counts)
