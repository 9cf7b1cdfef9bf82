"""fastText's `retrain`: after pruning, the rows that are left learn to do without the others."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._model.report import Report
from .._train.driver import drive
from .._train.host import Host
from .._train.method import Tables, Training
from .._train.running import Running
from .._utils.resources import Resources
from ..corpus import Reading
from .arrays import ClassifierArrays
from .examples import Labeling, labeled_batches
from .features import TextFeatures, encoded
from .labels import Numbering, with_known_labels
from .method import ClassifierMethod, Examples
from .model import Classifier
from .options import ClassifierOptions, classifier_options
from .quantization import pruned
from .texts import PREFIX
from .training import read_examples

_INHERITED = ("loss", "weighting", "dim", "seed")


def retrained(
    classifier: Classifier,
    source: Any,
    max_features: int,
    *,
    epochs: int,
    learning_rate: float,
    workers: int | None,
    progress: bool | None,
) -> Classifier:
    """The classifier of the features that matter most, trained further on `__label__` lines."""
    old, stored = pruned(classifier._arrays, max_features), classifier.options
    given = {name: stored[name] for name in _INHERITED if name in stored}
    given |= {"negative": stored["negative"]} if stored["loss"] == "negative" else {}
    given |= {"preset": "fasttext", "epochs": epochs, "learning_rate": learning_rate}
    options = classifier_options(given)
    prefix = stored.get("label_prefix") or PREFIX
    labeling = Labeling(label_prefix=prefix, unlabeled="skip", check_labels=False)
    reading = Reading.of(stored, format="text", errors="surrogateescape")

    def read(host: Host) -> _Retraining:
        batches = labeled_batches(source, None, labeling, reading, host.resources)
        batches = with_known_labels(batches, old.labels, must_be_known=False)
        examples = read_examples(batches, reading, labeling, 1, host.resources)
        return _Retraining(old, examples, options, host.resources)

    return drive(read, Running(workers=workers, progress=progress))


class _Retraining(ClassifierMethod):
    """Both tables start as they were, and the features and labels keep their rows."""

    def __init__(
        self,
        old: ClassifierArrays,
        examples: Examples,
        options: ClassifierOptions,
        resources: Resources,
    ) -> None:
        found, numbers = examples.labels, Numbering(old.labels)
        rows = np.array([numbers[name] for name in found.names], np.uint32)[found.rows]
        # The old counts give the old tree.
        labels = replace(found, names=old.labels, counts=old.label_counts, rows=rows)
        super().__init__(examples._replace(labels=labels), options, None, resources)
        self._old, self._outputs = old, "contexts" if old.tree is None else "nodes"

    def _choose_features(self) -> tuple[TextFeatures, NDArray[np.uint32]]:
        features, workers = self._old.features, self._resources.workers
        return features, features.featurizer.frequencies(encoded(self._corpus), workers)

    def start(self) -> Training:
        training, old = super().start(), self._old
        for name, table in ("inputs", old.dense_inputs), (self._outputs, old.dense_outputs):
            training.trainer.write(name, np.arange(len(table)), table)
        return training

    def finish(self, tables: Tables, report: Report) -> Classifier:
        return Classifier(
            replace(self._old, inputs=tables["inputs"], outputs=tables[self._outputs])
        )
