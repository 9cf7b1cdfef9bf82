"""Student's t and the false discovery rate, which NumPy lacks and SciPy is too heavy to bring."""

import math
from functools import lru_cache

import numpy as np

from .arrays import Doubles
from .validation import check_number


def check_confidence(confidence: float) -> float:
    if not 0 < check_number("confidence", confidence, -math.inf) < 1:
        raise ValueError(f"confidence must lie between 0 and 1, not {confidence}")
    return float(confidence)


@lru_cache(maxsize=256)
def t_critical(confidence: float, freedom: float) -> float:
    """The t with P(|T| < t) = confidence, or NaN without a degree of freedom.

    With t = sqrt(freedom) tan(a), the angle a has a density in proportion to cos(a)^(freedom - 1).
    """
    if freedom < 1:
        return math.nan
    angles = np.linspace(0, min(math.pi / 2, 40 / math.sqrt(freedom)), 20_001)
    mass = np.cumsum(np.cos((angles[:-1] + angles[1:]) / 2) ** (freedom - 1))
    return math.sqrt(freedom) * math.tan(np.interp(confidence * mass[-1], mass, angles[1:]))


def q_values(p_values: Doubles) -> Doubles:
    """Benjamini and Hochberg's adjustment. A NaN is no test: it stays NaN and is not counted."""
    order = np.argsort(p_values)[: np.count_nonzero(~np.isnan(p_values))]
    scaled = p_values[order] * len(order) / np.arange(1, len(order) + 1)
    adjusted = np.full(len(p_values), np.nan)
    adjusted[order] = np.minimum.accumulate(scaled[::-1])[::-1]
    return adjusted
