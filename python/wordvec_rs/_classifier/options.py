"""The classifier's options, some of which are chosen from the data."""

import math
from dataclasses import dataclass, replace
from typing import Annotated, Any, Literal, NamedTuple

from .._options import Given, Option, resolve
from .._options.resolver import Needs, choice, declared, integer, number
from .._options.shared import (
    Buckets,
    Decaying,
    LearningRate,
    MinCount,
    MinLearningRate,
    Negative,
    ngram_lengths,
)
from .._utils.validation import check_choice

LOSSES = ("hinge", "softmax", "hierarchical", "one-vs-all", "negative")
SQUARED = "squared"
"""A regressor's loss."""
_SPELLINGS = {
    "ova": "one-vs-all",
    "one_vs_all": "one-vs-all",
    "hs": "hierarchical",
    "ns": "negative",
}
FASTTEXTS_NAMES = {
    "word_ngrams=": "wordNgrams",
    "min_label_count=": "minCountLabel",
    "validation=": "autotuneValidationFile",
}

FASTTEXT = {
    "weighting": "mean",
    "dim": 100,
    "epochs": 5,
    "learning_rate": 0.1,
    "word_ngrams": 1,
    "subwords": False,
    "dropout": 0.0,
}
"""What `preset="fasttext"` stands for, beside its splitting."""
FROM_THE_DATA = ("dim", "epochs", "learning_rate", "dropout", "word_ngrams", "subwords")
PATIENCE = 5
_SHORT_TEXT = 64
_MOST_DIMENSIONS = 256


def _loss(name: str, value: Any) -> str:
    if value == SQUARED:
        raise ValueError("for the squared loss, call train_regressor (--regression in the command)")
    return check_choice(name, _SPELLINGS.get(str(value), value), LOSSES)


def _subwords(name: str, value: Any) -> Any:
    return ngram_lengths(name, value) or False


@dataclass(frozen=True, kw_only=True)
class ClassifierOptions(Decaying):
    preset: Annotated[
        str | None,
        choice(("fasttext",), "fasttext: fastText's model and defaults, which can be exported"),
    ] = None
    loss: Annotated[str, Option(str, _loss, f"one of {', '.join(LOSSES)}")] = "hinge"
    weighting: Annotated[
        str, choice(("tfidf", "mean"), "tfidf, or fastText's plain mean of a text's rows")
    ] = "tfidf"
    learning_rate: LearningRate = 1.0
    min_learning_rate: MinLearningRate = 0.0
    dropout: Annotated[float, number("the chance that a step leaves out a feature", 0, 0.95)] = 0.1
    word_ngrams: Annotated[int, integer("the longest run of words that is a feature", 1, 255)] = 2
    subwords: Annotated[
        tuple[int, int] | Literal[False],
        Option(tuple, _subwords, "shortest and longest character n-gram"),
    ] = False
    buckets: Buckets = 2_000_000
    min_count: MinCount = 1
    min_label_count: Annotated[int, integer("drop labels that fewer texts have", 0)] = 1
    negative: Annotated[
        Negative, Needs("loss='negative'", lambda options: options.loss == "negative")
    ] = 5

    def reconciled(self, given: Given) -> "ClassifierOptions":
        options = super().reconciled(given)
        if self.weighting == "tfidf" or self.loss != "hinge":
            return options
        if "loss" in given:
            raise ValueError("loss='hinge' applies only with weighting='tfidf'")
        return replace(options, loss="softmax")


@dataclass(frozen=True, kw_only=True)
class RegressorOptions(ClassifierOptions):
    loss: Annotated[str, choice((SQUARED,))] = SQUARED


CLASSIFIER_OPTIONS = declared(ClassifierOptions)


class DataSize(NamedTuple):
    examples: int
    tokens: int
    labels: int


def classifier_options(given: Given, size: DataSize | None = None) -> ClassifierOptions:
    """Those that are `FROM_THE_DATA` are provisional until its `size` is known."""
    preset = FASTTEXT if given.get("preset") == "fasttext" else {}
    options = resolve(ClassifierOptions, given, preset)
    if size is None:
        return options
    chosen = _for_tfidf(size) if options.weighting == "tfidf" else _for_mean(size, options.loss)
    return resolve(ClassifierOptions, given, preset, chosen)


def regressor_options(given: Given, size: DataSize | None = None) -> ClassifierOptions:
    return resolve(RegressorOptions, given, _for_tfidf(size) if size else {})


def default_splitting(options: ClassifierOptions) -> dict[str, Any]:
    if options.preset == "fasttext":
        return {"tokenize": "whitespace", "lowercase": False}
    return {"tokenize": "punctuated", "lowercase": True}


def _for_tfidf(size: DataSize) -> dict[str, Any]:
    """Short texts have few words, and need their spelling too."""
    return {
        "dim": min(_MOST_DIMENSIONS, size.labels),
        "epochs": min(50, max(5, 64_000 // size.examples)),
        "subwords": size.tokens < _SHORT_TEXT * size.examples and (3, 5),
    }


def _for_mean(size: DataSize, loss: str) -> dict[str, Any]:
    """One-vs-all sums a gradient from every label, and overshoots if there are many."""
    return FASTTEXT | {
        "epochs": min(100, max(5, 300_000 // size.examples)),
        "learning_rate": min(0.7, 3 / math.sqrt(size.labels)) if loss == "one-vs-all" else 0.7,
    }
