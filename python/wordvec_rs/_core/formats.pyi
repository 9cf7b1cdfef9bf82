from typing import TypeAlias, final

import numpy as np
from numpy.typing import NDArray

_Keys: TypeAlias = tuple[NDArray[np.uint8], NDArray[np.uint64]]

MAX_FILE_DIM: int
MAX_FILE_KEY_BYTES: int

@final
class RowReader:
    def __new__(cls, binary: bool, dim: int, limit: int, place: int) -> RowReader:
        """`place` is the line, or in a binary file the byte, at which the first block starts."""
    def feed(self, block: bytes) -> bool:
        """Parse a block cut anywhere, and say whether more rows are wanted."""
    def finish(self) -> tuple[_Keys, NDArray[np.float32], NDArray[np.uint64]]:
        """The keys, the vectors and each row's place."""

def count_row_numbers(line: bytes) -> int: ...
def are_distinct_utf8(keys: _Keys) -> bool: ...
def print_rows(keys: _Keys | None, vectors: NDArray[np.float32], separator: int | None) -> bytes:
    """As text, or without a separator in word2vec's binary format."""

def fasttext_entries(block: bytes, most: int) -> tuple[_Keys, NDArray[np.int64], int]:
    """The keys and counts of the whole entries that start the block, and the bytes they took."""

def sum_table_rows(
    table: NDArray[np.float32], rows: NDArray[np.int64], starts: NDArray[np.uint64]
) -> NDArray[np.float32]: ...
def zstd_frame(block: bytes) -> bytes: ...
