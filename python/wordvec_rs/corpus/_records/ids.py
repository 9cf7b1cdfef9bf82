"""The ids of a column as numbers, with each id spelt one way."""

import math
import re
import unicodedata
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ... import _core
from ..._io.cells import NUMBER
from ..._io.text_files import parse_json
from .._columns import Column, Kind, Packed
from .values import MISSING, listed, missing_among, where_in

# How a spreadsheet and pandas write an integer whose last digits they have lost.
_ROUNDED = re.compile(r"\d[.,]\d+[eE]\+(1[1-9]|[2-9]\d)|(9\d{15}|\d{17,})\.0")


class Ids(NamedTuple):
    codes: NDArray[np.int32]
    """Each row's place in `keys`, or -1 if its id is missing."""
    keys: list[Any]
    """In the order of their first rows."""


def same_ids(keys: Sequence[Any]) -> list[Any]:
    """For each of these different keys, the one of them that it is another spelling of, or itself.

    Unicode composes an accent in two ways, and one null makes pandas write 10 as 10.0.
    """
    texts = _texts(keys)
    joined, same = "\n".join([*texts, ""]), {}
    if not unicodedata.is_normalized("NFC", joined):
        first = {text: text for text in texts}
        same = {text: first.setdefault(unicodedata.normalize("NFC", text), text) for text in texts}
    elif ".0\n" in joined and all(NUMBER.fullmatch(t) or t in MISSING or not t for t in texts):
        known = set(texts)
        same = {t: t[:-2] for t in texts if t.endswith(".0") and t[:-2] in known}
    return [same.get(key, key) for key in keys] if same else list(keys)


def _texts(keys: Sequence[Any]) -> Sequence[str]:
    return keys if set(map(type, keys)) == {str} else [key for key in keys if type(key) is str]


def encode_ids(
    columns: Sequence[Column], noun: str = "id", missing: Iterable[str] | None = None
) -> Ids:
    """Numbers the different ids in the batches of a field. `missing` replaces `MISSING`."""
    if dense := _dense_integers(columns):
        return dense
    numbering = _Numbering(noun)
    codes, keys, families = numbering.joined([numbering.add(column) for column in columns])
    plain = keys if families <= {"text", "int64"} else _plain(keys, codes, columns, noun)
    nulls: set[Any] = {None, ""}
    if any(column.is_cells for column in columns):
        plain = _checked_cells(plain, codes, columns, noun)
        nulls |= missing_among(plain, missing)
    if "int64" not in families or len(families) > 1:
        plain = same_ids(plain)
    if plain == keys and len(families) < 2 and nulls.isdisjoint(keys) and not numbering.has_gaps:
        return Ids(codes, keys)
    first = np.full(len(keys) + 1, len(codes))
    first[codes[::-1]] = np.arange(len(codes))[::-1]
    places: dict[Any, int] = {}
    renumbered = np.full(len(keys) + 1, -1, np.int32)
    for code in np.argsort(first[:-1])[: np.count_nonzero(first[:-1] < len(codes))].tolist():
        if plain[code] not in nulls:
            renumbered[code] = places.setdefault(plain[code], len(places))
    return Ids(renumbered[codes], list(places))


def _dense_integers(columns: Sequence[Column]) -> Ids | None:
    """Integers that span no more values than there are rows index an array, without hashing."""
    parts = []
    for column in filter(len, columns):
        typed = None if column.array is None else column.array.numbers()
        if typed is None or typed.dtype.kind != "i" or np.ma.is_masked(typed):
            return None
        parts.append(typed.data)
    if not parts:
        return None
    low, rows = min(int(part.min()) for part in parts), sum(map(len, parts))
    if (span := max(int(part.max()) for part in parts) - low + 1) > rows:
        return None
    code_of, codes, done = np.full(span, -1, np.int32), np.empty(rows, np.int32), 0
    keys: list[int] = []
    for part in parts:
        places = part.astype(np.int64, copy=False) - low
        found = code_of.take(places, out=codes[done : (done := done + len(part))], mode="clip")
        if len(unseen := np.flatnonzero(found < 0)):
            new, firsts = np.unique(places[unseen], return_index=True)
            new = new[np.argsort(firsts)]
            code_of[new] = np.arange(len(keys), len(keys) + len(new))
            keys += (new + low).tolist()
            found[unseen] = code_of[places[unseen]]
    return Ids(codes, keys)


class _Numbering:
    """Numbers values in a table for each family: text, JSON, each kind of number, and objects."""

    def __init__(self, noun: str) -> None:
        self._noun = noun
        self._packed: dict[str, _core.Distinct] = {}
        self._objects: dict[Any, int] = {}
        self.has_gaps = False
        """Whether a null may have left behind a value that no row has."""

    def add(self, column: Column) -> tuple[str, NDArray[np.int32]]:
        array = column.array
        if array is not None and (typed := array.numbers()) is not None:
            return self._add_numbers(typed, column)
        if array is not None and (distinct := array.distinct()) is not None:
            places, different = distinct
            codes = np.append(self._add_objects(different, column), np.int32(-1))
            return "objects", codes[places]
        values = column.values
        if not isinstance(values, Packed) and set(map(type, values)) <= {str, type(None)}:
            values = Packed.of_strings(values)
        if not isinstance(values, Packed) or not values.is_scalar:
            return "objects", self._add_objects(column.to_list(), column)
        is_json = (values.kinds == Kind.OTHER).any()
        if is_json and (values.kinds == Kind.TEXT).any():
            return "objects", self._add_objects(column.to_list(), column)
        family, is_null = "json" if is_json else "text", values.kinds <= Kind.NULL
        return family, self._add_packed(family, values.data, values.bounds, is_null)

    def _add_packed(self, family: str, data: Any, bounds: Any, is_null: Any) -> NDArray[np.int32]:
        codes = self._packed.setdefault(family, _core.Distinct()).add(data, bounds)
        if is_null.any():
            codes[is_null], self.has_gaps = -1, True
        return codes

    def _add_numbers(self, typed: Any, column: Column) -> tuple[str, NDArray[np.int32]]:
        values, is_null = typed.data, np.ma.getmaskarray(typed)
        if values.dtype.kind == "f":
            is_null = is_null | np.isnan(values)
            values = np.where(is_null, 0, values)
            is_exact = abs(values) < 2.0 ** (min(np.finfo(values.dtype).nmant, 52) + 1)
            for row in np.flatnonzero(~is_exact | (values != np.floor(values)))[:1]:
                raise _inexact(values[row].item(), self._noun, column.where(int(row)))
        family = "uint64" if values.dtype == np.uint64 else "int64"
        data = np.ascontiguousarray(values, family).view(np.uint8)
        return family, self._add_packed(family, data, None, is_null)

    def _add_objects(self, values: list[Any], column: Column) -> NDArray[np.int32]:
        places = self._objects
        try:
            return np.array([places.setdefault(value, len(places)) for value in values], np.int32)
        except TypeError:
            row, value = next((r, v) for r, v in enumerate(column.to_list()) if not v.__hash__)
            raise _not_one_id(value, self._noun, column.where(row)) from None

    def joined(
        self, parts: list[tuple[str, NDArray[np.int32]]]
    ) -> tuple[NDArray[np.int32], list[Any], set[str]]:
        """The codes of all batches, the keys of one family after another, and the families."""
        keys, starts = list(self._objects), {"objects": 0}
        for family, table in self._packed.items():
            data, offsets = table.values()
            starts[family] = len(keys)
            keys += (
                data.view(family).tolist() if "int" in family else _core.unpack_texts(data, offsets)
            )
            if family == "json":
                texts = (text or "null" for text in keys[starts[family] :])
                keys[starts[family] :] = parse_json(f"[{','.join(texts)}]", f"a {self._noun}")
        codes = [np.where(c < 0, c, c + starts[f]) if starts[f] else c for f, c in parts]
        return np.concatenate([np.empty(0, np.int32), *codes]), keys, {f for f, _ in parts}


def _first_where(code: int, codes: NDArray[np.int32], columns: Sequence[Column]) -> str:
    return where_in(columns, int(np.argmax(codes == code)))


def _plain(keys: list[Any], codes: Any, columns: Sequence[Column], noun: str) -> list[Any]:
    """Python's own values, with whole floats as integers and NaN as None."""
    plain = list(keys)
    for code, key in enumerate(keys if set(map(type, keys)) - {int, str} else ()):
        bits = np.finfo(key).nmant + 1 if isinstance(key, np.floating) else 53
        key = plain[code] = key.item() if isinstance(key, np.generic) else key
        if isinstance(key, list | dict):
            raise _not_one_id(key, noun, _first_where(code, codes, columns))
        if isinstance(key, float):
            if not (math.isnan(key) or (key.is_integer() and abs(key) < 2**bits)):
                raise _inexact(key, noun, _first_where(code, codes, columns))
            plain[code] = None if math.isnan(key) else int(key)
    return plain


def _checked_cells(keys: list[Any], codes: Any, columns: Sequence[Column], noun: str) -> list[Any]:
    """Without spaces around them. Refuses the cells that are surely no ids."""
    joined = "\0".join(["", *_texts(keys), ""])
    if not any(sign in joined for sign in ("\n", "\r", "\0[", "\0 ", " \0", "e+", "E+", ".0\0")):
        return keys
    for code, key in enumerate(keys):
        if type(key) is not str:
            continue
        if "\n" in key.strip() or "\r" in key.strip():
            raise ValueError(
                f"{_first_where(code, codes, columns)}: the {noun} {key!r:.60} holds a line "
                "break; a stray quotation mark must be doubled, and its cell quoted"
            )
        if (values := listed(key)) is not None and (len(values) > 1 or "'" in key or '"' in key):
            raise _not_one_id(key, noun, _first_where(code, codes, columns))
        if _ROUNDED.fullmatch(key):
            raise _inexact(key, noun, _first_where(code, codes, columns))
    return [key.strip() if type(key) is str else key for key in keys]


def _not_one_id(value: Any, noun: str, where: str) -> Exception:
    kind = ValueError if isinstance(value, str) else TypeError
    return kind(f"{where}: each row must hold one {noun}, not a list such as {value!r:.60}")


def _inexact(value: Any, noun: str, where: str) -> ValueError:
    return ValueError(
        f"{where}: the {noun} {value!r} is a float that may not be an exact id; "
        "give ids as strings or integers"
    )
