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
