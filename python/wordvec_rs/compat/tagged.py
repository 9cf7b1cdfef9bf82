"""gensim's tagged documents, and reading them into a `Corpus` and their tags."""

import logging
import os
from collections import namedtuple
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain
from typing import IO, Any

import numpy as np

from . import sentences as corpora
from ._internals import open_decompressed
from ._types import AnyPath

MOST_UNUSED_BYTES = 10**9
"""For the rows below the highest integer tag that no document has."""
_BYTES_OF_A_KEY = 100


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
    tags: list[list[Any]]
    """Each document's."""

    def keys(self, dim: int) -> list[Any]:
        """gensim's rows: every integer up to the highest, and then the strings as they came."""
        distinct = dict.fromkeys(chain.from_iterable(self.tags))
        numbers = [int(tag) for tag in distinct if isinstance(tag, int | np.integer)]
        names = [tag for tag in distinct if not isinstance(tag, int | np.integer)]
        if min(numbers, default=0) < 0:
            raise ValueError(f"an integer tag is a row, and cannot be {min(numbers)}; use strings")
        for name in names:
            if not isinstance(name, str):
                raise TypeError(f"a tag must be a string or an integer, not {name!r:.80}")
        rows = max(numbers, default=-1) + 1
        if rows - len(numbers) > max(len(numbers), MOST_UNUSED_BYTES / (4 * dim + _BYTES_OF_A_KEY)):
            raise ValueError(
                f"an integer tag is a row, so the tag {rows - 1} needs {rows:,} vectors for "
                f"{len(numbers):,} tags, and the unused ones would take over 1 GB; use strings, "
                "as in TaggedDocument(words, [str(id)])"
            )
        return [*range(rows), *names]


def read(documents: Iterable[Any], workers: int, earlier: corpora.Reading | None) -> TaggedReading:
    """An iterator that was spent on `earlier` is not read again."""
    tags: list[list[Any]] = []

    def words() -> Iterator[Any]:
        for document in documents:
            if not hasattr(document, "words") or not hasattr(document, "tags"):
                raise TypeError(
                    f"document {len(tags)} is {document!r:.60}; "
                    "make it a TaggedDocument(words, [tag])"
                )
            if isinstance(own := document.tags, str | bytes) or not isinstance(own, Iterable):
                raise TypeError(
                    f"the tags of document {len(tags)} must be a list; write [{own!r:.60}]"
                )
            if isinstance(tokens := document.words, str) and not tags:
                logging.getLogger("wordvec_rs").warning(
                    "Each 'words' should be a list of words; a string is split at whitespace"
                )
            tags.append(list(own))
            yield tokens.split() if isinstance(tokens, str) else tokens

    corpus = corpora.read(words(), workers).corpus
    if not tags and isinstance(earlier, TaggedReading) and earlier.origin is documents:
        return earlier
    return TaggedReading(corpus, len(tags), documents, tags)
