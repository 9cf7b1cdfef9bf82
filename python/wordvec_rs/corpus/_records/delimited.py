"""CSV, TSV and other delimited text as a table."""

from __future__ import annotations

import re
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
from .dialect import (
    NEVER,
    Dialect,
    byte_of,
    choose_separator,
    filled,
    first_rows,
    readings,
    rows_of,
    usual_width,
    with_doubled_marks,
    with_one_separator,
)
from .header import Header, find_header, header_at, named_header
from .layout import Layout, Row
from .table import Batches, Table

if TYPE_CHECKING:
    from ..._core.tables import ParsedRows

_SAMPLE_ROWS = 1000
_PADDED_ROWS = 5
_HEAD_LINES, _HEAD_BYTES = 50, 1 << 23
_SEPARATOR_HINT = re.compile(rb'\s*(?:\xef\xbb\xbf)?"?sep=([\t -~])"?[ \t,;]*(?=[\r\n])')
# A spreadsheet's #N/A or #REF! is a cell of a row.
_SPREADSHEET_ERROR = rb"(?!#N/A|#NAME\?|#[A-Z/0]+!)"


class TextTable(Table):
    separator: str
    """A space stands for any run of spaces and tabs."""
    header_line: int | None = None

    def __init__(self, file: File, layout: Layout) -> None:
        self.name, self._layout = file.name, layout
        runs = line_runs(file, layout.encoding, layout.errors, CHUNK_BYTES)
        self._runs = (run.text.tobytes() for run in runs)
        self._head = _head_of(self._runs)
        head = self._cleaned(self._head)
        if hint := _SEPARATOR_HINT.match(head):
            head = re.sub(rb"[^\r\n]", b"", hint[0]) + head[hint.end() :]
        header, rows = self._find_header(head, hint[1].decode() if hint else None)
        self._names = header and header.names
        below = rows[header.place + 1 :] if header else rows
        self._width = usual_width(list(map(filled, below)) if header is None else [header.names])
        self._set_dialect(with_one_separator(head, self.separator), header, below)
        self._refuse_rows_in_comments(self._head, 1)

    @property
    def own_names(self) -> list[str] | None:
        return self._names

    @property
    def width(self) -> int:
        return super().width if self._names else self._width

    @cached_property
    def sample(self) -> list[Row]:
        """The first rows below the header, whatever their widths."""
        dialect, text = self._dialect, self._body
        if b'"' in text:
            dialect, text, _ = _with_quoting(dialect, text, self._layout)
        rows = rows_of(replace(dialect, ragged=True).parse(text, most=_SAMPLE_ROWS))
        return list(map(filled, rows)) if self._layout.ragged else rows

    @property
    def preamble(self) -> list[str]:
        """The comments and titles above the header, or above the first row."""
        lines = self._head.splitlines()[: self._first_line - 1]
        return [line.decode("utf-8-sig", "replace") for line in lines if line.strip()]

    def rows(self) -> Iterator[tuple[int, Row]]:
        """Each row's first line, and its cells."""
        for line, parsed in self._parsed(None):
            rows = rows_of(parsed)
            if self._layout.ragged:
                rows = list(map(filled, rows))
            elif (parsed["widths"] != (width := self._width)).any():
                rows = [(row + [""] * width)[: max(width, len(filled(row)))] for row in rows]
            yield from zip((line + at for at in parsed["lines"].tolist()), rows, strict=True)

    def own_columns(self, fields: Sequence[Field]) -> Batches:
        width = (
            max(self._dialect.widest, *map(len, self.sample))
            if self._layout.ragged and self.sample
            else self._dialect.widest
        )
        places = find_fields(fields, self._names, self.name, width)
        for line, parsed in self._parsed(places):
            where = partial(_line_of, self.name, line, parsed["lines"])
            packed = Packed.of_cells(parsed["columns"])
            yield [Column(each, where, is_cells=True) for each in packed]

    def _find_header(self, head: bytes, hint: str | None) -> tuple[Header | None, list[Row]]:
        """Sets the separator, and returns the header among the first rows."""
        layout, found = self._layout, readings(head, self._layout, hint)
        is_quoted = head.lstrip(b"\xef\xbb\xbf \r\n").startswith(b'"')
        is_named = layout.names and layout.header is not False
        named = named_header(found, head, layout.names) if is_named else None
        self.separator = named[0] if named else choose_separator(found, head, layout, self.name)
        rows = found.get(self.separator) or first_rows(head, self.separator)
        if named:
            return header_at(rows, named[1], is_quoted), rows
        return find_header(rows, layout, is_quoted, self.name), rows

    def _set_dialect(self, head: bytes, header: Header | None, below: list[Row]) -> None:
        """Sets the dialect, and where the rows start."""
        separator, layout = byte_of(self.separator), self._layout
        widest = len(header.names) if header else usual_width(below)
        narrowest = len(filled(header.names)) if header else self._width
        self._width = max(narrowest, min(widest, max(map(len, map(filled, below)), default=0)))
        dialect = Dialect(separator, trim=layout.trim)
        count = header.place + 1 if header else 1
        if (top := Dialect(separator).parse(head, most=count, is_last=True))["fault"]:
            dialect = replace(dialect, quoted=False)
            top = dialect.parse(head, most=count)
        self._first_line = 1 + (int(top["lines"][-1]) if len(top["lines"]) else top["lines_read"])
        plain = Dialect(separator, quoted=False, trim=False)
        first = rows_of(plain.parse(head, most=count if header else _PADDED_ROWS))
        if all(_is_padded(row) for row in first[count - 1 :]):
            dialect = replace(dialect, trim=True)
        headings: list[Row] = []
        self._body, self._body_line = head, 1
        if header:
            self.header_line = self._first_line
            self._body, self._body_line = head[top["bytes_read"] :], 1 + top["lines_read"]
            # A row of data may well equal a lone name, or the numbers that pandas has for names.
            if narrowest > 1 and not all(name.isdecimal() for name in header.names):
                headings = list(map(filled, rows_of(dialect.parse(head, most=count))))
        self._dialect = Dialect(
            separator,
            trim=dialect.trim,
            narrowest=narrowest,
            widest=widest,
            ragged=layout.ragged,
            suspect_lines=NEVER if layout.format == "csv" else 4,
            headings=[[_valid(cell) for cell in row] for row in headings],
        )

    def _parsed(self, places: Sequence[int] | None) -> Iterator[tuple[int, ParsedRows]]:
        """Runs of rows, each with the number of the line from which its own are counted."""
        dialect, line = self._dialect, self._body_line
        is_settled = has_backslashes = False
        rest, runs = b"", chain([self._body], self._runs, [None])
        for number, run in enumerate(runs):
            text = run or b""
            if number and text:
                self._refuse_rows_in_comments(text, line + rest.count(b"\n"))
                text = with_one_separator(self._cleaned(text), self.separator)
            if not is_settled and b'"' in text:
                is_settled = True
                dialect, text, has_backslashes = _with_quoting(dialect, text, self._layout)
            elif has_backslashes:
                text = with_doubled_marks(text)
            rest += text
            if len(rest) > len(text) and b'"' not in text and run is not None:
                parsed = None  # a quoted cell is still open
            else:
                parsed = dialect.parse(rest, places, is_last=run is None)
                if parsed["fault"] and not has_backslashes and b'\\"' in rest:
                    again = dialect.parse(doubled := with_doubled_marks(rest), places)
                    if not again["fault"]:
                        parsed, rest, has_backslashes = again, doubled, True
            if parsed:
                if len(parsed["lines"]):
                    yield line, parsed
                rest, line = rest[parsed["bytes_read"] :], line + parsed["lines_read"]
                if parsed["fault"]:
                    raise ValueError(f"{self.name}, line {line}: {self._explain(*parsed['fault'])}")
            if len(rest) > MAX_LINE_BYTES:
                raise too_long(f"{self.name}, line {line}", "quoted cell")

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
        others = "the header has" if self._names else "the others have"
        return (
            f"this record has {cells} cells, and {others} {self._width}; "
            f"a cell that holds {self.separator!r} or a line break needs quotes"
        )

    @cached_property
    def _comment(self) -> re.Pattern[bytes]:
        """A line break and the comment after it, which is the first group."""
        marks = re.escape(self._layout.comments.encode())
        return re.compile(rb"[\r\n][ \t]*%s([%s][^\r\n]*)" % (_SPREADSHEET_ERROR, marks))

    def _has_comments(self, text: bytes) -> bool:
        return any(mark in text for mark in self._layout.comments.encode())

    def _cleaned(self, text: bytes) -> bytes:
        """With its comment lines left blank, so that the others keep their numbers."""
        if self._has_comments(text):
            text = self._comment.sub(lambda found: found[0][:1] + b" ", b"\n" + text)[1:]
        return self._layout.prepare(text) if self._layout.prepare else text

    def _refuse_rows_in_comments(self, text: bytes, first_line: int) -> None:
        """A row whose first cell is a hashtag would be lost in silence."""
        if not self._has_comments(text):
            return
        line, counted = first_line, 0
        for found in self._comment.finditer(b"\n" + text):
            comment = found[1].decode("utf-8", "replace")
            line, counted = line + text.count(b"\n", counted, found.start()), found.start()
            rows = first_rows(found[1], self.separator) if re.match(r".\w", comment) else []
            if not rows or len(row := filled(rows[0])) != self._width:
                continue
            is_among_rows = line > self._first_line and comment not in self.preamble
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


def _is_padded(row: Row) -> bool:
    return len(row) > 1 and all(cell.startswith(" ") for cell in row[1:])


def _valid(cell: str) -> str:
    return cell.encode("utf-8", "replace").decode()


def _line_of(name: str, first: int, lines: Any, record: int) -> str:
    return f"{name}, line {first + int(lines[record])}"
