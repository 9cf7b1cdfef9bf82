"""`Word2Vec`: gensim's settings and writable arrays, trained by `wordvec_rs.train`."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Mapping
from functools import cached_property
from itertools import islice
from typing import Any, ClassVar, TypeVar

import numpy as np

from ...weights import Weights
from .. import trees
from .._internals import ATTRIBUTES
from .._types import AnyPath, Array
from ..queries import best_rows
from ..sentences import (
    MAX_WORDS_IN_BATCH,
    BrownCorpus,
    LineSentence,
    PathLineSentences,
    Text8Corpus,
)
from ..storage import StoredModel, plain_attributes
from ._training import Trainable
from ._vocabulary import TrimRule
from .keyedvectors import KeyedVectors, private_names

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


class Word2Vec(Trainable, StoredModel):
    """gensim's `Word2Vec`. Given a corpus, it builds the vocabulary and trains at once."""

    _is_trainable = True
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
            self._checked_epochs(epochs)
            self._train(reading, 1.0, callbacks)
        self.add_lifecycle_event("created", params=repr(self))

    def __repr__(self) -> str:
        facts = f"vocab={len(self.wv)}, vector_size={self.vector_size}, alpha={self.alpha}"
        return f"{type(self).__name__}<{facts}>"

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_counted": None}

    @cached_property
    def random(self) -> np.random.RandomState:
        """Programs seed this to make inference repeatable, which here it always is."""
        return np.random.RandomState(self.seed)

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

    def _state(self, ignore: tuple[str, ...]) -> dict[str, Any]:
        held = ("wv", "syn1", "syn1neg", "hashfxn", "raw_vocab", "callbacks", "random")
        return {
            "attributes": plain_attributes(self, (*held, *private_names(self), *ignore)),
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
    def _restore(cls: type[_Self], weights: Weights, state: dict[str, Any]) -> _Self:
        model = cls.__new__(cls)
        model.wv = cls._keyed_class._restore(weights, state.get("wv", {}))
        Word2Vec.__init__(model, vector_size=model.wv.vector_size)
        vars(model).update(_attributes_of(weights) | state.get("attributes", {}))
        model.raw_vocab.update(state.get("raw_vocab", ()))
        model.wv.expandos.setdefault("count", np.arange(len(model.wv), 0, -1, dtype=np.int64))
        model._take_tree(weights.tree)
        if weights.context_vectors is not None:
            model.syn1neg = weights.context_vectors
        model._pad_outputs()
        return model


def _attributes_of(weights: Weights) -> dict[str, Any]:
    """What a native model's options and report say, under gensim's names."""
    options, report = weights.options, weights.report
    attributes = {theirs: options[ours] for ours, theirs in ATTRIBUTES.items() if ours in options}
    if options.get("method") in ("skipgram", "cbow", "fasttext"):
        attributes["sg"] = int(options["method"] != "cbow")
        attributes["hs"] = int("hierarchical" in options.get("loss", ""))
    if options.get("loss") in ("hierarchical", ["hierarchical"]):
        attributes["negative"] = 0
    if report:
        attributes |= {"corpus_count": report.sentences, "corpus_total_words": report.tokens}
        attributes |= {"workers": report.workers} if report.workers else {}
    return attributes
