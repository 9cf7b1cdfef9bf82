import os

import numpy as np
from numpy.typing import NDArray

def tensor_layout(
    file: NDArray[np.uint8],
) -> tuple[dict[str, tuple[str, list[int], int, int]], dict[str, str]]:
    """Each tensor's type, shape, start and end in a safetensors file; and the metadata."""

def map_file(path: str | os.PathLike[str]) -> NDArray[np.uint8] | None:
    """The file's bytes, which no later write to it changes. None if it is to be read instead."""
