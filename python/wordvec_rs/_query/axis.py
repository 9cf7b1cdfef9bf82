"""Semantic axes (Kozlowski, Taddy and Evans, 2019): the direction from some words to others."""

from __future__ import annotations

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._utils.arrays import Doubles, blocks, unit
from .._utils.inference import check_confidence, t_critical
from .._utils.tables import Columns, Table, Tabular
from .._utils.validation import check_flag
from .._vocabulary import Key, about_words
from ..corpus import Corpus
from .index import Terms, VectorIndex, Words, is_word
from .occurrences import documents_at, merge
from .word_lists import Missing, as_keys, by_list, check_names, unknown_words


@dataclass(frozen=True, repr=False, eq=False)
class AxisScores(Tabular):
    """Places on an axis, in the order that they were asked for. NumPy reads it as `scores`."""

    labels: list[Any]
    """The words, or the numbers of the vectors or documents."""
    scores: Doubles
    """The cosine with the axis: above 0 is towards A. A zero vector has 0."""
    interval: tuple[Doubles, Doubles]
    """The lower ends and the upper ends, by the jackknife over the pole words."""
    confidence: float
    names: tuple[str, str]
    """Of the poles A and B."""

    def __len__(self) -> int:
        return len(self.scores)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NDArray[Any]:
        return np.array(self.scores, dtype)

    def __float__(self) -> float:
        return float(self.scores.item())

    def to_columns(self) -> Columns:
        low, high = self.interval
        return {"word": self.labels, "score": self.scores, "low": low, "high": high}

    def tables(self, shown: int = 50) -> list[Table]:
        order = np.argsort(-self.scores, kind="stable").tolist()
        ranked = {name: [each[at] for at in order] for name, each in self.to_columns().items()}
        title = (
            f"towards {self.names[0]} (+) or {self.names[1]} (-), "
            f"with {100 * self.confidence:g}% intervals over the pole words"
        )
        return [Table.of(ranked, shown, title)]


class Axis(Tabular):
    """The direction from the mean of B's unit vectors to the mean of A's. See `Embeddings.axis`.

    Its table has each pole word's score on the axis that is built without it, or its pair.
    """

    A: list[Key]
    B: list[Key]
    names: tuple[str, str]
    paired: bool
    dropped: dict[str, list[Key]]
    """By pole, the unknown words that `missing="skip"` left out."""
    direction: Doubles
    """A unit vector."""
    agreement: float
    """The mean cosine between two offsets a - b of different pairs. Unrelated poles give 0."""

    def __init__(
        self,
        index: VectorIndex,
        A: Words,
        B: Words,
        paired: bool | None,
        names: Iterable[object] | None,
        missing: Missing,
    ) -> None:
        self._index, vocabulary = index, index.vocabulary
        a, b = (as_keys(vocabulary, *pole, repeats=True) for pole in ((A, "A"), (B, "B")))
        ordered = not isinstance(A, set | frozenset) and not isinstance(B, set | frozenset)
        self.paired = (
            ordered and len(a) == len(b) if paired is None else check_flag("paired", paired)
        )
        if self.paired and len(a) != len(b):
            raise ValueError(f"paired poles must be equally long; A has {len(a)} and B {len(b)}")
        self.dropped = unknown_words(vocabulary, {"A": a, "B": b}, missing)
        if self.paired:
            pairs = [
                (x, y) for x, y in zip(a, b, strict=True) if x in vocabulary and y in vocabulary
            ]
            if not (pairs := list(dict.fromkeys(pairs))):
                error = ValueError(f"no pair is whole without {by_list(self.dropped)}")
                raise about_words(error, [word for word in a + b if word not in vocabulary])
            self.A, self.B = [x for x, _ in pairs], [y for _, y in pairs]
        else:
            self.A, self.B = ([w for w in dict.fromkeys(p) if w in vocabulary] for p in (a, b))
        if names is None:
            names = [getattr(A, "name", "") or self.A[0], getattr(B, "name", "") or self.B[0]]
        first, second = check_names(names, 2)
        self.names = first, second

        self._a, self._b = (unit(index.lookup_all(pole)[0]) for pole in (self.A, self.B))
        self._offset = self._a.mean(axis=0) - self._b.mean(axis=0)
        if not self._offset.any():
            raise ValueError("A and B have the same mean direction, so no axis joins them")
        self.direction = unit(self._offset)
        self.agreement = (_paired_agreement if self.paired else _agreement)(self._a, self._b)

    def project(
        self,
        items: Terms | Corpus,
        /,
        *,
        labels: Iterable[Any] | None = None,
        confidence: float = 0.95,
    ) -> AxisScores:
        """Place a word, a vector, several of either, or each document of a `Corpus`.

        A document is the mean of its words' unit vectors. `labels` name vectors and documents.
        """
        confidence = check_confidence(confidence)
        vectors, given = self._vectors(items)
        if labels is not None and len(given := list(labels)) != len(vectors):
            raise ValueError(f"there are {len(given):,} labels for {len(vectors):,} items")
        directions = unit(vectors)
        scores = directions @ self.direction
        # The jackknife: (n - 1) / n times the sum of squares of the n scores with one left out.
        variance, samples = np.zeros(len(scores)), self._leaving_one_out()
        for axes in samples:
            variance += (len(axes) - 1) * (directions @ axes.T).var(axis=1)
        margin = t_critical(confidence, min(map(len, samples)) - 1) * np.sqrt(variance)
        interval = (scores - margin).clip(-1, 1), (scores + margin).clip(-1, 1)
        return AxisScores(given, scores, interval, confidence, self.names)

    def to_columns(self) -> Columns:
        samples = self._leaving_one_out()
        held_out = [
            np.einsum("ij,ij->i", pole, axes) if len(axes) > 1 else np.full(1, np.nan)
            for pole, axes in ((self._a, samples[0]), (self._b, samples[-1]))
        ]
        return {
            "word": self.A + self.B,
            "pole": ["A"] * len(self.A) + ["B"] * len(self.B),
            "score": np.concatenate(held_out),
        }

    def summary(self) -> Table:
        """The figures that say how far to trust the axis."""
        columns = self.to_columns()
        signs = np.repeat([1, -1], [len(self.A), len(self.B)])
        wrong = np.flatnonzero(signs * np.asarray(columns["score"]) < 0).tolist()
        sizes = f"{len(self.A)} pairs" if self.paired else f"{len(self.A)} and {len(self.B)} words"
        figures = [("poles", sizes), ("agreement", f"{self.agreement:.3f}")]
        if math.isnan(self.agreement):
            figures[-1] = ("agreement", "unknown, as are intervals: each pole needs two words")
        if wrong:
            figures.append(
                ("on the wrong side", ", ".join(str(columns["word"][at]) for at in wrong))
            )
        if self.dropped:
            figures.append(("dropped", by_list(self.dropped)))
        return Table(figures, "<<", title=f"Axis: {self.names[0]} (+) against {self.names[1]} (-)")

    def tables(self) -> list[Table]:
        title = "each pole word on the axis that is built without it"
        return [self.summary(), Table.of(self.to_columns(), 100, title)]

    def _leaving_one_out(self) -> list[Doubles]:
        """The axis without each pair in turn; or without each word of A, and each word of B."""
        samples = [self._a - self._b] if self.paired else [self._a, -self._b]
        return [
            unit(self._offset - (sample - sample.mean(axis=0)) / max(1, len(sample) - 1))
            for sample in samples
        ]

    def _vectors(self, items: Any) -> tuple[Doubles, list[Any]]:
        if isinstance(items, Corpus):
            return _document_sums(self._index, items), list(range(items.documents))
        terms = self._index.terms_or_rows(items)
        labels = [term if is_word(term) else number for number, term in enumerate(terms)]
        return self._index.resolve_all(terms)[0], labels


def _paired_agreement(a: Doubles, b: Doubles) -> float:
    if len(a) < 2:
        return math.nan
    offsets = unit(a - b)
    return float((_square(offsets.sum(axis=0)) - _square(offsets)) / (len(a) * (len(a) - 1)))


def _agreement(a: Doubles, b: Doubles) -> float:
    """Over all offsets a - b that share no word: every product, less those that share a or b."""
    if min(len(a), len(b)) < 2:
        return math.nan
    by_a, by_b, own = np.zeros_like(a), np.zeros_like(b), 0.0
    for row, vector in enumerate(a):
        offsets = unit(vector - b)
        by_a[row], by_b, own = offsets.sum(axis=0), by_b + offsets, own + _square(offsets)
    products = _square(by_a.sum(axis=0)) - _square(by_a) - _square(by_b) + own
    return products / (len(a) * (len(a) - 1) * len(b) * (len(b) - 1))


def _square(values: Doubles) -> float:
    return float(np.square(values).sum())


def _document_sums(index: VectorIndex, corpus: Corpus) -> Doubles:
    """Each document's sum of unit vectors, which has the direction of their mean."""
    rows = np.append(index.vocabulary.find_all(corpus.vocabulary), -1)
    if rows.max() < 0:
        raise ValueError("the model has none of the corpus's words; read it as the model's was")
    sums, inverse_norms = np.zeros((corpus.documents, index.dim)), index.inverse_norms()
    for run in blocks(corpus.tokens, index.dim):
        found = rows.take(corpus.ids[run], mode="clip")
        positions, found = np.flatnonzero(found >= 0) + run.start, found[found >= 0]
        vectors = index.matrix.rows(found) * inverse_norms[found, None]
        documents, _, totals = merge(documents_at(corpus, positions), found, vectors)
        sums[documents] += totals
    return sums
