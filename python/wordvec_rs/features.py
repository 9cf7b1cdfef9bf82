"""Inputs for other models: row ids, sentence vectors and embedding tables."""

import operator
from collections.abc import Iterable, Mapping
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray

from .arrays import Rows, blocks
from .corpus import split_sentences
from .parts import Floats, ModelParts
from .search import check_choice
from .space import Space, Word, unit

Sentences: TypeAlias = Iterable[str | Iterable[Word]]
Unknown: TypeAlias = Literal["error", "skip"]


def encode(parts: ModelParts, sentences: Sentences, unknown: Unknown | int) -> list[Rows]:
    if isinstance(unknown, bool) or not (
        isinstance(unknown, int | np.integer) or unknown in ("error", "skip")
    ):
        raise ValueError(f"unknown must be 'error', 'skip' or the id to use, not {unknown!r}")
    encoded = []
    for number, tokens in enumerate(split_sentences(sentences, parts.options, parts.phrases)):
        rows = parts.vocabulary.find_all(tokens)
        missing = rows < 0
        if unknown == "skip":
            rows = rows[~missing]
        elif unknown != "error":
            rows[missing] = unknown
        elif missing.any():
            raise parts.vocabulary.unknown(
                tokens[missing.argmax()],
                f"in sentence {number} is not in the vocabulary (unknown='skip' drops such words, "
                "and unknown=<id> replaces them)",
            )
        encoded.append(rows)
    return encoded


def mean_vectors(
    parts: ModelParts, space: Space, sentences: Sentences, normalize: bool, unknown: Unknown
) -> Floats:
    check_choice("unknown", unknown, ("skip", "error"))
    means = []
    for tokens in split_sentences(sentences, parts.options, parts.phrases):
        total, count = np.zeros(space.dim), 0
        for run in blocks(len(tokens), space.dim):
            if unknown == "error":
                vectors = space.lookup_all(tokens[run])[0]
            else:
                table, found = _table(space, tokens[run])
                vectors = table[found]
            total += (unit(vectors) if normalize else vectors).sum(axis=0, dtype=np.float64)
            count += len(vectors)
        means.append((total / max(count, 1)).astype(np.float32))
    return np.array(means, np.float32).reshape(len(means), space.dim)


def matrix_for(
    space: Space, vocabulary: Iterable[Word] | Mapping[Any, int]
) -> tuple[Floats, NDArray[np.bool_]]:
    return _table(space, in_id_order(vocabulary))


def _table(space: Space, words: list[Any]) -> tuple[Floats, NDArray[np.bool_]]:
    rows = space.vocabulary.find_all(words)
    found = rows >= 0
    matrix = space.vectors[rows] if found.any() else np.empty((len(rows), space.dim), np.float32)
    matrix[~found] = 0
    if space.subwords is not None:
        for place in np.flatnonzero(~found):
            if (vector := space.compose(words[place])) is not None:
                matrix[place], found[place] = vector, True
    return matrix, found


def in_id_order(vocabulary: Iterable[Any] | Mapping[Any, int]) -> list[Any]:
    """Someone's vocabulary as a list, from a sequence or a {word: id} map. A gap holds None."""
    if isinstance(vocabulary, str | bytes | set | frozenset):
        kind = type(vocabulary).__name__
        raise TypeError(f"expected a list of words or a {{word: id}} mapping, not a {kind}")
    if not isinstance(vocabulary, Mapping):
        return list(vocabulary.tolist() if hasattr(vocabulary, "tolist") else vocabulary)
    by_id: dict[int, Any] = {}
    for word, row in vocabulary.items():
        if not isinstance(row, int | np.integer) or row < 0:
            raise ValueError(f"the id of {word!r} must be an integer from 0 up, not {row!r:.80}")
        if by_id.setdefault(operator.index(row), word) is not word:
            raise ValueError(f"{by_id[int(row)]!r} and {word!r} share the id {row}")
    words: list[Any] = [None] * (max(by_id, default=-1) + 1)
    for row, word in by_id.items():
        words[row] = word
    return words
