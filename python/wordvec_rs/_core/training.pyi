from collections.abc import Callable, Sequence
from typing import Literal, TypeAlias, final, overload

import numpy as np
from numpy.typing import NDArray

from .._classifier.method import ClassifierSetup
from .._documents.contrastive import ContrastiveSetup
from .._documents.paragraph_vectors import ParagraphSetup
from .._train.methods.glove import GloveSetup
from .._train.methods.word2vec import Word2VecSetup

_Advance: TypeAlias = Callable[[int, float | None], None]
_Require: TypeAlias = Callable[[int, int], None]
"""Before any table is made, gets the bytes of the tables and of the rest, and may raise."""
Changes: TypeAlias = tuple[NDArray[np.uint32], NDArray[np.uint16]]
"""Rows of a table, and their changes as bfloat16, end to end."""

@final
class Trainer:
    step: int
    loss_totals: tuple[float, int, int]
    """The current epoch's summed loss, predictions and trained tokens."""
    @overload
    def __new__(
        cls, objective: Literal["word2vec"], setup: Word2VecSetup, *, require: _Require | None
    ) -> Trainer: ...
    @overload
    def __new__(
        cls,
        objective: Literal["paragraph_vectors"],
        setup: ParagraphSetup,
        *,
        require: _Require | None,
    ) -> Trainer: ...
    @overload
    def __new__(
        cls, objective: Literal["classifier"], setup: ClassifierSetup, *, require: _Require | None
    ) -> Trainer: ...
    @overload
    def __new__(
        cls, objective: Literal["contrastive"], setup: ContrastiveSetup, *, require: _Require | None
    ) -> Trainer: ...
    @overload
    def __new__(
        cls, objective: Literal["glove"], setup: GloveSetup, *, advance: _Advance | None
    ) -> Trainer: ...
    @property
    def steps_per_epoch(self) -> int: ...
    def facts(self) -> dict[str, float]: ...
    def shapes(self) -> dict[str, tuple[int, int]]: ...
    def run(
        self,
        epoch: int,
        seconds: float,
        workers: int,
        advance: _Advance | None,
        until: int = ...,
    ) -> None:
        """Train whole rounds, until the epoch ends, `seconds` pass or the step is `until`."""
    def take_tables(self, other: Trainer) -> None: ...
    def stays_within(self, bound: float, workers: int) -> bool: ...
    def read(self, name: str, rows: NDArray[np.int64]) -> NDArray[np.float32]: ...
    def write(self, name: str, rows: NDArray[np.int64], values: NDArray[np.float32]) -> None: ...
    def agree(self) -> None:
        """Keep a copy of the tables, from which changes are measured."""
    def changes(self, name: str, parts: int, workers: int) -> list[Changes]:
        """The rows that have moved, dealt into parts by their number."""
    def apply(self, name: str, merged: Changes) -> None:
        """Add to the agreed rows, and set the table's to the result."""
    def finish(self, workers: int) -> dict[str, NDArray[np.float32]]: ...

@final
class Ngrams:
    def __new__(cls, min_n: int, max_n: int, buckets: int) -> Ngrams: ...
    def of(self, word: bytes) -> list[tuple[str, int]]:
        """Each n-gram with its bucket."""
    def buckets(
        self, words: tuple[NDArray[np.uint8], NDArray[np.uint64]]
    ) -> tuple[NDArray[np.uint32], NDArray[np.uint64]]:
        """The buckets of many words, end to end, and the V + 1 offsets that part them."""

@final
class GloveLayout:
    def __new__(cls, *, words: int, cells: int, dim: int) -> GloveLayout: ...
    @property
    def places(self) -> NDArray[np.int64]:
        """Each word's row in the trainer's tables."""
    @property
    def head(self) -> int:
        """Where the vector starts in a row."""
    @property
    def width(self) -> int: ...

def huffman(counts: NDArray[np.uint64]) -> NDArray[np.int64]:
    """The two children of each node, end to end. The word in row r is ~r."""

def merge_changes(replicas: Sequence[Changes], dim: int) -> Changes:
    """AdaSum of each row's changes."""

def merge_compensation(replicas: int) -> float:
    """The factor on the learning rate that makes up for merging."""
