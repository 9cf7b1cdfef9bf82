"""The arguments `among`, `exclude` and `missing`, as rows."""

import re
import reprlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray

from .._utils.arrays import Rows
from .._utils.validation import check_choice, check_count
from .._vocabulary import Vocabulary
from .index import Word, Words, as_list

Mask: TypeAlias = NDArray[np.bool_]
Among: TypeAlias = int | Iterable[Word] | Mask | None
Exclude: TypeAlias = Words | Iterable[Iterable[Word]] | None
Missing: TypeAlias = Literal["error", "skip"]

MISSING = ("error", "skip")
_NO_ROWS = np.empty(0, np.int64)
_INTEGER = re.compile(r"\s*[-+]?\d+(\.0*)?\s*")


def choose(
    vocabulary: Vocabulary, among: Among, name: str, missing: Missing = "error"
) -> tuple[int, Rows | None]:
    """How many rows some words, a mask or a number stand for, and which, unless the first."""
    check_choice("missing", missing, MISSING)
    if among is None:
        return len(vocabulary), None
    if isinstance(among, int | float | np.number | np.bool_):
        return min(len(vocabulary), check_count(name, among)), None
    given: Any = np.asarray(among) if hasattr(among, "__array__") else as_list(among)
    if np.ndim(given[:1]) == 1 and len(given) and isinstance(given[0], bool | np.bool_):
        mask = np.asarray(given)
        if mask.dtype != bool or len(mask) != len(vocabulary):
            raise ValueError(
                f"{name} as a mask needs True or False for each of the {len(vocabulary):,} rows, "
                f"not {len(mask):,} values of type {mask.dtype}; model.mask(words) makes one"
            )
    elif len(given) or missing == "skip":
        mask = mask_of(vocabulary, given, missing)
    else:
        raise ValueError(f"{name} is an empty list")
    rows = np.flatnonzero(mask).astype(np.int64, copy=False)
    return len(rows), rows


def mask_of(vocabulary: Vocabulary, words: Words, missing: Missing) -> Mask:
    check_choice("missing", missing, MISSING)
    listed = as_list(words)
    rows = find_keys(vocabulary, listed) if missing == "skip" else vocabulary.rows_of(listed)
    mask = np.zeros(len(vocabulary), bool)
    mask[rows[rows >= 0]] = True
    return mask


def find_keys(vocabulary: Vocabulary, keys: Sequence[Any]) -> Rows:
    """The keys' rows, or -1. 17 is never "17", so to pass it over as unknown would hide a mistake.

    None and NaN mark gaps, and among integers a name such as "<pad>" is only unknown.
    """
    rows = vocabulary.find_all(keys)
    unknown = [keys[place] for place in (rows < 0).nonzero()[0].tolist()]
    if not unknown:
        return rows
    if vocabulary.is_text:
        wrong = [key for key in unknown if not isinstance(key, str)]
    else:
        wrong = [key for key in unknown if not hasattr(key, "__index__")]
        if len(wrong) < len(keys):
            wrong = [key for key in wrong if not isinstance(key, str) or _INTEGER.fullmatch(key)]
    for key in wrong:
        if key is not None and not (isinstance(key, float) and key != key):
            raise _wrong_kind(vocabulary, key)
    return rows


def _wrong_kind(vocabulary: Vocabulary, key: object) -> TypeError:
    kind, advice = "integers", "pass integers"
    if vocabulary.is_text:
        kind, advice = "strings", "pass strings"
        if hasattr(key, "__index__"):
            advice += ", or load the model with keys=int"
    return TypeError(
        f"the model's keys are {kind}, not the {type(key).__name__} {key!r:.80}; {advice}"
    )


@dataclass(frozen=True)
class Exclusions:
    """The rows that no query may get, or those that each query may not. -1 is no row."""

    rows: Rows
    starts: Rows | None = None
    """Query q has `rows[starts[q]:starts[q + 1]]`. None means that `rows` is for every query."""

    @classmethod
    def of(cls, vocabulary: Vocabulary, exclude: Exclude) -> "Exclusions":
        if exclude is None:
            return cls(_NO_ROWS)
        words = as_list(exclude)
        if not any(map(_is_list, set(map(type, words)))):
            return cls(find_keys(vocabulary, words))
        if not all(_is_list(type(each)) for each in words):
            raise TypeError(
                "exclude must be a list of words, or a list of words for each query, "
                f"not a mixture: {reprlib.repr(words)}"
            )
        lists = list(map(as_list, words))
        rows = find_keys(vocabulary, list(chain.from_iterable(lists)))
        return cls(rows, np.cumsum([0, *map(len, lists)]))

    def require_queries(self, count: int) -> None:
        if self.starts is not None and len(self.starts) - 1 != count:
            raise ValueError(
                f"exclude has {len(self.starts) - 1:,} lists, and must have one for each query, "
                f"of which there are {count:,}; one flat list applies to every query"
            )

    def of_queries(self, run: slice) -> "Exclusions":
        if self.starts is None:
            return self
        return replace(self, starts=self.starts[run.start : run.stop + 1])

    def for_all(self) -> Rows:
        return self.rows if self.starts is None else _NO_ROWS

    def for_each(self) -> tuple[Rows, Rows]:
        """Queries, and a row that each may not get."""
        if self.starts is None:
            return _NO_ROWS, _NO_ROWS
        return owners(np.diff(self.starts)), self.rows[self.starts[0] : self.starts[-1]]


def owners(lengths: Any) -> Rows:
    """For lists of these lengths laid end to end, the list that each element belongs to."""
    return np.repeat(np.arange(len(lengths), dtype=np.int64), lengths)


def _is_list(kind: type) -> bool:
    return issubclass(kind, Iterable) and not issubclass(kind, str | bytes)
