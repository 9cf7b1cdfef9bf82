"""The default step of an update: each row keeps a share of its change, by its old and new counts.

Twelve epochs on one day's data fit a row to that day alone, so the row's change is an estimate
from n occurrences, to be weighed against the N that trained it before. A running mean would keep
n / (n + N) of it. This keeps w / (w + N), with w = 3n + s. New occurrences count three times, since
they meet better contexts than the old ones did. And a row needs some s occurrences to get near its
optimum, so the change that fewer make is already small.
"""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .. import _core
from .._model.arrays import ModelArrays
from .._options.shared import Iterative
from .._utils.arrays import Doubles, Floats, Rows, blocks
from .data import StepRule, Updatable
from .method import Tables

NEW_WEIGHT = 3.0
"""How many old occurrences a new one counts as."""
SETTLING = 5.0
"""A row nears its optimum once its occurrences times the epochs and the rate come to this."""


def step_rule(options: Iterative) -> StepRule:
    settled = SETTLING / (max(1, options.epochs) * options.learning_rate)

    def steps(new: NDArray[Any], old: NDArray[Any]) -> Floats:
        weight = NEW_WEIGHT * new + settled * np.minimum(new, 1)
        shares: Doubles = np.divide(weight, weight + old, out=np.ones(len(old)), where=old > 0)
        return shares.astype(np.float32)

    return steps


@dataclass(frozen=True)
class _Start:
    """The rows of a table that keep only part of their change, and where they began."""

    rows: Rows
    steps: Floats
    values: Floats

    def scale_change(self, table: Floats) -> None:
        for part in blocks(*self.values.shape):
            rows, values = self.rows[part], self.values[part]
            table[rows] = values + self.steps[part, None] * (table[rows] - values)


class ScaledStep:
    """Scales the change to each row since now, whenever a model is made of the tables.

    The trainer is left alone, so checkpoints and replicas hold what they would in any other run.
    """

    def __init__(self, method: Updatable[Any], old: ModelArrays, trainer: _core.Trainer) -> None:
        self._method, initial = method, method.data.initial
        before = np.zeros(len(initial.vocabulary))
        before[initial.old_rows] = initial.past
        step_sizes = step_rule(method.data.options)
        # A pending word has an input row, and no other.
        pending = old.pending_or_empty()
        assert pending.words.counts is not None
        resumed, places = pending.trained(initial.vocabulary)
        if not method.has_plain_rows:
            resumed, places = resumed[:0], places[:0]
        if len(resumed):
            trainer.write("words", resumed, pending.vectors[places])
        as_input = before.copy()
        as_input[resumed] = pending.words.counts[places]
        self._word_steps = step_sizes(initial.seen, as_input)
        self._ngrams, self._steps = method.parts, method.steps(self._word_steps, step_sizes, before)
        self._starts = self._noted_starts(trainer)

    def _noted_starts(self, trainer: _core.Trainer) -> dict[str, _Start]:
        # A step of 0 belongs to a row that the new data never reaches.
        scaled = {name: np.flatnonzero((s > 0) & (s < 1)) for name, s in self._steps.items()}
        shapes = trainer.shapes()
        numbers = sum(height * width for height, width in shapes.values())
        numbers += sum(len(some) * shapes[name][1] for name, some in scaled.items())
        self._method.data.resources.require(
            4 * numbers,
            f"updating {len(self._word_steps):,} words",
            "an explicit learning_rate= keeps no copy of the old rows",
        )
        return {
            name: _Start(some, self._steps[name][some], trainer.read(name, some))
            for name, some in scaled.items()
        }

    def assemble(self, tables: Tables) -> ModelArrays:
        initial = self._method.data.initial
        wanted = self._composed(tables) if self._ngrams else None
        for name, start in self._starts.items():
            start.scale_change(tables[name])
        if self._ngrams and wanted is not None:
            # A new word learns mostly in n-grams that it shares with old words, which hardly move.
            # Its own row makes up the difference, so that every word moves by its own step.
            # Where there is none, it is left alone, since the way back would round it.
            differs = self._ngrams.compose(tables["words"], tables["ngrams"]) != wanted
            moved = (self._word_steps > 0) & differs.any(axis=1)
            if initial.frozen is not None:
                moved &= ~initial.frozen
            tables["words"][moved] = self._ngrams.decompose(wanted, tables["ngrams"])[moved]
        if not initial.provisional:
            return self._method.assemble(tables)
        assert initial.pending is not None
        words = len(initial.vocabulary) - initial.provisional
        pending = initial.pending.with_first(tables["words"][words:])
        return replace(self._method.assemble(tables).take(np.arange(words)), pending=pending)

    def _composed(self, tables: Tables) -> Floats:
        """Each word's mean of its own row and its n-grams, with the change to that mean scaled."""
        assert self._ngrams is not None
        own, ngrams = tables["words"], tables["ngrams"]
        after = self._ngrams.compose(own, ngrams)
        starts = [(tables[name], self._starts[name]) for name in ("words", "ngrams")]
        trained = [table[start.rows] for table, start in starts]
        for table, start in starts:
            table[start.rows] = start.values
        before = self._ngrams.compose(own, ngrams)
        for (table, start), values in zip(starts, trained, strict=True):
            table[start.rows] = values
        after -= before
        after *= self._word_steps[:, None]
        after += before
        return after
