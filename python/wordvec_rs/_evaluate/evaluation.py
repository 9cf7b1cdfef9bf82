"""Scores on analogy and word-similarity sets."""

from __future__ import annotations

import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, NamedTuple
from unicodedata import normalize

import numpy as np

from .._embeddings import Embeddings, require_model
from .._query.index import VectorIndex
from .._query.search import AnalogyMethod
from .._utils.arrays import Doubles, Rows, unit
from .._utils.errors import NothingCovered
from .._utils.tables import Columns, Records, Table, Tabular, columns_of
from .._utils.validation import check_choice, check_count
from .._vocabulary import Key, Vocabulary
from .analogy_solver import best_answers
from .datasets import Items, read_items


class Section(NamedTuple):
    name: str
    score: float | None
    """None where too few of its rows are covered to give one."""
    covered: int
    total: int

    @property
    def coverage(self) -> float:
        return self.covered / self.total


class Answer(NamedTuple):
    question: tuple[str, ...]
    """The four words, as in the file. Of several right answers, the first."""
    section: str
    prediction: Key | None
    """None for a question that is not covered."""
    correct: bool


class Answers(Records[Answer]):
    fields = Answer._fields


@dataclass(frozen=True, repr=False)
class Evaluation(Tabular):
    name: str
    kind: Literal["analogy", "similarity"]
    score: float
    """Accuracy from 0 to 1, or Spearman's rho."""
    covered: int
    """Rows whose words the model has."""
    total: int
    sections: dict[str, Section]
    skipped_lines: list[int]
    pearson: float | None = None
    answers: Answers = field(default_factory=Answers)

    @property
    def coverage(self) -> float:
        return self.covered / self.total

    def to_dict(self) -> dict[str, Any]:
        """The figures, without the answers."""
        figures = {name: value for name, value in vars(self).items() if name != "answers"}
        sections = [
            {**each._asdict(), "coverage": each.coverage} for each in self.sections.values()
        ]
        return {**figures, "coverage": self.coverage, "sections": sections}

    def _sections_and_whole(self) -> list[Section]:
        return [*self.sections.values(), Section("all", self.score, self.covered, self.total)]

    def to_columns(self) -> Columns:
        """A row for each section, and a last one for the whole set."""
        rows = ((self.name, *each, each.coverage) for each in self._sections_and_whole())
        return columns_of(("name", "section", "score", "covered", "total", "coverage"), rows)

    def tables(self) -> list[Table]:
        rows = [
            (
                each.name,
                "-" if each.score is None else f"{each.score:.3f}",
                f"{each.coverage:.1%}",
                f"{each.covered:,} of {each.total:,}",
            )
            for each in self._sections_and_whole()
        ]
        measure = "accuracy" if self.kind == "analogy" else "Spearman"
        return [Table(rows, "<>>>", header=(self.name, measure, "coverage", "rows"))]


def evaluate(
    model: Embeddings,
    path: str | os.PathLike[str] | Iterable[Sequence[Any]],
    *,
    among: int | None = 300_000,
    ignore_case: bool = True,
    missing: Literal["skip", "zero"] = "skip",
    method: AnalogyMethod = "add",
    columns: Sequence[int | str] | None = None,
    encoding: str = "utf-8",
) -> Evaluation:
    """Score a model on a file of analogies or of rated word pairs. The defaults are gensim's.

    Only the `among` most frequent words count, as words of a row and as answers. A row with
    another word is skipped, or with `missing="zero"` is a wrong answer or a similarity of 0.
    `path` may be a folder with a file for each relation, as BATS is. Where a file's columns are
    in doubt, `columns` gives the names or positions of two words and a rating, or of four words.
    In place of a path, rows may be given as tuples: `(a, b, c, d)`, or `(a, b, rating)`.
    """
    require_model(model)
    check_choice("missing", missing, ("skip", "zero"))
    check_choice("method", method, ("add", "mul"))
    if among is not None:
        check_count("among", among)
    if isinstance(path, str | os.PathLike):
        tests = read_items(path, columns, encoding)
    elif columns is None:
        tests, path = Items.of(path), "rows"
    else:
        raise ValueError("columns applies only to a file")

    vocabulary = model._index.vocabulary.head(among or len(model))
    rows, accepted, spellings = _look_up(vocabulary, tests, ignore_case)
    covered = (rows >= 0).all(axis=1)
    coverage = (
        f"the model's {len(vocabulary):,} words cover {covered.sum():,} of {len(rows):,} rows"
    )
    if not covered.any():
        raise NothingCovered(f"{path}: {coverage}; the first is {' '.join(tests.items[0].words)!r}")
    counted = covered | (missing == "zero")

    pearson, answers = None, []
    if tests.kind == "analogy":
        predicted, index = np.full(len(rows), -1), VectorIndex(model._arrays)
        predicted[covered] = best_answers(index, rows[covered, :3], spellings, method)
        for item, row, right in zip(tests.items, predicted.tolist(), accepted, strict=True):
            word, correct = (None, False) if row < 0 else (vocabulary[row], spellings[row] in right)
            answers.append(Answer(item.words, item.section, word, correct))
        outcomes = np.array([[answer.correct] for answer in answers], np.float64)
    else:
        cosines = np.zeros(len(rows))
        cosines[covered] = _cosines(model, rows[covered])
        outcomes = np.column_stack([cosines, [item.rating for item in tests.items]])
        pearson = _correlation(outcomes[counted])

    score = _score(outcomes[counted])
    if score is None:
        raise ValueError(f"{path}: {coverage}, and their ratings or cosines are all the same")
    names = np.array([item.section for item in tests.items], object)
    sections = {}
    for name in filter(None, dict.fromkeys(names)):
        inside = names == name
        counts = int((inside & covered).sum()), int(inside.sum())
        sections[name] = Section(name, _score(outcomes[inside & counted]), *counts)
    return Evaluation(
        name=Path(path).absolute().name,
        kind=tests.kind,
        score=score,
        covered=int(covered.sum()),
        total=len(rows),
        sections=sections,
        skipped_lines=tests.skipped_lines,
        pearson=pearson,
        answers=Answers(answers),
    )


def _look_up(
    vocabulary: Vocabulary, tests: Items, ignore_case: bool
) -> tuple[Rows, list[list[int]], Rows]:
    """The rows of each item's words, or -1, and of its right answers; and each row's first
    spelling in any case. An item's last word counts as known if any of its answers is.
    """
    fold = str.upper if ignore_case else str
    first: dict[str, int] = {}
    variants = [first.setdefault(fold(str(key)), row) for row, key in enumerate(vocabulary)]

    def rows_of(words: Iterable[str]) -> list[int]:
        keys = (fold(vocabulary.as_read(word)) for word in words)
        return [first.get(key if key in first else normalize("NFC", key), -1) for key in keys]

    def covered(version: Items) -> int:
        return sum(min(rows_of(item.words)) >= 0 for item in version.items)

    # A model of tagged text has sun-n, and any other has sun.
    if (untagged := tests.untagged()) and covered(untagged) > covered(tests):
        tests = untagged
    accepted = [rows_of((item.words[-1], *item.other_answers)) for item in tests.items]
    rows = np.array([rows_of(item.words) for item in tests.items], np.int64)
    rows[:, -1] = list(map(max, accepted))
    return rows, accepted, np.array(variants, np.int64)


def _cosines(model: Embeddings, pairs: Rows) -> Doubles:
    first, second = (unit(model._index.matrix.rows(rows)) for rows in pairs.T)
    # Rounded, so that a word paired with itself ties with every other such pair.
    return np.asarray(np.einsum("ij,ij->i", first, second)).round(12)


def _score(outcomes: Doubles) -> float | None:
    """The mean of one column, or the rank correlation of two."""
    if not len(outcomes):
        return None
    if outcomes.shape[1] == 1:
        return float(outcomes.mean())
    return spearman(outcomes)


def spearman(pairs: Doubles) -> float | None:
    return _correlation(np.column_stack([_ranks(column) for column in pairs.T]))


def _ranks(values: Doubles) -> Doubles:
    """Tied values share the mean of their ranks."""
    _, inverse, counts = np.unique(values, return_inverse=True, return_counts=True)
    return np.asarray((np.cumsum(counts) - (counts - 1) / 2)[inverse])


def _correlation(pairs: Doubles) -> float | None:
    if len(pairs) < 2 or not np.ptp(pairs, axis=0).all():
        return None
    return float(np.asarray(np.corrcoef(pairs.T))[0, 1])
