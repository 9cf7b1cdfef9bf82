"""A model's vectors as searches see them: lookup by word, and cached norms."""

import reprlib
from collections.abc import Iterable, Sequence
from functools import cached_property
from numbers import Real
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from .._model.arrays import DOCUMENT_METHODS, StoredArrays
from .._model.quantization import decoded
from .._model.summation import separated
from .._utils.arrays import Doubles, Floats, Rows, plain_list
from ..corpus import Reading
from .matrix import Matrix

Word: TypeAlias = str | int | np.integer[Any]
Term: TypeAlias = Word | NDArray[Any] | Sequence[float]
"""A word or a vector."""
Terms: TypeAlias = Term | Iterable[Term]
Words: TypeAlias = Word | Iterable[Word]

FLOAT32_MAX = float(np.finfo(np.float32).max)


class VectorIndex:
    def __init__(self, arrays: StoredArrays) -> None:
        self.vocabulary = arrays.vocabulary
        """Every query looks its words up here, and so reads them as the corpus was read."""
        if arrays.vocabulary.is_text and arrays.options.get("method") not in DOCUMENT_METHODS:
            # Text that came in lower case trained no n-gram with a capital.
            is_lower = arrays.options.get("preset") == "text" and not arrays.is_cased
            reading = Reading.of(arrays.options, lowercase=is_lower or None)
            self.vocabulary = arrays.vocabulary.folding(reading.fold)
        self.matrix = Matrix(arrays.vectors)
        self.subwords = arrays.subwords
        self.size, self.dim = self.matrix.shape
        self.is_lent = False
        """Whether others have the vectors. FAISS and PyTorch write even to a read-only array, so
        the lengths of the rows can then no longer be kept from one search to the next."""
        self._inverse_norms: Floats | None = None
        self.arrays = arrays
        self._inputs: VectorIndex | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        return VectorIndex, (self.arrays,)

    def inputs(self) -> "VectorIndex":
        """The vectors that predict: these, or the input rows of a summed model."""
        if self._inputs is None and self.arrays.word2vec.centres is not None:
            self._inputs = VectorIndex(separated(decoded(self.arrays)))
        return self._inputs or self

    def reading(self, given: dict[str, Any]) -> Reading:
        """How sentences are read: a lone file by its lines, however the corpus was divided."""
        if given == {"field": None}:
            return self._usual_reading
        return self.arrays.reading(**{"boundary": "line"} | given)

    @cached_property
    def _usual_reading(self) -> Reading:
        return self.reading({})

    def inverse_norms(self) -> Floats:
        """1 / length for every row, and 0 for a zero vector. A non-finite row is an error."""
        if self._inverse_norms is None or self.is_lent:
            norms = self.matrix.norms()
            if len(broken := np.flatnonzero(~(norms <= FLOAT32_MAX))):
                word = self.vocabulary[broken[0]]
                raise ValueError(
                    f"the vector of {word!r} (row {broken[0]}) is not finite in float32"
                )
            inverse = np.divide(1, norms, out=np.zeros_like(norms), where=norms > 1 / FLOAT32_MAX)
            self._inverse_norms = inverse.astype(np.float32)
        return self._inverse_norms

    def compose(self, word: object) -> Floats | None:
        """The vector that n-grams give a word outside the vocabulary."""
        if self.subwords is None or not isinstance(word, str):
            return None
        return self.subwords.compose(self.vocabulary.as_read(word))

    def lookup(self, word: object) -> Floats:
        """The word's vector, not to be written."""
        if (row := self.vocabulary.find(word)) >= 0:
            return self.matrix.rows(row)
        if (vector := self.compose(word)) is not None:
            return vector
        if self.subwords is None:
            raise self.vocabulary.unknown(word)
        raise self.vocabulary.unknown(word, "is not in the vocabulary, and has no trained n-gram")

    def lookup_all(self, words: Sequence[object]) -> tuple[Floats, Rows]:
        """A fresh matrix for the words, and their rows, which are -1 for composed words."""
        rows = self.vocabulary.find_all(words)
        matrix = self.matrix.rows(rows) if self.size else np.empty((len(rows), self.dim), "f")
        for place in np.flatnonzero(rows < 0).tolist():
            matrix[place] = self.lookup(words[place])
        return matrix, rows

    def rows_of(self, words: Words) -> Rows:
        """The rows of words that must all be in the vocabulary."""
        return self.vocabulary.rows_of(as_list(words))

    def resolve(self, term: object) -> Floats:
        """The vector for a word, or a user's vector, checked."""
        if is_word(term):
            return self.lookup(term)
        vector = np.asarray(term)
        if vector.dtype.kind not in "fiu" or vector.ndim == 0:
            raise TypeError(f"expected a word or a vector, not {reprlib.repr(term)}")
        if vector.shape != (self.dim,):
            raise ValueError(f"expected a vector of shape ({self.dim},), not {vector.shape}")
        if not np.abs(vector).max().item() <= FLOAT32_MAX:
            raise ValueError("a vector must hold finite float32 numbers")
        return vector.astype(np.float32, copy=False)

    def resolve_all(self, terms: Sequence[object]) -> tuple[Doubles, Rows]:
        """Like `lookup_all`, for words and vectors."""
        rows = self.vocabulary.find_all(terms)
        if len(rows) and rows.min() >= 0:
            return self.matrix.rows(rows).astype(np.float64), rows
        matrix = np.empty((len(terms), self.dim))
        for place, term in enumerate(terms):
            matrix[place] = self.resolve(term)
        return matrix, rows

    @property
    def _numbers(self) -> tuple[type, ...]:
        return (int, float, np.number) if self.vocabulary.is_text else (float, np.floating)

    def is_number(self, value: object) -> bool:
        """Whether this is a vector's element, and cannot be a key."""
        return isinstance(value, self._numbers)

    def terms_or_rows(self, given: Any) -> list[Any]:
        """`terms`, or the rows of a matrix."""
        return list(np.asarray(given)) if getattr(given, "ndim", 0) == 2 else self.terms(given)

    def terms(self, given: Any) -> list[Any]:
        """One word, one vector, or several of either, as a list.

        A list of integers is a list of keys where the keys are integers, and a vector elsewhere.
        """
        if given is None:
            return []
        if is_word(given) or isinstance(given, bytes) or not isinstance(given, Iterable):
            return [given]
        kinds = self._numbers
        if hasattr(given, "__array__"):
            given = np.asarray(given)
            if given.ndim > 1 and len(given) > 1:
                raise ValueError(
                    f"expected a word or a vector, not an array of shape {given.shape}; "
                    "most_similar_batch searches for each row, and list(array) means several terms"
                )
            if given.ndim == 0 or (given.ndim == 1 and issubclass(given.dtype.type, kinds)):
                return [given]
        listed = list(given)
        is_vector = any(isinstance(each, kinds) for each in listed)
        return [listed] if is_vector and all(isinstance(each, Real) for each in listed) else listed


def is_word(value: object) -> bool:
    return isinstance(value, str | int | np.integer)


def as_list(words: Any) -> list[Any]:
    """One word or several, as a list."""
    if is_word(words) or isinstance(words, bytes) or not isinstance(words, Iterable):
        return [words]
    return plain_list(words)
