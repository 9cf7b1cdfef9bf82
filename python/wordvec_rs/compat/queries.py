"""gensim's lookup, similarity, distance and ranking methods.

Its `vectors` may be written at any time, so every query measures the rows anew.
"""

from collections.abc import Iterable, Sequence
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ._types import Array

KEY_TYPES = (str, int, np.integer)


def row_norms(matrix: Array) -> Array:
    squares = np.einsum("ij,ij->i", matrix, matrix, dtype=np.result_type(matrix, np.float32))
    return np.asarray(np.sqrt(squares))


def divided(values: Any, norms: Any) -> Array:
    """A zero vector has no direction, so its cosines are 0."""
    return np.asarray(values / np.where(norms > 0, norms, np.ones_like(norms)))


def unit(vector: Array) -> Array:
    return divided(vector, np.linalg.norm(vector))


def _cosine(a: Array, b: Array) -> Any:
    """In double precision, so that a vector's cosine with itself rounds to exactly 1."""
    return np.dot(unit(a.astype(float)), unit(b.astype(float))).astype(np.result_type(a, "f"))


def best_rows(scores: Array, count: int) -> list[int]:
    """Best first; ties go to the lower row. As in gensim, NaN and -inf count, and come last."""
    finite = np.fmax(scores, np.finfo(np.result_type(scores, np.float32)).min)
    least = np.partition(finite, -count)[-count] if 0 < count < len(finite) else -np.inf
    rows = np.flatnonzero(finite >= least)
    return list(rows[np.argsort(-finite[rows], kind="stable")[: max(count, 0)]].tolist())


def _listed(terms: Any) -> list[Any]:
    if terms is None:
        return []
    is_vector = isinstance(terms, np.ndarray) and terms.ndim == 1 and terms.dtype.kind not in "UO"
    return [terms] if is_vector or isinstance(terms, KEY_TYPES) else list(terms)


class Queries:
    vectors: Array
    vector_size: int
    index_to_key: list[Any]
    key_to_index: dict[Any, int]

    def __len__(self) -> int:
        return len(self.index_to_key)

    def __contains__(self, key: object) -> bool:
        return key in self.key_to_index

    def has_index_for(self, key: Any) -> bool:
        return self.get_index(key, -1) >= 0

    def get_index(self, key: Any, default: int | None = None) -> int:
        """The key's row. Where the keys are not integers, an integer stands for its row."""
        if (row := self.key_to_index.get(key)) is not None:
            return row
        is_row = isinstance(key, int | np.integer) and 0 <= key < len(self)
        if is_row and not isinstance(self.index_to_key[0], int | np.integer):
            return int(key)
        if default is None:
            raise KeyError(f"Key '{key}' not present")
        return default

    def get_vector(self, key: Any, norm: bool = False) -> Array:
        """A read-only view of the key's row, or with `norm` its direction."""
        vector: Array = self.vectors[self.get_index(key)]
        vector = unit(vector) if norm else vector
        vector.flags.writeable = False
        return vector

    def __getitem__(self, key_or_keys: Any) -> Array:
        if isinstance(key_or_keys, KEY_TYPES):
            return self.get_vector(key_or_keys)
        return np.vstack([self.get_vector(key) for key in key_or_keys])

    def get_normed_vectors(self) -> Array:
        return divided(self.vectors, row_norms(self.vectors)[:, None])

    def get_mean_vector(
        self,
        keys: Sequence[Any] | Array,
        weights: ArrayLike | None = None,
        pre_normalize: bool = True,
        post_normalize: bool = False,
        ignore_missing: bool = True,
    ) -> Array:
        """The weighted mean of keys and vectors. `pre_normalize` applies to keys only."""
        if not len(keys):
            raise ValueError("there are no keys or vectors to take the mean of")
        weights = np.ones(len(keys)) if weights is None else np.asarray(weights)
        if len(weights) != len(keys):
            raise ValueError(f"{len(keys)} keys cannot have {len(weights)} weights")
        total, weight_used = np.zeros(self.vector_size), 0.0
        for key, weight in zip(keys, weights.tolist(), strict=True):
            if isinstance(key, np.ndarray):
                total += weight * key
            elif not ignore_missing or key in self or self.get_index(key, -1) >= 0:
                total += weight * self.get_vector(key, norm=pre_normalize)
            else:
                continue
            weight_used += abs(weight)
        mean = unit(total) if post_normalize else total / (weight_used or 1)
        return mean.astype(self.vectors.dtype)

    def most_similar(
        self,
        positive: Any = None,
        negative: Any = None,
        topn: int | None = 10,
        clip_start: int = 0,
        clip_end: int | None = None,
        restrict_vocab: int | None = None,
        indexer: Any = None,
    ) -> Any:
        """(key, cosine) pairs, or with `topn=None` every cosine. A term may be (term, weight)."""
        if isinstance(topn, Integral) and topn < 1:
            return []
        weighted = [
            (term, sign) if isinstance(term, (*KEY_TYPES, np.ndarray)) else term
            for terms, sign in ((positive, 1), (negative, -1))
            for term in _listed(terms)
        ]
        terms, weights = [pair[0] for pair in weighted], [pair[1] for pair in weighted]
        query = self.get_mean_vector(terms, weights, post_normalize=True, ignore_missing=False)
        if indexer is not None and topn:
            return indexer.most_similar(query, topn)
        start, end = (0, restrict_vocab) if restrict_vocab else (clip_start, clip_end or None)
        rows = self.vectors[start:end]
        return self._ranked(divided(rows @ query, row_norms(rows)), topn, terms, start)

    def most_similar_cosmul(
        self,
        positive: Any = None,
        negative: Any = None,
        topn: int | None = 10,
        restrict_vocab: int | None = None,
    ) -> Any:
        """Rank by 3CosMul: the product of (1 + cosine) / 2 over `positive`, over `negative`'s."""
        if isinstance(topn, Integral) and topn < 1:
            return []
        positive, negative = _listed(positive), _listed(negative)
        if not positive:
            raise ValueError("most_similar_cosmul needs a positive key or vector")
        rows = self.vectors[: restrict_vocab or None]
        norms = row_norms(rows)

        def product(terms: list[Any]) -> Any:
            vectors = (t if isinstance(t, np.ndarray) else self.get_vector(t, True) for t in terms)
            return np.prod([(1 + divided(rows @ vector, norms)) / 2 for vector in vectors], axis=0)

        scores = product(positive) / (product(negative) + 1e-6)
        return self._ranked(scores, topn, positive + negative, 0)

    def _ranked(self, scores: Array, topn: int | None, terms: list[Any], start: int) -> Any:
        if not topn:
            return scores
        given = {self.get_index(term, -1) for term in terms if isinstance(term, KEY_TYPES)}
        rows = [row for row in best_rows(scores, topn + len(given)) if start + row not in given]
        return [(self.index_to_key[start + row], float(scores[row])) for row in rows[:topn]]

    def similar_by_key(
        self, key: Any, topn: int | None = 10, restrict_vocab: int | None = None
    ) -> Any:
        return self.most_similar([key], topn=topn, restrict_vocab=restrict_vocab)

    def similar_by_word(
        self, word: Any, topn: int | None = 10, restrict_vocab: int | None = None
    ) -> Any:
        return self.similar_by_key(word, topn, restrict_vocab)

    def similar_by_vector(
        self, vector: ArrayLike, topn: int | None = 10, restrict_vocab: int | None = None
    ) -> Any:
        return self.similar_by_key(np.asarray(vector), topn, restrict_vocab)

    def similarity(self, w1: Any, w2: Any) -> Any:
        return _cosine(self[w1], self[w2])

    def n_similarity(self, ws1: Sequence[Any], ws2: Sequence[Any]) -> Any:
        """The cosine of two lists' means."""
        if not len(ws1) or not len(ws2):
            raise ZeroDivisionError("an empty list of keys has no mean")
        return _cosine(*(self.get_mean_vector(ws, pre_normalize=False) for ws in (ws1, ws2)))

    def relative_cosine_similarity(self, wa: Any, wb: Any, topn: int = 10) -> float:
        """The cosine of two keys, over the sum of the first one's `topn` best cosines."""
        if not (neighbors := self.similar_by_key(wa, topn)):
            raise ValueError(f"{wa!r} has no neighbours to compare with")
        return float(self.similarity(wa, wb) / sum(score for _, score in neighbors))

    @staticmethod
    def cosine_similarities(vector_1: ArrayLike, vectors_all: ArrayLike) -> Array:
        rows = np.asarray(vectors_all)
        return divided(rows @ unit(np.asarray(vector_1)), row_norms(rows))

    def distance(self, w1: Any, w2: Any) -> Any:
        return 1 - self.similarity(w1, w2)

    def distances(self, word_or_vector: Any, other_words: Iterable[Any] | None = ()) -> Array:
        """Cosine distances to `other_words`, or to every key."""
        is_key = isinstance(word_or_vector, KEY_TYPES)
        vector = self.get_vector(word_or_vector) if is_key else word_or_vector
        rows = [self.get_index(word) for word in (() if other_words is None else other_words)]
        return 1 - self.cosine_similarities(vector, self.vectors[rows] if rows else self.vectors)

    def most_similar_to_given(self, key1: Any, keys_list: Sequence[Any]) -> Any:
        return max(keys_list, key=lambda key: self.similarity(key1, key))

    def closer_than(self, key1: Any, key2: Any) -> list[Any]:
        """The keys that are nearer to `key1` than `key2` is."""
        distances, own = self.distances(key1), self.get_index(key1)
        rows = np.flatnonzero(distances < distances[self.get_index(key2)])
        return [self.index_to_key[row] for row in rows if row != own]

    def words_closer_than(self, word1: Any, word2: Any) -> list[Any]:
        return self.closer_than(word1, word2)

    def rank(self, key1: Any, key2: Any) -> int:
        return len(self.closer_than(key1, key2)) + 1

    def rank_by_centrality(self, words: Iterable[Any], use_norm: bool = True) -> list[Any]:
        """(score, key) for the known words, nearest to their mean first."""
        if not (known := [word for word in words if word in self]):
            raise ValueError("none of the words has a vector")
        vectors = np.vstack([self.get_vector(word, norm=use_norm) for word in known])
        return sorted(zip(vectors @ unit(vectors.mean(axis=0)), known, strict=True), reverse=True)

    def doesnt_match(self, words: Iterable[Any]) -> Any:
        return self.rank_by_centrality(words)[-1][1]

    def wmdistance(
        self, document1: Iterable[Any], document2: Iterable[Any], norm: bool = True
    ) -> float:
        """Word Mover's Distance: the least cost of moving one bag of words onto the other."""
        from scipy import optimize, sparse, spatial

        bags = [
            np.unique([word for word in document if word in self], return_counts=True)
            for document in (document1, document2)
        ]
        n, m = (len(words) for words, _ in bags)
        if not n or not m:
            return float("inf")
        costs = spatial.distance.cdist(*([self.get_vector(w, norm) for w in ws] for ws, _ in bags))
        sent = sparse.kron(sparse.eye(n), np.ones((1, m)))
        received = sparse.kron(np.ones((1, n)), sparse.eye(m))
        shares = np.concatenate([counts / counts.sum() for _, counts in bags])
        flows = sparse.vstack([sent, received])
        return float(optimize.linprog(costs.ravel(), A_eq=flows, b_eq=shares).fun)
