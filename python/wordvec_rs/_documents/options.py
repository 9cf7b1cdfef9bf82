"""The options of `train_documents`: its own, and those of `train` that apply."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Annotated, Any, ClassVar

import numpy as np

from .._model.arrays import ModelArrays
from .._options import OPTIONS as WORD_OPTIONS
from .._options import (
    Given,
    Options,
    Word2VecOptions,
    arguments,
    catalogue,
    resolve,
    resolve_method,
    word_options,
)
from .._options.resolver import choice, declared, flag, integer, number
from .._options.shared import (
    Buckets,
    Decaying,
    Epochs,
    LearningRate,
    MinCount,
    MinLearningRate,
    Subwords,
)
from .._options.words import Method
from .._query.sif import SMOOTHING
from .._train.request import Request
from ..corpus import Corpus

_WINDOWS = ("context", "window", "shrink_windows")
SHARED = (
    *("loss", "dim", "min_count", "max_vocab", "epochs", *_WINDOWS, "negative", "ns_exponent"),
    *("sample", "learning_rate", "min_learning_rate", "cbow_mean", "subwords", "buckets"),
    *("seed", "deterministic"),
)
"""The options of `train` that `train_documents` has too."""
AFTER_TRAINING = ("sublinear_tf", "refine")
"""A checkpoint does not depend on these."""
_LEAST_EPOCHS, _MOST_EPOCHS, _LEAST_TOKENS = 20, 100, 10**7
_SHORT_TOKENS, _LONG_TOKENS = 12, 100
_BY_LENGTH = {"scale": (3.0, 8.0), "blend": (0.05, 1.0)}
"""Contrastive defaults for short and for long texts. Two halves of a title share a topic and no
more, so the softmax must be mild, and most of a word's own identity must stay."""
FOR_PAIRS = {"dim": 256, "scale": 10.0, "learning_rate": 0.2, "batch_size": 128, "epochs": 5}
_GENSIMS_NAMES = {
    "method='dm' or method='dbow'": "dm",
    "train_words=": "dbow_words",
    "cbow_mean=": "dm_mean",
    "keys=": "tags",
    "the corpus as the first argument": "documents",
    "nothing: it has no counterpart": "dm_concat dm_tag_count",
}


@dataclass(frozen=True, kw_only=True)
class DocumentOptions(Options):
    also_takes: ClassVar[tuple[str, ...]] = tuple(
        set(SHARED) - {"subwords", "buckets", "cbow_mean"}
    )

    method: Method

    @property
    def has_windows(self) -> bool:
        """All but DBOW by itself."""
        return True

    def shown_with(self, of_words: Mapping[str, Any]) -> dict[str, Any]:
        """What `DocumentVectors.options` shows."""
        hidden = () if self.has_windows else _WINDOWS
        return {name: of_words[name] for name in of_words if name not in hidden} | self.stored()


@dataclass(frozen=True, kw_only=True)
class SifOptions(DocumentOptions):
    also_takes = (*DocumentOptions.also_takes, "words", "subwords", "buckets")

    method: Method = "sif"
    word_method: Annotated[
        str | None,
        choice(
            ("dbow", "skipgram"),
            "what trains the word vectors: dbow, or skipgram, which an option of its own implies",
        ),
    ] = "dbow"
    smoothing: Annotated[
        float, number("the a in a word's weight, a / (a + its frequency)", 0, above=True)
    ] = SMOOTHING
    whiten: Annotated[
        float, number("how far to even out the variance of the directions; 0 only centres", 0, 1)
    ] = 0.4
    sublinear_tf: Annotated[
        bool,
        flag("count a word n times in a document as 1 + ln n; off unless dbow trains the words"),
    ] = True
    refine: Annotated[
        int, integer("rounds that move each of dbow's words to the centroid of its documents", 0)
    ] = 2

    @property
    def has_windows(self) -> bool:
        return self.word_method != "dbow"

    def reconciled(self, given: Given) -> "SifOptions":
        word_method = self.word_method
        if "words" in given:
            for name in given.keys() & {*SHARED, "word_method", "refine", "checkpoint", "on_epoch"}:
                raise ValueError(f"{name} does not apply with words=, since no word is trained")
            word_method = None
        for name in given.keys() & {*_WINDOWS, "subwords", "buckets"}:
            if given.get("word_method") == "dbow":
                raise ValueError(f"{name} applies only with word_method='skipgram'")
            word_method = "skipgram"
        if word_method == "dbow":
            return self
        if given.get("refine"):
            raise ValueError("refine applies only with word_method='dbow'")
        # Other words are averaged as they are.
        sublinear_tf = "sublinear_tf" in given and self.sublinear_tf
        return replace(self, word_method=word_method, refine=0, sublinear_tf=sublinear_tf)


@dataclass(frozen=True, kw_only=True)
class DbowOptions(DocumentOptions):
    method: Method = "dbow"
    train_words: Annotated[bool, flag("train skip-gram beside the documents")] = False

    @property
    def has_windows(self) -> bool:
        return self.train_words

    def reconciled(self, given: Given) -> "DbowOptions":
        for name in () if self.train_words else given.keys() & _WINDOWS:
            raise ValueError(f"{name} applies to method='dbow' only with train_words=True")
        return self


@dataclass(frozen=True, kw_only=True)
class DmOptions(DocumentOptions):
    also_takes = (*DocumentOptions.also_takes, "cbow_mean")

    method: Method = "dm"


@dataclass(frozen=True, kw_only=True)
class ContrastiveOptions(Decaying):
    method: Method = "contrastive"
    dim: Annotated[int, WORD_OPTIONS["dim"]] = 384
    min_count: MinCount = 1
    max_vocab: Annotated[int | None, WORD_OPTIONS["max_vocab"]] = 500_000
    epochs: Epochs = 10
    learning_rate: LearningRate = 0.35
    min_learning_rate: MinLearningRate = 0.0
    subwords: Subwords = (3, 4)
    buckets: Buckets = 2_000_000
    batch_size: Annotated[
        int, integer("texts among which a query must find its own", 2, 16_384)
    ] = 256
    scale: Annotated[
        float,
        number(
            "multiplies the cosines; a low one favours topics",
            0,
            20,
            above=True,
        ),
    ] = 8.0
    blend: Annotated[float, number("how much of a word's change in training is kept", 0, 1)] = 1.0


METHODS: dict[str, type[Options]] = {
    "contrastive": ContrastiveOptions,
    "sif": SifOptions,
    "dbow": DbowOptions,
    "dm": DmOptions,
}
OWN = {name: option for name, option in catalogue(METHODS).items() if name not in SHARED}
_OF_SIF = {*declared(SifOptions), *SifOptions.also_takes} - set(declared(ContrastiveOptions))


def document_arguments(parameters: Mapping[str, Any]) -> Given:
    of_train = {*WORD_OPTIONS, "freeze", "grow", "cluster", "features"}
    for name in parameters["unknown"].keys() & of_train:
        raise TypeError(f"{name} is an option of train, and not of train_documents")
    return arguments(parameters, _GENSIMS_NAMES)


def document_options(
    given: Given, resumed: str | None = None
) -> DocumentOptions | ContrastiveOptions:
    """An option that only SIF has implies it, and so does a checkpoint of it that is `resumed`."""
    is_sif = given.keys() & _OF_SIF or resumed in ("sif", "skipgram")
    options = resolve_method(METHODS, given, {"method": "sif" if is_sif else None})
    assert isinstance(options, DocumentOptions | ContrastiveOptions)
    return options


def check_options(given: Given) -> None:
    """Refuse what is wrong, before any data is read."""
    if isinstance(own := document_options(given), DocumentOptions):
        words_request(own, given)


def check_for_init(given: Given) -> None:
    """The same for an encoder that is trained further."""
    if given.get("method", "contrastive") != "contrastive":
        raise ValueError("this init= is trained further by method='contrastive', and no other")
    for name in given.keys() & {"dim", "subwords", "buckets"}:
        raise ValueError(f"{name} does not apply with init=, which has settled it")
    document_options({**given, "method": "contrastive"})


def contrastive_options(
    given: Given, corpus: Corpus, are_pairs: bool, init: ModelArrays | None
) -> ContrastiveOptions:
    """With the defaults that depend on the data, and what the words of `init` have settled."""
    lengths = np.diff(corpus.document_ends, prepend=np.uint64(0))
    usual = float(np.median(lengths[lengths > 0])) if lengths.any() else 1
    place = math.log(usual / _SHORT_TOKENS) / math.log(_LONG_TOKENS / _SHORT_TOKENS)
    by_length: dict[str, Any] = {
        name: round(short * (long / short) ** min(max(place, 0), 1), 3)
        for name, (short, long) in _BY_LENGTH.items()
    }
    if place < 0.5:
        by_length["subwords"] = (2, 4)
    settled: dict[str, Any] = {}
    if init:
        settled = {"dim": init.vectors.shape[1], "subwords": False}
        if ngrams := init.subwords:
            settled |= {"subwords": ngrams.rule[:2], "buckets": ngrams.buckets}
    elif not corpus.vocabulary.is_text:
        if given.get("subwords"):
            raise ValueError("subwords need text, and this corpus holds integers")
        settled = {"subwords": False}
    return resolve(ContrastiveOptions, given, settled, FOR_PAIRS if are_pairs else by_length)


def words_request(own: DocumentOptions, given: Given) -> Request:
    """DM takes the options of CBOW, and the others those of skip-gram."""
    defaults: dict[str, Any] = {} if own.has_windows else {"min_count": 2, "learning_rate": 0.075}
    if defaults and isinstance(own, SifOptions):
        defaults["dim"] = 200
    shared = {name: given[name] for name in SHARED if name in given}
    return Request(shared | {"method": "cbow" if own.method == "dm" else "skipgram"}, defaults)


def inference_options(of_words: Mapping[str, Any]) -> Word2VecOptions:
    """The structure again, from the stored options of the words of DBOW or DM."""
    options = word_options({}, of_words)
    if not isinstance(options, Word2VecOptions):
        raise ValueError(f"method={options.method!r} infers no documents")
    return options


def epochs_for(tokens: int) -> int:
    """The default of DBOW and DM. A small corpus needs more passes to leave its random start."""
    return min(_MOST_EPOCHS, max(_LEAST_EPOCHS, _LEAST_TOKENS // tokens))
