"""`train_supervised` and `train_unsupervised`, with fastText's arguments and defaults."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from ... import Corpus, Epoch, load, train, train_classifier
from .._internals import as_fasttext
from .autotune import autotuned
from .lines import PREFIX, plain_lines
from .model import LOSSES, OPTIONS, _FastText

_SUPERVISED: dict[str, Any] = {
    "input": None,
    "lr": 0.1,
    "dim": 100,
    "ws": 5,
    "epoch": 5,
    "minCount": 1,
    "minCountLabel": 0,
    "minn": 0,
    "maxn": 0,
    "neg": 5,
    "wordNgrams": 1,
    "loss": "softmax",
    "bucket": 2_000_000,
    "thread": None,
    "lrUpdateRate": 100,
    "t": 1e-4,
    "label": PREFIX,
    "verbose": 2,
    "pretrainedVectors": "",
    "seed": 0,
}
"""In the order of the positional arguments."""
_UNSUPERVISED = {"input": None, "model": "skipgram"} | _SUPERVISED
_UNSUPERVISED |= {"lr": 0.05, "minCount": 5, "minn": 3, "maxn": 6, "loss": "ns"}
_AUTOTUNE = {
    "autotuneValidationFile": "",
    "autotuneMetric": "f1",
    "autotunePredictions": 1,
    "autotuneDuration": 300,
    "autotuneModelSize": "",
}
_ALIASES = {
    "min_count": "minCount",
    "word_ngrams": "wordNgrams",
    "lr_update_rate": "lrUpdateRate",
    "label_prefix": "label",
    "pretrained_vectors": "pretrainedVectors",
}
_READING: dict[str, Any] = {
    "format": "text",
    "tokenize": "whitespace",
    "lowercase": False,
    "errors": "surrogateescape",
}


def train_supervised(*args: Any, **named: Any) -> _FastText:
    """Train a classifier on a file of `__label__` lines. With `autotuneValidationFile`, search for
    the settings that are not given, for up to `autotuneDuration` seconds."""
    given, fixed = _arguments(_SUPERVISED | _AUTOTUNE, args, named)
    if not given["autotuneValidationFile"]:
        return _supervised(given)
    model = autotuned(given | {"verbose": 0}, fixed, _supervised)
    return _with_arguments(model, {"verbose": given["verbose"]})


def _supervised(
    given: dict[str, Any], on_epoch: Callable[[Epoch], object] | None = None
) -> _FastText:
    options = _options(given, "minCountLabel", "wordNgrams", "label")
    if not given["bucket"]:
        options |= {"buckets": None, "word_ngrams": 1}
    with plain_lines(given["input"]) as lines:
        classifier = train_classifier(
            lines,
            on_epoch=on_epoch,
            preset="fasttext",
            unlabeled="skip",
            check_labels=False,
            **options,
            **_READING,
        )
    return _with_arguments(_FastText(as_fasttext(classifier)), given)


def train_unsupervised(*args: Any, **named: Any) -> _FastText:
    """Train word vectors, by `model="skipgram"` or `"cbow"`."""
    given, _ = _arguments(_UNSUPERVISED, args, named)
    if given["model"] not in ("skipgram", "cbow"):
        raise ValueError("Unrecognized model name")
    options = _options(given, "ws", "t")
    options |= {"method": given["model"], "min_learning_rate": 0}
    if options["subwords"] is None:
        del options["buckets"]
    if given["loss"] == "ns":
        options["ns_exponent"] = 0.5
    reading = _READING | {name: options[name] for name in ("workers", "progress")}
    with plain_lines(given["input"]) as lines:
        corpus = Corpus(lines, **reading)
    if labels := [word for word in corpus.words if word.startswith(given["label"])]:
        with plain_lines(given["input"]) as lines:
            corpus = Corpus(lines, stop_words=labels, **reading)
    return _with_arguments(_FastText(train(corpus, **options)), given)


def _arguments(
    defaults: dict[str, Any], args: tuple[Any, ...], named: dict[str, Any]
) -> tuple[dict[str, Any], set[str]]:
    """Every setting, and the names of those that the caller gave."""
    given = dict(zip(defaults, args, strict=False))
    for name, value in named.items():
        if (name := _ALIASES.get(name, name)) in given:
            raise TypeError(f"multiple values for argument {name!r}")
        if name not in defaults and name not in _AUTOTUNE:
            raise TypeError(f"unexpected keyword argument {name!r}")
        given[name] = value
    given, fixed = defaults | given, set(given)
    if given["loss"] not in LOSSES:
        raise ValueError("Unrecognized loss name")
    if given["input"] is None or not Path(given["input"]).exists():
        raise ValueError(f"{given['input']} cannot be opened for training!")
    return given, fixed


def _options(given: dict[str, Any], *more: str) -> dict[str, Any]:
    """The options that both kinds of model take, and those for `more` of fastText's."""
    names = ["lr", "dim", "epoch", "minCount", "bucket", "seed", *more]
    names += ["neg"] * (given["loss"] == "ns")
    has_subwords = given["bucket"] and given["maxn"] >= max(1, given["minn"])
    init = load(given["pretrainedVectors"]) if given["pretrainedVectors"] else None
    if init is not None and init.dim != given["dim"]:
        raise ValueError(
            f"Dimension of pretrained vectors ({init.dim}) does not match dimension "
            f"({given['dim']})!"
        )
    return {OPTIONS[name]: given[name] for name in names} | {
        "loss": LOSSES[given["loss"]],
        "subwords": (max(1, given["minn"]), given["maxn"]) if has_subwords else None,
        "workers": given["thread"] or None,
        "progress": None if given["verbose"] > 1 else False,
        "init": init,
    }


def _with_arguments(model: _FastText, given: dict[str, Any]) -> _FastText:
    vars(model).update(given)
    return model
