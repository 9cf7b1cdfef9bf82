"""What the first lines of delimited text say of the whole: its dialect and where its rows start."""

import re
from dataclasses import dataclass, replace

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
    with_one_separator,
)
from .header import Header, find_header, header_at, named_header
from .layout import Layout, Row

_SEPARATOR_HINT = re.compile(rb'\s*"?sep=([\t -~])"?[ \t,;]*(?=[\r\n])')
_PADDED_ROWS = 5
_SUSPECT_LINES = 4


@dataclass(frozen=True)
class Survey:
    separator: str
    names: Row | None
    width: int
    """Without the empty cells that a spreadsheet may end every row with."""
    dialect: Dialect
    first_line: int
    """That of the header, or else of the first row."""
    body: bytes
    """The rest of the head, which starts on `body_line`."""
    body_line: int


def survey(head: bytes, layout: Layout, name: str) -> Survey:
    if hint := _SEPARATOR_HINT.match(head):
        head = re.sub(rb"[^\r\n]", b"", hint[0]) + head[hint.end() :]
    separator, header, rows = _separator_and_header(head, hint and hint[1].decode(), layout, name)
    head, count = with_one_separator(head, separator), header.place + 1 if header else 0

    widest = len(header.names) if header else usual_width(rows)
    narrowest = len(filled(header.names)) if header else usual_width(list(map(filled, rows)))
    width = max([narrowest, *(min(widest, len(filled(row))) for row in rows[count:])])
    dialect = Dialect(byte_of(separator), trim=layout.trim or _is_padded(head, separator, count))

    top = dialect.parse(head, most=count or 1, is_last=True)
    if top["fault"]:
        top = replace(dialect, quoted=False).parse(head, most=count or 1)
    # A row of data may well equal a lone name, or the numbers that pandas has for names.
    may_recur = header and narrowest > 1 and not all(map(str.isdecimal, header.names))
    dialect = replace(
        dialect,
        narrowest=narrowest,
        widest=widest,
        ragged=layout.ragged,
        suspect_lines=NEVER if layout.format == "csv" else _SUSPECT_LINES,
        headings=[list(map(_valid, filled(row))) for row in rows_of(top)] if may_recur else [],
    )
    first_line = 1 + (int(top["lines"][-1]) if len(top["lines"]) else top["lines_read"])
    if header is None:
        return Survey(separator, None, width, dialect, first_line, head, 1)
    body, body_line = head[top["bytes_read"] :], 1 + top["lines_read"]
    return Survey(separator, header.names, width, dialect, first_line, body, body_line)


def _separator_and_header(
    head: bytes, hint: str | None, layout: Layout, name: str
) -> tuple[str, Header | None, list[Row]]:
    """Also the first rows, among which the header is."""
    found = readings(head, layout, hint)
    is_named = layout.names and layout.header is not False
    named = named_header(found, head, layout.names) if is_named else None
    separator = named[0] if named else choose_separator(found, head, layout, name)
    rows = found.get(separator) or first_rows(head, separator)
    is_quoted = head.lstrip().startswith(b'"')
    if named:
        return separator, header_at(rows, named[1], is_quoted), rows
    return separator, find_header(rows, layout, is_quoted, name), rows


def _is_padded(head: bytes, separator: str, headings: int) -> bool:
    """Whether a space follows each separator of the header or of the first rows, or stands
    between a separator and a quoted cell."""
    exact = Dialect(byte_of(separator), trim=False)
    if exact.parse(head, (), headings + _PADDED_ROWS)["has_bare_quote"]:
        trimmed = replace(exact, trim=True).parse(head, (), headings + _PADDED_ROWS)
        if not (trimmed["has_bare_quote"] or trimmed["fault"]):
            return True
    rows = rows_of(exact.parse(head, most=headings or _PADDED_ROWS))[max(0, headings - 1) :]
    return bool(rows) and all(row[1:] and all(c.startswith(" ") for c in row[1:]) for row in rows)


def _valid(cell: str) -> str:
    return cell.encode("utf-8", "replace").decode()
