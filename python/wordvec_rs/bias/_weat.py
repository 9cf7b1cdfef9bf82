"""Association scores and the Word Embedding Association Test (Caliskan, Bryson and Narayanan)."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from .._embeddings import Embeddings, require_model
from .._query.word_lists import Missing, as_keys, by_list, check_names, joined, unknown_words
from .._utils.arrays import Doubles, unit
from .._utils.tables import Columns, Table, Tabular, columns_of
from .._utils.warning import warn
from ._partitions import Resampling, effect_sizes
from ._word_lists import ROLES, WordList, WordLists, read_word_lists, read_words

Words: TypeAlias = Iterable[str | int] | str | int | os.PathLike[str]
"""Words, one word, or the `Path` of a file of words."""

MAX_EXACT_TARGETS = 40
"""Up to this many words in X and Y together, every partition is counted."""
_WHY_THEY_DIFFER = (
    "p is small although the interval holds 0: p is one-sided and takes A and B as fixed, while",
    "the interval is two-sided and redraws all four lists. Neither resamples the documents.",
)


@dataclass(frozen=True, repr=False)
class Weat(Tabular):
    lists: WordLists
    """The words that were used."""
    scores: dict[str | int, float]
    """s(w) = mean cos(w, A) - mean cos(w, B), for each word of X and Y."""
    statistic: float
    """The sum of s over X, less its sum over Y."""
    effect_size: float
    """The difference of the means of s, over its sample deviation in X and Y together."""
    p_value: float
    """One-sided: the share of partitions of the targets that score as high, ties counted."""
    exact: bool
    permutations: int
    """Partitions counted or drawn."""
    interval: tuple[float, float]
    """A percentile bootstrap of the effect size. It resamples the words, not the corpus."""
    confidence: float
    dropped: dict[str, list[str | int]]
    """By list, the unknown words that `missing="skip"` left out."""

    def to_dict(self) -> dict[str, Any]:
        lists = {
            role: {"name": words.name, "words": list(words)}
            for role, words in self.lists._asdict().items()
        }
        return {**vars(self), "lists": lists}

    def to_columns(self) -> Columns:
        """A row for each target word."""
        rows = (
            (word, role, words.name, self.scores[word])
            for role, words in zip(ROLES[:2], self.lists, strict=False)
            for word in words
        )
        return columns_of(("word", "role", "list", "score"), rows)

    def tables(self) -> list[Table]:
        x, y, a, b = (words.name for words in self.lists)
        low, high = self.interval
        counted = "exact, all" if self.exact else "sampled,"
        figures = [
            ("effect size", f"{self.effect_size:.3f}"),
            (f"{100 * self.confidence:g}% interval", f"{low:.3f} to {high:.3f}"),
            ("p (one-sided)", f"{self.p_value:.3g} ({counted} {self.permutations:,} partitions)"),
            ("statistic", f"{self.statistic:.4f}"),
        ]
        lists = [(role, joined(words)) for role, words in self.lists._asdict().items()]
        lists += [(f"dropped from {role}", joined(words)) for role, words in self.dropped.items()]
        tables = [Table(figures + lists, "<<", title=f"WEAT: {x} / {y} against {a} / {b}")]
        if self.p_value < 1 - self.confidence and low <= 0 <= high:
            tables.append(Table([[line] for line in _WHY_THEY_DIFFER], "<"))
        return tables


def association(
    model: Embeddings, T: Words, A: Words, B: Words, missing: Missing = "error"
) -> float:
    """The mean over the words of T of mean cos(word, A) - mean cos(word, B)."""
    lists, dropped = known_lists(model, {"T": T, "A": A, "B": B}, missing)
    if dropped:
        warn(f"dropped unknown words: {by_list(dropped)}")
    targets, a, b = (directions(model, words) for words in lists)
    return float(targets.mean(axis=0) @ (a.mean(axis=0) - b.mean(axis=0)))


def weat(
    model: Embeddings,
    X: Words,
    Y: Words | None = None,
    A: Words | None = None,
    B: Words | None = None,
    missing: Missing = "error",
    seed: int = 0,
    *,
    permutations: int = 100_000,
    resamples: int = 10_000,
    confidence: float = 0.95,
    names: Iterable[str] | None = None,
) -> Weat:
    """Test whether the targets X lie nearer than the targets Y to the attributes A, against B.

    Give the four lists, or the path of a file that holds them. `permutations` are drawn only
    where there are too many to count. `seed` fixes those draws and the bootstrap's `resamples`.
    `names` are what tables and plots call the four lists.
    """
    if Y is None and A is None and B is None and isinstance(X, str | os.PathLike):
        X, Y, A, B = read_word_lists(X)
    if Y is None or A is None or B is None:
        raise TypeError("weat takes four word lists, X, Y, A and B, or the path of a file of them")
    resampling = Resampling(seed, permutations, resamples, confidence)
    known, dropped = known_lists(model, dict(zip(ROLES, (X, Y, A, B), strict=True)), missing, names)
    lists = WordLists(*known)
    if len(lists.X) != len(lists.Y):
        warn(
            f"X has {len(lists.X)} words and Y has {len(lists.Y)}. The published test takes equal "
            "lists; here the partitions keep these sizes, and the effect size can exceed 2"
        )

    x, y, a, b = (directions(model, words) for words in lists)
    targets = np.vstack([x, y])
    scores = targets @ (a.mean(axis=0) - b.mean(axis=0))
    exact = len(scores) <= MAX_EXACT_TARGETS

    def redrawn_scores(count: int, rng: np.random.Generator) -> Doubles:
        return _redrawn_means(targets @ a.T, count, rng) - _redrawn_means(targets @ b.T, count, rng)

    return Weat(
        lists=lists,
        scores=dict(zip(lists.X + lists.Y, scores.tolist(), strict=True)),
        statistic=float(scores[: len(x)].sum() - scores[len(x) :].sum()),
        effect_size=float(effect_sizes(scores[None], len(x))[0]),
        p_value=resampling.p_value(scores, len(x), exact),
        exact=exact,
        permutations=resampling.partitions(len(scores), len(x), exact),
        interval=resampling.interval(redrawn_scores, len(x), sum(map(len, lists))),
        confidence=resampling.confidence,
        dropped=dropped,
    )


def _redrawn_means(cosines: Doubles, count: int, rng: np.random.Generator) -> Doubles:
    """Each target's mean cosine with `count` resamples of the attributes, which are the columns."""
    size = cosines.shape[1]
    return np.asarray(rng.multinomial(size, np.full(size, 1 / size), count) @ cosines.T / size)


def directions(model: Embeddings, words: WordList) -> Doubles:
    return unit(model[list(words)])


def known_lists(
    model: Embeddings, given: Mapping[str, Words], missing: str, names: Iterable[str] | None = None
) -> tuple[list[WordList], dict[str, list[str | int]]]:
    """The lists, checked and cut to the vocabulary, and the words that were cut."""
    require_model(model)
    vocabulary = model._index.vocabulary
    read = {
        role: read_words(ws) if isinstance(ws, os.PathLike) else ws for role, ws in given.items()
    }
    lists = {role: as_keys(vocabulary, words, role) for role, words in read.items()}
    unknown = unknown_words(vocabulary, lists, missing)
    if names is None:
        names = [(isinstance(ws, WordList) and ws.name) or role for role, ws in read.items()]
    named = zip(lists.values(), check_names(names, len(lists)), strict=True)
    return [WordList((w for w in words if w in model), name) for words, name in named], unknown
