"""`evaluate_search`: how well a model ranks the relevant documents, beside BM25."""

import math
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from .._utils.arrays import plain_list
from .._utils.resources import Resources
from .._utils.tables import Columns, Table, Tabular, columns_of
from .._utils.validation import check_count, check_number
from .._vocabulary import Vocabulary
from ..corpus import Column, Reading, read_columns
from .model import DocumentVectors
from .search import RANKINGS, as_queries


class Scores(NamedTuple):
    """Means over the queries, each of which gets k documents."""

    ndcg: float
    """A document at rank r gains its relevance over log2(1 + r), and the best order scores 1."""
    recall: float
    """The share of the relevant documents that are found."""
    mrr: float
    """One over the rank of the first of them."""


@dataclass(frozen=True, repr=False)
class SearchScores(Tabular):
    hybrid: Scores
    """Of `search` as it is by default."""
    cosine: Scores
    bm25: Scores
    k: int
    queries: int
    """Those that have a relevant document. The others are not scored."""
    unknown: int
    """The relevant keys that are not among the documents. They are misses."""
    margin: tuple[float, float]
    """The hybrid's nDCG less that of BM25, and the standard error of that."""

    ndcg = property(lambda self: self.hybrid.ndcg, doc="The hybrid's.")
    recall = property(lambda self: self.hybrid.recall, doc="The hybrid's.")
    mrr = property(lambda self: self.hybrid.mrr, doc="The hybrid's.")

    def to_columns(self) -> Columns:
        rows = [(name, *getattr(self, name)) for name in RANKINGS]
        return columns_of(("ranking", *Scores._fields), rows)

    def to_dict(self) -> dict[str, Any]:
        return vars(self) | {name: getattr(self, name)._asdict() for name in RANKINGS}

    def tables(self) -> list[Table]:
        title = f"{self.queries:,} queries at k={self.k}; nDCG against bm25 "
        title += f"{self.margin[0]:+.4f}, standard error {self.margin[1]:.4f}"
        title += f"; {self.unknown:,} relevant keys are not in the model" if self.unknown else ""
        return [Table.of(self.to_columns(), title=title)]


def evaluate_search(
    docs: DocumentVectors,
    queries: Any,
    relevant: Iterable[Any] | str | int,
    *,
    k: int = 10,
    workers: int | None = None,
    **reading: Any,
) -> SearchScores:
    """Score each ranking of `docs.search` by nDCG, recall and MRR, at k.

    For each query, `relevant` has a key, a collection of keys, or a mapping from keys to grades of
    relevance. Or it names the field of the queries' records that has those. Other keywords are
    reading options of `Corpus`.
    """
    if not isinstance(docs, DocumentVectors):
        raise TypeError(f"docs must be a DocumentVectors, not {type(docs).__name__}")
    docs._require_terms("evaluate_search")
    keys, resources = docs.documents._arrays.vocabulary, Resources.resolve(workers, progress=False)
    k = check_count("k", k)
    judged: list[Any] = []
    if isinstance(relevant, str | int):
        if reading.get("field") is None:
            raise ValueError(f"relevant={relevant!r} names a field, so field= must name the text's")
        queries = _judged_texts(queries, relevant, Reading.of({}, **reading), keys, judged)
        reading = {n: v for n, v in reading.items() if n not in ("field", "format", "encoding")}
    elif isinstance(relevant, Mapping):
        raise TypeError("relevant must be a list in the order of the queries, not a mapping")
    else:
        judged = plain_list(relevant)
    texts = docs._read(as_queries(queries, reading), reading, resources)
    if len(judged) != texts.documents:
        raise ValueError(f"relevant has {len(judged):,} entries for {texts.documents:,} queries")

    grades = {place: each for place, each in enumerate(map(_grades, judged)) if each}
    named = [key for each in grades.values() for key in each]
    if not named:
        raise ValueError("no query has a relevant document")
    if (unknown := sum(key not in keys for key in named)) == len(named):
        raise keys.unknown(named[0], "is not among the documents, nor is any other relevant key")
    by_query = []
    for ranking in RANKINGS:
        found = docs._search(texts, min(k, len(keys)), ranking, resources).words
        by_query.append(np.array([_scores(found[at], each, k) for at, each in grades.items()]))
    hybrid, cosine, bm25 = (Scores(*each.mean(axis=0).tolist()) for each in by_query)
    gains = by_query[0][:, 0] - by_query[2][:, 0]
    margin = float(gains.mean()), float(gains.std() / math.sqrt(max(1, len(gains) - 1)))
    return SearchScores(hybrid, cosine, bm25, k, len(grades), unknown, margin)


def _judged_texts(
    source: Any, field: str | int, reading: Reading, keys: Vocabulary, judged: list[Any]
) -> Iterator[Column]:
    """The records' texts, with their relevant keys put in `judged`."""
    assert reading.field is not None
    for texts, column in read_columns(source, [reading.field, field], reading):
        values = column.to_list()
        judged += [_keys_in_cell(cell, keys) for cell in values] if column.is_cells else values
        yield texts


def _keys_in_cell(cell: str | None, keys: Vocabulary) -> list[Any]:
    """One key, or several between spaces, commas or semicolons. A cell has no type."""
    whole = (cell or "").strip()
    parts = [whole] if whole in keys else re.findall(r"""[^\s,;\[\]'"]+""", whole)
    return [int(p) if not keys.is_text and p.removeprefix("-").isdecimal() else p for p in parts]


def _grades(judged: Any) -> dict[Any, float]:
    if isinstance(judged, Mapping):
        graded = {key: check_number("a grade", grade, -math.inf) for key, grade in judged.items()}
        return {key: grade for key, grade in graded.items() if grade > 0}
    is_many = isinstance(judged, Iterable) and not isinstance(judged, str)
    return dict.fromkeys(plain_list(judged) if is_many else [judged] * (judged is not None), 1.0)


def _scores(found: list[Any], grades: dict[Any, float], k: int) -> Scores:
    def gain(listed: Iterable[float]) -> float:
        return sum(grade / math.log2(1 + rank) for rank, grade in enumerate(listed, 1))

    ranks = [rank for rank, key in enumerate(found, 1) if key in grades]
    best = gain(sorted(grades.values(), reverse=True)[:k])
    ndcg = gain(grades.get(key, 0) for key in found) / best
    return Scores(ndcg, len(ranks) / len(grades), 1 / ranks[0] if ranks else 0)
