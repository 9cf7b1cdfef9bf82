"""The methods of `Embeddings` that search and compare. The work is done in the modules beside."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._model.arrays import StoredArrays
from .._utils.arrays import Floats
from ..corpus import Corpus, Source
from . import prediction, recommendation, search, senses, word_lists
from . import similarity as pairwise
from .axis import Axis
from .filters import Among, Exclude, Missing, mask_of
from .in_context import InContext
from .index import Term, Terms, VectorIndex, Word, Words, as_list
from .neighbors import Nearest, NeighborGroups, Neighbors, Recommendations
from .queries import Query
from .recommendation import Histories, History
from .search import AnalogyMethod, Candidates, Metric
from .senses import SubtractMethod


class QueryMethods:
    _arrays: StoredArrays
    _index: VectorIndex

    def most_similar(
        self,
        query: Query | None = None,
        /,
        *,
        k: int = 10,
        positive: Query | None = None,
        negative: Query | None = None,
        metric: Metric = "cosine",
        among: Among = None,
        exclude: Words | None = None,
        missing: Missing = "error",
    ) -> Neighbors:
        """The k nearest words to a word, a vector, or the sum of `positive` less `negative`.

        Terms may have weights, as {word: weight}. `among` is some words, a `mask`, or a number of
        the most frequent. The given words are left out. `missing="skip"` ignores unknown words.
        """
        candidates = Candidates.select(self._index, among, exclude, missing)
        return search.most_similar(candidates, (query, positive), negative, k, metric, missing)

    def most_similar_batch(
        self,
        queries: Iterable[Query],
        /,
        *,
        k: int = 10,
        metric: Metric = "cosine",
        among: Among = None,
        exclude: Exclude = None,
        missing: Missing = "error",
    ) -> NeighborGroups:
        """`most_similar` for each of many words, or rows of a matrix, much faster than a loop.

        `exclude` is one list for all the queries, or a list for each.
        """
        candidates = Candidates.select(self._index, among, exclude, missing)
        batches = search.ranked_batches(candidates, queries, k, metric, missing)
        return search.named_groups(self._index, batches)

    def nearest(
        self,
        keys_or_vectors: Term | Iterable[Query],
        k: int = 10,
        *,
        metric: Metric = "cosine",
        among: Among = None,
        exclude: Exclude = None,
        missing: Missing = "error",
    ) -> Nearest:
        """`most_similar_batch` as two (n, k) arrays, `.rows` and `.scores`, for large batches."""
        candidates = Candidates.select(self._index, among, exclude, missing)
        return search.nearest(candidates, keys_or_vectors, k, metric, missing)

    def recommend(
        self,
        histories: Iterable[History] | Corpus,
        k: int = 10,
        *,
        ordered: bool = True,
        among: Among = None,
        exclude: Exclude = None,
        missing: Missing = "skip",
    ) -> Recommendations:
        """The k best items for each user: what comes next, or with `ordered=False`, what else.

        A history is a list of items, oldest first, or an {item: weight} mapping. An ordered one is
        never offered its last item, and an unordered one none of its items. `exclude` is one list
        for all, or a list for each. A history with no known item gets the most popular ones, and
        is marked in the result's `fallback`.
        """
        candidates = Candidates.select(self._index, among, exclude, missing)
        known = Histories.of(self._index.vocabulary, histories, missing)
        return recommendation.recommend(candidates, known, k, ordered)

    def item_vectors(self) -> Floats:
        """A fresh row for each item, to put in an approximate index that ranks by dot product."""
        return recommendation.item_vectors(self._index)

    def query_vectors(
        self, histories: Iterable[History] | Corpus, *, ordered: bool = True
    ) -> Floats:
        """A row for each history. Its products with `item_vectors()` are `recommend`'s scores."""
        known = Histories.of(self._index.vocabulary, histories)
        return recommendation.query_vectors(self._index, known, ordered)

    def mask(self, words: Words, *, missing: Missing = "error") -> NDArray[np.bool_]:
        """True in the rows of these words. As `among`, it saves looking them up in each search."""
        return mask_of(self._index.vocabulary, words, missing)

    def analogy(
        self,
        a: Term,
        b: Term,
        c: Term,
        /,
        *,
        k: int = 10,
        method: AnalogyMethod = "add",
        among: Among = None,
        exclude: Words | None = None,
        include_inputs: bool = False,
    ) -> Neighbors:
        """a is to b as c is to what? `method` is "add" for 3CosAdd or "mul" for 3CosMul."""
        return self.analogy_batch(
            [(a, b, c)],
            k=k,
            method=method,
            among=among,
            exclude=exclude,
            include_inputs=include_inputs,
        )[0]

    def analogy_batch(
        self,
        questions: Iterable[Sequence[Term]],
        /,
        *,
        k: int = 10,
        method: AnalogyMethod = "add",
        among: Among = None,
        exclude: Exclude = None,
        include_inputs: bool = False,
    ) -> NeighborGroups:
        """`analogy` for each of many (a, b, c)."""
        candidates = Candidates.select(self._index, among, exclude)
        answers = search.analogies(candidates, questions, k, method, include_inputs)
        return NeighborGroups(search.named(self._index, *found) for found in answers)

    def subtract(
        self,
        word: Term,
        /,
        *others: Terms,
        k: int = 10,
        method: SubtractMethod = "difference",
        among: Among = None,
        exclude: Words | None = None,
    ) -> Neighbors:
        """The neighbours of what is left of `word` without the others.

        "difference" takes away their mean direction; "projection" removes all that they span.
        """
        taken = [term for other in others for term in self._index.terms(other)]
        return senses.subtract(
            Candidates.select(self._index, among, exclude), word, taken, k, method
        )

    def senses(
        self,
        word: Term,
        /,
        *,
        n: int = 4,
        k: int = 10,
        among: Among = None,
        exclude: Words | None = None,
    ) -> NeighborGroups:
        """Up to n groups of k neighbours, each found after subtracting the groups before it."""
        return senses.senses(Candidates.select(self._index, among, exclude), word, n, k)

    def similarity(self, a: Term, b: Term, metric: Metric = "cosine") -> float:
        """The cosine, dot product or distance of two words or vectors."""
        return pairwise.similarity(self._index, a, b, metric)

    def similarity_matrix(
        self, words: Terms, others: Terms | None = None, *, metric: Metric = "cosine"
    ) -> Floats:
        """`similarity` of `words` (rows) to `others` (columns), or to each other."""
        return pairwise.similarity_matrix(self._index, words, others, metric)

    def doesnt_match(self, words: Iterable[Word]) -> Any:
        """The word furthest from the mean direction of them all."""
        return pairwise.doesnt_match(self._index, as_list(words))

    def predict(
        self,
        context: Query,
        k: int = 10,
        *,
        among: Among = None,
        exclude: Words | None = None,
        missing: Missing = "error",
        include_inputs: bool = True,
    ) -> Neighbors:
        """The likeliest words beside a context word, or the mean of several, with probabilities.

        The context's own words often come first; `include_inputs=False` leaves them out.
        """
        return self.predict_batch(
            [context],
            k,
            among=among,
            exclude=exclude,
            missing=missing,
            include_inputs=include_inputs,
        )[0]

    def predict_batch(
        self,
        contexts: Iterable[Query],
        k: int = 10,
        *,
        among: Among = None,
        exclude: Exclude = None,
        missing: Missing = "error",
        include_inputs: bool = True,
    ) -> NeighborGroups:
        """`predict` for each of many contexts. `exclude` is one list for all, or one for each."""
        allowed = Candidates.select(self._index, among, exclude, missing)
        found = prediction.ranked_batches(
            self._arrays, allowed, contexts, k, missing, include_inputs
        )
        return search.named_groups(self._index, found)

    def axis(
        self,
        A: Words,
        B: Words,
        *,
        paired: bool | None = None,
        names: Iterable[str] | None = None,
        missing: word_lists.Missing = "error",
    ) -> Axis:
        """A dimension such as gender, from the words B to the words A, to `project` words on.

        Lists of equal length are pairs, such as she and he, unless `paired=False`.
        """
        return Axis(self._index, A, B, paired, names, missing)

    def in_context(self, corpus: Source, *, window: int | None = None, **reading: Any) -> InContext:
        """Learn from a corpus how to embed any word or phrase by its uses, without training.

        `window` is 5 words on each side, unless given. `reading` has the options of `Corpus`; by
        default the text is split as the model's was.
        """
        return InContext(self._arrays, self._index, corpus, window, reading)
