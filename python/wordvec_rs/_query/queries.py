"""What users search for (words, vectors, and weighted sums of either) as query vectors."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Any, Literal, TypeAlias

import numpy as np

from .._utils.arrays import Doubles, Rows, plain_list, unit
from .._utils.validation import check_number
from .filters import Mask, Missing, find_keys, owners
from .index import FLOAT32_MAX, Term, Terms, VectorIndex, is_word

Query: TypeAlias = Terms | Mapping[Any, float] | Iterable[Term | tuple[Any, float]]
"""Terms, which may have weights."""
Pooling: TypeAlias = Literal["cosine", "dot", "euclidean", "mean"]
"""How terms become one vector: as a metric needs, or as a context's mean."""
Weighted: TypeAlias = list[tuple[Any, float]]


@dataclass(frozen=True)
class Queries:
    vectors: Doubles
    given: tuple[Rows, Rows]
    """Queries, and the row of a word in each, or -1."""
    empty: Mask
    """The queries of which every term was skipped."""

    @classmethod
    def of(cls, vectors: Doubles, given: Rows) -> "Queries":
        """Query q is made of the words in the rows `given[q]`."""
        numbers = owners(np.full(len(given), given.shape[1]))
        return cls(vectors, (numbers, given.ravel()), np.zeros(len(given), bool))


def weighted(index: VectorIndex, query: Any) -> Weighted:
    """Each term with its weight, which a mapping or a (word, weight) pair gives, and is else 1."""
    if query is None or is_word(query):
        return [] if query is None else [(query, 1)]
    if isinstance(query, Mapping):
        return [_checked(*pair) for pair in query.items()]
    return [_checked(*term) if _is_pair(index, term) else (term, 1) for term in index.terms(query)]


def _is_pair(index: VectorIndex, term: Any) -> bool:
    if not (isinstance(term, tuple) and len(term) == 2 and isinstance(term[1], Real)):
        return False
    # In two dimensions, a pair of numbers is a vector.
    return isinstance(term[0], str) or (is_word(term[0]) and index.dim != 2)


def _checked(word: Any, weight: Any) -> tuple[Any, float]:
    return word, check_number(f"the weight of {word!r:.80}", weight, -FLOAT32_MAX, FLOAT32_MAX)


def combine(
    index: VectorIndex, queries: Sequence[Weighted], pooling: Pooling, missing: Missing
) -> Queries:
    """A vector for each list of weighted terms."""
    match queries:
        case [[(word, 1)]] if is_word(word) and (row := index.vocabulary.find(word)) >= 0:
            # The commonest query would spend a quarter of its time on the arrays below.
            own, pair = index.matrix.rows(row), np.array([[0], [row]])
            return Queries(own[None].astype(np.float64), (pair[0], pair[1]), np.zeros(1, bool))
    vectors, given = np.zeros((len(queries), index.dim)), []
    for vector, terms in zip(vectors, queries, strict=True):
        if missing == "skip":
            terms = _known(index, terms)
        elif not terms:
            raise ValueError(
                "the context has no words"
                if pooling == "mean"
                else "give a word, a vector, or some in positive= or negative="
            )
        parts, rows = index.resolve_all([term for term, _ in terms])
        weights = np.array([weight for _, weight in terms], np.float64)
        if pooling == "cosine" and len(terms) > 1:
            words = [is_word(term) for term, _ in terms]
            parts[words] = unit(parts[words])
        vector[:] = weights @ parts / _divisor(weights, pooling)
        given.append(rows)
    lengths = np.array(list(map(len, given)))
    return Queries(vectors, (owners(lengths), np.concatenate(given)), lengths == 0)


def _divisor(weights: Doubles, pooling: Pooling) -> float:
    if pooling == "mean":
        return float(np.abs(weights).sum()) or 1
    # A distance is to a point: two words stand for their midpoint, not for their sum.
    if pooling == "euclidean" and (total := float(weights.sum())) > 1e-9 * np.abs(weights).sum():
        return total
    return 1


def _known(index: VectorIndex, terms: Weighted) -> Weighted:
    """The terms without the words that have no vector."""
    words = [term for term, _ in terms if is_word(term)]
    rows = find_keys(index.vocabulary, words).tolist()
    unknown = {
        w for w, row in zip(words, rows, strict=True) if row < 0 and index.compose(w) is None
    }
    return [(term, weight) for term, weight in terms if not (is_word(term) and term in unknown)]


def listed(queries: Any, name: str) -> Any:
    """A batch as a list, or as a matrix with a query in each row."""
    if is_word(queries):
        raise TypeError(f"{name} must be a list, not the one word {queries!r}")
    if not hasattr(queries, "__array__"):
        return plain_list(queries)
    array = np.asarray(queries)
    return array if array.ndim > 1 else array.tolist()


def combine_batch(index: VectorIndex, batch: Any, pooling: Pooling, missing: Missing) -> Queries:
    """A vector for each query of a `listed` batch."""
    if isinstance(batch, np.ndarray):
        is_matrix = batch.dtype.kind == "f" and batch.shape[1:] == (index.dim,)
        if is_matrix and np.abs(batch).max().item() <= FLOAT32_MAX:
            return Queries.of(batch.astype(np.float64), np.empty((len(batch), 0), np.int64))
    elif (rows := index.vocabulary.find_all(batch)).min() >= 0:
        return Queries.of(index.matrix.rows(rows).astype(np.float64), rows[:, None])
    return combine(index, [weighted(index, query) for query in batch], pooling, missing)
