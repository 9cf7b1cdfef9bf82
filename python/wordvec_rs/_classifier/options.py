"""The classifier's options: those that it shares with `train`, its own, and their defaults."""

import math
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

from .._options import OPTIONS, Option, number, refuse_unknown
from .._utils.validation import check_choice, check_integer

LOSSES = ("hinge", "softmax", "hierarchical", "one-vs-all", "negative")
WEIGHTINGS = ("tfidf", "mean")
_SPELLINGS = {
    "ova": "one-vs-all",
    "one_vs_all": "one-vs-all",
    "hs": "hierarchical",
    "ns": "negative",
}

FASTTEXT = {
    "weighting": "mean",
    "dim": 100,
    "epochs": 5,
    "learning_rate": 0.1,
    "word_ngrams": 1,
    "subwords": False,
    "dropout": 0.0,
    "tokenize": "whitespace",
    "lowercase": False,
}
"""What `preset="fasttext"` stands for."""
_SHORT_TEXT = 64
_MOST_DIMENSIONS = 256
_READING = {"tokenize": "words", "lowercase": True}


def _loss(name: str, value: Any) -> str:
    return check_choice(name, _SPELLINGS.get(str(value), value), LOSSES)


def _subwords(name: str, value: Any) -> Any:
    return False if value is False else OPTIONS["subwords"].check(name, value)


def _shared(name: str, default: Any = None, **changes: Any) -> Option:
    plain = replace(OPTIONS[name], default=default, by_method={}, needs=None)
    return replace(plain, methods=OPTIONS["dim"].methods, **changes)


CLASSIFIER_OPTIONS: dict[str, Option] = {
    "preset": Option(
        str,
        partial(check_choice, choices=("fasttext",)),
        "fasttext: fastText's model and defaults, which can be exported",
    ),
    "loss": Option(str, _loss, f"one of {', '.join(LOSSES)}", "hinge"),
    "weighting": Option(
        str,
        partial(check_choice, choices=WEIGHTINGS),
        "tfidf, or fastText's plain mean of a text's rows",
        "tfidf",
    ),
    "dim": _shared("dim"),
    "epochs": _shared("epochs"),
    "learning_rate": _shared("learning_rate"),
    "min_learning_rate": _shared("min_learning_rate", 0.0),
    "dropout": Option(float, number(0, 0.95), "the chance that a step leaves out a feature"),
    "word_ngrams": Option(
        int, partial(check_integer, least=1, most=255), "the longest run of words that is a feature"
    ),
    "subwords": _shared("subwords", check=_subwords),
    "buckets": _shared("buckets", OPTIONS["buckets"].default),
    "min_count": _shared("min_count", 1),
    "max_vocab": _shared("max_vocab"),
    "min_label_count": Option(
        int, partial(check_integer, least=0), "drop labels that fewer texts have", 1
    ),
    "negative": _shared("negative", OPTIONS["negative"].default),
    "seed": _shared("seed", 0),
    "deterministic": _shared("deterministic", False),
}
"""An option with no default is chosen from the data."""
FROM_THE_DATA = ("dim", "epochs", "learning_rate", "dropout", "word_ngrams", "subwords")

_FASTTEXTS_NAMES = {
    "word_ngrams=": "wordNgrams",
    "min_label_count=": "minCountLabel",
    "validation=": "autotuneValidationFile",
}


class DataSize(NamedTuple):
    examples: int
    tokens: int
    labels: int


def resolve(given: Mapping[str, Any], unknown: Mapping[str, Any]) -> dict[str, Any]:
    """The checked options, with `tokenize` and `lowercase`. Those left to the data are None."""
    for name in unknown:
        raise refuse_unknown(name, given, _FASTTEXTS_NAMES)
    preset = FASTTEXT if given.get("preset") == "fasttext" else _READING
    chosen = preset | {name: value for name, value in given.items() if value is not None}
    options = {name: chosen[name] for name in _READING}
    for name, option in CLASSIFIER_OPTIONS.items():
        value = chosen.get(name, option.default)
        options[name] = None if value is None else option.check(name, value)
    if options["weighting"] == "mean" and options["loss"] == "hinge":
        if given.get("loss") is not None:
            raise ValueError("loss='hinge' applies only with weighting='tfidf'")
        options["loss"] = "softmax"
    if options["loss"] != "negative":
        if given.get("negative") is not None:
            raise ValueError("negative applies only with loss='negative'")
        del options["negative"]
    return options


def fit_to_data(options: Mapping[str, Any], size: DataSize) -> dict[str, Any]:
    """Choose what was left open."""
    is_tfidf = options["weighting"] == "tfidf"
    chosen = _for_tfidf(size) if is_tfidf else _for_mean(size, options["loss"])
    fitted = dict(options) | {name: chosen[name] for name in chosen if options[name] is None}
    if fitted["min_learning_rate"] > fitted["learning_rate"]:
        raise ValueError(
            f"min_learning_rate={fitted['min_learning_rate']} is above "
            f"learning_rate={fitted['learning_rate']}"
        )
    return fitted


def _for_tfidf(size: DataSize) -> dict[str, Any]:
    """Short texts have few words, and need their spelling too."""
    is_short = size.tokens < _SHORT_TEXT * size.examples
    return {
        "dim": min(_MOST_DIMENSIONS, 16 * math.ceil(size.labels / 16)),
        "epochs": min(50, max(5, 64_000 // size.examples)),
        "learning_rate": 1.0,
        "dropout": 0.1,
        "word_ngrams": 2,
        "subwords": is_short and [3, 5],
    }


def _for_mean(size: DataSize, loss: str) -> dict[str, Any]:
    """One-vs-all sums a gradient from every label, and overshoots if there are many."""
    epochs = min(100, max(5, 300_000 // size.examples))
    return {name: FASTTEXT[name] for name in FROM_THE_DATA} | {
        "epochs": epochs,
        "learning_rate": min(0.7, 3 / math.sqrt(size.labels)) if loss == "one-vs-all" else 0.7,
    }
