from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

_Frequencies: TypeAlias = tuple[NDArray[np.int64], NDArray[np.uint64], bool]
"""Each token's word, the bounds of the documents, and whether counts are sublinear."""

def sum_words(frequencies: _Frequencies, words: NDArray[np.float32]) -> NDArray[np.float32]: ...
def add_documents(
    frequencies: _Frequencies, documents: NDArray[np.float32], sums: NDArray[np.float32]
) -> None: ...
