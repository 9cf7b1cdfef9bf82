"""The texts of any source, in batches of bounded size: one for each line, record or element."""

import math
import numbers
import re
from collections.abc import Iterator, Sized
from operator import length_hint
from typing import Any, cast

from .._utils.resources import Resources
from ..corpus import Column, Corpus, Reading, read_columns
from ..corpus._columns import numbered
from ..corpus._files import File
from ..corpus._new_texts import plain_texts
from ..corpus._records import check_is_text
from ..corpus._sources import SourceKind, contents, is_a_source, kind_of
from ..corpus._text import file_lines

PREFIX = "__label__"
_MOST_TEXTS, _MOST_CHARACTERS = 4096, 1 << 25
_BATCHES_IN_MEMORY = 128
"""A batch is copied a few times on its way to the core, and a character may take four bytes."""
_CHARACTERS_PER_TOKEN = 32


def text_batches(source: Any, reading: Reading, resources: Resources) -> Iterator[Column]:
    """Each text is a string or a list of tokens. None is an empty one."""
    if reading.field is not None:
        for (column,) in read_columns(source, [reading.field], reading, resources):
            yield Column(with_nulls(column.to_list()), column.where)
    elif isinstance(source, Corpus):
        if source.phrases is not None:
            raise ValueError("a classifier takes no Corpus with phrases; use word_ngrams=")
        yield from _batched(source.token_lists(), "text", 0, resources)
    elif _are_files(source):
        for file in cast(Iterator[File], contents(source, resources.memory_limit)):
            if PREFIX.encode() not in file.head:
                check_is_text(file, reading)
            yield from _batched(file_lines(file, reading), f"{file.name}, line", 1, resources)
    else:
        yield from _batched(plain_texts(source), "text", 0, resources)


def _are_files(source: Any) -> bool:
    if isinstance(source, list | tuple):
        return bool(source) and all(is_a_source(item) and _are_files(item) for item in source)
    return kind_of(source) is SourceKind.FILES


def _batched(texts: Iterator[Any], name: str, first: int, resources: Resources) -> Iterator[Column]:
    most = min(_MOST_CHARACTERS, (resources.memory or math.inf) / _BATCHES_IN_MEMORY)
    batch, size = [], 0
    for text in texts:
        batch.append(text)
        size += len(text) if type(text) is str else _CHARACTERS_PER_TOKEN * length_hint(text)
        if size > most or len(batch) == _MOST_TEXTS:
            yield Column(with_nulls(batch), numbered(name, first))
            batch, size, first = [], 0, first + len(batch)
    if batch:
        yield Column(with_nulls(batch), numbered(name, first))


def with_nulls(texts: list[Any]) -> list[Any]:
    if set(map(type, texts)) <= {str, list}:
        return texts
    return [None if is_null(text) else text for text in texts]


def is_null(value: Any) -> bool:
    """pandas has two nulls of its own."""
    is_nan = isinstance(value, numbers.Real) and math.isnan(value)
    return value is None or is_nan or type(value).__name__ == "NAType"


def blank_texts(texts: list[Any]) -> list[int]:
    return [
        at
        for at, text in enumerate(texts)
        if (not text or text.isspace() if isinstance(text, str) else _has_no_tokens(text))
    ]


def _has_no_tokens(text: Any) -> bool:
    return text is None or (isinstance(text, Sized) and not len(text))


def label_pattern(prefix: str) -> re.Pattern[str]:
    """A word that starts with the prefix. Starting with the literal makes the search quick."""
    literal = re.escape(prefix)
    return re.compile(rf"{literal}(?<![^\s\ufeff]{literal})(\S*)", re.ASCII)


def without_labels(texts: list[Any], prefix: str) -> list[Any]:
    """A test file's lines can be predicted as they are."""
    remove, mark = label_pattern(prefix).sub, prefix[0]
    # One character is found much faster than a word.
    return [remove("", t) if isinstance(t, str) and mark in t else t for t in texts]
