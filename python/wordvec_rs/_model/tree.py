"""The tree of hierarchical softmax, and walks over it, a level at a time."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from .._utils.arrays import Doubles, Floats, Rows


@dataclass(frozen=True)
class Tree:
    """The binary tree of hierarchical softmax. Node 0 is the root; parents come before children."""

    children: Rows
    """(V - 1, 2): the left and right child of each node. A word's row r is stored as ~r."""
    vectors: Floats
    """(V - 1, dim). From node n, a path turns left with probability sigmoid(vectors[n] . h)."""

    def log_probabilities(self, hidden: Floats) -> Doubles:
        """For each row h of `hidden` and each word, the sum of ln sigmoid(+-u.h) down its path."""
        words = len(self.children) + 1
        every_child = np.concatenate([np.arange(-words, 0), np.arange(1, words - 1)])
        if words > 1 and not np.array_equal(np.sort(self.children, axis=None), every_child):
            raise ValueError("the model's tree is corrupt")
        scores = (self.vectors @ hidden.T).astype(np.float64)
        turns = -np.logaddexp(0, np.stack([-scores, scores], axis=1))
        # The words go last and in reverse, so that a child ~r indexes word r.
        logs = np.full((2 * words - 1, len(hidden)), -np.inf)
        logs[0] = 0
        for nodes in levels(self.children):
            logs[self.children[nodes]] = logs[nodes, None] + turns[nodes]
        return logs[: -words - 1 : -1].T

    def pruned(self, rows: Rows) -> Tree:
        """The tree over the words in `rows`, which ascend.

        A node that is left with one child gives its place to it. The others keep their vectors.
        """
        children, gone = self.children, np.iinfo(np.int64).min
        # What takes the place of each node and, indexed by ~r as above, of each word.
        successor = np.full(2 * len(children) + 1, gone)
        successor[~rows] = ~np.arange(len(rows))
        for nodes in reversed(levels(children)):
            pairs = successor[children[nodes]]
            successor[nodes] = np.where((pairs != gone).all(axis=1), nodes, pairs.max(axis=1))
        kept = np.flatnonzero(successor[: len(children)] == np.arange(len(children)))
        pairs = successor[children[kept]]
        return Tree(np.where(pairs < 0, pairs, np.searchsorted(kept, pairs)), self.vectors[kept])


def levels(children: Rows) -> list[Rows]:
    """The nodes at each depth, from the root down."""
    found, nodes = [], np.zeros(min(1, len(children)), np.int64)
    unvisited = len(children)
    while len(nodes):
        if (unvisited := unvisited - len(nodes)) < 0 or nodes.max() >= len(children):
            raise ValueError("the tree of hierarchical softmax is corrupt")
        found.append(nodes)
        below = children[nodes]
        nodes = below[below >= 0]
    return found


def subtree_sums(children: Rows, by_word: Doubles) -> Doubles:
    """For each node, the sum over the words below it."""
    sums = np.concatenate([np.zeros(len(children)), by_word[::-1]])
    for nodes in reversed(levels(children)):
        sums[nodes] = sums[children[nodes]].sum(axis=1)
    return sums[: len(children)]
