"""Numbering labels: those of the training texts by falling count, and those of test texts."""

import re
import unicodedata
from array import array
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain

import numpy as np
from numpy.typing import NDArray

from ..corpus import Column
from .examples import LabeledTexts, Labeling
from .mistakes import Label, refuse_names

_WHOLE_FLOAT = re.compile(r"-?\d+\.0")


@dataclass(frozen=True)
class Labels:
    """Example e has the labels `rows[starts[e]:starts[e + 1]]`. `names` go by falling count."""

    names: list[Label]
    counts: NDArray[np.int64]
    rows: NDArray[np.uint32]
    starts: NDArray[np.uint64]

    @property
    def exclude_each_other(self) -> bool:
        return bool((np.diff(self.starts) == 1).all())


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
    """Keeps the labels while their texts stream into a corpus."""

    def __init__(self, labeling: Labeling) -> None:
        self._labeling, self._numbering = labeling, Numbering()
        self._rows, self._lengths = array("I"), array("I")

    def texts(self, batches: Iterable[LabeledTexts]) -> Iterator[Column]:
        for batch in batches:
            rows = self._numbering.of_rows(batch.labels)
            self._rows.extend(chain.from_iterable(rows))
            self._lengths.extend(map(len, rows))
            yield Column(batch.texts, batch.where)

    def finish(self, min_count: int) -> tuple[Labels, NDArray[np.bool_]]:
        """The labels that `min_count` texts have, and which examples are left."""
        names, rows = self._numbering.names, np.asarray(self._rows)
        if len({isinstance(name, str) for name in names}) > 1:
            number = next(name for name in names if not isinstance(name, str))
            raise TypeError(f"labels must be all strings or all numbers; {number!r} is no string")
        counts = np.bincount(rows).astype(np.int64)
        order = np.argsort(-counts, kind="stable")
        kept = order[counts[order] >= min_count]
        if len(kept) < 1 + all(self._lengths):  # texts with no label are a class too
            found = f"every text has the label {names[0]!r}" if names else "no text has one"
            if len(kept) < len(names):
                found = f"min_label_count={min_count} leaves {len(kept)} of {len(names):,}"
            raise ValueError(f"a classifier needs at least two labels (classes), and {found}")
        names = [names[at] for at in kept.tolist()]
        if self._labeling.check_labels:
            refuse_names(names, counts[kept], len(self._lengths))

        rows = np.argsort(order).astype(np.uint32)[rows]
        is_kept = rows < len(kept)
        ends = np.append(0, is_kept.cumsum())[np.cumsum(self._lengths, dtype=np.int64)]
        is_left = (np.diff(ends, prepend=0) > 0) | (self._labeling.unlabeled == "keep")
        starts = np.append(0, ends[is_left]).astype(np.uint64)
        return Labels(names, counts[kept], rows[is_kept], starts), is_left


def with_known_labels(
    batches: Iterable[LabeledTexts], labels: list[Label], must_be_known: bool
) -> Iterator[LabeledTexts]:
    """Without the other labels, and the texts that lose all of theirs."""
    numbers = Numbering(labels)
    for texts, rows, where in batches:
        kept = [[label for label in own if numbers[label] < len(labels)] for own in rows]
        for at, own in enumerate(rows if must_be_known else ()):
            if unseen := [label for label in own if label not in kept[at]]:
                raise ValueError(f"{where(at)}: the label {unseen[0]!r} was unseen in training")
        left = [at for at, own in enumerate(kept) if own or not rows[at]]
        yield LabeledTexts(texts, kept, where).select(left)
