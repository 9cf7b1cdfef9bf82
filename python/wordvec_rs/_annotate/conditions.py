"""Which rows are kept: those that meet every condition, and of those perhaps only a top share."""

import math
import operator
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from .._utils.arrays import Doubles
from ..corpus._fields import listing
from .scorers import NewColumn, as_written

Mask: TypeAlias = NDArray[np.bool_]
Keys: TypeAlias = NDArray[np.uint64]

_COMPARISON = re.compile(r"\s*(.+?)\s*(>=|<=|!=|==?|>|<)\s*(.+?)\s*")
_SHARE = re.compile(r"\s*(.+?)\s+(top|bottom)\s*(\d+\.?\d*|\.\d+)\s*%\s*")
_OPERATORS = {">=": operator.ge, ">": operator.gt, "<=": operator.le, "<": operator.lt}
_EXAMPLES = '"language = en,de", "quality >= 0.5" or "quality top 10%"'
_DIGIT_BITS = 16


class Comparison(NamedTuple):
    column: int
    sign: str
    value: float | list[int]
    """A number, or the numbers of some labels."""

    def holds(self, values: Doubles) -> Mask:
        own = values[:, self.column]
        if isinstance(self.value, list):
            return np.isin(own, self.value, invert=self.sign == "!=") & ~np.isnan(own)
        return np.asarray(_OPERATORS[self.sign](own, self.value))


class Share(NamedTuple):
    column: int
    is_top: bool
    size: Fraction


class Cut(NamedTuple):
    """Where a share ends in one shard: rows above `key` are in, and those at it before `row`."""

    key: int
    row: int


@dataclass(frozen=True)
class Conditions:
    columns: list[NewColumn]
    comparisons: list[Comparison]
    share: Share | None

    @classmethod
    def of(cls, keep: str | Iterable[str] | None, columns: list[NewColumn]) -> "Conditions":
        texts = [] if keep is None else list(keep) if isinstance(keep, list | tuple) else [keep]
        parsed = [_parsed(text, columns) for text in texts]
        if len(shares := [each for each in parsed if isinstance(each, Share)]) > 1:
            raise ValueError("keep takes one top or bottom share; annotate again for another")
        comparisons = [each for each in parsed if isinstance(each, Comparison)]
        return cls(columns, comparisons, next(iter(shares), None))

    def kept(self, values: Doubles, first_row: int, cut: Cut | None) -> Mask:
        if cut is None:
            return self._passed(values)
        keys, is_early = self._keys(values), np.arange(len(values)) < cut.row - first_row
        return np.asarray((keys > np.uint64(cut.key)) | (keys == np.uint64(cut.key)) & is_early)

    def cuts(self, shards: Sequence[Callable[[], Iterator[Doubles]]]) -> list[Cut]:
        """Each function reads a shard's values. The share is exact, and of equal values it takes
        the first. Its last key is found a digit at a time, from a count of each digit."""
        assert self.share is not None
        key, wanted, digits = 0, None, 1 << _DIGIT_BITS
        for shift in reversed(range(0, 64, _DIGIT_BITS)):
            counts = np.zeros(digits, np.int64)
            for keys in (self._keys(values) for read in shards for values in read()):
                heads = keys[keys > 0] >> np.uint64(shift)
                heads = heads[heads >> np.uint64(_DIGIT_BITS) == np.uint64(key)]
                found = np.bincount(heads.astype(np.uint16))
                counts[: len(found)] += found
            if wanted is None and not (wanted := math.ceil(self.share.size * int(counts.sum()))):
                return [Cut(0, 0)] * len(shards)
            digit = digits - 1 - int(np.searchsorted(counts[::-1].cumsum(), wanted))
            key, wanted = key * digits + digit, wanted - int(counts[digit + 1 :].sum())
        assert wanted is not None
        cuts = []
        for read in shards:
            first = end = 0
            for values in read() if wanted else ():
                tied = np.flatnonzero(self._keys(values) == np.uint64(key))[:wanted]
                end = first + int(tied[-1]) + 1 if len(tied) else end
                first, wanted = first + len(values), wanted - len(tied)
            cuts.append(Cut(key, end))
        return cuts

    def _passed(self, values: Doubles) -> Mask:
        passed, written = np.ones(len(values), bool), as_written(values, self.columns)
        for comparison in self.comparisons:
            passed &= comparison.holds(written)
        return passed

    def _keys(self, values: Doubles) -> Keys:
        """Integers in the order in which the share takes its rows, and 0 for one that it cannot."""
        assert self.share is not None
        own = values[:, self.share.column] * (1 if self.share.is_top else -1) + 0.0
        bits, sign = own.view(np.uint64), np.uint64(1 << 63)
        keys = np.where(own < 0, ~bits, bits | sign)
        keys[np.isnan(own) | ~self._passed(values)] = 0
        return keys


def _parsed(text: object, columns: list[NewColumn]) -> Comparison | Share:
    match = isinstance(text, str) and (_SHARE.fullmatch(text) or _COMPARISON.fullmatch(text))
    if not match:
        kind = ValueError if isinstance(text, str) else TypeError
        raise kind(f"keep takes conditions such as {_EXAMPLES}, or a list of them, not {text!r}")
    (name, sign, value), names = match.groups(), [column.name for column in columns]
    if name not in names:
        raise ValueError(f"{text!r} is not about a new column; those are {listing(names)}")
    place = names.index(name)
    if (labels := columns[place].labels) is not None:
        if sign not in ("=", "==", "!="):
            raise ValueError(
                f"{name!r} holds labels, which take only = or !=. For a column of one label's "
                "probability, give that label with its model"
            )
        return Comparison(place, sign, _numbers_of(value, labels, name))
    if match.re is _SHARE:
        if not 0 < (size := Fraction(value) / 100) <= 1:
            raise ValueError(f"the share in {text!r} must be above 0% and at most 100%")
        return Share(place, sign == "top", size)
    if sign not in _OPERATORS or not re.fullmatch(r"[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?", value):
        raise ValueError(
            f"{text!r} must compare {name!r} with one number, by >=, >, <= or <; give several "
            "conditions separately"
        )
    if columns[place].is_probability and not 0 <= float(value) <= 1:
        raise ValueError(f"{name!r} is a probability, so {text!r} needs a number from 0 to 1")
    return Comparison(place, sign, float(value))


def _numbers_of(text: str, labels: list[object], name: str) -> list[int]:
    spelled = list(map(str, labels))
    listed = [text] if text in spelled else [part.strip().strip("\"'") for part in text.split(",")]
    wanted = [label if label in spelled else label.removeprefix("__label__") for label in listed]
    for label in (label for label in wanted if label not in spelled):
        raise ValueError(f"{label!r} is not a label of {name!r}, which has {listing(spelled)}")
    return list(map(spelled.index, wanted))
