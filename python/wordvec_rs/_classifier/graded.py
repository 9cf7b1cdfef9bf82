"""Labels that come with numbers: soft labels, the values of a regression, and weights."""

import ast
import math
import numbers
import reprlib
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any

import numpy as np

from ..corpus import Column
from ..corpus._records import numbers as parsed
from .mistakes import Label
from .texts import with_nulls

VALUE = "value"
"""The name of a regressor's one output."""
ROUNDING = 0.05
"""Probabilities that sum to within this of 1 are a distribution."""
_LARGEST_VALUE = 1e30


class Graded(list[Label]):
    """A text's labels, each with a number in `values`. The list holds those that count as true."""

    values: dict[Label, float]

    @classmethod
    def of(cls, true: list[Label], values: dict[Label, float]) -> "Graded":
        graded = cls(true)
        graded.values = values
        return graded

    def __bool__(self) -> bool:
        return True

    def __repr__(self) -> str:
        return repr(self.values)


def as_mapping(cell: str) -> Any:
    """A cell that holds a dict as JSON or Python prints it, as that dict. Any other as it is."""
    with suppress(ValueError, SyntaxError, TypeError):
        if isinstance(found := ast.literal_eval(cell), dict):
            return found
    return cell


def soft_labels(given: Mapping[Any, Any], plain: Callable[[Any], Label]) -> list[Label]:
    """Of a distribution the likeliest label is true, and otherwise each that has even odds."""
    chances: dict[Label, float] = {}
    for name, chance in given.items():
        if chance is None:  # a table's structure has every label in every row
            continue
        if not isinstance(chance, numbers.Real) or not 0 <= float(chance) <= 1 + 1e-6:
            raise ValueError(
                f"the probability of {name!r:.60} must be a number from 0 to 1, not "
                f"{reprlib.repr(chance)}; divide counts by their sum, and pass logits through a "
                "softmax"
            )
        if (label := plain(name)) == "":
            raise ValueError(f"a probability belongs to {name!r}, which is no label")
        chances[label] = float(chance)
    if not chances:
        return []
    if abs(sum(chances.values()) - 1) <= ROUNDING:
        true = [max(chances, key=chances.__getitem__)]
    else:
        true = [label for label, chance in chances.items() if chance >= 0.5]
    return Graded.of(true, {label: chance for label, chance in chances.items() if chance})


def regression_values(column: Column) -> list[list[Label]]:
    """A null has no label."""
    values = parsed(
        [column if column.is_cells else Column(with_nulls(column.to_list()), column.where)]
    )
    for at in np.flatnonzero(np.abs(values) > _LARGEST_VALUE).tolist():
        raise ValueError(f"{column.where(at)}: the value {values[at]} is beyond ±{_LARGEST_VALUE}")
    return [[] if math.isnan(v) else Graded.of([VALUE], {VALUE: v}) for v in values.tolist()]


def checked_weights(column: Column, needed: list[bool]) -> list[float]:
    """A text that is left out anyway needs none."""
    weights = np.where(needed, parsed([column]), 1)
    for at in np.flatnonzero(~(np.isfinite(weights) & (weights >= 0))).tolist():
        raise ValueError(
            f"{column.where(at)}: a weight must be a finite number of at least 0, not "
            f"{column.to_list()[at]!r:.60}"
        )
    return list(weights.tolist())
