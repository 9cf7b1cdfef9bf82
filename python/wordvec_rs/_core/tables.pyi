from collections.abc import Sequence
from typing import Literal, TypeAlias, TypedDict, final, type_check_only

import numpy as np
from numpy.typing import NDArray

from ..corpus._records.dialect import Dialect

MAX_CELLS: int

_Values: TypeAlias = tuple[NDArray[np.uint8], NDArray[np.uint64]]

@type_check_only
class ParsedColumn(TypedDict):
    kinds: NDArray[np.uint8]
    starts: NDArray[np.uint64]
    data: NDArray[np.uint8]
    offsets: NDArray[np.uint64]
    inner_nulls: int

@type_check_only
class ParsedRows(TypedDict):
    columns: list[_Values]
    widths: NDArray[np.uint32]
    lines: NDArray[np.uint32]
    bytes_read: int
    lines_read: int
    fault: tuple[Literal["quote", "swallowed", "width", "reordered"], int] | None
    has_bare_quote: bool

@final
class Distinct:
    def __new__(cls) -> Distinct: ...
    def add(self, data: NDArray[np.uint8], offsets: NDArray[np.uint64] | None) -> NDArray[np.int32]:
        """The number of each value. Without offsets, they are 8-byte integers."""
    def values(self) -> _Values: ...

def extend_json_lines(
    text: NDArray[np.uint8],
    starts: NDArray[np.uint64],
    fields: Sequence[tuple[str, _Values | None]],
    values: NDArray[np.float64],
) -> NDArray[np.uint8]:
    """The records at `starts`, each with a row of `values`. A field is its key as JSON, and perhaps
    the JSON that each whole number stands for."""

def parse_delimited(
    text: bytes, dialect: Dialect, *, places: Sequence[int] | None, most: int | None, is_last: bool
) -> ParsedRows: ...
def parse_json_lines(
    text: NDArray[np.uint8], fields: Sequence[str], workers: int
) -> list[tuple[NDArray[np.uint64], list[ParsedColumn], tuple[int, str] | None]]: ...
def parse_numbers(data: NDArray[np.uint8], offsets: NDArray[np.uint64]) -> NDArray[np.float64]: ...
def unpack_texts(data: NDArray[np.uint8], offsets: NDArray[np.uint64]) -> list[str]: ...
