"""The keys of documents: their numbers, a list, or a field of their records."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any

import numpy as np

from .._utils.arrays import plain_list
from .._utils.resources import Resources
from .._vocabulary import Vocabulary
from ..corpus import Column, Reading, read_columns
from .encoder import Texts


def read_keyed(
    source: Any,
    keys: Any,
    reading: dict[str, Any],
    resources: Resources,
    read: Callable[[Any, dict[str, Any]], Texts],
) -> tuple[Texts, Vocabulary]:
    """The texts that `read` makes of the source and the reading options, and their keys."""
    if isinstance(keys, bool) or not isinstance(keys, str | int):
        listed = None if keys is None else _listed(keys)
        corpus = read(source, reading)
        return corpus, _one_for_each(corpus.documents, listed)
    if "field" not in reading:
        raise ValueError(
            f"keys={keys!r} names a field of records, so field= must name that of their text"
        )
    found: list[Any] = []
    splitting = {n: reading[n] for n in reading if n not in ("field", "format", "encoding")}
    corpus = read(_texts(source, keys, reading, resources, found), splitting)
    return corpus, _one_for_each(corpus.documents, _listed(found))


def _texts(
    source: Any,
    key_field: str | int,
    reading: Mapping[str, Any],
    resources: Resources,
    keys: list[Any],
) -> Iterator[Column]:
    """The records' texts, with their keys put in `keys`. A stream can be read only once."""
    how = Reading(**{name: value for name, value in reading.items() if name != "phrases"})
    for texts, column in read_columns(source, [reading["field"], key_field], how, resources):
        keys.extend(keys_in(column, key_field))
        yield texts


def keys_in(column: Column, field: str | int) -> list[Any]:
    values = column.to_list()
    if column.is_cells:
        values = [value and value.strip() for value in values]
    for place, key in enumerate(values):
        if key is None or key == "":
            raise ValueError(f"{column.where(place)} has no key in the field {field!r}")
    return values


def _listed(keys: Any) -> Vocabulary:
    if isinstance(keys, bytes | set | frozenset) or not hasattr(keys, "__iter__"):
        raise TypeError(
            "keys must be a list with a key for each document, in order, or a field, "
            f"not {type(keys).__name__}"
        )
    try:
        return Vocabulary.from_keys(plain_list(keys))
    except ValueError as error:
        raise ValueError(f"each document needs a key of its own: {error}") from None


def _one_for_each(documents: int, given: Vocabulary | None) -> Vocabulary:
    if given is None:
        return Vocabulary.from_integers(np.arange(documents, dtype=np.int64))
    if len(given) != documents:
        raise ValueError(
            f"there are {len(given):,} keys for {documents:,} documents; a document is a record, "
            "an element of a list, one of several files, or else a line, and empty ones count"
        )
    return given
