"""What a cell of delimited text looks like when it is a number."""

import math
import re
from collections.abc import Sequence

NUMBER = re.compile(r"\s*[-+−]?(\d+[.,]?\d*|[.,]\d+)([eE][-+−]?\d+)?\s*", re.ASCII)
"""With a decimal point or comma, and a hyphen or a minus sign."""
NO_VALUE = re.compile(r"nan|#?n/?a|null|-?inf(inity)?", re.IGNORECASE)
"""What R, pandas and spreadsheets write in place of a number."""


def counts_up(cells: Sequence[str]) -> bool:
    """Whether they count from 0, as pandas numbers rows and columns, or from 1, as R does."""
    stripped = [cell.strip() for cell in cells]
    return any(stripped == [*map(str, range(n, n + len(cells)))] for n in (0, 1))


def to_number(cell: str) -> float:
    """NaN for a cell that is not a `NUMBER`."""
    return float(cell.replace(",", ".").replace("−", "-")) if NUMBER.fullmatch(cell) else math.nan
