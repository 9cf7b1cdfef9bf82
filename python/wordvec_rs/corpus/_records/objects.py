"""Records that each name their own fields: JSON Lines, a JSON array, and dicts."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cached_property, partial
from itertools import chain, islice
from typing import Any

from ... import _core
from ..._io.text_files import MAX_LINE_BYTES, parse_json, too_deep, too_long
from ..._utils.resources import Resources
from .._columns import Column, Kind, Packed, mended, numbered
from .._fields import Field, find_fields, no_such_field
from .._files import CHUNK_BYTES, File
from .._text import Piece, line_runs, text_chunks
from .layout import Layout
from .table import RECORDS_PER_BATCH, Batches, Table

_RECORDS_NAMED = 100
# A field that none of this many records has is taken to be misspelt.
RECORDS_SEARCHED = 100_000
_BATCHES_HELD = 64
_SPACE = re.compile(r"\s*")


class _Objects(Table):
    """Their names are those of the first records, and later ones may have more."""

    def own_columns(self, fields: Sequence[Field]) -> Batches:
        keys = list(map(self.key_of, fields))
        unseen, records = set(keys), 0
        # The first batches wait, or else a caller would complain of nulls in a misspelt field.
        held: list[list[Column]] = []
        for number, (batch, seen) in enumerate(self._batches(keys, unseen)):
            unseen -= seen
            records += len(batch[0])
            if unseen and records > RECORDS_SEARCHED:
                break
            held.append(batch)
            if not unseen or number >= _BATCHES_HELD:
                yield from held
                held.clear()
        if unseen and records:
            raise no_such_field(min(map(str, unseen)), self.names or [], self.name)

    def key_of(self, field: Field) -> Any:
        return field if isinstance(field, str) else self._key_at(field)

    def _key_at(self, place: int) -> Any:
        names = self.own_names or []
        return names[find_fields([place], names, self.name)[0]]

    def _batches(
        self, keys: list[Any], sought: set[Any]
    ) -> Iterator[tuple[list[Column], set[Any]]]:
        """Each batch, with the sought keys that some record of it has."""
        raise NotImplementedError


class Dicts(_Objects):
    def __init__(self, records: Iterator[Any], name: str, errors: str) -> None:
        first = list(islice(records, _RECORDS_NAMED))
        self.name, self._records, self._errors = name, chain(first, records), errors
        self._keys = list(dict.fromkeys(chain.from_iterable(first)))

    @property
    def own_names(self) -> list[str]:
        return list(map(str, self._keys))

    def _key_at(self, place: int) -> Any:
        return place if place in self._keys else super()._key_at(place)

    def _batches(
        self, keys: list[Any], sought: set[Any]
    ) -> Iterator[tuple[list[Column], set[Any]]]:
        done = 0
        while batch := list(islice(self._records, RECORDS_PER_BATCH)):
            where = numbered(f"{self.name}, record", done)
            values = [mended([record.get(key) for record in batch], self._errors) for key in keys]
            seen = {key for key in sought if any(key in record for record in batch)}
            yield [Column(each, where) for each in values], seen
            done += len(batch)


class JsonLines(_Objects):
    def __init__(self, file: File, layout: Layout, resources: Resources) -> None:
        self.name, self._workers = file.name, resources.workers
        size = max(CHUNK_BYTES, min(3 * CHUNK_BYTES * self._workers, resources.memory_limit // 32))
        errors = "replace" if "surr" in layout.errors else layout.errors
        self._runs = line_runs(file, layout.encoding, errors, size)
        self._first = next(self._runs)

    @cached_property
    def own_names(self) -> list[str]:
        names: dict[str, Any] = {}
        lines = re.finditer(rb"[^\r\n]+", self._first.text.data)
        for line in islice(lines, _RECORDS_NAMED):
            with suppress(ValueError, AttributeError):
                names |= dict.fromkeys(parse_json(bytes(line[0]), self.name).keys())
        return list(names)

    def _batches(
        self, keys: list[Any], sought: set[Any]
    ) -> Iterator[tuple[list[Column], set[Any]]]:
        for _, _, columns in self.parsed(keys):
            pairs = zip(keys, columns, strict=True)
            yield columns, {key for key, own in pairs if key in sought and present(own).any()}

    def parsed(self, keys: list[Any]) -> Iterator[tuple[Piece, Any, list[Column]]]:
        """Batch by batch: some text, where the records start in it, and a column for each key."""
        distinct = list(dict.fromkeys(keys))
        for run in chain([self._first], self._runs):
            for starts, arrays, error in _core.parse_json_lines(run.text, distinct, self._workers):
                if error:
                    raise ValueError(
                        f"{run.where(error[0])}: this record is malformed ({error[1]}); "
                        "in JSON Lines, each line holds one whole JSON object"
                    )
                packed = {key: Packed(**each) for key, each in zip(distinct, arrays, strict=True)}
                where = partial(_line_at, run, starts)
                if len(starts) == 1 and run is self._first and _is_by_column(packed.values()):
                    raise ValueError(
                        f"{self.name} holds a table column by column, as pandas' to_json writes "
                        'it by default; write it with orient="records"'
                    )
                if len(starts):
                    yield run, starts, [Column(packed[key], where) for key in keys]


def present(column: Column) -> Any:
    """Whether each record of JSON Lines has the field, if only as a null."""
    assert isinstance(column.values, Packed)
    return column.values.kinds != Kind.ABSENT


def _is_by_column(fields: Iterable[Packed]) -> bool:
    found = [field for field in fields if field.kinds[0] != Kind.ABSENT]
    return bool(found) and all(map(_by_row, found))


def _by_row(field: Packed) -> bool:
    """Whether a record's value is an object whose keys are the numbers of rows."""
    return field.kinds[0] == Kind.OTHER and bool(re.match(rb'\{"\d+":', field.data[:32].tobytes()))


def _line_at(run: Piece, starts: Any, record: int) -> str:
    return run.where(int(starts[record]))


def json_array(file: File, layout: Layout) -> Iterator[Mapping[str, Any]]:
    """The objects of a JSON array, which is parsed one object at a time."""
    text = _Window(text_chunks(file, layout.encoding, layout.errors), file.name)
    text.take("[")
    mark = text.take("]") if text.peek() == "]" else ","
    while mark == ",":
        if text.peek() != "{":
            raise ValueError(f"{text.where()}: this is not a JSON array of objects")
        yield text.take_object()
        mark = text.take(",]")
    if text.peek():
        raise ValueError(f"{text.where()}: malformed JSON (text after the array)")


class _Window:
    """The part of a JSON text that is being parsed."""

    def __init__(self, chunks: Iterable[str], name: str) -> None:
        self._chunks, self._name, self._decode = iter(chunks), name, json.JSONDecoder().raw_decode
        self._text, self._at, self._line = "", 0, 1

    def where(self, at: int | None = None) -> str:
        line = self._line + self._text.count("\n", 0, self._at if at is None else at)
        return f"{self._name}, line {line}"

    def _widen(self) -> bool:
        """Doubles what is left, so that a long object is parsed only a few times."""
        rest = self._text[self._at :]
        if len(rest) > MAX_LINE_BYTES:
            raise too_long(self.where(), "record")
        more = list(islice(self._chunks, 1 + min(len(rest) // CHUNK_BYTES, 32)))
        if more:
            self._line += self._text.count("\n", 0, self._at)
            self._text, self._at = "".join([rest, *more]), 0
        return bool(more)

    def peek(self) -> str:
        """The next character that is not whitespace, or nothing at the end."""
        while True:
            self._at = _SPACE.match(self._text, self._at).end()  # type: ignore[union-attr]
            if self._at < len(self._text) or not self._widen():
                return self._text[self._at : self._at + 1]

    def take(self, marks: str) -> str:
        if not (mark := self.peek()) or mark not in marks:
            raise ValueError(f"{self.where()}: malformed JSON (expected one of {marks})")
        self._at += 1
        return mark

    def take_object(self) -> Any:
        while True:
            try:
                value, self._at = self._decode(self._text, self._at)
            except RecursionError:
                raise too_deep(self.where()) from None
            except json.JSONDecodeError as error:
                may_be_cut = len(self._text) - error.pos < 16 or "Unterminated" in error.msg
                if not (may_be_cut and self._widen()):
                    message = f"{self.where(error.pos)}: malformed JSON ({error.msg})"
                    raise ValueError(message) from None
            else:
                return value
