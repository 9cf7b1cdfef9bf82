"""What a classifier is made of."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._model.report import Report
from .._quantization.matrix import Vectors
from .._quantization.product import ProductMatrix
from .._utils.arrays import Floats, Rows, read_only
from .calibration import Knot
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
    calibration: list[Knot] | None = None

    @property
    def quantization(self) -> str | None:
        """What `quantize` made of the input rows. The bytes of a large table are no such loss."""
        return self.inputs.kind if isinstance(self.inputs, ProductMatrix) else None

    @cached_property
    def dense_inputs(self) -> Floats:
        return read_only(np.asarray(self.inputs), np.float32)

    @cached_property
    def dense_outputs(self) -> Floats:
        return read_only(np.asarray(self.outputs), np.float32)
