"""A model as plain arrays: what trainers and file formats make, and `Embeddings` wraps."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Generic, TypeAlias, TypeVar, cast

import numpy as np
from numpy.typing import NDArray

from .._quantization.matrix import Vectors, take
from .._utils.arrays import Floats, Rows
from .._vocabulary import Vocabulary
from ..corpus import Phrases, Reading
from .factors import Factors
from .features import Features
from .pending import Pending
from .report import Report
from .states import State, Word2VecState
from .subwords import Storage, Subwords

DOCUMENT_METHODS = ("contrastive", "sif", "dbow", "dm", "pretrained")
"""The keys of such a model name documents, and never were words of the corpus."""

_WORDS_SEEN = 10_000

_State = TypeVar("_State", bound=State)
_Holder = TypeVar("_Holder", Subwords, Features, Pending)


@dataclass(frozen=True)
class ModelArrays(Generic[Storage]):
    vocabulary: Vocabulary
    vectors: Storage
    """(V, dim), already composed."""
    states: tuple[State, ...] = ()
    """What the method learnt besides. A run gives one, but a file may have one of each kind."""

    # What gives a vector to a key outside the vocabulary
    subwords: Subwords[Storage] | None = None
    features: Features | None = None
    pending: Pending | None = None

    # How the model came about, whatever its method
    options: dict[str, Any] = field(default_factory=dict)
    """Resolved options, as JSON values. Empty for vectors made elsewhere."""
    phrases: Phrases | None = None
    report: Report | None = None
    attachments: dict[str, NDArray[np.uint8]] | None = None
    """What `options` refers to by name, being too large for a file's header."""

    factors: Factors[Storage] | None = None
    """What `recommend` needs besides the vectors, and so a slim model keeps."""

    def state(self, kind: type[_State]) -> _State | None:
        return next((state for state in self.states if isinstance(state, kind)), None)

    @property
    def word2vec(self) -> Word2VecState:
        """The state that predicts words. It is empty in any other model."""
        return self.state(Word2VecState) or Word2VecState()

    @property
    def context_vectors(self) -> Floats | None:
        return self.states[0].context_vectors if self.states else None

    def reading(self, settled: Mapping[str, Any] = {}, /, **given: Any) -> Reading:
        """How new text is read for this model: as its corpus was, but for what a checkpoint has
        `settled` and what is `given`."""
        # Vectors from a file may store no options. Text keeps its case if their keys did.
        keeps_case = "lowercase" not in self.options and self.is_cased
        options = self.options | {"lowercase": False} if keeps_case else self.options
        return Reading.of({**options, **settled}, self.phrases, **given)

    @cached_property
    def is_cased(self) -> bool:
        return any(word != word.lower() for word in map(str, self.vocabulary.head(_WORDS_SEEN)))

    def pending_or_empty(self) -> Pending:
        if self.pending is not None:
            return self.pending
        words = self.vocabulary.head(0).with_counts(np.empty(0, np.int64))
        return Pending(words, self.vectors[:0])

    def take(self, rows: Rows | slice) -> ModelArrays[Storage]:
        """The model of some ascending rows, or of a slice of the first. Every n-gram stays."""
        words, is_head = self.vocabulary, isinstance(rows, slice)
        listed = np.arange(rows.stop) if isinstance(rows, slice) else rows
        return replace(
            self,
            vocabulary=words.head(len(listed)) if is_head else words.take(listed),
            vectors=cast(Storage, take(self.vectors, rows)),
            states=tuple(state.take(rows) for state in self.states),
            factors=self.factors and self.factors.take(rows),
            features=self.features and self.features.take(listed),
        )

    def rotated(self: ModelArrays, rotation: Floats) -> ModelArrays:
        """Inputs and outputs turn together, so that every prediction stays the same."""

        def turned(holder: _Holder | None) -> _Holder | None:
            return holder and replace(holder, vectors=holder.vectors @ rotation)

        return replace(
            self,
            vectors=self.vectors @ rotation,
            states=tuple(state.rotated(rotation) for state in self.states),
            subwords=turned(self.subwords),
            features=turned(self.features),
            pending=turned(self.pending),
        )


StoredArrays: TypeAlias = ModelArrays[Vectors]
"""The arrays of a model that may be quantised. `quantization.decoded` gives them in float32."""
