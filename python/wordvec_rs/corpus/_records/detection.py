"""Tells a file of records from plain text, and one format of records from another."""

import re
from collections.abc import Sequence

from ..._io import arrow
from ..._io.cells import NUMBER
from ..._io.compression import suffix_of
from .._files import HEAD_BYTES, File, to_utf8
from .._text import Decoding
from .annotated import looks_like_conllu
from .dialect import filled, first_rows

_BY_SUFFIX = {".jsonl": "jsonl", ".ndjson": "jsonl", ".conllu": "conllu", ".parquet": "parquet"}
_JSON_OBJECT = re.compile(r'\s*\{\s*"(?:[^"\\]|\\.)*"\s*:')
_JSON_ARRAY = re.compile(r'\s*\[\s*(\{\s*"(?:[^"\\]|\\.)*"\s*:|\]\s*$)')
_NAME = re.compile(r"[^\W\d][\w.-]*( \w+)?")
_LINES_SEEN = 200
_ROWS_SEEN = 20


def _head_lines(file: File, encoding: str) -> list[str]:
    """The file's first lines. One that runs on past its head is left out, unless it is alone."""
    text = file.head.decode("utf-8" if file.is_decoded else encoding, "replace")
    text = text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
    *lines, rest = text.split("\n", _LINES_SEEN)
    is_whole = len(lines) < _LINES_SEEN and len(file.head) < HEAD_BYTES
    return [*lines, rest] if is_whole or not any(lines) else lines


def format_of(file: File, how: Decoding, has_field: bool) -> str:
    """One of `FORMATS`. With a field to read, a file is never "text"."""
    if how.format:
        return how.format
    if binary := arrow.kind_of(file.head):
        return binary
    lines = _head_lines(file, how.encoding)
    first = [line for line in lines if line.strip()][:2]
    if not first and not has_field:
        return "text"
    suffix = suffix_of(file.name)
    if _JSON_ARRAY.match("".join(lines[:5])):
        return "json"
    opening = "".join(first).lstrip()[:1] or " "
    if (
        (first and all(map(_JSON_OBJECT.match, first)))
        or (opening == "{" and (suffix == ".json" or (has_field and _is_braced(first[0]))))
        or (opening in '{["' and _BY_SUFFIX.get(suffix) == "jsonl")
    ):
        return "jsonl"
    if first and first[0].lstrip().startswith("<doc id="):
        return "wikiextractor"
    if looks_like_conllu(lines):
        return "conllu"
    if has_field:
        return _BY_SUFFIX.get(suffix, "csv")
    return "csv" if suffix in (".csv", ".tsv") or _looks_like_a_table(lines) else "text"


def _is_braced(line: str) -> bool:
    """A table's first cell may be a brace too."""
    return re.match(r"""\s*\{\s*(["'}]|$)""", line) is not None


def _looks_like_a_table(lines: Sequence[str]) -> bool:
    """Whether text has a header of plain names, perhaps below a title, above rows of as many
    cells. Prose has a space after each comma, which no such name starts with."""
    if re.fullmatch(r"sep=.", lines[0]):
        return True
    head = to_utf8("\n".join(lines))
    for separator in filter(lambda each: each.encode() in head, ",;|\t"):
        rows = first_rows(head, separator, _ROWS_SEEN)
        titles = next((at for at, row in enumerate(rows[:3]) if len(filled(row)) > 1), 0)
        header, *below = rows[titles:] or [[]]
        line = next((line for line in lines if len(line.strip(separator).split(separator)) > 1), "")
        # The first name is empty where pandas or R wrote an index.
        names = line.replace('"', "").removeprefix(separator).split(separator)
        is_named = len(set(names)) == len(names) > 1 and all(map(_NAME.fullmatch, names))
        is_even = len(below) > 1 + titles and all(len(row) == len(header) for row in below)
        if is_named and is_even and (separator != "\t" or _holds_more_than_tokens(below)):
            return True
    return False


def _holds_more_than_tokens(rows: list[list[str]]) -> bool:
    """Tabs may be meant to divide tokens, but then no column is of phrases or of numbers."""
    return any(
        all(map(NUMBER.fullmatch, cells)) or 2 * sum(cell.count(" ") for cell in cells) > len(cells)
        for cells in zip(*rows, strict=True)
    )
