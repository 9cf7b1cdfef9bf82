"""Which columns of a table hold the keys and the vectors."""

import re
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from .._io.cells import NO_VALUE, NUMBER, counts_up

KEY_NAME = re.compile(
    r"(?i:(word|token|term|key|item|node|name|label|entity|vocab|lemma|index|id)s?"
    r"|.*[_. ]id|row\.?names|unnamed: 0|\.\.\.1)|.*[a-z]I[dD]"
)
PICK_COLUMNS = "pick the columns and call Embeddings(words, vectors)"
_STATISTIC_NAME = re.compile(r"(?i)counts?|freq(uency)?|rank|cluster")
_NUMBERED_NAME = re.compile(r"(\D*)\d+\D?")
_INTEGER = re.compile(r"\s*[-+]?\d+\s*", re.ASCII)
_ROWS_TO_BE_SURE = 20


class Roles(NamedTuple):
    key: int | None
    coordinates: list[int]
    is_listed: bool
    """Whether one cell holds the whole vector, as `[0.25, -1.5]`."""


def split_list(cell: str) -> list[str]:
    """The numbers of a list as Python or NumPy prints it, or none if the cell is not one."""
    cell = cell.strip()
    return cell[1:-1].replace(",", " ").split() if cell[:1] + cell[-1:] == "[]" else []


def is_fraction(cell: str) -> bool:
    return _has_numbers(cell) and not _INTEGER.fullmatch(cell)


def _has_numbers(cell: str) -> bool:
    return any(map(NUMBER.fullmatch, split_list(cell) or [cell]))


def _is_missing(cell: str) -> bool:
    return not cell.strip() or bool(NO_VALUE.fullmatch(cell.strip()))


def is_header(first: Sequence[str], below: Sequence[Sequence[str]]) -> bool | None:
    """A header may number its columns, and a vector may be such numbers too. None is a doubt."""
    while first and not first[-1] and not any(any(row[len(first) - 1 :]) for row in below):
        first = first[:-1]
    numbers = [cell.strip() for cell in first if _has_numbers(cell)]
    names = [cell.strip() for cell in first if not _has_numbers(cell)]
    if not below or not numbers:
        return bool(below) and not any(map(_is_missing, names[1:]))
    if names[:1] == [""]:  # a spreadsheet may have saved them again as 0.00, 1.00
        with suppress(ValueError):
            numbers = [f"{float(number.replace(',', '.')):g}" for number in numbers]
    if not counts_up(numbers):
        return False
    if names[:1] == [""] or (not names and len(first) == len(below[0]) - 1):
        return True
    from_zero = numbers[0] == "0"
    has_fractions = any(is_fraction(cell) for row in below for cell in row[1:])
    if not names:
        return from_zero and has_fractions
    is_long = len(numbers) >= (3 if from_zero else 4)
    if any(map(KEY_NAME.fullmatch, names)):
        return has_fractions or is_long
    if has_fractions and not is_long and len(numbers) + from_zero > 2:
        return None
    return has_fractions and is_long


def roles_of_cells(
    names: list[str], columns: Sequence[Sequence[str]], has_keys: bool | None
) -> Roles:
    """From the first rows of a text table. `has_keys` is what the caller's arguments imply."""

    def is_text(place: int) -> bool:
        given = [cell for cell in columns[place] if not _is_missing(cell)]
        words = sum(not _has_numbers(cell) for cell in given)
        # Keys may be mostly numbers. Elsewhere, a few words are faults for the reader to report.
        return (words > 0 or not given) if place == 0 else 2 * words > len(columns[place])

    places = range(len(columns))
    text = {place for place in places if is_text(place)}
    keylike = {place for place, name in enumerate(names) if KEY_NAME.fullmatch(name)}
    statistics = {place for place, name in enumerate(names) if _STATISTIC_NAME.fullmatch(name)}
    unnamed = {place for place, name in enumerate(names) if not name}
    coordinates = sorted(set(places) - text - keylike - statistics - unnamed)
    if lists := [place for place in coordinates if all(map(split_list, columns[place]))]:
        coordinates = [_the_one("vectors", lists, names)]
    elif names:
        coordinates = _series(coordinates, names) or _alike(coordinates, columns, names)
    elif text and 0 not in text and counts_up(columns[0]):
        coordinates.remove(0)

    if not coordinates:
        raise ValueError(
            "expected a word2vec header, a key and numbers separated by spaces, or a table with "
            f"columns of numbers, not {names or [cells[0] for cells in columns]!r:.200}"
        )

    def fitness(at: int) -> tuple[bool, ...]:
        return at in text, at in keylike, at not in statistics, not counts_up(columns[at])

    key = max(sorted(set(places) - set(coordinates)), key=fitness, default=None)
    if has_keys is False:
        key = min(text, default=None)
    elif key is None and len(coordinates) > 1 and not any(map(is_fraction, columns[0])):
        if has_keys is None and not any(is_fraction(c) for cells in columns for c in cells):
            raise ValueError(
                "every cell is an integer; pass keys=int or keys=str if the first column holds the "
                "keys, and words= if it is a coordinate"
            )
        key, *coordinates = coordinates
    return Roles(key, coordinates, bool(lists))


def roles_of_types(names: list[str], kinds: list[Any], has_keys: bool | None) -> Roles:
    """From the Arrow types of a table's columns."""
    import pyarrow as pa

    def having(*tests: str) -> list[int]:
        checks = [getattr(pa.types, f"is_{test}") for test in tests]
        return [at for at, kind in enumerate(kinds) if any(check(kind) for check in checks)]

    keylike = {place for place, name in enumerate(names) if KEY_NAME.fullmatch(name)}
    if lists := having("list", "large_list", "fixed_size_list", "list_view", "large_list_view"):
        coordinates = [_the_one("vectors", lists, names)]
    else:
        coordinates = [at for at in having("floating") if at not in keylike]
        coordinates = [at for at in coordinates if not _STATISTIC_NAME.fullmatch(names[at])]
        coordinates = _series(coordinates, names) or coordinates
    if not coordinates:
        raise ValueError(f"none of the columns {names!r:.300} holds vectors")
    found = having("string", "large_string", "string_view", "dictionary") or having("integer")
    if has_keys is False or not found:
        return Roles(None, coordinates, bool(lists))
    key = _the_one("keys", [place for place in found if place in keylike] or found, names)
    return Roles(key, coordinates, bool(lists))


def _the_one(role: str, places: list[int], names: list[str]) -> int:
    if len(places) > 1:
        found = [names[place] if names else place for place in places]
        raise ValueError(f"expected one column of {role}, found {found!r:.300}; {PICK_COLUMNS}")
    return places[0]


def _series(places: list[int], names: list[str]) -> list[int]:
    """The longest run of columns that are numbered alike, such as V1, V2."""
    stems = {at: match[1] for at in places if (match := _NUMBERED_NAME.fullmatch(names[at]))}
    longest = [stem for stem, count in Counter(stems.values()).most_common(1) if count > 1]
    return [place for place, stem in stems.items() if stem in longest]


def _alike(places: list[int], columns: Sequence[Sequence[str]], names: list[str]) -> list[int]:
    """A column of whole numbers among fractions may be a year or a size, and no coordinate."""
    whole = [at for at in places if not any(map(is_fraction, columns[at]))]
    for place in whole if len(whole) < len(places) else ():
        if place and len(columns[place]) >= _ROWS_TO_BE_SURE and len(set(columns[place])) > 1:
            raise ValueError(f"{names[place]!r} may not be a coordinate; {PICK_COLUMNS}")
    return places
