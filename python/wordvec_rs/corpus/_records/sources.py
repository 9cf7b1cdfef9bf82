"""The one route from a source to its files, their tables, and chosen columns of those."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from typing import Any

from ..._utils.resources import Resources
from .._fields import Field, choose_a_field, listing
from .._files import File
from .._sources import Items, WholeTable, contents
from .._tables import readable
from .._text import Decoding
from .annotated import Annotated
from .arrow_files import arrow_table
from .delimited import TextTable
from .detection import format_of
from .layout import Layout
from .objects import Dicts, JsonLines, json_array
from .table import Batches, Frame, Table

_TITLES = {
    "jsonl": "JSON Lines",
    "json": "a JSON array of records",
    "conllu": "CoNLL-U",
    "parquet": "Parquet",
    "arrow": "an Arrow file",
    "csv": "a CSV or TSV table",
    "tsv": "a TSV table",
    "wikiextractor": "WikiExtractor's output",
}


def read_columns(
    source: Any,
    fields: Sequence[Field],
    reading: Decoding | None = None,
    resources: Resources | None = None,
) -> Batches:
    """Batch by batch, a column for each field: of files, a table, or an iterable of those or of
    dicts. A field is a name or a position from 0, and with positions alone delimited text needs no
    header. Of `reading`, only `format`, `encoding` and `errors` matter here."""
    for table in tables_of(source, replace(_as_layout(reading), fields=fields), resources):
        yield from table.columns(fields)


def _as_layout(how: Decoding | None) -> Layout:
    if isinstance(how, Layout):
        return how
    return Layout(how.format, how.encoding, how.errors, trim=False) if how else Layout(trim=False)


def tables_of(
    source: Any, layout: Layout | None = None, resources: Resources | None = None
) -> Iterator[Table]:
    """A table for each file, frame or run of dicts. An empty file gives none."""
    layout, first = layout or Layout(), None
    for table in _tables(source, layout, resources or Resources.resolve()):
        # Where no name says which columns are meant, the files must agree on what they hold.
        if not layout.names and isinstance(table, TextTable | Frame) and table.names:
            first = first or table
            if _folded(table.names) != _folded(first.names or ()):
                raise ValueError(
                    f"{table.name} has the columns {listing(table.names)}, but {first.name} has "
                    f"{listing(first.names or ())}; pass only the files that belong together"
                )
        yield table


def _folded(names: Sequence[str]) -> set[str]:
    return {name.strip().casefold() for name in names if name}


def _tables(source: Any, layout: Layout, resources: Resources) -> Iterator[Table]:
    def is_divisible(file: File) -> bool:
        return format_of(file, layout, has_field=True) == "jsonl"

    memory = resources.memory_limit
    for content in contents(source, memory, lambda s: s.record_files(layout, memory, is_divisible)):
        match content:
            case File():
                yield from _tables_in(content, layout, resources)
            case WholeTable(table):
                yield Frame(readable(table))
            case Items(kind, records) if issubclass(kind, Mapping):
                yield Dicts(records, "the corpus", layout.errors)
            case _:
                item = next(content.items) if isinstance(content, Items) else source
                raise TypeError(
                    f"field={[*layout.fields, 'NAME'][0]!r} names a field of records, and "
                    f"{item!r:.60} is not a dict, a table, an open file or a pathlib.Path"
                )


def _tables_in(file: File, layout: Layout, resources: Resources) -> Iterator[Table]:
    if not file.head:
        return
    with _opened(file, format_of(file, layout, has_field=True), layout, resources) as table:
        if not isinstance(table, TextTable):
            table.partitions = {key: _typed(value) for key, value in file.partitions.items()}
            yield table
        elif table.width:
            table.partitions = file.partitions
            yield table


def _typed(value: str | None) -> str | int | None:
    """A partition's value, beside columns that have types."""
    return int(value) if value and re.fullmatch("0|-?[1-9][0-9]{0,17}", value) else value


def _opened(
    file: File, format: str, layout: Layout, resources: Resources
) -> AbstractContextManager[Table]:
    if format in ("parquet", "arrow"):
        return arrow_table(file, format)
    if format == "jsonl":
        return nullcontext(JsonLines(file, layout, resources))
    if format == "json":
        return nullcontext(Dicts(json_array(file, layout), file.name, layout.errors))
    if format in ("conllu", "wikiextractor"):
        return nullcontext(Annotated(file, layout, format))
    return nullcontext(TextTable(file, layout))


def check_is_text(file: File, reading: Decoding) -> None:
    """Refuse a file of records, and list its fields. A function to tokenize takes any lines."""
    if callable(getattr(reading, "tokenize", None)) and not reading.format:
        return
    if (format := format_of(file, reading, has_field=False)) == "text":
        return
    layout = Layout(reading.format, reading.encoding, "replace", header=True, ragged=True)
    try:
        with _opened(file, format, layout, Resources.resolve(progress=False)) as table:
            advice = choose_a_field(table.names or [])
            if format == "jsonl" and not table.names:
                advice = (
                    "its lines have no fields; for texts or token lists, pass map(json.loads, file)"
                )
    except ValueError as error:
        advice = f"needs field=, but its fields cannot be listed ({error})"
    raise ValueError(
        f'{file.name} is {_TITLES[format]}, and {advice}. For plain text, pass format="text"'
    )
