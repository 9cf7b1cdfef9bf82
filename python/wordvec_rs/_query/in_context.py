"""À la carte embeddings (Khodak et al., 2018): a term's vector from the words around its uses."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from .._model.arrays import StoredArrays
from .._utils.arrays import Doubles, Floats, Rows, unit
from .._utils.resources import Resources
from .._utils.tables import Columns, Records, Table, Tabular
from .._utils.validation import check_count, check_integer
from .._vocabulary import Key, about_words
from ..corpus import Corpus, Reading
from . import search
from .filters import Among
from .index import VectorIndex, as_list, is_word
from .neighbors import Neighbors
from .occurrences import (
    Windows,
    document_bounds,
    documents_at,
    merge,
    positions_of,
    positions_of_terms,
)

DEFAULT_WINDOW = 5
_MOST_FITTED_WORDS = 20_000
_MOST_FITTED_USES = 200
"""For each word. More would hardly change its mean context."""
_FEWEST_FITTED_USES = 20
_WORDS_PER_DIMENSION = 10
"""A small corpus lends the fit rarer words, until it has this many."""
_RIDGE = 1e-2
"""As a share of the mean eigenvalue, so that a direction which no context spans stays small."""


class Line(NamedTuple):
    document: int
    score: float
    """The cosine between this one use and the term's vector."""
    left: str
    term: str
    right: str


class Lines(Records[Line]):
    """A concordance: uses of a term with the tokens around them, the most typical first."""

    __slots__ = ()
    fields = Line._fields

    def tables(self) -> list[Table]:
        table = Table.of(self.to_columns(), 100)
        return [Table(table.rows, ">>><<", table.header)]


class InContext:
    """The linear map from a word's mean context to its vector. See `Embeddings.in_context`."""

    corpus: Corpus
    window: int
    matrix: Floats
    """(dim, dim): a term's vector is the mean vector of its contexts times this."""
    fitted: Rows
    """The model's rows of the words that the map was fitted to."""
    fit: float
    """The mean cosine between such a word's vector and its image under a map fitted without it."""

    def __init__(
        self,
        arrays: StoredArrays,
        index: VectorIndex,
        corpus: Any,
        window: int | None,
        reading: Mapping[str, Any],
    ) -> None:
        self.window = DEFAULT_WINDOW if window is None else check_integer("window", window, 1, 1000)
        self.corpus = read_for_model(corpus, arrays, reading)
        self._index, self._windows = index, Windows(index, self.corpus, self.window)
        index.inverse_norms()  # refuses vectors that are not finite
        ids, contexts = self._mean_contexts()
        self.fitted = self._windows.rows[ids]
        targets = index.matrix.rows(self.fitted).astype(np.float64)
        self.matrix, self.fit = _regress(contexts, targets, np.log1p(self.corpus.counts[ids]))
        self._windows.transform(self.matrix)

    def __repr__(self) -> str:
        facts = f"window {self.window}, fitted to {len(self.fitted):,} words, fit {self.fit:.2f}"
        return f"<InContext: {facts}>"

    def __getitem__(self, term: Any) -> Floats:
        """`usage(term).vector`."""
        return self.usage(term).vector

    __iter__ = None  # or Python would iterate by asking for the terms 0, 1, 2

    def usage(self, term: Key | Iterable[Key], documents: Any = None) -> Usage:
        """How a word, a phrase or a term that the model lacks is used.

        `documents` are numbers or a mask, which choose among the corpus's documents, or else any
        other corpus, such as a list of new texts.
        """
        windows, chosen = self._choose(documents)
        corpus, ids = windows.corpus, term_ids(windows.corpus, term)
        [(_, starts)] = positions_of_terms(corpus, [ids])
        if chosen is not None:
            starts = starts[chosen[documents_at(corpus, starts)]]
        name = term_name(corpus, term, ids)
        if not len(starts):
            raise about_words(KeyError(f"{name!r} does not occur in these documents"), [name])
        holders, uses, sums = windows.by_document(starts, len(ids))
        if not len(holders):
            raise ValueError(f"{name!r} never occurs near a word that the model knows")
        vector = (sums.sum(axis=0, dtype=np.float64) / uses.sum()).astype(np.float32)
        return Usage(name, vector, int(uses.sum()), holders, _Source(self, windows, starts, ids))

    def _choose(self, documents: Any) -> tuple[Windows, np.ndarray[Any, Any] | None]:
        """The corpus to search, and a mask of its documents if not all of them count."""
        if documents is None:
            return self._windows, None
        if isinstance(documents, int | np.integer):
            documents = [documents]
        if not isinstance(documents, str | os.PathLike | Corpus) and not hasattr(documents, "read"):
            documents = as_list(documents)
            if all(isinstance(each, int | np.integer | np.bool_) for each in documents):
                return self._windows, _mask(documents, self.corpus.documents)
        if not isinstance(documents, Corpus):
            documents = Corpus.read_new(documents, self.corpus.reading)
        return Windows(self._index, documents, self.window).transform(self.matrix), None

    def _mean_contexts(self) -> tuple[Rows, Doubles]:
        """The ids of the words to fit, and the mean of each one's context vectors."""
        known = np.flatnonzero(self._windows.rows >= 0)
        frequent = int(np.count_nonzero(self.corpus.counts[known] >= _FEWEST_FITTED_USES))
        ids = known[
            : min(_MOST_FITTED_WORDS, max(frequent, _WORDS_PER_DIMENSION * self._index.dim))
        ]
        sums, uses = np.zeros((len(ids), self._index.dim)), np.zeros(len(ids))
        sampled = np.concatenate([ids[:0], *positions_of(self.corpus, ids, _MOST_FITTED_USES)])
        for positions, means in self._windows.means(sampled):
            places = ids.searchsorted(self.corpus.ids[positions])
            places, counts, totals = merge(places, np.ones_like(places), means)
            sums[places] += totals
            uses[places] += counts
        if not sums.any():
            raise ValueError(
                f"the model knows {len(known):,} of the corpus's words, and no two of them occur "
                "near each other; read the corpus with the model's tokenize= and lowercase="
            )
        return ids[uses > 0], sums[uses > 0] / uses[uses > 0, None]


class _Source(NamedTuple):
    context: InContext
    windows: Windows
    starts: Rows
    ids: Rows


@dataclass(frozen=True, repr=False, eq=False)
class Usage(Tabular):
    """A term's vector in some documents. Its table has a line for each use."""

    term: Key
    vector: Floats
    """In the model's space, so that any of its queries takes it."""
    count: int
    """How many uses it rests on: those with a word that the model knows in their window."""
    documents: Rows
    """The numbers of the documents that hold them."""
    _source: _Source

    def neighbors(self, k: int = 10, *, among: Among = None) -> Neighbors:
        """The model's words that are nearest to the vector, but for the term's own."""
        own = self._source.windows.corpus.vocabulary.keys_at(self._source.ids)
        candidates = search.Candidates.select(self._source.context._index, among, own)
        return search.most_similar(candidates, [self.vector], None, k, "cosine", "error")

    def lines(self, n: int | None = 10, *, width: int = 8) -> Lines:
        """The `n` uses nearest to the vector, or all, with up to `width` tokens on each side.

        Repeats of a line come last.
        """
        _, windows, starts, ids = self._source
        corpus, direction = windows.corpus, unit(self.vector)
        width = check_integer("width", width, 0, 10**6)
        found = [
            (positions, unit(means) @ direction)
            for positions, means in windows.means(starts, len(ids))
        ]
        positions, scores = map(np.concatenate, zip(*found, strict=True))
        # A line that is quoted again and again has the same score, and would crowd out the rest.
        is_repeat = np.ones(len(scores), bool)
        is_repeat[np.unique(scores.round(9), return_index=True)[1]] = False
        best = np.lexsort((-scores, is_repeat))[: None if n is None else check_count("n", n)]
        positions, term = positions[best], spelled(corpus, ids)
        firsts, ends = document_bounds(corpus, positions)
        facts = documents_at(corpus, positions), scores[best], positions, firsts, ends
        return Lines(
            Line(
                document,
                score,
                spelled(corpus, corpus.ids[max(first, start - width) : start]),
                term,
                spelled(corpus, corpus.ids[start + len(ids) : min(end, start + len(ids) + width)]),
            )
            for document, score, start, first, end in zip(*(f.tolist() for f in facts), strict=True)
        )

    def to_columns(self) -> Columns:
        return self.lines(None).to_columns()

    def tables(self, k: int = 10, lines: int = 5) -> list[Table]:
        facts = [
            ("uses", f"{self.count:,} in {len(self.documents):,} documents"),
            ("nearest", ", ".join(map(str, self.neighbors(k).words))),
        ]
        return [Table(facts, "<<", title=f"{self.term} in context"), *self.lines(lines).tables()]


def _regress(contexts: Doubles, targets: Doubles, weights: Doubles) -> tuple[Floats, float]:
    """The A that minimises Σ weight |target - context A|² + ridge |A|², and its held-out cosine."""
    weighted = contexts * weights[:, None]
    gram = weighted.T @ contexts
    gram += _RIDGE * np.trace(gram) / len(gram) * np.eye(len(gram))
    solved = np.linalg.solve(gram, weighted.T)
    matrix, leverage = solved @ targets, np.einsum("ij,ji->i", contexts, solved)
    # Without row i, its residual would be 1 / (1 - leverage) times as large.
    held_out = targets - (targets - contexts @ matrix) / (1 - leverage[:, None])
    cosines = np.einsum("ij,ij->i", unit(held_out), unit(targets))
    return matrix.astype(np.float32), float(cosines.mean())


def term_ids(corpus: Corpus, term: Any) -> Rows:
    """The corpus's ids for a word, a list of tokens, or a phrase that is split as its text was."""
    vocabulary = corpus.vocabulary
    tokens = as_list(term)
    if not (is_word(term) and term in vocabulary) and vocabulary.is_text:
        is_split = not isinstance(term, str) or corpus.options["tokenize"] != "custom"
        sentence = term if isinstance(term, str) else tokens
        tokens = corpus.reading.split(sentence if is_split else term.split())
    if not tokens:
        raise ValueError(f"the term {term!r} has no token")
    ids = vocabulary.find_all(tokens)
    if ids.min() < 0:
        reason = "does not occur in the corpus"
        if len(vocabulary) < corpus.distinct:
            reason += ", or was too rare for the min_count or max_vocab that it was read with"
        raise vocabulary.unknown(tokens[int(ids.argmin())], reason)
    return ids


def term_name(corpus: Corpus, term: Any, ids: Rows) -> Any:
    """A word or phrase as it was given, and a list of tokens as text."""
    if not is_word(term):
        return spelled(corpus, ids)
    return term.item() if isinstance(term, np.generic) else term


def spelled(corpus: Corpus, ids: Any) -> str:
    """Tokens as text. A word that the corpus dropped shows as an ellipsis."""
    kept = ids < len(corpus.vocabulary)
    words = iter(corpus.vocabulary.keys_at(ids[kept]))
    return " ".join(str(next(words)) if is_kept else "…" for is_kept in kept)


def _mask(documents: list[Any], count: int) -> np.ndarray[Any, Any]:
    chosen = np.array(documents)
    if not len(chosen):
        raise ValueError("documents is empty")
    if chosen.dtype == bool:
        if len(chosen) != count:
            raise ValueError(f"the mask has {len(chosen):,} entries for {count:,} documents")
        return chosen
    if len(outside := chosen[(chosen < 0) | (chosen >= count)]):
        raise ValueError(f"there is no document {outside[0]}; the corpus has {count:,}, from 0")
    return np.isin(np.arange(count), chosen)


def read_for_model(source: Any, arrays: StoredArrays | None, reading: Mapping[str, Any]) -> Corpus:
    """A `Corpus` as it is, and anything else split as the model's text was, unless told."""
    if isinstance(source, Corpus):
        cut = {name: source.options[name] for name in ("min_count", "max_vocab")}
        return Corpus(source, **{**cut, **reading}) if reading else source
    given = {name: value for name, value in reading.items() if value is not None}
    resources = Resources.resolve(
        **{name: given.pop(name, None) for name in ("workers", "memory", "temp_dir", "progress")}
    )
    cut = {name: given.pop(name) for name in ("min_count", "max_vocab") if name in given}
    how = Reading(**given) if arrays is None else arrays.reading(**given)
    return Corpus.read(source, resources, how, **cut)
