"""The effect size, its interval and the permutation test, for two groups of scores.

Scores come in one array, whose `first` entries are the first group.
"""

from __future__ import annotations

import math
from collections.abc import Callable

import numpy as np

from .._utils.arrays import Doubles, blocks
from .._utils.inference import check_confidence
from .._utils.validation import check_count

_TIE = 1e-12


class Resampling:
    """Every test gets the same draws, so that its figures do not depend on the tests before it."""

    def __init__(self, seed: int, permutations: int, resamples: int, confidence: float) -> None:
        self._seed = seed
        self._permutations = check_count("permutations", permutations)
        self._resamples = check_count("resamples", resamples)
        self.confidence = check_confidence(confidence)

    def partitions(self, size: int, first: int, exact: bool) -> int:
        return math.comb(size, first) if exact else self._permutations

    def p_value(self, scores: Doubles, first: int, exact: bool) -> float:
        """The share of partitions in which `first` scores sum to as much as the leading ones."""
        if exact:
            return _count_partitions(scores, first) / math.comb(len(scores), first)
        rng, _ = np.random.default_rng(self._seed).spawn(2)
        observed = scores[:first].sum() - _TIE
        hits = 1  # the observed partition counts as one more draw, so that p is never zero
        for run in blocks(self._permutations, len(scores)):
            shuffled = rng.permuted(np.tile(scores, (run.stop - run.start, 1)), axis=1)
            hits += int(np.count_nonzero(shuffled[:, :first].sum(axis=1) >= observed))
        return hits / (self._permutations + 1)

    def interval(
        self, scores: Callable[[int, np.random.Generator], Doubles], first: int, words: int
    ) -> tuple[float, float]:
        """Percentiles of the effect size, with each group redrawn from itself.

        `scores` gives a row for each of so many resamples, from `words` words in all.
        """
        _, rng = np.random.default_rng(self._seed).spawn(2)
        effects = []
        for run in blocks(self._resamples, words):
            rows = scores(run.stop - run.start, rng)
            groups = (0, first), (first, rows.shape[1])
            places = np.hstack([rng.integers(a, b, (len(rows), b - a)) for a, b in groups])
            effects.append(effect_sizes(np.take_along_axis(rows, places, 1), first))
        tail = (1 - self.confidence) / 2
        low, high = np.quantile(np.concatenate(effects), [tail, 1 - tail]).tolist()
        return low, high


def effect_sizes(scores: Doubles, first: int) -> Doubles:
    """One for each row of scores, whose `first` columns are X. Equal scores have no effect."""
    gap = scores[:, :first].mean(axis=1) - scores[:, first:].mean(axis=1)
    spread = scores.std(axis=1, ddof=1)
    return np.asarray(gap / np.where(spread > _TIE, spread, np.inf))


def _count_partitions(scores: Doubles, first: int) -> int:
    """How many subsets of `first` scores sum to as much as the leading ones.

    Meet in the middle: a subset takes j scores from one half and the rest from the other, so
    two sorted tables of 2^(n/2) sums stand for all 2^n.
    """
    observed = scores[:first].sum() - _TIE
    left, right = map(_subset_sums, np.array_split(scores, 2))
    count = 0
    for size, sums in enumerate(left):
        if 0 <= first - size < len(right):
            others = right[first - size]
            count += len(sums) * len(others) - int(others.searchsorted(observed - sums).sum())
    return count


def _subset_sums(values: Doubles) -> list[Doubles]:
    """For each size from 0, the sorted sums of the subsets of that size."""
    sums, sizes = np.zeros(1), np.zeros(1, np.int8)
    for value in values:
        sums, sizes = np.concatenate([sums, sums + value]), np.concatenate([sizes, sizes + 1])
    return [np.sort(sums[sizes == size]) for size in range(len(values) + 1)]
