"""Which row of delimited text is the header, if any is."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from ..._io.cells import NO_VALUE, NUMBER, counts_up
from .._fields import place_of
from .dialect import UNIT, filled, first_rows, usual_width
from .layout import Layout, Row

_MOST_TITLES = 20
_SERIAL = re.compile(r"\d{3,}")
_USUAL_NAME = re.compile(
    r"(id|text|sentence|review|content|body|message|title|label|class|category|intent|sentiment"
    r"|target|tag|user|customer|session|item|product|track|time|timestamp|date)s?([ _]?(id|name))?",
    re.IGNORECASE,
)


class Header(NamedTuple):
    place: int
    """The number of rows of titles above it."""
    names: Row


def named_header(
    found: dict[str, list[Row]], head: bytes, names: Sequence[str]
) -> tuple[str, int] | None:
    """The separator under which a row has these names, and the place of that row."""
    places = {each: _row_with(rows, names) for each, rows in found.items()}
    widths = {each: _cells(found[each][at]) for each, at in places.items() if at is not None}
    if wide := [each for each in widths if len(found[each][places[each] or 0]) > 1]:
        best = max(wide, key=lambda each: (each != " ", widths[each]))
        return best, places[best] or 0
    alone = _row_with(first_rows(head, UNIT, _MOST_TITLES), names)
    return None if alone is None else (UNIT, alone)


def _cells(row: Row) -> int:
    return sum(bool(cell.strip()) for cell in row)


def _row_with(rows: list[Row], names: Sequence[str]) -> int | None:
    """A header has more cells than any title above it, and a title may be one of its names."""
    found, most = None, 0
    for at, row in enumerate(rows[:_MOST_TITLES]):
        if _cells(row) > most and all(place_of(name, row) for name in names):
            if found is None or (len(row) == len(rows[-1]) and most == 1 < len(rows) - at):
                found = at
            if _cells(row) > 1:
                break
        most = max(most, _cells(row))
    return found


def header_at(rows: list[Row], place: int, is_quoted: bool) -> Header:
    row = rows[place]
    return Header(place, ["", *row] if _lacks_row_names(row, rows[place + 1 :], is_quoted) else row)


def find_header(rows: list[Row], layout: Layout, is_quoted: bool, name: str) -> Header | None:
    """The first row below any titles, if the caller says it is a header or the rows show it."""
    said = layout.header_rule
    if said is False or not rows:
        is_plain = layout.header is None and rows and _is_plainly_a_header(rows)
        return Header(0, rows[0]) if is_plain else None
    width = usual_width(rows)
    starts = [at for at, row in enumerate(rows[:_MOST_TITLES]) if len(filled(row)) > 1] or [0]
    header = header_at(rows, starts[0], is_quoted)
    if len(header.names) < width:
        # Spaces and commas divide a title too, but only plain evidence tells it from a header.
        at = next((at for at in starts if len(rows[at]) >= width - 1 and at > starts[0]), 0)
        is_data = any(NUMBER.fullmatch(row[-1]) for row in rows[:at]) and layout.ragged
        if at and not is_data and _by_evidence(lower := header_at(rows, at, is_quoted), rows):
            header = lower
    elif header.place == 1 and _lacks_row_names(rows[0], rows[1:], is_quoted):
        header = header_at(rows, 0, is_quoted)
    verdict = said(header.names, rows[header.place + 1 :]) if callable(said) else said
    if verdict is None and (verdict := _by_evidence(header, rows)) is None:
        raise ValueError(
            f"the first row of {name}, {', '.join(header.names)!r:.80}, may name the columns or "
            "hold data; pass header=True or header=False"
        )
    return header if verdict else None


def _is_plainly_a_header(rows: list[Row]) -> bool:
    """Positions are for files without a header, so only names that no record would have count."""
    names, below = [name.strip() for name in rows[0]], rows[1:]
    if not all(re.fullmatch(r"([^\W\d][\w .-]*)?", name) for name in names):
        return False
    if sum(bool(_USUAL_NAME.fullmatch(name)) for name in names) >= min(2, len(names)):
        return True
    return any(
        name and not NO_VALUE.fullmatch(name) and sum(map(bool, cells)) > 2 and _are_numbers(cells)
        for name, *cells in zip(names, *below, strict=False)
    )


def _by_evidence(header: Header, rows: list[Row]) -> bool | None:
    """None if the row may be either."""
    names, below = header.names, rows[header.place + 1 :]
    if len(names) > len(rows[header.place]) or (not names[0] and counts_up(names[1:])):
        return True
    if not below or any(map(NUMBER.fullmatch, names)):
        return False
    below = [row for row in below if row != names]
    for place, word in enumerate(names):
        cells = [row[place] for row in below if place < len(row)]
        if word and not NO_VALUE.fullmatch(word) and _are_numbers(cells):
            return True
    # An id such as P101 is spelt like those below it, where a name would count from 0 or 1.
    own, others = (
        {_SERIAL.sub("#", cell) for row in each for cell in row if cell}
        for each in ([names], below)
    )
    return None if own.isdisjoint(others) else False


def _are_numbers(cells: Sequence[str]) -> bool:
    given = [cell for cell in cells if cell and not NO_VALUE.fullmatch(cell)]
    return bool(given) and all(map(NUMBER.fullmatch, given))


def _lacks_row_names(row: Row, below: list[Row], is_quoted: bool) -> bool:
    """R writes row names with no heading above them. Cells that hold the separator unquoted
    would give the same shape, so more must speak for it."""
    below = [each for each in below if each != row]
    if not below or usual_width(below) != len(row) + 1 or not all(row):
        return False
    below = [each for each in below if len(each) == len(row) + 1]
    first, *others = zip(*below, strict=True)
    if not any(others[-1]) or (any(map(NUMBER.fullmatch, row)) and not counts_up(row)):
        return False
    if is_quoted or (counts_up(first) and len(row) > 2 and len(below) > 1):
        return len(set(first)) > len(first) // 2
    has_fractions = any(not cell.lstrip("-").isdecimal() for cell in others[0])
    return all(map(_are_numbers, others)) and (has_fractions or not _are_numbers(first))
