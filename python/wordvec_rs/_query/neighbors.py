"""The results of a search: ordinary lists and arrays that print as tables."""

import html
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._utils.arrays import Floats, Rows
from .._utils.tables import Columns, Records, Table, Tabular, columns_of, figure
from .._vocabulary import Vocabulary

_MOST_ROWS_SHOWN = 100
_MOST_GROUPS_SHOWN = 10
_CELLS_SHOWN = 20


class Neighbor(NamedTuple):
    word: Any
    """A str or an int, as the model's keys are."""
    score: float


class Neighbors(Records[Neighbor]):
    """A list of `Neighbor(word, score)`, best first."""

    __slots__ = ()
    fields = Neighbor._fields

    @property
    def words(self) -> list[Any]:
        return [word for word, _ in self]

    @property
    def scores(self) -> list[float]:
        return [score for _, score in self]

    def _cells(self) -> list[tuple[str, str]]:
        cells = [(figure(score), _visible(word)) for word, score in self[:_MOST_ROWS_SHOWN]]
        return cells + [("...", more) for more in _more(self, _MOST_ROWS_SHOWN)]

    def __repr__(self) -> str:
        # Scores come first, so that the columns line up whatever the width of a script.
        cells = self._cells()
        width = max((len(score) for score, _ in cells), default=0)
        return "\n".join(f"{score:>{width}}  {word}" for score, word in cells) or "[]"

    def _repr_html_(self) -> str:
        # MathJax leaves <code> alone, so a word such as $x$ stays as typed.
        rows = "".join(
            f'<tr><td style="text-align:left"><code>{html.escape(word)}</code></td>'
            f"<td>{score}</td></tr>"
            for score, word in self._cells()
        )
        head = '<tr><th style="text-align:left">word</th><th>score</th></tr>'
        return f'<table class="tex2jax_ignore mathjax_ignore">{head}{rows}</table>'


class NeighborGroups(Tabular, list[Neighbors]):
    """A list of neighbours for each query of a batch, or for each sense of a word."""

    __slots__ = ()

    def to_columns(self) -> Columns:
        rows = ((place, *found) for place, group in enumerate(self) for found in group)
        return columns_of(("group", *Neighbor._fields), rows)

    def __repr__(self) -> str:
        return self._joined("\n\n", map(repr, self[:_MOST_GROUPS_SHOWN])) or "[]"

    def _repr_html_(self) -> str:
        tables = self._joined("", (group._repr_html_() for group in self[:_MOST_GROUPS_SHOWN]))
        return f'<div style="display:flex;flex-wrap:wrap;align-items:start;gap:2em">{tables}</div>'

    def _joined(self, separator: str, shown: Iterable[str]) -> str:
        return separator.join(
            [*shown, *(f"... {more}" for more in _more(self, _MOST_GROUPS_SHOWN))]
        )


class Nearest(Tabular):
    """The neighbours of n queries as two (n, k) arrays, best first. It unpacks to both.

    A query with fewer than k neighbours ends in rows of -1 and scores of NaN.
    """

    def __init__(self, rows: Rows, scores: Floats, vocabulary: Vocabulary) -> None:
        self.rows = rows
        """int64: the neighbours' rows in the model."""
        self.scores = scores
        """float32: their scores."""
        self._vocabulary = vocabulary

    def __iter__(self) -> Iterator[NDArray[Any]]:
        return iter((self.rows, self.scores))

    @property
    def words(self) -> list[list[Any]]:
        """The keys of each query's neighbours, without padding."""
        return [self._vocabulary.keys_at(rows[rows >= 0]) for rows in self.rows]

    def to_columns(self) -> Columns:
        groups, places = np.nonzero(self.rows >= 0)
        rows, vocabulary = self.rows[groups, places], self._vocabulary
        distinct, inverse = np.unique(rows, return_inverse=True)
        keys = np.array(vocabulary.keys_at(distinct), object if vocabulary.is_text else np.int64)
        scores = self.scores[groups, places]
        return {"group": groups, "rank": places + 1, "word": keys[inverse], "score": scores}

    def tables(self) -> list[Table]:
        head = Nearest(self.rows[:_CELLS_SHOWN], self.scores[:_CELLS_SHOWN], self._vocabulary)
        first = {name: column[:_CELLS_SHOWN] for name, column in head.to_columns().items()}
        more = ", from the start" if self.rows.size > _CELLS_SHOWN else ""
        return [Table.of(first, title=self._title() + more)]

    def _title(self) -> str:
        return f"The {self.rows.shape[1]:,} nearest for each of {len(self.rows):,} queries"


class Recommendations(Nearest):
    """A `Nearest` with a row for each history."""

    def __init__(
        self, rows: Rows, scores: Floats, vocabulary: Vocabulary, fallback: NDArray[np.bool_]
    ) -> None:
        super().__init__(rows, scores, vocabulary)
        self.fallback = fallback
        """True for each history that had no known item, and so got the most popular ones."""

    def to_columns(self) -> Columns:
        return {**super().to_columns(), "fallback": self.fallback[np.nonzero(self.rows >= 0)[0]]}

    def _title(self) -> str:
        title = f"The {self.rows.shape[1]:,} best for each of {len(self.rows):,} histories"
        count = np.count_nonzero(self.fallback)
        return f"{title} (popular items for {count:,} with no known item)" if count else title


def _more(items: Sequence[object], shown: int) -> list[str]:
    return [f"and {len(items) - shown:,} more"] if len(items) > shown else []


def _visible(word: object) -> str:
    """The word as typed, or quoted if part of it would be unseen or would steer a terminal."""
    text = str(word)
    return text if text and text.isprintable() and text == text.strip() else repr(text)
