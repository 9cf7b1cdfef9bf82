"""What a command ends with: a result to print, or an exit code."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from enum import IntEnum
from typing import Any

from .._io.spreadsheet import csv_lines
from .._utils.tables import Columns, Table, columns_of, plain


class Exit(IntEnum):
    OK = 0
    USAGE = 2
    BAD_DATA = 3
    UNKNOWN_WORD = 4
    FILE = 5
    MEMORY = 6
    DIVERGED = 7
    MISSING_EXTRA = 8
    GATE = 9
    INTERRUPTED = 130
    BROKEN_PIPE = 141


class UsageError(Exception):
    """The flags make no sense, whatever the files hold."""


@contextmanager
def checking_flags() -> Iterator[None]:
    """Around a check that reads no file, whose errors are therefore the flags' fault."""
    try:
        yield
    except (ValueError, TypeError) as error:
        raise UsageError(*error.args) from error


@dataclass(frozen=True)
class Output:
    data: Any
    """What --json prints."""
    text: str
    failure: str = ""
    """Why the result does not pass the check that the user asked for."""
    columns: Columns = field(default_factory=dict, kw_only=True)
    """What --csv prints."""

    @classmethod
    def of_facts(cls, data: dict[str, Any], *shown: dict[str, Any] | None) -> "Output":
        """Named values. The text is a table for each of `shown`, or else of them all."""
        text = "\n\n".join(facts(values) for values in shown or [data] if values)
        return cls(data, text, columns=fact_columns(data))

    def json(self) -> str:
        return json.dumps(self.data, indent=2)

    def csv(self) -> str:
        rows = zip(*map(plain, self.columns.values()), strict=True)
        return "\n".join(csv_lines([list(self.columns), *rows]))


def fact_columns(values: dict[str, Any]) -> Columns:
    """Nested values as a row for each, with names such as report.loss.0."""

    def leaves(name: str, value: Any) -> Iterator[tuple[str, Any]]:
        if isinstance(value, dict | list | tuple):
            for key, each in value.items() if isinstance(value, dict) else enumerate(value):
                yield from leaves(f"{name}.{key}" if name else str(key), each)
        else:
            yield name, value

    return columns_of(("name", "value"), leaves("", values))


def facts(values: dict[str, Any]) -> str:
    """Nested values as rows of a name and a value."""

    def show(value: Any) -> str:
        if isinstance(value, dict):
            return ", ".join(f"{name} {show(each)}" for name, each in value.items())
        if isinstance(value, list | tuple):
            shown = value if len(value) <= 10 else [*value[:5], "...", *value[-5:]]
            return " ".join(map(show, shown))
        if isinstance(value, float):
            return f"{value:.4g}"
        return f"{value:,}" if type(value) is int else str(value)

    rows = [(name, show(value)) for name, value in values.items() if value not in (None, [], {})]
    return Table(rows, "<<").text()
