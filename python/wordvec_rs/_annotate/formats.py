"""A shard in each format: its records in batches, and the same records with the new columns."""

import csv
import json
import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain, compress, islice
from pathlib import Path
from types import SimpleNamespace
from typing import IO, Any

import numpy as np

from .. import _core
from .._formats.keys import RawKeys
from .._io.compression import SIGNATURE_BYTES, compressor_like
from .._utils.arrays import Doubles
from .._utils.resources import Resources
from ..corpus import Column
from ..corpus._columns import numbered
from ..corpus._fields import Field, find_fields, no_such_field
from ..corpus._files import File, files_of
from ..corpus._records import Layout, TextTable, format_of
from ..corpus._records.arrow_files import ArrowFile, arrow_table
from ..corpus._records.objects import RECORDS_SEARCHED, JsonLines, json_array, present
from ..corpus._records.table import RECORDS_PER_BATCH
from ..corpus._tables import slices_of
from .conditions import Mask
from .scorers import NewColumn

_ROW_GROUP_BYTES = 32 << 20


@dataclass
class Shard(ABC):
    """An open shard. Only `extended` may be called from other threads."""

    file: File
    layout: Layout
    new: list[NewColumn]
    compress: Callable[[Any], bytes]
    bytes_read: Callable[[], int]
    """How far into the file on disk the batches have come."""

    @abstractmethod
    def batches(self) -> Iterator[tuple[Any, Column]]:
        """Some whole records, in a form of this class's own, and their texts."""

    @abstractmethod
    def extended(self, records: Any, kept: Mask, values: Doubles) -> Any:
        """What `write` takes. `values` has a row for each record that is kept."""

    def write(self, output: IO[bytes], parts: Iterator[Any]) -> None:
        # An archive of nothing still has its header.
        output.writelines(chain([next(parts, None) or self.compress(b"")], parts))

    @property
    def field(self) -> Field:
        return self.layout.fields[0]

    def _refuse_taken(self, names: Any, where: str) -> None:
        for column in (column for column in self.new if column.name in names):
            raise ValueError(
                f"{where} has a field {column.name!r} already; give the model another name"
            )

    def _listed(self, values: Doubles) -> list[list[Any]]:
        """Each new column as Python's values."""
        return [
            [None if math.isnan(x) else new.labels[int(x)] if new.labels else x for x in own]
            for new, own in zip(self.new, values.T.tolist(), strict=True)
        ]


class _JsonLines(Shard):
    def batches(self) -> Iterator[tuple[Any, Column]]:
        table = JsonLines(self.file, self.layout, Resources.resolve(1, progress=False))
        key, names, records, is_seen = (
            table.key_of(self.field),
            [c.name for c in self.new],
            0,
            False,
        )
        self._fields = [
            (json.dumps(new.name), RawKeys.of_text(map(_json, new.labels)) if new.labels else None)
            for new in self.new
        ]
        for run, starts, (texts, *taken) in table.parsed([key, *names]):
            for name, column in zip(names, taken, strict=True):
                if len(found := np.flatnonzero(present(column))):
                    self._refuse_taken([name], column.where(int(found[0])))
            records, is_seen = records + len(starts), is_seen or present(texts).any()
            if not is_seen and records > RECORDS_SEARCHED:
                break
            yield (run.text, starts), texts
        if records and not is_seen:
            raise no_such_field(key, table.own_names, table.name)

    def extended(self, records: Any, kept: Mask, values: Doubles) -> bytes:
        text, starts = records
        lines = _core.extend_json_lines(text, starts[kept], self._fields, values)
        return self.compress(lines.tobytes()) if len(lines) else b""


def _json(value: Any) -> str:
    """Only half of a surrogate pair has to be escaped."""
    return json.dumps(value, ensure_ascii=False).encode("utf-8", "backslashreplace").decode()


class _JsonArray(Shard):
    def batches(self) -> Iterator[tuple[Any, Column]]:
        objects, done = json_array(self.file, self.layout), 0
        names: dict[str, Any] = {}
        while records := list(islice(objects, RECORDS_PER_BATCH)):
            names |= dict.fromkeys(chain.from_iterable(records))
            self._refuse_taken(names, self.file.name)
            key = self.field
            if isinstance(key, int):
                key = [*names][find_fields([key], [*names], self.file.name)[0]]
            where = numbered(f"{self.file.name}, record", done)
            yield records, Column([record.get(key) for record in records], where)
            done += len(records)
        if done and key not in names:
            raise no_such_field(str(key), [*names], self.file.name)

    def extended(self, records: Any, kept: Mask, values: Doubles) -> str:
        names, rows = [new.name for new in self.new], zip(*self._listed(values), strict=True)
        pairs = zip(compress(records, kept), rows, strict=True)
        return ",\n".join(_json(own | dict(zip(names, row, strict=True))) for own, row in pairs)

    def write(self, output: IO[bytes], parts: Iterator[Any]) -> None:
        texts = (",\n" * (at > 0) + part for at, part in enumerate(filter(None, parts)))
        output.writelines(self.compress(text.encode()) for text in chain("[", texts, ["]\n"]))


class _Delimited(Shard):
    def batches(self) -> Iterator[tuple[Any, Column]]:
        table = TextTable(self.file, self.layout)
        self._separator = table.separator
        self._line_end = "\r\n" if self.file.head.partition(b"\n")[0].endswith(b"\r") else "\n"
        self._header = [[*table.names, *(new.name for new in self.new)]] if table.names else []
        if table.width:
            self._refuse_taken(table.names or (), table.name)
            [place] = find_fields([self.field], table.names, table.name, table.width)
            yield from ((cells, cells[place]) for cells in table.columns(range(table.width)))

    def extended(self, records: Any, kept: Mask, values: Doubles) -> bytes:
        own = (compress(column.to_list(), kept) for column in records)
        return self._lines(zip(*own, *self._listed(values), strict=True))

    def write(self, output: IO[bytes], parts: Iterator[Any]) -> None:
        first = list(islice(parts, 1))  # which reads the header
        output.writelines(chain([self._lines(self._header)], first, parts))

    def _lines(self, rows: Any) -> bytes:
        # The writer quotes only the line breaks that its terminator holds, which is CRLF.
        line = csv.writer(SimpleNamespace(write=str), delimiter=self._separator).writerow
        text = "".join(line(row)[:-2] + self._line_end for row in rows)
        return self.compress(text.encode("utf-8", "surrogateescape"))


@dataclass
class _Arrow(Shard):
    table: ArrowFile

    def __post_init__(self) -> None:
        import pyarrow as pa

        self._refuse_taken(self.table.own_names, self.table.name)
        self._labels = [_arrow_labels(new.labels) if new.labels else None for new in self.new]
        self._schema = self.table.schema
        for new, labels in zip(self.new, self._labels, strict=True):
            kind = pa.float64() if labels is None else labels.type
            self._schema = self._schema.append(pa.field(new.name, kind))

    def batches(self) -> Iterator[tuple[Any, Column]]:
        [place], done = find_fields([self.field], self.table.own_names, self.table.name), 0
        size, self.bytes_read = Path(self.file.name).stat().st_size, int
        for batch in self.table.whole_batches():
            first = done
            for (texts,) in slices_of([batch.column(place)]):
                where = numbered(f"{self.table.name}, row", done)
                yield batch.slice(done - first, len(texts)), Column(texts, where)
                done += len(texts)
                self.bytes_read = partial(int, size * self.table.share_before(done))

    def extended(self, records: Any, kept: Mask, values: Doubles) -> Any:
        import pyarrow as pa

        arrays = (records if kept.all() else records.filter(pa.array(kept))).columns
        for own, labels in zip(values.T, self._labels, strict=True):
            numbers = pa.array(np.ascontiguousarray(own), mask=np.isnan(own))
            arrays.append(numbers if labels is None else labels.take(numbers.cast(pa.int32())))
        return pa.RecordBatch.from_arrays(arrays, schema=self._schema)

    def write(self, output: IO[bytes], parts: Iterator[Any]) -> None:
        import pyarrow as pa

        with self.table.writer(output, self._schema) as writer:
            group, size = [], 0
            for batch in (batch for batch in parts if len(batch)):
                group.append(batch)
                if (size := size + batch.get_total_buffer_size()) > _ROW_GROUP_BYTES:
                    writer.write_table(pa.Table.from_batches(group))
                    group, size = [], 0
            if group:
                writer.write_table(pa.Table.from_batches(group))


def _arrow_labels(labels: list[Any]) -> Any:
    import pyarrow as pa

    is_mixed = len({isinstance(label, str) for label in labels}) > 1
    return pa.array(list(map(str, labels)) if is_mixed else labels)


class _Empty(Shard):
    def batches(self) -> Iterator[tuple[Any, Column]]:
        return iter(())

    def extended(self, records: Any, kept: Mask, values: Doubles) -> bytes:
        return b""


@contextmanager
def open_shard(path: Path, layout: Layout, new: list[NewColumn]) -> Iterator[Shard]:
    with path.open("rb") as stream:
        compressor = compressor_like(stream.read(SIGNATURE_BYTES))
        stream.seek(0)
        file = next(files := files_of(stream, 0), None)
        if file is None or file.name != str(path):
            files.close()  # type: ignore[attr-defined]
            raise ValueError(f"{path} is an archive; unpack it, and annotate its folder")
        format = format_of(file, layout, has_field=True) if file.head.strip() else "empty"
        given = file, layout, new, compressor or bytes, stream.tell
        if format in ("parquet", "arrow"):
            if compressor:
                raise ValueError(f"{path} is a compressed {format} file; decompress it first")
            with arrow_table(replace(file, path=path), format) as table:
                yield _Arrow(*given, table)
        elif kind := _BY_FORMAT.get(format):
            yield kind(*given)
        else:
            raise ValueError(
                f"{path} is in the {format} format, which takes no new columns; shards are JSON "
                "Lines, JSON, CSV, TSV, Parquet or Arrow"
            )


_BY_FORMAT: dict[str, Callable[..., Shard]] = {
    "jsonl": _JsonLines,
    "json": _JsonArray,
    "csv": _Delimited,
    "tsv": _Delimited,
    "empty": _Empty,
}
