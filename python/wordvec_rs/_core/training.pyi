from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

class Trainer:
    step: int
    tally: tuple[float, int, int]
    """The current epoch's summed loss, predictions and trained tokens."""
    @property
    def steps_per_epoch(self) -> int: ...
    def shapes(self) -> dict[str, tuple[int, int]]: ...
    def run(
        self,
        epoch: int,
        seconds: float,
        workers: int,
        advance: Callable[[int, float | None], None] | None,
    ) -> None:
        """Train whole rounds, until the epoch ends or `seconds` have passed."""
    def is_finite(self, workers: int) -> bool: ...
    def read(self, name: str, rows: NDArray[np.int64]) -> NDArray[np.float32]: ...
    def write(self, name: str, rows: NDArray[np.int64], values: NDArray[np.float32]) -> None: ...
    def finish(self) -> dict[str, NDArray[np.float32]]: ...

def ngrams(word: bytes, rule: tuple[int, int, int]) -> list[tuple[str, int]]:
    """Each n-gram with its bucket. `rule` is (min_n, max_n, buckets)."""

def ngram_buckets(
    utf8: NDArray[np.uint8], offsets: NDArray[np.uint64], rule: tuple[int, int, int]
) -> tuple[NDArray[np.uint32], NDArray[np.uint64]]:
    """The buckets of many words, end to end, and the V + 1 offsets that part them."""

def huffman(counts: NDArray[np.uint64]) -> NDArray[np.int64]:
    """The two children of each node, end to end. The word in row r is ~r."""

def word2vec_trainer(
    settings: str,
    stream: tuple[NDArray[np.uint32], NDArray[np.uint64], NDArray[np.uint32]],
    counts: NDArray[np.uint64],
    frozen: NDArray[np.bool_],
    ngrams: tuple[NDArray[np.uint32], NDArray[np.uint64], int],
    tree: NDArray[np.int64],
) -> Trainer:
    """`stream` is ids, sentence ends and each id's row; `ngrams` is rows, starts and table size."""

def compose(
    own: NDArray[np.float32],
    table: NDArray[np.float32],
    rows: NDArray[np.uint32],
    starts: NDArray[np.uint64],
    workers: int,
) -> NDArray[np.float32]:
    """Each word's mean of its own row and its rows of the table."""
