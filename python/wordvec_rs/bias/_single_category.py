"""The single-category WEAT (WEFAT in Caliskan, Bryson and Narayanan): one test for each word."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Literal, TypeAlias, get_args

import numpy as np
from numpy.typing import NDArray

from .._embeddings import Embeddings
from .._query.word_lists import Missing, by_list, check_names, joined
from .._utils.arrays import Doubles
from .._utils.inference import q_values
from .._utils.tables import Columns, Table, Tabular
from .._utils.validation import check_choice
from ._partitions import Resampling, effect_sizes
from ._weat import Words, directions, known_lists
from ._word_lists import WordList

Alternative: TypeAlias = Literal["greater", "less", "two-sided"]

MAX_EXACT_ATTRIBUTES = 32
"""Up to this many words in A and B together, every partition is counted, for each target."""


@dataclass(frozen=True, repr=False, eq=False)
class SingleCategoryWeat(Tabular):
    """An entry for each target word, in the order given. NumPy reads it as `effect_size`."""

    words: WordList
    A: WordList
    B: WordList
    effect_size: Doubles
    """(mean cos(w, A) - mean cos(w, B)), over the sample deviation of all those cosines."""
    p_value: Doubles
    """From partitions of the attribute words, ties counted."""
    q_value: Doubles
    """Benjamini and Hochberg's, over these words."""
    alternative: Alternative
    exact: bool
    permutations: int
    interval: tuple[Doubles, Doubles]
    """The lower and upper ends of a percentile bootstrap, which resamples A and B."""
    confidence: float
    dropped: dict[str, list[str | int]]

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NDArray[Any]:
        return np.array(self.effect_size, dtype)

    def to_columns(self) -> Columns:
        return {
            "word": list(self.words),
            "effect_size": self.effect_size,
            "low": self.interval[0],
            "high": self.interval[1],
            "p_value": self.p_value,
            "q_value": self.q_value,
        }

    def tables(self) -> list[Table]:
        asked = {"greater": f"nearer {self.A.name}", "less": f"nearer {self.B.name}"}
        counted = f"{'exact, all' if self.exact else 'sampled,'} {self.permutations:,} partitions"
        facts = [
            ("p", f"{asked.get(self.alternative, 'two-sided')} ({counted})"),
            ("interval", f"{100 * self.confidence:g}%, over the attribute words"),
            ("A", joined(self.A)),
            ("B", joined(self.B)),
            *([("dropped", by_list(self.dropped))] if self.dropped else []),
        ]
        title = f"Single-category WEAT: {self.A.name} (+) against {self.B.name} (-)"
        return [Table.of(self.to_columns(), 100, title), Table(facts, "<<")]


def single_category_weat(
    model: Embeddings,
    words: Words,
    A: Words,
    B: Words,
    *,
    alternative: Alternative = "greater",
    missing: Missing = "error",
    seed: int = 0,
    permutations: int = 100_000,
    resamples: int = 10_000,
    confidence: float = 0.95,
    names: Iterable[str] | None = None,
) -> SingleCategoryWeat:
    """Test, for each of `words`, whether it lies nearer to the attributes A than to B.

    `alternative="less"` asks the opposite, and "two-sided" asks both. `names` are those of A and B.
    """
    check_choice("alternative", alternative, get_args(Alternative))
    resampling = Resampling(seed, permutations, resamples, confidence)
    lists = {"words": words, "A": A, "B": B}
    named = None if names is None else ["words", *check_names(names, 2)]
    (targets, a, b), dropped = known_lists(model, lists, missing, named)
    if len(a) + len(b) < 3:
        raise ValueError("A and B need at least three words between them, for a deviation")

    cosines = directions(model, targets) @ np.vstack([directions(model, a), directions(model, b)]).T
    exact = len(a) + len(b) <= MAX_EXACT_ATTRIBUTES
    signs = {"greater": [1], "less": [-1], "two-sided": [1, -1]}[alternative]

    def test(scores: Doubles) -> tuple[float, float, float]:
        tails = [resampling.p_value(sign * scores, len(a), exact) for sign in signs]
        ends = resampling.interval(
            lambda count, _: np.tile(scores, (count, 1)), len(a), len(scores)
        )
        return min(1, len(tails) * min(tails)), *ends

    p_values, low, high = np.array([test(scores) for scores in cosines]).T
    return SingleCategoryWeat(
        words=targets,
        A=a,
        B=b,
        effect_size=effect_sizes(cosines, len(a)),
        p_value=p_values,
        q_value=q_values(p_values),
        alternative=alternative,
        exact=exact,
        permutations=resampling.partitions(len(a) + len(b), len(a), exact),
        interval=(low, high),
        confidence=resampling.confidence,
        dropped=dropped,
    )
