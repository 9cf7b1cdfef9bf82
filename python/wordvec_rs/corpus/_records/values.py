"""What the values of a column mean: numbers, lists, or nothing."""

import ast
import math
import re
from collections.abc import Collection, Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ... import _core
from ..._io.cells import NUMBER, to_number
from .._columns import Column, Packed

MISSING = frozenset(["NA", "N/A", "n/a", "#N/A", "\\N", "NULL", "null", "NaN", "nan", "<NA>"])
"""What R, databases, spreadsheets and pandas write in place of a value."""
_QUOTED = r"""(?:'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*")"""
_ITEM = re.compile(rf"{_QUOTED}|-?\d+(?:\.\d*)?")
_LIST = re.compile(rf"\[\s*(?:(?:{_ITEM.pattern})(?:\s*,\s*|\s+|(?=\])))*\]")


def where_in(columns: Sequence[Column], row: int) -> str:
    """Names a row that is counted across the batches of a field."""
    for column in columns:
        if row < len(column):
            break
        row -= len(column)
    return column.where(row)


def listed(cell: str) -> list[Any] | None:
    """The values of a list as Python, JSON or NumPy prints it, or None if the cell is not one."""
    if not _LIST.fullmatch(cell := cell.strip()):
        return None
    try:
        return [ast.literal_eval(item) for item in _ITEM.findall(cell)]
    except (ValueError, SyntaxError):
        return None


def missing_among(keys: Collection[Any], missing: Iterable[str] | None = None) -> set[str]:
    """Those of a column's different cells that stand for no value."""
    if isinstance(missing, str):
        raise TypeError(f"missing must be a collection of strings, such as [{missing!r}]")
    if missing is not None:
        return set(missing).intersection(keys)
    found = set(MISSING.intersection(keys))
    if "NA" in found:
        others = [key for key in keys if key and key not in found]
        # Among codes of two capitals, it is Namibia or North America.
        if others and all(re.fullmatch("[A-Z]{2}", str(key)) for key in others):
            found.remove("NA")
    return found


def numbers(columns: Sequence[Column]) -> NDArray[np.float64]:
    """The batches of a field as numbers, with NaN for a missing one."""
    parts: list[Any] = [np.empty(0)]
    marks: dict[str, tuple[Column, int]] = {}
    for column in columns:
        if column.array is not None and (typed := column.array.numbers()) is not None:
            parts.append(np.ma.filled(typed.astype(np.float64), np.nan))
            continue
        values, packed = np.full(len(column), np.nan), column.values
        if not isinstance(packed, Packed) and set(map(type, packed)) == {str}:
            packed = Packed.of_strings(packed)
        if isinstance(packed, Packed) and packed.is_scalar and packed.offsets is not None:
            data = packed.data
            for mark in ".,":
                if (is_mark := data == ord(mark)).any():
                    row = int(np.searchsorted(packed.bounds, is_mark.argmax(), "right")) - 1
                    marks.setdefault(mark, (column, row))
                    data = data if mark == "." else np.where(is_mark, np.uint8(ord(".")), data)
            values = _core.parse_numbers(data, packed.bounds)
        if unread := np.flatnonzero(np.isnan(values)).tolist():
            cells = column.to_list()
            values[unread] = [_number(cells[row], column, row, marks) for row in unread]
        parts.append(values)
    if len(marks) > 1:  # where one of them would separate thousands
        (column, row), (other, other_row) = marks["."], marks[","]
        raise ValueError(
            f"{column.where(row)}: {column.to_list()[row]!r:.60} has a decimal point, but "
            f"{other.to_list()[other_row]!r:.60} has a decimal comma; write all numbers one way"
        )
    if "," in marks and all(_may_be_thousands(column) for column in columns):
        column, row = marks[","]
        raise ValueError(
            f"{column.where(row)}: the comma of {column.to_list()[row]!r} may mark decimals or "
            "thousands; write the numbers without one"
        )
    return np.concatenate(parts)


def _number(cell: Any, column: Column, row: int, marks: dict[str, tuple[Column, int]]) -> float:
    if not isinstance(cell, str):
        try:
            return math.nan if cell is None else float(cell)
        except (TypeError, ValueError, OverflowError):
            pass
    elif NUMBER.fullmatch(cell):
        for mark in ".,":
            if mark in cell:
                marks.setdefault(mark, (column, row))
        return to_number(cell)
    elif not cell.strip() or cell.strip() in MISSING:
        return math.nan
    raise ValueError(f"{column.where(row)}: {cell!r:.60} is not a number")


def _may_be_thousands(column: Column) -> bool:
    cells = (cell for cell in column.to_list() if isinstance(cell, str) and "," in cell)
    return all(re.fullmatch(r"\s*[-+]?[1-9]\d{0,2},\d{3}\s*", cell) for cell in cells)
