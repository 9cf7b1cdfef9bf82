"""Nearest neighbours and analogies, for one query or for a batch."""

from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from typing import Any, Literal, TypeAlias

import numpy as np

from .._utils.arrays import Doubles, Rows, unit
from .._utils.validation import check_choice, check_count, check_integer
from .candidates import Candidates as Candidates
from .candidates import Metric as Metric
from .candidates import Scorer
from .filters import Missing
from .index import VectorIndex, is_word
from .matrix import Selection
from .neighbors import Nearest, Neighbor, NeighborGroups, Neighbors
from .queries import Queries, Query, combine, combine_batch, listed, weighted
from .top_k import Ranked, Ranking, Scores

AnalogyMethod: TypeAlias = Literal["add", "mul"]

METRICS = ("cosine", "dot", "euclidean")
COSMUL_EPSILON = 1e-6

_as_neighbor = partial(tuple.__new__, Neighbor)  # Neighbor._make, without a Python call for each


def named(index: VectorIndex, rows: Rows, scores: Scores) -> Neighbors:
    pairs = zip(index.vocabulary.keys_at(rows), scores.tolist(), strict=True)
    return Neighbors(map(_as_neighbor, pairs))


def named_groups(index: VectorIndex, batches: Iterable[Ranked]) -> NeighborGroups:
    return NeighborGroups(named(index, *found) for each in batches for found in each.rankings())


def most_similar(
    candidates: Candidates,
    positive: Iterable[Query | None],
    negative: Query | None,
    k: int,
    metric: Metric,
    missing: Missing,
) -> Neighbors:
    check_choice("metric", metric, METRICS)
    index = candidates.index
    terms = [pair for query in positive for pair in weighted(index, query)]
    terms += [(term, -weight) for term, weight in weighted(index, negative)]
    ranked = candidates.rank(combine(index, [terms], metric, missing), check_count("k", k), metric)
    return named(index, *ranked.rankings()[0])


def ranked_batches(
    candidates: Candidates, queries: Any, k: int, metric: Metric, missing: Missing
) -> Iterator[Ranked]:
    """The neighbours of the queries, a run of queries at a time."""
    check_choice("metric", metric, METRICS)
    queries, k = listed(queries, "queries"), check_count("k", k)
    for run, allowed in candidates.batches(len(queries), k):
        batch = combine_batch(candidates.index, queries[run], metric, missing)
        yield allowed.rank(batch, k, metric)


def nearest(
    candidates: Candidates, queries: Any, k: int, metric: Metric, missing: Missing
) -> Nearest:
    index, k = candidates.index, check_integer("k", k, 1, 2**32)
    queries = [queries] if is_word(queries) else listed(queries, "queries")
    if isinstance(queries, list) and queries and index.is_number(queries[0]):
        queries = [queries]  # one vector
    rows = np.full((len(queries), k), -1, np.int64)
    scores, done = np.full(rows.shape, np.nan, np.float32), 0
    for found in ranked_batches(candidates, queries, k, metric, missing):
        count, width = found.rows.shape
        with np.errstate(over="ignore"):
            rows[done : done + count, :width], scores[done : done + count, :width] = found
        done += count
    return Nearest(rows, scores, index.vocabulary)


def analogies(
    candidates: Candidates,
    questions: Iterable[Sequence[Any]],
    k: int,
    method: AnalogyMethod = "add",
    include_inputs: bool = False,
) -> Iterator[Ranking]:
    """For each (a, b, c), the rows and scores of the best answers to "a is to b as c is to"."""
    check_choice("method", method, ("add", "mul"))
    index, k, asked = candidates.index, check_count("k", k), listed(questions, "questions")
    for run, allowed in candidates.batches(len(asked), k):
        for question in asked[run]:
            if is_word(question) or len(question) != 3:
                raise ValueError(f"a question is three words (a, b, c), not {question!r:.80}")
        vectors, rows = index.resolve_all([term for question in asked[run] for term in question])
        triples = unit(vectors).reshape(-1, 3, index.dim)
        given = rows.reshape(-1, 3)[:, : 0 if include_inputs else 3]
        queries = Queries.of(triples[:, 1] - triples[:, 0] + triples[:, 2], given)
        if method == "add":
            yield from allowed.rank(queries, k, "cosine").rankings()
        else:
            yield from allowed.best(_cosmul_scorer(allowed, triples), queries, k).rankings()


def _cosmul_scorer(candidates: Candidates, triples: Doubles) -> Scorer:
    """3CosMul: s(b) s(c) / (s(a) + epsilon), where s = (1 + cosine) / 2."""
    directions = unit(triples.swapaxes(0, 1).reshape(-1, triples.shape[2]))
    cosines = candidates.cosine_scorer(directions.astype(np.float32))

    def cosmul(rows: Selection) -> Scores:
        shifted = cosines(rows).clip(-1, 1)
        shifted += 1
        shifted /= 2
        a, b, c = np.split(shifted, 3)
        scores: Scores = b * c / (a + COSMUL_EPSILON)
        return scores

    return cosmul
