"""A classifier's features: words and hashed n-grams, each with an input row."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .. import _core
from .._embeddings import Embeddings
from .._formats.keys import RawKeys, converted
from .._model.subwords import END_OF_SENTENCE
from .._utils.arrays import Floats, Rows
from .._utils.resources import Resources
from .._vocabulary import Vocabulary
from ..corpus import Corpus
from .options import ClassifierOptions

BIAS_WEIGHT = 0.3
FEWEST_TEXTS = 2
"""That must have an n-gram, under TF-IDF."""
_NGRAM_FACTORS = {"subword": 0.3, "word_ngram": 0.5}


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
class TextFeatures:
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

    @property
    def is_ngram(self) -> NDArray[np.bool_]:
        """For each row."""
        return self.of_rows >= len(self.words)

    def select(self, rows: Rows) -> "TextFeatures":
        """Only the features of these rows, in this order."""
        old, count = self.of_rows[rows], len(self.words)
        kept = np.sort(old[old < count])
        words = self.words if len(kept) == count else self.words.take(kept)
        used = np.where(old < count, np.searchsorted(kept, old), old - np.int64(count - len(kept)))
        idf = None if self.idf is None else self.idf[rows]
        return TextFeatures(self.rule, words, used.astype(np.uint32), idf)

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


def encoded(corpus: Corpus) -> Encoded:
    return Encoded(corpus.ids, corpus.document_ends, RawKeys.of(corpus.vocabulary))


def choose_features(
    corpus: Corpus, options: ClassifierOptions, init: Embeddings | None, resources: Resources
) -> tuple[TextFeatures, NDArray[np.uint32]]:
    """The features that get rows, the bias first and then the commonest, and how many texts have
    each."""
    kept = corpus.vocabulary.head(corpus.kept(options.min_count, options.max_vocab))
    words = converted(kept, str, "the texts")
    words = words.union(Vocabulary.from_keys([END_OF_SENTENCE], [corpus.documents]))
    if init is not None:
        pretrained = converted(init._arrays.vocabulary, str, "init")
        words = words.union(pretrained.with_counts(np.ones(len(pretrained))))
    min_n, max_n = options.subwords or (0, 0)
    buckets = options.buckets if max_n or options.word_ngrams > 1 else 0
    resources.require(
        8 * (len(words) + buckets), f"counting n-grams in {buckets:,} buckets", "lower buckets"
    )
    rule = FeatureRule(min_n, max_n, buckets, options.word_ngrams, "mean")
    counts = TextFeatures(rule, words, None).featurizer.frequencies(
        encoded(corpus), resources.workers
    )
    is_tfidf = options.weighting == "tfidf"
    is_used = counts >= (FEWEST_TEXTS if is_tfidf else 1)
    is_used[: len(words)] = True
    used = np.flatnonzero(is_used).astype(np.uint32)
    used = used[np.argsort(~counts[used], kind="stable")]
    end = np.uint32(words.find(END_OF_SENTENCE))
    used = np.concatenate([[end], used[used != end]])
    if not is_tfidf:
        return TextFeatures(rule, words, used), counts[used]
    idf = 1 + np.log((1 + corpus.documents) / (1.0 + counts[used]))
    idf[0] = BIAS_WEIGHT
    rule = replace(rule, weighting={"tfidf": _NGRAM_FACTORS})
    return TextFeatures(rule, words, used, idf.astype(np.float32)), counts[used]
