"""The output matrix of a fastText file, which has a row for each word whatever the loss.

With hierarchical softmax, the file has no tree: a reader builds it again from the counts. Three
layouts bear that loss. fastText fills all rows but the last with its nodes, the root last. gensim
does so with its own tree if `negative` is 0, and otherwise writes the rows of negative sampling.
"""

import numpy as np
from numpy.typing import NDArray

from .._model.arrays import ModelArrays
from .._model.huffman import fasttext_tree, gensim_tree
from .._model.tree import Tree
from .._options import losses
from .._utils.arrays import Floats


def split(
    rows: Floats, counts: NDArray[np.int64], hierarchical: bool, negative: int
) -> tuple[Floats | None, Tree | None]:
    """The context vectors or the tree that the matrix holds. Zeros hold neither."""
    if not rows.any():
        return None, None
    if not hierarchical or (negative and rows[-1].any()):
        return rows, None
    if counts.sum(dtype=float) * (len(counts) + 1) >= 2**63:  # no corpus is so large
        return None, None
    build = fasttext_tree if negative else gensim_tree
    return None, Tree(build(counts), np.ascontiguousarray(rows[-2::-1]))


def join(arrays: ModelArrays, counts: NDArray[np.int64]) -> tuple[Floats, int]:
    """The matrix, and the value of `negative` under which it is read back."""
    context, tree = arrays.context_vectors, arrays.word2vec.tree
    negative = arrays.options.get("negative") or 5
    if context is not None and (tree is None or context.any()):
        return context, negative
    if tree is not None:
        for build, marker in (gensim_tree, 0), (fasttext_tree, negative):
            if np.array_equal(tree.children, build(counts)):
                return np.pad(tree.vectors[::-1], ((0, 1), (0, 0))), marker
    zeros = np.broadcast_to(np.float32(0), arrays.vectors.shape)
    return zeros, 0 if losses(arrays.options) == ["hierarchical"] else negative
