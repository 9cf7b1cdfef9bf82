"""A gate for an updated model: it must do as well as the last one on the words that they share."""

from __future__ import annotations

import os
from dataclasses import dataclass
from typing import Any

import numpy as np

from .._embeddings import Embeddings, require_model
from .._model.arrays import ModelArrays
from .._utils.tables import Columns, Tabular
from .._utils.validation import check_number
from .evaluation import evaluate
from .next_items import hit_rate, read_sequences, refuse_training_data


@dataclass(frozen=True, repr=False)
class UpdateCheck(Tabular):
    """True if the update passed."""

    measure: str
    before: float
    after: float
    tolerance: float
    words: int
    """How many words the models share. Only these were queries and answers."""

    @property
    def passed(self) -> bool:
        return self.after >= self.before - self.tolerance

    def __bool__(self) -> bool:
        return self.passed

    def to_columns(self) -> Columns:
        names = ("measure", "before", "after", "tolerance", "words", "passed")
        return {name: [getattr(self, name)] for name in names}


def check_update(
    model: Embeddings,
    old: Embeddings,
    held_out: Any = None,
    *,
    test_set: str | os.PathLike[str] | None = None,
    tolerance: float = 0.01,
    k: int = 10,
) -> UpdateCheck:
    """Score both models on the words that they share, and pass if `model` is within `tolerance`.

    The score is the `hit_rate` at `k` on `held_out`, sequences that neither was trained on; or for
    text, what `evaluate` gives on `test_set`, a file of word pairs or analogies.
    """
    require_model(model)
    require_model(old, "old")
    tolerance = check_number("tolerance", tolerance, least=0, most=1)
    if (held_out is None) == (test_set is None):
        raise TypeError("give either held_out, some sequences, or test_set=, a file for evaluate")
    rows = model._index.vocabulary.find_all(old._arrays.vocabulary)
    shared = np.flatnonzero(rows >= 0)
    if len(shared) < 2:
        raise ValueError(f"the models share {len(shared)} words, so they cannot be compared")
    # The same words in the same order, so that both models get the same questions and candidates.
    words, like = old._arrays.vocabulary.take(shared), old._arrays
    pair = [
        Embeddings._from_arrays(
            ModelArrays(words, vectors, phrases=like.phrases, options=like.options)
        )
        for vectors in (old._vectors[shared], model._vectors[rows[shared]])
    ]
    if test_set is None:
        corpus = read_sequences(old, held_out, "held_out", {})
        refuse_training_data(model, corpus)
        refuse_training_data(old, corpus)
        measure = f"hit rate at {k}"
        before, after = (hit_rate(each, corpus, k, missing="skip") for each in pair)
    else:
        first, second = (evaluate(each, test_set) for each in pair)
        measure, before, after = first.name, first.score, second.score
    return UpdateCheck(measure, before, after, tolerance, len(shared))
