"""Rotating one space onto another, and what still differs afterwards."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

import numpy as np

from ._embeddings import Embeddings, require_model
from ._model.quantization import decoded
from ._query.index import Words
from ._utils.arrays import Doubles, Floats, Rows, blocks, unit
from ._utils.tables import Columns, Records, Table, Tabular
from ._utils.validation import check_count, check_integer
from ._vocabulary import Key

Anchors: TypeAlias = int | Iterable[Key] | Iterable[tuple[Key, Key]] | Mapping[Key, Key]

MAX_OVERLAP_QUERIES = 2000
FEW_USES = 50
"""A printed list of what moved carries a caution if it has a word with fewer uses on one side."""


class Drift(NamedTuple):
    word: Key
    distance: float
    """1 - cosine between the word's two vectors, after the rotation."""


class Drifts(Records[Drift]):
    fields = Drift._fields


@dataclass(frozen=True, repr=False, eq=False)
class Alignment(Tabular):
    model: Embeddings
    """The first model, with every matrix rotated."""
    rotation: Floats
    """Orthogonal, (dim, dim): `model.vectors` is the old vectors times this."""
    drift: Drifts
    """Every compared word, those that moved most first."""
    overlap: float
    """The mean share of a word's `k` nearest compared words that the two models have in common."""
    k: int
    anchors: int
    """How many words the rotation was fitted to."""
    counts: Rows | None = None
    """(len(drift), 2): each word's uses in the first model and in the second, if both know them."""

    @property
    def mean_drift(self) -> float:
        return sum(distance for _, distance in self.drift) / len(self.drift)

    def to_columns(self) -> Columns:
        counts = () if self.counts is None else self.counts.T
        return {**self.drift.to_columns(), **dict(zip(("count", "count_to"), counts, strict=False))}

    def tables(self, shown: int = 10) -> list[Table]:
        figures = [
            ("anchors", f"{self.anchors:,}"),
            ("words compared", f"{len(self.drift):,}"),
            ("mean drift", f"{self.mean_drift:.3f}"),
            (f"overlap of {self.k} neighbours", f"{self.overlap:.3f}"),
        ]
        tables = [Table(figures, "<>"), Table.of(self.to_columns(), shown, "moved most")]
        if self.counts is not None and (self.counts[:shown] < FEW_USES).any():
            note = "Rare words move most by chance. Set a minimum count to leave them out."
            tables.append(Table([[note]], "<"))
        return tables


def align(
    model: Embeddings,
    to: Embeddings,
    anchors: Anchors | None = None,
    *,
    among: Words | None = None,
    min_count: int | None = None,
    k: int = 10,
) -> Alignment:
    """Rotate `model` onto `to` by orthogonal Procrustes. Neither is changed.

    The rotation is fitted to `anchors`: by default every shared word, or else the N most frequent,
    a list of words, or pairs of a word in `model` and its match in `to`. Drift and overlap cover
    the shared words, or the pairs: those with `min_count` uses in both models, `among` a list or
    the N most frequent. A word is as frequent as it is in the model where it is rarer.
    """
    require_model(model)
    require_model(to, "to")
    if model.dim != to.dim:
        raise ValueError(f"cannot rotate {model.dim} dimensions onto {to.dim}; they must be equal")
    k = check_count("k", k)
    fitted, compared = _choose_pairs(model, to, anchors)
    compared = _with_min_count(model, to, _among(model, to, compared, among), min_count)
    _require_enough(model, to, fitted)
    rotation = _procrustes(model._vectors, to._vectors, fitted)
    rotated = Embeddings._from_arrays(decoded(model._arrays).rotated(rotation))
    distances = _distances(rotated._vectors, to._vectors, compared)
    order = np.argsort(-distances, kind="stable")
    words = model._arrays.vocabulary.keys_at(compared[order, 0])
    drift = Drifts(map(Drift, words, distances[order].tolist()))
    k = min(k, len(compared) - 1)
    overlap, counts = _overlap(model, to, compared, k), _counts(model, to, compared[order])
    return Alignment(rotated, rotation, drift, overlap, k, len(fitted), counts)


def _choose_pairs(model: Embeddings, to: Embeddings, anchors: Anchors | None) -> tuple[Rows, Rows]:
    """The pairs to fit and the pairs to compare, each as (row in `model`, row in `to`)."""
    found = model._arrays.vocabulary.find_all(to._arrays.vocabulary)
    shared = np.column_stack([found, np.arange(len(to))])[found >= 0]
    shared = _most_frequent_first(model, to, shared)
    if anchors is None or isinstance(anchors, int | np.integer):
        if not len(shared):
            raise ValueError("the models share no word; give pairs of matching words as anchors=")
        return shared if anchors is None else shared[: check_count("anchors", anchors)], shared
    if isinstance(anchors, str):
        raise TypeError(f"anchors must be a list of words, not the one string {anchors!r}")
    given = list(anchors.items() if isinstance(anchors, Mapping) else anchors)
    if not given:
        raise ValueError("anchors is empty")
    pairs = [each if isinstance(each, tuple | list) else (each, each) for each in given]
    rows = np.array([(model.index(ours), to.index(theirs)) for ours, theirs in pairs], np.int64)
    if all(ours == theirs for ours, theirs in pairs):
        return rows, shared
    # A dictionary may give a word several matches. Each word is compared once, with its first.
    compared = rows
    for side in (0, 1):
        compared = compared[np.sort(np.unique(compared[:, side], return_index=True)[1])]
    return rows, compared


def _require_enough(model: Embeddings, to: Embeddings, anchors: Rows) -> None:
    """Anchors fix the rotation within their span. The rest is arbitrary, which shows in a cosine
    between the models only if each has a word that is no anchor."""
    ours, theirs = (len(np.unique(side)) for side in anchors.T)
    if min(ours, theirs) < model.dim and ours < len(model) and theirs < len(to):
        raise ValueError(
            f"{min(ours, theirs)} anchors cannot fix a rotation of {model.dim} dimensions; give at "
            f"least {model.dim} words or pairs of words as anchors=, or train with a smaller dim"
        )


def _most_frequent_first(model: Embeddings, to: Embeddings, pairs: Rows) -> Rows:
    """By the side on which a word is rarer, so that swapping the models keeps the order."""
    # A file without counts lists its words by frequency.
    ties = [pairs.min(axis=1), pairs.max(axis=1)]
    counts = _counts(model, to, pairs)
    return pairs[np.lexsort(ties if counts is None else [*ties, -counts.min(axis=1)])]


def _counts(model: Embeddings, to: Embeddings, pairs: Rows) -> Rows | None:
    if model.counts is None or to.counts is None:
        return None
    return np.column_stack([model.counts[pairs[:, 0]], to.counts[pairs[:, 1]]])


def _among(model: Embeddings, to: Embeddings, pairs: Rows, among: Words | None) -> Rows:
    if among is None:
        return pairs
    if isinstance(among, int | float | np.number):
        return pairs[: check_count("among", among)]
    if not len(rows := model._index.rows_of(among)):
        raise ValueError("among is an empty list")
    if len(unmatched := rows[~np.isin(rows, pairs[:, 0])]):
        word = model._arrays.vocabulary[unmatched[0]]
        raise to._arrays.vocabulary.unknown(word, "has no match in the second model")
    return pairs[np.isin(pairs[:, 0], rows)]


def _with_min_count(model: Embeddings, to: Embeddings, pairs: Rows, min_count: int | None) -> Rows:
    if min_count is None:
        return pairs
    min_count = check_integer("min_count", min_count, 0)
    if (counts := _counts(model, to, pairs)) is None:
        raise ValueError(
            f"the {'first' if model.counts is None else 'second'} model has no word counts, which "
            "min_count= needs; choose the words with among= instead"
        )
    lesser = counts.min(axis=1)
    if lesser.max() < min_count:
        raise ValueError(
            f"no word is left after min_count={min_count}: the highest count that a compared "
            f"word has in both models is {lesser.max():,}"
        )
    return np.compress(lesser >= min_count, pairs, axis=0)


def _procrustes(source: Floats, target: Floats, pairs: Rows) -> Floats:
    """The orthogonal R that minimises |SR - T| is UV', where S'T = USV'.

    Rows are scaled to unit length, so that each anchor has the same say.
    """
    cross = np.zeros((source.shape[1],) * 2)
    for run in blocks(len(pairs), source.shape[1]):
        cross += unit(source[pairs[run, 0]]).T @ unit(target[pairs[run, 1]])
    left, _, right = np.linalg.svd(cross)
    return np.asarray(left @ right, np.float32)


def _distances(source: Floats, target: Floats, pairs: Rows) -> Doubles:
    distances = np.empty(len(pairs))
    for run in blocks(len(pairs), source.shape[1]):
        ours, theirs = unit(source[pairs[run, 0]]), unit(target[pairs[run, 1]])
        both_zero = ~(ours.any(axis=1) | theirs.any(axis=1))
        distances[run] = np.where(both_zero, 0, 1 - np.einsum("ij,ij->i", ours, theirs))
    return distances.clip(0, 2)


def _overlap(model: Embeddings, to: Embeddings, pairs: Rows, k: int) -> float:
    """Estimated from evenly spaced words where there are many. No rotation changes it."""
    if k == 0:
        return 1.0
    sample = np.linspace(0, len(pairs) - 1, min(len(pairs), MAX_OVERLAP_QUERIES)).astype(np.int64)
    ours = _neighbor_places(model, pairs[:, 0], sample, k)
    theirs = _neighbor_places(to, pairs[:, 1], sample, k)
    return sum(len(a & b) for a, b in zip(ours, theirs, strict=True)) / (k * len(sample))


def _neighbor_places(model: Embeddings, rows: Rows, sample: Rows, k: int) -> list[set[int]]:
    """The neighbours of the sampled rows among `rows`, as positions in `rows`."""
    words = model._arrays.vocabulary.keys_at(rows)
    place = {word: number for number, word in enumerate(words)}
    found = model.most_similar_batch([words[number] for number in sample], k=k, among=words)
    return [{place[word] for word, _ in neighbors} for neighbors in found]
