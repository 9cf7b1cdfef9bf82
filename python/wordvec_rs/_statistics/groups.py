"""A user's label for each document, from a list or a field, as numbers."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Mapping, Set
from typing import Any, NamedTuple

import numpy as np

from .._utils.arrays import Rows
from ..corpus import Corpus
from ..corpus._records import Field, Layout, missing_among, read_columns, same_ids


class Labels(NamedTuple):
    names: list[Any]
    codes: Rows
    """For each document, its label's place in `names`, or -1 if it has none."""


def encode_labels(
    name: str, given: Any, documents: int, order: Iterable[Any] | None = None
) -> Labels:
    """Names are in `order`, in that of a pandas category, or sorted. None and NaN are no label."""
    if isinstance(given, str | bytes | Mapping | Set) or not isinstance(given, Iterable):
        raise TypeError(
            f"{name} must be a list with a label for each document, not a {type(given).__name__}"
        )
    labels = [_plain(label) for label in given]
    if len(labels) != documents:
        raise ValueError(
            f"{name} has {len(labels):,} labels, and the corpus has {documents:,} documents. A "
            "document is a file of a folder, an item of a list, a record, or a line of a lone file"
        )
    try:
        present = dict.fromkeys(label for label in labels if label is not None)
    except TypeError as error:
        raise TypeError(f"{name} must hold labels such as strings or numbers ({error})") from None
    if order is not None:
        names = list(dict.fromkeys(map(_plain, order)))
        if absent := [label for label in names if label not in present]:
            raise ValueError(f"order names {absent[0]!r}, which is the label of no document")
    elif (categories := getattr(getattr(given, "dtype", None), "categories", None)) is not None:
        names = [label for label in map(_plain, categories) if label in present]
    else:
        try:
            names = sorted(present)
        except TypeError:
            names = list(present)
    places = {label: place for place, label in enumerate(names)}
    return Labels(names, np.array([places.get(label, -1) for label in labels], np.int64))


def encode_units(units: Any, documents: int) -> Rows:
    """The number of each document's unit of sampling, which by default is the document itself."""
    if units is None:
        return np.arange(documents)
    codes = encode_labels("units", units, documents).codes
    if codes.min() < 0:
        raise ValueError(f"units has no label for document {codes.argmin()}")
    return codes


def field_labels(source: Any, field: Field, options: Mapping[str, Any]) -> list[Any]:
    """Each record's value in a field, in a second pass over the source."""
    if options.get("field") is None or isinstance(source, Corpus | Iterator):
        raise TypeError(
            f"give a label for each document. {field!r} can name a field only of records that are "
            "read with field=, from a table or a file that can be read twice"
        )
    given = {name: options[name] for name in ("format", "encoding", "errors") if options.get(name)}
    batches = read_columns(source, [field], Layout(**given))
    return as_labels([value for [column] in batches for value in column.to_list()])


def as_labels(values: list[Any]) -> list[Any]:
    """Values from a file, with None for an empty cell or NA, and one spelling for each label."""
    texts = dict.fromkeys(value for value in values if isinstance(value, str))
    known = sorted(texts.keys() - missing_among(texts) - {""})
    labels = dict(zip(known, numbered(same_ids(known)), strict=True))
    return [labels.get(value) if isinstance(value, str) else value for value in values]


def numbered(labels: list[Any]) -> list[Any]:
    """Text that is all whole numbers as integers, so that 9 sorts before 10."""
    texts = {label for label in labels if isinstance(label, str)}
    if all(re.fullmatch(r"(0|-?[1-9][0-9]{0,17})(\.0)?", text) for text in texts):
        return [int(each.removesuffix(".0")) if each in texts else each for each in labels]
    return labels


def _plain(label: Any) -> Any:
    """A NumPy scalar as Python's, and any kind of missing value as None."""
    if isinstance(label, np.generic) and not isinstance(label, np.datetime64):
        label = label.item()
    is_missing = type(label).__name__ == "NAType" or (label != label) is True
    return None if is_missing or (isinstance(label, np.datetime64) and np.isnat(label)) else label
