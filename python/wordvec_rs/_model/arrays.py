"""A model as plain arrays: what trainers and file formats make, and `Embeddings` wraps."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any, Generic, TypeAlias

import numpy as np
from numpy.typing import NDArray

from .._quantization.matrix import Vectors
from .._utils.arrays import Floats
from .._vocabulary import Vocabulary
from ..corpus import Phrases
from .features import Features
from .pending import Pending
from .report import Report
from .subwords import Storage, Subwords

DOCUMENT_METHODS = ("sif", "dbow", "dm")
"""The keys of such a model name documents, and never were words of the corpus."""


@dataclass(frozen=True)
class Tree:
    """The binary tree of hierarchical softmax. Node 0 is the root; parents come before children."""

    children: NDArray[np.int64]
    """(V - 1, 2): the left and right child of each node. A word's row r is stored as ~r."""
    vectors: Floats
    """(V - 1, dim). From node n, a path turns left with probability sigmoid(vectors[n] . h)."""


@dataclass(frozen=True)
class ModelArrays(Generic[Storage]):
    vocabulary: Vocabulary
    vectors: Storage
    """(V, dim), already composed."""
    context_vectors: Floats | None = None
    subwords: Subwords[Storage] | None = None
    own_vectors: Floats | None = None
    """Each word's own input row, where `vectors` has n-grams or context rows in it too."""
    tree: Tree | None = None
    biases: Floats | None = None
    """GloVe, (V, 2): each word's bias as a word and as a context."""
    singular_values: Floats | None = None
    singular_share: Floats | None = None
    """SVD: the cumulative share of the PPMI matrix's squared norm, by dimension."""
    phrases: Phrases | None = None
    options: dict[str, Any] = field(default_factory=dict)
    """Resolved options, as JSON values. Empty for vectors made elsewhere."""
    report: Report | None = None
    attachments: dict[str, NDArray[np.uint8]] | None = None
    """What `options` refers to by name, being too large for a file's header."""
    pending: Pending | None = None
    """Words that updates have counted, but too rarely so far to be in the vocabulary."""
    centres: Floats | None = None
    """`combine="sum"`, (2, dim): what was taken from the input rows, and from the context rows."""
    features: Features | None = None

    def pending_or_empty(self) -> Pending:
        if self.pending is not None:
            return self.pending
        words = self.vocabulary.head(0).with_counts(np.empty(0, np.int64))
        return Pending(words, self.vectors[:0])


StoredArrays: TypeAlias = ModelArrays[Vectors]
"""The arrays of a model that may be quantised. `quantization.decoded` gives them in float32."""
