"""fastText's rule: a word's vector is the mean of its own row and a list of rows of a table."""

from collections.abc import Callable, Iterator
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from .. import _core
from .._utils.arrays import Floats, Rows, blocks

RowLists: TypeAlias = Callable[[slice], tuple[Rows, NDArray[np.uint64]]]
"""For a block of words, `(rows, starts)`: its word w has the rows `rows[starts[w]:starts[w + 1]]`.
A row of -1 counts as zeros. Blocks keep the lists of a large vocabulary out of memory."""


def compose(own: Floats, table: Floats, lists: RowLists) -> Floats:
    """Each word's mean of its own row and its rows of the table."""
    composed = np.empty_like(own)
    for words, sums, lengths in row_sums(len(own), table, lists):
        sums += own[words]
        np.divide(sums, lengths + 1, out=composed[words])
    return composed


def decompose(composed: Floats, table: Floats, lists: RowLists) -> Floats:
    """The own rows that would give these composed ones."""
    own = np.empty_like(composed)
    for words, sums, lengths in row_sums(len(own), table, lists):
        own[words] = composed[words] * (lengths + 1) - sums
    return own


def row_sums(words: int, table: Floats, lists: RowLists) -> Iterator[tuple[slice, Floats, Floats]]:
    """By block of words: the sums of their rows, and a column with the length of each list."""
    table = np.require(table, np.float32, ["C", "A"])
    for block in blocks(words, max(table.shape[1], 64)):
        rows, starts = lists(block)
        sums = _core.sum_table_rows(table, rows, starts)
        yield block, sums, np.diff(starts).astype(np.float32)[:, None]
