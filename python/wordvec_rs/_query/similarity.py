"""Comparing given words with one another."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from .._utils.arrays import Doubles, Floats, blocks, unit
from .._utils.validation import check_choice
from .index import VectorIndex
from .search import METRICS, Metric


def similarity(index: VectorIndex, a: object, b: object, metric: Metric) -> float:
    check_choice("metric", metric, METRICS)
    pair, _ = index.resolve_all([a, b])
    return float(_compare(pair[:1], pair[1:], metric)[0, 0])


def similarity_matrix(index: VectorIndex, terms: Any, others: Any, metric: Metric) -> Floats:
    check_choice("metric", metric, METRICS)
    left = index.resolve_all(index.terms_or_rows(terms))[0]
    right = left if others is None else index.resolve_all(index.terms_or_rows(others))[0]
    matrix = np.empty((len(left), len(right)), np.float32)
    for run in blocks(*matrix.shape):
        matrix[run] = _compare(left[run], right, metric)
    return matrix


def _compare(left: Doubles, right: Doubles, metric: Metric) -> Doubles:
    if metric == "cosine":
        return np.clip(unit(left) @ unit(right).T, -1, 1)
    if metric == "dot":
        return left @ right.T
    lengths = (left**2).sum(axis=1)[:, None] + (right**2).sum(axis=1)
    squares = lengths - 2 * left @ right.T
    # Below this share of the terms that cancelled, only rounding error is left.
    distances: Doubles = np.sqrt(np.where(squares > 1e-14 * lengths, squares, 0))
    return distances


def doesnt_match(index: VectorIndex, words: Sequence[Any]) -> Any:
    if len(words) < 3:
        raise ValueError(f"an odd one out needs at least 3 words, not {len(words)}")
    directions = unit(index.lookup_all(words)[0])
    return words[int(np.argmin(directions @ directions.mean(axis=0)))]
