"""Parquet files, and Arrow's files and streams."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, Any

from ..._io import arrow
from ..._utils.extras import extra
from .._files import CHUNK_BYTES, File, seekable
from .._tables import BATCH_BYTES
from .table import Frame

_PROBED_ROWS, _MOST_ROWS = 64, 1 << 17
_CODECS = {"UNCOMPRESSED": "NONE", "LZ4_RAW": "LZ4", "UNKNOWN": "SNAPPY"}
"""Those that pyarrow writes by another name than it reports."""


class ArrowFile(Frame):
    """Its rows can also be read whole, and written to a file of the same kind."""

    def __init__(self, reader: Any, file: File) -> None:
        super().__init__(reader, file.name)
        self.schema, self._is_stream = reader.schema, file.head.startswith(arrow.STREAM_START)

    def whole_batches(self) -> Iterator[Any]:
        return self._batches(None)

    def share_before(self, row: int) -> float:
        """How much of the file comes before a row, as far as that is known ahead."""
        return 0.0

    def writer(self, output: IO[bytes], schema: Any) -> Any:
        import pyarrow as pa

        return (pa.ipc.new_stream if self._is_stream else pa.ipc.new_file)(output, schema)

    def _batches(self, labels: list[Any] | None) -> Iterator[Any]:
        with arrow.explained(self.name):
            if hasattr(self._frame, "get_batch"):
                yield from map(self._frame.get_batch, range(self._frame.num_record_batches))
            else:
                yield from self._frame


class _Parquet(ArrowFile):
    def __init__(self, parquet: Any, file: File) -> None:
        super().__init__(parquet.schema_arrow.empty_table(), file)
        self._file = parquet

    def share_before(self, row: int) -> float:
        return float(row / max(1, self._file.metadata.num_rows))

    def writer(self, output: IO[bytes], schema: Any) -> Any:
        import pyarrow.parquet as pq

        facts = self._file.metadata
        codec = facts.row_group(0).column(0).compression if facts.num_row_groups else "SNAPPY"
        return pq.ParquetWriter(output, schema, compression=_CODECS.get(codec, codec))

    def _batches(self, labels: list[Any] | None) -> Iterator[Any]:
        facts = self._file.metadata
        size = sum(facts.row_group(at).total_byte_size for at in range(facts.num_row_groups))
        rows = min(facts.num_rows * CHUNK_BYTES // (size + 1), _MOST_ROWS)
        with arrow.explained(self.name):
            # The stored size understates long texts that repeat, so the first rows are measured.
            if min(rows, facts.num_rows) > _PROBED_ROWS:
                first = next(self._file.iter_batches(_PROBED_ROWS, columns=labels))
                rows = min(rows, BATCH_BYTES * len(first) // (first.get_total_buffer_size() + 1))
            yield from self._file.iter_batches(max(1, rows), columns=labels)


@contextmanager
def arrow_table(file: File, format: str) -> Iterator[ArrowFile]:
    with extra("arrow", f"Reading {file.name}"):
        import pyarrow as pa
        import pyarrow.parquet as pq

    with seekable(file) as stream:
        table: ArrowFile
        with arrow.explained(file.name):
            if format == "parquet":
                # These options stop pyarrow from reading a whole row group ahead.
                parquet = pq.ParquetFile(stream, pre_buffer=False, buffer_size=CHUNK_BYTES)
                table = _Parquet(parquet, file)
            else:
                is_stream = file.head.startswith(arrow.STREAM_START)
                reader = (pa.ipc.open_stream if is_stream else pa.ipc.open_file)(stream)
                table = ArrowFile(reader, file)
        yield table
