"""Which of several columns of numbers holds a pair's rating."""

import re
from collections.abc import Sequence

import numpy as np

from .._io.cells import NUMBER, to_number
from .._utils.arrays import Doubles
from .column_names import MEAN, RATING, matches
from .sheets import Sheet, numbers_the_rows

_ROUNDING = 0.051
"""A mean is written with at least one decimal."""
_NEARLY_ALL = 0.9


def find_rating(sheet: Sheet, numeric: Sequence[int], last_word: int) -> int | None:
    """The rating's position, or None if the file cannot tell.

    The header decides if it can, and then the arithmetic. A negative position counts from the end
    of each row, for a mean that follows a varying number of raters.
    """
    for pattern in (MEAN, RATING):
        if named := [column for column in numeric if matches(pattern, sheet.name(column))]:
            return _named_rating(sheet, named, [c for c in numeric if c > last_word])
    numeric = [column for column in numeric if not numbers_the_rows(sheet.columns[column])]
    after = [column for column in numeric if column > last_word]
    # Whole numbers before the words are identifiers, unless there is nothing else.
    candidates = [c for c in numeric if c in after or _has_decimals(sheet.columns[c])] or numeric
    if len(candidates) < 2:
        return next(iter(candidates), None)
    mean = _computed_mean(sheet, candidates)
    if mean is not None and not _is_numbered_rater(sheet, mean):
        return mean
    first, *others = [c for c in candidates if len(set(sheet.columns[c])) > 1] or candidates
    if _is_numbered_rater(sheet, first):
        return None
    return first if not others or _is_finer(sheet, first, others) else None


def _named_rating(sheet: Sheet, named: list[int], after: list[int]) -> int | None:
    if len(named) > 1:  # one rating on two scales is no choice
        values = _values(sheet, named)
        return named[0] if all(_correlation(values[:, 0], v) > 0.999 for v in values.T) else None
    if sheet.ragged and len(after) > 2 and not all(sheet.columns[named[0]]):
        # The header lists every rater, and the mean of a row with fewer has moved to the left.
        from_end = named[0] - len(sheet.header)
        return from_end if _computed_mean(sheet, after) == from_end else named[0]
    return named[0]


def _computed_mean(sheet: Sheet, candidates: list[int]) -> int | None:
    """The first or last number, if it is the mean of the others. A deviation may follow it."""
    rows = [row[np.isfinite(row)].tolist() for row in _values(sheet, candidates)]
    if not (rows := [row for row in rows if len(row) >= 3]):
        return None
    places = [(0, slice(1, None)), (0, slice(2, None)), (-1, slice(-1)), (-2, slice(-2))]
    shares = [
        sum(abs(row[at] - sum(row[of]) / len(row[of])) <= _ROUNDING for row in rows) / len(rows)
        for at, of in places
    ]
    at = places[shares.index(max(shares))][0]
    if max(shares) < _NEARLY_ALL:
        # A mean that leaves out some raters still lies among them, and has decimals.
        among = sum(min(row[:-1]) <= row[-1] <= max(row[:-1]) for row in rows) / len(rows)
        whole = sum(all(n.is_integer() for n in row[:-1]) for row in rows) / len(rows)
        if min(among, whole) < _NEARLY_ALL or all(row[-1].is_integer() for row in rows):
            return None
        at = -1
    is_aligned = at == 0 or 10 * sheet.columns[candidates[-1]].count("") <= len(rows)
    return candidates[at] if is_aligned else at + candidates[-1] + 1 - len(sheet.columns)


def _is_numbered_rater(sheet: Sheet, column: int) -> bool:
    """Whether its name is one of a series, such as rater1, rater2."""
    stems = [re.sub(r"\d+", "0", name) for name in sheet.header]
    stem = re.sub(r"\d+", "0", sheet.name(column))
    return "0" in stem and stems.count(stem) > 1


def _is_finer(sheet: Sheet, column: int, others: list[int]) -> bool:
    """Raters and counts are whole numbers. Rare Words' mean leaves out its outlying raters."""
    ours, theirs = sheet.columns[column], [cell for c in others for cell in sheet.columns[c]]
    if _has_decimals(ours) and not _has_decimals(theirs):
        return True
    fractions = [np.mean([to_number(cell) % 1 > 0 for cell in cells]) for cells in (ours, theirs)]
    return bool(fractions[0] > 0.5 and fractions[1] < 0.02)


def _has_decimals(cells: Sequence[str]) -> bool:
    return any(NUMBER.fullmatch(cell) and not cell.lstrip("+-−").isdecimal() for cell in cells)


def _correlation(x: Doubles, y: Doubles) -> float:
    both = np.array([x, y])[:, np.isfinite(x) & np.isfinite(y)]
    return float(np.asarray(np.corrcoef(both))[0, 1]) if both.size and np.ptp(both, 1).all() else 0


def _values(sheet: Sheet, columns: Sequence[int]) -> Doubles:
    return np.array([list(map(to_number, sheet.columns[column])) for column in columns]).T
