"""What a command ends with: a result to print, or an exit code."""

import json
import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from enum import IntEnum
from typing import Any

from .._io.spreadsheet import csv_lines
from .._utils.tables import Columns, Table, Tabular, columns_of, plain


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
    def of(
        cls, result: Tabular, data: Any = None, tables: Sequence[Table] = (), failure: str = ""
    ) -> "Output":
        """A result of the library. By default the JSON is its rows, and the text its own tables."""
        columns = result.to_columns()
        data = records(columns) if data is None else data
        return cls(data, text_of(tables or result.tables()), failure, columns=columns)

    @classmethod
    def of_each(cls, results: Sequence[Tabular], data: list[Any], columns: Columns) -> "Output":
        """The JSON is an array only if there are several."""
        text = text_of([table for result in results for table in result.tables()])
        return cls(data[0] if len(data) == 1 else data, text, columns=columns)

    @classmethod
    def of_facts(cls, data: dict[str, Any], *shown: dict[str, Any] | None) -> "Output":
        """Named values. The text is a table for each of `shown`, or else of them all."""
        text = text_of([_facts(values) for values in shown or [data] if values])
        return cls(data, text, columns=_fact_columns(data))

    @classmethod
    def of_file(cls, path: str, found: dict[str, Any], **in_json: Any) -> "Output":
        """What a command wrote. The details of a run's report are not shown."""
        shown = {"wrote": path, **found, "details": None}
        return cls.of_facts({"output": path, **found, **in_json}, shown)

    @classmethod
    def of_model(cls, summary: dict[str, Any], options: dict[str, Any], run: Any) -> "Output":
        report = None if run is None else asdict(run)
        data = {**summary, "options": options, "report": report}
        return cls.of_facts(data, summary, options, report)

    def json(self) -> str:
        return json.dumps(_without_nan(self.data), indent=2)

    def csv(self) -> str:
        rows = zip(*(_without_nan(plain(each)) for each in self.columns.values()), strict=True)
        return "\n".join(csv_lines([list(self.columns), *rows]))


def text_of(tables: Sequence[Table]) -> str:
    return "\n\n".join(table.text() for table in tables)


def records(columns: Columns) -> list[dict[str, Any]]:
    rows = zip(*map(plain, columns.values()), strict=True)
    return [dict(zip(columns, row, strict=True)) for row in rows]


def _without_nan(value: Any) -> Any:
    """JSON has no NaN, and a spreadsheet wants an empty cell."""
    if isinstance(value, dict):
        return {name: _without_nan(each) for name, each in value.items()}
    if isinstance(value, list | tuple):
        return list(map(_without_nan, value))
    return None if isinstance(value, float) and math.isnan(value) else value


def _fact_columns(values: dict[str, Any]) -> Columns:
    """Nested values as a row for each, with names such as report.loss.0."""

    def leaves(name: str, value: Any) -> Iterator[tuple[str, Any]]:
        if isinstance(value, dict | list | tuple):
            for key, each in value.items() if isinstance(value, dict) else enumerate(value):
                yield from leaves(f"{name}.{key}" if name else str(key), each)
        else:
            yield name, value

    return columns_of(("name", "value"), leaves("", values))


def _facts(values: dict[str, Any]) -> Table:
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
    return Table(rows, "<<")
