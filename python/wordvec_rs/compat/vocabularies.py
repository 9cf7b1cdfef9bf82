"""gensim's rules for which words a model keeps, and in what order."""

from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np

from ..corpus import Corpus
from .queries import Array
from .utils import RULE_DISCARD, RULE_KEEP

TrimRule: TypeAlias = Callable[[Any, int, int], int]

_IDS_AT_ONCE = 1 << 22


def by_first_occurrence(corpus: Corpus) -> Array:
    """The corpus's rows, in the order in which it first uses them."""
    words = len(corpus.vocabulary)
    first = np.full(words + 1, corpus.tokens, np.int64)
    for start in range(0, corpus.tokens, _IDS_AT_ONCE):
        ids = np.minimum(corpus.ids[start : start + _IDS_AT_ONCE], words)
        np.minimum.at(first, ids, np.arange(start, start + len(ids)))
    return np.argsort(first[:words], kind="stable")


def least_count(counts: Array, min_count: int, most_words: int | None) -> int:
    """`min_count`, raised until at most `most_words` reach it."""
    if most_words is None or most_words >= len(counts):
        return min_count
    return max(min_count, int(-np.partition(-counts, most_words)[most_words]) + 1)


def kept(words: list[Any], counts: Array, least: int, rule: TrimRule | None) -> Array:
    """A flag for each word."""
    flags: Array = counts >= least
    if rule is not None:
        for row, (word, count) in enumerate(zip(words, counts.tolist(), strict=True)):
            if (verdict := rule(word, count, least)) in (RULE_KEEP, RULE_DISCARD):
                flags[row] = verdict == RULE_KEEP
    return flags
