"""A classifier is linear, so its two matrices can be multiplied once (Zolotov and Kung, 2017)."""

from dataclasses import replace

import numpy as np

from .._utils.arrays import blocks
from .arrays import ClassifierArrays


def slimmed(arrays: ClassifierArrays) -> ClassifierArrays:
    """Each input row becomes its feature's scores, if those take less room."""
    inputs, outputs = arrays.inputs, arrays.dense_outputs
    (count, dim), width = inputs.shape, len(outputs)
    if not 0 < width < dim or 4 * count * width >= inputs.nbytes:
        return arrays
    scores = np.empty((count, width), np.float32)
    for run in blocks(count, dim):
        scores[run] = inputs[run] @ outputs.T
    identity, options = np.eye(width, dtype=np.float32), arrays.options | {"dim": width}
    return replace(arrays, inputs=scores, outputs=identity, options=options)
