"""Tables and columns in memory, read from their buffers.

Tables are known by what they offer, above all Arrow's C stream interface. pandas, Polars and SciPy
are read by their own methods, so that their users need no pyarrow. None is ever imported first.
"""

from __future__ import annotations

import sys
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from typing import Any

import numpy as np

from .._utils.extras import extra
from ._columns import Array, Column, Packed, numbered

BATCH_BYTES = 1 << 22


def _is(value: Any, module: str, name: str) -> bool:
    return isinstance(value, getattr(sys.modules.get(module), name, ()))


def is_table(source: Any) -> bool:
    # A pandas Series shows its index labels as attributes, so only the type can be asked.
    kind = type(source)
    if hasattr(kind, "__arrow_c_stream__"):  # which a column may have too, with its one type
        return not (hasattr(kind, "dtype") or hasattr(kind, "type"))
    if hasattr(kind, "schema") and hasattr(kind, "to_batches"):
        return True
    return hasattr(kind, "columns") or "columns" in getattr(source, "__dict__", ())


def is_column(source: Any) -> bool:
    """Whether this is a column in Arrow's layout, or a sparse matrix."""
    if _is(source, "pandas", "Series") or _is(source, "pandas", "Index"):
        # Missing values in a pandas column are an error unless it is read by its field.
        return _is_held_by_arrow(source) and not source.hasnans
    return not is_table(source) and _kind_of(source) in (_Arrow, _Polars, _Sparse)


def readable(table: Any) -> Any:
    """The table itself if it gives columns by name, and otherwise its Arrow stream."""
    frames = ("pandas", "DataFrame"), ("polars", "DataFrame"), ("polars", "LazyFrame")
    arrows = ("pyarrow", "Table"), ("pyarrow", "RecordBatch"), ("pyarrow.dataset", "Dataset")
    if isinstance(table, Mapping) or any(_is(table, *kind) for kind in (*frames, *arrows)):
        return table
    if not hasattr(table, "__arrow_c_stream__"):
        raise TypeError(f"a {type(table).__name__} is not a pandas, Polars or Arrow table")
    with extra("arrow", "Reading an Arrow stream"):
        import pyarrow as pa
    return pa.RecordBatchReader.from_stream(table)


def field_names(table: Any) -> list[Any]:
    if isinstance(table, Mapping):
        return list(table)
    if _is(table, "polars", "LazyFrame"):
        return list(table.collect_schema())
    if hasattr(type(table), "schema") and _is(table.schema, "pyarrow", "Schema"):
        return list(table.schema.names)
    return list(table.columns) if hasattr(table, "columns") else field_names(readable(table))


def batches_of(table: Any, labels: list[Any]) -> Iterable[Any]:
    """Parts of a `readable` table, each of which gives a column for a label."""
    if _is(table, "polars", "LazyFrame"):
        return [table.select(labels).collect()]
    if _is(table, "pyarrow.dataset", "Dataset"):
        table = table.scanner(columns=labels).to_reader()
    batches: Iterable[Any] = table if _is(table, "pyarrow", "RecordBatchReader") else [table]
    return batches


def bare_columns(source: Any) -> Iterator[Column]:
    """The batches of what `is_column` accepts."""
    if hasattr(type(source), "tocsr"):
        source = (source.reshape(1, -1) if source.ndim == 1 else source).tocsr()
    rows = 0
    for (array,) in slices_of([source]):
        yield Column(array, numbered("the corpus, row", rows))
        rows += len(array)


def slices_of(columns: list[Any]) -> Iterator[list[Array]]:
    """The same rows of each column, about `BATCH_BYTES` at a time."""
    arrays = list(map(_array_of, columns))
    rows, *others = map(len, arrays)
    if any(other != rows for other in others):
        raise ValueError(f"the fields have different numbers of rows: {[rows, *others]}")
    size = max(array.nbytes for array in arrays) + 8 * rows + 1
    step = max(1, int(rows * BATCH_BYTES // size))
    for start in range(0, rows, step):
        yield [array.cut(slice(start, start + step)) for array in arrays]


def _array_of(column: Any) -> Array:
    if isinstance(column, str) or not hasattr(column, "__len__"):
        raise TypeError(f"a field of a table holds a value for each row, not {column!r:.60}")
    kind = _kind_of(column)
    if kind is _Pandas and _is_held_by_arrow(column):
        return _Arrow(column.array.__arrow_array__())
    return kind(column)


def _kind_of(column: Any) -> type[Array]:
    if _is(column, "pyarrow", "Array") or _is(column, "pyarrow", "ChunkedArray"):
        return _Arrow
    if _is(column, "pandas", "Series") or _is(column, "pandas", "Index"):
        return _Pandas
    if _is(column, "polars", "Series"):
        return _Polars
    return _Sparse if hasattr(type(column), "tocsr") else Array


def _is_held_by_arrow(series: Any) -> bool:
    return getattr(series.dtype, "storage", None) == "pyarrow"


class _Sparse(Array):
    """A row is the basket of its columns that are not zero."""

    def __len__(self) -> int:
        return int(self.own.shape[0])

    @property
    def nbytes(self) -> int:
        return int(8 * self.own.nnz)

    def values(self) -> Packed:
        baskets = self.own.copy()
        baskets.sum_duplicates()
        baskets.eliminate_zeros()
        return Packed.of_lists(baskets.indices, np.diff(baskets.indptr))


class _Pandas(Array):
    def cut(self, rows: slice) -> Array:
        return _Pandas(getattr(self.own, "iloc", self.own)[rows])

    def values(self) -> list[Any]:
        values: list[Any] = self.own.tolist()
        for row in np.flatnonzero(self.own.isna()).tolist():
            values[row] = None
        return values

    def numbers(self) -> np.ma.MaskedArray[Any, Any] | None:
        dtype = getattr(self.own.dtype, "numpy_dtype", self.own.dtype)
        if not isinstance(dtype, np.dtype) or dtype.kind not in "iuf":
            return None
        is_null = np.asarray(self.own.isna())
        return np.ma.masked_array(
            (self.own.fillna(0) if is_null.any() else self.own).to_numpy(dtype), is_null
        )

    def distinct(self) -> tuple[Any, list[Any]] | None:
        if self.own.dtype.kind not in "mM":
            return None
        codes, values = self.own.factorize()
        return codes, values.tolist()


class _Arrow(Array):
    @property
    def nbytes(self) -> int:
        try:
            return int(self.own.nbytes)
        except TypeError:  # pyarrow 16 cannot size a string_view
            return int(self.own.get_total_buffer_size())

    def cut(self, rows: slice) -> Array:
        return self if rows.stop >= len(self) and not rows.start else _Arrow(self.own[rows])

    def to_arrow(self) -> Any:
        own = self.own
        if not hasattr(own, "chunks"):
            return own
        return own.chunk(0) if own.num_chunks == 1 else own.combine_chunks()

    def _storage(self) -> Any:
        return getattr(array := self.to_arrow(), "storage", array)

    def values(self) -> Packed | list[Any]:
        import pyarrow as pa

        array = self._storage()
        # Older releases lack the kernels for views.
        with suppress(pa.ArrowNotImplementedError):
            if (packed := (_arrow_lists if _is_list(array) else _arrow_texts)(array)) is not None:
                return packed
        return list(array.to_pylist())

    def numbers(self) -> np.ma.MaskedArray[Any, Any] | None:
        import pyarrow as pa

        array = self._storage()
        if not (pa.types.is_integer(array.type) or pa.types.is_floating(array.type)):
            return None
        if not array.null_count:
            return np.ma.masked_array(array.to_numpy())
        values = array.to_numpy(False) if pa.types.is_floating(array.type) else array.fill_null(0)
        return np.ma.masked_array(np.asarray(values), _nulls(array))

    def distinct(self) -> tuple[Any, list[Any]] | None:
        import pyarrow as pa

        array, storage = self.to_arrow(), self._storage()
        if not (pa.types.is_temporal(storage.type) or pa.types.is_fixed_size_binary(storage.type)):
            return None
        encoded = storage.dictionary_encode()
        values = encoded.dictionary
        if isinstance(array, pa.ExtensionArray):
            values = array.type.wrap_array(values)
        return encoded.indices.fill_null(-1).to_numpy(), values.to_pylist()


def _nulls(array: Any) -> Any:
    return array.is_null().to_numpy(zero_copy_only=False) if array.null_count else None


def _is_list(array: Any) -> bool:
    import pyarrow as pa

    lists = pa.ListArray, pa.LargeListArray, pa.FixedSizeListArray
    return isinstance(array, (*lists, pa.ListViewArray, pa.LargeListViewArray))


def _arrow_lists(array: Any) -> Packed | None:
    import pyarrow as pa
    import pyarrow.compute as pc

    values = array.flatten()
    if values.type in (pa.string_view(), pa.binary_view()):  # which cannot be filtered
        values = values.cast(pa.large_binary())
    lengths = pc.list_value_length(array).fill_null(0).to_numpy()
    if inner_nulls := values.null_count:
        lengths = _without_nulls(lengths, _nulls(values))
        values = values.drop_null()
    tokens = values.to_numpy() if pa.types.is_integer(values.type) else _arrow_texts(values)
    return None if tokens is None else Packed.of_lists(tokens, lengths, _nulls(array), inner_nulls)


def _arrow_texts(array: Any) -> Packed | None:
    import pyarrow as pa

    if pa.types.is_dictionary(array.type):
        if array.type.value_type == pa.string_view():  # which cannot be indexed
            array = array.cast(pa.dictionary(array.type.index_type, pa.large_string()))
        array = array.dictionary_decode()
    strings = pa.string(), pa.large_string(), pa.string_view()
    if array.type not in (*strings, pa.binary(), pa.large_binary(), pa.binary_view()):
        return None
    array = array.cast(pa.large_binary())
    _, offsets, data = array.buffers()
    bounds = np.frombuffer(offsets, np.int64)[array.offset : array.offset + len(array) + 1]
    utf8 = np.frombuffer(data or b"", np.uint8)[bounds[0] : bounds[-1]]
    return Packed.of_offsets(utf8, (bounds - bounds[0]).view(np.uint64), _nulls(array))


class _Polars(Array):
    @property
    def nbytes(self) -> int:
        return int(self.own.estimated_size())

    def to_arrow(self) -> Any:
        return self.own.to_arrow()

    def numbers(self) -> np.ma.MaskedArray[Any, Any] | None:
        if not (_has_integers(self.own) or self.own.dtype.is_float()):
            return None
        return np.ma.masked_array(self.own.fill_null(0).to_numpy(), self.own.is_null().to_numpy())

    def values(self) -> Packed | list[Any]:
        import polars as pl

        series = self.own
        if series.dtype == pl.Array:
            series = series.cast(pl.List(series.dtype.inner))
        if series.dtype != pl.List:
            return _polars_texts(series) or list(series.to_list())
        counted = series.list.len().fill_null(0)
        # Older releases explode an empty list to a null.
        values = (series if counted.min() else series.filter(counted > 0)).explode()
        lengths = counted.to_numpy()
        if inner_nulls := values.null_count():
            lengths = _without_nulls(lengths, values.is_null().to_numpy())
            values = values.drop_nulls()
        tokens = values.to_numpy() if _has_integers(values) else _polars_texts(values)
        if tokens is None:
            return list(series.to_list())
        return Packed.of_lists(tokens, lengths, series.is_null().to_numpy(), inner_nulls)


def _has_integers(series: Any) -> bool:
    """Of a size that NumPy has."""
    return bool(series.dtype.is_integer()) and "128" not in str(series.dtype)


def _polars_texts(series: Any) -> Packed | None:
    import polars as pl

    if series.dtype not in (pl.String, pl.Categorical, pl.Enum):
        return None
    texts = series.cast(pl.String).fill_null("")
    utf8 = np.frombuffer(texts.str.join("").cast(pl.Binary).item(), np.uint8)
    return Packed.of_texts(utf8, texts.str.len_bytes().to_numpy(), series.is_null().to_numpy())


def _without_nulls(lengths: Any, is_null: Any) -> Any:
    """The lengths of lists once their null values are left out."""
    kept_before = np.concatenate([[0], np.cumsum(~is_null)])
    return np.diff(kept_before[np.cumsum(lengths, dtype=np.int64)], prepend=0)
