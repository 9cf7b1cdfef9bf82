"""What a classifier returns: predicted labels, and scores against true ones."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from .._utils.arrays import Doubles, Rows
from .._utils.tables import Columns, Records, Table, Tabular, columns_of, figure
from .labels import Numbering
from .mistakes import Label


class Prediction(NamedTuple):
    label: Any
    probability: float


class Predictions(Tabular, list[list[Prediction]]):
    """For each text, its labels, likeliest first."""

    __slots__ = ()

    def to_columns(self) -> Columns:
        rows = ((text, *each) for text, own in enumerate(self) for each in own)
        return columns_of(("text", *Prediction._fields), rows)


class LabelScore(NamedTuple):
    """A ratio is None where its denominator is zero."""

    label: Any
    precision: float | None
    recall: float | None
    f1: float | None
    support: int
    """How many texts have the label."""
    predicted: int


class LabelScores(Records[LabelScore]):
    fields = LabelScore._fields


@dataclass(frozen=True, repr=False)
class ClassifierEvaluation(Tabular):
    """`evaluation[label]` gives one label's scores, and `to_pandas()` those of all."""

    examples: int
    accuracy: float
    """The share of texts whose likeliest label is one of theirs: the precision at 1."""
    precision: float
    """The share of all predicted labels that are right."""
    recall: float
    """The share of all true labels that were predicted."""
    f1: float
    macro_f1: float
    """The mean F1 of the labels that are true or predicted for some text."""
    labels: LabelScores
    """The classifier's labels, in its order, and then the unseen ones."""
    unseen: list[Label]
    """True labels that the classifier does not have. They count as missed."""

    def __getitem__(self, label: Label) -> LabelScore:
        for score in self.labels:
            if score.label == label:
                return score
        raise KeyError(f"{label!r} is not a label of the classifier or of the texts")

    @property
    def totals(self) -> dict[str, float]:
        names = ("examples", "accuracy", "precision", "recall", "f1", "macro_f1")
        return {name: getattr(self, name) for name in names}

    def to_columns(self) -> Columns:
        return self.labels.to_columns()

    def tables(self) -> list[Table]:
        row = [f"{self.examples:,}", *map(figure, list(self.totals.values())[1:])]
        return [Table([row], ">" * len(row), list(self.totals)), *self.labels.tables()]


def score(
    labels: Sequence[Label],
    batches: Iterable[tuple[Rows, Doubles, list[list[Label]]]],
    threshold: float,
) -> ClassifierEvaluation:
    """Each batch has its texts' likeliest labels, their chances, and the true labels."""
    numbering, examples, first_right = Numbering(labels), 0, 0
    names, true_parts, predicted_parts, right_parts = numbering.names, [], [], []
    for columns, chances, rows in batches:
        truths = numbering.of_rows(rows)
        true = np.fromiter(chain.from_iterable(truths), np.int64)
        texts = np.arange(len(truths), dtype=np.int64) * len(names)
        pairs = np.repeat(texts, list(map(len, truths))) + true
        is_right, is_made = np.isin(texts[:, None] + columns, pairs), chances >= threshold
        examples, first_right = examples + len(truths), first_right + int(is_right[:, 0].sum())
        true_parts.append(true)
        predicted_parts.append(columns[is_made])
        right_parts.append(columns[is_made & is_right])
    support, predicted, right = (
        np.bincount(np.concatenate([np.empty(0, np.int64), *parts]), minlength=len(names)).tolist()
        for parts in (true_parts, predicted_parts, right_parts)
    )
    by_label = LabelScores(map(_label_score, names, right, support, predicted))
    whole = _label_score(None, sum(right), sum(support), sum(predicted))
    scored = [each.f1 for each in by_label if each.f1 is not None]
    return ClassifierEvaluation(
        examples,
        first_right / max(1, examples),
        whole.precision or 0.0,
        whole.recall or 0.0,
        whole.f1 or 0.0,
        sum(scored) / max(1, len(scored)),
        by_label,
        names[len(labels) :],
    )


def _label_score(label: Any, right: int, support: int, predicted: int) -> LabelScore:
    def ratio(whole: float) -> float | None:
        return right / whole if whole else None

    f1 = ratio((support + predicted) / 2)
    return LabelScore(label, ratio(predicted), ratio(support), f1, support, predicted)
