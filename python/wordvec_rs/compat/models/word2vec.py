"""`Word2Vec`: gensim's settings and writable arrays, trained by `wordvec_rs.train`."""

from __future__ import annotations

import logging
import time
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import replace
from itertools import islice
from typing import Any, ClassVar, TypeVar

import numpy as np

from ... import Report
from .. import trees
from .._internals import AnyPath, Array, ModelArrays, Tree, attributes_of, options_of, separated
from ..queries import best_rows
from ..sentences import (
    MAX_WORDS_IN_BATCH,
    BrownCorpus,
    LineSentence,
    PathLineSentences,
    Reading,
    Text8Corpus,
)
from ..storage import StoredModel, overwritten, plain_attributes
from ..training import Run
from ..vocabularies import TrimRule, VocabularyBuilder
from .keyedvectors import KeyedVectors

__all__ = [
    "FAST_VERSION",
    "MAX_WORDS_IN_BATCH",
    "BrownCorpus",
    "LineSentence",
    "PathLineSentences",
    "Text8Corpus",
    "Word2Vec",
]

FAST_VERSION = 1
"""Programs check that this is not -1, which in gensim meant a build without compiled code."""

_Self = TypeVar("_Self", bound="Word2Vec")


class Word2Vec(VocabularyBuilder, StoredModel):
    """gensim's `Word2Vec`. Given a corpus, it builds the vocabulary and trains at once."""

    syn1neg: Array
    """With negative sampling: each word's output row."""
    syn1: Array
    """With `hs`: a row for each node of the tree, the root first, and one unused row."""
    _keyed_class: ClassVar[type[KeyedVectors]] = KeyedVectors

    def __init__(
        self,
        sentences: Any = None,
        corpus_file: AnyPath | None = None,
        vector_size: int = 100,
        alpha: float = 0.025,
        window: int = 5,
        min_count: int = 5,
        max_vocab_size: int | None = None,
        sample: float = 1e-3,
        seed: int | None = 1,
        workers: int = 3,
        min_alpha: float = 0.0001,
        sg: int = 0,
        hs: int = 0,
        negative: int = 5,
        ns_exponent: float = 0.75,
        cbow_mean: int = 1,
        hashfxn: Any = hash,
        epochs: int = 5,
        null_word: int = 0,
        trim_rule: TrimRule | None = None,
        sorted_vocab: int = 1,
        batch_words: int = MAX_WORDS_IN_BATCH,
        compute_loss: bool = False,
        callbacks: Iterable[Any] = (),
        comment: Any = None,
        max_final_vocab: int | None = None,
        shrink_windows: bool = True,
    ) -> None:
        self.vector_size = self.layer1_size = int(vector_size)
        self.sg, self.hs, self.negative = int(sg), int(hs), int(negative)
        self.window, self.shrink_windows = int(window), bool(shrink_windows)
        self.sample, self.ns_exponent, self.cbow_mean = sample, ns_exponent, int(cbow_mean)
        self.alpha = self.min_alpha_yet_reached = float(alpha)
        self.min_alpha, self.epochs = float(min_alpha), epochs
        self.seed, self.workers = seed, int(workers)
        self.min_count = self.effective_min_count = min_count
        self.max_vocab_size, self.max_final_vocab = max_vocab_size, max_final_vocab
        self.sorted_vocab, self.null_word = sorted_vocab, null_word
        self.batch_words, self.hashfxn, self.comment = batch_words, hashfxn, comment
        self.compute_loss, self.running_training_loss = bool(compute_loss), 0.0
        self.corpus_count = self.corpus_total_words = self.train_count = 0
        self.total_train_time = 0.0
        self.raw_vocab = defaultdict(int)
        self._children = self._counted = None
        self.lifecycle_events: list[dict[str, Any]] | None = []
        self._why_no_words = "call build_vocab first"
        if not hasattr(self, "wv"):
            self.wv = KeyedVectors(self.vector_size)
        if sentences is not None or corpus_file is not None:
            self.build_vocab(sentences, corpus_file, trim_rule=trim_rule)
            reading, self._counted = self._counted, None
            assert reading is not None
            self._check_ready(epochs)
            self._train(reading, 1.0, callbacks)
        self.add_lifecycle_event("created", params=repr(self))

    def __repr__(self) -> str:
        facts = f"vocab={len(self.wv)}, vector_size={self.vector_size}, alpha={self.alpha}"
        return f"{type(self).__name__}<{facts}>"

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_counted": None}

    # Training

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
        self._check_ready(epochs)
        if total_examples is None and total_words is None:
            raise ValueError("pass total_examples (usually model.corpus_count) or total_words")
        reading = self._read_source(corpus_iterable, corpus_file, again=True)
        assert epochs is not None
        self.epochs, self.compute_loss = epochs, compute_loss
        self.alpha, self.min_alpha = start_alpha or self.alpha, end_alpha or self.min_alpha
        share = 1.0
        if total_examples:
            share = reading.examples / total_examples
        elif total_words:
            share = reading.tokens / total_words
        return self._train(reading, min(share, 1.0), callbacks)

    def _check_ready(self, epochs: int | None) -> None:
        if not self.hs and not self.negative:
            raise ValueError("with hs=0 and negative=0 there is no loss to train by")
        if not len(self.wv):
            raise RuntimeError(f"there is no vocabulary to train: {self._why_no_words}")
        if epochs is None or epochs < 1:
            raise ValueError(f"epochs must be at least 1 (usually model.epochs), not {epochs}")

    def _train(self, reading: Reading, share: float, callbacks: Iterable[Any]) -> tuple[int, int]:
        if self.alpha > self.min_alpha_yet_reached:
            logging.getLogger("wordvec_rs").warning(
                "Effective 'alpha' higher than previous training cycles"
            )
        self.running_training_loss, self.min_alpha_yet_reached = 0.0, self.min_alpha
        started = time.perf_counter()
        trained = self._run(reading, share, list(callbacks or ())).finish()
        self.total_train_time += time.perf_counter() - started
        return trained, reading.tokens * self.epochs

    def _run(self, reading: Reading, share: float, callbacks: list[Any]) -> Run:
        return Run(self, reading.corpus, share, callbacks)

    def get_latest_training_loss(self) -> float:
        """With `compute_loss`, the loss summed over the latest call of `train` so far."""
        return self.running_training_loss

    def _frozen_keys(self) -> list[Any]:
        locks = np.resize(self.wv.vectors_lockf, len(self.wv))
        if not np.isin(locks, (0, 1)).all():
            raise NotImplementedError("vectors_lockf may hold 0 and 1 only, not a rate between")
        return [self.wv.index_to_key[row] for row in np.flatnonzero(locks == 0)]

    def _take_weights(self, arrays: ModelArrays) -> None:
        self.wv._take_weights(arrays)
        self._take_outputs(arrays)

    def _take_outputs(self, arrays: ModelArrays) -> None:
        if arrays.context_vectors is not None:
            self.syn1neg = overwritten(vars(self).get("syn1neg"), arrays.context_vectors)
        if arrays.tree is not None:
            self._set_tree(np.array(arrays.tree.children))
            nodes = np.pad(arrays.tree.vectors, ((0, 1), (0, 0)))
            self.syn1 = overwritten(vars(self).get("syn1"), nodes)

    def _has_weights(self, arrays: ModelArrays) -> bool:
        context = arrays.context_vectors
        same_outputs = context is None or np.array_equal(self.syn1neg, context)
        return same_outputs and self.wv._has_weights(arrays)

    # Using the model

    def predict_output_word(
        self, context_words_list: Iterable[Any], topn: int = 10
    ) -> list[tuple[Any, float]] | None:
        """The likeliest centre words with their probabilities; None if no context word is known."""
        if not self.negative or not hasattr(self, "syn1neg"):
            raise RuntimeError("predict_output_word needs a model trained with negative > 0")
        rows = [row for word in context_words_list if (row := self.wv.get_index(word, -1)) >= 0]
        if not rows:
            return None
        hidden = self.wv.vectors[rows].sum(axis=0) / (len(rows) if self.cbow_mean else 1)
        scores = self.syn1neg @ hidden
        weights = np.exp(scores - scores.max())
        shares = weights / weights.sum()
        return [(self.wv.index_to_key[row], shares[row]) for row in best_rows(shares, topn)]

    def score(
        self,
        sentences: Iterable[Iterable[Any]],
        total_sentences: int = 1_000_000,
        chunksize: int = 100,
        queue_factor: int = 2,
        report_delay: float = 1,
    ) -> Array:
        """Each sentence's log probability: of its known words, given their whole windows."""
        if not self.hs or self._children is None:
            raise RuntimeError("score needs a model that was trained with hs=1")
        parents, row_of, scores = trees.parents_of(self._children), self.wv.key_to_index, []
        for sentence in islice(sentences, total_sentences):
            rows, total = [row_of[word] for word in sentence if word in row_of], 0.0
            for centre, row in enumerate(rows):
                inputs = self.wv.vectors[trees.around(rows, centre, self.window)]
                if not self.sg:
                    inputs = inputs.sum(axis=0) / (max(len(inputs), 1) if self.cbow_mean else 1)
                total += trees.log_likelihood(inputs, self.syn1, trees.path_to(parents, row))
            scores.append(total)
        return np.array(scores, np.float32)

    def init_sims(self, replace: bool = False) -> None:
        self.wv.init_sims(replace)

    def _arrays(self) -> ModelArrays:
        self._pad_outputs()
        context, tree = vars(self).get("syn1neg"), None
        if self._children is not None:
            tree = Tree(self._children, np.require(self.syn1[:-1], np.float32, ["C", "A"]))
        return replace(
            self.wv._arrays(),
            context_vectors=None
            if context is None
            else np.require(context, np.float32, ["C", "A"]),
            tree=tree,
            options=options_of(self),
            report=Report(
                tokens=int(self.corpus_total_words or 0),
                sentences=int(self.corpus_count or 0),
                words=len(self.wv),
            ),
        )

    def _state(self, ignore: tuple[str, ...]) -> dict[str, Any]:
        held = ("wv", "syn1", "syn1neg", "hashfxn", "raw_vocab", "callbacks")
        return {
            "attributes": plain_attributes(self, held + ignore),
            "raw_vocab": np.fromiter(
                map(list, self.raw_vocab.items()), object, len(self.raw_vocab)
            ),
            "wv": self.wv._state(ignore),
        }

    @classmethod
    def _class_for(cls, state: Mapping[str, Any]) -> type[Any]:
        if issubclass(saved := super()._class_for(state), KeyedVectors):
            raise AttributeError(
                f"this file holds {saved.__name__}; open it with KeyedVectors.load"
            )
        return saved

    @classmethod
    def _restore(cls: type[_Self], arrays: ModelArrays, state: dict[str, Any]) -> _Self:
        model, arrays = cls.__new__(cls), separated(arrays)  # gensim trains and predicts with wv
        model.wv = cls._keyed_class._restore(arrays, state.get("wv", {}))
        Word2Vec.__init__(model, vector_size=model.wv.vector_size)
        vars(model).update(attributes_of(arrays) | state.get("attributes", {}))
        model.raw_vocab.update(state.get("raw_vocab", ()))
        model.wv.expandos.setdefault("count", np.arange(len(model.wv), 0, -1, dtype=np.int64))
        model._take_outputs(replace(arrays, context_vectors=None))
        if arrays.context_vectors is not None:
            model.syn1neg = arrays.context_vectors
        model._pad_outputs()
        return model
