"""Text that users bring: small files, JSON, and the limits of both."""

import json
import os
from pathlib import Path
from typing import Any

MAX_LINE_BYTES = 1 << 27
"""For a line or a record that must be held whole."""
MAX_JSON_DEPTH = 200


def too_long(where: str, what: str = "line") -> ValueError:
    return ValueError(
        f"{where}: this {what} is longer than the limit of {MAX_LINE_BYTES >> 20} MiB; "
        "is the file in another format, or has it lost its line breaks or a quotation mark?"
    )


def too_deep(where: str) -> ValueError:
    return ValueError(f"{where}: this JSON is nested deeper than the limit of {MAX_JSON_DEPTH}")


def parse_json(text: str | bytes, name: str, **options: Any) -> Any:
    """`json.loads`, whose errors are all a ValueError that names the source."""
    try:
        value = json.loads(text, **options)
    except RecursionError:
        raise too_deep(name) from None
    except ValueError as error:
        raise ValueError(f"{name}: malformed JSON ({error})") from None
    # Python's own limit differs between its releases, and what walks the value later has a lower.
    level = [value] if isinstance(value, list | dict) else []
    for _ in range(MAX_JSON_DEPTH):
        if not level:
            return value
        members = (each.values() if isinstance(each, dict) else each for each in level)
        level = [each for group in members for each in group if isinstance(each, list | dict)]
    if level:
        raise too_deep(name)
    return value


def read_text(path: str | os.PathLike[str], encoding: str) -> str:
    """The file's text, without a byte-order mark and with every line ending as a line feed."""
    try:
        return Path(path).read_text(encoding).removeprefix("\ufeff")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise ValueError(
            f"{path}, line {line}: not {encoding} text; save it as UTF-8, "
            "or from Python pass `encoding=`"
        ) from None
