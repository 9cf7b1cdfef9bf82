from typing import final

import numpy as np
from numpy.typing import NDArray

from .._classifier.features import Encoded, FeatureRule
from .._formats.keys import RawKeys
from ..corpus._reading import Tokenizer

@final
class Featurizer:
    """Finds a text's weighted rows."""

    def __new__(
        cls,
        rule: FeatureRule,
        words: RawKeys,
        features: NDArray[np.uint32] | None,
        idf: NDArray[np.float32],
    ) -> Featurizer: ...
    def frequencies(self, documents: Encoded, workers: int) -> NDArray[np.uint32]:
        """How many documents have each row."""
    def embed_encoded(
        self, documents: Encoded, inputs: NDArray[np.float32], workers: int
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
