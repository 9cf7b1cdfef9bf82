"""Tells a file of records from plain text, and one format of records from another."""

import re

from .._io import arrow
from .._io.compression import suffix_of
from ._delimited import looks_like_a_table
from ._files import HEAD_BYTES, File
from ._reading import Reading
from ._records.annotated import looks_like_conllu

_BY_SUFFIX = {".jsonl": "jsonl", ".ndjson": "jsonl", ".conllu": "conllu", ".parquet": "parquet"}
_JSON_OBJECT = re.compile(r'\s*\{\s*"(?:[^"\\]|\\.)*"\s*:')
_JSON_ARRAY = re.compile(r'\s*\[\s*\{\s*"(?:[^"\\]|\\.)*"\s*:')
_LINES_SEEN = 200


def head_lines(file: File, reading: Reading) -> list[str]:
    """The file's first lines. One that runs on past its head is left out, unless it is alone."""
    text = file.head.decode("utf-8" if file.is_decoded else reading.encoding, "replace")
    text = text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
    *lines, rest = text.split("\n", _LINES_SEEN)
    is_whole = len(lines) < _LINES_SEEN and len(file.head) < HEAD_BYTES
    return [*lines, rest] if is_whole or not any(lines) else lines


def format_of(file: File, reading: Reading, has_field: bool) -> str:
    """One of `FORMATS`. With a field to read, a file is never "text"."""
    if reading.format:
        return reading.format
    if callable(reading.tokenize) and not has_field:
        return "text"
    if binary := arrow.kind_of(file.head):
        return binary
    lines = head_lines(file, reading)
    first = [line for line in lines[:20] if line.strip()][:2]
    if not first:
        return "jsonl" if has_field else "text"  # which has no header to miss
    suffix = suffix_of(file.name)
    if _JSON_ARRAY.match("".join(lines[:5])):
        return "json"
    opening = first[0].lstrip()[0]
    if (
        all(map(_JSON_OBJECT.match, first))
        or (opening == "{" and (has_field or suffix == ".json"))
        or (opening in '{["' and _BY_SUFFIX.get(suffix) == "jsonl")
    ):
        return "jsonl"
    if first[0].lstrip().startswith("<doc id="):
        return "wikiextractor"
    if looks_like_conllu(lines):
        return "conllu"
    if has_field:
        return _BY_SUFFIX.get(suffix, "csv")
    return "csv" if suffix in (".csv", ".tsv") or looks_like_a_table(lines) else "text"
