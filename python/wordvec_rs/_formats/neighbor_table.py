"""A table of every query's neighbours, written to CSV or Parquet a batch of queries at a time."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import IO, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._io.atomic import AnyPath, replacing
from .._io.spreadsheet import csv_lines
from .._utils.arrays import Floats, Rows
from .._utils.extras import extra
from .._vocabulary import Vocabulary

COLUMNS = ("word", "rank", "neighbor", "score")
RECOMMENDED = ("user", "rank", "item", "score", "fallback")
FORMATS = ("csv", "parquet")


class Batch(NamedTuple):
    """Query q has the key `queries[q]` and the neighbours `rows[q]`, in which -1 is none."""

    queries: Sequence[Any]
    rows: Rows
    scores: Floats
    fallback: NDArray[np.bool_] | None = None
    """Of each query, in a table of recommendations."""


def format_of(path: AnyPath) -> str | None:
    return {".csv": "csv", ".parquet": "parquet", ".pq": "parquet"}.get(Path(path).suffix.lower())


def write(
    path: AnyPath,
    format: str,
    vocabulary: Vocabulary,
    batches: Iterable[Batch],
    users: type | None = None,
) -> int:
    """Write the file atomically, and return its number of rows. With `users`, which is int or str,
    the queries are users of that type, and the columns are `RECOMMENDED`."""
    writer = _write_csv if format == "csv" else _write_parquet
    with replacing(path) as file:
        return sum(writer(file, vocabulary, batches, users))


def _columns(
    vocabulary: Vocabulary, batch: Batch, as_cells: Callable[[Sequence[Any]], Any]
) -> list[Any]:
    """The batch's columns. Each distinct key goes through `as_cells` only once."""
    queries, places = np.nonzero(batch.rows >= 0)
    distinct, neighbors = np.unique(batch.rows[queries, places], return_inverse=True)
    return [
        as_cells(batch.queries).take(queries),
        places.astype(np.int32) + 1,
        as_cells(vocabulary.keys_at(distinct)).take(neighbors),
        batch.scores[queries, places],
        *([] if batch.fallback is None else [batch.fallback[queries]]),
    ]


def _write_csv(
    file: IO[bytes], vocabulary: Vocabulary, batches: Iterable[Batch], users: type | None
) -> Iterator[int]:
    def as_cells(keys: Sequence[Any]) -> Any:
        return np.array(list(csv_lines([key] for key in keys)), object)

    file.write(f"{','.join(RECOMMENDED if users else COLUMNS)}\n".encode())
    line = "{},{},{},{:.7g},{}\n" if users else "{},{},{},{:.7g}\n"
    for batch in batches:
        columns = [column.tolist() for column in _columns(vocabulary, batch, as_cells)]
        lines = map(line.format, *columns)
        file.write("".join(lines).encode("utf-8", "surrogateescape"))
        yield len(columns[0])


def _write_parquet(
    file: IO[bytes], vocabulary: Vocabulary, batches: Iterable[Batch], users: type | None
) -> Iterator[int]:
    with extra("arrow", "writing Parquet"):
        import pyarrow as pa
        import pyarrow.parquet as pq

    key = pa.string() if vocabulary.is_text else pa.int64()

    def as_cells(keys: Sequence[Any]) -> Any:
        try:
            return pa.array(
                keys, pa.int64() if keys and not isinstance(keys[0], str) else pa.string()
            )
        except UnicodeEncodeError as error:
            raise ValueError(
                f"Parquet cannot hold the key {error.object!r:.80}, which is not UTF-8; write CSV"
            ) from None

    query = key if users is None else pa.int64() if users is int else pa.string()
    types = query, pa.int32(), key, pa.float32(), pa.bool_()
    schema = pa.schema(zip(RECOMMENDED if users else COLUMNS, types, strict=False))
    with pq.ParquetWriter(file, schema) as writer:
        for batch in batches:
            table = pa.table(_columns(vocabulary, batch, as_cells), schema=schema)
            writer.write_table(table)
            yield len(table)
