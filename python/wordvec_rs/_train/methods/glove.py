"""GloVe: the trainer for a run, and the way between its tables and a model."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ... import _core
from ..._cooccurrence.matrix import Budget, Cells, Cooccurrences
from ..._model.arrays import ModelArrays
from ..._model.states import GloveState
from ..._options import GloveOptions
from ..._utils.arrays import Doubles, Floats, Rows, blocks
from ..._utils.progress import log
from ..._utils.resources import Resources, format_bytes
from ..data import StepRule, Updatable
from ..method import Tables, Training

_BYTES_PER_CELL = 8
_LEAST_WORKING_MEMORY = 2_000_000
_TABLES = ("words", "contexts")
"""Side s keeps its bias in column s."""


class GloveSetup(NamedTuple):
    settings: GloveOptions
    counts: Cells
    frozen: NDArray[np.bool_]
    budget: Budget


class Glove(Updatable[GloveOptions]):
    def start(self) -> Training:
        options, initial, resources = self.data.options, self.data.initial, self.data.resources
        counts = self.data.cooccurrences()
        counts.require_trainable()
        layout = _core.GloveLayout(words=len(counts), cells=counts.pairs, dim=options.dim)
        self._places, self._width = layout.places, layout.width
        self._vector = slice(layout.head, layout.head + options.dim)
        frozen = np.zeros(len(counts), bool) if initial.frozen is None else initial.frozen
        setup = GloveSetup(options, counts.cells, frozen, self._budget(counts, resources))
        with resources.progress.phase("arranging", counts.pairs, "pairs") as phase:
            trainer = _core.Trainer("glove", setup, advance=phase.advance)
        # Vectors made elsewhere may start at any distance from the log counts.
        untrained = math.inf if initial.old else _worst_loss(counts)
        return Training(trainer, options, untrained, counts.pairs, "pairs")

    def _budget(self, counts: Cooccurrences, resources: Resources) -> Budget:
        dim = self.data.options.dim
        # The two tables with their accumulators, and the first matrix to be copied out.
        model = 4 * len(counts) * (2 * self._width + dim)
        resources.require(
            model + _LEAST_WORKING_MEMORY,
            f"GloVe with {len(counts):,} words of dim {dim}",
            "lower dim or max_vocab, or raise min_count",
        )
        # Half of the memory may already hold the corpus and the counts.
        resident = max(0, resources.memory_limit // 2 - model)
        if (size := _BYTES_PER_CELL * counts.pairs) > resident:
            log.info("arranging: %s of pairs go to %s", format_bytes(size), resources.temp_dir)
        working = resources.memory_limit // 8
        return Budget(resources.workers, working, resident, resources.temp_dir)

    def start_from(self, trainer: _core.Trainer, old: ModelArrays, rows: Rows) -> None:
        """Give old word i, now at `rows[i]`, its old vector as the sum w + w~."""
        for part in blocks(len(rows), self._width):
            vectors, places = np.asarray(old.vectors[part], np.float32), self._places[rows[part]]
            # Only GloVe has biases, and only its vectors hold their context vectors.
            contexts: Floats = vectors / np.float32(2)
            biases = None
            if (state := old.state(GloveState)) and state.context_vectors is not None:
                contexts, biases = state.context_vectors[part], state.biases[part]
            for side, values in enumerate([vectors - contexts, contexts]):
                table = trainer.read(_TABLES[side], places)
                table[:, self._vector] = values
                if biases is not None:
                    table[:, side] = biases[:, side]
                trainer.write(_TABLES[side], places, table)

    def steps(self, of_words: Floats, rule: StepRule, before: Doubles) -> dict[str, Floats]:
        steps = np.ones(self._places.max() + 1, np.float32)
        steps[self._places] = of_words
        return dict.fromkeys(_TABLES, steps)

    def assemble(self, tables: Tables) -> ModelArrays:
        """Empties `tables`, so that the first is freed before the second is copied."""

        def take(side: int) -> tuple[Floats, Floats]:
            table = tables.pop(_TABLES[side])
            return table[self._places, self._vector], table[self._places, side]

        (vectors, word_biases), (context_vectors, context_biases) = take(0), take(1)
        vectors += context_vectors
        initial = self.data.initial
        # (v - w~) + w~ may round away from v.
        initial.restore_frozen(vectors)
        biases = np.stack([word_biases, context_biases], axis=1)
        return ModelArrays(
            initial.vocabulary, vectors, (GloveState(context_vectors, biases=biases),)
        )


def _worst_loss(counts: Cooccurrences) -> float:
    """The most that a pair can cost while the vectors are still near zero."""
    values = counts.cells.values
    return (1 + max(math.log(values.max()), -math.log(values.min()))) ** 2 / 2
