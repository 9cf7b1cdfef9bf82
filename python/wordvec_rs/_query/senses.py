"""Uncovering a word's minority senses, by taking away what it shares with other words."""

from collections.abc import Sequence
from typing import Any, Literal, TypeAlias

import numpy as np

from .._utils.arrays import Doubles, unit
from .._utils.validation import check_choice, check_count
from .neighbors import NeighborGroups, Neighbors
from .search import Candidates, named

SubtractMethod: TypeAlias = Literal["difference", "projection"]

_NOTHING_LEFT = 1e-6
"""What remains of a unit vector is rounding error below this length."""
_POOL = 1000
"""Senses are sought among this many of the word's neighbours."""
_FEWEST_TO_CENTRE = 5000
"""The mean of a smaller vocabulary may itself be mostly the senses that are sought."""
_CLUSTER_SIZES = (3, 10)
_WEAKEST_SENSE = 0.08
"""A cluster whose mean cosine to the remainder is lower only repeats an earlier sense."""


def subtract(
    candidates: Candidates, word: Any, others: Sequence[Any], k: int, method: SubtractMethod
) -> Neighbors:
    check_choice("method", method, ("difference", "projection"))
    if not others:
        raise ValueError("give at least one word to subtract")
    vectors, given = candidates.index.resolve_all([word, *others])
    start, taken = unit(vectors[0]), unit(vectors[1:])
    rest = start - taken.mean(axis=0) if method == "difference" else _project_out(start, taken)
    if start.any() and np.linalg.norm(rest) < _NOTHING_LEFT:
        raise ValueError(f"nothing is left of {word!r:.80} after subtracting {others!r:.200}")
    [found] = candidates.nearest(rest[None], given[None], check_count("k", k))
    return named(candidates.index, *found)


def _project_out(vector: Doubles, directions: Doubles) -> Doubles:
    """The part of `vector` at right angles to every one of `directions`."""
    weights = np.linalg.lstsq(directions.T, vector, rcond=_NOTHING_LEFT)[0]
    rest: Doubles = vector - weights @ directions
    return rest


def senses(candidates: Candidates, word: Any, n: int, k: int) -> NeighborGroups:
    """The word's neighbours, then a group for each cluster that subtraction brings to the top.

    Ranking the whole vocabulary by the remainder finds noise after a step or two. So only words
    near the original compete, and they compete as clusters, which one stray word cannot make.
    """
    n, k = check_count("n", n), check_count("k", k)
    index = candidates.index
    vectors, given = index.resolve_all([word])
    [(nearest, scores)] = candidates.nearest(vectors, given[None], k)
    groups = NeighborGroups([named(index, nearest, scores)] if len(nearest) else [])
    if len(nearest) < k or not vectors.any():
        return groups

    common = _common_part(candidates)
    start = unit(unit(vectors[0]) - common)
    [(pool, _)] = candidates.nearest(start[None], given[None], max(_POOL, n * k))
    directions = unit(unit(index.matrix.rows(pool)) - common)
    size = int(np.clip(k, *_CLUSTER_SIZES))
    seeds = directions[:_POOL]
    centres = seeds[np.argsort(-seeds @ seeds.T, axis=1)[:, :size]].mean(axis=1)

    taken = [directions[:size].mean(axis=0)]
    free = np.flatnonzero(~np.isin(pool, nearest))
    while len(groups) < n and len(free):
        rest = _project_out(start, np.array(taken))
        strengths = centres @ unit(rest)
        if np.linalg.norm(rest) < _NOTHING_LEFT or strengths.max() < _WEAKEST_SENSE:
            break
        fit = directions[free] @ unit(unit(rest) + unit(centres[strengths.argmax()]))
        order = np.lexsort((pool[free], -fit))
        groups.append(named(index, pool[free[order[:k]]], fit[order[:k]]))
        taken.append(directions[free[order[:size]]].mean(axis=0))
        free = free[order[k:]]
    return groups


def _common_part(candidates: Candidates) -> Doubles:
    """The mean unit vector: what all words share, which makes any two senses look alike."""
    index = candidates.index
    if index.size < _FEWEST_TO_CENTRE:
        return np.zeros(index.dim)
    return index.matrix.weighted_sum(candidates.inverse_norms()).astype(np.float64) / index.size
