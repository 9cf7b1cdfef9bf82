"""How delimited text is written, as its first rows show: its separator and its quotation marks."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import accumulate, pairwise
from typing import TYPE_CHECKING

from ... import _core
from ..._io.cells import NUMBER
from .layout import Layout, Row

if TYPE_CHECKING:
    from ..._core.tables import ParsedRows

UNIT = "\x1f"
"""Stands for `::`, and is the separator of a table of one column, whose cells may hold any."""
NEVER = 2**32
_SEPARATORS = ("\t", "::", ";", ",", "|")
_ROWS_SEEN = 50


@dataclass(frozen=True)
class Dialect:
    """`src/tables/delimited.rs` explains each field. By default, every row is taken."""

    separator: str
    quoted: bool = True
    trim: bool = True
    narrowest: int = 0
    widest: int = 0
    ragged: bool = True
    suspect_lines: int = NEVER
    headings: Sequence[Row] = ()

    def parse(
        self,
        text: bytes,
        places: Sequence[int] | None = None,
        most: int | None = None,
        is_last: bool = False,
    ) -> ParsedRows:
        return _core.parse_delimited(text, self, places=places, most=most, is_last=is_last)


def rows_of(parsed: ParsedRows) -> list[Row]:
    """The cells of rows that were parsed whole."""
    cells = _core.unpack_texts(*parsed["columns"][0])
    bounds = pairwise(accumulate(parsed["widths"].tolist(), initial=0))
    return [cells[start:stop] for start, stop in bounds]


def filled(row: Row) -> Row:
    """Without the empty cells at its end."""
    width = len(row)
    while width and not row[width - 1].strip():
        width -= 1
    return row[:width]


def with_one_separator(text: bytes, separator: str) -> bytes:
    """The parser takes a single byte."""
    if separator == "::":
        return text.replace(b"::", UNIT.encode())
    return text.replace(b"\t", b" ") if separator == " " else text


def byte_of(separator: str) -> str:
    return UNIT if separator == "::" else separator


def with_doubled_marks(text: bytes) -> bytes:
    """R and Spark write a quotation mark inside a cell after a backslash."""
    return re.sub(rb'\\([\\"])', lambda found: b'""' if found[1] == b'"' else found[0], text)


def first_rows(head: bytes, separator: str, most: int = _ROWS_SEEN) -> list[Row]:
    """The rows that this separator gives, before it is known what quotation marks mean."""
    text, dialect = with_one_separator(head, separator), Dialect(byte_of(separator))
    parsed = dialect.parse(text, most=most, is_last=True)
    if parsed["fault"] and b'\\"' in text:
        text = with_doubled_marks(text)
        parsed = dialect.parse(text, most=most, is_last=True)
    rows = rows_of(parsed)
    if parsed["fault"]:
        rest = text[parsed["bytes_read"] :]
        rows += rows_of(replace(dialect, quoted=False).parse(rest, most=most - len(rows)))
    return rows


def readings(head: bytes, layout: Layout, hint: str | None) -> dict[str, list[Row]]:
    """The first rows under each separator that there may be, the likeliest first."""
    if only := hint or ("\t" if layout.format == "tsv" else None):
        return {only: first_rows(head, only)}
    separators = (*_SEPARATORS, " ") if layout.spaces else _SEPARATORS
    present = [each for each in separators if each == " " or each.encode() in head]
    return {each: first_rows(head, each) for each in present}


def usual_width(rows: list[Row]) -> int:
    """In a tie the wider wins, since titles and R's header are narrower than the rows."""
    widths = Counter(len(row) for row in rows if len(row) > 1)
    return max(widths, key=lambda width: (widths[width], width), default=min(1, len(rows)))


def choose_separator(found: dict[str, list[Row]], head: bytes, layout: Layout, name: str) -> str:
    """The one that divides the rows most evenly."""
    if len(found) == 1 and any(len(row) > 1 for rows in found.values() for row in rows):
        return next(iter(found))
    if layout.header_rule is not False or layout.ragged:
        found = {each: _without_titles(rows) for each, rows in found.items()}
    evenness = {each: even for each, rows in found.items() if (even := _evenness(rows))}
    if any(_has_commas_in_numbers(found[each]) for each in evenness if each != ","):
        evenness.pop(",", None)
    spaced = evenness.pop(" ", 0)
    if not evenness:
        return " " if spaced else UNIT
    tied = [each for each in evenness if evenness[each] == max(evenness.values())]
    best = _best_of(tied, found, head, name) if tied[1:] else tied[0]
    is_spaced = spaced >= evenness[best] and _spaces_divide(found[best], found[" "], best, name)
    return " " if is_spaced else best


def _best_of(tied: list[str], found: dict[str, list[Row]], head: bytes, name: str) -> str:
    """Text seldom holds a tab or `::`, and any of the others."""

    def merit(separator: str) -> tuple[bool, int]:
        is_faulty = Dialect(separator).parse(head, (), _ROWS_SEEN)["fault"]
        return not is_faulty, usual_width(found[separator])

    if tied[0] in ("\t", "::"):
        return tied[0]
    best, second, *_ = sorted(tied, key=merit, reverse=True)
    if merit(best) == merit(second):
        raise _ambiguous(name, best, second)
    return best


def _spaces_divide(rows: list[Row], spaced: list[Row], separator: str, name: str) -> bool:
    """Whether whitespace is the separator, where another divides the rows no more evenly. That
    needs evidence, since cells hold spaces too."""
    if any(cell.endswith(separator) for row in spaced for cell in row):
        return False
    if any(len(row) == 1 for row in rows):
        return True
    if separator == "\t":
        if usual_width(rows) == usual_width(spaced):
            return False
        phrases = [cell for row in rows[len(rows) > 1 :] for cell in row if " " in cell]
        if phrases and all(map(NUMBER.fullmatch, " ".join(phrases).split())):
            return True
    is_weighted_pair = separator == "\t" and len(rows[-1]) == 2 and NUMBER.fullmatch(rows[-1][1])
    if (separator == "|" or is_weighted_pair) and _evenness(spaced) == 1:
        raise _ambiguous(name, separator, " ")
    return False


def _without_titles(rows: list[Row]) -> list[Row]:
    """Also without a first row that is narrower than the rest, as R's header is."""
    titles = next((at for at, row in enumerate(rows) if len(row) > 1), 0)
    if 2 * titles <= len(rows) or len(rows) - titles > 1:
        rows = rows[titles:]
    return rows[1:] if rows[1:] and 1 < len(rows[0]) < usual_width(rows) else rows


def _evenness(rows: list[Row]) -> float:
    """The share of the rows that have the usual width, or 0 unless most rows are divided."""
    if 2 * sum(len(row) > 1 for row in rows) <= len(rows):
        return 0
    width = usual_width(rows)
    return sum(len(row) == width for row in rows) / len(rows)


def _has_commas_in_numbers(rows: list[Row]) -> bool:
    """Whether the commas are decimal commas, or those of a list."""
    cells = [cell for row in rows[len(rows) > 1 :] for cell in row if "," in cell]
    numbers = sum(
        bool(NUMBER.fullmatch(cell) and cell[-1] != ",") or cell[0] + cell[-1] == "[]"
        for cell in cells
    )
    return 2 * numbers > len(cells)


def _ambiguous(name: str, first: str, second: str) -> ValueError:
    return ValueError(
        f"{name} mixes two separators, {first!r} and {second!r}, and either may divide its cells; "
        f"use only one, or name it in a first line such as {'sep=' + first!r}"
    )
