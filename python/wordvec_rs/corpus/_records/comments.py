"""The comment lines of delimited text."""

import re
from collections.abc import Iterator

# A spreadsheet's #N/A or #REF! is a cell of a row.
_SPREADSHEET_ERROR = rb"#N/A|#NAME\?|#[A-Z/0]+!"


def _pattern(text: bytes, marks: str) -> re.Pattern[bytes] | None:
    """A line break and the comment after it. None if the text can have no comment."""
    if not any(mark in text for mark in marks.encode()):
        return None
    starts = re.escape(marks.encode())
    return re.compile(rb"([\r\n])[ \t]*(?!%s)([%s][^\r\n]*)" % (_SPREADSHEET_ERROR, starts))


def without_comments(text: bytes, marks: str) -> bytes:
    """Their lines are left blank, so that the others keep their numbers."""
    pattern = _pattern(text, marks)
    return pattern.sub(rb"\1 ", b"\n" + text)[1:] if pattern else text


def like_hashtags(text: bytes, marks: str) -> Iterator[tuple[int, bytes]]:
    """The comments whose mark starts a word, each with its line from 0."""
    pattern, line, counted = _pattern(text, marks), 0, 0
    for found in pattern.finditer(b"\n" + text) if pattern else ():
        if re.match(r".\w", found[2].decode("utf-8", "replace")):
            line, counted = line + text.count(b"\n", counted, found.start()), found.start()
            yield line, found[2]
