"""What a classifier is made of."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._model.report import Report
from .._quantization.matrix import QuantizedMatrix, Vectors
from .._utils.arrays import Floats, Rows, read_only
from .features import TextFeatures
from .mistakes import Label


@dataclass(frozen=True, eq=False)
class ClassifierArrays:
    features: TextFeatures
    inputs: Vectors
    outputs: Vectors
    """A row for each label, or with the hierarchical loss, for each node of `tree`."""
    labels: list[Label]
    label_counts: NDArray[np.int64]
    tree: Rows | None
    options: dict[str, Any]
    report: Report | None = None
    from_fasttext: bool = False
    """Whether it splits texts, rounds probabilities and orders equal ones as fastText does."""

    @property
    def quantization(self) -> str | None:
        return self.inputs.kind if isinstance(self.inputs, QuantizedMatrix) else None

    @cached_property
    def dense_inputs(self) -> Floats:
        return read_only(np.asarray(self.inputs), np.float32)

    @cached_property
    def dense_outputs(self) -> Floats:
        return read_only(np.asarray(self.outputs), np.float32)
