"""What a classifier is made of, and how a text becomes its hidden vector."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .. import _core
from .._formats.keys import RawKeys
from .._model.report import Report
from .._quantization.matrix import QuantizedMatrix, Vectors
from .._utils.arrays import Floats, Rows, read_only
from .._vocabulary import Vocabulary
from ..corpus import Corpus
from .mistakes import Label


class Encoded(NamedTuple):
    ids: NDArray[np.uint32]
    document_ends: NDArray[np.uint64]
    words: RawKeys


@dataclass(frozen=True)
class FeatureRule:
    """Which features a text has, and their weights. `src/classifier/features.rs` applies it."""

    min_n: int
    max_n: int
    buckets: int
    word_ngrams: int
    weighting: Any
    """"mean", "mean_of_kept", or {"tfidf": {"subword": factor, "word_ngram": factor}}."""

    @property
    def is_tfidf(self) -> bool:
        return isinstance(self.weighting, dict)

    @property
    def is_pruned(self) -> bool:
        """Whether it is fastText's pruned model, whose rows are its words and then n-grams."""
        return bool(self.weighting == "mean_of_kept")


@dataclass(frozen=True, eq=False)
class Features:
    """A feature is a word's number, or the number of words plus an n-gram's bucket."""

    rule: FeatureRule
    words: Vocabulary
    used: NDArray[np.uint32] | None
    """The feature of each input row. None means every feature, in order."""
    idf: Floats | None = None

    def __len__(self) -> int:
        return len(self.words) + self.rule.buckets if self.used is None else len(self.used)

    @property
    def of_rows(self) -> NDArray[np.uint32]:
        return np.arange(len(self), dtype=np.uint32) if self.used is None else self.used

    @cached_property
    def featurizer(self) -> _core.Featurizer:
        idf = np.empty(0, np.float32) if self.idf is None else self.idf
        return _core.Featurizer(self.rule, RawKeys.of(self.words), self.used, idf)

    def rows_of(self, features: NDArray[np.integer[Any]]) -> Rows:
        """Each feature's input row, or -1."""
        if self.used is None:
            return features.astype(np.int64)
        order, used = self._by_feature
        places = np.searchsorted(used, features).clip(max=len(used) - 1)
        return np.where(used[places] == features, order[places], -1)

    @cached_property
    def _by_feature(self) -> tuple[Rows, NDArray[np.uint32]]:
        order = np.argsort(self.of_rows)
        return order, self.of_rows[order]


@dataclass(frozen=True, eq=False)
class ClassifierArrays:
    features: Features
    inputs: Vectors
    outputs: Vectors
    """A row for each label, or with the hierarchical loss, for each node of `tree`."""
    labels: list[Label]
    label_counts: NDArray[np.int64]
    tree: Rows | None
    options: dict[str, Any]
    report: Report | None = None
    from_fasttext: bool = False
    """fastText adds 1e-5 to probabilities and reads the sigmoid from a table; then so do we."""

    @property
    def quantization(self) -> str | None:
        return self.inputs.kind if isinstance(self.inputs, QuantizedMatrix) else None

    @cached_property
    def dense_inputs(self) -> Floats:
        return read_only(np.asarray(self.inputs), np.float32)

    @cached_property
    def dense_outputs(self) -> Floats:
        return read_only(np.asarray(self.outputs), np.float32)

    @cached_property
    def tree_levels(self) -> list[Rows]:
        """The nodes at each depth."""
        assert self.tree is not None
        levels = [np.zeros(min(1, len(self.tree)), np.int64)]
        while len(below := (children := self.tree[levels[-1]])[children > 0]):
            levels.append(below)
        return levels


def encoded(corpus: Corpus) -> Encoded:
    return Encoded(corpus.ids, corpus.document_ends, RawKeys.of(corpus.vocabulary))
