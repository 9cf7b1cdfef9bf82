"""Parquet files, and Arrow's files and streams."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from ..._io import arrow
from ..._utils.extras import extra
from .._files import CHUNK_BYTES, File, seekable
from .._tables import BATCH_BYTES
from .table import Frame

_PROBED_ROWS, _MOST_ROWS = 64, 1 << 17


class _Parquet(Frame):
    def __init__(self, file: Any, name: str) -> None:
        super().__init__(file.schema_arrow.empty_table(), name)
        self._file = file

    def _batches(self, labels: list[Any]) -> Iterator[Any]:
        facts = self._file.metadata
        size = sum(facts.row_group(at).total_byte_size for at in range(facts.num_row_groups))
        rows = min(facts.num_rows * CHUNK_BYTES // (size + 1), _MOST_ROWS)
        with arrow.explained(self.name):
            # The stored size understates long texts that repeat, so the first rows are measured.
            if min(rows, facts.num_rows) > _PROBED_ROWS:
                first = next(self._file.iter_batches(_PROBED_ROWS, columns=labels))
                rows = min(rows, BATCH_BYTES * len(first) // (first.get_total_buffer_size() + 1))
            yield from self._file.iter_batches(max(1, rows), columns=labels)


class _Ipc(Frame):
    def _batches(self, labels: list[Any]) -> Iterator[Any]:
        with arrow.explained(self.name):
            if hasattr(self._frame, "get_batch"):
                yield from map(self._frame.get_batch, range(self._frame.num_record_batches))
            else:
                yield from self._frame


@contextmanager
def arrow_table(file: File, format: str) -> Iterator[Frame]:
    with extra("arrow", f"Reading {file.name}"):
        import pyarrow as pa
        import pyarrow.parquet as pq

    with seekable(file) as stream:
        table: Frame
        with arrow.explained(file.name):
            if format == "parquet":
                # These options stop pyarrow from reading a whole row group ahead.
                parquet = pq.ParquetFile(stream, pre_buffer=False, buffer_size=CHUNK_BYTES)
                table = _Parquet(parquet, file.name)
            else:
                is_stream = file.head.startswith(arrow.STREAM_START)
                table = _Ipc(
                    (pa.ipc.open_stream if is_stream else pa.ipc.open_file)(stream), file.name
                )
        yield table
