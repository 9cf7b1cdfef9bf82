"""A gensim model's `train`, as calls of `wordvec_rs.train`."""

import logging
import time
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np

from ... import Epoch, Report, train
from ...weights import Tree, Weights
from .._internals import architecture_of, options_of
from .._types import AnyPath, Array
from ..sentences import Reading, usable_workers
from ..storage import overwritten
from ._vocabulary import VocabularyBuilder

log = logging.getLogger("wordvec_rs")


class Trainable(VocabularyBuilder):
    """The half of `Word2Vec` that trains, and holds the output rows."""

    syn1neg: Array
    """With negative sampling: each word's output row."""
    syn1: Array
    """With `hs`: a row for each node of the tree, the root first, and one unused row."""
    alpha: float
    min_alpha: float
    min_alpha_yet_reached: float
    epochs: int
    train_count: int
    total_train_time: float

    def train(
        self,
        corpus_iterable: Any = None,
        corpus_file: AnyPath | None = None,
        total_examples: int | None = None,
        total_words: int | None = None,
        epochs: int | None = None,
        start_alpha: float | None = None,
        end_alpha: float | None = None,
        word_count: int = 0,
        queue_factor: int = 2,
        report_delay: float = 1.0,
        compute_loss: bool = False,
        callbacks: Iterable[Any] = (),
    ) -> tuple[int, int]:
        """Train the vocabulary's words. Returns the tokens trained on and the tokens read."""
        epochs = self._checked_epochs(epochs)
        if total_examples is None and total_words is None:
            raise ValueError("pass total_examples (usually model.corpus_count) or total_words")
        reading = self._read_source(corpus_iterable, corpus_file, self._counted)
        self.epochs, self.compute_loss = epochs, compute_loss
        self.alpha, self.min_alpha = start_alpha or self.alpha, end_alpha or self.min_alpha
        share = 1.0
        if total_examples:
            share = reading.examples / total_examples
        elif total_words:
            share = reading.tokens / total_words
        return self._train(reading, min(share, 1.0), callbacks)

    def get_latest_training_loss(self) -> float:
        """With `compute_loss`, the loss summed over the latest call of `train` so far."""
        return self.running_training_loss

    def _checked_epochs(self, epochs: int | None) -> int:
        if not self.hs and not self.negative:
            raise ValueError("with hs=0 and negative=0 there is no loss to train by")
        if not len(self.wv):
            raise RuntimeError(f"there is no vocabulary to train: {self._why_no_words}")
        if epochs is None or epochs < 1:
            raise ValueError(f"epochs must be at least 1 (usually model.epochs), not {epochs}")
        return epochs

    def _train(self, reading: Reading, share: float, callbacks: Iterable[Any]) -> tuple[int, int]:
        if self.alpha > self.min_alpha_yet_reached:
            log.warning("Effective 'alpha' higher than previous training cycles")
        self.running_training_loss, self.min_alpha_yet_reached = 0.0, self.min_alpha
        started = time.perf_counter()
        trained = _Run(self, reading, share, list(callbacks or ())).finish()
        self.total_train_time += time.perf_counter() - started
        return trained, reading.tokens * self.epochs

    def _fit(self, reading: Reading, options: dict[str, Any]) -> Any:
        """The native model that training from the present weights gives, or None if it can't."""
        init = self._weights().to_embeddings(copy=False)
        frozen = self._frozen_keys() or None
        trained = train(reading.corpus, init=init, grow=False, freeze=frozen, **options)
        return None if trained is init else trained

    def _frozen_keys(self) -> list[Any]:
        locks = np.resize(self.wv.vectors_lockf, len(self.wv))
        if not np.isin(locks, (0, 1)).all():
            raise NotImplementedError("vectors_lockf may hold 0 and 1 only, not a rate between")
        return [self.wv.index_to_key[row] for row in np.flatnonzero(locks == 0)]

    def _weights(self) -> Weights:
        self._pad_outputs()
        tokens, sentences = int(self.corpus_total_words or 0), int(self.corpus_count or 0)
        return replace(
            self.wv._weights(),
            context_vectors=vars(self).get("syn1neg"),
            tree=None if self._children is None else Tree(self._children, self.syn1[:-1]),
            options=options_of(self),
            report=Report(tokens=tokens, sentences=sentences, words=len(self.wv)),
        )

    def _take(self, trained: Any) -> None:
        """Write what `_fit` gave into this model's arrays."""
        self.wv._take(weights := Weights.of(trained))
        if weights.context_vectors is not None:
            self.syn1neg = overwritten(vars(self).get("syn1neg"), weights.context_vectors)
        self._take_tree(weights.tree)

    def _take_tree(self, tree: Tree | None) -> None:
        if tree is not None:
            self._set_tree(np.array(tree.children))
            self.syn1 = overwritten(vars(self).get("syn1"), np.pad(tree.vectors, ((0, 1), (0, 0))))

    def _holds(self, trained: Any) -> bool:
        """Whether nothing has written to the arrays since `_take`."""
        theirs = Weights.of(trained)
        unused = {name: None for name in ("context_vectors", "tree") if vars(theirs)[name] is None}
        ours = replace(self._weights(), **unused)  # type: ignore[arg-type]
        return all(map(np.array_equal, ours.matrices(), theirs.matrices()))


class _Run:
    """One call of `train`. `share` is how much of the announced corpus this one is."""

    def __init__(self, model: Trainable, reading: Reading, share: float, callbacks: list[Any]):
        self._model, self._reading, self._share, self._callbacks = model, reading, share, callbacks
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
        model, corpus, known = self._model, self._reading.corpus, self._model.wv.key_to_index
        if corpus is None or len(known) < 2 or known.keys().isdisjoint(corpus.vocabulary):
            log.warning("the model is unchanged: the corpus has no words of the vocabulary to pair")
            return self._pass_idly()
        options = self._options()
        if (trained := model._fit(self._reading, options)) is None:
            return self._pass_idly()
        model.min_alpha_yet_reached, report = options["min_learning_rate"], trained.report
        if not self._callbacks:
            model._take(trained)
            for loss, predictions in zip(report.loss, report.details["predictions"], strict=True):
                self._end_epoch(loss * predictions)
        return int(report.tokens_trained)

    def _pass_idly(self) -> int:
        """In gensim this is no error, and programs that train batch by batch rely on that."""
        while self._done < self._epochs:
            self._end_epoch(0.0)
        return 0

    def _options(self) -> dict[str, Any]:
        model = self._model
        # Each call must draw other windows and negative samples than the last.
        entropy = None if model.seed is None else [model.seed, model.train_count, self._done]
        return architecture_of(model) | {
            "epochs": self._epochs - self._done,
            "learning_rate": self._rate(self._done),
            "min_learning_rate": self._rate(self._epochs - 1 + self._share),
            "seed": int(np.random.SeedSequence(entropy).generate_state(1)[0]),
            "workers": usable_workers(model.workers),
            "progress": False,
            "on_epoch": self._on_epoch if self._callbacks else None,
        }

    def _rate(self, epochs_done: float) -> float:
        start, end = self._model.alpha, self._model.min_alpha
        return float(max(end, start - (start - end) * epochs_done / self._epochs))

    def _on_epoch(self, epoch: Epoch) -> None:
        model = self._model
        model._take(snapshot := epoch.snapshot())
        model.min_alpha_yet_reached = self._rate(self._done + self._share)
        settings = self._settings()
        self._end_epoch(epoch.loss * epoch.predictions)
        if settings != self._settings() or not model._holds(snapshot):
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
