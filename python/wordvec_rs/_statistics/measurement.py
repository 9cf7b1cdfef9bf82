"""What a user's statistic returns for one model, as numbers."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from .._embeddings import Embeddings
from .._query.axis import AxisScores
from .._query.neighbors import Neighbors
from .._utils.arrays import Doubles
from .._vocabulary import Key
from ..bias import SingleCategoryWeat, Weat
from ..corpus import Corpus

RETURNED = "statistic"
"""The name of a lone number, and of neighbours that the statistic itself returns."""


@dataclass
class Measurement:
    model: Embeddings | None
    """Only that of the whole corpus is kept."""
    values: Doubles | None = None
    """None without a statistic, or if a missing word stopped it."""
    labels: list[Any] | None = None
    """A name for each value, where the statistic gave names."""
    neighbors: dict[Key, Neighbors] = field(default_factory=dict)
    missing: set[Key] = field(default_factory=set)


@dataclass(frozen=True)
class Measurer:
    statistic: Callable[[Embeddings], Any] | None
    words: list[Key]
    k: int

    def measure(self, model: Embeddings, resampled: Corpus | None) -> Measurement:
        """For a model of a resample of the corpus `resampled`, a missing word is no error."""
        found = Measurement(model if resampled is None else None)
        for word in self.words:
            if resampled is None or model.get(word) is not None:
                found.neighbors[word] = model.most_similar(word, k=self.k)
            else:
                found.missing.add(model._index.vocabulary.as_read(word))
        if self.statistic is None:
            return found
        try:
            returned = self.statistic(model)
        except (KeyError, ValueError) as error:
            if resampled is None or not (lost := _lost_words(error, model, resampled)):
                raise
            found.missing.update(lost)
            return found
        if isinstance(returned, Neighbors):
            found.neighbors[RETURNED] = returned
        else:
            found.values, found.labels = _numbers(returned, found.missing)
        return found


def _lost_words(error: Exception, model: Embeddings, corpus: Corpus) -> list[Key]:
    """The words behind an error, if the corpus has them and this model does not."""
    named = getattr(error, "words", error.args[:1] if isinstance(error, KeyError) else ())
    words = map(model._index.vocabulary.as_read, named)
    return [word for word in words if word in corpus.vocabulary and word not in model]


def _numbers(returned: Any, missing: set[Key]) -> tuple[Doubles, list[Any] | None]:
    """The values and their names. Words that a test dropped are added to `missing`."""
    if isinstance(returned, Weat | SingleCategoryWeat):
        missing.update(word for words in returned.dropped.values() for word in words)
    if isinstance(returned, Weat):
        return np.array(returned.effect_size), ["effect size"]
    if isinstance(returned, SingleCategoryWeat):
        return returned.effect_size, list(returned.words)
    if isinstance(returned, AxisScores):
        return returned.scores, returned.labels
    if isinstance(returned, Mapping) or hasattr(returned, "to_frame"):  # or a pandas Series
        parts = [(name, *_numbers(value, missing)) for name, value in returned.items()]
        labels = [
            name if values.size == 1 else f"{name} {inner[at] if inner else at}"
            for name, values, inner in parts
            for at in range(values.size)
        ]
        return np.concatenate([np.empty(0), *(values.ravel() for _, values, _ in parts)]), labels
    if isinstance(returned, list | tuple) and any(isinstance(each, Weat) for each in returned):
        return _numbers(dict(enumerate(returned)), missing)
    try:
        values = np.array(returned)
    except ValueError:  # rows of unequal length
        values = np.array(None)
    if values.dtype.kind not in "biuf":
        raise TypeError(
            "the statistic must return a number, an array, a dict of those, a WEAT, scores on an "
            f"axis or neighbours, not {returned!r:.80}"
        )
    return values.astype(np.float64), None
