"""Skip-gram, CBOW and fastText: what the core's trainer needs, and what is made of its tables."""

import json
import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from .. import _core
from ..arrays import Rows
from ..corpus import Corpus
from ..options import losses
from ..parts import Floats, ModelParts, Tree
from ..resources import Resources
from ..starting import Start
from .ngram_table import NgramTable, old_buckets
from .tree import grafted, huffman

MAX_SOFTMAX_WORDS = 20_000
MAX_BASKET = 10_000
REPLICA_ROWS = 500_000
"""About the most rows that one worker touches in a round."""


class Word2Vec:
    unit = "tokens"

    def __init__(
        self, corpus: Corpus, start: Start, options: Mapping[str, Any], resources: Resources
    ) -> None:
        self._start, self._workers = start, resources.workers
        self.work_per_epoch = corpus.tokens
        words, old = len(start.vocabulary), start.old
        if "softmax" in losses(options) and words > MAX_SOFTMAX_WORDS:
            raise ValueError(
                f"loss='softmax' scores every word at every step, and takes at most "
                f"{MAX_SOFTMAX_WORDS:,} words, not {words:,}; use loss='negative' or "
                "loss='hierarchical', or set max_vocab="
            )
        self._ngrams = self._children = None
        if options["subwords"]:
            rule = (*options["subwords"], options["buckets"])
            self._ngrams = NgramTable.of(start.vocabulary, start.counts, rule, old and old.subwords)
        if "hierarchical" in losses(options):
            self._children = (
                grafted(old.tree.children, start.old_rows, start.counts)
                if old and old.tree
                else huffman(start.counts)
            )
        self._require_memory(options, resources)
        ngrams = self._ngrams
        self.trainer = _core.word2vec_trainer(
            json.dumps(_settings(corpus, options, resources.workers)),
            (corpus.ids, corpus.sentence_ends, start.rows),
            start.counts.astype(np.uint64),
            np.empty(0, bool) if start.frozen is None else start.frozen,
            (ngrams.rows, ngrams.starts, len(ngrams.used))
            if ngrams
            else (np.empty(0, np.uint32), np.empty(0, np.uint64), 0),
            np.empty(0, np.int64) if self._children is None else self._children.ravel(),
        )

    def _require_memory(self, options: Mapping[str, Any], resources: Resources) -> None:
        words = len(self._start.vocabulary)
        rows = words * (1 + len(losses(options)))
        lists = 200 * words * len(losses(options))
        if self._ngrams:
            rows += words + len(self._ngrams.used)
            lists += 2 * self._ngrams.rows.nbytes
        advice = "lower dim or max_vocab, or raise min_count"
        if options["deterministic"]:
            rows += resources.workers * min(rows, REPLICA_ROWS)
            advice += "; each deterministic worker also copies the rows that it touches"
        row_bytes = 64 * math.ceil(options["dim"] / 16)
        resources.require(
            rows * row_bytes + lists, f"training {words:,} words at dim={options['dim']}", advice
        )

    def start_from(self, old: ModelParts, rows: Rows) -> None:
        trainer, shapes = self.trainer, self.trainer.shapes()
        if (
            old.context_vectors is not None
            and shapes["contexts"][0]
            and old.biases is None
            and old.singular_values is None
        ):
            trainer.write("contexts", rows, old.context_vectors)
        if old.tree and self._children is not None:
            trainer.write("nodes", np.arange(len(old.tree.vectors)), old.tree.vectors)
        own = old.vectors
        if ngrams := self._ngrams:
            every_row = np.arange(len(ngrams.used))
            if old.subwords:
                table = ngrams.with_vectors(old.subwords.vectors)
                trainer.write(
                    "ngrams", table.rows_of(old_buckets(old.subwords)), old.subwords.vectors
                )
            if old.subwords and old.own_vectors is not None:
                own = old.own_vectors
            else:
                composed = np.zeros(shapes["words"], np.float32)
                composed[rows] = old.vectors
                own = ngrams.decompose(composed, trainer.read("ngrams", every_row), self._workers)[
                    rows
                ]
        trainer.write("words", rows, own)

    def assemble(self, tables: dict[str, Floats]) -> ModelParts:
        start, ngrams, vectors = self._start, self._ngrams, tables["words"]
        if ngrams:
            vectors = ngrams.compose(vectors, tables["ngrams"], self._workers)
            if start.old and start.frozen is not None:
                # A frozen word's rows have not moved, but their mean may round another way.
                held = start.frozen[start.old_rows]
                vectors[start.old_rows[held]] = start.old.vectors[held]
        return ModelParts(
            start.vocabulary,
            vectors,
            context_vectors=tables["contexts"] if len(tables["contexts"]) else None,
            subwords=ngrams.with_vectors(tables["ngrams"]) if ngrams else None,
            own_vectors=tables["words"] if ngrams else None,
            tree=None if self._children is None else Tree(self._children, tables["nodes"]),
        )


def untrained_loss(options: Mapping[str, Any], words: int) -> float:
    """About the loss of a prediction while the output rows are all zero."""
    decisions = {"negative": 1 + options.get("negative", 0)}
    return sum(decisions.get(loss, math.log2(words) + 1) for loss in losses(options)) * math.log(2)


def _settings(corpus: Corpus, options: Mapping[str, Any], workers: int) -> dict[str, Any]:
    model = "skipgram"
    if options["method"] == "cbow":
        model = "cbow_mean" if options["cbow_mean"] else "cbow_sum"
    window = options.get("window") or _longest_basket(corpus)
    reach = {"left": (window, 0), "right": (0, window)}.get(options["context"], (window, window))
    same = (
        "dim",
        "sample",
        "learning_rate",
        "min_learning_rate",
        "epochs",
        "seed",
        "deterministic",
    )
    return {name: options[name] for name in same} | {
        "model": model,
        "negative": options.get("negative", 0),
        "ns_exponent": options.get("ns_exponent", 0),
        "softmax": "softmax" in losses(options),
        # In the loop, neighbours predict the centre. In skip-gram the centre is thus their context.
        "reach": reach[::-1] if model == "skipgram" else reach,
        "shrink_windows": options.get("shrink_windows", False),
        "workers": workers,
    }


def _longest_basket(corpus: Corpus) -> int:
    longest = int(np.diff(corpus.sentence_ends, prepend=np.uint64(0)).max(initial=1))
    if longest > MAX_BASKET:
        raise ValueError(
            f"context='sentence' pairs every token of a sentence with every other, and takes "
            f"sentences of up to {MAX_BASKET:,} tokens; this corpus has one of {longest:,}"
        )
    return longest
