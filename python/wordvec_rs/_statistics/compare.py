"""`compare`: whether words mean something else in one group of documents than in another.

This is the embedding regression of Rodriguez, Spirling and Stewart (2023) on a group label. Each
use of a word has an à la carte vector of length 1, and a document's mean of those is one
observation.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable
from contextlib import closing
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple, TypeVar

import numpy as np

from .._embeddings import Embeddings, require_model
from .._options import OPTIONS
from .._query.in_context import InContext, term_ids, term_name
from .._query.index import as_list
from .._query.occurrences import documents_at, merge, positions_of, positions_of_terms
from .._train.training import train
from .._utils.arrays import Doubles, Floats, Rows
from .._utils.inference import q_values
from .._utils.resources import Resources
from .._utils.validation import check_count, check_integer
from .._utils.warning import warn
from .._vocabulary import Key
from ..corpus import Corpus
from . import permutation
from .comparison import Comparison, WordComparison
from .contrast import neighbors_apart
from .groups import Labels, encode_labels, encode_units, field_labels
from .reading import RESOURCES, read_once
from .threads import map_on_threads

_PERMUTATIONS = 1000
_FEW_HITS = 5
"""With fewer permutations than this as extreme as the data, p is only known to be small."""
_LOWEST_Q = 0.01
_MOST_THREADS = 8
"""More would only wait for the GIL."""
_Result = TypeVar("_Result")


def compare(
    corpus: Any,
    groups: Iterable[Any] | int,
    words: Iterable[Any] | Key | None = None,
    *,
    model: Embeddings | None = None,
    order: Iterable[Any] | None = None,
    units: Iterable[Any] | int | None = None,
    min_count: int = 20,
    permutations: int | None = None,
    window: int | None = None,
    k: int = 10,
    seed: int = 0,
    **options: Any,
) -> Comparison:
    """Test whether words or phrases are used differently in two or more groups of documents.

    `groups` has a label for each document; None leaves one out. `order` lists the labels to
    compare. Documents that share a label in `units`, such as an author, count as one.
    For records, either may be the name or position of a field.
    Without `words`, all with `min_count` uses in every group are scanned.

    By default there are 1,000 `permutations`, and more for a word whose q-value needs them.
    `options` say how to read the corpus and, without a `model`, how to train one on all of it.
    """
    min_count, k = check_count("min_count", min_count), check_count("k", k)
    seed = check_integer("seed", seed, 0, 2**64 - 1)
    draws = _PERMUTATIONS if permutations is None else check_count("permutations", permutations)
    if window is not None:
        check_count("window", window)
    if model is not None:
        require_model(model)
        for name in options.keys() & OPTIONS.keys():
            raise ValueError(f"{name} is an option of training, and model= is already trained")
    if isinstance(groups, str | int):
        groups = field_labels(corpus, groups, options)
    if isinstance(units, str | int):
        units = field_labels(corpus, units, options)
    resources = Resources.resolve(**{name: options.get(name) for name in RESOURCES})
    corpus, training = read_once(corpus, options, model)
    labels = encode_labels("groups", groups, corpus.documents, order)
    design = _Design.of(labels, encode_units(units, corpus.documents))
    terms = _frequent(corpus, design, min_count) if words is None else _terms(corpus, words)
    if model is None:
        model = train(corpus, **{"seed": seed, "deterministic": True, **training})
    context = model.in_context(corpus, window=window)
    tests = _Tests(context, design, list(terms), list(terms.values()), seed, resources)

    results, hits = tests.first_pass(draws)
    counts = np.where(np.isnan(hits), 0, draws)
    if permutations is None:
        tests.refine(hits, counts)
    p_values = (hits + 1) / (counts + 1)
    if untested := [str(each.word) for each in results if math.isnan(each.distance)]:
        warn(
            f"no test, and so NaN, for: {', '.join(untested):.300}. A word needs two documents in "
            "each of two groups; merge groups, or add texts"
        )
    apart = neighbors_apart(context, results, tests.ids, k)
    figures = zip(p_values.tolist(), q_values(p_values).tolist(), counts.tolist(), strict=True)
    results = [
        replace(each, p_value=p, q_value=q, permutations=count, neighbors=neighbors)
        for each, (p, q, count), neighbors in zip(results, figures, apart, strict=True)
    ]
    ranks = np.lexsort(([-each.distance for each in results], p_values)).tolist()
    ranked = {results[at].word: results[at] for at in ranks}
    return Comparison(labels.names, model, context, ranked, labels.codes)


class _Design(NamedTuple):
    names: list[Any]
    units: Rows
    """Each document's unit, or -1 if it is in no group. Units are numbered group by group."""
    groups: Rows
    """Each unit's group."""

    @classmethod
    def of(cls, labels: Labels, units: Rows) -> _Design:
        names, codes = labels
        if len(names) < 2:
            raise ValueError(f"a comparison needs two groups, and the labels are only {names!r}")
        if len(set(map(str, names))) < len(names):
            raise ValueError(f"two of the labels print alike, as 1 and '1' do: {names!r:.200}")
        used = np.flatnonzero(codes >= 0)
        pairs, numbers = np.unique(
            np.column_stack([codes[used], units[used]]), axis=0, return_inverse=True
        )
        if len(split := np.flatnonzero(np.bincount(pairs[:, 1]) > 1)):
            raise ValueError(
                f"the unit of document {np.argmax(units == split[0])} has documents in several "
                "groups, and a unit is permuted whole; give each unit and group a label of its own"
            )
        if np.count_nonzero(np.bincount(pairs[:, 0]) >= 2) < 2:
            raise ValueError(
                "fewer than two groups have two documents or units each, so there is nothing to "
                "permute; use broader groups, or cut long texts into chapters"
            )
        renumbered = np.full(len(codes), -1)
        renumbered[used] = numbers.ravel()
        return cls(names, renumbered, pairs[:, 0])


def _terms(corpus: Corpus, words: Any) -> dict[Key, Rows]:
    """The ids of each term, by its name."""
    terms = {}
    for term in as_list(words):
        ids = term_ids(corpus, term)
        terms[term_name(corpus, term, ids)] = ids
    if not terms:
        raise ValueError("words is empty; leave it out to scan the frequent words")
    return terms


def _frequent(corpus: Corpus, design: _Design, min_count: int) -> dict[Key, Rows]:
    """The words with `min_count` uses, in two units or more, in every group."""
    groups = len(design.names)
    candidates, kept = np.flatnonzero(corpus.counts >= min_count * groups), []
    for word, positions in zip(candidates, positions_of(corpus, candidates), strict=True):
        units = design.units[documents_at(corpus, positions)]
        units, uses = np.unique(units[units >= 0], return_counts=True)
        counts, spread = (np.bincount(design.groups[units], by, groups) for by in (uses, None))
        if counts.min() >= min_count and spread.min() >= 2:
            kept.append(word)
    if not kept:
        sizes = np.bincount(design.groups)
        raise ValueError(
            f"no word has {min_count} uses, in two documents or more, in every group; the smallest "
            f"group, {design.names[sizes.argmin()]!r}, has {sizes.min():,}. Lower min_count=, "
            "merge groups, or name the words"
        )
    return dict(zip(corpus.vocabulary.keys_at(kept), np.array(kept)[:, None], strict=True))


class _Sample(NamedTuple):
    """A term's vector in each unit that uses it, sorted by group."""

    vectors: Floats
    groups: Rows
    uses: Rows


@dataclass(frozen=True)
class _Tests:
    """A thread embeds one term at a time, and keeps only its figures."""

    context: InContext
    design: _Design
    words: list[Key]
    ids: list[Rows]
    seed: int
    resources: Resources

    def first_pass(self, permutations: int) -> tuple[list[WordComparison], Doubles]:
        """Each term's counts and distances, and its hits, which are NaN if it has no test."""

        def test(number: int, sample: _Sample) -> tuple[WordComparison, float]:
            return self._describe(number, sample), self._hits(number, sample, permutations, 0)

        found = self._for_each(np.arange(len(self.ids)), test, "comparing")
        return [result for result, _ in found], np.array([hits for _, hits in found], np.float64)

    def refine(self, hits: Doubles, counts: Rows) -> None:
        """Permute on where p is only known to be small, until q could reach `_LOWEST_Q`.

        If r of n words have no hit in c permutations, their q is about n / (r c). So one changed
        word among thousands needs far more than a thousand, and many changed words need no more.
        """
        tested, done = int(np.count_nonzero(counts)), int(counts.max())
        while len(unsettled := np.flatnonzero((hits < _FEW_HITS) & (counts == done))):
            wanted = math.ceil(tested / len(unsettled) / _LOWEST_Q)
            if wanted <= done:
                return
            wanted = max(wanted, 2 * done)
            more = partial(self._hits, permutations=wanted - done, done=done)
            hits[unsettled] += self._for_each(unsettled, more, "refining")
            counts[unsettled] = done = wanted

    def _for_each(
        self, numbers: Rows, work: Callable[[int, _Sample], _Result], name: str
    ) -> list[_Result]:
        from threadpoolctl import threadpool_limits

        def run(found: tuple[int, Rows]) -> tuple[int, _Result]:
            place, starts = found
            number = int(numbers[place])
            return place, work(number, self._sample(starts, len(self.ids[number])))

        terms = positions_of_terms(self.context.corpus, [self.ids[at] for at in numbers])
        threads, results = min(self.resources.workers, _MOST_THREADS), {}
        with (
            threadpool_limits(1, "blas"),  # or its threads and these would fight for the cores
            self.resources.progress.phase(name, len(numbers), "words") as phase,
            closing(map_on_threads(run, terms, threads, 8 * threads)) as finished,
        ):
            for place, result in finished:
                results[place] = result
                phase.advance(1)
        return [results[place] for place in range(len(numbers))]

    def _sample(self, starts: Rows, length: int) -> _Sample:
        context, design = self.context, self.design
        starts = starts[design.units[documents_at(context.corpus, starts)] >= 0]
        documents, uses, sums = context._windows.by_document(starts, length, normalize=True)
        order = np.argsort(design.units[documents], kind="stable")
        units, uses, sums = merge(design.units[documents[order]], uses[order], sums[order])
        return _Sample(np.divide(sums, uses[:, None], dtype=np.float32), design.groups[units], uses)

    def _compared(self, sample: _Sample) -> tuple[_Sample, Rows, Rows]:
        """The part of the sample in groups of two units or more, those groups, and their sizes."""
        sizes = np.bincount(sample.groups, minlength=len(self.design.names))
        groups = np.flatnonzero(sizes >= 2)
        kept = sizes[sample.groups] >= 2
        part = _Sample(sample.vectors[kept], sample.groups[kept], sample.uses[kept])
        return part, groups, sizes[groups]

    def _hits(self, number: int, sample: _Sample, permutations: int, done: int) -> float:
        sample, groups, sizes = self._compared(sample)
        if len(groups) < 2:
            return math.nan
        # Seeded by the term, so that its draws do not depend on which other terms are tested.
        seed = [self.seed, done, *self.ids[number].tolist()]
        random = np.random.Generator(np.random.SFC64(seed))  # NumPy's fastest
        # More uses make a document's vector surer, but less than if they were independent.
        weights = np.sqrt(sample.uses)
        return permutation.count_as_extreme(sample.vectors, weights, sizes, permutations, random)

    def _describe(self, number: int, sample: _Sample) -> WordComparison:
        names = self.design.names
        documents = np.bincount(sample.groups, minlength=len(names))
        means = np.zeros((len(names), sample.vectors.shape[1]))
        if len(sample.groups):
            means[documents > 0] = permutation.group_means(sample.vectors, documents[documents > 0])
        distances, distance = np.full((len(names),) * 2, np.nan), math.nan
        compared, groups, sizes = self._compared(sample)
        if len(groups) >= 2:
            variances = permutation.mean_variances(compared.vectors, sizes)
            pairs = permutation.distances(means[groups], variances)
            distances[np.ix_(groups, groups)] = pairs
            distance = float(pairs.sum() / (len(groups) * (len(groups) - 1)))
        return WordComparison(
            word=self.words[number],
            groups=names,
            counts=np.bincount(sample.groups, sample.uses, len(names)).astype(np.int64),
            documents=documents,
            vectors=means.astype(np.float32),
            distances=distances,
            distance=distance,
        )
