"""The result of `compare`."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from .._embeddings import Embeddings
from .._query.in_context import InContext, Usage
from .._query.neighbors import Neighbors
from .._utils.arrays import Doubles, Floats, Rows
from .._utils.tables import Columns, Table, Tabular
from .._vocabulary import Key

_MOST_GROUPS_SHOWN = 4
_NEIGHBORS_SHOWN = 6
_ROWS_OF_NEIGHBORS = 20


@dataclass(frozen=True, repr=False, eq=False)
class WordComparison(Tabular):
    """One word in every group. Its table has a row for each group."""

    word: Key
    groups: list[Any]
    counts: Rows
    """Its uses in each group."""
    documents: Rows
    """How many documents, or units, of each group hold them. A group needs two to be compared."""
    vectors: Floats
    """(groups, dim), in the model's space: the mean over those documents, or zeros."""
    distances: Doubles
    """(groups, groups): unbiased estimates of the squared distances between those means.
    They scatter around 0 where nothing differs, and are NaN for a group that was not compared."""
    distance: float
    """Their mean over the pairs of groups."""
    p_value: float = np.nan
    q_value: float = np.nan
    permutations: int = 0
    neighbors: dict[Any, Neighbors] = field(default_factory=dict)
    """By group, the near words that set it apart, with how much nearer they are than elsewhere."""

    def to_columns(self) -> Columns:
        return {
            "group": self.groups,
            "count": self.counts,
            "documents": self.documents,
            "neighbors": [self.neighbor_text(group) for group in self.groups],
        }

    def neighbor_text(self, group: Any, k: int | None = None) -> str:
        return ", ".join(map(str, self.neighbors[group].words[:k]))

    def tables(self) -> list[Table]:
        title = (
            f"{self.word}: distance {self.distance:.3f}, p = {self.p_value:.2g}, "
            f"q = {self.q_value:.2g} ({self.permutations:,} permutations)"
        )
        return [Table.of(self.to_columns(), 100, title)]


@dataclass(frozen=True, repr=False, eq=False)
class Comparison(Tabular):
    """The words by p-value, and then by distance. `result[word]` gives one of them."""

    groups: list[Any]
    """The labels, in order."""
    model: Embeddings
    context: InContext
    _words: dict[Key, WordComparison]
    _codes: Rows
    """Each document's place in `groups`, or -1."""

    @property
    def words(self) -> list[Key]:
        return list(self._words)

    def __len__(self) -> int:
        return len(self._words)

    def __iter__(self) -> Iterator[WordComparison]:
        return iter(self._words.values())

    def __contains__(self, word: object) -> bool:
        return word in self._words

    def __getitem__(self, word: Key) -> WordComparison:
        if word not in self._words:
            raise KeyError(f"{word!r} is not among the {len(self):,} words that were compared")
        return self._words[word]

    def usage(self, word: Key, group: Any) -> Usage:
        """The word in one group's documents, with the lines to read."""
        if group not in self.groups:
            raise KeyError(f"{group!r} is not a group; they are {self.groups!r:.200}")
        return self.context.usage(word, self._codes == self.groups.index(group))

    def to_columns(self) -> Columns:
        columns: dict[str, Any] = {
            name: [getattr(each, name) for each in self]
            for name in ("word", "distance", "p_value", "q_value")
        }
        for prefix, name in (("count", "counts"), ("documents", "documents")):
            values = np.array([getattr(each, name) for each in self])
            columns |= {f"{prefix}_{group}": values[:, at] for at, group in enumerate(self.groups)}
        for group in self.groups:
            columns[f"neighbors_{group}"] = [each.neighbor_text(group) for each in self]
        return columns | {"permutations": [each.permutations for each in self]}

    def tables(self, shown: int = 20) -> list[Table]:
        found = sum(each.q_value < 0.05 for each in self)
        title = f"{found:,} of {len(self):,} words differ between the groups at q < 0.05"
        columns = dict(list(self.to_columns().items())[: 4 + len(self.groups)])
        if len(self.groups) > _MOST_GROUPS_SHOWN:
            columns = dict(list(columns.items())[:4])
            columns["lowest count"] = [int(each.counts.min()) for each in self]
        leaders = list(self)[: min(shown, max(1, _ROWS_OF_NEIGHBORS // len(self.groups)))]
        rows = [
            (str(each.word), str(group), each.neighbor_text(group, _NEIGHBORS_SHOWN))
            for each in leaders
            for group in self.groups
            if each.neighbors[group]
        ]
        header = ("word", "group", "neighbours that set it apart")
        return [Table.of(columns, shown, title), *([Table(rows, "<<<", header)] if rows else [])]
