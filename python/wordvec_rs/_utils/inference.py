"""Student's t and the false discovery rate, which NumPy lacks and SciPy is too heavy to bring."""

import math

import numpy as np

from .. import _core
from .arrays import Doubles
from .validation import check_number

_MOST_FREEDOM = 10_000


def check_confidence(confidence: float) -> float:
    if not 0 < check_number("confidence", confidence, -math.inf) < 1:
        raise ValueError(f"confidence must lie between 0 and 1, not {confidence}")
    return float(confidence)


def t_critical(confidence: float, freedom: float) -> float:
    """The t with P(|T| < t) = confidence, or NaN without a degree of freedom.

    P(|T| > t) is the incomplete beta function I_x(freedom / 2, 1 / 2) at freedom / (freedom + t²).
    """
    if freedom > _MOST_FREEDOM:  # x is too near 1 for the inverse, and t is linear in 1 / freedom
        near, far = t_critical(confidence, _MOST_FREEDOM), t_critical(confidence, _MOST_FREEDOM / 2)
        return near + (far - near) * (_MOST_FREEDOM / freedom - 1)
    x = _core.inverse_incomplete_beta(1 - confidence, freedom / 2, 0.5)
    return math.sqrt(freedom * (1 - x) / x)


def q_values(p_values: Doubles) -> Doubles:
    """Benjamini and Hochberg's adjustment. A NaN is no test: it stays NaN and is not counted."""
    order = np.argsort(p_values)[: np.count_nonzero(~np.isnan(p_values))]
    scaled = p_values[order] * len(order) / np.arange(1, len(order) + 1)
    adjusted = np.full(len(p_values), np.nan)
    adjusted[order] = np.minimum.accumulate(scaled[::-1])[::-1]
    return adjusted
