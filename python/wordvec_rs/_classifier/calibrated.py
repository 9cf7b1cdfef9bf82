"""Training under the hinge loss, which ends by calibrating its probabilities.

That needs texts which the model has not seen. Unless there are validation texts, the epochs leave
some out. Once those have been scored, one more pass takes all texts, and those as often as they
were left out. That is as accurate as training on all from the start, unlike a pass over them.
"""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from .. import _core
from .._model.report import Report
from .._train.method import Tables
from .._utils.arrays import Floats, Rows
from ..corpus import Corpus
from . import calibration, held_back
from .calibration import Knot, Sample
from .compaction import compacted, least_kept, squared_lengths
from .features import FEWEST_TEXTS
from .labels import Labels
from .method import ClassifierMethod
from .model import Classifier

_EPOCHS_PER_PASS = 7
"""A run of more epochs ends with more passes."""
_NONE: Rows = np.empty(0, np.int64)


class CalibratedMethod(ClassifierMethod):
    _held_back = _NONE
    _knots: list[Knot] | None = None
    _validation_texts: tuple[Corpus, Labels] | None = None

    def hold_back(self) -> None:
        if self._options.epochs:
            labels, seed = len(self._labels.names), self._options.seed
            self._held_back = held_back.chosen(self._corpus, labels, seed)

    def calibrate_on(self, corpus: Corpus, labels: Labels) -> None:
        self._validation_texts = corpus, labels

    def identity(self) -> dict[str, Any]:
        return super().identity() | ({"holds_back": True} if len(self._held_back) else {})

    def _trained_labels(self) -> Labels:
        return self._weighted(0) if len(self._held_back) else self._labels

    def _weighted(self, factor: float) -> Labels:
        """With this factor on the weights of the texts that are held back."""
        own = self._labels.weights
        weights = np.ones(self._corpus.documents) if own is None else own.copy()
        weights[self._held_back] *= factor
        return replace(self._labels, weights=weights)

    def conclude(self, trainer: _core.Trainer, epochs: int) -> _core.Trainer:
        if not len(held := self._held_back):
            return trainer
        resources, labels = self._resources, self._labels
        with resources.progress.timing("calibrating"):
            corpus = self._corpus.select(held, temp_dir=resources.temp_dir)
            outputs = trainer.read("contexts", np.arange(len(labels.names)))
            read = partial(trainer.read, "inputs")
            self._knots = self._fitted(read, outputs, corpus, labels.select(held))

        passes = math.ceil(epochs / _EPOCHS_PER_PASS)
        options = replace(self._options, epochs=passes)
        last = self._trainer(self._weighted(epochs / passes), options)
        last.take_tables(trainer)
        with resources.progress.phase("training on all texts", passes, "epochs") as phase:
            for epoch in range(passes):
                while last.step < last.steps_per_epoch:
                    last.run(epoch, math.inf, resources.workers, None)
                last.step = 0
                phase.advance(1)
        return last

    def finish(self, tables: Tables, report: Report) -> Classifier:
        knots = self._knots or [self._prior]
        if self._validation_texts:
            read = tables["inputs"].__getitem__
            knots = self._fitted(read, tables["contexts"], *self._validation_texts)
        arrays = replace(self._arrays(tables, report), calibration=knots)
        return Classifier(compacted(arrays), self._tokenize)

    @property
    def _prior(self) -> Knot:
        return calibration.prior(self._labels.exclude_each_other, self._labels.values is not None)

    def _fitted(
        self, read: Callable[[Rows], Floats], outputs: Floats, corpus: Corpus, labels: Labels
    ) -> list[Knot]:
        """`read` gives input rows, of a model that was not trained on these texts."""
        features, workers = self.features, self._resources.workers
        cuts = list(held_back.cut_short(corpus))
        counts = [features.featurizer.frequencies(texts, workers) for texts, _ in cuts]
        rows = np.flatnonzero(sum(counts))
        inputs = read(rows)
        # A new text would find no row for a feature that owes its row to these, or will lose it.
        others = self._frequencies[rows] - (counts[0][rows] if len(self._held_back) else 0)
        squares = squared_lengths(inputs)
        is_known = np.where(
            features.is_ngram[rows],
            (others >= FEWEST_TEXTS) & (squares >= least_kept(features, read)),
            (others > 0) | (squares > 0),
        )
        featurizer, inputs = features.select(rows[is_known]).featurizer, inputs[is_known]

        targets, samples = labels.targets(), []
        weights = np.ones(len(targets)) if labels.weights is None else labels.weights
        for texts, is_new in cuts:
            hidden, evidence = featurizer.embed_encoded(texts, inputs, workers)
            scores: Floats = hidden[is_new] @ outputs.T
            samples.append(Sample(scores, evidence[is_new], targets[is_new], weights[is_new]))
        return calibration.fitted(samples, self._prior, self._labels.exclude_each_other)
