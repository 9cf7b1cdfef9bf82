import os
from typing import TypeAlias, final

import numpy as np
from numpy.typing import NDArray

from ..corpus._reading import Tokenizer
from .training import Plan

_Keys: TypeAlias = tuple[NDArray[np.uint8], NDArray[np.uint64]]
_Encoded: TypeAlias = tuple[NDArray[np.uint32], NDArray[np.uint64], _Keys]

@final
class Featurizer:
    """Finds a text's weighted rows. `documents` are token ids, document ends and the words."""

    def __new__(
        cls, rule: str, words: _Keys, features: NDArray[np.uint32] | None, idf: NDArray[np.float32]
    ) -> Featurizer: ...
    def frequencies(self, documents: _Encoded, workers: int) -> NDArray[np.uint32]:
        """How many documents have each row."""
    def embed_encoded(
        self, documents: _Encoded, inputs: NDArray[np.float32], workers: int
    ) -> NDArray[np.float32]:
        """The hidden vectors, end to end."""
    def embed_texts(
        self,
        texts: list[str],
        tokenizer: Tokenizer,
        label_prefix: str,
        inputs: NDArray[np.float32],
        workers: int,
    ) -> NDArray[np.float32]: ...
    def plan(
        self,
        settings: str,
        documents: _Encoded,
        frequencies: NDArray[np.uint32],
        labels: tuple[NDArray[np.uint32], NDArray[np.uint64], NDArray[np.uint64]],
        tree: NDArray[np.int64],
        spill: tuple[int, os.PathLike[str]],
    ) -> Plan:
        """`labels` are every example's, their bounds, and each label's count. `spill` is how many
        bytes of the examples stay in memory, and the folder for the rest."""
