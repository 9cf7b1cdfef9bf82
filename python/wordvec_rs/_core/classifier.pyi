from collections.abc import Callable
from pathlib import Path
from typing import Any, final

import numpy as np
from numpy.typing import NDArray

from .._classifier.features import Encoded, FeatureRule
from .._classifier.predictor import PredictorSetup, Texts
from .._classifier.results import Prediction
from .._formats.keys import RawKeys

FASTTEXT_FLOOR: float

def ngram_hash(ngram: bytes) -> int: ...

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
    ) -> tuple[NDArray[np.float32], NDArray[np.uint32]]:
        """The hidden vectors, and four counts for each document: of its words that have a row, of
        those that have none, and the same of its n-grams."""

@final
class Examples:
    """The training texts' weighted rows. Beyond `resident` bytes, they go to `temp_dir`."""

    def __new__(
        cls, featurizer: Featurizer, documents: Encoded, resident: int, temp_dir: Path, workers: int
    ) -> Examples: ...

@final
class Predictor:
    """Results are end to end. With fastText's floor, a probability in an array may pass 1."""

    def __new__(cls, setup: PredictorSetup) -> Predictor: ...
    def vectors(self, texts: Texts, workers: int) -> NDArray[np.float32]: ...
    def scores(self, texts: Texts, workers: int) -> NDArray[np.float32]: ...
    def probabilities(
        self, texts: Texts, workers: int, among: list[int] | None, column: int | None
    ) -> NDArray[np.float64]: ...
    def likeliest(
        self, texts: Texts, workers: int, among: list[int] | None, k: int, threshold: float
    ) -> tuple[NDArray[np.uint32], NDArray[np.float64], NDArray[np.uint32]]:
        """The labels, their probabilities, and how many of them each text has."""
    def predictions(
        self,
        texts: Texts,
        workers: int,
        among: list[int] | None,
        k: int,
        threshold: float,
        names: tuple[Any, ...],
        make: Callable[[tuple[Any, float]], Prediction],
    ) -> list[list[Prediction]]: ...
    def predict_line(
        self, line: str, is_ended: bool, k: int, threshold: float, names: tuple[str, ...]
    ) -> tuple[tuple[str, ...], NDArray[np.float64]]:
        """As fastText's package returns them, with the threshold applied before the floor."""
