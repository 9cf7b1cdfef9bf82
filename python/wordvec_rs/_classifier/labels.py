"""The labels of the training texts, numbered by falling count."""

import unicodedata
from array import array
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain

import numpy as np
from numpy.typing import NDArray

from .._utils.warning import warn
from ..corpus import Column
from .examples import Batch, Label

_FEW_TEXTS = 20


@dataclass(frozen=True)
class Labels:
    """Example e has the labels `rows[starts[e]:starts[e + 1]]`. `names` go by falling count."""

    names: list[Label]
    counts: NDArray[np.int64]
    rows: NDArray[np.uint32]
    starts: NDArray[np.uint64]


class LabelCollector:
    """Keeps the labels while their texts stream into a corpus."""

    def __init__(self) -> None:
        self._numbers: dict[Label, int] = {}
        self._rows, self._lengths = array("I"), array("I")

    def texts(self, batches: Iterable[Batch]) -> Iterator[Column]:
        numbers = self._numbers
        for batch in batches:
            labels = chain.from_iterable(batch.labels)
            self._rows.extend(numbers.setdefault(label, len(numbers)) for label in labels)
            self._lengths.extend(map(len, batch.labels))
            yield Column(batch.texts, batch.where)

    def finish(self, min_count: int) -> tuple[Labels, NDArray[np.bool_]]:
        """The labels, and which examples still have one."""
        names, rows = list(self._numbers), np.asarray(self._rows)
        if len({isinstance(name, str) for name in names}) > 1:
            number = next(name for name in names if not isinstance(name, str))
            raise TypeError(
                f"labels must be all strings or all numbers; {number!r} is not a string"
            )
        counts = np.bincount(rows).astype(np.int64)
        order = np.argsort(-counts, kind="stable")
        kept = order[counts[order] >= min_count]
        if len(kept) < 2:
            found = f"every text has the label {names[0]!r}"
            if len(names) > 1:
                found = f"min_label_count={min_count} leaves {len(kept)} of {len(names):,}"
            raise ValueError(f"a classifier needs at least two labels (classes), and {found}")
        rows = np.argsort(order)[rows]
        is_kept = rows < len(kept)
        ends = is_kept.cumsum()[np.cumsum(self._lengths, dtype=np.int64) - 1]
        has_label = np.diff(ends, prepend=0) > 0
        starts = np.concatenate([[0], ends[has_label]]).astype(np.uint64)
        names = [names[at] for at in kept.tolist()]
        _warn_of_lookalikes(names)
        if len(self._lengths) > _FEW_TEXTS and counts.max() == 1:
            warn(
                f"no two texts share a label, such as {names[0]!r:.60}; check that the labels are "
                "not identifiers, or the texts themselves"
            )
        return Labels(names, counts[kept], rows[is_kept].astype(np.uint32), starts), has_label


def _warn_of_lookalikes(names: list[Label]) -> None:
    """Typed labels often differ by a slip, but only the user can tell."""
    first: dict[str, str] = {}
    pairs = []
    for name in names:
        if isinstance(name, str):
            folded = unicodedata.normalize("NFKC", name).casefold().rstrip(".")
            if (other := first.setdefault(folded, name)) != name:
                pairs.append(f"{other!a:.60} and {name!a:.60}")
    if pairs:
        warn(
            f"the labels {pairs[0]} look alike, but are trained as two ({len(pairs):,} such in "
            "all); if they mean the same, spell them the same"
        )
