"""CSV that a spreadsheet shows as it was written, and that reads back whole.

A spreadsheet runs a cell that starts with =, +, - or @ as a formula, whether or not it is quoted.
An apostrophe before it keeps it text. Text that would look escaped gets one more apostrophe, so
that `unescape_formula` is an exact inverse, and a word such as 'tis is left alone.
"""

import csv
import re
from collections.abc import Iterable, Iterator
from types import SimpleNamespace
from typing import Any

_FORMULA = re.compile(r"'*(\s*[=+\-@＝＋－＠]|[\t\r\n])")


def escape_formula(text: str) -> str:
    return f"'{text}" if _FORMULA.match(text) else text


def unescape_formula(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell


def csv_lines(rows: Iterable[Iterable[Any]]) -> Iterator[str]:
    """A line for each row, without its line break. Numbers stay numbers, and None is empty."""
    # The writer quotes only the line breaks that its own terminator holds, so that must be CRLF.
    # `writerow` returns what `write` does, which here is the line.
    writer = csv.writer(SimpleNamespace(write=str), lineterminator="\r\n")
    for row in rows:
        cells = [escape_formula(cell) if isinstance(cell, str) else cell for cell in row]
        yield writer.writerow(cells).removesuffix("\r\n")
