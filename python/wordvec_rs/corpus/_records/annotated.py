"""The records of CoNLL-U treebanks and of WikiExtractor's output."""

import html
import re
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import chain, islice
from typing import Any, TypeAlias

from ..._io.text_files import MAX_LINE_BYTES, too_long
from .._columns import Column
from .._fields import Field, find_fields, no_such_field
from .._files import File
from .._text import file_lines
from .layout import Layout
from .table import RECORDS_PER_BATCH, Batches, Table

_Numbered: TypeAlias = Iterator[tuple[int, list[Any]]]
"""Each record's first line, and its values in the chosen fields."""

CONLLU_FIELDS = ("id", "form", "lemma", "upos", "xpos", "feats", "head", "deprel", "deps", "misc")
_MOST_WORDS = 1_000_000
_COLUMNS_COMMENT = "global.columns"
_WORD_ID = re.compile(r"\d+([-.]\d+)?")
_ATTRIBUTE = re.compile(r'(\w+)="(.*?)"(?= \w+="|>$)')
_ESCAPE = re.compile(r"&(amp|lt|gt|quot);")


class Annotated(Table):
    def __init__(self, file: File, layout: Layout, format: str) -> None:
        lines = file_lines(file, layout)
        start = list(islice(lines, 20))
        self.name, self._lines = file.name, chain(start, lines)
        first = next(filter(str.strip, start), "")
        is_conllu = format == "conllu"
        self._names = list(CONLLU_FIELDS if is_conllu else _wiki_fields(first.strip()))
        self._records = _conllu_records if is_conllu else _wiki_records

    @property
    def own_names(self) -> list[str]:
        return self._names

    def own_columns(self, fields: Sequence[Field]) -> Batches:
        names = self._names
        named = [
            f if isinstance(f, str) else names[find_fields([f], names, self.name)[0]]
            for f in fields
        ]
        records = self._records(self._lines, named, self.name)
        while batch := list(islice(records, RECORDS_PER_BATCH)):
            lines, rows = zip(*batch, strict=True)
            where = partial(self._where, lines)
            yield [Column(list(values), where) for values in zip(*rows, strict=True)]

    def _where(self, lines: Sequence[int], record: int) -> str:
        return f"{self.name}, line {lines[record]}"


def looks_like_conllu(lines: Sequence[str]) -> bool:
    if lines and lines[0].startswith(f"# {_COLUMNS_COMMENT}"):
        return True
    words = [line.split("\t") for line in lines[:200] if line.strip() and line[0] != "#"][:5]
    return (
        bool(words)
        and words[0][0].partition("-")[0] in ("1", "0.1")
        and all(
            len(cells) == len(CONLLU_FIELDS)
            and _WORD_ID.fullmatch(cells[0])
            and re.fullmatch(r"\d+|_", cells[6])
            for cells in words
        )
    )


def _conllu_records(lines: Iterable[str], fields: Sequence[str], name: str) -> _Numbered:
    """A record is a sentence. A column gives its tokens, and a comment such as `text` a string."""
    columns, wanted = list(CONLLU_FIELDS), [field.lower() for field in fields]
    comments: dict[str, str] = {}
    known: dict[str, None] = {}
    words: list[list[str]] = []
    start = 0
    for number, line in enumerate(chain(lines, [""]), 1):
        if line.startswith("#"):
            key, equals, value = (part.strip() for part in line[1:].partition("="))
            if key == _COLUMNS_COMMENT:
                columns = value.lower().split()
            elif equals:
                comments[key.lower()], known[key.lower()] = value, None
        elif line.strip():
            cells, start = line.rstrip(" \t").split("\t"), start or number
            if len(cells) != len(columns) or (columns[0] == "id" and not _WORD_ID.match(cells[0])):
                raise ValueError(
                    f"{name}, line {number}: a word of CoNLL-U has an id and {len(columns) - 1} "
                    f"more cells, divided by tabs, and this line is {line!r:.80}"
                )
            # Ranges (2-3) repeat their words, and empty nodes (2.1) are not in the text.
            if columns[0] != "id" or cells[0].isdigit():
                words.append(cells)
            if number - start > _MOST_WORDS:
                raise ValueError(f"{name}, line {start}: a sentence has over {_MOST_WORDS:,} words")
        elif words:
            yield start, [_conllu_value(field, columns, words, comments) for field in wanted]
            comments, words, start = {}, [], 0
    for field in fields:
        if field.lower() not in (*columns, *known):
            raise no_such_field(field, [*columns, *list(known)[:10]], name)


def _conllu_value(
    field: str, columns: list[str], words: list[list[str]], comments: dict[str, str]
) -> Any:
    if field not in columns:
        return comments.get(field)
    place, form = columns.index(field), columns.index("form" if "form" in columns else field)
    # An underscore stands for no value, except in the word that is an underscore.
    is_literal = field in ("form", "lemma")
    return [w[place] if w[place] != "_" or (is_literal and w[form] == "_") else None for w in words]


def _wiki_fields(line: str) -> dict[str, str]:
    """The fields of an article's opening tag, with an empty text."""
    return {key: html.unescape(value) for key, value in _ATTRIBUTE.findall(line)} | {"text": ""}


def _wiki_records(lines: Iterable[str], fields: Sequence[str], name: str) -> _Numbered:
    """A record is an article, from `<doc ...>` to `</doc>`. What is between is not XML."""
    article: dict[str, str] = {}
    text: list[str] = []
    start = size = 0
    for number, line in enumerate(lines, 1):
        tag = line.strip().removeprefix("\ufeff")
        if tag.startswith("<doc id="):
            if article:
                break
            article, start, size = _wiki_fields(tag), number, 0
            for field in set(fields) - article.keys():
                raise no_such_field(field, list(article), name)
        elif article and tag == "</doc>":
            article["text"] = _ESCAPE.sub(lambda found: html.unescape(found[0]), "\n".join(text))
            yield start, [article[field] for field in fields]
            article, text = {}, []
        elif article:
            text.append(line)
            if (size := size + len(line) + 1) > MAX_LINE_BYTES:
                raise too_long(f"{name}, line {start}", "record")
        elif tag:
            raise ValueError(f"{name}, line {number}: this text is outside any <doc> element")
    if article:
        raise ValueError(f"{name}, line {start}: this <doc> element has no </doc>")
