import numpy as np
from numpy.typing import NDArray

def best_products(
    queries: NDArray[np.float32],
    vectors: NDArray[np.float32],
    scales: NDArray[np.float32],
    k: int,
    workers: int,
) -> tuple[NDArray[np.int64], NDArray[np.float32]]:
    """For each query in turn, the k best of the first `len(scales)` rows, and their scores.

    A score is a dot product times the row's scale. Ties go to the lower row.
    """
