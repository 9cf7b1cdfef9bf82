"""gensim's two evaluations: its rules for reading test files, and its shapes of result."""

import re
from contextlib import suppress
from typing import Any, NamedTuple

from .. import Embeddings, Evaluation, evaluate
from ._internals import incomplete_beta
from ._types import AnyPath
from .queries import Queries
from .sentences import lines_of

_USE = "wordvec_rs.evaluate(keyed.to_embeddings(), path) reads other layouts"
_METHODS = {"most_similar": "add", "most_similar_cosmul": "mul", "3CosAdd": "add", "3CosMul": "mul"}


class Correlation(NamedTuple):
    statistic: float
    pvalue: float

    @property
    def correlation(self) -> float:
        return self.statistic


def _p_value(r: float, pairs: int) -> float:
    """Two-sided: I(1 - r^2; (n - 2) / 2, 1 / 2)."""
    return incomplete_beta(1 - r * r, pairs / 2 - 1, 0.5) if pairs > 2 else 1.0


class Evaluations(Queries):
    def evaluate_word_analogies(
        self,
        analogies: AnyPath,
        restrict_vocab: int | None = 300_000,
        case_insensitive: bool = True,
        dummy4unknown: bool = False,
        similarity_function: str = "most_similar",
    ) -> tuple[float, list[dict[str, Any]]]:
        """The accuracy, and the correct and incorrect questions of each section, then of all."""
        if (method := _METHODS.get(similarity_function)) is None:
            names = " or ".join(map(repr, _METHODS))
            raise ValueError(f"similarity_function must be {names}, not {similarity_function!r}")
        sections: list[dict[str, Any]] = []
        questions = []
        for number, line in enumerate(lines_of(analogies, "utf-8"), 1):
            if line.startswith(": "):
                sections.append({"section": line[2:].strip(), "correct": [], "incorrect": []})
            elif line.strip() and not sections:
                raise ValueError(f"{analogies}: line {number} comes before any ': section' line")
            elif len(words := tuple((line.upper() if case_insensitive else line).split())) == 4:
                questions.append((sections[-1], words))

        rows = [words for _, words in questions]
        result = self._evaluate(rows, 4, restrict_vocab, case_insensitive, dummy4unknown, method)
        answers = result.answers if result else []
        is_right = {each.question: each.correct for each in answers if each.prediction is not None}
        for section, words in questions:
            if words in is_right or dummy4unknown:
                section["correct" if is_right.get(words) else "incorrect"].append(words)

        right, wrong = ([q for s in sections for q in s[kind]] for kind in ("correct", "incorrect"))
        sections.append({"section": "Total accuracy", "correct": right, "incorrect": wrong})
        return len(right) / max(len(right) + len(wrong), 1), sections

    def evaluate_word_pairs(
        self,
        pairs: AnyPath,
        delimiter: str | None = "\t",
        encoding: str = "utf8",
        restrict_vocab: int | None = 300_000,
        case_insensitive: bool = True,
        dummy4unknown: bool = False,
    ) -> tuple[Correlation, Correlation, float]:
        """Pearson's and Spearman's correlations, and the percentage of pairs that are unknown."""
        rows = []
        for number, line in enumerate(lines_of(pairs, encoding), 1):
            if line.startswith("#") or len(cells := line.split(delimiter)) != 3:
                continue
            if re.fullmatch(r"\s*-?\d+,\d+\s*", cells[2]):  # gensim would keep the whole numbers
                raise ValueError(f"{pairs}, line {number}: the rating has a decimal comma; {_USE}")
            with suppress(ValueError):  # a header
                rows.append((cells[0], cells[1], float(cells[2])))
        result = self._evaluate(rows, 2, restrict_vocab, case_insensitive, dummy4unknown)
        if result is None or result.pearson is None:
            raise ValueError(
                f"{pairs}: too few pairs to correlate: {len(rows)} lines are two words and a "
                f"rating separated by {delimiter!r}, and each has an unknown word; {_USE}"
            )
        used = result.total if dummy4unknown else result.covered
        pearson, spearman = (
            Correlation(r, _p_value(r, used)) for r in (result.pearson, result.score)
        )
        return pearson, spearman, 100 * (result.total - result.covered) / result.total

    def _evaluate(
        self,
        tests: list[Any],
        width: int,
        size: int | None,
        ignore_case: bool,
        unknown_is_zero: bool,
        method: Any = "add",
    ) -> Evaluation | None:
        """Score the first `size` vectors on tests that start with `width` words. None if they
        cover no test."""
        rows: dict[str, int] = {}
        for row, key in enumerate(self.index_to_key[:size]):
            if key is not None:
                rows.setdefault(str(key), row)
        fold = str.upper if ignore_case else str
        known = set(map(fold, rows))
        if not any(known.issuperset(map(fold, test[:width])) for test in tests):
            return None
        vectors = self.vectors[:size]
        used = vectors if len(rows) == len(vectors) else vectors[list(rows.values())]
        missing: Any = "zero" if unknown_is_zero else "skip"
        model = Embeddings(list(rows), used, copy=False)
        return evaluate(
            model, tests, among=None, ignore_case=ignore_case, missing=missing, method=method
        )
