"""Parquet files, and Arrow's files and streams."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from ..._io import arrow
from ..._utils.extras import extra
from .._files import CHUNK_BYTES, File, seekable
from .table import Frame

_HELD_ROWS = 1 << 17

_PROBED_ROWS, _MOST_ROWS = 1 << 12, 1 << 17


class _Parquet(Frame):
    def __init__(self, file: Any, name: str, is_held: bool) -> None:
        super().__init__(file.schema_arrow.empty_table(), name)
        self._file, self._is_held = file, is_held

    def _batches(self, labels: list[Any]) -> Iterator[Any]:
        facts, rows = self._file.metadata, _PROBED_ROWS
        size = sum(facts.row_group(at).total_byte_size for at in range(facts.num_row_groups))
        most = int(np.clip(facts.num_rows * CHUNK_BYTES // (size + 1), 1, _MOST_ROWS))
        with arrow.explained(self.name):
            # The stored size understates long texts that repeat, so the first rows are measured.
            if most > rows < facts.num_rows:
                probe = next(self._file.iter_batches(rows, columns=labels, use_threads=False))
                rows = max(rows, 4 * CHUNK_BYTES * rows // (probe.get_total_buffer_size() + 1))
            yield from self._file.iter_batches(min(rows, most), columns=labels)


class _Ipc(Frame):
    def _batches(self, labels: list[Any]) -> Iterator[Any]:
        with arrow.explained(self.name):
            if hasattr(self._frame, "get_batch"):
                yield from map(self._frame.get_batch, range(self._frame.num_record_batches))
            else:
                yield from self._frame


@contextmanager
def arrow_table(file: File, format: str, is_held: bool) -> Iterator[Frame]:
    with extra("arrow", f"Reading {file.name}"):
        import pyarrow as pa
        import pyarrow.parquet as pq

    with seekable(file) as stream:
        table: Frame
        with arrow.explained(file.name):
            if format == "parquet":
                # These options stop pyarrow from reading a whole row group ahead.
                parquet = pq.ParquetFile(stream, pre_buffer=False, buffer_size=CHUNK_BYTES)
                table = _Parquet(parquet, file.name, is_held)
            else:
                is_stream = file.head.startswith(arrow.STREAM_START)
                table = _Ipc(
                    (pa.ipc.open_stream if is_stream else pa.ipc.open_file)(stream), file.name
                )
        yield table
