"""A gensim model's `train`, as calls of `wordvec_rs.train`."""

from __future__ import annotations

import logging
import warnings
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from .. import Corpus, Embeddings, Epoch, train
from ._internals import ModelArrays, NoTrainingData, architecture_of, usable_cpus

if TYPE_CHECKING:
    from .models.word2vec import Word2Vec


def usable_workers(workers: int) -> int:
    """gensim's users ask for 3 threads or more whatever the machine; more than CPUs only slows."""
    return min(workers, usable_cpus())


class Run:
    """One call of `train`. `share` is how much of the announced corpus this one is."""

    def __init__(
        self, model: Word2Vec, corpus: Corpus | None, share: float, callbacks: Sequence[Any]
    ):
        self._model, self._corpus, self._share, self._callbacks = model, corpus, share, callbacks
        self._epochs, self._done = int(model.epochs), 0

    def finish(self) -> int:
        """Train every epoch, and return the number of tokens trained on."""
        self._notify("on_train_begin")
        self._notify("on_epoch_begin")
        tokens = 0
        while self._done < self._epochs:
            tokens += self._train_until_changed()
        self._model.train_count += 1
        self._notify("on_train_end")
        return tokens

    def _train_until_changed(self) -> int:
        """Train the remaining epochs, unless a callback changes the rates or the vectors first."""
        model, corpus, start = self._model, self._corpus, self._model._arrays()
        words = start.vocabulary
        if corpus is None or len(words) < 2 or words.find_all(corpus.vocabulary).max() < 0:
            return self._pass_idly("the corpus has no words of the vocabulary to pair")
        try:
            trained = self._train(corpus, start)
        except NoTrainingData as error:
            return self._pass_idly(str(error))
        report = trained.report
        assert report is not None
        if not self._callbacks:
            model._take_weights(trained.parts)
            for loss, predictions in zip(report.loss, report.details["predictions"], strict=True):
                self._end_epoch(loss * predictions)
        return report.tokens_trained

    def _pass_idly(self, reason: str) -> int:
        """In gensim this is no error, and programs that train batch by batch rely on that."""
        logging.getLogger("wordvec_rs").warning("the vectors are unchanged: %s", reason)
        while self._done < self._epochs:
            self._end_epoch(0.0)
        return 0

    def _train(self, corpus: Corpus, start: ModelArrays) -> Embeddings:
        model = self._model
        first_rate, last_rate = self._rate(self._done), self._rate(self._epochs - 1 + self._share)
        # Each call must draw other windows and negative samples than the last.
        entropy = None if model.seed is None else [model.seed, model.train_count, self._done]
        options = architecture_of(model) | {
            "epochs": self._epochs - self._done,
            "learning_rate": first_rate,
            "min_learning_rate": last_rate,
            "seed": int(np.random.SeedSequence(entropy).generate_state(1)[0]),
        }
        trained = self._fit(corpus, start, options)
        model.min_alpha_yet_reached = last_rate
        return trained

    def _fit(self, corpus: Corpus, start: ModelArrays, options: dict[str, Any]) -> Embeddings:
        init = Embeddings.from_parts(start)
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "the model is unchanged")  # gensim only logs
            trained = train(
                corpus,
                init=init,
                grow=False,
                freeze=self._model._frozen_keys() or None,
                workers=usable_workers(self._model.workers),
                progress=False,
                on_epoch=self._on_epoch if self._callbacks else None,
                **options,
            )
        if trained is init:
            raise NoTrainingData("no sentence has two words left to pair")
        return trained

    def _rate(self, epochs_done: float) -> float:
        start, end = self._model.alpha, self._model.min_alpha
        return float(max(end, start - (start - end) * epochs_done / self._epochs))

    def _on_epoch(self, epoch: Epoch) -> None:
        model = self._model
        snapshot = epoch.snapshot().parts
        model._take_weights(snapshot)
        model.min_alpha_yet_reached = self._rate(self._done + self._share)
        settings = self._settings()
        self._end_epoch(epoch.loss * epoch.predictions)
        if settings != self._settings() or not model._has_weights(snapshot):
            epoch.stop()

    def _settings(self) -> tuple[object, ...]:
        model = self._model
        return model.alpha, model.min_alpha, architecture_of(model), model._frozen_keys()

    def _end_epoch(self, loss: float) -> None:
        self._done += 1
        if self._model.compute_loss:
            self._model.running_training_loss += loss
        self._notify("on_epoch_end")
        if self._done < self._epochs:
            self._notify("on_epoch_begin")

    def _notify(self, event: str) -> None:
        for callback in self._callbacks:
            getattr(callback, event)(self._model)
