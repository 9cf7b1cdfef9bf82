"""The keys of items and nodes, which a model needs to be all strings or all integers."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np

from .._vocabulary import Vocabulary


def check_key_options(keys: object, null_values: object) -> None:
    if keys not in (None, int, str):
        raise ValueError(f"keys must be int or str, not {keys!r}")
    if isinstance(null_values, str):
        raise TypeError(f"null_values must be a list of strings, such as [{null_values!r}]")


def vocabulary_of(values: Sequence[Any], keys: type | None, noun: str) -> Vocabulary:
    """Different values as keys: integers if all are, and otherwise each one's `str`."""
    if set(map(type, values)) - {str, int}:
        values = [_plain(value) for value in values]
    converted: Sequence[Any]
    if keys is int:
        converted = [_integer(value, noun) for value in values]
    elif keys is None and all(type(v) is int and -(2**63) <= v < 2**63 for v in values):
        converted = values
    else:
        converted = list(map(str, values))
    if len(set(converted)) < len(values):
        key = Counter(converted).most_common(1)[0][0]
        first, second, *_ = (v for v, each in zip(values, converted, strict=True) if each == key)
        raise ValueError(f"the {noun}s {first!r} and {second!r} would both have the key {key!r}")
    return Vocabulary.from_keys(converted)


def _plain(value: Any) -> Any:
    if isinstance(value, tuple):
        return tuple(each.item() if isinstance(each, np.generic) else each for each in value)
    return value.decode("utf-8", "surrogateescape") if isinstance(value, bytes) else value


def _integer(value: Any, noun: str) -> int:
    if not re.fullmatch(r"[+-]?[0-9]{1,30}(\.0+)?", str(value)):
        raise ValueError(f"the {noun} {value!r:.80} is not an integer, as keys=int asks")
    return int(str(value).partition(".")[0])
