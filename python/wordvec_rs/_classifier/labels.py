"""Numbering labels: those of the training texts by falling count, and those of test texts."""

import re
import unicodedata
from array import array
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._utils.arrays import Doubles, Floats, Rows
from ..corpus import Column
from ..corpus._columns import starts_of
from .examples import LabeledTexts, Labeling
from .graded import ROUNDING, Graded
from .mistakes import Label, refuse_names

_WHOLE_FLOAT = re.compile(r"-?\d+\.0")


@dataclass(frozen=True)
class Labels:
    """Example e has the labels `rows[starts[e]:starts[e + 1]]`. `names` go by falling count."""

    names: list[Label]
    counts: NDArray[np.int64]
    """A soft label counts as its probability, and the sum is rounded up."""
    rows: NDArray[np.uint32]
    starts: NDArray[np.uint64]
    exclude_each_other: bool
    values: Doubles | None = None
    """For each of `rows`: its probability, or the number to predict. None if all are 1."""
    weights: Doubles | None = None
    """For each example, with a mean of 1."""

    @property
    def lengths(self) -> Rows:
        return np.diff(self.starts).astype(np.int64)

    @property
    def shares(self) -> Doubles:
        """How much of the training each label takes."""
        amounts = self.counts.astype(float)
        if self.weights is not None:
            each = self.weights.repeat(self.lengths) * (
                1 if self.values is None else self.values**2
            )
            amounts = np.bincount(self.rows, each, len(self.names)) + 1e-9
        return np.asarray(amounts / amounts.sum())

    def select(self, examples: Rows) -> "Labels":
        """These examples. The names and counts stay."""
        lengths = self.lengths[examples]
        starts = starts_of(lengths)
        shifts = self.starts[examples].astype(np.int64) - starts[:-1].astype(np.int64)
        places = np.arange(int(starts[-1])) + shifts.repeat(lengths)
        values = None if self.values is None else self.values[places]
        weights = None if self.weights is None else self.weights[examples]
        return replace(self, rows=self.rows[places], starts=starts, values=values, weights=weights)

    def targets(self) -> Floats:
        """(examples, labels)."""
        lengths = self.lengths
        table = np.zeros((len(lengths), len(self.names)), np.float32)
        values = 1 if self.values is None else self.values
        table[np.arange(len(lengths)).repeat(lengths), self.rows] = values
        return table


class Numbering(dict[Label, int]):
    """Gives each label its place in `names`, to which it adds a new one."""

    def __init__(self, names: Iterable[Label] = ()) -> None:
        self.names = list(names)
        super().__init__({name: at for at, name in enumerate(self.names)})
        self._by_spelling = {_spelling(name): at for name, at in self.items()}

    def __missing__(self, label: Label) -> int:
        self[label] = number = self._by_spelling.setdefault(_spelling(label), len(self.names))
        if number == len(self.names):
            self.names.append(label)
        return number

    def of_rows(self, rows: list[list[Label]]) -> list[list[int]]:
        """Each text's labels, without repeats."""
        find = self.__getitem__
        return [[find(r[0])] if len(r) == 1 else [*dict.fromkeys(map(find, r))] for r in rows]


def _spelling(label: Label) -> str:
    """One file may have 10 where another has "10" or "10.0", and an accent has two forms."""
    text = unicodedata.normalize("NFC", str(label))
    return text[:-2] if _WHOLE_FLOAT.fullmatch(text) else text


class LabelCollector:
    """Keeps the labels while their texts stream into a corpus. The first are `names`."""

    def __init__(self, labeling: Labeling, names: Iterable[Label] = ()) -> None:
        self._labeling, self._numbering = labeling, Numbering(names)
        self._rows, self._lengths = array("I"), array("I")
        self._values, self._weights, self._is_graded = array("d"), array("d"), False

    def texts(self, batches: Iterable[LabeledTexts]) -> Iterator[Column]:
        for batch in batches:
            if not self._is_graded and Graded in map(type, batch.labels):
                self._is_graded, self._values = True, array("d", [1]) * len(self._rows)
            if self._is_graded:
                graded = list(map(self._values_by_number, batch.labels))
                self._values.extend(chain.from_iterable(map(dict.values, graded)))
            rows: Any = graded if self._is_graded else self._numbering.of_rows(batch.labels)
            self._rows.extend(chain.from_iterable(rows))
            self._lengths.extend(map(len, rows))
            self._weights.extend(batch.weights or ())
            yield Column(batch.texts, batch.where)

    def _values_by_number(self, own: list[Label]) -> dict[int, float]:
        values = own.values if isinstance(own, Graded) else dict.fromkeys(own, 1.0)
        return {self._numbering[label]: value for label, value in values.items()}

    def collected(self) -> Labels:
        """Every label, in the order in which they came."""
        names, rows, lengths = (
            self._numbering.names,
            np.asarray(self._rows),
            np.asarray(self._lengths),
        )
        values = np.asarray(self._values) if self._is_graded else None
        weights = np.asarray(self._weights) if self._weights else None
        is_soft = values is not None and not self._labeling.is_regression
        amounts = np.bincount(rows, values if is_soft else None, len(names))
        are_exclusive = bool((lengths == 1).all())
        if values is not None and is_soft:
            sums = np.bincount(np.arange(len(lengths)).repeat(lengths), values, len(lengths))
            are_exclusive = len(names) > 1 and bool((np.abs(sums - 1) <= ROUNDING).all())
            values = values / sums.repeat(lengths) if are_exclusive else values
        counts = np.ceil(amounts * (1 - 1e-12)).astype(np.int64)
        return Labels(names, counts, rows, starts_of(lengths), are_exclusive, values, weights)

    def finish(self, min_count: int) -> tuple[Labels, NDArray[np.bool_]]:
        """The labels that `min_count` texts have, and which examples are left."""
        every = self.collected()
        names, counts, values, weights = every.names, every.counts, every.values, every.weights
        if len({isinstance(name, str) for name in names}) > 1:
            number = next(name for name in names if not isinstance(name, str))
            raise TypeError(f"labels must be all strings or all numbers; {number!r} is no string")
        order = np.argsort(-counts, kind="stable")
        kept = order[counts[order] >= min_count]
        # Texts with no label are a class too, and so is the rest of a probability.
        is_whole = values is None or (not self._labeling.is_regression and (values == 1).all())
        if len(kept) < 1 + (all(self._lengths) and is_whole):
            found = f"every text has the label {names[0]!r}" if names else "no text has one"
            if len(kept) < len(names):
                found = f"min_label_count={min_count} leaves {len(kept)} of {len(names):,}"
            raise ValueError(f"a classifier needs at least two labels (classes), and {found}")
        names = [names[at] for at in kept.tolist()]
        if self._labeling.check_labels:
            refuse_names(names, counts[kept], len(self._lengths))

        rows = np.argsort(order).astype(np.uint32)[every.rows]
        is_kept = rows < len(kept)
        ends = np.append(0, is_kept.cumsum())[every.starts[1:]]
        is_left = (np.diff(ends, prepend=0) > 0) | (self._labeling.unlabeled == "keep")
        starts = np.append(0, ends[is_left]).astype(np.uint64)
        are_exclusive = every.exclude_each_other
        if values is None:
            are_exclusive = bool((np.diff(starts) == 1).all())
        else:
            values = values[is_kept]
        if weights is not None:
            weights = weights[is_left] / weights[is_left].max()  # so that the sum is finite
            weights = None if (weights == 1).all() else weights / weights.mean()
        labels = Labels(names, counts[kept], rows[is_kept], starts, are_exclusive, values, weights)
        return labels, is_left


def with_known_labels(
    batches: Iterable[LabeledTexts], labels: list[Label], must_be_known: bool
) -> Iterator[LabeledTexts]:
    """Without the other labels, and the texts that lose all of theirs."""
    numbers = Numbering(labels)
    for texts, rows, where, _ in batches:
        kept = [[label for label in own if numbers[label] < len(labels)] for own in rows]
        for at, own in enumerate(rows if must_be_known else ()):
            if unseen := [label for label in own if label not in kept[at]]:
                raise ValueError(f"{where(at)}: the label {unseen[0]!r} was unseen in training")
        left = [at for at, own in enumerate(kept) if own or not rows[at]]
        yield LabeledTexts(texts, kept, where).select(left)
