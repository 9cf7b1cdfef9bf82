"""Paths in the tree of hierarchical softmax, and the likelihood of a sentence under it."""

from collections.abc import Sequence

import numpy as np

from ._types import Array


def parents_of(children: Array) -> Array:
    """For node n at `[n]` and word w at `[~w]`: twice its parent's number, plus its side."""
    nodes = len(children)
    every_child = np.concatenate([np.arange(-nodes - 1, 0), np.arange(1, nodes)])
    is_ordered = ((children < 0) | (children > np.arange(nodes)[:, None])).all()
    if nodes and not (is_ordered and np.array_equal(np.sort(children, axis=None), every_child)):
        raise ValueError("the model's tree is corrupt")
    parents = np.zeros(2 * nodes + 1, np.int64)
    parents[children.ravel()] = np.arange(2 * nodes)
    return parents


def path_to(parents: Array, row: int) -> dict[str, Array]:
    """gensim's `point` and `code`: the nodes from the root to a word, and the turn at each."""
    steps, child = [], ~row
    while child:
        steps.append(step := int(parents[child]))
        child = step >> 1
    path = np.array(steps[::-1], np.uint32)
    return {"point": path >> 1, "code": (path & 1).astype(np.uint8)}


def log_likelihood(inputs: Array, nodes: Array, path: dict[str, Array]) -> float:
    """ln P(the path's word | input), summed over the inputs."""
    margins = inputs @ nodes[path["point"]].T * (1 - 2.0 * path["code"])
    return -float(np.logaddexp(0, -margins).sum())


def around(rows: Sequence[int], centre: int, window: int) -> list[int]:
    return [*rows[max(centre - window, 0) : centre], *rows[centre + 1 : centre + 1 + window]]
