"""A test set's rows, with their sections and the names of their columns."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise, zip_longest
from pathlib import Path
from typing import NamedTuple

from .._io.cells import NO_VALUE, NUMBER
from ..corpus._records import Layout, Table, TextTable, tables_of
from .column_names import is_column_name

# A spreadsheet pads the line ": name" with separators, and may quote it.
_SECTION = re.compile(rb'[ \t,;"]*:[ \t]+(.*?)[ \t,;"]*')
# Any other line that starts with a semicolon may be a row whose first cell is empty.
_SEMICOLON_COMMENT = re.compile(rb"\s*;+(\s.*|[^;]*;*|[^;,\t]*[,\t][^;]*)")


class Row(NamedTuple):
    line: int
    fields: list[str]
    section: str


@dataclass(frozen=True)
class Sheet:
    rows: list[Row]
    header: list[str]
    has_header_row: bool
    """False if there is no header, or if a comment serves as one."""
    width: int
    """The usual number of fields."""
    ragged: bool
    """Whether rows may differ in width, as they do when each lists its own raters."""
    columns: list[tuple[str, ...]]
    """The cells of the regular rows. A short row has empty ones."""

    def name(self, column: int) -> str:
        return self.header[column] if 0 <= column < len(self.header) else ""


def read_sheet(path: Path, encoding: str, names: Sequence[str] = ()) -> Sheet:
    """The row that holds `names` is the header."""
    sections: list[str] = []  # that of each line

    def without_sections(text: bytes) -> bytes:
        lines = text.splitlines(keepends=True)
        for place, line in enumerate(lines):
            content = line.rstrip(b"\r\n")
            if heading := _SECTION.fullmatch(content):
                sections.append(heading[1].decode())
            else:
                sections.append(sections[-1] if sections else "")
            if heading or _SEMICOLON_COMMENT.fullmatch(content):
                lines[place] = b" " + line[len(content) :]
        return b"".join(lines)

    layout = Layout(
        encoding=encoding,
        fields=names,
        header=_is_header,
        spaces=True,
        comments="#",
        ragged=True,
        prepare=without_sections,
    )
    rows, header, has_header_row = [], [], False
    for table in tables_of(path, layout):
        header, has_header_row = _header(table, names), bool(table.names)
        if isinstance(table, TextTable):
            rows += [Row(line, cells, sections[line - 1]) for line, cells in table.rows()]
            continue
        for batch in table.columns(range(table.width)):
            for values in zip(*(column.to_list() for column in batch), strict=True):
                cells = ["" if value is None else str(value) for value in values]
                rows.append(Row(len(rows) + 1, cells, ""))
    return Sheet(rows, header, has_header_row, *_shape([row.fields for row in rows]))


def _header(table: Table, wanted: Sequence[str]) -> list[str]:
    """The names of the columns, which WordSim-353 and SimLex-999 give in a comment."""
    if not isinstance(table, TextTable):
        return table.names or []
    names = table.names or []
    if not names and table.preamble:
        comment = [name.strip() for name in table.preamble[-1].lstrip("# ").split(table.separator)]
        is_named = wanted and {*map(str.casefold, wanted)} <= {*map(str.casefold, comment)}
        names = comment if is_named or sum(map(is_column_name, comment)) >= 2 else []
    if table.separator != " " or "" in names:
        return names
    # Spaces also part the names "Word 1" and "Human (mean)".
    names = re.findall(r"(?i:word \d\b)|\S+(?: \(\S+\))?", " ".join(names))
    width, ragged, _ = _shape(table.sample)
    return names if ragged or len(names) == width else []


def _shape(rows: Sequence[Sequence[str]]) -> tuple[int, bool, list[tuple[str, ...]]]:
    wide = [fields for fields in rows if len(fields) >= 3]
    if 2 * len(wide) < sum(len(fields) == 2 for fields in rows):
        wide = [fields for fields in rows if len(fields) == 2]
    if not wide:
        return 0, False, []
    width = Counter(map(len, wide)).most_common(1)[0][0]
    rated = [fields for fields in wide if NUMBER.fullmatch(fields[-1])]
    with_raters = sum(len(fields) > 3 and bool(NUMBER.fullmatch(fields[-2])) for fields in rated)
    ragged = 5 * with_raters > len(wide)
    regular = [f for f in wide if len(f) == width or (ragged and NUMBER.fullmatch(f[-1]))]
    return width, ragged, list(zip_longest(*regular, fillvalue=""))


def _is_header(first: Sequence[str], below: Sequence[Sequence[str]]) -> bool:
    numbers = [cell for cell in first if NUMBER.fullmatch(cell)]
    # Raters may be headed 1, 2, 3. Any other number, or a missing one, marks a row of data.
    are_raters = len(numbers) > 1 and numbers == [str(n + 1) for n in range(len(numbers))]
    if not below or any(map(is_no_value, first)) or (numbers and not are_raters):
        return False
    numeric = [place for place, cells in enumerate(_shape(below)[2]) if is_numeric(cells)]
    # A question such as "a b c d" has its words in other rows too.
    used = {cell for row in below for cell in row}
    known = [cell for cell in first if is_column_name(cell)]
    is_named = len(known) >= 2 and (bool(numeric) or 2 * len(known) > len(first))
    if is_named and 2 * len(used.intersection(known)) < len(known):
        return True
    words = [cell for cell in first if cell and cell not in numbers]
    over_numbers = any(place < len(first) and first[place] in words for place in numeric)
    return over_numbers and len(first) >= 3 and used.isdisjoint(words)


def is_no_value(cell: str) -> bool:
    """A spreadsheet's errors, such as #REF!, have other names in each language."""
    return bool(NO_VALUE.fullmatch(cell)) or (cell.startswith("#") and len(cell) > 1)


def is_numeric(cells: Sequence[str]) -> bool:
    counts = Counter(cells)
    filled = sum(count for cell, count in counts.items() if cell and not is_no_value(cell))
    return 0 < filled <= 2 * sum(n for cell, n in counts.items() if NUMBER.fullmatch(cell))


def numbers_the_rows(cells: Sequence[str]) -> bool:
    numbers = [int(cell) for cell in cells if cell.isdecimal()]
    counting = all(after == before + 1 for before, after in pairwise(numbers))
    return counting and len(numbers) >= max(2, len(cells) - 1)
