"""An update: a run that starts from an earlier model, and that survives a day without data."""

from dataclasses import replace
from typing import Any

import numpy as np

from .._embeddings import Embeddings
from .._model.arrays import ModelArrays
from .._model.quantization import decoded
from .._model.report import Report
from .._options import Given
from .._utils.progress import log
from .._utils.warning import warn
from .._vocabulary import Vocabulary
from .data import Updatable, WordMethod
from .driver import drive_update
from .host import Host
from .initialization import Updating, base_learning_rate, inherited_options, updates_of
from .method import Tables, Training
from .methods import method_for
from .request import Request
from .running import Running
from .scaled_step import ScaledStep


def update(
    init: Embeddings, corpus: Any, given: Given, updating: Updating, running: Running
) -> Embeddings:
    old = decoded(init._arrays)
    request = Request(given, inherited_options(old, given), old, updating)
    words: Vocabulary | None = None

    def read(host: Host) -> Update:
        nonlocal words
        own = request.resuming(host, given.get("preset"))
        source = own.read(corpus, host)
        words = source.vocabulary
        return Update(method_for(own.data(source, host.resources)), old)

    def unchanged(message: str) -> Embeddings:
        # Without growth, the data is one batch of many, and may well have no word of the model.
        (warn if updating.grow else log.warning)(message)
        return _counting(init, words) if updating.grow and words is not None else init

    return drive_update(read, running, unchanged)


class Update(WordMethod[Any]):
    """Another method, started from the rows of an earlier model."""

    def __init__(self, method: WordMethod[Any], old: ModelArrays) -> None:
        super().__init__(method.data)
        assert isinstance(method, Updatable), "no other method takes init="
        self._method, self._old = method, old
        self._step: ScaledStep | None = None

    def start(self) -> Training:
        training, initial = self._method.start(), self.data.initial
        self._method.start_from(training.trainer, self._old, initial.old_rows)
        if initial.past is not None:
            self._step = ScaledStep(self._method, self._old, training.trainer)
        return training

    def assemble(self, tables: Tables) -> ModelArrays:
        return (self._step or self._method).assemble(tables)

    def finish(self, tables: Tables, report: Report) -> Embeddings:
        arrays, old = self.assemble(tables), self._old
        details = report.details | {
            "updates": updates_of(old) + 1,
            "step": "counts" if self._step else "learning_rate",
            "new_words": len(arrays.vocabulary) - len(old.vocabulary),
            "pending_words": len(self.data.initial.pending or ()),
        }
        is_same_method = old.options.get("method") == self.data.options.method
        if is_same_method and (rate := base_learning_rate(old)):
            details["base_learning_rate"] = rate
        return self.data.model(arrays, replace(report, details=details))


def _counting(model: Embeddings, words: Vocabulary) -> Embeddings:
    """The same vectors, with the words that they lack added to the pending ones."""
    old = model._arrays
    if words.counts is None or not len(new := np.flatnonzero(old.vocabulary.find_all(words) < 0)):
        return model
    pending = old.pending_or_empty().after(words, new, len(old.vocabulary))
    return Embeddings._from_arrays(replace(old, pending=pending))
