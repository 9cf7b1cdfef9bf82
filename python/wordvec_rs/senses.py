"""Uncovering a word's minority senses, by taking away what it shares with other words."""

from collections.abc import Sequence
from typing import Any, Literal, TypeAlias

import numpy as np

from .neighbors import NeighborGroups, Neighbors
from .search import Candidates, check_choice, check_count, named
from .space import Doubles, unit

SubtractMethod: TypeAlias = Literal["difference", "projection"]

_NOTHING_LEFT = 1e-6
"""What remains of a unit vector is rounding error below this length."""


def subtract(
    candidates: Candidates, word: Any, others: Sequence[Any], k: int, method: SubtractMethod
) -> Neighbors:
    check_choice("method", method, ("difference", "projection"))
    if not others:
        raise ValueError("give at least one word to subtract")
    vectors, given = candidates.space.resolve_all([word, *others])
    start, taken = unit(vectors[0]), unit(vectors[1:])
    rest = start - taken.mean(axis=0) if method == "difference" else _project_out(start, taken)
    if start.any() and np.linalg.norm(rest) < _NOTHING_LEFT:
        raise ValueError(f"nothing is left of {word!r:.80} after subtracting {others!r:.200}")
    [found] = candidates.nearest(rest[None], given[None], check_count("k", k))
    return named(candidates.space, *found)


def _project_out(vector: Doubles, directions: Doubles) -> Doubles:
    """The part of `vector` at right angles to every one of `directions`."""
    weights = np.linalg.lstsq(directions.T, vector, rcond=_NOTHING_LEFT)[0]
    rest: Doubles = vector - weights @ directions
    return rest


def senses(candidates: Candidates, word: Any, n: int, k: int) -> NeighborGroups:
    n, k = check_count("n", n), check_count("k", k)
    space, groups = candidates.space, NeighborGroups()
    vectors, given = space.resolve_all([word])
    rest = start = unit(vectors[0])
    taken: list[Doubles] = []
    while len(groups) < n and np.linalg.norm(rest) >= _NOTHING_LEFT:
        [(rows, scores)] = candidates.nearest(rest[None], given[None], k)
        if not len(rows):
            break
        groups.append(named(space, rows, scores))
        given = np.concatenate([given, rows])
        taken.append(unit(space.vectors[rows]).mean(axis=0))
        rest = _project_out(start, np.array(taken))
    return groups
