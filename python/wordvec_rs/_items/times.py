"""The times of events as numbers, and the gap between sessions in the same unit."""

import datetime
import re
from numbers import Integral
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from .._io.cells import NUMBER
from .._utils.validation import check_number
from ..corpus._records import Column, missing_among, numbers
from .dates import by_format, by_spelling

Gap: TypeAlias = float | str | datetime.timedelta | np.timedelta64

_SECONDS = {
    name: seconds
    for seconds, names in {
        1e-3: "ms millisecond milliseconds",
        1: "s sec secs second seconds",
        60: "m min mins minute minutes",
        3600: "h hr hour hours",
        86_400: "d day days",
        604_800: "w week weeks",
    }.items()
    for name in names.split()
}
_SHORTEST_DATE, _ROWS_SEEN = 6, 1000
_TICKS_PER_SECOND = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}


def checked_gap(gap: Gap) -> float | datetime.timedelta:
    """A number in the time column's own unit, or a duration."""
    if isinstance(gap, np.timedelta64):
        gap = gap.astype("timedelta64[us]").item()
    if isinstance(gap, str):
        # "1M" is a month to some and a minute to others.
        match = re.fullmatch(r"(\d+(?:\.\d+)?) *(?!M$)([a-zA-Z]+)", gap.strip())
        if not match or match[2].lower() not in _SECONDS:
            raise ValueError(f'gap must be a duration such as "30min", "2h" or "1d", not {gap!r}')
        return datetime.timedelta(seconds=float(match[1]) * _SECONDS[match[2].lower()])
    if isinstance(gap, datetime.timedelta):
        check_number("gap", gap.total_seconds(), 0)
        return gap
    check_number("gap", gap, 0)
    return int(gap) if isinstance(gap, Integral) else float(gap)


def time_column(batches: list[Column]) -> Any:
    """One Arrow column, in which NaN, and text that means no value, are nulls."""
    import pyarrow as pa
    import pyarrow.compute as pc

    first = batches[0].to_list() if batches[0].is_cells else []
    if any("," in cell and NUMBER.fullmatch(cell) for cell in first[:_ROWS_SEEN] if cell):
        return pa.chunked_array([pa.array(numbers(batches), from_pandas=True)])
    tables = [pa.table({"time": batch.to_arrow()}) for batch in batches]
    try:
        column = pa.concat_tables(tables, promote_options="permissive")["time"]
    except pa.ArrowTypeError as error:
        raise TypeError(f"the times must be of one type ({error})") from None
    if pa.types.is_dictionary(column.type):
        column = column.cast(column.type.value_type)
    if column.type in (pa.string(), pa.large_string(), pa.string_view()):
        column = column.cast(pa.large_string())
        is_null = pc.less(pc.binary_length(column), _SHORTEST_DATE)
        if short := column.filter(is_null).unique().to_pylist():
            is_null = pc.is_in(column, pa.array(["", *missing_among(short)], column.type))
    else:
        is_null = column.is_null(nan_is_null=True)
    return pc.if_else(is_null, None, column) if pc.any(is_null).as_py() else column


def as_numbers(
    column: Any, field: str, format: str | None, gap: float | datetime.timedelta | None
) -> tuple[NDArray[Any], float | None]:
    """An Arrow column without nulls as int64 or float64, and the gap in their unit."""
    import pyarrow as pa

    if format is not None and not pa.types.is_temporal(column.type):
        column = by_format(column.cast(pa.large_string()), field, format)
    elif column.type == pa.large_string():
        column = by_spelling(column, field)
    if pa.types.is_date(column.type):
        column = column.cast(pa.timestamp("ms"))
    elif pa.types.is_time(column.type):
        column = column.cast(pa.time64("ns"))

    if pa.types.is_temporal(column.type):
        if gap is not None and not isinstance(gap, datetime.timedelta):
            raise ValueError(
                f'{field!r} holds dates or times, so the gap needs a unit, as in gap="{gap}min"'
            )
        ticks = _TICKS_PER_SECOND[column.type.unit]
        longest = (
            None if gap is None else gap // datetime.timedelta(microseconds=1) * ticks // 10**6
        )
        return column.cast(pa.int64()).to_numpy(), longest
    if isinstance(gap, datetime.timedelta):
        raise ValueError(
            f"{field!r} holds plain numbers, so give the gap in their unit: "
            f"gap={gap.total_seconds():.0f} if they are seconds"
        )
    if pa.types.is_integer(column.type):
        return column.cast(pa.int64()).to_numpy(), None if gap is None else int(gap)
    if pa.types.is_floating(column.type) or pa.types.is_decimal(column.type):
        return column.cast(pa.float64()).to_numpy(), gap
    raise TypeError(f"{field!r} must hold times, dates or numbers, not {column.type}")


def sort_keys(times: NDArray[Any]) -> NDArray[np.int64]:
    """Integers in the same order. A float's bits are, once those of a negative one are flipped."""
    if times.dtype.kind != "f":
        return np.ascontiguousarray(times)
    bits: NDArray[np.int64] = (times + 0.0).view(np.int64)  # the sum turns -0.0 into 0.0
    return np.where(bits < 0, bits ^ np.int64(2**63 - 1), bits)
