from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from .._items.walks import EdgeArrays, WalkOptions
from .._utils.resources import Resources

def sort_events(
    count: int, group_of: NDArray[np.uint32], times: NDArray[np.int64]
) -> NDArray[np.int64]:
    """The positions of events by group, of which there are `count`, then by time, stably."""

def random_walks(
    edges: EdgeArrays,
    origins: NDArray[np.uint32],
    options: WalkOptions,
    resources: Resources,
    advance: Callable[[int, float | None], None],
) -> tuple[NDArray[np.uint32], NDArray[np.uint64]]:
    """The nodes of all walks, and the position after each walk."""
