"""What each method learns beside its vectors, which prediction and further training need.

A new method adds a class here, and to `STATES`. Retiring words, aligning and the native file then
take it in. A state's fields are the names of its tensors.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import ClassVar, TypeVar

import numpy as np

from .._io.tensorfile import Tensors, checked
from .._utils.arrays import Floats, Rows
from .tree import Tree

_Self = TypeVar("_Self", bound="State")


@dataclass(frozen=True, eq=False)
class State:
    context_vectors: Floats | None = None
    """(V, dim): the output rows."""

    _BY_WORD: ClassVar[tuple[str, ...]] = ("context_vectors",)
    """The fields with a row for each word."""
    _IN_SPACE: ClassVar[tuple[str, ...]] = ("context_vectors",)
    """The fields whose rows are in the space of the vectors."""

    def take(self: _Self, rows: Rows | slice) -> _Self:
        return self._changed(self._BY_WORD, lambda matrix: matrix[rows])

    def rotated(self: _Self, rotation: Floats) -> _Self:
        return self._changed(self._IN_SPACE, lambda matrix: matrix @ rotation)

    def to_tensors(self) -> Tensors:
        return {name: held for name, held in vars(self).items() if isinstance(held, np.ndarray)}

    def _changed(self: _Self, names: tuple[str, ...], change: Callable[[Floats], Floats]) -> _Self:
        held = self.to_tensors()
        return replace(self, **{name: change(held[name]) for name in names if name in held})


@dataclass(frozen=True, eq=False)
class Word2VecState(State):
    """Of skip-gram, CBOW, fastText and paragraph vectors."""

    tree: Tree | None = None
    """Hierarchical softmax has this in the place of `context_vectors`."""
    own_vectors: Floats | None = None
    """Each word's own input row, where its vector has n-grams or a context row in it too."""
    centres: Floats | None = None
    """`combine="sum"`, (2, dim): what was taken from the input rows, and from the context rows."""

    _BY_WORD = ("context_vectors", "own_vectors")
    _IN_SPACE = (*_BY_WORD, "centres")

    def take(self, rows: Rows | slice) -> Word2VecState:
        """A slice must read no rows from a mapped file, so it leaves out the tree."""
        tree = None if isinstance(rows, slice) else self.tree and self.tree.pruned(rows)
        return replace(super().take(rows), tree=tree)

    def rotated(self, rotation: Floats) -> Word2VecState:
        tree = self.tree and replace(self.tree, vectors=self.tree.vectors @ rotation)
        return replace(super().rotated(rotation), tree=tree)

    def to_tensors(self) -> Tensors:
        nodes = (
            {f"tree.{name}": held for name, held in vars(self.tree).items()} if self.tree else {}
        )
        return super().to_tensors() | nodes

    @classmethod
    def from_tensors(cls, tensors: Tensors, words: int, dim: int) -> Word2VecState | None:
        names = tensors.keys()
        if "centres" in names and not {"vectors", "own_vectors", "context_vectors"} <= names:
            raise ValueError("it has centres, but not the rows that were summed")
        tree = None
        if names & {"tree.children", "tree.vectors"}:
            children = checked(tensors, "tree.children", np.int64, (words - 1, 2))
            tree = Tree(children, checked(tensors, "tree.vectors", np.float32, (words - 1, dim)))
        own = _optional(tensors, "own_vectors", words, dim)
        if tree is None and own is None and names & {"biases", "singular_values"}:
            return None  # the context vectors are another method's
        contexts = _optional(tensors, "context_vectors", words, dim)
        state = cls(contexts, tree, own, _optional(tensors, "centres", 2, dim))
        return state if state.to_tensors() else None


@dataclass(frozen=True, eq=False, kw_only=True)
class GloveState(State):
    """The model's vectors are the sums of the word rows and of these context rows."""

    biases: Floats
    """(V, 2): each word's bias as a word and as a context."""

    _BY_WORD = ("context_vectors", "biases")

    @classmethod
    def from_tensors(cls, tensors: Tensors, words: int, dim: int) -> GloveState | None:
        if (biases := _optional(tensors, "biases", words, 2)) is None:
            return None
        return cls(_optional(tensors, "context_vectors", words, dim), biases=biases)


@dataclass(frozen=True, eq=False, kw_only=True)
class SvdState(State):
    singular_values: Floats
    singular_share: Floats
    """The cumulative share of the PPMI matrix's squared norm, by dimension."""

    @classmethod
    def from_tensors(cls, tensors: Tensors, words: int, dim: int) -> SvdState | None:
        if (values := _optional(tensors, "singular_values", None)) is None:
            return None
        share = checked(tensors, "singular_share", np.float32, values.shape)
        contexts = _optional(tensors, "context_vectors", words, dim)
        return cls(contexts, singular_values=values, singular_share=share)


STATES = (Word2VecState, GloveState, SvdState)


def _optional(tensors: Tensors, name: str, *shape: int | None) -> Floats | None:
    return checked(tensors, name, np.float32, shape) if name in tensors else None
