from typing import final

import numpy as np
from numpy.typing import NDArray

@final
class TermFrequencies:
    """`tokens` has each token's word or -1, and `starts` the bounds of the documents."""

    def __new__(
        cls, tokens: NDArray[np.int64], starts: NDArray[np.uint64], *, sublinear: bool
    ) -> TermFrequencies: ...
    def sum_words(self, words: NDArray[np.float32]) -> NDArray[np.float32]: ...
    def add_documents(self, documents: NDArray[np.float32], sums: NDArray[np.float32]) -> None: ...
    def count_documents(self, counts: NDArray[np.uint64]) -> None:
        """Add to each word's entry the number of documents that have it."""

    def list_documents(
        self,
        first: int,
        next: NDArray[np.uint64],
        documents: NDArray[np.uint32],
        counts: NDArray[np.uint16],
    ) -> None:
        """Write each word's postings from its place in `next`, which moves on."""

def bm25(postings: object, queries: list[list[list[int]]]) -> NDArray[np.float32]:
    """(queries, documents) scores. A query lists terms, and a term the words that count as it."""

def random_signs(labels: NDArray[np.uint32], dim: int, seed: int) -> NDArray[np.float32]:
    """A row of length 1 for each label, which depends on nothing but these three."""

def near_copies(postings: object, threshold: float, workers: int) -> NDArray[np.uint32]:
    """For each document, the first of its group."""
