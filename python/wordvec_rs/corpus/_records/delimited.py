"""CSV, TSV and other delimited text as a table."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property, partial
from itertools import chain
from typing import TYPE_CHECKING, Any

from ... import _core
from ..._io.text_files import MAX_LINE_BYTES, too_long
from .._columns import Column, Packed
from .._fields import Field, find_fields
from .._files import CHUNK_BYTES, File
from .._text import line_runs
from .comments import like_hashtags, without_comments
from .dialect import Dialect, filled, first_rows, rows_of, with_doubled_marks, with_one_separator
from .layout import Layout, Row
from .survey import survey
from .table import Batches, Table

if TYPE_CHECKING:
    from ..._core.tables import ParsedRows

_SAMPLE_ROWS = 1000
_HEAD_LINES, _HEAD_BYTES = 50, 1 << 23


class TextTable(Table):
    def __init__(self, file: File, layout: Layout) -> None:
        self.name, self._layout = file.name, layout
        runs = line_runs(file, layout.encoding, layout.errors, CHUNK_BYTES)
        self._runs = (run.text.tobytes() for run in runs)
        self._head = _head_of(self._runs)
        self._found = found = survey(self._cleaned(self._head), layout, file.name)
        self.separator = found.separator
        """A space stands for any run of spaces and tabs."""
        self._refuse_rows_in_comments(self._head, 1)

    @property
    def own_names(self) -> list[str] | None:
        return self._found.names

    @property
    def width(self) -> int:
        return super().width or self._found.width

    @cached_property
    def sample(self) -> list[Row]:
        """The first rows below the header, whatever their widths."""
        dialect, text = self._found.dialect, self._found.body
        if b'"' in text:
            dialect, text, _ = _with_quoting(dialect, text, self._layout)
        rows = rows_of(replace(dialect, ragged=True).parse(text, most=_SAMPLE_ROWS))
        return list(map(filled, rows)) if self._layout.ragged else rows

    @property
    def preamble(self) -> list[str]:
        """The comments and titles above the header, or above the first row."""
        lines = self._head.splitlines()[: self._found.first_line - 1]
        return [line.decode("utf-8-sig", "replace") for line in lines if line.strip()]

    def rows(self) -> Iterator[tuple[int, Row]]:
        """Each row's first line, and its cells."""
        for line, parsed in self._parsed(None):
            rows = rows_of(parsed)
            if self._layout.ragged:
                rows = list(map(filled, rows))
            elif (parsed["widths"] != (width := self._found.width)).any():
                rows = [(row + [""] * width)[: max(width, len(filled(row)))] for row in rows]
            yield from zip((line + at for at in parsed["lines"].tolist()), rows, strict=True)

    def own_columns(self, fields: Sequence[Field]) -> Batches:
        widths = map(len, self.sample) if self._layout.ragged else ()
        width = max([self._found.dialect.widest, *widths])
        places = find_fields(fields, self.own_names, self.name, width)
        for line, parsed in self._parsed(places):
            where = partial(_line_of, self.name, line, parsed["lines"])
            packed = (Packed.of_offsets(d, at, at[1:] == at[:-1]) for d, at in parsed["columns"])
            yield [Column(each, where, is_cells=True) for each in packed]

    def _parsed(self, places: Sequence[int] | None) -> Iterator[tuple[int, ParsedRows]]:
        """Runs of rows, each with the number of the line from which its own are counted."""
        dialect, line = self._found.dialect, self._found.body_line
        is_settled = has_backslashes = False
        rest = b""  # a row whose quoted cell is still open
        for run in chain([self._found.body], self._later_runs(), [None]):
            text = with_doubled_marks(run or b"") if has_backslashes else run or b""
            if not is_settled and (is_settled := b'"' in text):
                dialect, text, has_backslashes = _with_quoting(dialect, text, self._layout)
            is_still_open, rest = rest and run and b'"' not in text, rest + text
            if not is_still_open:
                parsed = dialect.parse(rest, places, is_last=run is None)
                if parsed["fault"] and not has_backslashes and b'\\"' in rest:
                    again = dialect.parse(doubled := with_doubled_marks(rest), places)
                    if not again["fault"]:
                        parsed, rest, has_backslashes = again, doubled, True
                if len(parsed["lines"]):
                    yield line, parsed
                rest, line = rest[parsed["bytes_read"] :], line + parsed["lines_read"]
                if parsed["fault"]:
                    raise ValueError(f"{self.name}, line {line}: {self._explain(*parsed['fault'])}")
            if len(rest) > MAX_LINE_BYTES:
                raise too_long(f"{self.name}, line {line}", "quoted cell")

    def _later_runs(self) -> Iterator[bytes]:
        line = 1 + self._head.count(b"\n")
        for run in self._runs:
            if self._layout.comments:
                self._refuse_rows_in_comments(run, line)
                line += run.count(b"\n")
            yield with_one_separator(self._cleaned(run), self.separator)

    def _explain(self, fault: str, cells: int) -> str:
        if fault == "quote":
            return (
                "this record is malformed; a cell that starts with a quotation mark must end with "
                "one, and have those inside it doubled"
            )
        if fault == "swallowed":
            return (
                "a quotation mark here opens a cell that takes in the rows below it; double a "
                'stray mark and quote its cell, or pass format="csv" if they are one cell'
            )
        if fault == "reordered":
            return "the header is repeated here with its names in another order"
        if cells == _core.MAX_CELLS:
            return f"this record has more than the limit of {cells:,} cells"
        others = "the header has" if self.own_names else "the others have"
        return (
            f"this record has {cells} cells, and {others} {self._found.width}; "
            f"a cell that holds {self.separator!r} or a line break needs quotes"
        )

    def _cleaned(self, text: bytes) -> bytes:
        text = without_comments(text, self._layout.comments)
        return self._layout.prepare(text) if self._layout.prepare else text

    def _refuse_rows_in_comments(self, text: bytes, first_line: int) -> None:
        """A row whose first cell is a hashtag would be lost in silence."""
        for place, raw in like_hashtags(text, self._layout.comments):
            line, comment = first_line + place, raw.decode("utf-8", "replace")
            if len(row := filled(first_rows(raw, self.separator)[0])) != self._found.width:
                continue
            is_among_rows = line > self._found.first_line and comment not in self.preamble
            if is_among_rows or any(row[0] in other for other in self.sample):
                raise ValueError(
                    f"{self.name}, line {line}: {comment!r:.60} may be a row or a comment; put "
                    f"its first cell in quotation marks, or a space after the {comment[0]}"
                )


def _head_of(runs: Iterator[bytes]) -> bytes:
    """Enough lines to tell the dialect, which end outside quotation marks."""
    head = b""
    for run in runs:
        head += run
        lines = max(head.count(b"\n"), head.count(b"\r"))
        if len(head) > _HEAD_BYTES or (lines > _HEAD_LINES and head.count(b'"') % 2 == 0):
            break
    return head.removeprefix(b"\xef\xbb\xbf")


def _with_quoting(dialect: Dialect, text: bytes, layout: Layout) -> tuple[Dialect, bytes, bool]:
    """The dialect that the first text with quotation marks shows, that text to be parsed, and
    whether the marks follow backslashes.

    Between tabs or spaces, the marks often have no meaning. Then each line is a whole row, and
    some cell has marks that no CSV writer would have left as they are.
    """
    if dialect.separator not in "\t " or dialect.widest < 2:
        return dialect, text, False
    plain = replace(dialect, quoted=False)
    if (literal := plain.parse(text, ()))["fault"]:
        return dialect, text, False
    if layout.format != "csv":
        dialect = replace(dialect, suspect_lines=2)
    for written in (text, with_doubled_marks(text))[: 1 + (b'\\"' in text)]:
        parsed = dialect.parse(written, ())
        # Rows of any width cannot show whether a space between two marks is a separator.
        is_bare = parsed["has_bare_quote"] and not (dialect.ragged and dialect.separator == " ")
        if not is_bare and len(parsed["lines"]) >= len(literal["lines"]):
            return dialect, written, written is not text
    return plain, text, False


def _line_of(name: str, first: int, lines: Any, record: int) -> str:
    return f"{name}, line {first + int(lines[record])}"
