"""Skip-gram, CBOW and fastText: what the core's trainer needs, and what is made of its tables."""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ... import _core
from ..._model.arrays import ModelArrays
from ..._model.huffman import extended_tree, huffman
from ..._model.states import Word2VecState
from ..._model.subwords import END_OF_SENTENCE
from ..._model.summation import separated, summed
from ..._model.tree import Tree, subtree_sums
from ..._options.words import CbowOptions, Word2VecOptions
from ..._utils.arrays import Doubles, Floats, Rows, read_only
from ..._utils.resources import Resources
from ..._vocabulary import Vocabulary
from ...corpus import Corpus
from ...corpus._windows import MAX_REACH, Stream, window_reach
from ..data import StepRule, TrainingData, Updatable
from ..feature_table import FeatureTable
from ..initialization import Initialization, updates_of
from ..method import Tables, Training
from ..ngram_table import NgramTable, PartTable
from ..settings import LossSettings, RowLists, SgdSettings

MAX_SOFTMAX_WORDS = 20_000


class Word2VecSettings(NamedTuple):
    model: str
    reach: tuple[int, int]
    """How far before and after a word its context reaches."""
    shrink_windows: bool
    sample: float
    losses: LossSettings
    sgd: SgdSettings


class Word2VecSetup(NamedTuple):
    settings: Word2VecSettings
    stream: Stream
    counts: NDArray[np.uint64]
    frozen: NDArray[np.bool_] | None
    ngrams: RowLists | None
    ngram_rows: int
    tree: Rows | None


@dataclass(frozen=True)
class TrainerSpec:
    """All that a trainer is made from, but for the text."""

    options: Word2VecOptions
    vocabulary: Vocabulary
    counts: NDArray[np.int64]
    frozen: NDArray[np.bool_] | None
    ngrams: PartTable | None
    """Or side features, which the core trains alike."""
    children: Rows | None
    """The tree of hierarchical softmax."""

    @classmethod
    def of(cls, initial: Initialization, options: Word2VecOptions) -> "TrainerSpec":
        words, old = len(initial.vocabulary), initial.old
        if "softmax" in options.losses and words > MAX_SOFTMAX_WORDS:
            raise ValueError(
                f"loss='softmax' scores every word at every step, and takes at most "
                f"{MAX_SOFTMAX_WORDS:,} words, not {words:,}; use loss='negative' or "
                "loss='hierarchical', or set max_vocab="
            )
        ngrams: PartTable | None = None
        children = None
        if initial.features is not None:
            ngrams = FeatureTable.of(initial.vocabulary, initial.counts, initial.features, old)
        if options.subwords:
            rule = (*options.subwords, options.buckets)
            ngrams = NgramTable.of(
                initial.vocabulary, initial.counts, rule, old.subwords if old else None
            )
        if "hierarchical" in options.losses:
            children = (
                extended_tree(tree.children, initial.old_rows, initial.counts)
                if old and (tree := old.word2vec.tree)
                else huffman(initial.counts)
            )
        return cls(options, initial.vocabulary, initial.counts, initial.frozen, ngrams, children)

    @property
    def untrained_loss(self) -> float:
        """About the loss of a prediction while the output rows are all zero."""
        path = math.log2(len(self.vocabulary)) + 1
        sampled = 1 + self.options.negative
        return math.log(2) * sum(sampled if n == "negative" else path for n in self.options.losses)

    def trainer(
        self, corpus: Corpus, rows: NDArray[np.uint32], resources: Resources, copies: int = 1
    ) -> _core.Trainer:
        """`rows` gives the row of each of the corpus's words. `copies` of the tables must fit."""
        options, words, beside = self.options, len(self.vocabulary), 0
        if self.ngrams:  # the composed vectors, and the lists that they are composed from
            beside = 4 * words * options.dim + self.ngrams.rows.nbytes
        elif options.combine == "sum":
            beside = 4 * words * options.dim
        what = f"training {words:,} words at dim={options.dim}"
        advice = "lower dim or max_vocab, or raise min_count"
        if options.deterministic:
            advice += "; each deterministic thread also copies the rows that it touches"
        return _core.Trainer(
            "word2vec",
            self.setup(corpus, rows, resources.workers),
            require=lambda tables, rest: resources.require(
                copies * tables + rest + beside, what, advice
            ),
        )

    def setup(self, corpus: Corpus, rows: NDArray[np.uint32], workers: int) -> Word2VecSetup:
        parts, lists = self.ngrams, None
        if parts:
            lists = RowLists(read_only(parts.rows, np.uint32), read_only(parts.starts, np.uint64))
        window = window_reach(corpus, self.options.radius)
        return Word2VecSetup(
            settings=core_settings(self.options, window, workers),
            stream=Stream(corpus.ids, corpus.sentence_ends, rows),
            counts=self.counts.astype(np.uint64),
            frozen=self.frozen,
            ngrams=lists,
            ngram_rows=len(parts) if parts else 0,
            tree=self.children,
        )


class Word2Vec(Updatable[Word2VecOptions]):
    def __init__(self, data: TrainingData[Word2VecOptions]) -> None:
        super().__init__(data)
        options, initial, old = data.options, data.initial, data.initial.old
        self._sums = options.combine == "sum"
        if old and initial.frozen is not None and self._sums != (old.word2vec.centres is not None):
            raise ValueError(
                "freeze= keeps vectors as they are, so combine= must stay as it is in init="
            )
        if old and initial.past is not None:
            # With the seed that they inherit, all updates would draw the same negative samples.
            options = replace(options, seed=(options.seed + ((updates_of(old) + 1) << 32)) % 2**64)
        with data.resources.progress.timing("preparing"):
            self.spec = TrainerSpec.of(initial, options)
        self.parts, self._children = self.spec.ngrams, self.spec.children
        self.has_plain_rows = self.parts is None

    def start(self) -> Training:
        corpus, resources, spec = self.data.source, self.data.resources, self.spec
        assert isinstance(corpus, Corpus)
        with resources.progress.timing("preparing"):
            trainer = spec.trainer(corpus, self.data.initial.rows, resources)
        return Training(trainer, spec.options, spec.untrained_loss, corpus.tokens, spec=spec)

    def start_from(self, trainer: _core.Trainer, old: ModelArrays, rows: Rows) -> None:
        shapes, old = trainer.shapes(), separated(old)
        state = old.word2vec
        if state.context_vectors is not None and "contexts" in shapes:
            trainer.write("contexts", rows, state.context_vectors)
        if state.tree and self._children is not None:
            trainer.write("nodes", np.arange(len(state.tree.vectors)), state.tree.vectors)
        own = old.vectors
        if ngrams := self.parts:
            every_row = np.arange(len(ngrams))
            if old.features and isinstance(ngrams, FeatureTable):
                places = ngrams.names.find_all(old.features.names)
                trainer.write("ngrams", places, old.features.vectors)
            if old.subwords and isinstance(ngrams, NgramTable):
                table = ngrams.with_vectors(old.subwords.vectors)
                trainer.write(
                    "ngrams", table.rows_of(old.subwords.buckets_of_rows()), old.subwords.vectors
                )
            if old.subwords and state.own_vectors is not None:
                own = state.own_vectors
            else:
                composed = np.zeros(shapes["words"], np.float32)
                composed[rows] = old.vectors
                own = ngrams.decompose(composed, trainer.read("ngrams", every_row))[rows]
        trainer.write("words", rows, own)
        if isinstance(ngrams, NgramTable) and (row := old.vocabulary.find(END_OF_SENTENCE)) >= 0:
            # It has no n-grams here, though it may have had some where the old model was made.
            trainer.write("words", rows[row : row + 1], old.vectors[row : row + 1])

    def steps(self, of_words: Floats, rule: StepRule, before: Doubles) -> dict[str, Floats]:
        """A table that the old model did not bring has no past."""
        initial, steps = self.data.initial, {"words": of_words}
        state = initial.old.word2vec if initial.old else Word2VecState()
        seen = initial.seen.astype(np.float64)
        if self.spec.options.loss != "hierarchical" and state.context_vectors is not None:
            # A word that the new data lacks is still trained, as a wrong answer.
            expected = before * (seen.sum() / max(1.0, before.sum()))
            steps["contexts"] = rule(np.maximum(seen, expected), before)
        if self._children is not None and state.tree:
            past = subtree_sums(self._children, before)
            past[len(state.tree.children) :] = 0
            steps["nodes"] = rule(subtree_sums(self._children, seen), past)
        if parts := self.parts:
            lengths = np.diff(parts.starts).astype(np.int64)
            new, earlier = (
                np.bincount(parts.rows, np.repeat(counts, lengths), len(parts))
                for counts in (seen, before)
            )
            steps["ngrams"] = rule(new, earlier)
        return steps

    def assemble(self, tables: Tables) -> ModelArrays:
        initial, ngrams, vectors = self.data.initial, self.parts, tables["words"]
        if ngrams:
            vectors = ngrams.compose(vectors, tables["ngrams"])
        state = Word2VecState(
            tables.get("contexts"),
            None if self._children is None else Tree(self._children, tables["nodes"]),
            tables["words"] if isinstance(ngrams, NgramTable) else None,
        )
        arrays = ModelArrays(initial.vocabulary, vectors, (state,))
        if isinstance(ngrams, NgramTable):
            arrays = replace(arrays, subwords=ngrams.with_vectors(tables["ngrams"]))
        if isinstance(ngrams, FeatureTable):
            arrays = replace(arrays, features=ngrams.with_vectors(tables["ngrams"]))
        if self._sums:
            arrays = summed(arrays, np.diff(ngrams.starts) if ngrams else None, initial.old)
        if ngrams or self._sums:
            # A frozen word's context row moves, and the mean of its n-grams may round another way.
            initial.restore_frozen(arrays.vectors)
        return arrays


def core_settings(options: Word2VecOptions, window: int, workers: int) -> Word2VecSettings:
    model = "skipgram"
    if isinstance(options, CbowOptions):
        model = "cbow_mean" if options.cbow_mean else "cbow_sum"
    is_sampled, radius = "negative" in options.losses, options.radius
    return Word2VecSettings(
        model=model,
        reach={"left": (window, 0), "right": (0, window)}.get(options.context, (window, window)),
        shrink_windows=options.shrink_windows and radius is not None and radius <= MAX_REACH,
        sample=options.sample,
        losses=LossSettings(
            negative=options.negative if is_sampled else 0,
            ns_exponent=options.ns_exponent if is_sampled else 0,
            softmax=options.loss == "softmax",
        ),
        sgd=SgdSettings.of(options, workers),
    )
